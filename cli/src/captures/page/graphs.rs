//! Frame times and loads over a run, and the frame times' distribution.

use std::collections::BTreeMap;

use tilescope_sampler::clock::to_seconds;

use super::chart::{Axis, Chart};
use super::{Section, Subject};
use crate::captures::course::{BINS_PER_OCTAVE, Column, Course, Envelope};

const TIME: &str = "Time in the capture, s";
/// Past this ratio of the longest frame to the usual, a linear scale would flatten all the others.
const LINEAR_RATIO: f64 = 10.0;
/// A line is broken where nothing was measured for this long, and for several columns.
const GAP_S: f64 = 1.0;

/// The time and content of each column that has any.
fn columns(envelope: &Envelope, course: &Course) -> Vec<(f64, Column)> {
    let start_s = to_seconds(envelope.start_ns.saturating_sub(course.zero_ns));
    let time_s = |index: usize| start_s + (index as f64 + 0.5) * to_seconds(envelope.column_ns);
    let columns = envelope.columns.iter().enumerate().filter(|(_, it)| it.count > 0);
    columns.map(|(index, column)| (time_s(index), *column)).collect()
}

/// The means, and behind them the largest values where a column holds several.
fn draw(
    chart: &mut Chart,
    label: &str,
    colour: &str,
    envelope: &Envelope,
    course: &Course,
    is_of_frames: bool,
) {
    let columns = columns(envelope, course);
    let gap_s = GAP_S.max(4.0 * to_seconds(envelope.column_ns));
    let points = |value: fn(&Column) -> f64| {
        let mut last_s = f64::NAN;
        columns.iter().flat_map(move |(time_s, column)| {
            let is_gap = time_s - std::mem::replace(&mut last_s, *time_s) > gap_s;
            is_gap.then_some(None).into_iter().chain([Some([*time_s, value(column)])])
        })
    };
    if columns.iter().any(|(_, it)| it.count > 1) {
        chart.trace(String::new(), format!("{colour} peaks"), points(|it| it.max));
    }
    chart.trace(label.into(), colour.into(), points(|it| it.sum / it.count as f64));
    // Or a long frame, with nothing measured before it, would be a speck.
    let lone = columns.array_windows().filter(|[a, b]| b.0 - a.0 > gap_s);
    let stems =
        lone.flat_map(|[_, (time_s, it)]| [Some([*time_s, 0.0]), Some([*time_s, it.max]), None]);
    if is_of_frames {
        chart.trace(String::new(), colour.into(), stems);
    }
}

