//! What a double of PVRScopeComms is sent.

use tilescope_sampler::recording::{Block, FrameRecorder, FrameWork, counter, mark};
use tilescope_sampler::tunables::Tunable;
use tilescope_sampler::{clock, session};
use tilescope_testkit::{PvrTune, wait_for};

use crate::recording::start;

/// Runs `work` on a new thread, and gives that thread's calls but for its flushes.
fn sent_by(server: &PvrTune, name: &str, work: impl FnOnce() + Send) -> Vec<String> {
    let name = format!("{name}{}", clock::now_ns() / 1000 % 100_000_000);
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .name(name.clone())
            .spawn_scoped(scope, work)
            .unwrap()
            .join()
            .unwrap()
    });
    server.calls(&name).into_iter().filter(|call| call != "flush").collect()
}

/// A busy machine can make any send slow, which pauses the sending. So a try may be repeated.
#[track_caller]
fn wait_until_sent(server: &PvrTune, expected: &[&str], work: impl Fn() + Sync) {
    wait_for(&format!("{expected:?}"), || (sent_by(server, "t", &work) == expected).then_some(()));
}

fn wait_for_link(server: &PvrTune) {
    server.script.set("server", 1);
    wait_until_sent(server, &["open", "mark hello", "close"], || mark("hello"));
}

#[test]
fn it_is_off_by_default() {
    PvrTune::run(|server| {
        server.script.set("server", 1);
        // The double would end the process if the source read its counters.
        let sampler = session::Sampler::start(session::Options {
            in_app: true,
            sources: Vec::new(),
            ..Default::default()
        });
        sampler.unwrap().summary();
        assert_eq!(server.calls(""), [""; 0]);
    });
}

#[test]
fn a_late_server_gets_whole_blocks_in_order() {
    PvrTune::run(|server| {
        start(&[("pvrtune", "on")]);
        server.wait_for("unheard mark Tilescope");
        assert_eq!(sent_by(&server, "early", || drop(Block::begin("unsent"))), [""; 0]);
        let calls = sent_by(&server, "across", || {
            let _before = Block::begin("began too early");
            wait_for_link(&server);
        });
        assert_eq!(calls, [""; 0]);
        let nested = ["open", "begin 2 größe", "begin 2 inner", "mark now", "end", "end", "close"];
        wait_until_sent(&server, &nested, || {
            FrameRecorder::default().present(clock::now_ns(), FrameWork::default());
            let _blocks = (Block::begin("größe"), Block::begin("inner"));
            mark("now");
        });
        session::shutdown();
        wait_for("every close", || {
            let count = |call| server.calls("").iter().filter(|it| *it == call).count();
            (count("open") == count("close")).then_some(())
        });
    });
}

#[test]
fn a_server_that_goes_costs_one_send_and_the_next_gets_no_stray_end() {
    PvrTune::run(|server| {
        start(&[("pvrtune", "on")]);
        wait_for_link(&server);
        let tries = || server.calls("").iter().filter(|it| *it == "unheard mark Tilescope").count();
        wait_until_sent(
            &server,
            &["open", "begin 0 long", "unheard begin 0 lost", "close"],
            || {
                wait_for_link(&server);
                let (_long, before) = (Block::begin("long"), tries());
                server.script.set("server", 0);
                (0..100).for_each(|_| drop(Block::begin("lost")));
                wait_for("a try", || (tries() > before).then_some(()));
            },
        );
        wait_until_sent(&server, &["open", "begin 0 across", "close"], || {
            wait_for_link(&server);
            let (_across, before) = (Block::begin("across"), tries());
            server.script.set("server", 0);
            sent_by(&server, "other", || mark("finds it gone"));
            wait_for("a try", || (tries() > before).then_some(()));
            wait_for_link(&server);
        });
    });
}

#[test]
fn a_slow_server_gets_only_the_ends_that_it_is_owed_until_it_recovers() {
    PvrTune::run(|server| {
        start(&[("pvrtune", "on")]);
        wait_until_sent(
            &server,
            &["open", "begin 0 outer", "begin 0 slow", "end", "end", "close"],
            || {
                server.script.set("delay_ms", 0);
                wait_for_link(&server);
                let _outer = Block::begin("outer");
                server.script.set("delay_ms", 60);
                (0..100).for_each(|_| drop(Block::begin("slow")));
            },
        );
        server.script.set("delay_ms", 0);
        wait_for_link(&server);
        let blocks = session::summary().unwrap().blocks().to_vec();
        assert!(blocks.iter().any(|it| it.name == "slow" && it.count >= 100));
    });
}

#[test]
fn many_sends_that_are_each_a_little_slow_stop_the_sending_too() {
    PvrTune::run(|server| {
        start(&[("pvrtune", "on")]);
        wait_for_link(&server);
        server.script.set("delay_ms", 6);
        let calls = sent_by(&server, "t", || (0..100).for_each(|_| drop(Block::begin("job"))));
        assert!(calls.len() <= 10, "{calls:?}");
    });
}

#[test]
fn a_workers_last_job_is_flushed_inside_its_endless_block() {
    PvrTune::run(|server| {
        start(&[("pvrtune", "on")]);
        wait_for("a flushed job", || {
            wait_for_link(&server);
            let mut calls = Vec::new();
            sent_by(&server, "worker", || {
                let _endless = Block::begin("loop");
                (0..3).for_each(|_| drop(Block::begin("job")));
                calls = server.calls(std::thread::current().name().unwrap());
            });
            calls.ends_with(&["end".into(), "flush".into()]).then_some(())
        });
    });
}

#[test]
fn counters_and_tunables_are_declared_and_edits_come_back() {
    PvrTune::run(|server| {
        let fog = Tunable::bool("a.fog", true);
        let gain = Tunable::float("b", 0.0, 0.0..=0.1);
        let lights = Tunable::int("c", 4, 0..=i64::MAX);
        let quality = Tunable::choice("d", 0, &["lo", "hi"]);
        let title = Tunable::text("e", "é");
        start(&[("pvrtune", "on")]);
        counter("particles", 5e9, "");
        counter("load", 0.25, "ms");
        counter("balance", -3.0, "");
        session::summary();
        server.script.set("server", 1);
        for call in [
            "counter 0 particles",
            "counter 1 load (ms) x1000",
            "values 4294967295 250 0",
            "item a.fog 4 01000000",
            "item b 1 0000000000000000cdcccc3d",
            "item c 2 0400000000000000ffffff7f",
            "item d 3 300a6c6f0a6869",
            "item e 0 c3a9",
        ] {
            server.wait_for(call);
        }
        let numbers = |first: [u8; 4]| [first, [0; 4], [0; 4]].concat();
        for (index, data) in [
            (9, vec![0; 4]),
            (2, vec![7]),
            (2, numbers((-1i32).to_ne_bytes())),
            (3, b"7\n".into()),
            (0, vec![0; 4]),
            (1, numbers(0.1f32.to_ne_bytes())),
            (3, b"1\nlo\nhi".into()),
            (4, "物".into()),
        ] {
            server.edit(index, &data);
        }
        wait_for("the last edit", || (&*title.get() == "物").then_some(()));
        assert_eq!((fog.get(), gain.get(), lights.get(), quality.get()), (false, 0.1, 4, 1));
        session::tune("c", 9).unwrap();
        server.wait_for("item c 2 0900000000000000ffffff7f");
    });
}
