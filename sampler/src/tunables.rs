//! Values that the app registers and people edit while it runs.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arc_swap::ArcSwap;

use crate::model::{Definition, MAX_TEXT_BYTES, MAX_TUNABLES, TunableValue};
use crate::parse::excerpt;
use crate::settings::SettingError;
use crate::{COMPILED_IN, diagnostics, process};

const MAX_CHOICES: usize = 256;

type Slot = Arc<ArcSwap<TunableValue>>;
type Registry = BTreeMap<Arc<str>, Slot>;

static REGISTRY: Mutex<Registry> = Mutex::new(BTreeMap::new());
/// Counts registrations too, so that the sampler takes the lock only when there is news.
static EDITS: AtomicU32 = AtomicU32::new(0);

/// `None` where there is nobody to edit, and in a forked child, where the lock may never open.
fn registry() -> Option<MutexGuard<'static, Registry>> {
    (COMPILED_IN && !process::is_forked_child())
        .then(|| REGISTRY.lock().unwrap_or_else(PoisonError::into_inner))
}

/// A value that can be edited from the overlay or with `tilescope ctl` while the app runs.
///
/// Register it once, from any thread, before or after Tilescope starts. `get` takes no lock, so
/// call it every frame. Registering a name again gives the same tunable. One that cannot be
/// registered, such as a default outside its range, is reported and keeps its default.
///
/// ```
/// # mod tilescope { pub use tilescope_sampler::{session::tune, tunables::*}; }
/// let lights = tilescope::Tunable::int("lights", 4, 0..=16);
/// tilescope::tune("lights", 8)?;
/// # if !tilescope_sampler::COMPILED_IN { return Ok(()); }
/// assert_eq!(lights.get(), 8);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tunable<T> {
    slot: Slot,
    kind: PhantomData<fn() -> T>,
}

impl<T> Tunable<T> {
    fn register(name: &str, default: TunableValue) -> Self {
        let slot = find_or_add(name.trim(), &default).unwrap_or_else(|why| {
            let name = excerpt(name);
            diagnostics::warn(format_args!("the tunable \"{name}\" cannot be edited: {why}"));
            None
        });
        let slot = slot.unwrap_or_else(|| Arc::new(ArcSwap::from_pointee(default)));
        Self { slot, kind: PhantomData }
    }
}

fn find_or_add(name: &str, default: &TunableValue) -> Result<Option<Slot>, String> {
    let Some(mut registry) = registry() else { return Ok(None) };
    let fits = |text: &str| (1..=MAX_TEXT_BYTES).contains(&text.len());
    if !fits(name) {
        return Err(format!("a name needs 1 to {MAX_TEXT_BYTES} bytes"));
    }
    if let TunableValue::Choice { choices, .. } = default
        && !(choices.len() <= MAX_CHOICES && choices.iter().all(|choice| fits(choice)))
    {
        return Err(format!("give at most {MAX_CHOICES} choices of 1 to {MAX_TEXT_BYTES} bytes"));
    }
    if !default.is_valid() {
        return Err(format!("its default must be {}, and limits finite", default.valid()));
    }
    if let Some(slot) = registry.get(name) {
        let valid = slot.load().valid();
        let is_same = valid == default.valid();
        return is_same.then(|| Some(slot.clone())).ok_or(format!("it already is {valid}"));
    }
    if registry.len() == MAX_TUNABLES {
        return Err(format!("there are already {MAX_TUNABLES}"));
    }
    let slot = Arc::new(ArcSwap::from_pointee(default.clone()));
    registry.insert(name.into(), slot.clone());
    EDITS.fetch_add(1, SeqCst);
    Ok(Some(slot))
}

impl Tunable<bool> {
    /// Registers a switch.
    pub fn bool(name: &str, default: bool) -> Self {
        Self::register(name, TunableValue::Bool(default))
    }

    /// Whether it is on now.
    pub fn get(&self) -> bool {
        **self.slot.load() == TunableValue::Bool(true)
    }
}

impl Tunable<i64> {
    /// Registers a whole number.
    pub fn int(name: &str, default: i64, range: RangeInclusive<i64>) -> Self {
        let (min, max) = range.into_inner();
        Self::register(name, TunableValue::Int { value: default, min, max })
    }

    /// Its value now.
    pub fn get(&self) -> i64 {
        if let TunableValue::Int { value, .. } = **self.slot.load() { value } else { 0 }
    }
}

impl Tunable<f64> {
    /// Registers a number.
    pub fn float(name: &str, default: f64, range: RangeInclusive<f64>) -> Self {
        let (min, max) = range.into_inner();
        Self::register(name, TunableValue::Float { value: default, min, max })
    }

    /// Its value now.
    pub fn get(&self) -> f64 {
        if let TunableValue::Float { value, .. } = **self.slot.load() { value } else { 0.0 }
    }
}

impl Tunable<usize> {
    /// Registers one of several named choices. `default` is an index into them.
    pub fn choice(name: &str, default: usize, choices: &[&str]) -> Self {
        let choices = choices.iter().map(|choice| (*choice).to_owned()).collect();
        Self::register(name, TunableValue::Choice { index: default, choices })
    }

    /// The index of the choice now.
    pub fn get(&self) -> usize {
        if let TunableValue::Choice { index, .. } = **self.slot.load() { index } else { 0 }
    }
}

impl Tunable<Arc<str>> {
    /// Registers a piece of text.
    pub fn text(name: &str, default: &str) -> Self {
        Self::register(name, TunableValue::Text(default.into()))
    }

    /// Its text now.
    pub fn get(&self) -> Arc<str> {
        if let TunableValue::Text(text) = &**self.slot.load() { text.clone() } else { "".into() }
    }
}

/// Sets a tunable as a person would type it. If that changes it, the result says to what.
pub(crate) fn edit(name: &str, text: &str) -> Result<Option<String>, SettingError> {
    let name = name.trim();
    let Some(registry) = registry() else { return Ok(None) };
    let similar = || registry.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let Some((name, slot)) = registry.get_key_value(name).or_else(similar) else {
        let names: Vec<&str> = registry.keys().map(|name| &**name).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        let name = excerpt(name);
        return Err(SettingError(format!("unknown tunable \"{name}\"; the app has {names}")));
    };
    let old = slot.load_full();
    let new = old.with_text(text).map_err(|valid| {
        SettingError(format!("bad value \"{}\" for {name}; use {valid}", excerpt(text)))
    })?;
    Ok((new != *old).then(|| {
        let change = format!("{name} = {new}");
        slot.store(Arc::new(new));
        EDITS.fetch_add(1, SeqCst);
        change
    }))
}

/// Every tunable, if any has changed since the count was `seen_edits`.
pub(crate) fn definitions_if_edited(seen_edits: &mut u32) -> Vec<Definition> {
    let edits = EDITS.load(SeqCst);
    let registry = (std::mem::replace(seen_edits, edits) != edits).then(registry).flatten();
    let slots = registry.iter().flat_map(|registry| registry.iter());
    slots.map(|(name, it)| Definition::Tunable(name.clone(), (**it.load()).clone())).collect()
}
