//! Written against release de5d0f1. Never edit it.

#![allow(warnings, clippy::all)]
#![cfg_attr(rustfmt, rustfmt_skip)]

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use khronos_egl as egl;
use tilescope::{
    Block, BlockFigures, Bound, Cause, CounterFigure, Figures, FrameStatistics, HitchGroup, Input,
    LoadScope, Loads, Overlay, Rect, SettingError, Settings, Summary, Target, Tunable, View,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let egl = unsafe { egl::DynamicInstance::<egl::EGL1_5>::load_required()? };
    let display = unsafe { egl.get_platform_display(0x31DD, egl::DEFAULT_DISPLAY, &[egl::ATTRIB_NONE])? };
    egl.initialize(display)?;
    let wanted = [egl::SURFACE_TYPE, egl::PBUFFER_BIT, egl::RENDERABLE_TYPE, egl::OPENGL_ES2_BIT, egl::ALPHA_SIZE, 8, egl::NONE];
    let config = egl.choose_first_config(display, &wanted)?.ok_or("no config")?;
    let surface = egl.create_pbuffer_surface(display, config, &[egl::WIDTH, 320, egl::HEIGHT, 200, egl::NONE])?;
    let context = egl.create_context(display, config, None, &[egl::CONTEXT_MAJOR_VERSION, 2, egl::NONE])?;
    egl.make_current(display, Some(surface), Some(surface), Some(context))?;
    let load = |name: &CStr| egl.get_proc_address(name.to_str().unwrap()).map_or(std::ptr::null(), |it| it as *const c_void);

    let refused: SettingError = Settings::new().with("view", "huge").unwrap_err();
    assert!(refused.to_string().contains("huge"));
    let settings = Settings::default().with("position", "top-left")?.with("scale", 1)?.with("gpu_blocks", "on")?;
    assert!(tilescope::start(settings.clone().ignore_environment()) && !tilescope::start(settings));

    let (lights, fog) = (Tunable::int("lights", 4, 0..=16), Tunable::bool("fog", false));
    let (speed, title) = (Tunable::float("speed", 1.0, 0.0..=2.0), Tunable::text("title", "a"));
    let quality = Tunable::choice("quality", 0, &["low", "high"]);
    tilescope::tune("lights", 8)?;
    tilescope::tune("quality", "high")?;
    assert_eq!((lights.get(), fog.get(), speed.get(), &*title.get(), quality.get()), (8, false, 1.0, "a", 1));

    let mut timed = unsafe { tilescope::timed_loader(load) };
    let draw_arrays: extern "system" fn(u32, i32, i32) = unsafe { std::mem::transmute(timed(c"glDrawArrays")) };
    let mut overlay = unsafe { Overlay::new(load) };
    let target = Target::window(320, 200);
    assert!(target == Target::framebuffer(0, 320, 200) && target != target.srgb());
    overlay.wait_for_picture(target);
    for frame in 0..10 {
        let Rect { x, y, width, height, .. } = overlay.begin_frame().ok_or("no HUD")?;
        assert!(x >= 0 && y >= 0 && width > 0 && height > 0);
        overlay.begin_gpu_block("scene");
        {
            tilescope::block!("scene");
            let _inner = Block::begin("inner");
            tilescope::block!("frame {}", frame % 2);
            draw_arrays(0, 0, 3);
        }
        overlay.end_gpu_block();
        tilescope::counter!("streamed", 12.5, "MiB");
        tilescope::counter!("enemies", 3);
        tilescope::mark!("frame {frame}");
        overlay.draw(target);
    }
    assert!(!overlay.input(Input::PointerDown { x: 319.0, y: 199.0 }) && !overlay.input(Input::PointerUp { x: 319.0, y: 199.0 }));
    assert!(!overlay.input(Input::TouchMoved { id: 1, x: 319.0, y: 199.0 }) && !overlay.input(Input::Text('a')));

    let summary: Summary = tilescope::summary().ok_or("no summary")?;
    let figures: Arc<Figures> = tilescope::figures();
    let Figures {
        fps, frame_ms, window, load_pct, load_scope, device_load_pct, software_renderer, render_thread_cpu_pct,
        overlay_ms, draws_per_frame, vertices_per_frame, upload_bytes_per_frame, blocks, counters, dropped_events,
        bound, bound_detail, bound_evidence, headroom_pct, hitches, absent, ..
    } = (*figures).clone();
    let FrameStatistics { frames, seconds, p50_ms, p99_ms, max_ms, low_1pct_fps, .. } = window;
    let Loads { renderer, tiler, gpu, .. } = load_pct;
    assert_eq!((frames, draws_per_frame, vertices_per_frame, dropped_events), (10, Some(1.0), Some(3.0), 0));
    assert!(fps > Some(0.0) && frame_ms > Some(0.0) && p50_ms <= max_ms);
    assert!(blocks.iter().any(|BlockFigures { name, mean_ms, max_ms, .. }| name == "inner" && mean_ms <= max_ms));
    assert!(counters.iter().any(|CounterFigure { name, unit, source, value, .. }| {
        (&name[..], &unit[..], &source[..], *value) == ("streamed", "MiB", "app", Some(12.5))
    }));
    let _ = hitches.iter().map(|HitchGroup { cause, detail, count, worst_ms, period_s, evidence, .. }| *cause == Cause::Cpu);
    let _ = [Bound::Cpu, Bound::Tiler, Bound::Renderer, Bound::Gpu, Bound::Paced, Bound::Unknown].contains(&bound);
    let _ = [LoadScope::Process, LoadScope::Device].contains(&load_scope);

    tilescope::set("view", "full")?;
    tilescope::toggle();
    assert_eq!(tilescope::view(), View::Off);
    tilescope::set_view(View::Hud);
    tilescope::set_recording(false);
    assert!(!tilescope::is_recording());
    tilescope::reset_statistics();
    overlay.context_lost();
    overlay.destroy();
    tilescope::shutdown();
    assert!(tilescope::summary().is_none() && summary.to_string().starts_with("Frames"));
    println!("{}", summary.to_json());
    Ok(())
}
