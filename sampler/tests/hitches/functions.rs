use tilescope_sampler::analysis::{Cause, HitchGroup};
use tilescope_sampler::model::Activity::*;
use tilescope_sampler::model::{Engine, ThreadSample};

use crate::script::{APP, App, Gpu, doing, on_gui};

fn hitches(slow_frames: &[&dyn Fn(&mut App)]) -> Vec<HitchGroup> {
    let mut app = App::new(Gpu::Loads);
    app.has_blocks = false;
    for slow in slow_frames {
        app.light_frames(90);
        app.frame_with(slow, |_| {});
    }
    app.light_frames(90);
    app.hitches()
}

fn computes(app: &mut App, ms: f64, stack: &[&str]) {
    app.seen(doing(Running, stack), |app| app.run(ms));
}

#[test]
fn the_apps_deepest_function_that_most_samples_share_is_blamed() {
    let [group] = &hitches(&[&|app| {
        computes(
            app,
            90.0,
            &["/lib/libz.so.1 inflate", "decode_cover", "show_album", "main", "_start"],
        );
        computes(app, 30.0, &["resize", "decode_cover", "show_album", "main", "_start"]);
        computes(app, 30.0, &["lay_out", "show_album", "main", "_start"]);
    }])[..] else {
        panic!()
    };
    assert_eq!(group.to_string(), "167 ms: CPU, in decode_cover, on thread render");
    assert_eq!(group.culprit.stack, ["inflate", "decode_cover", "show_album", "main"]);
    assert_eq!(group.culprit.function_share_pct, Some(80.0));
}

#[test]
fn runtimes_drivers_and_what_runs_the_event_loop_are_passed_over() {
    for (stack, function) in [
        (&["/lib/libc.so.6 memcpy", "std::vector<int>::resize", "grow", "main"][..], "grow"),
        (&["/lib/libLLVM.so optimise", "/lib/dri/v3d_dri.so link", "build", "main"], "build"),
        (
            &[
                "/lib/libQt6Gui.so QImage::scaled",
                "/lib/libQt6Core.so QEventLoop::exec",
                "App::run",
                "main",
            ],
            "QImage::scaled",
        ),
        (&["/lib/libc.so.6 memcpy", "main"], "main"),
        (
            &["std::_Function_handler<{lambda()#1}>::_M_invoke", "dispatch"],
            "std::_Function_handler<{lambda()#1}>::_M_invoke",
        ),
        (&["/opt/libcodec.so ", "play", "main"], "libcodec.so+0x0"),
    ] {
        let groups = hitches(&[&|app| computes(app, 100.0, stack)]);
        assert_eq!(groups[0].culprit.function.as_deref(), Some(function));
    }
}

#[test]
fn hitches_of_one_cause_group_by_function() {
    let (parse, sort) = (
        |app: &mut App| computes(app, 90.0, &["parse"]),
        |app: &mut App| computes(app, 60.0, &["sort"]),
    );
    let groups = hitches(&[&parse, &sort, &parse]);
    let found = Vec::from_iter(groups.iter().map(|it| (it.culprit.function.as_deref(), it.count)));
    assert_eq!(found, [(Some("parse"), 2), (Some("sort"), 1)]);
}

#[test]
fn a_wait_for_another_thread_has_that_threads_cause() {
    for (activity, cause) in [(Running, Cause::Cpu), (Blocked, Cause::Blocked)] {
        let waiting_stack = doing(Locked, &["sync_scene"]).stack;
        let sample = ThreadSample { waiting_stack, ..on_gui(doing(activity, &["rebuild"])) };
        let group = &hitches(&[&|app| app.seen(sample.clone(), |app| app.sleep(120.0))])[0];
        assert_eq!((group.cause, group.culprit.thread.as_deref()), (cause, Some("gui")));
        assert!(group.evidence.iter().any(|it| it.contains("waited for thread gui in sync_scene")));
    }
}

#[test]
fn a_wait_in_a_gl_call_with_no_span_is_not_the_apps_sleep() {
    let in_clear = doing(InDriver, &["/lib/dri/v3d_dri.so wait", "draw"]);
    let wait = |app: &mut App| app.await_task(APP, Engine::Renderer, 100.0);
    let group = &hitches(&[&|app| app.seen(in_clear.clone(), wait)])[0];
    assert_eq!((group.cause, &group.culprit.function), (Cause::Renderer, &None));
    let group = &hitches(&[&|app| app.seen(in_clear.clone(), |app| app.sleep(100.0))])[0];
    assert_eq!(group.cause, Cause::Unknown);
}
