//! The exports that have one row for each item.

use std::io::Result;

use tilescope_sampler::model::{Role, Span, SpanKind};

use super::sheet::Cell::{self, Count, Empty, Milliseconds, Number, Text};
use super::sheet::Sheet;
use super::{device_name, event_key};
use crate::captures::input::Piece;

impl Piece<'_> {
    /// Negative for what began before the capture.
    pub(super) fn time(&self, time_ns: u64) -> Cell<'static> {
        Cell::Seconds(i128::from(time_ns) - i128::from(self.range.zero_ns))
    }

    fn thread(&self, tid: u32) -> Cell<'_> {
        self.catalog.threads.get(&tid).map_or(Empty, |name| Text(name))
    }

    /// A span's process, thread, device and engine, as far as its kind has them.
    fn place(&self, span: &Span) -> [Cell<'_>; 4] {
        if span.kind.is_device_work() {
            let device = device_name(self.catalog, Some(span.device));
            [Cell::id(span.owner), Empty, Text(device), Text(span.engine.key())]
        } else {
            [Cell::id(self.catalog.origin.pid), Cell::id(span.owner), Empty, Empty]
        }
    }
}

fn is_user_timing(span: &Span) -> bool {
    matches!(span.kind, SpanKind::Block | SpanKind::GpuBlock)
}

pub const FRAMES: &str = "surface,frame,end_s,duration_ms,tid,cpu_ms,sleeps,preemptions,\
    major_faults,overlay_ms,draws,vertices,upload_bytes,partial";

pub fn frames(sheet: &mut Sheet<'_>, piece: &Piece<'_>) -> Result<()> {
    piece.batch.frames.iter().try_for_each(|frame| {
        let has_usage = frame.cpu_ns > 0;
        let (is_hooked, partial) =
            (frame.has_counts(), Vec::from_iter(frame.partial.keys()).join(" "));
        sheet.row(&[
            Count(frame.surface.into()),
            Count(frame.number),
            piece.time(frame.end_ns),
            Milliseconds(frame.duration_ns).when(frame.duration_ns > 0),
            Cell::id(frame.tid),
            Milliseconds(frame.cpu_ns).when(has_usage),
            Count(frame.sleeps.into()).when(has_usage),
            Count(frame.preemptions.into()).when(has_usage),
            Count(frame.major_faults.into()).when(has_usage),
            Milliseconds(frame.overlay_ns.into()),
            Count(frame.draws.into()).when(is_hooked),
            Count(frame.vertices).when(is_hooked),
            Count(frame.upload_bytes).when(is_hooked),
            Text(&partial),
        ])
    })
}

pub const MARKS: &str = "time_s,tid,thread,text";

pub fn marks(sheet: &mut Sheet<'_>, piece: &Piece<'_>) -> Result<()> {
    piece.batch.marks.iter().try_for_each(|mark| {
        let time = piece.time(mark.time_ns);
        sheet.row(&[time, Cell::id(mark.tid), piece.thread(mark.tid), Text(&mark.text)])
    })
}

pub const USER_TIMING: &str = "start_s,duration_ms,kind,name,tid,thread,depth";

pub fn user_timing(sheet: &mut Sheet<'_>, piece: &Piece<'_>) -> Result<()> {
    piece.batch.spans.iter().filter(|span| is_user_timing(span)).try_for_each(|span| {
        sheet.row(&[
            piece.time(span.start_ns),
            Milliseconds(span.duration_ns()),
            Text(span.kind.key()),
            Text(piece.catalog.name(span.name)),
            Cell::id(span.owner),
            piece.thread(span.owner),
            Count(span.depth.into()),
        ])
    })
}

pub const TASKS: &str =
    "start_s,duration_ms,kind,name,pid,tid,device,engine,render_target,program,calls,bytes";

pub fn tasks(sheet: &mut Sheet<'_>, piece: &Piece<'_>) -> Result<()> {
    piece.batch.spans.iter().filter(|span| !is_user_timing(span)).try_for_each(|span| {
        let [pid, tid, device, engine] = piece.place(span);
        let counts_bytes = matches!(span.kind, SpanKind::Upload | SpanKind::ReadBack);
        sheet.row(&[
            piece.time(span.start_ns),
            Milliseconds(span.duration_ns()),
            Text(span.kind.key()),
            Text(piece.catalog.name(span.name)),
            pid,
            tid,
            device,
            engine,
            Cell::id(span.target),
            Cell::id(span.program),
            Cell::id(span.count).when(!counts_bytes),
            Cell::id(span.count).when(counts_bytes),
        ])
    })
}

pub const RAW: &str =
    "start_s,end_s,kind,name,pid,tid,device,engine,source,value,min,max,unit,note";

pub fn raw(sheet: &mut Sheet<'_>, piece: &Piece<'_>) -> Result<()> {
    let Piece { batch, catalog, .. } = piece;
    // The columns after the last that an item has stay empty.
    let mut row = |start_ns, end_ns, kind, name: &str, rest: &[Cell<'_>]| {
        let mut cells = [Empty; 14];
        cells[..4].copy_from_slice(&[
            piece.time(start_ns),
            piece.time(end_ns),
            Text(kind),
            Text(name),
        ]);
        cells[4..][..rest.len()].copy_from_slice(rest);
        sheet.row(&cells)
    };
    let app = Cell::id(catalog.origin.pid);
    for sample in &batch.samples {
        let Some(counter) = catalog.counters.get(&sample.counter) else { continue };
        let info = &counter.info;
        let rest = [
            Cell::id(sample.pid),
            Empty,
            Text(device_name(catalog, counter.device)),
            if let Role::Load(engine) = info.role { Text(engine.key()) } else { Empty },
            Text(&info.source),
            Number(sample.mean),
            Number(sample.min),
            Number(sample.max),
            Text(&info.unit),
            Text(counter.absent.as_deref().unwrap_or_default()).when(sample.mean.is_nan()),
        ];
        row(sample.start_ns, sample.end_ns, "sample", &info.name, &rest)?;
    }
    for frame in &batch.frames {
        let name = format!("surface {}", frame.surface);
        let rest = [app, Cell::id(frame.tid), Empty, Empty, Empty, Count(frame.number)];
        row(frame.start_ns(), frame.end_ns, "frame", &name, &rest)?;
    }
    for span in &batch.spans {
        let [pid, tid, device, engine] = piece.place(span);
        let rest = [pid, tid, device, engine, Empty, Cell::id(span.count)];
        row(span.start_ns, span.end_ns, span.kind.key(), catalog.name(span.name), &rest)?;
    }
    for mark in &batch.marks {
        row(mark.time_ns, mark.time_ns, "mark", &mark.text, &[app, Cell::id(mark.tid)])?;
    }
    for event in &batch.events {
        let rest = [Empty, Empty, Empty, Empty, Empty, Count(event.count).when(event.count > 0)];
        row(event.start_ns, event.end_ns, event_key(event.kind), &event.text, &rest)?;
    }
    Ok(())
}
