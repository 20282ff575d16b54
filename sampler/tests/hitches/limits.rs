use tilescope_sampler::analysis::{Bound, Figures};
use tilescope_sampler::model::{Activity, Engine, SpanKind};

use crate::script::{APP, App, Gpu, OTHER, doing, on_gui};

/// The live figures after 150 such frames, which the summary must agree with.
#[track_caller]
fn figures(gpu: Gpu, frame: impl Fn(&mut App)) -> Figures {
    let mut app = App::new(gpu);
    (0..150).for_each(|_| frame(&mut app));
    let analysis = app.analysis();
    let (figures, summary) = (analysis.all_figures().of(None), analysis.summary().to_string());
    assert!(summary.contains(&format!("Limit       {}", figures.bound)), "{summary}");
    let it = figures.account_ms.unwrap();
    let parts =
        [it.driver, it.gpu_wait, it.display_wait, it.thread_wait, it.sleeping, it.preempted];
    let total_ms = it.app_cpu + it.remainder + parts.into_iter().flatten().sum::<f64>();
    assert!((total_ms - it.frame).abs() < 1e-6, "{it:?}");
    Figures::clone(&figures)
}

fn finish(app: &mut App, wait: impl FnOnce(&mut App)) {
    app.call(SpanKind::Wait, "glFinish", wait);
    app.present();
}

#[test]
fn a_busy_thread_is_the_limit_and_its_block_is_named() {
    for (gpu, queued_ms) in [(Gpu::Loads, 0.0), (Gpu::Silent, 0.0), (Gpu::Software, 30.0)] {
        let figures = figures(gpu, |app| {
            app.block("update", |app| {
                app.block("physics", |app| {
                    app.run(20.0);
                    app.lose_core(queued_ms);
                });
            });
            app.draw(2.0);
            finish(app, |app| app.await_task(APP, Engine::Renderer, 2.0));
        });
        assert_eq!((figures.bound, figures.bound_detail.as_str()), (Bound::Cpu, "physics"));
        assert_eq!(figures.headroom_pct, None);
    }
}

#[test]
fn a_thread_that_only_waits_in_the_swap_is_not_the_limit_even_if_it_spins() {
    let engines = [
        (Engine::Renderer, Bound::Renderer),
        (Engine::Tiler, Bound::Tiler),
        (Engine::Gpu, Bound::Gpu),
    ];
    for (engine, bound) in engines {
        for wait in [App::sleep, App::run] {
            let figures = figures(Gpu::Loads, |app| {
                app.start_task(APP, engine, 22.0);
                app.run(3.0);
                app.call(SpanKind::Swap, "eglSwapBuffers", |app| wait(app, 20.0));
                app.present();
            });
            assert_eq!(figures.bound, bound);
        }
    }
}

#[test]
fn llvmpipe_is_bound_by_its_draws_or_its_workers_even_on_a_busy_machine() {
    for starved_ms in [0.0, 30.0, 180.0] {
        let geometry = figures(Gpu::Software, |app| {
            app.block("render", |app| app.draw(25.0));
            app.lose_core(starved_ms);
            finish(app, |app| app.await_task(APP, Engine::Renderer, 12.0));
        });
        let fill = figures(Gpu::Software, |app| {
            app.draw(1.0);
            finish(app, |app| {
                app.await_task(APP, Engine::Renderer, 19.0);
                app.sleep(starved_ms);
            });
        });
        assert_eq!([geometry.bound, fill.bound], [Bound::Tiler, Bound::Renderer]);
    }
}

#[test]
fn vsync_and_a_limiter_are_paced_with_the_headroom_of_the_busiest_part() {
    let vsync = |app: &mut App| {
        app.start_task(APP, Engine::Renderer, 10.0);
        app.run(7.0);
        app.swap(|_| {});
    };
    let limiter = |app: &mut App| {
        app.start_task(APP, Engine::Renderer, 2.0);
        app.run(7.0);
        app.sleep(21.0);
        app.present();
    };
    for (figures, headroom_pct) in
        [(figures(Gpu::Loads, vsync), 40.0), (figures(Gpu::Tasks, limiter), 75.0)]
    {
        assert_eq!(figures.bound, Bound::Paced);
        assert!((figures.headroom_pct.unwrap() - headroom_pct).abs() < 1.0, "{figures:?}");
    }
    let blind = figures(Gpu::Silent, vsync);
    assert_eq!((blind.bound, blind.headroom_pct), (Bound::Paced, None));
}

