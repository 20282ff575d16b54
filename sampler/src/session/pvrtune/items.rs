//! Tunables as PVRTune's editable items, and its edits as requests.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{Batch, Definition, Request, TunableValue};
use crate::pvrtune::Item;

#[derive(Default)]
pub(super) struct Items {
    current: BTreeMap<Arc<str>, TunableValue>,
    /// As PVRTune has them, with its own edits.
    declared: Vec<(Arc<str>, TunableValue)>,
}

fn item(name: &str, value: &TunableValue) -> Item {
    let narrow = |number: i64| number.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    let (kind, data) = match *value {
        TunableValue::Text(ref text) => (0, text.as_bytes().into()),
        TunableValue::Float { value, min, max } => {
            (1, [value, min, max].map(|it| (it as f32).to_ne_bytes()).concat())
        }
        TunableValue::Int { value, min, max } => {
            (2, [value, min, max].map(|it| narrow(it).to_ne_bytes()).concat())
        }
        TunableValue::Choice { index, ref choices } => {
            let lines = Vec::from_iter(choices.iter().map(|it| it.replace(['\r', '\n'], " ")));
            (3, format!("{index}\n{}", lines.join("\n")).into())
        }
        TunableValue::Bool(on) => (4, i32::from(on).to_ne_bytes().into()),
    };
    Item { name: name.into(), kind, data }
}

/// The new value, as a person would type it.
fn typed(value: &TunableValue, data: &[u8]) -> Option<String> {
    let first_of =
        |count: usize| data.first_chunk::<4>().copied().filter(|_| data.len() == 4 * count);
    let text = || str::from_utf8(data).ok().map(|it| it.trim_end_matches('\0'));
    Some(match *value {
        TunableValue::Text(_) => text()?.into(),
        TunableValue::Float { min, max, .. } => match f32::from_ne_bytes(first_of(3)?) {
            // A limit may have been rounded outward on its way.
            edited if edited == min as f32 => min.to_string(),
            edited if edited == max as f32 => max.to_string(),
            edited => edited.to_string(),
        },
        TunableValue::Int { .. } => i32::from_ne_bytes(first_of(3)?).to_string(),
        TunableValue::Choice { ref choices, .. } => {
            choices.get(text()?.lines().next()?.trim().parse::<usize>().ok()?)?.clone()
        }
        TunableValue::Bool(_) => (first_of(1)? != [0; 4]).to_string(),
    })
}

impl Items {
    pub fn take_in(&mut self, batch: &Batch) {
        for definition in &batch.definitions {
            if let Definition::Tunable(name, value) = definition {
                self.current.insert(name.clone(), value.clone());
            }
        }
    }

    /// The library has no other way to tell of a value that the app has changed.
    pub fn list_if_changed(&mut self) -> Option<Vec<Item>> {
        let declared = self.declared.iter().map(|(name, value)| (name, value));
        (!self.current.iter().eq(declared)).then(|| {
            self.declared = self.current.clone().into_iter().collect();
            self.declared.iter().map(|(name, value)| item(name, value)).collect()
        })
    }

    pub fn edit(&mut self, index: usize, data: &[u8]) -> Result<Request, String> {
        let (name, value) =
            self.declared.get_mut(index).ok_or_else(|| format!("there is no item {index}"))?;
        let text = typed(value, data).ok_or_else(|| format!("its data does not suit {name}"))?;
        if let Ok(edited) = value.with_text(&text) {
            self.current.insert(name.clone(), edited.clone());
            *value = edited;
        }
        Ok(Request::Tune { name: name.to_string(), value: text })
    }
}
