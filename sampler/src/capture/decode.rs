//! FlatBuffers, verified, as the model. An item of a kind that is not known is left out.

use std::sync::Arc;

use flatbuffers::VerifierOptions;

use super::framing::MAX_MESSAGE_BYTES;
use super::stacks::{functions_of, stack_of};
use super::{Error, Message, Request, schema};
use crate::model::{
    Activity, Batch, Counter, CounterInfo, Definition, Device, Engine, Event, EventKind, Frame,
    Function, Mark, Origin, Partial, Program, RenderTarget, Role, Sample, SourceState, Span,
    SpanKind, Text, ThreadSample, TunableValue,
};

/// Reads a message's payload.
pub fn decode(payload: &[u8]) -> Result<Message, Error> {
    // Offsets can name one table or string many times over, and each use is copied.
    let limits = VerifierOptions {
        max_tables: 300_000,
        max_apparent_size: (payload.len() * 16).min(MAX_MESSAGE_BYTES * 2),
        ..VerifierOptions::default()
    };
    let message = schema::root_as_message_with_opts(&limits, payload).or(Err(Error::Damaged))?;
    Ok(if let Some(it) = message.batch() {
        Message::Batch(batch(it))
    } else if let Some(all) = message.repeated_definitions() {
        Message::RepeatedDefinitions(all.iter().filter_map(definition).collect())
    } else if let Some(it) = message.hello() {
        Message::Hello { token: string(it.token()), replies_only: it.replies_only() }
    } else if let Some(it) = message.reply() {
        Message::Reply(it.error().map_or(Ok(()), |error| Err(error.into())))
    } else {
        message.request().and_then(request).map_or(Message::Unknown, Message::Request)
    })
}

fn string(text: Option<&str>) -> String {
    text.unwrap_or_default().to_owned()
}

fn shared(text: Option<&str>) -> Arc<str> {
    text.unwrap_or_default().into()
}

fn text(text: Option<&str>) -> Text {
    string(text).into()
}

fn request(it: schema::Request<'_>) -> Option<Request> {
    let (name, value) = (string(it.name()), string(it.value()));
    Some(match it.action() {
        schema::Action::Set => Request::Set { key: name, value },
        schema::Action::Toggle => Request::Toggle,
        schema::Action::ResetStatistics => Request::ResetStatistics,
        schema::Action::Explain => Request::Explain,
        schema::Action::CancelExplanation => Request::CancelExplanation,
        schema::Action::Mark => Request::Mark(value),
        schema::Action::Tune => Request::Tune { name, value },
        _ => return None,
    })
}

fn batch(it: schema::Batch<'_>) -> Batch {
    let mark = |it: schema::Mark<'_>| Mark {
        time_ns: it.time_ns(),
        tid: it.tid(),
        text: string(it.text()),
    };
    let functions = functions_of(it);
    let thread_samples = it.thread_samples().into_iter().flatten();
    Batch {
        start_ns: it.start_ns(),
        end_ns: it.end_ns(),
        definitions: it.definitions().iter().flatten().filter_map(definition).collect(),
        samples: it.samples().iter().flatten().map(sample).collect(),
        frames: it.frames().iter().flatten().map(frame).collect(),
        spans: it.spans().iter().flatten().filter_map(span).collect(),
        marks: it.marks().iter().flatten().map(mark).collect(),
        events: it.events().iter().flatten().filter_map(event).collect(),
        thread_samples: thread_samples.filter_map(|it| thread_sample(it, &functions)).collect(),
    }
}

fn thread_sample(
    it: schema::ThreadSample<'_>,
    functions: &[Arc<Function>],
) -> Option<ThreadSample> {
    Some(ThreadSample {
        start_ns: it.start_ns(),
        end_ns: it.end_ns(),
        presenter: it.presenter(),
        tid: it.tid(),
        thread_name: shared(it.thread_name()),
        activity: *Activity::ALL.get(usize::from(it.activity().0))?,
        cpu_ns: it.cpu_ns(),
        system_call: shared(it.system_call()),
        file: shared(it.file()),
        stack: stack_of(it.stack(), functions),
        is_guessed: it.is_guessed(),
        waiting_stack: stack_of(it.waiting_stack(), functions),
    })
}

fn sample(it: &schema::Sample) -> Sample {
    Sample {
        counter: it.counter(),
        pid: it.pid(),
        start_ns: it.start_ns(),
        end_ns: it.end_ns(),
        mean: it.mean(),
        min: it.min(),
        max: it.max(),
    }
}

fn frame(it: schema::Frame<'_>) -> Frame {
    Frame {
        surface: it.surface(),
        tid: it.tid(),
        number: it.number(),
        end_ns: it.end_ns(),
        duration_ns: it.duration_ns(),
        cpu_ns: it.cpu_ns(),
        sleeps: it.sleeps(),
        preemptions: it.preemptions(),
        major_faults: it.major_faults(),
        swap_cpu_ns: it.swap_cpu_ns(),
        overlay_ns: it.overlay_ns(),
        draws: it.draws(),
        vertices: it.vertices(),
        upload_bytes: it.upload_bytes(),
        is_hooked: it.is_hooked(),
        partial: Partial(it.partial()),
    }
}

fn engine(engine: schema::Engine) -> Option<Engine> {
    Engine::ALL.get(usize::from(engine.0)).copied()
}

fn span(it: &schema::Span) -> Option<Span> {
    Some(Span {
        start_ns: it.start_ns(),
        end_ns: it.end_ns(),
        name: it.name(),
        owner: it.owner(),
        target: it.target(),
        program: it.program(),
        count: it.count(),
        kind: SpanKind::from_number(it.kind().0)?,
        depth: it.depth(),
        device: it.device(),
        engine: engine(it.engine())?,
    })
}

