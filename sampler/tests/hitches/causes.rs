use tilescope_sampler::analysis::Cause;
use tilescope_sampler::model::{
    Counter, CounterInfo, Definition, Engine, Event, Role, Sample, SpanKind, WHOLE,
};

use crate::script::{APP, App, Gpu, OTHER, analyse};

const SIZES_MS: [f64; 4] = [20.0, 45.0, 100.0, 700.0];

fn one_hitch(mut app: App, update: impl FnOnce(&mut App), wait: impl FnOnce(&mut App)) -> App {
    app.light_frames(123);
    app.frame_with(update, wait);
    app.light_frames(120);
    app
}

fn in_update(app: App, update: impl FnOnce(&mut App)) -> App {
    one_hitch(app, update, |_| {})
}

fn in_swap(app: App, wait: impl FnOnce(&mut App)) -> App {
    one_hitch(app, |_| {}, wait)
}

/// Hosts that are linked, injected or both, with short and long periods, and each size of hitch.
fn variants(gpus: &[Gpu]) -> impl Iterator<Item = (App, f64)> {
    let hosts =
        [(true, true, 100.0), (true, false, 10.0), (false, true, 500.0), (false, false, 100.0)];
    let each = gpus.iter().flat_map(move |gpu| hosts.map(|host| (*gpu, host)));
    each.flat_map(|(gpu, (has_blocks, times_swaps, period_ms))| {
        SIZES_MS.map(|ms| {
            let mut app = App::new(gpu);
            (app.has_blocks, app.times_swaps, app.period_ms) = (has_blocks, times_swaps, period_ms);
            (app, ms)
        })
    })
}

#[track_caller]
fn assert_verdict(app: &App, cause: Cause, detail: &str) {
    let host = (app.gpu, app.has_blocks, app.times_swaps);
    assert_eq!(app.verdict(), (cause, detail.into()), "{host:?} {:#?}", app.hitches());
}

fn says(app: &App, words: &str) -> bool {
    app.hitches()[0].evidence.iter().any(|line| line.contains(words))
}

#[test]
fn running_and_sleeping_name_the_deepest_block_or_work_without_any() {
    type Action = fn(&mut App, f64);
    for (cause, action) in [(Cause::Cpu, App::run as Action), (Cause::Blocked, App::sleep)] {
        for (app, ms) in variants(&[Gpu::Tasks, Gpu::Loads, Gpu::Software]) {
            let app = in_update(app, |app| {
                app.block("load_map", |app| {
                    app.block("check", |app| action(app, 0.1 * ms));
                    app.block("parse", |app| action(app, 0.9 * ms));
                });
            });
            assert_verdict(&app, cause, if app.has_blocks { "parse" } else { "" });
        }
    }
}

#[test]
fn many_short_blocks_add_up_and_two_halves_name_their_parent() {
    let many = |app: &mut App| (0..20_000).for_each(|_| app.block("spawn", |app| app.run(0.01)));
    assert_verdict(&in_update(App::new(Gpu::Loads), many), Cause::Cpu, "spawn");
    let halves = |app: &mut App| {
        app.block("first", |app| app.run(55.0));
        app.block("second", |app| app.run(45.0));
    };
    assert_verdict(&in_update(App::new(Gpu::Loads), halves), Cause::Cpu, "update");
}

#[test]
fn a_block_across_the_present_counts_in_both_frames() {
    let mut app = App::new(Gpu::Loads);
    for index in 0..300 {
        app.block("frame", |app| {
            app.run(if index == 150 { 300.0 } else { 5.0 });
            app.present();
            app.run(11.0);
        });
    }
    assert_verdict(&app, Cause::Cpu, "frame");
}

#[test]
fn waiting_for_a_core_is_not_the_fault_of_the_block() {
    for (app, ms) in variants(&[Gpu::Loads, Gpu::Software]) {
        let app = in_update(app, |app| app.block("ai", |app| app.lose_core(ms)));
        assert_verdict(&app, Cause::Preempted, "");
    }
}

