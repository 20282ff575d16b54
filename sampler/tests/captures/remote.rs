use std::io::{Read as _, Write as _};
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::net::{UnixListener, UnixStream};

use tilescope_sampler::capture::{Capture, framing};
use tilescope_sampler::display::{self, View};
use tilescope_sampler::model::Request;
use tilescope_sampler::model::{Batch, Definition, EventKind};
use tilescope_sampler::remote::{self, Address, Client, MAX_CLIENTS, Wants};
use tilescope_sampler::tunables::Tunable;
use tilescope_sampler::{recording, session};
use tilescope_testkit::{Tree, in_own_process, wait_for};

use crate::recording::{publish, start};

fn listen_at_free_port() -> Address {
    wait_for("a free port", || {
        let port = std::net::TcpListener::bind("127.0.0.1:0").ok()?.local_addr().ok()?.port();
        session::set("listen", port).ok().map(|()| Address::Tcp("127.0.0.1".into(), port))
    })
}

fn listen_in(tree: &Tree) -> Address {
    let address = Address::Unix(tree.path().join("app.sock"));
    session::set("listen", &address).unwrap();
    address
}

fn set(client: &mut Client, key: &str, value: &str) -> Result<(), String> {
    client
        .request(Request::Set { key: key.into(), value: value.into() })
        .map_err(|it| it.to_string())
}

fn has_mark(batch: &Batch, text: &str) -> bool {
    batch.marks.iter().any(|mark| mark.text == text)
}

#[test]
fn a_client_steers_the_app_and_gets_the_last_batch() {
    in_own_process(&[], || {
        let lights = Tunable::int("lights", 4, 0..=16);
        start(&[]);
        let address = listen_at_free_port();
        let watcher = Client::connect(&address, "", Wants::Batches).unwrap();
        let mut client = Client::connect(&address, "", Wants::RepliesOnly).unwrap();
        client.request(Request::Toggle).unwrap();
        client.request(Request::Mark("hello".into())).unwrap();
        client.request(Request::Tune { name: "lights".into(), value: "9".into() }).unwrap();
        set(&mut client, "period_ms", "20").unwrap();
        assert!(set(&mut client, "period_ms", "1").unwrap_err().starts_with("bad value"));
        assert_eq!((display::view(), lights.get()), (View::Off, 9));
        recording::mark("last");
        session::shutdown();

        let batches: Vec<_> = watcher.map(Result::unwrap).collect();
        for text in ["hello", "lights = 9", "last"] {
            assert!(batches.iter().any(|batch| has_mark(batch, text)), "{text}");
        }
        let is_faster = |it: &_| matches!(it, Definition::Origin(it) if it.period_ns == 20_000_000);
        assert!(batches.iter().flat_map(|batch| &batch.definitions).any(is_faster));
    });
}

#[test]
fn a_stalled_client_is_told_what_it_lost_and_holds_up_nobody() {
    in_own_process(&[], || {
        let tree = Tree::new();
        start(&[]);
        let address = listen_in(&tree);
        let connect = || Client::connect(&address, "", Wants::Batches).unwrap().map(Result::unwrap);
        let (mut stalled, mut quick) = (connect(), connect());
        let fell_behind = |batch: &Batch| {
            batch
                .events
                .iter()
                .any(|it| it.kind == EventKind::DataLoss && it.text.contains("behind"))
        };
        for index in 0..400 {
            (0..50).for_each(|_| recording::mark(&"m".repeat(250)));
            publish(&index.to_string());
            let mut batches = quick.by_ref().inspect(|batch| assert!(!fell_behind(batch)));
            assert!(batches.any(|batch| has_mark(&batch, &index.to_string())));
        }
        let told = stalled.find(fell_behind).unwrap();
        assert!(matches!(told.definitions[0], Definition::Origin(_)));
    });
}

#[test]
fn other_machines_need_a_token() {
    in_own_process(&[], || {
        let tree = Tree::new();
        start(&[]);
        let error = session::set("listen", "0.0.0.0:0").unwrap_err().to_string();
        assert!(error.contains("needs a token"), "{error}");
        tree.write("token", " \n");
        session::set("token_file", tree.path().join("token").display()).unwrap();
        assert!(session::set("listen", "0").unwrap_err().to_string().contains("no token in"));

        tree.write("token", "\u{feff}sesame\r\n");
        let address = listen_at_free_port();
        let refusal =
            |token| Client::connect(&address, token, Wants::Batches).err().map(|it| it.to_string());
        assert!(refusal("").unwrap().starts_with("a token is needed"));
        for wrong in ["sesam", "sesame2", "Sesame"] {
            assert_eq!(refusal(wrong).unwrap(), "the token is wrong");
        }
        assert_eq!(refusal("sesame"), None);
    });
}

