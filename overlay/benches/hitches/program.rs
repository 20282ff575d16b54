//! A GLES app at 60 FPS, with the HUD on, that causes one kind of hitch at a fixed period.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::Write as _;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};

use glow::HasContext as _;
use tilescope::{Block, Overlay, Target};
use tilescope_sampler::{clock, os};
use tilescope_testkit::egl;
use tilescope_testkit::pvrscope::Core;

/// The variable that names the script of the PVRScope test library.
pub const SCRIPT: &str = "HITCH_PVRSCOPE_SCRIPT";
const SIZE_PX: [u32; 2] = [480, 272];
const FRAME: Duration = Duration::from_nanos(16_666_667);
const RIVALS: usize = 128;
const FRAMES_AFTER_LAST_FAULT: u32 = 20;

static RIVALS_UNTIL_NS: AtomicU64 = AtomicU64::new(0);

/// A program's name, the true cause, and what it does for about the given time.
type Fault = (&'static str, &'static str, fn(&mut App, Duration));

pub const FAULTS: [Fault; 12] = [
    ("computes", "cpu", |_, time| compute(time)),
    ("sleeps", "blocked", |_, time| std::thread::sleep(time)),
    ("waits for a lock", "blocked", |_, time| wait_for_a_lock(time)),
    ("shares its core", "preempted", App::wake_rivals),
    ("compiles shaders", "driver", |app, time| repeat(time, || _ = app.link())),
    ("draws with new programs", "driver", |app, time| repeat(time, || app.first_draw())),
    ("uploads textures", "driver", |app, time| repeat(time, || app.upload())),
    ("reads pixels back", "driver", |app, time| repeat(time, || app.read_back())),
    ("draws many vertices", "tiler", |app, time| repeat(time, || app.draw(0.0, 30_000))),
    ("fills many pixels", "renderer", App::fill),
    ("waits for its compute task (PVRScope)", "gpu", |app, time| {
        app.await_task(std::process::id(), Core::Compute, time)
    }),
    ("waits for another's task (PVRScope)", "other_process", |app, time| {
        app.await_task(std::os::unix::process::parent_id(), Core::Renderer, time)
    }),
];

pub struct App {
    gl: glow::Context,
    program: glow::Program,
    /// Linked, but never drawn with.
    unused: Vec<glow::Program>,
    linked: u32,
    /// The renderer's time for one triangle over the whole surface.
    layer: Duration,
    pixels: Vec<u8>,
    script: Option<File>,
    rivals: Vec<std::thread::Thread>,
}

/// Prints the start and end of each fault.
pub fn run(name: &str, size_ms: u64, period_ms: u64, count: u64, has_blocks: bool) {
    let (_, cause, fault) = FAULTS.into_iter().find(|fault| fault.0 == name).unwrap();
    let _context = egl::Context::new(SIZE_PX);
    let mut app = App::new(name);
    // SAFETY: the context stays current until the end.
    let mut overlay = unsafe { Overlay::new(egl::get_proc_address) };
    if cause == "preempted" {
        app.start_rivals();
    }
    let (size, period) = (Duration::from_millis(size_ms), Duration::from_millis(period_ms));
    let (mut next_frame, mut next_fault) =
        (Instant::now(), Instant::now() + Duration::from_secs(1));
    let mut frames_left = FRAMES_AFTER_LAST_FAULT;
    let mut times_ns = Vec::new();
    while frames_left > 0 {
        frames_left -= u32::from(times_ns.len() == count as usize);
        std::thread::sleep(next_frame.saturating_duration_since(Instant::now()));
        next_frame = next_frame.max(Instant::now() - FRAME / 4) + FRAME;
        overlay.begin_frame();
        {
            let _update = has_blocks.then(|| Block::begin("update"));
            if Instant::now() >= next_fault && times_ns.len() < count as usize {
                next_fault += period;
                let start_ns = clock::now_ns();
                fault(&mut app, size);
                times_ns.push([start_ns, start_ns + size.as_nanos() as u64]);
            }
            let _physics = has_blocks.then(|| Block::begin("physics"));
            compute(Duration::from_millis(3));
        }
        app.draw(0.2, 3);
        overlay.draw(Target::window(SIZE_PX[0], SIZE_PX[1]));
        app.finish();
        app.await_task(std::process::id(), Core::Renderer, Duration::from_millis(2));
    }
    tilescope::shutdown();
    times_ns.iter().for_each(|[from_ns, to_ns]| println!("{from_ns} {to_ns}"));
}

fn repeat(time: Duration, mut work: impl FnMut()) {
    let start = Instant::now();
    while start.elapsed() < time {
        work();
    }
}

fn compute(time: Duration) {
    let end_ns = os::thread_cpu_ns() + time.as_nanos() as u64;
    while os::thread_cpu_ns() < end_ns {}
}

fn wait_for_a_lock(time: Duration) {
    let (lock, is_held) = (Mutex::new(()), Barrier::new(2));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let _guard = lock.lock();
            is_held.wait();
            std::thread::sleep(time);
        });
        is_held.wait();
        drop(lock.lock());
    });
}

