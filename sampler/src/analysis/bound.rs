use std::fmt;

use serde::Serialize;

/// What limits the frame rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Bound {
    /// The thread that presents.
    Cpu,
    /// Vertex work and binning.
    Tiler,
    /// Fragment work.
    Renderer,
    /// A GPU that reports one load.
    Gpu,
    /// Vsync or a limiter: nothing is full.
    Paced,
    /// The evidence is not enough.
    #[default]
    Unknown,
}

impl fmt::Display for Bound {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Cpu => "CPU-bound",
            Self::Tiler => "Tiler-bound",
            Self::Renderer => "Renderer-bound",
            Self::Gpu => "GPU-bound",
            Self::Paced => "Paced",
            Self::Unknown => "unknown",
        })
    }
}
