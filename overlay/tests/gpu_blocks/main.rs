//! GPU blocks, on Mesa and on scripted drivers.

#![allow(unsafe_code)]

mod driver;
mod scripted;

use glow::HasContext as _;
use tilescope::{Overlay, Target};
use tilescope_sampler::clock;
use tilescope_sampler::model::SpanKind;
use tilescope_testkit::egl::{self, Api, Context, Format};
use tilescope_testkit::{Recorded, in_own_process};

const SOURCE: &str = "GPU blocks";

/// Each new context follows the loss of the one before.
fn time_real_passes(apis: &[Api]) {
    let mut recorded = Recorded::start("gpu_blocks=on");
    // SAFETY: a context is current during each call that needs one.
    let mut overlay = unsafe { Overlay::new(egl::get_proc_address) };
    for api in apis {
        let context = Context::with(*api, Format::Rgba8, [320, 240]);
        let (name, before_ns) = (format!("{api:?}"), clock::now_ns());
        overlay.begin_gpu_block(&name);
        context.clear([1.0; 4]);
        overlay.end_gpu_block();
        for _ in 0..5 {
            overlay.draw(Target::window(320, 240));
            // SAFETY: the context is current.
            unsafe { context.gl.finish() };
            overlay.begin_frame();
        }
        let (last, span) = recorded.update().spans(SpanKind::GpuBlock).pop().unwrap();
        assert_eq!(last, name);
        assert!(before_ns <= span.start_ns && span.start_ns < span.end_ns, "{span:?}");
        assert!(span.end_ns <= clock::now_ns() && recorded.source(SOURCE).working);
        // SAFETY: the context is current.
        assert_eq!(unsafe { context.gl.get_error() }, glow::NO_ERROR);
        overlay.begin_gpu_block("lost with its context");
        overlay.context_lost();
    }
}

#[test]
fn a_real_pass_is_timed_in_each_kind_of_context() {
    in_own_process(&[], || {
        time_real_passes(&[Api::Es, Api::DesktopCore, Api::DesktopCompatibility])
    });
}

#[test]
fn a_real_pass_is_timed_on_es_2() {
    in_own_process(&[("MESA_GLES_VERSION_OVERRIDE", "2.0")], || time_real_passes(&[Api::Es]));
}
