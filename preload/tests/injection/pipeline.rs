//! Faults in the pipeline, and the app's own exceptions through it.

use tilescope_testkit::installed::STRICT;

use crate::*;

#[test]
fn a_panic_in_any_stage_leaves_the_hosts_pixels_and_status_as_they_are() {
    let sums = host("sums", "sums", &["-lEGL", "-lGLESv2"]);
    let bare = command(&[], &sums, &[]).output().unwrap();
    assert_eq!((bare.status.code(), &bare.stdout[..2]), (Some(3), &b"4 "[..]));
    for stage in ["decode", "rewrite", "observe"] {
        // Each call of the set-up and of the first frame, then each of a frame with a HUD.
        for nth in (1..=12).chain(133..=137) {
            let plan = format!("{stage}:{nth}");
            let planted = command(&[&ours()], &sums, &[])
                .envs([("TILESCOPE_PLANTED_PANIC", &plan[..]), ("TILESCOPE", "pbuffers=on")])
                .output()
                .unwrap();
            assert_eq!((planted.status, &planted.stdout), (bare.status, &bare.stdout), "{plan}");
            let messages = String::from_utf8(planted.stderr).unwrap();
            assert!(
                messages.starts_with("tilescope: the watching of GL calls stopped"),
                "{plan}: {messages}"
            );
            assert_eq!(messages.lines().count(), 1, "{plan}: {messages}");
        }
    }
}

#[test]
fn an_exception_passes_through_a_hook_and_leaves_it_working() {
    let (source, program) = (
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hosts/throws.cpp"),
        installed::scratch("throws"),
    );
    output_of(
        Command::new("c++").args(STRICT).args([source, "-lEGL", "-lGLESv2", "-o"]).arg(&program),
    );
    let (caught, frames) = record(&program, &[]);
    assert_eq!((caught, Vec::from_iter(frames.iter().map(|frame| frame.draws))), (10, vec![2; 10]));
}
