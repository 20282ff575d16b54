//! What Tilescope says about each of the demo's scenes.

use std::process::Command;

use tilescope_testkit::{Tree, output_of};

fn main() {
    println!("| Scene | `bound` | Evidence | Main hitch |\n|---|---|---|---|");
    let flat_out: &[&str] = &["--frames", "100"];
    // Hitches come by the clock, so a fast machine must not finish before them.
    let paced: &[&str] = &["--frames", "500", "--fps", "60"];
    for (scene, length) in
        [("fill", flat_out), ("geometry", flat_out), ("cpu", flat_out), ("hitch", paced)]
    {
        let tree = Tree::new();
        let path = tree.path().join("summary.json");
        output_of(
            Command::new(env!("CARGO_BIN_EXE_tilescope-demo"))
                .args(["--headless", "--scene", scene])
                .args(length)
                .env("TILESCOPE", format!("summary={}", path.display())),
        );
        let summary: serde_json::Value =
            serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        let hitch = summary["hitches"].get(0).map_or("none".into(), |group| {
            let period =
                group["period_s"].as_f64().map(|seconds| format!(", every {seconds:.2} s"));
            let (cause, detail) = (text(&group["cause"]), text(&group["detail"]));
            format!("{} x `{cause}` {detail}{}", group["count"], period.unwrap_or_default())
        });
        let (bound, evidence) = (text(&summary["bound"]), text(&summary["bound_evidence"]));
        println!("| {scene} | `{bound}` | {evidence} | {hitch} |");
    }
}
