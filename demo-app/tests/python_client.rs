//! The example client, which shares nothing with the app but the schema.

use std::io::{BufRead as _, BufReader};
use std::process::{Command, Stdio};

use tilescope_testkit::{Running, Tree};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The number that comes right before `unit` in the part of `line` that has `label`.
fn figure(line: &str, label: &str, unit: &str) -> Option<f64> {
    let part = line.split(", ").find(|part| part.contains(label))?;
    part.strip_suffix(unit)?.rsplit(' ').next()?.parse().ok()
}

#[test]
fn it_prints_the_demos_fps_and_gpu_load() {
    let tree = Tree::new();
    let mut flatc = Command::new("flatc");
    flatc.arg("--python").arg(format!("{REPOSITORY}/schema/tilescope.fbs"));
    assert!(flatc.current_dir(tree.path()).status().expect("flatc").success());

    tree.write("token", "sesame\n");
    let mut demo = Command::new(env!("CARGO_BIN_EXE_tilescope-demo"));
    demo.args("--headless --frames 1200 --fps 20 --size 320x240".split(' '));
    demo.env("TILESCOPE", "listen=0,token_file=token,period_ms=1000").env("LP_NUM_THREADS", "2");
    let mut demo = Running::spawn(demo.current_dir(tree.path()).stderr(Stdio::piped()));
    let mut log = BufReader::new(demo.stderr.take().unwrap()).lines().map(Result::unwrap);
    let port = log.find_map(|line| Some(line.split_once("listening at 127.0.0.1:")?.1.to_owned()));

    // Debian's own Python is the one that has Debian's flatbuffers module.
    let mut python = Command::new("/usr/bin/python3");
    python.arg(format!("{REPOSITORY}/examples/python/watch.py"));
    python.args([&port.unwrap(), "127.0.0.1", "token"]).env("PYTHONPATH", tree.path());
    let mut python = Running::spawn(python.current_dir(tree.path()).stdout(Stdio::piped()));
    let lines = BufReader::new(python.stdout.take().unwrap()).lines().map(Result::unwrap);
    let figures = lines
        .filter_map(|line| Some((figure(&line, "FPS", " FPS")?, figure(&line, "Renderer", " %")?)));
    let seen: Vec<_> = figures.take(3).collect();
    assert_eq!(seen.len(), 3);
    // A loaded machine can only be slower than the limit, but for a frame or two that catch up.
    let is_likely = |(fps, load_pct): &(f64, f64)| *fps > 0.0 && *fps < 25.0 && *load_pct > 0.0;
    assert!(seen.iter().any(is_likely) && seen.iter().all(|it| it.1 <= 100.0), "{seen:?}");
}
