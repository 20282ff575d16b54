use tilescope_sampler::display::View;
use tilescope_sampler::groups::Groups;
use tilescope_sampler::model::Request;

use super::{LARGE_PT, Rig, SMALL_PT};
use crate::ui::Action;

impl Rig {
    /// The text that the HUD paints.
    fn hud(&mut self) -> Vec<String> {
        self.harness.state_mut().view = View::Hud;
        self.harness.run();
        let text = |it: &egui::epaint::ClippedShape| match &it.shape {
            egui::Shape::Text(text) => Some(text.galley.text().to_owned()),
            _ => None,
        };
        self.harness.output().shapes.iter().filter_map(text).collect()
    }
}

#[test]
fn the_tree_gives_each_counters_spread_or_why_it_has_none() {
    let mut rig = Rig::new(LARGE_PT);
    rig.tap(&["Counters", "All", "video (512)", "Texture load"]);
    rig.shows(&[
        "Device renderD128",
        "Frame time | 16.0 ms |",
        "| 16.0 ms | 116 ms\n",
        "| 60 % | 90 %\n",
        "Renderer load | 20 % | 20 % | 20 % | 20 %",
        "particles | 2,000 | 2,000 | 2,000 | 2,000",
        "Texture load | – | – | – | –",
        "Absent hardware group 0 is being read",
    ]);
}

#[test]
fn a_tick_pins_a_counter_to_the_hud_or_graphs_it() {
    let mut rig = Rig::new(SMALL_PT);
    rig.tap(&["Counters", "Filter"]);
    rig.answer("memory");
    rig.tap(&["Pin system/Memory", "Graph system/Memory", "Timeline", "Choose lanes"]);
    rig.shows(&["Show Memory"]);
    assert!(rig.hud().array_windows().any(|pair| *pair == ["286 MiB", "Memory"]));

    rig.harness.state_mut().view = View::Full;
    rig.harness.run();
    rig.tap(&["Counters", "Pin system/Memory"]);
    assert!(!rig.hud().contains(&"Memory".into()));
}

#[test]
fn a_derived_counter_is_checked_as_it_is_defined() {
    let mut rig = Rig::new(SMALL_PT);
    rig.tap(&["Counters", "New counter"]);
    rig.answer("cost");
    for (equation, error) in [
        ("2 * [nothing]", "at character 5: no counter is named \"nothing\""),
        ("1 + cost", "at character 5: cost depends on itself"),
        ("[renderer load]", "could be renderD128/Renderer load or process/Renderer load"),
    ] {
        rig.answer(equation);
        rig.shows(&[error]);
        rig.tap(&["Key Clear"]);
    }
    rig.tap(&["Key p", "Key a", "app/particles"]);
    rig.answer(" / [512/Renderer\u{a0}load] * FPS");
    rig.shows(&["Now 6,250", "Input app/particles = 2,000", "Input frames/FPS = 62.5"]);
}

#[test]
fn groups_come_from_a_file_switch_the_hardware_and_are_saved() {
    let folder = tempfile::tempdir().unwrap();
    let [toml, csv] = ["g.toml", "g.csv"].map(|name| folder.path().join(name));
    let text = "pinned = ['half']\n[[derived]]\nname = 'half'\nequation = 'particles / 2'\n\
        [[group]]\nname = 'Fill'\ncounters = ['texture load']\nhardware_group = 1\n";
    std::fs::write(&toml, text).unwrap();
    let mut rig = Rig::new(LARGE_PT);
    rig.panels().load_groups(&toml).unwrap();
    rig.tap(&["Counters", "Groups", "Fill", "Hardware group 0", "Save CSV"]);
    let switch =
        |to: &str| Action::Ask(Request::Set { key: "counter_group".into(), value: to.into() });
    assert_eq!(rig.panels().take_actions(), [switch("1"), switch("0")]);
    assert!(rig.text().contains("Texture load |") && !rig.text().contains("Memory |"));
    let saved = Groups::load(&csv).unwrap().unwrap();
    assert_eq!((&saved.graphed[0][..], &saved.derived[0].name[..]), ("texture load", "half"));

    for (edit, refusal) in
        [("pinned = []", "holds other changes"), ("pinned = [", "nothing was saved")]
    {
        std::fs::write(&toml, edit).unwrap();
        rig.tap(&["Save TOML"]);
        rig.shows(&[refusal]);
        assert_eq!(std::fs::read_to_string(&toml).unwrap(), edit);
    }
    assert!(rig.hud().array_windows().any(|pair| *pair == ["1,000", "half"]));
}
