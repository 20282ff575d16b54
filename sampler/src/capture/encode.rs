//! The model as FlatBuffers. The patterns name every field, so that a new one cannot be forgotten.

use flatbuffers::{FlatBufferBuilder, ForwardsUOffset, Vector, WIPOffset};

use super::framing::{self, MAX_MESSAGE_BYTES};
use super::stacks::{Code, Numbered};
use super::{Message, Request, schema};
use crate::model::{
    Batch, Counter, CounterInfo, Definition, Device, Engine, Event, Frame, Function, Mark, Module,
    Origin, Partial, Program, RenderTarget, Role, Sample, SourceState, Span, ThreadSample,
    TunableValue,
};

type Builder = FlatBufferBuilder<'static>;
type List<T> = Option<WIPOffset<Vector<'static, ForwardsUOffset<T>>>>;

/// Adds one table. Fields that are left out keep their defaults.
macro_rules! table {
    ($out:ident, $table:ident, $arguments:ident { $($fields:tt)* }) => {{
        let arguments = schema::$arguments { $($fields)* };
        schema::$table::create($out, &arguments)
    }};
}

/// The message with its framing.
pub fn encode(message: &Message<&Batch>) -> Vec<u8> {
    let out = &mut Builder::new();
    let mut fields = schema::MessageArgs::default();
    match message {
        Message::Batch(it) => fields.batch = Some(batch(out, it)),
        Message::RepeatedDefinitions(all) => {
            fields.repeated_definitions = list(out, all, definition);
        }
        &Message::Hello { ref token, replies_only } => {
            let token = text(out, token);
            fields.hello = Some(table!(out, Hello, HelloArgs { token, replies_only }));
        }
        Message::Request(it) => fields.request = Some(request(out, it)),
        Message::Reply(result) => {
            let error = result.as_ref().err().map(|error| out.create_string(error));
            fields.reply = Some(table!(out, Reply, ReplyArgs { error }));
        }
        Message::Unknown => {}
    }
    let root = schema::Message::create(out, &fields);
    out.finish_minimal(root);
    match message {
        _ if out.finished_data().len() <= MAX_MESSAGE_BYTES => framing::frame(out.finished_data()),
        Message::Batch(it) => encode(&Message::Batch(&lightened(it))),
        _ => encode(&Message::Unknown),
    }
}

/// Gives up the least valuable part that a batch still has.
fn lightened(batch: &Batch) -> Batch {
    let mut batch = batch.clone();
    let mut had_shaders = false;
    for definition in &mut batch.definitions {
        if let Definition::Program(program) = definition {
            had_shaders |= !std::mem::take(&mut program.shaders).is_empty();
        }
    }
    let (start_ns, end_ns) = (batch.start_ns, batch.end_ns);
    let (part, count) = if had_shaders {
        ("its shaders", 0)
    } else if !batch.spans.is_empty() {
        ("its spans", std::mem::take(&mut batch.spans).len())
    } else {
        let count = batch.samples.len() + batch.frames.len() + batch.marks.len();
        batch = Batch { start_ns, end_ns, ..Batch::default() };
        ("everything", count)
    };
    let cause = format!("a batch was too large for one message, and lost {part}: record less");
    batch.events.push(Event::data_loss(start_ns, end_ns, count as u64, cause));
    batch
}

fn text(out: &mut Builder, text: &str) -> Option<WIPOffset<&'static str>> {
    (!text.is_empty()).then(|| out.create_string(text))
}

fn json(out: &mut Builder, value: &impl serde::Serialize) -> Option<WIPOffset<&'static str>> {
    text(out, &serde_json::to_string(value).ok()?)
}

fn list<T, U: 'static>(
    out: &mut Builder,
    items: &[T],
    mut add: impl FnMut(&mut Builder, &T) -> WIPOffset<U>,
) -> List<U> {
    let offsets: Vec<_> = items.iter().map(|item| add(out, item)).collect();
    (!offsets.is_empty()).then(|| out.create_vector(&offsets))
}

