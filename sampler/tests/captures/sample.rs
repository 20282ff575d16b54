//! Batches that use every field of the model. The version 1 fixture holds exactly these, so they
//! never change: a later field keeps its default here.

use tilescope_sampler::model::*;

const START_NS: u64 = 5_000_000_000;
const FRAME_NS: u64 = 20_000_000;

fn counter(id: u32, name: &'static str, unit: &'static str, role: Role) -> Counter {
    let info = CounterInfo::new("test", name, unit, role, "What it counts");
    Counter { id, device: None, info, absent: None }
}

fn definitions() -> Vec<Definition> {
    let mut load = counter(1, "Renderer load", "%", Role::Load(Engine::Renderer));
    load.info = CounterInfo { groups: vec![0, 3], ..load.info.per_process().ranked(2) };
    let choices = ["low".into(), "high".into()].into();
    vec![
        Definition::Origin(Origin {
            pid: 480,
            app: "kiosk".into(),
            gl_renderer: "Mali-G52".into(),
            gl_version: "OpenGL ES 3.1".into(),
            start_ns: START_NS,
            start_unix_ns: 1_790_000_000_000_000_000,
            period_ns: 2 * FRAME_NS,
            budget_ns: FRAME_NS,
            build_id: "0badc0de".into(),
            window_px: [800, 480],
            board: "Radxa ROCK 3A".into(),
            label: "nightly".into(),
        }),
        Definition::Name(1, "physics".into()),
        Definition::Device(2, Device { id: "renderD128".into(), driver: "panfrost".into() }),
        Definition::Counter(Counter { device: Some(2), absent: Some("asleep".into()), ..load }),
        Definition::Counter(counter(2, "particles", "", Role::User)),
        Definition::Thread(481, "render".into()),
        Definition::Process(480, "kiosk".into()),
        Definition::Source(SourceState {
            remedy: "nothing".into(),
            clock_offset_ns: -7,
            poll_interval_ns: 8,
            lost: 9,
            counter_group: Some(3),
            ..SourceState::working("test", "made up")
        }),
        Definition::RenderTarget(RenderTarget {
            id: 4,
            framebuffer: 5,
            width_px: 640,
            height_px: 480,
            format: "RGBA8".into(),
        }),
        Definition::Program(Program {
            id: 6,
            gl_name: 7,
            shaders: vec![("vertex".into(), "void main() {}".into())],
        }),
        Definition::Tunable("a".into(), TunableValue::Bool(true)),
        Definition::Tunable("b".into(), TunableValue::Int { value: -1, min: -2, max: 3 }),
        Definition::Tunable("c".into(), TunableValue::Float { value: 0.5, min: -1.0, max: 2.0 }),
        Definition::Tunable("d".into(), TunableValue::Choice { index: 1, choices }),
        Definition::Tunable("e".into(), TunableValue::Text("größe".into())),
    ]
}

pub fn batch(index: u64) -> Batch {
    let start_ns = START_NS + index * 2 * FRAME_NS;
    let end_ns = start_ns + 2 * FRAME_NS;
    let frame = |nth| Frame {
        surface: 1,
        tid: 481,
        number: index * 2 + nth,
        end_ns: start_ns + nth * FRAME_NS,
        duration_ns: FRAME_NS,
        cpu_ns: 3_000_000,
        sleeps: 2,
        preemptions: 3,
        major_faults: 4,
        overlay_ns: 5,
        draws: 6,
        vertices: 7,
        upload_bytes: 8,
        // The rest came after version 1.0, whose fixture is compared with this.
        ..Frame::default()
    };
    let block = Span { start_ns, end_ns: start_ns + 900, name: 1, owner: 481, ..Span::default() };
    let (device, engine) = (2, Engine::Renderer);
    Batch {
        start_ns,
        end_ns,
        definitions: if index == 0 { definitions() } else { Vec::new() },
        samples: [(1, 480), (2, WHOLE)]
            .map(|(counter, pid)| Sample {
                counter,
                pid,
                start_ns,
                end_ns,
                mean: 40.0,
                min: 30.0,
                max: 50.0,
            })
            .into(),
        frames: vec![frame(1), frame(2)],
        spans: vec![
            Span { kind: SpanKind::Draw, target: 4, program: 6, count: 12, depth: 1, ..block },
            block,
            Span { kind: SpanKind::Task, owner: 480, device, engine, ..block },
        ],
        marks: vec![Mark { time_ns: start_ns + 1, tid: 481, text: format!("level {index}") }],
        events: vec![Event {
            kind: EventKind::PowerOff,
            start_ns,
            end_ns,
            count: 1,
            text: "idle".into(),
        }],
        ..Batch::default()
    }
}

pub fn batches() -> Vec<Batch> {
    (0..4).map(batch).collect()
}
