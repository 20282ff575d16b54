//! A scripted run of a kiosk on a tiler, with every kind of span and event.

use tilescope_sampler::clock::MILLISECOND_NS;
use tilescope_sampler::model::SpanKind::*;
use tilescope_sampler::model::*;

pub const START_NS: u64 = 5_000 * MILLISECOND_NS;
pub const DAY_50_NS: u64 = 50 * 86_400_000 * MILLISECOND_NS + 1;
pub const FRAME_US: u64 = 16_000;
pub const HITCH_FRAME: u64 = 100;
const APP: u32 = 480;
const VIDEO: u32 = 512;
const LOADER: u32 = 481;
const NAMES: &str = "update physics ai render load_map decode glDrawElements glTexImage2D \
    glBindFramebuffer glLinkProgram glReadPixels glFenceSync glClientWaitSync swap scene \
    geometry fragment skin blit copy enqueue fence";
const GLSL: &str = "#version 300 es\nprecision mediump float;\nuniform sampler2D albedo; // sRGB\n\
    in vec2 uv;\nout vec4 color;\nvoid main() {\n\tcolor = texture(albedo, uv) * 0.5;\n}";

fn counters() -> impl Iterator<Item = Counter> {
    let load = |name, engine| {
        CounterInfo::new("pvrscope", name, "%", Role::Load(engine), "Time spent busy")
    };
    let grouped = |name, group| CounterInfo {
        groups: vec![group],
        ..CounterInfo::new("pvrscope", name, "%", Role::Other, "")
    };
    let all = [
        (Some(0), load("Renderer load", Engine::Renderer)),
        (Some(0), load("Renderer load", Engine::Renderer).per_process()),
        (Some(0), load("GPU load", Engine::Gpu)),
        (None, CounterInfo::new("system", "Memory", "B", Role::Memory, "Memory in use")),
        (None, CounterInfo::new("app", "particles", "", Role::User, "")),
        (Some(0), grouped("Texture load", 1)),
        (Some(0), grouped("HSR efficiency", 0)),
    ];
    (0..).zip(all).map(|(id, (device, info))| Counter { id, device, info, absent: None })
}

fn definitions() -> Vec<Definition> {
    let target = |id, framebuffer, width_px, height_px, format: &'static str| {
        Definition::RenderTarget(RenderTarget {
            id,
            framebuffer,
            width_px,
            height_px,
            format: format.into(),
        })
    };
    let mut all = vec![
        Definition::Origin(Origin {
            pid: APP,
            app: "kiosk".into(),
            period_ns: 6 * FRAME_US * 1000,
            ..Origin::default()
        }),
        Definition::Device(0, Device { id: "renderD128".into(), driver: "pvr".into() }),
        Definition::Thread(APP, "kiosk".into()),
        Definition::Thread(LOADER, "loader".into()),
        Definition::Process(APP, "kiosk".into()),
        Definition::Process(VIDEO, "video".into()),
        target(1, 0, 1280, 720, "RGBA8"),
        target(2, 3, 512, 512, "DEPTH16"),
        Definition::Program(Program {
            id: 1,
            gl_name: 7,
            shaders: vec![("fragment".into(), GLSL.into())],
        }),
        Definition::Source(SourceState {
            name: "pvrscope".into(),
            working: true,
            clock: "PVRScope".into(),
            clock_offset_ns: -2500,
            counter_group: Some(0),
            ..SourceState::default()
        }),
        Definition::Source(SourceState {
            name: "ftrace".into(),
            detail: "permission denied".into(),
            remedy: "join the tracing group".into(),
            ..SourceState::default()
        }),
        Definition::Tunable("shadows".into(), TunableValue::Bool(true)),
        Definition::Tunable("cars".into(), TunableValue::Int { value: 10, min: 0, max: 100 }),
        Definition::Tunable(
            "quality".into(),
            TunableValue::Choice { index: 0, choices: ["low".into(), "high".into()].into() },
        ),
    ];
    all.extend((0..).zip(NAMES.split(' ')).map(|(id, name)| Definition::Name(id, name.into())));
    all.extend(counters().map(Definition::Counter));
    all
}

