use std::path::Path;
use std::process::Command;

use tilescope_testkit::{Tree, output_of};

use crate::{PROGRAM, tilescope};

fn replay(bundle: &Path) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(["probe", "--root"]).arg(bundle);
    command
}

fn tar(folder: &Path, arguments: &str) -> String {
    output_of(Command::new("tar").current_dir(folder).args(arguments.split(' ')))
}

#[test]
fn a_bundle_replays_packed_or_unpacked_and_holds_nothing_private() {
    let (tree, out) = (Tree::new(), Tree::new());
    tree.write(tree.gpu(0, "amdgpu") + "/gpu_busy_percent", "55\n");
    tree.gpu(1, "pvrsrvkm");
    for (pid, name, node) in [(480, "kiosk", "renderD128"), (481, "secret", "renderD129")] {
        tree.process(pid, name);
        tree.descriptor(pid, 3, node);
        tree.fdinfo(pid, 3, "amdgpu", pid, "");
        tree.link(format!("proc/{pid}/fd/4"), "/home/secret/diary");
        for file in ["cmdline", "environ", "status"] {
            tree.write(format!("proc/{pid}/{file}"), "secret\n");
        }
    }
    let bundle = out.path().join("my board.tar.gz");
    let save = || {
        let mut probe = tilescope(&tree, "probe");
        probe.env("PVRSCOPE_LIBRARY", "/home/secret/libPVRScopeDeveloper.so");
        probe.arg("--bundle").arg(&bundle).output().unwrap()
    };
    let made = save();
    let [text, list] = [made.stdout, made.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(
        list.contains("  proc/480/fdinfo/3\n") && list.contains("/gpu_busy_percent\n"),
        "{list}"
    );
    assert!(String::from_utf8(save().stderr).unwrap().contains("File exists"));
    drop(tree);
    let text = text.replace("/home/secret/", "");
    assert_eq!(output_of(&mut replay(&bundle)), text);

    std::fs::rename(&bundle, out.path().join("b.tgz")).unwrap();
    let all = tar(out.path(), "tvf b.tgz") + &tar(out.path(), "xOf b.tgz");
    assert!(all.contains("kiosk") && !all.contains("secret") && !all.contains("481"), "{all}");
    tar(out.path(), "xf b.tgz --one-top-level=unpacked");
    assert_eq!(output_of(&mut replay(&out.path().join("unpacked"))), text);
    tar(out.path(), "czf again.tgz unpacked");
    assert_eq!(output_of(&mut replay(&out.path().join("again.tgz"))), text);
}

#[test]
fn a_bundle_gives_no_load_that_takes_two_readings() {
    let (tree, bundle) = (Tree::new(), Tree::new());
    tree.gpu(0, "msm");
    tree.process(480, "kiosk");
    tree.descriptor(480, 3, "renderD128");
    tree.fdinfo(480, 3, "msm", 480, "drm-engine-gpu:\t5 ns\n");
    let bundle = bundle.path().join("board.tar.gz");
    output_of(tilescope(&tree, "probe").arg("--bundle").arg(&bundle));
    let top = |root: &Path| {
        output_of(Command::new(PROGRAM).args(["top", "--count", "1", "--root"]).arg(root))
    };
    let (live, replayed) = (top(tree.path()), top(&bundle));
    assert!(live.contains(" 0.0"), "{live}");
    assert!(!replayed.contains(" 0.0"), "{replayed}");
}

#[test]
fn what_is_no_bundle_is_refused_with_the_cause() {
    let tree = Tree::new();
    tree.write("text", "GPUs: none\n");
    tree.write("newer/tilescope-bundle.json", r#"{"version": 2}"#);
    tree.link("leaky/sys", "../outside");
    tree.write("huge/zeroes", vec![0; 33 << 20]);
    for name in ["newer", "leaky", "huge"] {
        tar(tree.path(), &format!("czf {name}.tgz -C {name} ."));
    }
    let whole = std::fs::read(tree.path().join("newer.tgz")).unwrap();
    tree.write("cut.tgz", &whole[..whole.len() / 2]);
    for (name, cause) in [
        ("text", "no whole bundle"),
        ("cut.tgz", "no whole bundle"),
        ("newer.tgz", "version 2"),
        ("leaky.tgz", "sys in the bundle is not a file, a folder or a link that stays inside it"),
        ("huge.tgz", "over 32 MiB"),
    ] {
        let output = replay(&tree.path().join(name)).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && message.contains(cause), "{name}: {message}");
    }
}