fn request(out: &mut Builder, request: &Request) -> WIPOffset<schema::Request<'static>> {
    let (action, name, value): (_, &str, &str) = match request {
        Request::Set { key, value } => (schema::Action::Set, key, value),
        Request::Toggle => (schema::Action::Toggle, "", ""),
        Request::ResetStatistics => (schema::Action::ResetStatistics, "", ""),
        Request::Explain => (schema::Action::Explain, "", ""),
        Request::CancelExplanation => (schema::Action::CancelExplanation, "", ""),
        Request::Mark(text) => (schema::Action::Mark, "", text),
        Request::Tune { name, value } => (schema::Action::Tune, name, value),
    };
    table!(out, Request, RequestArgs { action, name: text(out, name), value: text(out, value) })
}

fn batch(out: &mut Builder, batch: &Batch) -> WIPOffset<schema::Batch<'static>> {
    let Batch {
        start_ns,
        end_ns,
        definitions,
        samples,
        frames,
        spans,
        marks,
        events,
        thread_samples,
    } = batch;
    let mut code = Code::default();
    table!(
        out,
        Batch,
        BatchArgs {
            start_ns: *start_ns,
            end_ns: *end_ns,
            definitions: list(out, definitions, definition),
            samples: Some(out.create_vector_from_iter(samples.iter().map(sample))),
            frames: list(out, frames, frame),
            spans: Some(out.create_vector_from_iter(spans.iter().map(span))),
            marks: list(out, marks, mark),
            events: list(out, events, event),
            thread_samples: list(out, thread_samples, |out, it| thread_sample(out, it, &mut code)),
            functions: list(out, &code.functions.items, |out, it| function(
                out,
                it,
                &mut code.modules
            )),
            modules: list(out, &code.modules.items, |out, it| module(out, it)),
        }
    )
}

fn sample(&Sample { counter, pid, start_ns, end_ns, mean, min, max }: &Sample) -> schema::Sample {
    schema::Sample::new(start_ns, end_ns, mean, min, max, counter, pid)
}

#[rustfmt::skip]
fn span(span: &Span) -> schema::Span {
    let Span {
        start_ns, end_ns, name, owner, target, program, count, kind, depth, device, engine,
    } = *span;
    let (kind, engine) = (schema::SpanKind(kind as u8), schema::Engine(engine as u8));
    schema::Span::new(
        start_ns, end_ns, name, owner, target, program, count, kind, depth, device, engine,
    )
}

#[rustfmt::skip]
fn frame(out: &mut Builder, frame: &Frame) -> WIPOffset<schema::Frame<'static>> {
    let Frame {
        surface, tid, number, end_ns, duration_ns, cpu_ns, sleeps, preemptions, major_faults,
        swap_cpu_ns, overlay_ns, draws, vertices, upload_bytes, is_hooked, partial: Partial(partial),
    } = *frame;
    table!(out, Frame, FrameArgs {
        surface, tid, number, end_ns, duration_ns, cpu_ns, sleeps, preemptions, major_faults,
        swap_cpu_ns, overlay_ns, draws, vertices, upload_bytes, is_hooked, partial,
    })
}

#[rustfmt::skip]
fn thread_sample(out: &mut Builder, it: &ThreadSample, code: &mut Code) -> WIPOffset<schema::ThreadSample<'static>> {
    let ThreadSample {
        start_ns, end_ns, presenter, tid, ref thread_name, activity, cpu_ns, ref system_call,
        ref file, ref stack, is_guessed, ref waiting_stack,
    } = *it;
    let [thread_name, system_call, file] = [thread_name, system_call, file].map(|it| text(out, it));
    let [stack, waiting_stack] = [stack, waiting_stack]
        .map(|it| (!it.is_empty()).then(|| out.create_vector(&code.locations(it))));
    let activity = schema::Activity(activity as u8);
    table!(out, ThreadSample, ThreadSampleArgs {
        start_ns, end_ns, presenter, tid, thread_name, activity, cpu_ns, system_call, file, stack,
        is_guessed, waiting_stack,
    })
}

