//! What the watcher of late frames reads: a thread's wait, the list of mappings, symbols and modules.

#![no_main]
#![allow(dead_code)]

#[path = "../../../sampler/src/stacks"]
mod stacks {
    pub mod calls;
    #[path = "unwinding/image.rs"]
    pub mod image;
    #[path = "unwinding/mappings.rs"]
    pub mod mappings;
    pub mod memory;
}

use std::hint::black_box;

use stacks::calls::Wait;
use stacks::image::Image;
use stacks::memory::Memory;
use tilescope_sampler::os;

/// The kernel's own library is a small and whole module.
fn write_seed() {
    let Some(corpus) = std::env::var_os("TILESCOPE_FUZZ_CORPUS") else { return };
    let list = std::fs::read_to_string("/proc/self/maps").unwrap();
    let vdso = stacks::mappings::parse_mappings(&list).into_iter().find(|it| it.path == "[vdso]");
    let addresses = vdso.unwrap().addresses;
    let bytes = Memory::open().unwrap().read(addresses.start, addresses.count());
    std::fs::write(std::path::Path::new(&corpus).join("seed-vdso"), bytes).unwrap();
}

libfuzzer_sys::fuzz_target!(init: write_seed(), |bytes: &[u8]| {
    let (text, memory) = (String::from_utf8_lossy(bytes), Memory::open().unwrap());
    black_box(stacks::mappings::parse_mappings(&text));
    // A module's string table gives longer ones, but they are too slow to fuzz.
    black_box((text.len() < 512).then(|| tilescope_sampler::stacks::demangle(&text)));
    if let Some(wait) = Wait::parse(&text) {
        black_box((wait.name(), wait.file(&memory), wait.has_signal_mask(&memory), wait.holder(&memory)));
    }
    let start = bytes.as_ptr().addr() as u64;
    if let Some(image) = Image::of_vdso(start..start + bytes.len() as u64, &memory) {
        for address in [0, 0x700, 0x900, 0xc00, u64::MAX] {
            black_box((image.symbol_at(address), image.entry_at(address)));
        }
    }
});
