use tilescope_testkit::{hostile, in_own_process};

use crate::ours;

fn hostile_table(version: &str) {
    let ours = ours();
    let environment = [
        ("LD_PRELOAD", ours.to_str().unwrap()),
        ("MESA_GLES_VERSION_OVERRIDE", version),
        ("DISPLAY", ""),
        ("TILESCOPE", "pbuffers=on hud=standard"),
    ];
    in_own_process(&environment, hostile::check_injected_overlay);
}

#[test]
fn the_hostile_states_pass_on_es_3() {
    hostile_table("3.2");
}

#[test]
fn the_hostile_states_pass_on_es_2() {
    hostile_table("2.0");
}
