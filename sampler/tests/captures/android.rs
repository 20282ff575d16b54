//! What the sampler does otherwise on Android. The layer's tests cover properties and logcat.

use std::io;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use tilescope_sampler::model::{Definition, Report, Request};
use tilescope_sampler::remote::{Address, Client, Wants};
use tilescope_sampler::sources::{self, Context, Witness};
use tilescope_sampler::{android, session};
use tilescope_testkit::{Tree, in_own_process, wait_for};

use crate::recording::{marks, publish, start};

/// Refuses all that is not the process's own.
#[derive(Debug, Default)]
struct SeLinux(Mutex<Vec<(PathBuf, bool)>>);

impl Witness for SeLinux {
    fn before(&self, path: &Path, is_opening: bool) -> io::Result<()> {
        let own = format!("proc/{}", std::process::id());
        if path.starts_with(own) || path.starts_with("proc/self") {
            return Ok(());
        }
        self.0.lock().unwrap().push((path.into(), is_opening));
        Err(io::ErrorKind::PermissionDenied.into())
    }

    fn after(&self, _: &Path, _: bool, _: Result<&[u8], &io::Error>) {}
}

#[test]
fn what_selinux_refuses_is_tried_once_and_gives_its_reason() {
    in_own_process(&[], || {
        android::assume();
        let (rules, mut context) = (Arc::new(SeLinux::default()), Context::new(&[], true));
        context.witness = Some(rules.clone());
        let mut states = Vec::new();
        for entry in sources::all().into_iter().filter(|entry| entry.only_reads) {
            let mut source = (entry.open)(context.clone());
            for second in 0..30 {
                let mut report = Report::new(second * 1_000_000_000, (second + 1) * 1_000_000_000);
                source.poll(&mut report);
                states.extend(report.definitions.into_iter().filter_map(|it| match it {
                    Definition::Source(state) => Some(format!("{state:?}")),
                    _ => None,
                }));
            }
        }
        let mut tries = rules.0.lock().unwrap().clone();
        tries.sort();
        assert!(tries.len() > 3 && tries.windows(2).all(|pair| pair[0] != pair[1]), "{tries:?}");
        assert!(states.iter().any(|it| it.contains("/proc/stat: Android's SELinux rules")));
        assert!(
            !states.iter().any(|it| it.contains("mount") || it.contains("root")),
            "{states:#?}"
        );
    });
}

#[test]
fn files_go_to_the_cache_folder_and_the_summary_comes_on_request() {
    let tree = Tree::new();
    in_own_process(&[("TMPDIR", tree.path().to_str().unwrap())], || {
        android::assume();
        start(&[("record", "run.tsc")]);
        publish("cached");
        let cache = std::env::temp_dir();
        wait_for("the summary", || cache.join(android::SUMMARY_FILE).exists().then_some(()));
        session::shutdown();
        assert_eq!(marks(&cache.join("run.tsc")), ["cached"]);
    });
}

#[test]
fn an_abstract_socket_checks_its_peer() {
    const CONNECT: &str = "import socket, sys
peer = socket.socket(socket.AF_UNIX)
peer.connect('\\0' + sys.argv[1])
try:
    peer.sendall(b'no client says this ' * 4)
    sys.exit(0 if peer.recv(1) else 3)
except OSError:
    sys.exit(3)";
    in_own_process(&[], || {
        let name = format!("tilescope.test{}", std::process::id());
        start(&[]);
        session::set("listen", format!("@{name}")).unwrap();
        let set_input = || {
            let address = Address::Abstract(name.clone());
            let mut client = Client::connect(&address, "", Wants::RepliesOnly).unwrap();
            client.request(Request::Set { key: "input".into(), value: "off".into() }).is_ok()
        };
        assert!(set_input());
        // Only root can be someone else.
        if rustix::process::geteuid().is_root() {
            let gets_an_answer = |user| {
                let mut python = Command::new("/usr/bin/python3");
                python.args(["-c", CONNECT, &name]).uid(user).status().unwrap().success()
            };
            assert!(!gets_an_answer(2000));
            android::assume();
            assert!(gets_an_answer(2000) && !gets_an_answer(10_123) && !set_input());
        }
    });
}