/// Adds the spans of the frame that starts at `start_ns`, and returns its length.
fn add_frame(spans: &mut Vec<Span>, number: u64, start_ns: u64) -> u64 {
    let extra_us = if number == HITCH_FRAME { 100_000 } else { 0 };
    let mut add = |kind, name: &str, [from_us, to_us]: [u64; 2], span: Span| {
        let time_ns = |us| start_ns + (us + if us > 3500 { extra_us } else { 0 }) * 1000;
        let name = NAMES.split(' ').position(|it| it == name).unwrap() as u32;
        spans.push(Span { kind, name, start_ns: time_ns(from_us), end_ns: time_ns(to_us), ..span });
    };
    let own = Span { owner: APP, ..Span::default() };
    let (inner, draw) =
        (Span { depth: 1, ..own }, Span { target: 1, program: 1, count: 12, ..own });
    add(Block, "physics", [0, 2000], inner);
    add(Block, "ai", [2000, 3000], inner);
    if extra_us > 0 {
        add(Block, "load_map", [3500, 3501], inner);
    }
    add(Block, "update", [0, 4000], own);
    add(BindFramebuffer, "glBindFramebuffer", [4000, 4200], own);
    add(if number % 6 == 1 { FirstDraw } else { Draw }, "glDrawElements", [4200, 9000], draw);
    let others = [
        (Upload, "glTexImage2D"),
        (Compile, "glLinkProgram"),
        (ReadBack, "glReadPixels"),
        (CreateFence, "glFenceSync"),
        (Wait, "glClientWaitSync"),
    ];
    let (kind, name) = others[number as usize % others.len()];
    add(kind, name, [9000, 10_000], Span { count: 4096, ..own });
    add(Block, "render", [4000, 10_000], own);
    add(Swap, "swap", [10_000, 16_000], own);
    add(GpuBlock, "scene", [9500, 15_500], own);
    add(Block, "decode", [1000, 3000], Span { owner: LOADER, ..own });

    let on = |engine, owner, target| Span { engine, owner, target, ..own };
    add(Enqueue, "enqueue", [9000, 9000], on(Engine::Tiler, APP, 0));
    add(Task, "geometry", [9200, 10_700], on(Engine::Tiler, APP, 2));
    add(Task, "geometry", [11_000, 13_500], on(Engine::Tiler, APP, 1));
    // It runs in the next frame, behind another process's.
    add(Queued, "fragment", [11_000, 17_000], on(Engine::Renderer, APP, 1));
    add(Queued, "fragment", [12_000, 14_000], on(Engine::Renderer, VIDEO, 0));
    add(Task, "fragment", [14_000, 17_000], on(Engine::Renderer, VIDEO, 0));
    add(Task, "fragment", [17_000, 25_000], on(Engine::Renderer, APP, 1));
    add(FenceSignal, "fence", [25_000, 25_000], on(Engine::Renderer, APP, 0));
    if number.is_multiple_of(3) {
        add(PartialRender, "fragment", [9500, 13_000], on(Engine::Renderer, APP, 1));
        add(Task, "skin", [4000, 9000], on(Engine::Compute, APP, 0));
        add(Task, "blit", [5000, 8000], on(Engine::TwoD, VIDEO, 0));
        add(Task, "copy", [9200, 11_000], on(Engine::Transfer, APP, 0));
    }
    (FRAME_US + extra_us) * 1000
}

fn parsing(start_ns: u64, end_ns: u64) -> ThreadSample {
    let module = std::sync::Arc::new(Module {
        path: "/usr/bin/kiosk".into(),
        is_program: true,
        ..Module::default()
    });
    let stack = (0..).zip(["parse_tiles", "update", "main"]).map(|(offset, name)| {
        let function = Function { module: module.clone(), offset, name: name.into() };
        Location { function: function.into(), ..Location::default() }
    });
    let (thread_name, stack) = ("gui".into(), stack.collect());
    ThreadSample {
        start_ns,
        end_ns,
        presenter: APP,
        tid: APP,
        thread_name,
        stack,
        ..ThreadSample::default()
    }
}

/// Batches of six frames, without end.
pub fn batches() -> impl Iterator<Item = Batch> {
    batches_from(START_NS)
}

pub fn batches_from(mut now_ns: u64) -> impl Iterator<Item = Batch> {
    (0u64..).map(move |index| {
        let mut batch = Batch { start_ns: now_ns, ..Batch::default() };
        for number in index * 6 + 1..=index * 6 + 6 {
            let duration_ns = add_frame(&mut batch.spans, number, now_ns);
            if number == HITCH_FRAME {
                batch
                    .thread_samples
                    .push(parsing(now_ns + 22 * MILLISECOND_NS, now_ns + 103 * MILLISECOND_NS));
            }
            now_ns += duration_ns;
            let cpu_ns = duration_ns - 6 * MILLISECOND_NS;
            batch.frames.push(Frame {
                surface: 1,
                tid: APP,
                number,
                end_ns: now_ns,
                duration_ns,
                cpu_ns,
                ..Frame::default()
            });
        }
        let (start_ns, end_ns, swing) = (batch.start_ns, now_ns, (index % 2) as f64);
        let values = [
            (0, WHOLE, 70.0),
            (1, APP, 50.0),
            (1, VIDEO, 20.0),
            (2, WHOLE, 60.0 + 30.0 * swing),
            (3, WHOLE, 3e8),
            (6, WHOLE, 40.0),
        ];
        let values = values.into_iter().chain((index == 0).then_some((4, WHOLE, 2000.0)));
        let sample = |(counter, pid, mean)| Sample {
            counter,
            pid,
            start_ns,
            end_ns,
            mean,
            min: mean,
            max: mean,
        };
        let definitions = if index == 0 { definitions() } else { Vec::new() };
        Batch { end_ns, definitions, samples: values.map(sample).collect(), ..batch }
    })
}

/// A mark and one event of each kind, in the 220 ms before `end_ns`.
pub fn notes(end_ns: u64) -> Batch {
    let ago_ns = |ms: u64| end_ns - ms * MILLISECOND_NS;
    let events = vec![
        Event::instant(EventKind::CounterGroupChange, ago_ns(190), "1"),
        Event::instant(EventKind::CounterReorder, ago_ns(150), ""),
        Event::instant(EventKind::StatisticsReset, ago_ns(108), ""),
        Event { end_ns: ago_ns(64), ..Event::instant(EventKind::PowerOff, ago_ns(70), "") },
        Event {
            end_ns: ago_ns(24),
            ..Event::instant(
                EventKind::PowerOff,
                ago_ns(30),
                format!("GPU{}", Event::GUESSED_PLACE),
            )
        },
        Event::data_loss(ago_ns(44), ago_ns(38), 120, "record fewer blocks"),
    ];
    let marks = vec![Mark { time_ns: ago_ns(220), tid: APP, text: "level 2".into() }];
    Batch { start_ns: end_ns, end_ns, events, marks, ..Batch::default() }
}