#[test]
fn more_work_on_a_busy_machine_is_still_the_work() {
    let app = in_update(App::new(Gpu::Loads), |app| {
        app.block("load_map", |app| {
            app.run(20.0);
            app.lose_core(80.0);
        });
    });
    assert_verdict(&app, Cause::Cpu, "load_map");
    assert!(says(&app, "80.0 ms longer than usual for a core"));
}

#[test]
fn starved_rasterisers_are_the_cause_only_if_they_had_more_work() {
    for (work_ms, cause, detail) in
        [(30.0, Cause::Renderer, ""), (1.0, Cause::Unknown, "eglSwapBuffers")]
    {
        let app = in_swap(App::new(Gpu::Software), |app| {
            app.await_task(APP, Engine::Renderer, work_ms);
            app.sleep(100.0);
        });
        assert_verdict(&app, cause, detail);
    }
}

#[test]
fn waiting_for_a_core_that_the_samples_blur_is_not_called_sleep() {
    let mut app = App::new(Gpu::Loads);
    app.period_ms = 500.0;
    for index in 0..300 {
        let queued_ms = match index {
            165 => 45.0,
            150..180 => 0.0,
            _ => 2.0,
        };
        app.frame_with(|app| app.lose_core(queued_ms), |_| {});
    }
    assert!(app.verdict().0 == Cause::Unknown && says(&app, "too busy"));
}

#[test]
fn driver_calls_are_named() {
    for (kind, name, detail) in [
        (SpanKind::Compile, "glLinkProgram", "glLinkProgram"),
        (SpanKind::FirstDraw, "glDrawArrays", "glDrawArrays (first draw)"),
        (SpanKind::Upload, "glTexImage2D", "glTexImage2D"),
        (SpanKind::ReadBack, "glReadPixels", "glReadPixels"),
    ] {
        for (app, ms) in variants(&[Gpu::Tasks, Gpu::Software]) {
            let app = in_update(app, |app| app.call(kind, name, |app| app.run(ms)));
            assert_verdict(&app, Cause::Driver, detail);
        }
    }
}

#[test]
fn a_slow_draw_is_the_tiler_on_llvmpipe_and_the_driver_elsewhere() {
    for (app, ms) in variants(&[Gpu::Software]) {
        assert_verdict(&in_update(app, |app| app.draw(ms)), Cause::Tiler, "");
    }
    let slow = |app: &mut App| app.call(SpanKind::Draw, "glDrawArrays", |app| app.run(80.0));
    assert_verdict(&in_update(App::new(Gpu::Loads), slow), Cause::Driver, "glDrawArrays");
    let many = |app: &mut App| (0..800).for_each(|_| app.draw(0.1));
    assert_verdict(&in_update(App::new(Gpu::Loads), many), Cause::Cpu, "update");
}

#[test]
fn a_wait_for_an_engine_is_that_engine() {
    for (engine, cause) in [(Engine::Renderer, Cause::Renderer), (Engine::Tiler, Cause::Tiler)] {
        for (app, ms) in variants(&[Gpu::Tasks, Gpu::Loads, Gpu::DeviceLoads]) {
            assert_verdict(&in_swap(app, |app| app.await_task(APP, engine, ms)), cause, "");
        }
    }
    for kind in [SpanKind::Wait, SpanKind::ReadBack] {
        let app = in_update(App::new(Gpu::Software), |app| {
            app.call(kind, "call", |app| app.await_task(APP, Engine::Renderer, 90.0));
        });
        assert_verdict(&app, Cause::Renderer, "");
    }
}

#[test]
fn a_unified_gpu_that_is_awaited_by_spinning_is_the_gpu() {
    let mut app = App::new(Gpu::Loads);
    for index in 0..300 {
        let ms = if index == 150 { 80.0 } else { 12.0 };
        app.run(2.0);
        app.start_task(APP, Engine::Gpu, ms);
        app.call(SpanKind::Wait, "glFinish", |app| app.run(ms));
        app.present();
    }
    assert_verdict(&app, Cause::Gpu, "");
}