fn event(it: schema::Event<'_>) -> Option<Event> {
    let kind = match it.kind() {
        schema::EventKind::DataLoss => EventKind::DataLoss,
        schema::EventKind::CounterGroupChange => EventKind::CounterGroupChange,
        schema::EventKind::CounterReorder => EventKind::CounterReorder,
        schema::EventKind::PowerOff => EventKind::PowerOff,
        schema::EventKind::StatisticsReset => EventKind::StatisticsReset,
        schema::EventKind::Freeze => EventKind::Freeze,
        _ => return None,
    };
    let (start_ns, end_ns) = (it.start_ns(), it.end_ns());
    Some(Event { kind, start_ns, end_ns, count: it.count(), text: string(it.text()) })
}

fn definition(it: schema::Definition<'_>) -> Option<Definition> {
    let device = |it: schema::Device<'_>| {
        Definition::Device(it.id(), Device { id: text(it.name()), driver: text(it.driver()) })
    };
    (it.name().map(|it| Definition::Name(it.id(), shared(it.text()))))
        .or_else(|| it.thread().map(|it| Definition::Thread(it.id(), shared(it.text()))))
        .or_else(|| it.process().map(|it| Definition::Process(it.id(), shared(it.text()))))
        .or_else(|| it.origin().map(origin))
        .or_else(|| it.counter().map(counter))
        .or_else(|| it.device().map(device))
        .or_else(|| it.source().map(source))
        .or_else(|| it.render_target().map(render_target))
        .or_else(|| it.program().map(program))
        .or_else(|| it.tunable().and_then(tunable))
        .or_else(|| json(it.review()?).map(Definition::Review))
        .or_else(|| json(it.explanation()?).map(Definition::Explanation))
}

fn json<T: serde::de::DeserializeOwned>(text: &str) -> Option<Arc<T>> {
    /// Many times what the sampler writes. Empty objects take far more room once they are read.
    const MAX_BYTES: usize = 1 << 20;
    (text.len() <= MAX_BYTES).then(|| serde_json::from_str(text).ok().map(Arc::new))?
}

fn origin(it: schema::Origin<'_>) -> Definition {
    Definition::Origin(Origin {
        pid: it.pid(),
        app: string(it.app()),
        gl_renderer: string(it.gl_renderer()),
        gl_version: string(it.gl_version()),
        start_ns: it.start_ns(),
        start_unix_ns: it.start_unix_ns(),
        period_ns: it.period_ns(),
        budget_ns: it.budget_ns(),
        build_id: string(it.build_id()),
        window_px: [it.window_width_px(), it.window_height_px()],
        board: string(it.board()),
        label: string(it.label()),
    })
}

fn counter(it: schema::Counter<'_>) -> Definition {
    let info = CounterInfo {
        source: text(it.source()),
        name: text(it.name()),
        unit: text(it.unit()),
        description: text(it.description()),
        role: match it.role() {
            schema::Role::User => Role::User,
            schema::Role::Load => engine(it.engine()).map_or(Role::Other, Role::Load),
            schema::Role::Fps => Role::Fps,
            schema::Role::CpuUser => Role::CpuUser,
            schema::Role::CpuKernel => Role::CpuKernel,
            schema::Role::Memory => Role::Memory,
            schema::Role::GpuMemory => Role::GpuMemory,
            schema::Role::GpuClock => Role::GpuClock,
            schema::Role::GpuTemperature => Role::GpuTemperature,
            schema::Role::RunQueueWait => Role::RunQueueWait,
            _ => Role::Other,
        },
        per_process: it.per_process(),
        rank: it.rank(),
        groups: it.groups().iter().flatten().collect(),
    };
    let absent = it.absent().map(|why| why.to_owned().into());
    Definition::Counter(Counter { id: it.id(), device: it.device().try_into().ok(), info, absent })
}

fn source(it: schema::Source<'_>) -> Definition {
    Definition::Source(SourceState {
        name: text(it.name()),
        working: it.working(),
        is_for_other_gpus: false,
        detail: text(it.detail()),
        remedy: text(it.remedy()),
        clock: text(it.clock()),
        clock_offset_ns: it.clock_offset_ns(),
        poll_interval_ns: it.poll_interval_ns(),
        lost: it.lost(),
        counter_group: it.counter_group().try_into().ok(),
    })
}

fn render_target(it: schema::RenderTarget<'_>) -> Definition {
    Definition::RenderTarget(RenderTarget {
        id: it.id(),
        framebuffer: it.framebuffer(),
        width_px: it.width_px(),
        height_px: it.height_px(),
        format: text(it.format()),
    })
}

fn program(it: schema::Program<'_>) -> Definition {
    let shaders =
        it.shaders().into_iter().flatten().map(|it| (text(it.stage()), shared(it.glsl())));
    Definition::Program(Program { id: it.id(), gl_name: it.gl_name(), shaders: shaders.collect() })
}

fn tunable(it: schema::Tunable<'_>) -> Option<Definition> {
    use schema::TunableKind as Kind;
    let value = match it.kind() {
        Kind::Bool => TunableValue::Bool(it.int_value() != 0),
        Kind::Int => {
            TunableValue::Int { value: it.int_value(), min: it.int_min(), max: it.int_max() }
        }
        Kind::Float => TunableValue::Float {
            value: it.float_value(),
            min: it.float_min(),
            max: it.float_max(),
        },
        Kind::Choice => TunableValue::Choice {
            index: it.int_value().try_into().ok()?,
            choices: it.choices().iter().flatten().map(str::to_owned).collect(),
        },
        Kind::Text => TunableValue::Text(shared(it.text())),
        _ => return None,
    };
    value.is_valid().then(|| Definition::Tunable(shared(it.name()), value))
}
