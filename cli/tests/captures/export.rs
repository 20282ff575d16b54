use std::process::{Command, Stdio};

use serde_json::json;

use crate::scripted::{self, HOSTILE};
use crate::{assert_refused, attempt, column, command, json, stdout};

const KINDS: [&str; 9] = [
    "raw",
    "counters",
    "marks",
    "user-counters",
    "user-timing",
    "definitions",
    "tasks",
    "frames",
    "trace",
];

fn export(options: &str) -> String {
    stdout(scripted::folder().path(), &format!("export a.tsc --what {options}"))
}

#[test]
fn each_table_has_its_units_and_rows() {
    for (kind, rows, start) in [
        (
            "counters",
            10,
            "start_s,end_s,GPU load [renderD128 fdinfo] (%)\n0.000000000,0.100000000,40\n0.100000000,0.200000000,\n",
        ),
        ("user-counters", 10, "start_s,end_s,'@heap (MB)\n0.000000000,0.100000000,-1.5\n"),
        (
            "user-timing",
            40,
            "start_s,duration_ms,kind,name,tid,thread,depth\n0.000001001,4.998999,block,collide,11,render,2\n",
        ),
        ("marks", 10, "time_s,tid,thread,text\n0.001000000,11,render,"),
    ] {
        let csv = export(kind);
        assert!(csv.starts_with(start) && csv.lines().count() == rows + 1, "{csv}");
    }
    let tasks = export("tasks");
    assert!(tasks.contains("\n0.004000000,2.000000,draw,job,10,11,,,,,3,\n"), "{tasks}");
    assert!(tasks.contains("\n0.001000000,9.000000,task,job,10,,renderD128,gpu,,,,\n"));
    assert!(export("definitions").contains(",counter,0,GPU load,fdinfo,renderD128,%,Busy time\n"));
    assert_eq!(column(&export("frames"), "cpu_ms"), [""; 35]);
    let raw = export("RAW");
    assert_eq!(column(&raw, "kind").len(), 20 + 35 + 70 + 10 + 1);
    assert!(raw.ends_with("0.900000000,1.000000000,data_loss,lost,,,,,,4,,,,\n"));
}