#[test]
fn partial_renders_and_a_clock_drop_are_mentioned() {
    let app = in_swap(App::new(Gpu::Tasks), |app| app.await_task(APP, Engine::Spm, 150.0));
    assert_verdict(&app, Cause::Renderer, "");
    assert!(says(&app, "SPM") && !says(&app, "clock"));

    let mut batches = app.batches();
    let info = CounterInfo { role: Role::GpuClock, ..CounterInfo::default() };
    let clock = Counter { id: 99, device: Some(0), info, absent: None };
    batches[0].definitions.push(Definition::Counter(clock));
    for (index, batch) in batches.iter_mut().enumerate() {
        let (start_ns, end_ns) = (batch.start_ns, batch.end_ns);
        let mean = if index == 21 { 200e6 } else { 600e6 };
        let (min, max) = (mean, mean);
        batch.samples.push(Sample { counter: 99, pid: WHOLE, start_ns, end_ns, mean, min, max });
    }
    assert!(analyse(&batches).summary().to_string().contains("clock fell from 600 to 200 MHz"));
}

#[test]
fn the_process_that_held_the_gpu_is_named() {
    for (app, ms) in variants(&[Gpu::Tasks, Gpu::Loads]) {
        let app = in_swap(app, |app| app.await_task(OTHER, Engine::Renderer, ms));
        assert_verdict(&app, Cause::OtherProcess, "video");
    }
}

#[test]
fn a_process_that_only_used_the_idle_gpu_is_not_blamed() {
    for (app, ms) in variants(&[Gpu::Tasks, Gpu::Loads]).filter(|(app, _)| app.has_blocks) {
        let app = in_update(app, |app| {
            app.block("read_file", |app| app.await_task(OTHER, Engine::Renderer, ms));
        });
        assert_verdict(&app, Cause::Blocked, "read_file");
    }
}

#[test]
fn a_frame_that_just_misses_the_refresh_blames_the_work_and_not_the_swap() {
    for times_swaps in [true, false] {
        let mut app = App::new(Gpu::Loads);
        app.times_swaps = times_swaps;
        for index in 0..300 {
            app.block("physics", |app| app.run(13.0));
            app.block("ai", |app| app.run(if index == 150 { 5.0 } else { 1.0 }));
            app.start_task(APP, Engine::Gpu, 2.0);
            app.swap(|_| {});
        }
        assert_verdict(&app, Cause::Cpu, "ai");
        assert!(says(&app, "missed a refresh"));
    }
}

#[test]
fn the_overlay_owns_up() {
    let app = in_update(App::new(Gpu::Loads), |app| {
        app.frame.overlay_ns = 60_000_000;
        app.run(60.0);
    });
    assert_verdict(&app, Cause::Cpu, "the Tilescope overlay");
}

#[test]
fn too_little_evidence_is_unknown_and_says_why() {
    let heavy = |app: &mut App| app.await_task(APP, Engine::Renderer, 90.0);
    for (mut app, _) in variants(&[Gpu::Silent]) {
        app = in_swap(app, heavy);
        assert_verdict(&app, Cause::Unknown, if app.times_swaps { "eglSwapBuffers" } else { "" });
        assert!(says(&app, "tilescope probe"));
    }

    let mut app = App::new(Gpu::Loads);
    app.has_schedstat = false;
    let app = in_update(app, |app| app.lose_core(90.0));
    assert!(app.verdict().0 == Cause::Unknown && says(&app, "schedstat"));

    let app = in_update(App::new(Gpu::Loads), |app| {
        app.run(9.0);
        app.sleep(51.0);
        app.lose_core(46.0);
    });
    assert!(app.verdict().0 == Cause::Unknown && says(&app, "No one thing"));

    let mut app = App::new(Gpu::Loads);
    app.has_blocks = false;
    let mut batches = in_update(app, |app| app.run(150.0)).batches();
    let loss = Event::data_loss(batches[21].start_ns, batches[21].end_ns, 5, "a full ring");
    batches[21].events.push(loss);
    assert_eq!(analyse(&batches).all_figures().of(None).hitches[0].cause, Cause::Unknown);
}
