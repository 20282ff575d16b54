//! Metrics, as Debian's Prometheus, promtool and node_exporter take them.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};

use tilescope_testkit::{Running, Tree, output_of, wait_for};

use crate::{app, assert_refused, attempt, command, json, stdout};

fn tool(name: &str) -> Command {
    Command::new(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/prometheus/usr/bin").join(name),
    )
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

fn get(address: &str, path: &str) -> Option<String> {
    let (mut server, mut reply) = (TcpStream::connect(address).ok()?, String::new());
    write!(server, "GET {path} HTTP/1.0\r\n\r\n").ok()?;
    server.read_to_string(&mut reply).ok()?;
    let (head, body) = reply.split_once("\r\n\r\n")?;
    head.contains(" 200 OK").then(|| body.into())
}

/// The first series of a metric whose line has `part`.
fn value(text: &str, name: &str, part: &str) -> Option<f64> {
    let mut lines = text.lines().filter(|it| it.contains(part));
    let line =
        lines.find(|it| it.split(['{', ' ']).next() == Some(&format!("tilescope_{name}")))?;
    line.rsplit(' ').next()?.parse().ok()
}

#[track_caller]
fn assert_promtool_accepts(tree: &Tree, text: &str) {
    tree.write("checked", text);
    let file = std::fs::File::open(tree.path().join("checked")).unwrap();
    output_of(tool("promtool").args(["check", "metrics"]).stdin(file));
}

fn serve(folder: &Path, arguments: &str) -> (Running, String) {
    let mut serve = command(folder, &format!("serve --metrics 0 {arguments}"));
    let mut server = Running::spawn(serve.stderr(Stdio::piped()));
    let line = BufReader::new(server.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    (server, line.split('/').nth(2).expect(&line).into())
}

#[test]
fn promtool_passes_the_tests_of_the_example_rules() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/prometheus");
    output_of(tool("promtool").args(["test", "rules", "alerts.test.yml"]).current_dir(folder));
}

#[test]
fn prometheus_gets_an_apps_frame_rate_from_its_file_and_from_the_server() {
    app::become_app_in_child();
    let tree = Tree::new();
    let folder = tree.path();
    let _app = app::start(folder, "listen=auto,metrics=app.prom,record=run.tsc");
    let ((_server, served), exported, queried) =
        (serve(folder, ""), free_address(), free_address());
    let start = |name, flags: String| {
        Running::spawn(tool(name).args(flags.split(' ')).current_dir(folder).stderr(Stdio::null()))
    };
    let collectors =
        "--collector.disable-defaults --collector.textfile --collector.textfile.directory=.";
    let _exporter =
        start("prometheus-node-exporter", format!("--web.listen-address={exported} {collectors}"));
    let job = |name, target| {
        format!("- {{ job_name: {name}, static_configs: [{{ targets: ['{target}'] }}] }}\n")
    };
    let jobs = job("file", &exported) + &job("server", &served);
    tree.write(
        "config.yml",
        format!("global: {{ scrape_interval: 500ms }}\nscrape_configs:\n{jobs}"),
    );
    let _prometheus = start(
        "prometheus",
        format!("--web.listen-address={queried} --config.file=config.yml --storage.tsdb.path=data"),
    );

    let query = |text: &str| {
        let encoded: String = text.bytes().map(|it| format!("%{it:02x}")).collect();
        let reply = json(&get(&queried, &format!("/api/v1/query?query={encoded}"))?);
        reply["data"]["result"][0]["value"][1].as_str()?.parse::<f64>().ok()
    };
    let of_file = |part| format!("rate(tilescope_frame_duration_seconds_{part}{{job='file'}}[8s])");
    for rate in [
        "rate(tilescope_frames_total{job='server'}[8s])".into(),
        format!("{} / {}", of_file("count"), of_file("sum")),
    ] {
        // A busy machine changes the app's rate, and the two windows then differ at their ends.
        wait_for(&rate, || {
            std::thread::sleep(std::time::Duration::from_millis(300));
            let found_fps = query(&rate)?;
            let report =
                |range: &str| json(&attempt(folder, &format!("report run.tsc --json {range}")).1);
            let from_s = Some(report("")["seconds"].as_f64()? - 8.0).filter(|it| *it > 0.0)?;
            let true_fps = report(&format!("--from {from_s}"))["fps"].as_f64()?;
            ((found_fps / true_fps - 1.0).abs() < 0.02).then_some(())
        });
    }
    assert_eq!(query("node_textfile_scrape_error"), Some(0.0));
}

#[test]
fn the_file_is_bounded_whatever_the_app_names_and_says_when_it_has_ended() {
    app::become_app_in_child();
    let tree = Tree::new();
    let folder = tree.path();
    let mut app = app::start(folder, "listen=auto,metrics=app.prom,summary=app.json,label=v2");
    let until = |name: &str, wanted: f64| {
        let read = || std::fs::read_to_string(folder.join("app.prom")).ok();
        wait_for(name, || read().filter(|text| value(text, name, "") == Some(wanted)))
    };
    until("app_value", 1.0);
    stdout(folder, "ctl tune level 5");
    let text = until("app_values_omitted", 37.0);
    assert_promtool_accepts(&tree, &text);
    assert_eq!(text.matches("\ntilescope_app_value{").count(), 64);
    assert_eq!([value(&text, "running", ""), value(&text, "info", "label=\"v2\"")], [Some(1.0); 2]);
    assert!(
        value(&text, "resident_memory_bytes", "") > Some(1e6)
            && !text.contains("tilescope_load_ratio")
    );

    attempt(folder, "ctl tune quit on");
    app.wait().unwrap();
    let (text, summary) =
        (until("running", 0.0), json(&std::fs::read_to_string(folder.join("app.json")).unwrap()));
    assert_eq!(value(&text, "frames_total", ""), summary["frames"].as_f64());
    assert_eq!(value(&text, "app_value", ""), None);
    let notes = output_of(Command::new("readelf").arg("-n").arg(std::env::current_exe().unwrap()));
    assert!(
        notes.contains(&format!("Build ID: {}\n", summary["origin"]["build_id"].as_str().unwrap()))
    );
}

#[test]
fn the_server_has_the_board_and_tells_a_dead_app_while_a_client_stalls() {
    app::become_app_in_child();
    let tree = Tree::new();
    let folder = tree.path();
    tree.write("sys/class/kgsl/kgsl-3d0/gpubusy", "37 100\n");
    tree.write("sys/class/kgsl/kgsl-3d0/gpu_busy_percentage", "37 %\n");
    tree.write("sys/class/kgsl/kgsl-3d0/gpuclk", "585000000\n");
    tree.write("sys/class/kgsl/kgsl-3d0/temp", "47500\n");
    let (_server, address) = serve(folder, "--root .");
    assert!(address.starts_with("127.0.0.1:") && !folder.join("tilescope").exists());
    let _stalled = TcpStream::connect(&address).unwrap();
    let until = |name: &str, part: &str, wanted: f64| {
        wait_for(name, || {
            get(&address, "/metrics").filter(|text| value(text, name, part) == Some(wanted))
        })
    };
    until("device_load_ratio", "engine=\"gpu\"", 0.37);
    until("device_clock_hertz", "", 585e6);
    until("device_temperature_celsius", "", 47.5);

    let first = app::start(folder, "listen=auto");
    until("running", "", 1.0);
    let second = app::start(folder, "listen=auto");
    assert_promtool_accepts(&tree, &until("running", "#2", 1.0));
    drop(first);
    wait_for("only the second", || {
        get(&address, "/metrics").filter(|it| it.matches("\ntilescope_running{").count() == 1)
    });
    until("running", "#2", 1.0);
    drop(second);
    until("running", "#2", 0.0);
    assert_eq!(get(&address, "/"), None);
    assert_refused(folder, &format!("serve --metrics {address}"), "cannot answer scrapes at");
    assert_refused(folder, "serve --metrics ./app.prom", "--set metrics=FILE");
}

#[test]
fn an_app_that_starts_before_the_last_has_ended_leaves_one_file_that_says_it_runs() {
    app::become_app_in_child();
    let tree = Tree::new();
    let folder = tree.path();
    let started =
        || value(&std::fs::read_to_string(folder.join("a.prom")).ok()?, "start_time_seconds", "");
    let first = app::start(folder, "metrics=a.prom");
    let first_s = wait_for("the first", started);
    let _second = app::start(folder, "metrics=a.prom");
    std::thread::sleep(std::time::Duration::from_secs(3));
    drop(first);
    wait_for("the second", || started().filter(|it| *it != first_s));
    let files =
        folder.read_dir().unwrap().filter(|it| it.as_ref().unwrap().path().extension().is_some());
    assert_eq!(files.count(), 1);
}