fn time_axis(courses: &[(&Subject<'_>, &Course)]) -> Axis {
    let times_s = courses.iter().flat_map(|(_, course)| {
        let loads = course.loads_pct.iter().filter(|_| course.frames.span_ns == [0; 2]);
        let loads = loads.flat_map(|(_, it)| columns(it, course)).map(|(time_s, _)| time_s);
        let frames = course.frames.span_ns.into_iter().filter(|it| *it > 0);
        frames.map(|it| to_seconds(it.saturating_sub(course.zero_ns))).chain(loads)
    });
    let (low, high) = times_s.fold((f64::MAX, 0.0), |(low, high), it| (it.min(low), it.max(high)));
    Axis::linear(low.min(high), high)
}

fn colour<'a>(subject: &Subject<'a>, alone: &'a str) -> &'a str {
    if subject.name.is_empty() { alone } else { subject.name }
}

fn frame_times(courses: &[(&Subject<'_>, &Course)]) -> Option<Chart> {
    let envelopes = courses.iter().flat_map(|(_, it)| [&it.frames.times_ms, &it.frames.rested_ms]);
    let all = Vec::from_iter(envelopes.flat_map(|it| &it.columns).filter(|it| it.count > 0));
    let mut means_ms = Vec::from_iter(all.iter().map(|it| it.sum / it.count as f64));
    means_ms.sort_by(f64::total_cmp);
    let (usual_ms, high_ms) =
        (*means_ms.get(all.len() / 2)?, all.iter().map(|it| it.max).fold(0.0, f64::max));
    let is_flat = high_ms > LINEAR_RATIO * usual_ms;
    let y = if is_flat { Axis::logarithmic(means_ms[0], high_ms) } else { Axis::up_to(high_ms) };
    let mut chart = Chart::new((TIME, time_axis(courses)), ("Frame time, ms", y));
    for (subject, course) in courses {
        let colour = colour(subject, "after");
        draw(&mut chart, subject.name, colour, &course.frames.times_ms, course, true);
        let rested = columns(&course.frames.rested_ms, course).into_iter();
        let dots = rested.flat_map(|(time_s, it)| [Some([time_s, it.max]), None]);
        let label = format!("{} frames that follow a rest", subject.name);
        chart.trace(label, format!("{colour} dots"), dots);
        for mark in course.marks.iter().filter(|_| courses.len() == 1) {
            let time_s = to_seconds(mark.time_ns.saturating_sub(course.zero_ns));
            chart.mark(time_s, format!("{} ({time_s:.1} s)", mark.text));
        }
    }
    Some(chart)
}

/// One chart for a single run, and one for each load where two are compared.
fn loads(courses: &[(&Subject<'_>, &Course)]) -> Vec<Chart> {
    let envelopes = courses
        .iter()
        .flat_map(|(_, it)| it.loads_pct.iter().map(|it| &it.1).chain([&it.frames.cpu_pct]));
    let highest_pct =
        envelopes.flat_map(|it| &it.columns).map(|it| it.max).fold(1.0, f64::max).min(100.0);
    let mut charts = BTreeMap::new();
    for (subject, course) in courses {
        let engines =
            course.loads_pct.iter().map(|(engine, it)| (engine.label(), engine.key(), it));
        let all = engines.chain([("Render thread's CPU", "cpu", &course.frames.cpu_pct)]);
        for (title, key, envelope) in all.filter(|it| !it.2.columns.is_empty()) {
            let (y_title, label) = match subject.name {
                "" => ("Load, %".into(), title),
                name => (format!("{title} load, %"), name),
            };
            let chart =
                charts.entry((key == "cpu" && courses.len() > 1, y_title.clone())).or_insert_with(
                    || Chart::new((TIME, time_axis(courses)), (&y_title, Axis::up_to(highest_pct))),
                );
            draw(chart, label, colour(subject, key), envelope, course, false);
        }
    }
    charts.into_values().collect()
}

fn distribution(subjects: &[Subject<'_>]) -> Option<Chart> {
    let shares_pct = Vec::from_iter(subjects.iter().map(|subject| {
        let mut bins = BTreeMap::<i32, f64>::new();
        for (bin, count) in
            subject.runs.iter().flat_map(|it| &it.course).flat_map(|it| &it.frames.bins)
        {
            *bins.entry(*bin).or_default() += *count as f64;
        }
        let total: f64 = bins.values().sum();
        bins.values_mut().for_each(|count| *count *= 100.0 / total);
        bins
    }));
    let (all, ms) =
        (|| shares_pct.iter().flatten(), |bin: i32| (f64::from(bin) / BINS_PER_OCTAVE).exp2());
    let [low, high] = [*all().map(|it| it.0).min()?, *all().map(|it| it.0).max()? + 1];
    let (least_pct, most_pct) = all().fold((100.0, 0.0), |(a, b), (_, it)| (it.min(a), it.max(b)));
    let is_wide = ms(high) > LINEAR_RATIO * ms(low);
    let x = if is_wide { Axis::logarithmic } else { Axis::linear }(ms(low - 1), ms(high + 1));
    let mut chart = Chart::new(
        ("Frame time, ms", x),
        ("Share of frames, %", Axis::logarithmic(least_pct / 1.5, most_pct)),
    );
    for (subject, bins) in subjects.iter().zip(&shares_pct) {
        let bars = bins.iter().flat_map(|(bin, pct)| {
            let [left, right] = [ms(*bin), ms(bin + 1)];
            [[left, 0.0], [left, *pct], [right, *pct], [right, 0.0]]
                .map(Some)
                .into_iter()
                .chain([None])
        });
        chart.trace(subject.name.into(), format!("{} bars", colour(subject, "after")), bars);
    }
    Some(chart)
}

pub fn sections(subjects: &[Subject<'_>]) -> [Section; 2] {
    let courses =
        Vec::from_iter(subjects.iter().filter_map(|it| Some((it, it.typical.course.as_ref()?))));
    let mut over_time = Section::new("Frame times and loads");
    over_time.charts = frame_times(&courses).into_iter().chain(loads(&courses)).collect();
    if over_time.charts.iter().flat_map(|it| &it.traces).any(|it| it.style.ends_with("peaks")) {
        over_time.notes.push(
            "A strong line is the mean of each slice of time, and a thin one its largest value."
                .into(),
        );
    }
    if courses.len() < subjects.len() {
        over_time.notes.push("A summary holds no frames to draw; a capture does.".into());
    }
    let facts = &subjects[subjects.len() - 1].typical.facts;
    if facts.explanation.is_some() && !courses.is_empty() {
        over_time.notes.push("The frames of an explanation's trials are left out.".into());
    }
    if courses.iter().all(|(_, it)| it.loads_pct.is_empty()) {
        let why = facts.absent.get("load_pct.gpu").filter(|_| !courses.is_empty());
        over_time.notes.extend(why.map(|why| format!("The GPU's load was not measured: {why}.")));
    } else if facts.load_scope == "device" {
        over_time.notes.push("The GPU's loads are those of the whole device.".into());
    }
    [
        over_time,
        Section { charts: Vec::from_iter(distribution(subjects)), ..Section::new("Distribution") },
    ]
}
