//! A batch stores each function and module once, and its stacks refer to them by number.

use std::hash::Hash;
use std::sync::Arc;

use flatbuffers::Vector;
use foldhash::HashMap;

use super::schema;
use crate::model::{Function, Location, Module, Stack};

/// Far more than is ever written. Many samples could claim one long list.
const MAX_FRAMES: usize = 256;

#[derive(Default)]
pub struct Numbered<T> {
    pub items: Vec<Arc<T>>,
    numbers: HashMap<Arc<T>, u32>,
}

impl<T: Eq + Hash> Numbered<T> {
    pub fn number(&mut self, item: &Arc<T>) -> u32 {
        *self.numbers.entry(Arc::clone(item)).or_insert_with(|| {
            self.items.push(Arc::clone(item));
            self.items.len() as u32 - 1
        })
    }
}

#[derive(Default)]
pub struct Code {
    pub functions: Numbered<Function>,
    pub modules: Numbered<Module>,
}

impl Code {
    pub fn locations(&mut self, stack: &[Location]) -> Vec<schema::Location> {
        let stored =
            |it: &Location| schema::Location::new(self.functions.number(&it.function), it.offset);
        stack.iter().map(stored).collect()
    }
}

pub fn functions_of(batch: schema::Batch<'_>) -> Vec<Arc<Function>> {
    let text = |text: Option<&str>| text.unwrap_or_default().to_owned();
    let modules = Vec::from_iter(batch.modules().iter().flatten().map(|it| {
        Arc::new(Module {
            path: text(it.path()),
            build_id: text(it.build_id()),
            is_program: it.is_program(),
        })
    }));
    let functions = batch.functions().into_iter().flatten().map(|it| {
        let module = modules.get(it.module() as usize).cloned().unwrap_or_default();
        Arc::new(Function { module, offset: it.offset(), name: text(it.name()) })
    });
    functions.collect()
}

/// It ends at a frame whose function is missing.
pub fn stack_of(
    stored: Option<Vector<'_, schema::Location>>,
    functions: &[Arc<Function>],
) -> Stack {
    let locations = stored.into_iter().flatten().take(MAX_FRAMES).map_while(|it| {
        let function = Arc::clone(functions.get(it.function() as usize)?);
        Some(Location { function, offset: it.offset(), source: None })
    });
    locations.collect()
}
