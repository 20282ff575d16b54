//! One loaded module's unwind tables and symbols. Only those sections of its file are mapped.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::ops::{Deref, Range};
use std::os::unix::fs::FileExt as _;
use std::rc::Rc;

use elf::endian::NativeEndian;
use elf::file::Class;
use elf::note::Note;
use elf::section::SectionHeader;
use elf::string_table::StringTable;
use elf::symbol::SymbolTable;
use elf::{ElfStream, abi};
use gimli::UnwindSection as _;

use crate::stacks::memory::Memory;

/// A module's headers and build id lie within this much of its start.
pub const HEAD_BYTES: usize = 1024;

#[derive(Clone)]
pub struct Bytes(Rc<dyn Deref<Target = [u8]>>);

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

#[derive(Clone)]
pub struct Section {
    pub addresses: Range<u64>,
    pub bytes: Bytes,
}

#[derive(Default)]
pub struct Image {
    pub build_id: String,
    /// The address that the module's own tables give its first byte.
    pub first_address: u64,
    pub eh_frame: Option<Section>,
    pub eh_frame_hdr: Option<Section>,
    /// Each table of symbols, with its strings.
    symbols: Vec<(Bytes, Bytes)>,
}

trait Readable: Read + Seek {}
impl<T: Read + Seek> Readable for T {}

impl Image {
    /// `head` is what the process has loaded. A file that has been replaced since is of no use.
    pub fn of_file(path: &str, head: &[u8]) -> Option<Self> {
        let (file, mut own_head) = (File::open(path).ok()?, vec![0; head.len()]);
        file.read_exact_at(&mut own_head, 0).ok().filter(|()| own_head == head)?;
        let file_bytes = file.metadata().ok()?.len();
        Self::parse(&mut &file, &|offset, length| {
            offset.checked_add(length as u64).filter(|end| *end <= file_bytes)?;
            // SAFETY: the process runs this file's code, and could not bear a change to it either.
            let map = unsafe { memmap2::MmapOptions::new().offset(offset).len(length).map(&file) };
            Some(Bytes(Rc::new(map.ok()?)))
        })
    }

    /// The kernel's own library has no file, and is loaded whole.
    pub fn of_vdso(addresses: Range<u64>, memory: &Memory) -> Option<Self> {
        let bytes = memory.read(addresses.start, (addresses.end - addresses.start) as usize);
        Self::parse(&mut Cursor::new(&bytes), &|offset, length| {
            Some(Bytes(Rc::new(bytes.get(offset as usize..)?.get(..length)?.to_vec())))
        })
    }

    fn parse(file: &mut dyn Readable, part: &dyn Fn(u64, usize) -> Option<Bytes>) -> Option<Self> {
        let mut elf = ElfStream::<NativeEndian, _>::open_stream(file).ok()?;
        let first = elf.segments().iter().find(|segment| segment.p_type == abi::PT_LOAD)?;
        let first_address = first.p_vaddr.checked_sub(first.p_offset)?;
        let contents = |header: &SectionHeader| part(header.sh_offset, header.sh_size as usize);
        let [eh_frame, eh_frame_hdr] = [".eh_frame", ".eh_frame_hdr"].map(|name| {
            let header = elf.section_header_by_name(name).ok()??;
            let addresses = header.sh_addr..header.sh_addr.checked_add(header.sh_size)?;
            Some(Section { addresses, bytes: contents(header)? })
        });
        let symbols = [abi::SHT_SYMTAB, abi::SHT_DYNSYM].into_iter().filter_map(|kind| {
            let table = elf.section_headers().iter().find(|header| header.sh_type == kind)?;
            contents(table).zip(contents(elf.section_headers().get(table.sh_link as usize)?))
        });
        let symbols = symbols.collect();
        let build_id = build_id(&mut elf).unwrap_or_default();
        Some(Self { build_id, first_address, eh_frame, eh_frame_hdr, symbols })
    }

    /// The start and name of the function that holds an address. The nearest name is usually wrong.
    pub fn symbol_at(&self, address: u64) -> Option<(u64, &str)> {
        self.symbols.iter().find_map(|(table, strings)| {
            let symbols = SymbolTable::new(NativeEndian, Class::ELF64, table).into_iter();
            let covering = symbols.filter(|it| {
                it.st_symtype() == abi::STT_FUNC && address.wrapping_sub(it.st_value) < it.st_size
            });
            let strings = StringTable::new(strings);
            let named = covering
                .filter_map(|it| Some((it.st_value, strings.get(it.st_name as usize).ok()?)));
            // Of a function's aliases, the one that programs call it by.
            named.min_by_key(|(_, name)| (name.starts_with("__"), name.len()))
        })
    }

    /// The start of the unwind entry that covers an address. Stripping leaves those.
    pub fn entry_at(&self, address: u64) -> Option<u64> {
        entry_at(self.eh_frame.as_ref()?, self.eh_frame_hdr.as_ref()?, address)
    }
}

fn entry_at(entries: &Section, index: &Section, address: u64) -> Option<u64> {
    let bases = gimli::BaseAddresses::default()
        .set_eh_frame(entries.addresses.start)
        .set_eh_frame_hdr(index.addresses.start);
    let index = gimli::EhFrameHdr::new(&index.bytes, gimli::LittleEndian).parse(&bases, 8).ok()?;
    // gimli's own way from here overflows on an index that points before the entries.
    let place = index.table()?.lookup(address, &bases).ok()?.direct().ok()?;
    let offset = usize::try_from(place.checked_sub(entries.addresses.start)?).ok()?;
    let entry = gimli::EhFrame::new(&entries.bytes, gimli::LittleEndian)
        .fde_from_offset(&bases, offset.into(), gimli::EhFrame::cie_from_offset)
        .ok()?;
    entry.contains(address).then(|| entry.initial_address())
}

fn build_id(elf: &mut ElfStream<NativeEndian, &mut dyn Readable>) -> Option<String> {
    let header = *elf.section_header_by_name(".note.gnu.build-id").ok()??;
    elf.section_data_as_notes(&header).ok()?.find_map(|note| match note {
        Note::GnuBuildId(id) => Some(id.0.iter().map(|byte| format!("{byte:02x}")).collect()),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_that_points_before_the_entries_gives_none() {
        let section = |start, bytes: Vec<u8>| Section {
            addresses: start..start + bytes.len() as u64,
            bytes: Bytes(Rc::new(bytes)),
        };
        // Version 1 with numbers of 32 bits; where the entries are; and one row.
        let index = [0x0303_0301u32, 0x100, 1, 0x10, 0x20].map(u32::to_le_bytes).concat();
        assert_eq!(entry_at(&section(0x100, vec![0; 8]), &section(0x80, index), 0x10), None);
    }
}
