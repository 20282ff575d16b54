//! A capture of one second, with known times.

use tilescope_sampler::capture;
use tilescope_sampler::clock::{MILLISECOND_NS as MS, SECOND_NS};
use tilescope_sampler::model::*;
use tilescope_testkit::Tree;

pub const HOSTILE: &str = "=1+1,\"é\"\x1b[2J\u{9b}\n";

fn definitions() -> Vec<Definition> {
    let counter =
        |id, device, info| Definition::Counter(Counter { id, device, info, absent: None });
    let load = CounterInfo::new("fdinfo", "GPU load", "%", Role::Load(Engine::Gpu), "Busy time");
    let origin = Origin { pid: 10, app: "kiosk".into(), start_unix_ns: 1, ..Origin::default() };
    let names = ["update", "physics", "collide", HOSTILE, "job"].into_iter().zip(0..);
    let mut all = vec![
        Definition::Origin(origin),
        Definition::Device(0, Device { id: "renderD128".into(), driver: "v3d".into() }),
        counter(0, Some(0), load),
        counter(1, None, CounterInfo::new("app", "@heap", "MB", Role::User, "")),
        Definition::Thread(11, "render".into()),
        Definition::Thread(12, "loader".into()),
    ];
    all.extend(names.map(|(name, id)| Definition::Name(id, name.into())));
    all
}

/// Batch `index` of ten. Frames take 20 ms in the first five, and 50 ms after.
pub fn batch(index: u64) -> Batch {
    let start_ns = 7 * SECOND_NS + 333 + index * 100 * MS;
    let end_ns = start_ns + 100 * MS;
    let duration_ns = if index < 5 { 20 * MS } else { 50 * MS };
    let frame = |nth| {
        let end_ns = start_ns + nth * duration_ns;
        Frame { surface: 1, tid: 11, end_ns, duration_ns, ..Frame::default() }
    };
    let block = |name, owner, depth, from_ns, to_ns| {
        let (start_ns, end_ns) = (start_ns + from_ns, start_ns + to_ns);
        Span { name, owner, depth, start_ns, end_ns, ..Span::default() }
    };
    let task =
        |from_ns| Span { kind: SpanKind::Task, ..block(4, 10, 0, from_ns, 9 * MS + from_ns) };
    let sample =
        |counter, mean| Sample { counter, pid: 0, start_ns, end_ns, mean, min: mean, max: mean };
    // Children that end with their parents, at times that floats cannot hold.
    let (inner_ns, outer_ns) = (1001 + index * 37, 5 * MS + index * 101);
    Batch {
        thread_samples: Vec::new(),
        start_ns,
        end_ns,
        definitions: if index == 0 { definitions() } else { Vec::new() },
        samples: vec![sample(0, if index == 1 { f64::NAN } else { 40.0 }), sample(1, -1.5)],
        frames: (1..=100 * MS / duration_ns).map(frame).collect(),
        spans: vec![
            block(2, 11, 2, inner_ns, outer_ns),
            block(1, 11, 1, inner_ns, outer_ns),
            block(0, 11, 0, 0, outer_ns),
            block(3, 12, 0, MS, 30 * MS),
            Span { kind: SpanKind::Draw, count: 3, ..block(4, 11, 0, 4 * MS, 6 * MS) },
            task(0),
            task(MS),
        ],
        marks: vec![Mark { time_ns: start_ns + MS, tid: 11, text: HOSTILE.into() }],
        events: Vec::from_iter((index == 9).then(|| Event::data_loss(start_ns, end_ns, 4, "lost"))),
    }
}

pub fn write(tree: &Tree, name: &str, indices: std::ops::Range<u64>) {
    let mut catalog = Catalog::default();
    definitions().iter().for_each(|definition| _ = catalog.apply(definition));
    let batches: Vec<_> = indices.map(batch).collect();
    capture::write_new(&tree.path().join(name), &catalog, &batches).unwrap();
}

/// A folder with the capture as `a.tsc`.
pub fn folder() -> Tree {
    let tree = Tree::new();
    write(&tree, "a.tsc", 0..10);
    tree
}
