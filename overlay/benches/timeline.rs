//! The time to lay out and tessellate the timeline, against the number of spans in the history.

use std::time::Duration;

use tilescope::Input;
use tilescope::internal::Viewer;
use tilescope_sampler::model::{Batch, Definition, Engine, Frame, Origin, Span, SpanKind};
use tilescope_sampler::os::thread_cpu_ns;
use tilescope_testkit::{median, ratio_text, shuffled_rounds};

const ROUNDS: usize = 5;
const SURFACE_PX: [u32; 2] = [1920, 1080];
const FRAME_NS: u64 = 16_000_000;
const SPANS_PER_FRAME: u64 = 250;

/// Two threads with blocks four deep, driver calls, and two engines with their queues.
fn frame(number: u64) -> Batch {
    let (start_ns, end_ns) = (number * FRAME_NS, (number + 1) * FRAME_NS);
    let own = Span { owner: 1, ..Span::default() };
    let mut levels = vec![(Span { kind: SpanKind::Draw, target: 1, ..own }, 40)];
    for (owner, depth) in
        [1, 2].into_iter().flat_map(|owner| (0..4).map(move |depth| (owner, depth)))
    {
        levels.push((Span { owner, depth, ..own }, [1, 4, 16, 64][depth as usize]));
    }
    for engine in [Engine::Tiler, Engine::Renderer] {
        levels.extend(
            [SpanKind::Queued, SpanKind::Task].map(|kind| (Span { kind, engine, ..own }, 10)),
        );
    }
    let spans = levels.into_iter().flat_map(|(span, count): (Span, u64)| {
        (0..count).map(move |index| {
            let start_ns = start_ns + index * FRAME_NS / count;
            Span {
                start_ns,
                end_ns: start_ns + FRAME_NS / count - 20_000,
                name: index as u32,
                ..span
            }
        })
    });
    let frames = vec![Frame {
        surface: 1,
        tid: 1,
        number,
        end_ns,
        duration_ns: FRAME_NS,
        ..Frame::default()
    }];
    Batch { start_ns, end_ns, frames, spans: spans.collect(), ..Batch::default() }
}

/// The median time at each zoom, from the whole history down to a microsecond.
fn measure(spans: u64) -> Vec<Duration> {
    let mut viewer = Viewer::new(1 << 30, false);
    let names = (0..64).map(|id| Definition::Name(id, format!("block {id}").into()));
    let definitions =
        names.chain([Definition::Origin(Origin { pid: 1, ..Origin::default() })]).collect();
    viewer.push(&Batch { definitions, ..Batch::default() });
    for batch in (0..spans / SPANS_PER_FRAME).map(frame) {
        assert_eq!(batch.spans.len() as u64, SPANS_PER_FRAME);
        viewer.push(&batch);
    }
    assert!(!viewer.has_forgotten());
    let mut clock = Duration::ZERO;
    let mut lay_out = |viewer: &mut Viewer| {
        clock += Duration::from_millis(50);
        // CPU time, so that a busy machine does not count.
        let start_ns = thread_cpu_ns();
        viewer.lay_out(SURFACE_PX, None, clock);
        Duration::from_nanos(thread_cpu_ns() - start_ns)
    };
    // The first zooms all the way out. Each of the others zooms in by a factor of 1.6.
    let turns = [-100.0].into_iter().chain([1.9; 40]);
    let at_zoom = |lines| {
        lay_out(&mut viewer);
        viewer.input(Input::PointerMoved { x: 1300.0, y: 300.0 });
        lay_out(&mut viewer);
        viewer.input(Input::Scroll { x: 1300.0, y: 300.0, lines });
        let mut times = Vec::from_iter((0..25).map(|_| lay_out(&mut viewer)).skip(10));
        times.sort();
        times[times.len() / 2]
    };
    turns.map(at_zoom).collect()
}

fn main() {
    let rounds = shuffled_rounds(ROUNDS, |which| measure([1_000_000, 100_000][which]));
    println!("\n| The timeline at 1920×1080 | 1,000,000 spans | 100,000 spans | Ratio |");
    println!("|---|---|---|---|");
    for (what, zooms) in [("All in view", 1), ("The slowest zoom", usize::MAX)] {
        let worst_ms =
            |times: &Vec<Duration>| times.iter().take(zooms).max().unwrap().as_secs_f64() * 1e3;
        let [million_ms, few_ms] =
            rounds.each_ref().map(|it| Vec::from_iter(it.iter().map(worst_ms)));
        let ratio = ratio_text(&million_ms, &few_ms);
        println!("| {what} | {:.1} ms | {:.1} ms | {ratio} |", median(million_ms), median(few_ms));
    }
}
