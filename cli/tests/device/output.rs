use std::process::Stdio;

use serde_json::{Value, json};
use tilescope_testkit::{Tree, output_of};

use crate::{Top, mentions, process, tilescope};

const ODD_NAME: &str = "=a,\"b\"\x1b[2J";

/// An idle client with an odd name, on a GPU that others keep busy.
fn board() -> Tree {
    let tree = Tree::new();
    tree.write(tree.gpu(0, "amdgpu") + "/gpu_busy_percent", "55\n");
    tree.process(480, ODD_NAME);
    tree.fdinfo(480, 3, "amdgpu", 1, "drm-resident-vram:\t2 MiB\n");
    tree.descriptor(480, 3, "renderD128");
    tree
}

#[test]
fn json_has_the_promised_keys_and_a_reason_for_each_null() {
    let tree = board();
    let mut top = Top::start(&mut tilescope(&tree, "top --json --interval 0.1"));
    let device = top.until("all figures", |it| process(it, 480)["cpu_user_pct"].is_number());
    assert_eq!((&device["id"], &device["driver"]), (&json!("renderD128"), &json!("amdgpu")));
    assert_eq!(device["load_pct"], json!({"renderer": null, "tiler": null, "gpu": 55.0}));
    let client = process(&device, 480);
    assert_eq!((&client["name"], &client["gpu_memory_bytes"]), (&json!(ODD_NAME), &json!(2 << 20)));
    for object in [&device, client] {
        for (key, value) in object.as_object().unwrap() {
            assert_eq!(value.is_null(), object["absent"][key].is_string(), "{key}");
            for (inner, value) in value.as_object().into_iter().flatten() {
                let reason = &object["absent"][format!("{key}.{inner}")];
                assert_eq!(value.is_null(), reason.is_string(), "{key}.{inner}");
            }
        }
    }
    top.finish();
}

#[test]
fn csv_and_the_table_keep_a_name_as_text() {
    let tree = board();
    let text = output_of(&mut tilescope(&tree, "top --csv --count 3 --interval 0.3"));
    let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize();
    let rows: Vec<std::collections::BTreeMap<String, String>> = rows.map(Result::unwrap).collect();
    let [_, _, _, _, device, client] = &rows[..] else { panic!("not six rows: {text}") };
    let cells = ["pid", "gpu_load_pct", "renderer_load_pct"].map(|column| &device[column]);
    assert_eq!(cells, ["", "55.000", ""]);
    assert_eq!([&client["pid"], &client["name"]], ["480", "'=a,\"b\"\\u{1b}[2J"]);

    let table = output_of(&mut tilescope(&tree, "top --count 2 --interval 0.3"));
    assert!(table.contains("(device)         55.0") && !table.contains('\x1b'), "{table}");
}

#[test]
fn a_closed_pipe_ends_every_output_quietly() {
    for arguments in ["top --interval 0.05", "top --interval 0.05 --csv", "probe"] {
        let (tree, (reader, writer)) = (board(), std::io::pipe().unwrap());
        drop(reader);
        let output = tilescope(&tree, arguments).stdout(writer).stderr(Stdio::piped()).output();
        let output = output.unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]), "{arguments}");
    }
}

#[test]
fn bad_arguments_are_named() {
    let tree = Tree::new();
    let complaint = |arguments| {
        let output = tilescope(&tree, arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{arguments}");
        String::from_utf8(output.stderr).unwrap()
    };
    for interval in ["top --interval 0", "top --interval nan", "top --interval 1e99"] {
        assert!(complaint(interval).contains("from 0.01 to 3600"));
    }
    assert!(complaint("top --count 0").contains("--count"));
    assert!(complaint("top --json --csv").contains("--csv"));
    std::fs::remove_dir(tree.path()).unwrap();
    assert!(complaint("probe").contains("as the root: No such file"));
}

#[test]
fn probe_lists_every_source_with_its_reason() {
    let tree = board();
    let findings: Value =
        serde_json::from_str(&output_of(&mut tilescope(&tree, "probe --json"))).unwrap();
    assert_eq!(findings["devices"], json!([{"id": "renderD128", "driver": "amdgpu"}]));
    let sources = findings["sources"].as_array().unwrap();
    let source = |name: &str| sources.iter().find(|source| source["name"] == name).unwrap();
    assert!(["amdgpu", "fdinfo"].iter().all(|name| source(name)["working"] == true));
    assert!(mentions(&source("pvrscope")["remedy"], "PVRSCOPE_LIBRARY"));

    let (text, manual) =
        (output_of(&mut tilescope(&tree, "probe")), include_str!("../../../docs/gpus.md"));
    const OF_THIS_BOARD: [&str; 9] = [
        "amdgpu",
        "devfreq",
        "fdinfo",
        "ftrace",
        "llvmpipe",
        "runtime-pm",
        "sysfs",
        "system",
        "thermal",
    ];
    let (text, others) = text.split_once("For other GPUs:").unwrap();
    for source in sources {
        let name = source["name"].as_str().unwrap();
        let is_folded = others.trim().split(", ").any(|other| other == name);
        assert!(
            text.contains(&format!("\n{name} ")) != is_folded && source["detail"] != "",
            "{source}"
        );
        assert_eq!(is_folded, !OF_THIS_BOARD.contains(&name), "{name}");
        assert!(manual.contains(&format!("`{name}`")), "the manual lacks {name}");
    }
}
