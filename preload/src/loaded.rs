//! The program and its libraries as they lie in memory: what each defines, and where it keeps the
//! addresses of what it imports. Nothing here allocates, or runs a library's constructor.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use elf::abi::*;
use elf::dynamic::DynamicTable;
use elf::endian::NativeEndian;
use elf::file::Class;
use elf::hash::{GnuHashTable, SysVHashTable};
use elf::relocation::{RelIterator, RelaIterator};
use elf::string_table::StringTable;
use elf::symbol::{Symbol, SymbolTable};
use tilescope_gl::Data;

const WORD_BYTES: usize = size_of::<usize>();
const CLASS: Class = if WORD_BYTES == 8 { Class::ELF64 } else { Class::ELF32 };

/// It exists only while the loader holds it in place.
pub struct Object<'a>(&'a libc::dl_phdr_info);

/// Visits each object in the order of loading, until one gives a result.
///
/// `visit` must not call `dlopen`, `dlsym` or `dladdr`: the loader takes their lock before this one.
pub fn find_map<T>(mut visit: impl FnMut(&Object<'_>) -> Option<T>) -> Option<T> {
    type Step<'a> = &'a mut dyn FnMut(&Object<'_>) -> bool;
    unsafe extern "C" fn each(info: *mut libc::dl_phdr_info, _: usize, step: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and the closure that we gave it.
        unsafe { (*step.cast::<Step<'_>>())(&Object(&*info)) }.into()
    }
    let mut found = None;
    let mut step: Step<'_> = &mut |object| {
        found = visit(object);
        found.is_some()
    };
    // SAFETY: the callback gets the type that it expects.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut step).cast()) };
    found
}

#[derive(Clone, Copy)]
pub struct Definition {
    pub address: Data,
    pub is_variable: bool,
    pub is_ours: bool,
}

/// The first definition of `name`, in the order of loading, that `accept` takes.
pub fn definition(name: &CStr, mut accept: impl FnMut(&Definition) -> bool) -> Option<Definition> {
    find_map(|object| object.definition(name).filter(&mut accept))
}

/// A word that the loader has filled in from a symbol.
pub struct Slot<'a> {
    pub name: &'a [u8],
    pub address: usize,
    /// Whether calls go through it. Until the first, it may lead back into its own object.
    pub is_for_calls: bool,
    pub symbol: Symbol,
}

// The fields are 32 bits wide on some boards.
#[allow(clippy::unnecessary_cast)]
impl<'a> Object<'a> {
    /// How many objects the process has loaded, and unloaded, in its life.
    pub fn loads_and_unloads(&self) -> [u64; 2] {
        [self.0.dlpi_adds, self.0.dlpi_subs]
    }

    pub fn holds(&self, address: usize) -> bool {
        self.segments(PT_LOAD).any(|(range, _)| range.contains(&address))
    }

    pub fn is_ours(&self) -> bool {
        self.holds((Self::is_ours as Data).addr())
    }

    pub fn address_of(&self, offset: u64) -> usize {
        (self.0.dlpi_addr as usize).wrapping_add(offset as usize)
    }

    /// The addresses and flags of each segment of a kind.
    fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        // SAFETY: the loader keeps that many headers there.
        let all = unsafe { std::slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        all.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.address_of(header.p_vaddr as u64);
            (start..start + header.p_memsz as usize, header.p_flags)
        })
    }

    /// From `address` to the end of its segment.
    fn bytes_from(&self, address: usize) -> Option<&'a [u8]> {
        let is_it =
            |(range, flags): &(Range<_>, u32)| range.contains(&address) && flags & PF_R != 0;
        let length = self.segments(PT_LOAD).find(is_it)?.0.end - address;
        // SAFETY: the segment is mapped and readable, and only the loader's tables are read from it.
        Some(unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), length)
        })
    }

    fn tag(&self, tag: i64) -> Option<u64> {
        let bytes = self.bytes_from(self.segments(PT_DYNAMIC).next()?.0.start)?;
        let entries = DynamicTable::new(NativeEndian, CLASS, bytes).into_iter();
        entries.take_while(|it| it.d_tag != DT_NULL).find(|it| it.d_tag == tag).map(|it| it.d_val())
    }

    /// Some loaders turn a tag's offset into an address, and some leave it.
    fn table(&self, tag: i64) -> Option<&'a [u8]> {
        let place = self.tag(tag)?;
        self.bytes_from(place as usize).or_else(|| self.bytes_from(self.address_of(place)))
    }

    fn symbols(&self) -> Option<(SymbolTable<'a, NativeEndian>, StringTable<'a>)> {
        let symbols = SymbolTable::new(NativeEndian, CLASS, self.table(DT_SYMTAB)?);
        Some((symbols, StringTable::new(self.table(DT_STRTAB)?)))
    }

    fn definition(&self, name: &CStr) -> Option<Definition> {
        let ((symbols, names), name) = (self.symbols()?, name.to_bytes());
        let found = match self.table(DT_GNU_HASH) {
            Some(hash) => {
                GnuHashTable::new(NativeEndian, CLASS, hash).ok()?.find(name, &symbols, &names)
            }
            None => SysVHashTable::new(NativeEndian, CLASS, self.table(DT_HASH)?)
                .ok()?
                .find(name, &symbols, &names),
        };
        let (_, symbol) = found.ok()?.filter(|(_, symbol)| !symbol.is_undefined())?;
        Some(Definition {
            address: std::ptr::with_exposed_provenance(self.address_of(symbol.st_value)),
            is_variable: matches!(symbol.st_symtype(), STT_OBJECT | STT_COMMON | STT_TLS),
            is_ours: self.is_ours(),
        })
    }

    /// The offset and symbol of each entry in one table of relocations, from the entry `first` on.
    fn relocations(
        &self,
        [table, size]: [i64; 2],
        has_addends: bool,
        first: usize,
    ) -> impl Iterator<Item = (u64, u32)> {
        let entry_bytes = WORD_BYTES * if has_addends { 3 } else { 2 };
        let bytes = || self.table(table)?.get(first * entry_bytes..self.tag(size)? as usize);
        let (with, without) = (bytes().filter(|_| has_addends), bytes().filter(|_| !has_addends));
        let with = RelaIterator::new(NativeEndian, CLASS, with.unwrap_or_default());
        let without = RelIterator::new(NativeEndian, CLASS, without.unwrap_or_default());
        with.map(|it| (it.r_offset, it.r_sym)).chain(without.map(|it| (it.r_offset, it.r_sym)))
    }

    /// The first result of `visit` for a slot past those that `cursor` has seen, which it updates.
    pub fn next_slot<T>(
        &self,
        cursor: &mut [usize; 3],
        visit: impl Fn(Slot<'_>) -> Option<T>,
    ) -> Option<T> {
        let (symbols, names) = self.symbols()?;
        let count = |tag| self.tag(tag).unwrap_or(0) as usize;
        // A table starts with the entries that have no symbol, and they are most of it.
        let tables = [
            ([DT_RELA, DT_RELASZ], true, count(DT_RELACOUNT)),
            ([DT_REL, DT_RELSZ], false, count(DT_RELCOUNT)),
            ([DT_JMPREL, DT_PLTRELSZ], count(DT_PLTREL) == DT_RELA as usize, 0),
        ];
        tables.into_iter().zip(cursor).find_map(|((tags, has_addends, nameless), seen)| {
            self.relocations(tags, has_addends, nameless + *seen).find_map(|(offset, symbol)| {
                *seen += 1;
                let symbol = symbols.get(symbol as usize).ok()?;
                let name = names.get_raw(symbol.st_name as usize).ok()?;
                visit(Slot {
                    name,
                    address: self.address_of(offset),
                    is_for_calls: tags[0] == DT_JMPREL,
                    symbol,
                })
            })
        })
    }

    pub fn word(&self, address: usize) -> Option<usize> {
        self.bytes_from(address)?.first_chunk().copied().map(usize::from_ne_bytes)
    }

    /// Does nothing unless the word at `address` is data, and is still `old`.
    ///
    /// # Safety
    /// The word must be that of a [`Slot`], and `new` what its symbol stands for.
    pub unsafe fn replace_word(&self, address: usize, old: usize, new: usize) {
        let is_data =
            |(range, flags): (Range<_>, u32)| range.contains(&address) && flags & PF_W != 0;
        if !address.is_multiple_of(WORD_BYTES) || !self.segments(PT_LOAD).any(is_data) {
            return;
        }
        let page_bytes = tilescope_sampler::os::page_bytes() as usize;
        let page_of = |address: usize| address - address % page_bytes;
        let is_sealed = (self.segments(PT_GNU_RELRO))
            .any(|(range, _)| (page_of(range.start)..page_of(range.end)).contains(&address));
        let page = std::ptr::with_exposed_provenance_mut(page_of(address));
        // SAFETY: the word is aligned and mapped, and writable while it is written. The loader
        // sealed its page as read-only, and it is left so.
        unsafe {
            if is_sealed
                && libc::mprotect(page, page_bytes, libc::PROT_READ | libc::PROT_WRITE) != 0
            {
                return;
            }
            let word = AtomicUsize::from_ptr(std::ptr::with_exposed_provenance_mut(address));
            let _ = word.compare_exchange(old, new, Relaxed, Relaxed);
            if is_sealed {
                libc::mprotect(page, page_bytes, libc::PROT_READ);
            }
        }
    }
}
