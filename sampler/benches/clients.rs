//! What 20 clients on loopback, five of them stalled, do to an app's frame time.

use std::hint::black_box;
use std::io::Read as _;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tilescope_sampler::model::EventKind;
use tilescope_sampler::recording::{Block, FrameRecorder, FrameWork};
use tilescope_sampler::remote::{Address, Client, Wants};
use tilescope_sampler::{clock, session};
use tilescope_testkit::{median, quantile, ratio_text, shuffled_rounds};

const PORT_VARIABLE: &str = "TILESCOPE_BENCH_PORT";
const ROUNDS: usize = 5;
const READING: usize = 15;
const STALLED: usize = 5;
const BLOCKS_PER_FRAME: u64 = 500;
const FRAME_INTERVAL: Duration = Duration::from_micros(16_667);

/// Runs in a child. When its input closes, it checks that the stalled clients did lose batches.
fn be_clients(port: u16) {
    // They stand for other machines, so their own work should not take the app's cores.
    tilescope_sampler::os::lower_priority();
    let address = Address::Tcp("127.0.0.1".into(), port);
    let connect = || Client::connect(&address, "", Wants::Batches).unwrap();
    for client in (0..READING).map(|_| connect()) {
        std::thread::spawn(move || client.count());
    }
    let stalled: Vec<_> = (0..STALLED).map(|_| connect()).collect();
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    for client in stalled {
        let mut events = client.take(200).flat_map(|batch| batch.unwrap().events);
        assert!(events.any(|it| it.kind == EventKind::DataLoss && it.text.contains("behind")));
    }
}

/// How many milliseconds each frame's fixed work took, at 60 FPS.
fn play(frames: &mut FrameRecorder, count: usize) -> Vec<f64> {
    let frame = |_| {
        let start = Instant::now();
        for seed in 0..BLOCKS_PER_FRAME {
            let _block = Block::begin("work");
            black_box((0..4000).fold(seed, |state, step| black_box(state ^ step).wrapping_mul(31)));
        }
        frames.present(clock::now_ns(), FrameWork::default());
        let elapsed = start.elapsed();
        std::thread::sleep(FRAME_INTERVAL.saturating_sub(elapsed));
        elapsed.as_secs_f64() * 1e3
    };
    (0..count).map(frame).collect()
}

fn main() {
    if let Ok(port) = std::env::var(PORT_VARIABLE) {
        return be_clients(port.parse().unwrap());
    }
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    session::start(Default::default());
    session::set("listen", port).unwrap();
    let frames = &mut FrameRecorder::default();
    let rounds = shuffled_rounds(ROUNDS, |which| {
        let clients = (which == 0).then(|| {
            let mut clients = Command::new(std::env::current_exe().unwrap());
            clients.env(PORT_VARIABLE, port.to_string()).stdin(Stdio::piped()).spawn().unwrap()
        });
        play(frames, 30);
        let times_ms = play(frames, 600);
        assert!(clients.is_none_or(|mut it| it.wait().unwrap().success()));
        times_ms
    });
    println!("\n| A frame | With 20 clients, 5 stalled | Alone | Ratio |\n|---|---|---|---|");
    for (name, share) in [("Median", 0.5), ("99th percentile", 0.99)] {
        let [with_ms, alone_ms] = rounds
            .each_ref()
            .map(|runs| Vec::from_iter(runs.iter().map(|it| quantile(it.clone(), share))));
        let ratio = ratio_text(&with_ms, &alone_ms);
        println!("| {name} | {:.2} ms | {:.2} ms | {ratio} |", median(with_ms), median(alone_ms));
    }
}
