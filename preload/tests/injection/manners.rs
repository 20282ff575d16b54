//! The host's threads, descriptors, signals and memory are as they would be without us.

use tempfile::TempDir;

use crate::*;

static MANNERS: LazyLock<PathBuf> =
    LazyLock::new(|| host("manners", "manners", &["-lEGL", "-lGLESv2", "-lm"]));

struct Ended {
    folder: TempDir,
    stdout: String,
    stderr: String,
}

#[track_caller]
fn ended(arguments: &[&str], more_settings: &str) -> Ended {
    let folder = tempfile::tempdir().unwrap();
    let settings =
        format!("pbuffers=on,record=run.tsc,summary=run.json,listen=./run.sock,{more_settings}");
    let mut host = command(&[&ours()], &MANNERS, arguments);
    let output = host.env("TILESCOPE", settings).current_dir(&folder).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{}: {stderr}", output.status);
    Ended { folder, stdout, stderr }
}

#[test]
fn our_threads_take_neither_the_core_nor_the_priority_of_the_render_thread() {
    assert_eq!(ended(&["pinned"], "").stderr, "");
}

#[test]
fn the_hosts_floating_point_traps_do_not_fire_and_stay_set() {
    assert_eq!(ended(&["traps"], "").stderr, "");
}

#[test]
fn a_pending_cancel_ends_the_render_thread_and_not_the_process() {
    for frames_before in ["0", "1", "50"] {
        assert_eq!(ended(&["cancels", frames_before], "").stderr, "");
    }
}

#[test]
fn the_process_ends_with_the_hosts_last_thread_and_leaves_its_summary() {
    let folder = ended(&["ends-its-thread"], "").folder;
    assert!(summary_in(&folder.path().join("run.json")).unwrap()["frames"].as_u64() > Some(0));
}

#[test]
fn a_host_that_closes_every_descriptor_keeps_its_files_and_the_capture_goes_on() {
    let folder = ended(&["closes"], "").folder;
    assert_eq!(std::fs::read(folder.path().join("own")).unwrap(), b"");
    let capture = tilescope_sampler::capture::open(folder.path().join("run.tsc")).unwrap();
    assert!(capture.flat_map(|batch| batch.frames).count() > 300);
}

#[test]
fn a_forked_child_holds_no_descriptor_of_ours() {
    assert_eq!(ended(&["forks"], "").stderr, "");
}

#[test]
fn a_child_that_goes_on_drawing_is_told_once_that_it_is_not_measured() {
    assert_eq!(ended(&["daemonises"], "").stderr.matches("was forked after").count(), 1);
}

#[test]
fn a_message_to_a_broken_pipe_raises_no_signal() {
    assert!(ended(&["pinned"], "colour=red").stderr.contains("colour"));
    assert_eq!(ended(&["broken-stderr"], "colour=red").stderr, "");
}

#[test]
fn our_threads_get_no_malloc_arena_merely_by_starting() {
    let mib: u32 = ended(&["reserves"], "record=off").stdout.parse().unwrap();
    assert!(mib < 320, "{mib} MiB");
}

#[test]
fn under_a_memory_limit_it_runs_or_says_why_not() {
    let tight = ended(&["limited", "30"], "");
    assert_eq!((&*tight.stdout, tight.stderr.matches("memory limit").count()), ("absent\n", 1));
    assert_eq!(ended(&["limited", "280"], "").stdout, "shown\n");
}

#[test]
fn a_summary_replaces_neither_a_capture_nor_the_apps_output() {
    let folder = ended(&["traps"], "").folder;
    let [capture, log] = ["run.tsc", "log"].map(|name| folder.path().join(name));
    let before = [std::fs::read(&capture).unwrap(), Vec::new()];
    for (path, cause) in [("run.tsc", "is a capture"), ("/dev/stdout", "own output")] {
        let mut host = command(&[&ours()], &MANNERS, &["traps"]);
        host.env("TILESCOPE", format!("pbuffers=on,summary={path}")).current_dir(&folder);
        let output = host.stdout(std::fs::File::create(&log).unwrap()).output().unwrap();
        assert!(String::from_utf8(output.stderr).unwrap().contains(cause), "{path}");
        assert_eq!([&capture, &log].map(|it| std::fs::read(it).unwrap()), before);
    }
}

#[test]
fn run_leaves_no_result_of_an_earlier_run_in_place_even_if_the_app_never_draws() {
    let folder = ended(&["traps"], "").folder;
    let mut run = Command::new(tilescope());
    output_of(
        run.args(["run", "true"])
            .env("TILESCOPE", "record=run.tsc,summary=run.json")
            .current_dir(&folder),
    );
    let path = |name| folder.path().join(name);
    assert!(!path("run.tsc").exists() && path("run.tsc.earlier-1").exists());
    assert_eq!(std::fs::read(path("run.json")).unwrap(), b"");
}
