use std::io::Write as _;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tilescope_testkit::{Tree, output_of};

use crate::{PROGRAM, Top};

#[test]
fn the_instance_is_removed_however_top_is_ended() {
    for signal in [None, Some(Signal::INT), Some(Signal::TERM), Some(Signal::HUP)] {
        let tree = Tree::new();
        // The shell waits until the instance that is named after its pid is ready.
        let script = r#"read go; exec "$0" top --json --ftrace --interval 0.05 --root "$1""#;
        let mut shell = Command::new("sh");
        let mut top =
            Top::start(shell.args(["-c", script, PROGRAM]).arg(tree.path()).stdin(Stdio::piped()));
        let instance = tree.trace_instance(top.child.id());
        top.child.stdin.take().unwrap().write_all(b"\n").unwrap();
        top.line();
        assert_eq!(std::fs::read_to_string(instance.join("tracing_on")).unwrap(), "1");
        tree.let_instance_be_removed(&instance);
        if let Some(signal) = signal {
            kill_process(Pid::from_child(&top.child), signal).unwrap();
            top.lines.take().unwrap().for_each(drop);
        }
        top.finish();
        assert!(!instance.exists(), "after {signal:?}");
    }
}

#[test]
fn report_opens_a_saved_text_trace() {
    let tree = Tree::new();
    let text = "# tracer: nop\n\
        kiosk-480 [000] ..... 7.000000: vc4_submit_cl_ioctl: dev=0\n\
        kiosk-480 [000] ..... 7.006000: vc4_submit_cl: dev=0, RCL, seqno=1, 0x10..0x20\n\
        <idle>-0 [000] d.h1. 7.010000: vc4_rcl_end_irq: dev=0, seqno=1\n";
    tree.write("trace.txt", text);
    let report = output_of(
        Command::new(PROGRAM).args(["report", "--json"]).arg(tree.path().join("trace.txt")),
    );
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!((&report["driver"], &report["load_pct"]["renderer"]), (&"vc4".into(), &40.0.into()));
}
