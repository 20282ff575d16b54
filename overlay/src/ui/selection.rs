//! What can be picked on the timeline, from there or from another panel.

use std::ops::Range;

use egui::Color32;
use tilescope_sampler::analysis::{Hitch, stack_lines_of};
use tilescope_sampler::model::{Event, EventKind, Mark};

use super::scene::Scene;
use super::theme;
use crate::history::{Item, LaneKey};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Found {
    pub lane: LaneKey,
    pub item: Item,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Selection {
    Span(Found),
    Note(Note),
}

impl Selection {
    /// A span's lane, or that of the span which explains a hitch.
    pub fn lane(&self, scene: Scene<'_>) -> Option<LaneKey> {
        let note = match self {
            Self::Span(found) => return Some(found.lane),
            Self::Note(note) => note,
        };
        let is_culprit = |item: &Item| scene.catalog.name(item.name) == note.culprit;
        let mut lanes = scene.records.lanes.iter().filter(|it| !matches!(it.0, LaneKey::Frames(_)));
        let holding = lanes.find(|(_, levels)| {
            levels.iter().flat_map(|it| it.touching(note.start_ns, note.end_ns)).any(is_culprit)
        });
        holding.map(|(lane, _)| *lane)
    }

    pub fn range_ns(&self) -> Range<u64> {
        match self {
            Self::Span(found) => found.item.start_ns..found.item.end_ns,
            Self::Note(note) => note.start_ns..note.end_ns,
        }
    }
}

pub(super) const HITCH: &str = "Hitch";
pub(super) const GUESSED_NAP: &str = "Power off (place guessed)";

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Note {
    pub title: &'static str,
    pub text: String,
    pub start_ns: u64,
    pub end_ns: u64,
    /// How many items were lost.
    pub count: u64,
    pub color: Color32,
    /// The figures behind a hitch's verdict.
    pub evidence: Vec<String>,
    /// The block or call that a hitch is put down to.
    pub culprit: String,
}

impl From<&Mark> for Note {
    fn from(Mark { time_ns, text, .. }: &Mark) -> Self {
        let (start_ns, end_ns) = (*time_ns, *time_ns);
        Self {
            title: "Mark",
            text: text.clone(),
            start_ns,
            end_ns,
            count: 0,
            color: theme::MARK,
            ..Self::default()
        }
    }
}

impl From<&Event> for Note {
    fn from(&Event { kind, start_ns, end_ns, count, ref text }: &Event) -> Self {
        let (title, color) = match kind {
            EventKind::DataLoss => ("Data loss", theme::DATA_LOSS),
            EventKind::CounterGroupChange => ("Counter group", theme::LABEL),
            EventKind::CounterReorder => ("Counters reordered", theme::GPU),
            EventKind::PowerOff if text.ends_with(Event::GUESSED_PLACE) => {
                (GUESSED_NAP, theme::FAINT)
            }
            EventKind::PowerOff => ("Power off", theme::LABEL),
            EventKind::StatisticsReset => ("Statistics reset", theme::RENDERER),
            EventKind::Freeze => ("Freeze", theme::SLOW_FRAME),
        };
        Self { title, text: text.clone(), start_ns, end_ns, count, color, ..Self::default() }
    }
}

impl From<&Hitch> for Note {
    fn from(hitch: &Hitch) -> Self {
        let (start_ns, end_ns, mut evidence) =
            (hitch.start_ns, hitch.end_ns, hitch.evidence.clone());
        let stack = stack_lines_of(&hitch.culprit);
        evidence.extend((!stack.is_empty()).then(|| format!("Stack: {}", stack.join(" ‹ "))));
        let (text, color) = (hitch.to_string(), theme::SLOW_FRAME);
        Self {
            title: HITCH,
            text,
            start_ns,
            end_ns,
            count: 0,
            color,
            evidence,
            culprit: hitch.detail.clone(),
        }
    }
}