#[test]
fn text_stays_text_everywhere() {
    assert_eq!(column(&export("marks"), "text")[0], r#"'=1+1,"é"\u{1b}[2J\u{9b}\n"#);
    let report = stdout(scripted::folder().path(), "report a.tsc");
    for text in KINDS.map(export).into_iter().chain([report]) {
        assert!(!text.contains(|it: char| it.is_control() && it != '\n'));
        assert!(!text.contains(",=") && !text.contains(",\"=") && !text.contains(",@"));
    }
    let trace = json(&export("trace"));
    assert!(trace["traceEvents"].as_array().unwrap().iter().any(|it| it["name"] == HOSTILE));
}

#[test]
fn ranges_that_meet_share_no_frame() {
    let durations = |range| column(&export(&format!("frames {range}")), "duration_ms");
    assert_eq!(durations("--to 0.5"), ["20.000000"; 25]);
    assert_eq!(durations("--from 0.5"), ["50.000000"; 10]);
    let blocks = export("user-timing --from 0.11 --to 0.12");
    assert_eq!(column(&blocks, "start_s"), ["0.101000000"]);
    assert_eq!(export("definitions --from 0.5"), export("definitions"));
    let tree = scripted::folder();
    assert_refused(tree.path(), "export a.tsc --what raw --from 2", "lasts 1.000 s");
    assert_refused(tree.path(), "export a.tsc --what raw --from 1 --to 1", "must be after");
    assert_refused(tree.path(), "export a.tsc --what raw --to 0,5", "number of seconds");
}

#[test]
fn rotated_files_export_as_one_in_any_order() {
    let tree = scripted::folder();
    scripted::write(&tree, "b.tsc", 0..4);
    scripted::write(&tree, "b.0002.tsc", 4..10);
    for kind in KINDS {
        let joined = stdout(tree.path(), &format!("export b.0002.tsc b.tsc --what {kind}"));
        assert_eq!(joined, export(kind));
    }
    assert_refused(tree.path(), "report a.tsc a.tsc", "cover the same time");
}

#[test]
fn an_output_file_is_replaced_only_by_a_whole_export_and_never_if_it_is_a_capture() {
    let tree = scripted::folder();
    let content = || std::fs::read_to_string(tree.path().join("out.csv")).unwrap();
    tree.write("out.csv", "old");
    assert_refused(tree.path(), "export none.tsc --what marks -o out.csv", "cannot read none.tsc");
    assert_eq!(content(), "old");
    let (_, _, stderr) = attempt(tree.path(), "export a.tsc --what marks -o out.csv");
    assert_eq!((content(), stderr.as_str()), (export("marks"), "tilescope: replaced out.csv\n"));
    assert_refused(tree.path(), "export a.tsc --what marks -o a.tsc", "is a capture");
    for kind in ["marks", "trace"] {
        let arguments = format!("export a.tsc --what {kind} -o /dev/full");
        assert_refused(tree.path(), &arguments, "cannot write /dev/full: No space left");
    }
}

#[test]
fn standard_output_by_name_is_added_to_and_not_replaced() {
    let tree = scripted::folder();
    let all = std::fs::File::create(tree.path().join("all.csv")).unwrap();
    for kind in ["marks", "frames"] {
        let mut run = command(tree.path(), &format!("export a.tsc --what {kind} -o /dev/stdout"));
        assert!(run.stdout(all.try_clone().unwrap()).status().unwrap().success());
    }
    let written = std::fs::read_to_string(tree.path().join("all.csv")).unwrap();
    assert_eq!(written, export("marks") + &export("frames"));
}

#[test]
fn standard_output_by_name_may_be_a_socket() {
    let tree = scripted::folder();
    let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    let status = command(tree.path(), "export a.tsc --what marks -o /dev/stdout")
        .stdout(std::os::fd::OwnedFd::from(theirs))
        .status();
    assert!(status.unwrap().success());
    assert_eq!(std::io::read_to_string(ours).unwrap(), export("marks"));
}

#[test]
fn a_link_stays_a_link_though_its_file_is_not_there_yet() {
    let tree = scripted::folder();
    std::os::unix::fs::symlink("new.csv", tree.path().join("link")).unwrap();
    stdout(tree.path(), "export a.tsc --what marks -o link");
    assert!(tree.path().join("link").is_symlink());
    assert_eq!(std::fs::read_to_string(tree.path().join("new.csv")).unwrap(), export("marks"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let tree = scripted::folder();
    scripted::write(&tree, "long.tsc", 0..500);
    for kind in ["raw", "trace"] {
        let mut export = command(tree.path(), &format!("export long.tsc --what {kind}"));
        let mut child = export.stdout(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn chromes_trace_engine_finds_the_threads_and_the_nesting() {
    let tree = scripted::folder();
    stdout(tree.path(), "export a.tsc --what trace -o trace.json");
    let here = env!("CARGO_MANIFEST_DIR");
    let mut node = Command::new("node");
    node.arg(format!("{here}/tests/captures/read_trace.mjs"));
    node.arg(format!("{here}/../target/trace-engine/node_modules/@paulirish/trace_engine"));
    let output = node.arg(tree.path().join("trace.json")).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "has scripts/setup.d/trace-engine.sh run?\n{stderr}");
    let threads = json(str::from_utf8(&output.stdout).unwrap());
    assert_eq!(threads["render"], json!(vec!["update(physics(collide))"; 10]));
    assert_eq!(threads["loader"], json!(vec![HOSTILE; 10]));
    assert_eq!(threads["Frames of surface 1"], json!(vec!["frame"; 35]));
    assert_eq!(threads["Draws of render"], json!(vec!["job"; 10]));
    assert_eq!(threads["renderD128 GPU"], json!(vec!["job"; 20]));
}