fn function(
    out: &mut Builder,
    it: &Function,
    modules: &mut Numbered<Module>,
) -> WIPOffset<schema::Function<'static>> {
    let Function { ref module, offset, ref name } = *it;
    table!(
        out,
        Function,
        FunctionArgs { module: modules.number(module), offset, name: text(out, name) }
    )
}

fn module(out: &mut Builder, it: &Module) -> WIPOffset<schema::Module<'static>> {
    let Module { ref path, ref build_id, is_program } = *it;
    let [path, build_id] = [path, build_id].map(|it| text(out, it));
    table!(out, Module, ModuleArgs { path, build_id, is_program })
}

fn mark(out: &mut Builder, mark: &Mark) -> WIPOffset<schema::Mark<'static>> {
    let Mark { time_ns, tid, text: ref words } = *mark;
    table!(out, Mark, MarkArgs { time_ns, tid, text: text(out, words) })
}

fn event(out: &mut Builder, event: &Event) -> WIPOffset<schema::Event<'static>> {
    let Event { kind, start_ns, end_ns, count, text: ref words } = *event;
    let kind = schema::EventKind(kind as u8);
    table!(out, Event, EventArgs { kind, start_ns, end_ns, count, text: text(out, words) })
}

fn definition(out: &mut Builder, it: &Definition) -> WIPOffset<schema::Definition<'static>> {
    let mut fields = schema::DefinitionArgs::default();
    let label = |out: &mut Builder, id: &u32, name| {
        Some(table!(out, Label, LabelArgs { id: *id, text: text(out, name) }))
    };
    match it {
        Definition::Origin(it) => fields.origin = Some(origin(out, it)),
        Definition::Name(id, name) => fields.name = label(out, id, name),
        Definition::Counter(it) => fields.counter = Some(counter(out, it)),
        &Definition::Device(id, Device { id: ref name, ref driver }) => {
            let (name, driver) = (text(out, name), text(out, driver));
            fields.device = Some(table!(out, Device, DeviceArgs { id, name, driver }));
        }
        Definition::Thread(tid, name) => fields.thread = label(out, tid, name),
        Definition::Process(pid, name) => fields.process = label(out, pid, name),
        Definition::Source(it) => fields.source = Some(source(out, it)),
        Definition::RenderTarget(it) => fields.render_target = Some(render_target(out, it)),
        Definition::Program(it) => fields.program = Some(program(out, it)),
        Definition::Tunable(name, value) => fields.tunable = Some(tunable(out, name, value)),
        Definition::Review(it) => fields.review = json(out, &**it),
        Definition::Explanation(it) => fields.explanation = json(out, &**it),
    }
    schema::Definition::create(out, &fields)
}

#[rustfmt::skip]
fn origin(out: &mut Builder, origin: &Origin) -> WIPOffset<schema::Origin<'static>> {
    let Origin {
        pid, ref app, ref gl_renderer, ref gl_version, start_ns, start_unix_ns, period_ns, budget_ns,
        ref build_id, window_px: [window_width_px, window_height_px], ref board, ref label,
    } = *origin;
    let [app, gl_renderer, gl_version, build_id, board, label] =
        [app, gl_renderer, gl_version, build_id, board, label].map(|it| text(out, it));
    table!(out, Origin, OriginArgs {
        pid, app, gl_renderer, gl_version, start_ns, start_unix_ns, period_ns, budget_ns,
        build_id, window_width_px, window_height_px, board, label,
    })
}

