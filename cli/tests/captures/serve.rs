use std::io::{BufRead as _, BufReader, Write as _};
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use tilescope_sampler::capture::{self, Message, encode, framing};
use tilescope_testkit::{Running, Tree, wait_for};

use crate::{app, assert_refused, attempt, command, json, stdout};

/// A server, and the address that it says it listens at.
fn serve(folder: &Path, arguments: &str) -> (Running, String) {
    let mut serve = command(folder, &format!("serve {arguments}"));
    let mut server = Running::spawn(serve.stderr(Stdio::piped()));
    let line = BufReader::new(server.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    (server, line.strip_prefix("tilescope: listening at ").expect(&line).into())
}

fn batches_in(path: &Path) -> usize {
    capture::open(path).map_or(0, Iterator::count)
}

#[test]
fn top_shows_and_saves_a_served_device() {
    let tree = Tree::new();
    let folder = tree.path();
    tree.write("token", "sesame");
    tree.write("sys/class/kgsl/kgsl-3d0/gpu_busy_percentage", "37 %\n");
    tree.write("sys/class/kgsl/kgsl-3d0/gpubusy", "37 100\n");
    let (_server, address) = serve(folder, "0 --token-file token --root . --set period_ms=20");
    assert_refused(folder, &format!("top {address}"), "a token is needed");
    assert_refused(folder, &format!("top {address} --root ."), "cannot be used with");
    let link = format!("{address} --token-file token");
    assert_refused(folder, &format!("ctl {link} toggle"), "no app");
    let top = format!("top {link} --json --count 1");
    wait_for("the load", || {
        (json(&stdout(folder, &top))["devices"][0]["load_pct"]["gpu"] == 37.0).then_some(())
    });
    stdout(folder, &format!("{top} --save a.tsc"));
    assert_eq!(json(&stdout(folder, "report a.tsc --json"))["load_pct"]["gpu"], 37.0);
    assert_refused(folder, &format!("{top} --save a.tsc"), "exists already");
    assert_refused(folder, "serve 0.0.0.0:0", "needs a token");
}

#[test]
fn top_reconnects_and_saves_each_run_apart() {
    let tree = Tree::new();
    let folder = tree.path();
    assert_refused(folder, "top ./device.sock", "cannot connect to");
    let (mut server, _) = serve(folder, "./device.sock --root . --set record=served.tsc");
    let mut top = command(folder, "top ./device.sock --save a.tsc");
    let _top = Running::spawn(top.stdout(Stdio::null()).stderr(Stdio::null()));
    wait_for("the first run", || (batches_in(&folder.join("a.tsc")) > 0).then_some(()));
    kill_process(Pid::from_child(&server), Signal::TERM).unwrap();
    assert!(server.wait().unwrap().success());
    assert!(!folder.join("device.sock").exists() && batches_in(&folder.join("served.tsc")) > 0);

    let _server = serve(folder, "./device.sock --root .");
    wait_for("the second run", || (batches_in(&folder.join("a.0002.tsc")) > 0).then_some(()));
    assert_refused(folder, "report a.tsc a.0002.tsc", "different runs");
}

#[test]
fn top_reports_a_dropped_link_as_loss() {
    let tree = Tree::new();
    let listener = std::os::unix::net::UnixListener::bind(tree.path().join("a.sock")).unwrap();
    let mut top = command(tree.path(), "top a.sock --json --interval 0.1 --count 2");
    let mut top = Running::spawn(top.stdout(Stdio::piped()).stderr(Stdio::null()));
    for index in [0, 5] {
        let mut batch = crate::scripted::batch(index);
        batch.definitions = crate::scripted::batch(0).definitions;
        let (mut link, _) = listener.accept().unwrap();
        let messages = [Message::Reply(Ok(())), Message::Batch(&batch)].map(|it| encode(&it));
        link.write_all(&[&framing::stream_header()[..], &messages.concat()].concat()).unwrap();
        link.shutdown(std::net::Shutdown::Write).unwrap();
        std::io::copy(&mut link, &mut std::io::sink()).unwrap();
    }
    let last = BufReader::new(top.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    assert_eq!(json(&last)["data_loss"], serde_json::json!({"the connection was down": 0}));
}

#[test]
fn top_of_a_process_ends_with_it() {
    app::become_app_in_child();
    let tree = Tree::new();
    let folder = tree.path();
    let app = app::start(folder, "listen=auto");
    wait_for("the app", || (attempt(folder, "ctl mark hello").0 == 0).then_some(()));
    let mut top = command(folder, &format!("top {} --save a.tsc", app.id()));
    let mut top = Running::spawn(top.stdout(Stdio::null()));
    wait_for("frames", || (attempt(folder, "report a.tsc --min frames=1").0 == 0).then_some(()));
    stdout(folder, "ctl tune quit on");
    assert!(top.wait().unwrap().success());
}