fn link(gl: &glow::Context, number: u32) -> glow::Program {
    let vertex = "#version 300 es
        uniform float size;
        void main() {
            gl_Position = vec4(size * vec2(gl_VertexID % 3 == 1, gl_VertexID % 3 == 2) - 1., 0, 1);
        }";
    let steps = "c = sin(c * 1.3 + c.yzwx);".repeat(12);
    let fragment = format!(
        "#version 300 es
        precision highp float;
        out vec4 c;
        void main() {{ c = gl_FragCoord * {number}.5; {steps} }}"
    );
    // SAFETY: the context is current, and the names are those that GL has just given.
    unsafe {
        let program = gl.create_program().unwrap();
        for (stage, glsl) in [(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, &fragment)] {
            let shader = gl.create_shader(stage).unwrap();
            gl.shader_source(shader, glsl);
            gl.compile_shader(shader);
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        assert!(gl.get_program_link_status(program), "{}", gl.get_program_info_log(program));
        program
    }
}

impl App {
    fn new(name: &str) -> Self {
        // SAFETY: the context is current, and EGL's loader gives the function of each name.
        let gl = unsafe {
            let loader = tilescope::timed_loader(egl::get_proc_address);
            let gl = glow::Context::from_loader_function_cstr(loader);
            gl.bind_texture(glow::TEXTURE_2D, gl.create_texture().ok());
            // Blending keeps llvmpipe from skipping the layers that are covered.
            gl.enable(glow::BLEND);
            gl.blend_func(glow::ONE, glow::ONE);
            gl
        };
        let script =
            std::env::var_os(SCRIPT).map(|it| File::options().append(true).open(it).unwrap());
        let mut app = Self {
            program: link(&gl, 0),
            gl,
            unused: Vec::new(),
            linked: 0,
            layer: Duration::MAX,
            pixels: vec![1; 1024 * 1024 * 4],
            script,
            rivals: Vec::new(),
        };
        if name.contains("new programs") {
            app.unused = (0..150).map(|_| app.link()).collect();
        }
        for _ in 0..6 {
            let start = Instant::now();
            app.draw(4.0, 3);
            app.finish();
            app.layer = app.layer.min(start.elapsed());
        }
        app
    }

    fn link(&mut self) -> glow::Program {
        self.linked += 1;
        link(&self.gl, self.linked)
    }

    fn draw_with(&self, program: glow::Program, size: f32, vertices: i32) {
        // SAFETY: the context is current, and the shader reads no attribute.
        unsafe {
            self.gl.use_program(Some(program));
            self.gl.uniform_1_f32(self.gl.get_uniform_location(program, "size").as_ref(), size);
            self.gl.draw_arrays(glow::TRIANGLES, 0, vertices);
        }
    }

    fn draw(&self, size: f32, vertices: i32) {
        self.draw_with(self.program, size, vertices);
    }

    fn first_draw(&mut self) {
        let program = self.unused.pop().unwrap_or_else(|| self.link());
        self.draw_with(program, 0.1, 3);
    }

    fn fill(&mut self, time: Duration) {
        self.draw(4.0, 3 * time.div_duration_f64(self.layer).ceil() as i32);
    }

    fn finish(&self) {
        // SAFETY: the context is current.
        unsafe { self.gl.finish() }
    }

    fn upload(&self) {
        let (pixels, rgba) = (glow::PixelUnpackData::Slice(Some(&self.pixels)), glow::RGBA);
        // SAFETY: the buffer has the size of the texture.
        unsafe {
            self.gl.tex_image_2d(
                glow::TEXTURE_2D,
                0,
                rgba as i32,
                1024,
                1024,
                0,
                rgba,
                glow::UNSIGNED_BYTE,
                pixels,
            );
        }
    }

    fn read_back(&mut self) {
        let pixels = glow::PixelPackData::Slice(Some(&mut self.pixels));
        let [width, height] = SIZE_PX.map(|side| side as i32);
        // SAFETY: the buffer is larger than the surface.
        unsafe { self.gl.read_pixels(0, 0, width, height, glow::RGBA, glow::UNSIGNED_BYTE, pixels) }
    }

    /// The test library reports the task. It runs nothing, so a sleep stands for the swap's wait.
    fn await_task(&mut self, pid: u32, core: Core, time: Duration) {
        let Some(script) = &mut self.script else { return };
        let line = format!("task {pid} {} {} {}\n", core as u8, clock::now_ns(), time.as_nanos());
        script.write_all(line.as_bytes()).unwrap();
        let swap = tilescope_gl::Swap::begin();
        std::thread::sleep(time);
        swap.end("eglSwapBuffers");
    }

    /// Ties this thread to its core, along with threads that spin when they are woken.
    fn start_rivals(&mut self) {
        // SAFETY: all zeroes is an empty set, and the calls stay within it.
        unsafe {
            let mut cores = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut cores);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&cores), &cores), 0);
        }
        for _ in 0..RIVALS {
            let rival = std::thread::spawn(|| {
                loop {
                    std::thread::park();
                    while clock::now_ns() < RIVALS_UNTIL_NS.load(Relaxed) {}
                }
            });
            self.rivals.push(rival.thread().clone());
        }
    }

    fn wake_rivals(&mut self, time: Duration) {
        RIVALS_UNTIL_NS.store(clock::now_ns() + time.as_nanos() as u64, Relaxed);
        self.rivals.iter().for_each(std::thread::Thread::unpark);
    }
}