fn counter(out: &mut Builder, counter: &Counter) -> WIPOffset<schema::Counter<'static>> {
    let Counter { id, device, info, absent } = counter;
    let CounterInfo { source, name, unit, description, role, per_process, rank, groups } = info;
    let engine = if let Role::Load(engine) = role { *engine } else { Engine::Gpu };
    table!(
        out,
        Counter,
        CounterArgs {
            id: *id,
            device: device.map_or(-1, i16::from),
            source: text(out, source),
            name: text(out, name),
            unit: text(out, unit),
            description: text(out, description),
            role: match role {
                Role::Other => schema::Role::Other,
                Role::User => schema::Role::User,
                Role::Load(_) => schema::Role::Load,
                Role::Fps => schema::Role::Fps,
                Role::CpuUser => schema::Role::CpuUser,
                Role::CpuKernel => schema::Role::CpuKernel,
                Role::Memory => schema::Role::Memory,
                Role::GpuMemory => schema::Role::GpuMemory,
                Role::GpuClock => schema::Role::GpuClock,
                Role::GpuTemperature => schema::Role::GpuTemperature,
                Role::RunQueueWait => schema::Role::RunQueueWait,
            },
            engine: schema::Engine(engine as u8),
            per_process: *per_process,
            rank: *rank,
            groups: Some(out.create_vector(groups)),
            absent: absent.as_ref().map(|why| out.create_string(why)),
        }
    )
}

#[rustfmt::skip]
fn source(out: &mut Builder, source: &SourceState) -> WIPOffset<schema::Source<'static>> {
    let SourceState {
        ref name, working, ref detail, ref remedy, ref clock, clock_offset_ns, poll_interval_ns,
        lost, counter_group, is_for_other_gpus: _,
    } = *source;
    let [name, detail, remedy, clock] = [name, detail, remedy, clock].map(|it| text(out, it));
    let counter_group = counter_group.map_or(-1, i64::from);
    table!(out, Source, SourceArgs {
        name, working, detail, remedy, clock, clock_offset_ns, poll_interval_ns, lost,
        counter_group,
    })
}

fn render_target(out: &mut Builder, it: &RenderTarget) -> WIPOffset<schema::RenderTarget<'static>> {
    let RenderTarget { id, framebuffer, width_px, height_px, ref format } = *it;
    let format = text(out, format);
    table!(out, RenderTarget, RenderTargetArgs { id, framebuffer, width_px, height_px, format })
}

fn program(out: &mut Builder, program: &Program) -> WIPOffset<schema::Program<'static>> {
    let Program { id, gl_name, ref shaders } = *program;
    let shaders = list(out, shaders, |out, (stage, glsl)| {
        table!(out, Shader, ShaderArgs { stage: text(out, stage), glsl: text(out, glsl) })
    });
    table!(out, Program, ProgramArgs { id, gl_name, shaders })
}

fn tunable(
    out: &mut Builder,
    name: &str,
    it: &TunableValue,
) -> WIPOffset<schema::Tunable<'static>> {
    use schema::TunableKind as Kind;
    let mut fields = schema::TunableArgs { name: text(out, name), ..Default::default() };
    match *it {
        TunableValue::Bool(on) => (fields.kind, fields.int_value) = (Kind::Bool, on.into()),
        TunableValue::Int { value, min, max } => {
            fields.kind = Kind::Int;
            (fields.int_value, fields.int_min, fields.int_max) = (value, min, max);
        }
        TunableValue::Float { value, min, max } => {
            fields.kind = Kind::Float;
            (fields.float_value, fields.float_min, fields.float_max) = (value, min, max);
        }
        TunableValue::Choice { index, ref choices } => {
            (fields.kind, fields.int_value) = (Kind::Choice, index as i64);
            fields.choices = list(out, choices, |out, choice| out.create_string(choice));
        }
        TunableValue::Text(ref words) => {
            (fields.kind, fields.text) = (Kind::Text, text(out, words))
        }
    }
    schema::Tunable::create(out, &fields)
}
