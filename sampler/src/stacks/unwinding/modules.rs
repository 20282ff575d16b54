//! Which module and function an address is in. The list comes from `/proc`, since a thread that is
//! late in `dlopen` holds the loader's lock.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::image::{HEAD_BYTES, Image};
use super::mappings::{Mapping, parse_mappings};
use crate::model::{Function, Location, Module};
use crate::os::Glance;
use crate::stacks::memory::Memory;
use crate::stacks::names::demangle;

/// Reading the list takes about a millisecond.
const LISTING_INTERVAL: Duration = Duration::from_millis(20);
const MAX_LIST_BYTES: usize = 8 << 20;
const MAX_KNOWN_ADDRESSES: usize = 4096;
const MAX_LOADED: usize = 128;

pub struct Loaded {
    pub addresses: Range<u64>,
    pub image: Image,
    head: Vec<u8>,
    module: Arc<Module>,
}

#[derive(Default)]
pub struct Modules {
    mappings: Vec<Mapping>,
    listed: Option<Instant>,
    loaded: Vec<Rc<Loaded>>,
    /// The bases of those that are known to be still in place.
    checked: Vec<u64>,
    functions: HashMap<u64, Arc<Function>>,
    /// Counts the times that all modules were forgotten.
    pub generation: u64,
}

impl Modules {
    /// Call it before each stack: a library may have been replaced by another at the same address.
    pub fn doubt(&mut self) {
        self.checked.clear();
    }

    fn listed_mapping(&self, address: u64) -> Option<&Mapping> {
        let index = self.mappings.partition_point(|it| it.addresses.end <= address);
        self.mappings.get(index).filter(|it| it.addresses.contains(&address))
    }

    pub fn is_listed(&self, address: u64) -> bool {
        self.listed_mapping(address).is_some()
    }

    pub fn is_code(&mut self, address: u64) -> bool {
        if !self.is_listed(address) && self.listed.is_none_or(|at| at.elapsed() > LISTING_INTERVAL)
        {
            let list = Glance::open("/proc/self/maps".as_ref()).map(|it| it.read(MAX_LIST_BYTES));
            self.mappings = parse_mappings(&String::from_utf8_lossy(
                &list.map_or(Vec::new(), Result::unwrap_or_default),
            ));
            self.listed = Some(Instant::now());
        }
        self.is_listed(address)
    }

    fn forget_all(&mut self) {
        *self = Self { generation: self.generation + 1, ..Self::default() };
    }

    /// `None` for generated code, and for what is not code.
    pub fn at(&mut self, address: u64, memory: &Memory) -> Option<Rc<Loaded>> {
        let known = self.loaded.iter().find(|it| it.addresses.contains(&address)).cloned();
        match known {
            Some(known) if self.checked.contains(&known.addresses.start) => return Some(known),
            Some(known) if memory.read(known.addresses.start, HEAD_BYTES) == known.head => {
                self.checked.push(known.addresses.start);
                return Some(known);
            }
            None if self.loaded.len() < MAX_LOADED => {}
            _ => self.forget_all(),
        }
        let mut loaded = self.load(address, memory)?;
        if loaded.image.eh_frame.is_none() {
            // The list may be older than the module.
            self.mappings.clear();
            self.listed = None;
            loaded = self.load(address, memory)?;
        }
        self.loaded.push(Rc::new(loaded));
        self.loaded.last().cloned()
    }

    fn load(&mut self, address: u64, memory: &Memory) -> Option<Loaded> {
        self.is_code(address);
        let Mapping { base, path, .. } = self.listed_mapping(address).filter(|it| it.base != 0)?;
        let addresses = *base..self.mappings.iter().rfind(|it| it.base == *base)?.addresses.end;
        let head = memory.read(*base, HEAD_BYTES);
        let is_program = std::fs::read_link("/proc/self/exe").is_ok_and(|it| it == **path);
        let image = match &path[..] {
            "[vdso]" => Image::of_vdso(addresses.clone(), memory),
            // This one opens even after a new build has taken its name.
            _ if is_program => Image::of_file("/proc/self/exe", &head),
            _ => Image::of_file(path, &head),
        };
        let (image, path) = (image.unwrap_or_default(), path.trim_end_matches(" (deleted)").into());
        let module = Arc::new(Module { path, build_id: image.build_id.clone(), is_program });
        Some(Loaded { addresses, image, head, module })
    }

    pub fn locate(&mut self, address: u64, memory: &Memory) -> Location {
        let Some(loaded) = self.at(address, memory) else { return Location::default() };
        let own_address = address - loaded.addresses.start + loaded.image.first_address;
        if self.functions.len() == MAX_KNOWN_ADDRESSES {
            self.functions.clear();
        }
        // By its unwind entry, so that the symbols are searched once for each function.
        let entry = loaded.image.entry_at(own_address).unwrap_or(own_address);
        let function = self.functions.entry(address - (own_address - entry)).or_insert_with(|| {
            let (offset, name) = loaded.image.symbol_at(entry).unwrap_or((entry, ""));
            Arc::new(Function { module: Arc::clone(&loaded.module), offset, name: demangle(name) })
        });
        let offset = (own_address - function.offset) as u32;
        Location { function: Arc::clone(function), offset, source: None }
    }
}
