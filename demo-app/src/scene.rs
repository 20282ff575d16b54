use clap::ValueEnum;

use crate::city::Vertex;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Scene {
    /// A lit city with shadows and traffic.
    City,
    /// A heavy fragment shader: loads the renderer.
    Fill,
    /// Tiny triangles and a heavy vertex shader: loads the tiler.
    Geometry,
    /// Heavy physics and little drawing: loads the CPU.
    Cpu,
    /// 100 ms in a block named load_map, every 2 s.
    Hitch,
    /// A flooded city with six mistakes, each mended by a tunable. On wgpu it is the plain city.
    Wasteful,
}

/// What the wasteful scene can do wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mistake {
    NoClear,
    DepthStored,
    PassSplit,
    Stall,
    BusyWrite,
    DearWater,
}

/// What one frame shows.
pub struct Moment {
    pub scene: Scene,
    pub shadows: bool,
    pub mistakes: Vec<Mistake>,
    pub seconds: f32,
    pub cars: Vec<Vertex>,
}