#[test]
fn a_tcp_client_writes_only_where_the_app_allows() {
    in_own_process(&[], || {
        let tree = Tree::new();
        let outside = tree.path().join("outside.tsc");
        let outside = outside.to_str().unwrap();
        let connect = |address| Client::connect(&address, "", Wants::RepliesOnly).unwrap();
        start(&[]);
        let mut client = connect(listen_at_free_port());
        assert!(set(&mut client, "record", "a.tsc").unwrap_err().contains("record_dir"));
        for key in ["summary", "record_dir", "token_file", "listen", "root"] {
            assert!(set(&mut client, key, outside).unwrap_err().contains("cannot be set"), "{key}");
        }

        tree.write("captures/old.tsc", "old");
        session::set("record_dir", tree.path().join("captures").display()).unwrap();
        let mut client = connect(listen_at_free_port());
        for refused in [outside, "../outside.tsc", "..", ".profile", "old.tsc"] {
            assert!(set(&mut client, "record", refused).is_err(), "{refused}");
        }
        set(&mut client, "record", "a.tsc").unwrap();
        set(&mut client, "record", "off").unwrap();
        assert!(tree.path().join("captures/a.tsc").exists());
        assert_eq!(tree.path().read_dir().unwrap().count(), 1);
        set(&mut connect(listen_in(&tree)), "record", outside).unwrap();
    });
}

#[test]
fn auto_is_private_found_by_pid_and_gone_at_the_end() {
    let tree = Tree::new();
    let folder = tree.path().to_str().unwrap();
    in_own_process(&[("XDG_RUNTIME_DIR", folder), ("TMPDIR", folder)], || {
        let pid = std::process::id();
        let folder = std::env::temp_dir().join("tilescope");
        start(&[]);
        session::set("listen", "auto").unwrap();
        drop(UnixListener::bind(folder.join("99999999.sock")));
        let socket = folder.join(format!("{pid}.sock"));
        let modes =
            [&folder, &socket].map(|it| it.metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(modes, [0o700, 0o600]);
        assert_eq!(remote::running_apps(), [pid]);
        let address = Address::to_connect_to(&pid.to_string()).unwrap();
        assert!(Client::connect(&address, "", Wants::Batches).unwrap().next().unwrap().is_ok());
        session::set("listen", "auto").unwrap();
        session::shutdown();
        assert_eq!(folder.read_dir().unwrap().count(), 0);
    });
}

#[test]
fn only_an_abandoned_socket_is_replaced() {
    in_own_process(&[], || {
        let tree = Tree::new();
        start(&[]);
        tree.write("file", "kept");
        let _other = UnixListener::bind(tree.path().join("taken")).unwrap();
        for name in ["file", "taken"] {
            assert!(session::set("listen", tree.path().join(name).display()).is_err());
        }
        assert_eq!(std::fs::read(tree.path().join("file")).unwrap(), b"kept");
        drop(UnixListener::bind(tree.path().join("app.sock")));
        assert!(Client::connect(&listen_in(&tree), "", Wants::RepliesOnly).is_ok());
    });
}

#[test]
fn bad_and_surplus_clients_are_turned_away_with_a_reason() {
    in_own_process(&[], || {
        let tree = Tree::new();
        start(&[]);
        let address = listen_in(&tree);
        let too_long =
            [framing::stream_header(), framing::frame(&[0; 20_000])[..16].try_into().unwrap()];
        for (sent, reason) in
            [(&b"GET / HTTP/1.1\r\n"[..], "format"), (too_long.as_flattened(), "limit")]
        {
            let mut socket = UnixStream::connect(address.to_string()).unwrap();
            socket.write_all(sent).unwrap();
            let mut answer = Vec::new();
            socket.read_to_end(&mut answer).unwrap();
            assert_eq!(Capture::new(&answer[..]).unwrap().count(), 0);
            assert!(String::from_utf8_lossy(&answer).contains(reason));
        }
        let connect = || Client::connect(&address, "", Wants::Batches);
        let mut clients: Vec<_> =
            (0..MAX_CLIENTS).map(|_| wait_for("room", || connect().ok())).collect();
        assert_eq!(connect().err().unwrap().to_string(), "there are already 32 clients");
        clients.pop();
        wait_for("the place to be free", || connect().ok());
    });
}
