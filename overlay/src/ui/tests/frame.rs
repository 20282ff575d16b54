use serde_json::json;
use tilescope_sampler::model::{Batch, Definition, Request};

use super::{Rig, SMALL_PT};
use crate::ui::Action;

fn tell(rig: &mut Rig, definition: Definition) {
    let history = &mut rig.harness.state_mut().history;
    let end_ns = history.now_ns();
    history.push(&Batch {
        start_ns: end_ns,
        end_ns,
        definitions: vec![definition],
        ..Batch::default()
    });
    rig.harness.run();
}

fn explanation(json: serde_json::Value) -> Definition {
    Definition::Explanation(std::sync::Arc::new(serde_json::from_value(json).unwrap()))
}

fn review(json: serde_json::Value) -> Definition {
    Definition::Review(std::sync::Arc::new(serde_json::from_value(json).unwrap()))
}

#[test]
fn an_explanation_is_asked_for_and_leads_to_the_shader_with_its_spills() {
    let mut rig = Rig::new(SMALL_PT);
    rig.tap(&["Frame"]);
    rig.shows(&["No frames have been inspected"]);
    let statistics = json!([{"stage": "fragment", "figures": {"inst": 90, "spills": 3}}]);
    tell(
        &mut rig,
        review(json!({"programs": [{"program": 7, "label": "water", "statistics": statistics}]})),
    );
    rig.tap(&["Cost", "Explain"]);
    tell(&mut rig, explanation(json!({"status": "running"})));
    rig.tap(&["Cancel"]);
    assert_eq!(
        rig.panels().take_actions(),
        [Request::Explain, Request::CancelExplanation].map(Action::Ask)
    );
    let programs = json!([{"program": 7, "label": "water", "ms": 17.9, "error_ms": 0.6}]);
    tell(&mut rig, explanation(json!({"status": "done", "frame_ms": 31, "programs": programs})));
    rig.tap(&["water (program 7) | 17.9 | 0.6"]);
    rig.shows(&[
        "Cost 17.9 ± 0.6",
        "fragment SPILLS: 90 inst, 3 spills",
        "uniform sampler2D albedo",
    ]);
}

#[test]
fn every_page_stands_the_wildest_review() {
    let (mut rig, most) = (Rig::new(SMALL_PT), u64::MAX);
    let pass = json!({"label": "\u{1b}[2J", "traffic_bytes": most, "inputs": [0, 1, usize::MAX]});
    let memory = json!({"largest": [{"kind": "texture", "bytes": most}]});
    let advice = json!([{"rule": "stall", "ms_per_frame": f64::MAX, "bytes_per_frame": most}]);
    tell(
        &mut rig,
        review(
            json!({"passes": [pass, pass], "memory": memory, "advice": advice, "frames": [most, 0]}),
        ),
    );
    tell(&mut rig, explanation(json!({"frame_ms": 0, "programs": [{"ms": 0}, {"ms": f64::MIN}]})));
    rig.tap(&["Frame", "Passes", "Cost", "Shaders", "Memory"]);
    rig.shows(&["Advice (1)", "texture 0 |"]);
    assert!(!rig.text().contains('\u{1b}'));
}
