//! `tilescope run` is as transparent as `exec`.

use std::os::unix::process::ExitStatusExt as _;
use std::process::Output;

use crate::*;

/// Runs a script in which `$RUN` is the command.
fn shell(script: &str) -> Output {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).env("RUN", format!("{} run --", tilescope().display()));
    shell.env("TMPDIR", "/absent").output().unwrap()
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

#[test]
fn it_becomes_the_app_and_leaves_it_no_child() {
    let output = shell(
        "echo $$; exec $RUN sh -c 'echo $$; read kids </proc/$$/task/$$/children; echo $kids; exit 3'",
    );
    let lines = Vec::from_iter(text(&output.stdout).lines());
    assert_eq!((output.status.code(), &lines[1..]), (Some(3), &[lines[0], ""][..]));
    assert_eq!(shell("exec $RUN sh -c 'kill -TERM $$'").status.signal(), Some(libc::SIGTERM));
}

#[test]
fn signals_and_descriptors_are_inherited_as_they_were() {
    let show = "sh -c 'grep -E \"^Sig(Ign|Blk|Pnd)\" /proc/self/status; ls /proc/$$/fd'";
    for set_up in ["", "trap '' PIPE HUP;", "exec <&- 7</dev/null;"] {
        let bare = shell(&format!("{set_up} exec {show}")).stdout;
        assert!(text(&bare).contains("SigIgn"));
        assert_eq!(
            text(&shell(&format!("{set_up} exec $RUN {show}")).stdout),
            text(&bare),
            "{set_up}"
        );
    }
}

#[test]
fn it_says_once_when_it_saw_no_swap_even_if_the_apps_group_is_killed() {
    for script in ["$RUN true", "setsid $RUN sh -c 'kill -KILL 0'", "$RUN $RUN true"] {
        assert_eq!(
            text(&shell(script).stderr).matches("without an EGL swap").count(),
            1,
            "{script}"
        );
    }
}

#[test]
fn it_names_a_process_that_the_app_left_running() {
    let output = shell("$RUN sh -c 'sleep 60 >/dev/null 2>&1 & echo $!'");
    let left = text(&output.stdout).trim();
    shell(&format!("kill {left}"));
    assert!(text(&output.stderr).contains(&format!("process {left}")), "{output:?}");
}

#[test]
fn an_app_that_cannot_start_gets_one_message_and_a_shells_status() {
    for (app, status) in [("no-such-app", 127), ("/dev/null", 126)] {
        let output = shell(&format!("$RUN {app}"));
        assert_eq!((output.status.code(), text(&output.stderr).lines().count()), (Some(status), 1));
    }
}

#[test]
fn after_three_seconds_with_no_frame_it_says_what_it_sees() {
    let idle = |name, flags: &[&str]| {
        host("idle", name, &[&["-Wl,--no-as-needed"], flags].concat()).display().to_string()
    };
    let cases = [
        ("sleep 4".into(), "no GL library"),
        ("env -u LD_PRELOAD sleep 4".into(), "cleared LD_PRELOAD"),
        (format!("sh -c '{}; true'", idle("idle-gl", &["-lEGL"])), "no swap that we hook"),
        (idle("idle-vulkan", &["-l:libvulkan.so.1"]), "Vulkan, which"),
        (idle("idle-static", &["-static"]), "linked statically"),
    ];
    std::thread::scope(|scope| {
        for (app, words) in &cases {
            scope.spawn(move || {
                let output = shell(&format!("$RUN {app}"));
                let first = text(&output.stderr).lines().next().unwrap();
                assert!(
                    first.contains("no frame after 3 s") && first.contains(words),
                    "{app}: {first}"
                );
            });
        }
    });
}

#[test]
fn a_strict_run_fails_without_a_frame_or_with_a_refused_setting() {
    let frames = format!("{} 3", LIFE.display());
    for (variable, arguments, status) in [
        ("", frames.clone(), 0),
        ("", format!("env XDG_RUNTIME_DIR=/dev/null TMPDIR=/dev/null {frames}"), 0),
        ("listen=auto", format!("env XDG_RUNTIME_DIR=/dev/null TMPDIR=/dev/null {frames}"), 2),
        ("", "true".into(), 1),
        ("", "sh -c 'exit 7'".into(), 7),
        ("veiw=off", frames.clone(), 2),
        ("", format!("--set view=big {frames}"), 2),
        ("", format!("--set record=/dev/null/a.tsc {frames}"), 2),
        ("summary=/dev/null/a.json", frames.clone(), 2),
        ("metrics=/dev/null/a.prom", frames.clone(), 2),
        ("hitch_dir=/dev/null/a", frames.clone(), 2),
        // A folder that is there, and that even root may not write in.
        ("hitch_dir=/proc/sys", frames.clone(), 2),
        // The font is read before the HUD is drawn, which this host waits for.
        ("font=/dev/null/a.ttf,pbuffers=on", format!("timeout 120 {} contexts", LIFE.display()), 2),
    ] {
        let output = shell(&format!(
            "TMPDIR=/tmp EGL_PLATFORM=surfaceless TILESCOPE={variable} ${{RUN% --}} --strict {arguments}"
        ));
        assert_eq!(output.status.code(), Some(status), "{arguments}: {output:?}");
    }
}

#[test]
fn a_place_that_cannot_be_written_is_named_with_the_cause() {
    for (variable, ending) in [
        ("summary=/absent/a.json", "/absent/a.json: No such file or directory (os error 2)"),
        ("metrics=/absent/a.prom", "/absent/a.prom: No such file or directory (os error 2)"),
        ("hitch_dir=/dev/null", "/dev/null: it is not a folder"),
        ("record=/tmp", "/tmp: it is a folder; name a file in it"),
    ] {
        let output = shell(&format!(
            "TMPDIR=/tmp EGL_PLATFORM=surfaceless TILESCOPE={variable} $RUN {} 3",
            LIFE.display()
        ));
        assert!(text(&output.stderr).lines().any(|line| line.ends_with(ending)), "{output:?}");
    }
}

#[test]
fn a_strict_run_fails_when_the_hitch_folder_goes_wrong_later() {
    for (mishap, status) in [("true", 0), ("rm -rf saved; touch saved", 2)] {
        let folder = tempfile::tempdir().unwrap();
        let output = shell(&format!(
            "cd {}; export EGL_PLATFORM=surfaceless TILESCOPE=pbuffers=on,hitch_dir=saved,hitch_min_ms=600
            ${{RUN% --}} --strict {} hitch '{mishap}; sleep 0.7'",
            folder.path().display(),
            LIFE.display()
        ));
        let is_lost = text(&output.stderr).contains("cannot save a hitch in");
        assert_eq!((output.status.code(), is_lost), (Some(status), status == 2), "{output:?}");
    }
}