#[test]
fn an_app_that_holds_its_pace_on_a_nearly_full_gpu_is_paced() {
    for (own_ms, others_ms) in [(15.0, 0.0), (3.0, 12.0)] {
        let figures = figures(Gpu::DeviceLoads, |app| {
            app.start_task(APP, Engine::Gpu, own_ms);
            app.start_task(OTHER, Engine::Gpu, others_ms);
            app.run(2.0);
            app.swap(|_| {});
        });
        assert_eq!(
            (figures.bound, figures.headroom_pct.map(f64::round)),
            (Bound::Paced, Some(10.0))
        );
    }
}

#[test]
fn llvmpipe_at_a_round_rate_by_chance_is_not_paced() {
    let figures = figures(Gpu::Software, |app| {
        app.draw(8.0);
        app.call(SpanKind::Swap, "eglSwapBuffers", |app| {
            app.await_task(APP, Engine::Renderer, 12.0)
        });
        app.present();
    });
    assert_eq!(figures.bound, Bound::Renderer);
}

#[test]
fn a_wait_with_no_gpu_source_is_unknown() {
    let figures = figures(Gpu::Silent, |app| {
        app.run(3.0);
        finish(app, |app| app.sleep(24.0));
    });
    assert_eq!(figures.bound, Bound::Unknown);
    assert!(figures.bound_evidence.contains("tilescope probe"));
}

#[test]
fn a_gpu_that_others_fill_is_the_limit() {
    let figures = figures(Gpu::DeviceLoads, |app| {
        app.run(1.0);
        finish(app, |app| {
            app.await_task(OTHER, Engine::Gpu, 20.0);
            app.await_task(APP, Engine::Gpu, 6.0);
        });
    });
    assert_eq!(figures.bound, Bound::Gpu);
}

#[test]
fn the_summary_has_the_limit_that_held_longest_and_a_stopped_app_has_none_now() {
    let mut app = App::new(Gpu::Loads);
    for _ in 0..200 {
        app.run(30.0);
        app.present();
    }
    app.light_frames(150);
    assert_eq!(app.analysis().all_figures().of(None).bound, Bound::Paced);
    app.sleep(20_000.0);
    assert_eq!(app.analysis().all_figures().of(None).bound, Bound::Unknown);
    assert!(app.analysis().summary().to_json().contains(r#""bound":"cpu""#));
}

#[test]
fn a_steady_wait_in_a_gl_call_with_no_span_is_no_limiter() {
    let figures = figures(Gpu::Software, |app| {
        app.draw(5.0);
        app.checked(doing(Activity::InDriver, &[]), |app| {
            app.await_task(APP, Engine::Renderer, 19.0)
        });
        app.call(SpanKind::Swap, "eglSwapBuffers", |app| app.sleep(1.0));
        app.present();
    });
    assert_eq!((figures.bound, figures.fps), (Bound::Renderer, Some(40.0)));
}

#[test]
fn a_sleep_is_a_limiter_but_a_read_or_a_wait_for_a_busy_thread_is_not() {
    for (sample, bound, words) in [
        (doing(Activity::Sleeping, &[]), Bound::Paced, "19.0 asleep"),
        (doing(Activity::Blocked, &[]), Bound::Unknown, "a read or a lock"),
        (on_gui(doing(Activity::Running, &[])), Bound::Cpu, "Thread gui"),
    ] {
        let figures = figures(Gpu::Loads, |app| {
            app.checked(doing(Activity::Running, &[]), |app| app.run(3.0));
            app.checked(sample.clone(), |app| app.sleep(19.0));
            app.start_task(APP, Engine::Gpu, 2.0);
            app.present();
        });
        assert!(figures.bound == bound && figures.bound_evidence.contains(words), "{figures:?}");
    }
}

#[test]
fn the_account_gives_each_part_of_a_frame() {
    let figures = figures(Gpu::Loads, |app| {
        app.run(4.0);
        app.draw(2.0);
        app.lose_core(1.0);
        app.call(SpanKind::Wait, "glFinish", |app| app.await_task(APP, Engine::Gpu, 3.0));
        app.swap(|_| {});
    });
    let account = figures.account_ms.unwrap();
    let parts = [
        Some(account.app_cpu),
        account.driver,
        account.preempted,
        account.gpu_wait,
        account.display_wait,
    ];
    assert_eq!(parts.map(|ms| ms.unwrap().round()), [4.0, 2.0, 1.0, 3.0, 7.0], "{account:?}");
}
