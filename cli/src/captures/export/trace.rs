//! Chrome trace JSON. Times stay on the monotonic clock, so they line up with other traces.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{Result, Write};

use tilescope_sampler::analysis::{Analysis, Hitch, stack_lines_of};
use tilescope_sampler::model::{Catalog, Definition, Engine, Span, SpanKind, ThreadSample, WHOLE};

use super::{device_name, event_key, series_label};
use crate::captures::input::{Input, Pass, Piece};

/// Above every real process and thread id.
const FIRST_MADE_UP_ID: u32 = 1 << 23;
const MAX_LANES: usize = 64;
const MAX_TRACKS: usize = 4096;

/// Viewers need a thread's slices to nest. What may straddle a block gets a track of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Track {
    Frames {
        surface: u32,
    },
    /// Merged draws run from the first call to the last, across the ends of blocks.
    Draws {
        tid: u32,
    },
    GpuBlocks {
        tid: u32,
        depth: u8,
    },
    Engine {
        device: u8,
        engine: Engine,
        is_queue: bool,
    },
    Events,
    Hitches,
    /// What held up a thread's late frames.
    Samples {
        tid: u32,
    },
}

impl Track {
    fn of(span: &Span) -> Option<Self> {
        let Span { owner: tid, depth, device, engine, .. } = *span;
        match span.kind {
            SpanKind::Draw => Some(Self::Draws { tid }),
            SpanKind::GpuBlock => Some(Self::GpuBlocks { tid, depth }),
            SpanKind::Queued | SpanKind::Enqueue => {
                Some(Self::Engine { device, engine, is_queue: true })
            }
            kind => {
                kind.is_device_work().then_some(Self::Engine { device, engine, is_queue: false })
            }
        }
    }

    fn name(self, catalog: &Catalog) -> String {
        let thread = |tid| catalog.threads.get(&tid).map_or(tid.to_string(), |it| it.to_string());
        match self {
            Self::Frames { surface } => format!("Frames of surface {surface}"),
            Self::Draws { tid } => format!("Draws of {}", thread(tid)),
            Self::GpuBlocks { tid, depth } => {
                format!("GPU blocks of {}, depth {depth}", thread(tid))
            }
            Self::Engine { device, engine, is_queue } => {
                let queue = if is_queue { " queue" } else { "" };
                format!("{} {}{queue}", device_name(catalog, Some(device)), engine.label())
            }
            Self::Events => "Events".into(),
            Self::Hitches => "Hitches".into(),
            Self::Samples { tid } => format!("Late frames of {}", thread(tid)),
        }
    }
}

/// A made-up thread. Slices of one track that overlap go on different lanes.
struct Lane {
    tid: u32,
    free_from_ns: u64,
}

/// A JSON string with no control character left in it, since it may be shown in a terminal.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = serde_json::to_string(self.0).or(Err(fmt::Error))?;
        json.split_inclusive(char::is_control).try_for_each(|part| match part.chars().next_back() {
            Some(last) if last.is_control() => {
                write!(out, "{}\\u{:04x}", part.trim_end_matches(last), u32::from(last))
            }
            _ => out.write_str(part),
        })
    }
}

fn microseconds(time_ns: u64) -> f64 {
    time_ns as f64 / 1e3
}

struct Slice<'a> {
    name: &'a str,
    category: &'static str,
    start_ns: u64,
    end_ns: u64,
    details: &'a [(&'static str, u64)],
    texts: &'a [(&'static str, &'a str)],
}

struct Trace<'a> {
    out: &'a mut dyn Write,
    pid: u32,
    separator: &'static str,
    tracks: BTreeMap<Track, Vec<Lane>>,
    next_made_up_id: u32,
}

