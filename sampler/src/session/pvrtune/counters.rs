//! The app's counters as PVRTune takes them: a fixed list of unsigned 32-bit numbers.

use crate::model::{Batch, CounterId, Definition, Role};

/// For a counter with fractions. Its name says so.
const SCALE: f64 = 1000.0;

struct Entry {
    id: CounterId,
    name: String,
    /// It stands through a gap.
    value: f64,
    has_fractions: bool,
    /// Once true, it stays so, or the list would be declared again and again.
    is_large: bool,
}

impl Entry {
    fn is_scaled(&self) -> bool {
        self.has_fractions && !self.is_large
    }

    fn title(&self) -> String {
        if self.is_scaled() { format!("{} x{SCALE}", self.name) } else { self.name.clone() }
    }
}

#[derive(Default)]
pub(super) struct Counters {
    entries: Vec<Entry>,
    /// The titles that PVRTune has, and whether each is scaled.
    declared: Vec<(String, bool)>,
}

impl Counters {
    pub fn take_in(&mut self, batch: &Batch) {
        for definition in &batch.definitions {
            let Definition::Counter(counter) = definition else { continue };
            if counter.info.role != Role::User {
                continue;
            }
            let name = match (&counter.info.name, &*counter.info.unit) {
                (name, "") => name.to_string(),
                (name, unit) => format!("{name} ({unit})"),
            };
            let new =
                Entry { id: counter.id, name, value: 0.0, has_fractions: false, is_large: false };
            match self.entries.iter_mut().find(|entry| entry.id == new.id) {
                Some(known) if known.name == new.name => {}
                Some(known) => *known = new,
                None => self.entries.push(new),
            }
        }
        for sample in batch.samples.iter().filter(|sample| sample.mean.is_finite()) {
            if let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == sample.counter) {
                entry.value = sample.mean;
                // The mean of whole numbers has fractions too.
                entry.has_fractions |= sample.min.fract() != 0.0 || sample.max.fract() != 0.0;
                entry.is_large |= sample.max * SCALE > u32::MAX.into();
            }
        }
    }

    pub fn names_if_changed(&mut self) -> Option<Vec<String>> {
        let now = Vec::from_iter(self.entries.iter().map(|it| (it.title(), it.is_scaled())));
        (now != self.declared).then(|| {
            self.declared = now;
            self.declared.iter().map(|(title, _)| title.clone()).collect()
        })
    }

    /// Of the declared counters. What does not fit is held at the nearest limit.
    pub fn values(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().zip(&self.declared).map(|(entry, (_, is_scaled))| {
            (entry.value * if *is_scaled { SCALE } else { 1.0 }).round() as u32
        })
    }
}
