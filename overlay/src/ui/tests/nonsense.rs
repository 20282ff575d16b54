//! A capture can hold any numbers. None may stop the panels.

use egui::pos2;
use proptest::prelude::*;
use tilescope_sampler::model::*;

use super::script::START_NS;
use super::{Rig, SMALL_PT};
use crate::Input;

fn odd_batch() -> impl Strategy<Value = Batch> {
    let time = || {
        prop::sample::select(vec![
            0,
            1,
            START_NS,
            8_900_000_000,
            9_000_000_000,
            u64::MAX - 1,
            u64::MAX,
        ])
    };
    let value =
        prop::sample::select(vec![f64::NAN, f64::INFINITY, f64::MIN, f64::MAX, -1.0, 0.0, 1e-320]);
    let item = (time(), time(), value, 0..16u8, prop::sample::select(vec![0, 1, 480, u32::MAX]));
    (time(), prop::collection::vec(item, 1..12)).prop_map(|(end_ns, items)| {
        let mut batch = Batch { start_ns: START_NS, end_ns, ..Batch::default() };
        for (start_ns, end_ns, mean, kind, id) in items {
            let (counter, depth) = (u32::from(kind % 7), kind * 17);
            let kind = SpanKind::from_number(kind).unwrap();
            batch.spans.push(Span {
                start_ns,
                end_ns,
                kind,
                depth,
                owner: id,
                name: id,
                target: id,
                ..Span::default()
            });
            batch.frames.push(Frame {
                surface: 1,
                end_ns,
                duration_ns: start_ns,
                number: end_ns,
                ..Frame::default()
            });
            batch.samples.push(Sample {
                counter,
                pid: id,
                start_ns,
                end_ns,
                mean,
                min: mean,
                max: mean,
            });
            batch.marks.push(Mark { time_ns: end_ns, tid: id, text: "\u{1b}\n".into() });
            batch.events.push(Event::data_loss(start_ns, end_ns, end_ns, ""));
            let value = TunableValue::Float { value: 0.0, min: f64::MIN, max: f64::MAX };
            batch.definitions.push(Definition::Tunable("wide".into(), value));
        }
        batch
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..tilescope_testkit::seeded() })]

    #[test]
    fn every_panel_still_answers(batches in prop::collection::vec(odd_batch(), 1..3)) {
        let mut rig = Rig::new(SMALL_PT);
        batches.iter().for_each(|batch| rig.harness.state_mut().history.push(batch));
        rig.tap(&["Fit", "Previous frame", "Next frame"]);
        for y in [110.0, 130.0, 200.0] {
            rig.input([Input::PointerMoved { x: 230.0, y }]);
            rig.touch(pos2(230.0, y));
        }
        rig.tap(&["Counters", "All", "Hitches", "Processes", "Blocks", "Tunables", "Sources"]);
        rig.shows(&["pvrscope: working"]);
    }
}