pub fn write(input: &Input, out: &mut dyn Write) -> anyhow::Result<()> {
    out.write_all(br#"{"displayTimeUnit":"ms","traceEvents":["#)?;
    let (tracks, next_made_up_id) = (BTreeMap::new(), FIRST_MADE_UP_ID + 1);
    let mut trace = Trace { out, pid: FIRST_MADE_UP_ID, separator: "", tracks, next_made_up_id };
    let mut analysis = Analysis::default();
    input.read(Pass::Final, |piece| {
        trace.add(&piece)?;
        analysis.push(piece.batch);
        Ok(trace.hitches(analysis.new_hitches(), piece.catalog)?)
    })?;
    trace.hitches(&analysis.pending_hitches(), &analysis.catalog)?;
    Ok(out.write_all(b"\n]}\n")?)
}

impl Trace<'_> {
    fn event(&mut self, phase: char, name: &str, tid: u32, rest: fmt::Arguments<'_>) -> Result<()> {
        let (separator, name, pid) =
            (std::mem::replace(&mut self.separator, ","), Quoted(name), self.pid);
        writeln!(self.out, "{separator}")?;
        write!(self.out, r#"{{"ph":"{phase}","name":{name},"pid":{pid},"tid":{tid},{rest}}}"#)
    }

    fn label(&mut self, what: &str, tid: u32, name: &str) -> Result<()> {
        let rest = format_args!(r#""cat":"__metadata","ts":0,"args":{{"name":{}}}"#, Quoted(name));
        self.event('M', what, tid, rest)
    }

    fn add(&mut self, Piece { batch, catalog, .. }: &Piece<'_>) -> Result<()> {
        for definition in &batch.definitions {
            match definition {
                Definition::Origin(it) if it.pid == WHOLE => {
                    self.label("process_name", 0, "Device")?
                }
                Definition::Origin(it) => {
                    self.pid = it.pid;
                    self.label("process_name", 0, &it.app)?;
                }
                Definition::Thread(tid, name) => self.label("thread_name", *tid, name)?,
                _ => {}
            }
        }
        // Of two slices with the same times, viewers take the first for the parent.
        for span in batch.spans.iter().rev().filter(|span| Track::of(span).is_none()) {
            self.span(span, catalog)?;
        }
        for span in batch.spans.iter().filter(|span| Track::of(span).is_some()) {
            self.span(span, catalog)?;
        }
        for frame in batch.frames.iter().filter(|frame| frame.duration_ns > 0) {
            let (start_ns, end_ns) = (frame.start_ns(), frame.end_ns);
            let details = &[("number", frame.number), ("cpu_ns", frame.cpu_ns)];
            let slice =
                Slice { name: "frame", category: "frame", start_ns, end_ns, details, texts: &[] };
            self.slice_on(Track::Frames { surface: frame.surface }, &slice, catalog)?;
        }
        for event in &batch.events {
            let category = event_key(event.kind);
            let name = if event.text.is_empty() { category } else { &event.text };
            let (start_ns, end_ns, details) =
                (event.start_ns, event.end_ns, &[("count", event.count)]);
            self.slice_on(
                Track::Events,
                &Slice { name, category, start_ns, end_ns, details, texts: &[] },
                catalog,
            )?;
        }
        for sample in batch.thread_samples.iter().filter(|sample| !sample.is_spot_check()) {
            self.thread_sample(sample, catalog)?;
        }
        for mark in &batch.marks {
            let (time, scope) = (microseconds(mark.time_ns), if mark.tid == 0 { 'p' } else { 't' });
            let rest = format_args!(r#""cat":"mark","ts":{time},"s":"{scope}""#);
            self.event('I', &mark.text, mark.tid, rest)?;
        }
        for sample in batch.samples.iter().filter(|sample| sample.mean.is_finite()) {
            // A viewer holds a value until the next, so it goes at the start of its window.
            let (time, mean) = (microseconds(sample.start_ns), sample.mean);
            let rest = format_args!(r#""cat":"counter","ts":{time},"args":{{"value":{mean}}}"#);
            self.event('C', &series_label(catalog, sample.counter, sample.pid), 0, rest)?;
        }
        Ok(())
    }

    fn hitches(&mut self, hitches: &[Hitch], catalog: &Catalog) -> Result<()> {
        hitches.iter().try_for_each(|hitch @ Hitch { start_ns, end_ns, culprit, .. }| {
            let share_pct = culprit.function_share_pct.unwrap_or(0.0).round() as u64;
            let slice = Slice {
                name: &hitch.verdict(),
                category: "hitch",
                start_ns: *start_ns,
                end_ns: *end_ns,
                details: &[("frame", hitch.frame_number), ("function_share_pct", share_pct)],
                texts: &[
                    ("thread", culprit.thread.as_deref().unwrap_or_default()),
                    ("function", culprit.function.as_deref().unwrap_or_default()),
                    ("stack", &stack_lines_of(culprit).join(" < ")),
                    ("evidence", &hitch.evidence.join(" ")),
                ],
            };
            self.slice_on(Track::Hitches, &slice, catalog)
        })
    }

    fn thread_sample(&mut self, sample: &ThreadSample, catalog: &Catalog) -> Result<()> {
        let stack = Vec::from_iter(sample.stack.iter().map(|it| it.function.to_string()));
        let slice = Slice {
            name: stack.first().map_or(sample.activity.key(), |innermost| innermost),
            category: "stack_sample",
            start_ns: sample.start_ns,
            end_ns: sample.end_ns,
            details: &[],
            texts: &[
                ("activity", sample.activity.key()),
                ("thread", &sample.thread_name),
                ("system_call", &sample.system_call),
                ("file", &sample.file),
                ("stack", &stack.join(" < ")),
            ],
        };
        self.slice_on(Track::Samples { tid: sample.presenter }, &slice, catalog)
    }

    fn span(&mut self, span: &Span, catalog: &Catalog) -> Result<()> {
        let pid = if span.kind.is_device_work() { span.owner } else { 0 };
        let details = [
            ("pid", pid),
            ("render_target", span.target),
            ("program", span.program),
            ("count", span.count),
        ];
        let slice = Slice {
            name: catalog.name(span.name),
            category: span.kind.key(),
            start_ns: span.start_ns,
            end_ns: span.end_ns,
            details: &details.map(|(key, value)| (key, value.into())),
            texts: &[],
        };
        match Track::of(span) {
            Some(track) => self.slice_on(track, &slice, catalog),
            None => self.slice(span.owner, &slice),
        }
    }

    fn slice_on(&mut self, track: Track, slice: &Slice<'_>, catalog: &Catalog) -> Result<()> {
        if self.tracks.len() == MAX_TRACKS {
            self.tracks.clear();
        }
        let lanes = self.tracks.entry(track).or_default();
        let free = lanes.iter().position(|lane| lane.free_from_ns <= slice.start_ns);
        let index = free.unwrap_or(lanes.len().min(MAX_LANES - 1));
        let is_new = index == lanes.len();
        if is_new {
            lanes.push(Lane { tid: self.next_made_up_id, free_from_ns: 0 });
            self.next_made_up_id = self.next_made_up_id.wrapping_add(1);
        }
        lanes[index].free_from_ns = slice.end_ns;
        let tid = lanes[index].tid;
        if is_new {
            self.label("thread_name", tid, &track.name(catalog))?;
        }
        self.slice(tid, slice)
    }

    fn slice(&mut self, tid: u32, slice: &Slice<'_>) -> Result<()> {
        let (start, end) =
            (microseconds(slice.start_ns), microseconds(slice.end_ns.max(slice.start_ns)));
        // Viewers add the two as floats, and drop a child that then ends a hair after its parent.
        let tidy = microseconds(slice.end_ns.saturating_sub(slice.start_ns));
        let length = if start + tidy == end { tidy } else { end - start };
        let details = fmt::from_fn(|out| {
            let mut separators = std::iter::once("").chain(std::iter::repeat(","));
            for ((key, value), separator) in
                slice.details.iter().filter(|it| it.1 != 0).zip(&mut separators)
            {
                write!(out, r#"{separator}"{key}":{value}"#)?;
            }
            for ((key, text), separator) in
                slice.texts.iter().filter(|it| !it.1.is_empty()).zip(separators)
            {
                write!(out, r#"{separator}"{key}":{}"#, Quoted(text))?;
            }
            Ok(())
        });
        let category = slice.category;
        let rest =
            format_args!(r#""cat":"{category}","ts":{start},"dur":{length},"args":{{{details}}}"#);
        self.event('X', slice.name, tid, rest)
    }
}
