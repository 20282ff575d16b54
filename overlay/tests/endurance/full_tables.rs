//! What is new or still in use is right, after more has come and gone than any table holds.

use tilescope::Settings;
use tilescope_sampler::model::{MAX_GL_OBJECTS, MAX_NAMES, Span, SpanKind};
use tilescope_testkit::{Recorded, egl, in_own_process};

use crate::host::Host;
use crate::*;

fn recording(settings: &str, test: impl FnOnce(Recorded)) {
    in_own_process(&[], || {
        clock::script(SECOND_NS);
        test(Recorded::start(settings));
    });
}

fn last_draw(recorded: &mut Recorded) -> Span {
    recorded.update().spans_of(SpanKind::Draw).last().unwrap()
}

#[test]
fn a_new_name_takes_the_place_of_an_idle_one_and_the_summary_stays_exact() {
    recording("", |mut recorded| {
        for hour in 0..5 {
            timed_block("returns", if hour % 4 == 0 { MILLISECOND_NS } else { 0 });
            (0..2000).for_each(|index| timed_block(&format!("{hour}.{index}"), 1000));
            recorded.update();
            let newest = recorded.spans_of(SpanKind::Block).last().unwrap();
            assert_eq!(recorded.catalog.name(newest.name), format!("{hour}.1999"));
            pass(DAY_NS / 24);
            flush();
        }
        let first = recorded.spans_of(SpanKind::Block).nth(1).unwrap();
        assert_eq!(recorded.catalog.name(first.name), "(unknown)", "and never another's name");
        timed_block("0.0", 3000);

        let summary = json(&flush());
        let blocks = summary["blocks"].as_array().unwrap();
        let row = |name: &str| {
            let row = blocks.iter().find(|row| row["name"] == name).unwrap();
            (row["count"].as_u64().unwrap(), row["mean_ms"].as_f64().unwrap())
        };
        assert_eq!([row("returns"), row("0.0")], [(5, 0.4), (2, 0.002)]);
        assert_eq!(row("(too many names)").0, 10_000 - 4094);
        assert_eq!((blocks.len(), &summary["dropped_events"]), (MAX_NAMES, &0.into()));
    });
}

#[test]
fn a_new_counter_takes_the_place_of_an_idle_one() {
    recording("", |_| {
        for hour in 0..10 {
            tilescope::counter!("steady", f64::from(hour));
            (0..400).for_each(|index| tilescope::counter!(&format!("{hour}.{index}"), 7.0));
            flush();
            pass(DAY_NS / 24);
            flush();
        }
        let figures = tilescope::figures();
        let own = Vec::from_iter(figures.counters.iter().filter(|it| it.source == "app"));
        let value = |name| own.iter().find(|it| it.name == name).and_then(|it| it.value);
        assert_eq!(
            ["steady", "9.0", "9.399", "0.0"].map(value),
            [Some(9.0), Some(7.0), Some(7.0), None]
        );
        assert_eq!((own.len(), figures.dropped_events), (512, 0));
    });
}

#[test]
fn the_window_and_a_program_in_use_stay_known_and_so_does_new_glsl() {
    recording("shaders=on,view=off", |mut recorded| {
        let host = Host::new([32, 20]);
        // SAFETY: the context is current until the end.
        let mut overlay = unsafe { tilescope::Overlay::new(egl::get_proc_address) };
        let program = host.link("lasts");
        for step in 0..100 {
            overlay.begin_frame();
            overlay.draw(tilescope::Target::window(32, 20));
            host.draw(program);
            host.use_once(&format!("passing {step:30000}"));
            (0..100).for_each(|index| host.draw_offscreen(program, step * 100 + index));
            pass(10 * SECOND_NS);
            host.draw(program);
            host.finish();

            let (draw, catalog) = (last_draw(&mut recorded), &recorded.catalog);
            assert_eq!(catalog.targets[&draw.target].width_px, 32);
            assert!(catalog.programs[&draw.program].shaders[0].1.contains("lasts"));
            let (_, newest) = catalog.programs.last_key_value().unwrap();
            assert!(newest.shaders[0].1.contains("passing"), "in step {step}");
            assert!(catalog.programs.values().map(|it| it.size_bytes()).sum::<usize>() <= 1 << 20);
        }
        assert_eq!(recorded.catalog.targets.len(), MAX_GL_OBJECTS);
    });
}

#[test]
fn a_new_start_knows_the_renderer_the_targets_and_the_programs() {
    in_own_process(&[], || {
        assert!(tilescope::start(Settings::new().with("shaders", "on").unwrap()));
        let host = Host::new([32, 20]);
        // SAFETY: the context is current until the end.
        let mut overlay = unsafe { tilescope::Overlay::new(egl::get_proc_address) };
        let program = host.link("lasts");
        let mut frame = || {
            overlay.begin_frame();
            host.draw(program);
            overlay.draw(tilescope::Target::window(32, 20));
        };
        (0..2).for_each(|_| frame());
        tilescope::shutdown();
        let mut recorded = Recorded::start("");
        frame();

        let (draw, catalog) = (last_draw(&mut recorded), &recorded.catalog);
        assert!(catalog.origin.is_software_rendered());
        assert_eq!(catalog.targets[&draw.target].width_px, 32);
        assert!(catalog.programs[&draw.program].shaders[0].1.contains("lasts"));
    });
}
