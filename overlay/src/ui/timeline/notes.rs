//! Marks and events: lines and blocks across all lanes, named in a strip under the ruler.

use egui::{Rangef, Rect};

use super::axis::Axis;
use super::spans::Brush;
use crate::ui::scene::Scene;
use crate::ui::selection::{GUESSED_NAP, HITCH, Note};
use crate::ui::{format, theme};

const DASH_PT: f32 = 6.0;

/// In the order of their starts. Of those that would be drawn alike, only one is given.
pub(super) fn in_view(Scene { records, history, .. }: Scene<'_>, axis: Axis) -> Vec<Note> {
    let (from_ns, to_ns) = axis.ends_ns();
    let (mut notes, point_ns) = (Vec::new(), (axis.ns_per_pt() as u64).max(1));
    let mut drawn_until_ns = std::collections::BTreeMap::new();
    let events = records.events.iter_from(records.events.partition_point(|it| it.end_ns < from_ns));
    for event in events.filter(|event| event.start_ns <= to_ns) {
        let until_ns = drawn_until_ns.entry(event.kind as u8).or_insert(0u64);
        if event.end_ns >= *until_ns {
            *until_ns = event.end_ns.saturating_add(point_ns);
            notes.push(Note::from(event));
        }
    }
    let mut next_ns = from_ns;
    while let Some(mark) =
        records.marks.get(records.marks.partition_point(|it| it.time_ns < next_ns))
        && mark.time_ns <= to_ns.min(u64::MAX - point_ns)
    {
        notes.push(mark.into());
        next_ns = mark.time_ns + point_ns;
    }
    let hitches = history.hitches.iter().map(|kept| &kept.hitch);
    notes.extend(hitches.filter(|it| it.end_ns >= from_ns && it.start_ns <= to_ns).map(Note::from));
    notes.sort_by_key(|note| note.start_ns);
    notes
}

/// The note whose line, block or label is at `x`.
pub(super) fn at(notes: &[Note], axis: Axis, x: f32) -> Option<&Note> {
    let begun = notes.iter().rev().filter(|note| axis.x_at(note.start_ns) <= x + 6.0);
    begun.into_iter().find(|note| {
        let label_pt = format::columns(&label(note)) as f32 * theme::SMALL_ADVANCE_PT;
        x <= axis.x_at(note.end_ns).max(axis.x_at(note.start_ns) + label_pt) + 6.0
    })
}

fn label(note: &Note) -> String {
    match (note.title, &note.text[..]) {
        (title, "") => title.into(),
        ("Mark" | HITCH, text) => text.into(),
        (title, text) => format!("{title}: {text}"),
    }
}

impl Brush<'_> {
    pub fn notes(&mut self, notes: &[Note], strip: Rangef, bottom: f32) {
        let (axis, y) = (self.axis, Rangef::new(strip.min, bottom));
        for (index, note) in notes.iter().enumerate() {
            let band = axis.band(note.start_ns, note.end_ns, y);
            if note.title == GUESSED_NAP {
                // Dashes, with no edge to take for a measured time.
                for top in (0..(band.height() / DASH_PT) as u32)
                    .step_by(2)
                    .map(|it| band.top() + it as f32 * DASH_PT)
                {
                    self.fill(
                        band.with_min_y(top).with_max_y(top + DASH_PT),
                        note.color.gamma_multiply(0.2),
                    );
                }
            } else {
                if note.start_ns < note.end_ns {
                    // A hitch must not tint the spans that explain it.
                    let block =
                        if note.title == HITCH { band.with_max_y(strip.max - 1.0) } else { band };
                    self.fill(block, note.color.gamma_multiply(0.25));
                }
                self.fill(
                    band.with_max_x(band.left() + axis.snap(1.0).max(axis.pixel_pt())),
                    note.color,
                );
            }
            let right = notes.get(index + 1).map_or(axis.x.max, |next| axis.x_at(next.start_ns));
            let room = Rect::from_x_y_ranges(band.left() + 1.0..=right, strip);
            if self.room(room) >= 3 {
                self.label(room, &label(note), note.color);
            }
        }
    }
}
