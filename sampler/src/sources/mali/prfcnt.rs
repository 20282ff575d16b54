//! The new interface, `kinstr_prfcnt`. A sample is a list of items that say where its blocks are.

use std::io;

use super::counts::Counts;
use super::ioctl::{self, Mapping};
use super::products::Product;
use crate::os::Descriptor;

// An item starts with 16 bits of type and 16 of version. These are all of version 0.
const END: u64 = 0;
const MODE: u64 = 0x1000;
const ENABLE: u64 = 0x1001;
const TIMES: u64 = 0x2000;
const CLOCKS: u64 = 0x2001;
const BLOCK: u64 = 0x2002;
const ITEM_HEADER_BYTES: u64 = 8;

const MANUAL: u64 = 0;
const START: u64 = 1;
const SAMPLE: u64 = 3;
const FRONT_END: u64 = 0;
const MEMORY: u64 = 2;

/// A sample's flag. That for overflow only means that the sample is longer, as its times show.
const ERROR: u64 = 1 << 30;
// The states that a block has been in. Early drivers give none.
const ON: u64 = 1 << 0;
const OFF: u64 = 1 << 1;
const UNAVAILABLE: u64 = 1 << 3;
const PROTECTED: u64 = 1 << 5;

const FAILED: &str = "the driver could not take a sample, as happens when the GPU is reset";
const HIDDEN: &str = "the GPU ran protected content or another virtual machine's work, uncounted";

pub(super) struct Prfcnt {
    reader: Descriptor,
    mapping: Mapping,
    item_bytes: usize,
}

impl Prfcnt {
    pub fn open(node: &Descriptor, product: Product) -> io::Result<Self> {
        let enable = |block, mask: u128| [ENABLE, block, mask as u64, (mask >> 64) as u64];
        let [front_end, memory] = product.masks();
        let items =
            [[MODE, MANUAL, 0, 0], enable(FRONT_END, front_end), enable(MEMORY, memory), [END; 4]];
        let (reader, item_bytes, mapping_bytes) = ioctl::open_prfcnt(node, &items)?;
        let mapping = Mapping::new(&reader, mapping_bytes)?;
        ioctl::PRFCNT_COMMAND.call(&reader, [START, 0])?;
        Ok(Self { reader, mapping, item_bytes: item_bytes.max(ITEM_HEADER_BYTES as usize) })
    }

    pub fn sample(&self, product: Product, counts: &mut Counts) -> io::Result<()> {
        ioctl::PRFCNT_COMMAND.call(&self.reader, [SAMPLE, 0])?;
        let sample @ [_, offset] = ioctl::PRFCNT_GET.call(&self.reader, [0; 2])?;
        self.read(offset, product, counts)?;
        ioctl::PRFCNT_PUT.call(&self.reader, sample).map(drop)
    }

    fn read(&self, mut item: u64, product: Product, counts: &mut Counts) -> io::Result<()> {
        let (short, long) = (|at| self.mapping.number::<4>(at), |at| self.mapping.number::<8>(at));
        let (mut has_front_end, mut has_memory, mut clock_cycles) = (false, false, 0);
        loop {
            let (kind, body) = (short(item)?, item + ITEM_HEADER_BYTES);
            match kind {
                END => break,
                TIMES => {
                    let length_ns = long(body + 8)?.saturating_sub(long(body)?);
                    counts.window_ns = counts.window_ns.saturating_add(length_ns);
                    if short(body + 32)? & ERROR != 0 {
                        counts.fault = Some(FAILED);
                    }
                }
                // The first of the clocks is the front end's.
                CLOCKS if short(body)? > 0 => clock_cycles = long(body + 8)?,
                BLOCK => {
                    let (states, values) = (short(body + 4)?, short(body + 8)?);
                    let block = |index| long(values + index * 8);
                    match short(body)? & 0xff {
                        FRONT_END => {
                            has_front_end = true;
                            counts.add_front_end(product.queues, &block)?;
                            counts.may_have_slept |= states & (ON | OFF) != ON;
                            if states & (UNAVAILABLE | PROTECTED) != 0 {
                                counts.fault = Some(HIDDEN);
                            }
                        }
                        MEMORY => {
                            has_memory = true;
                            counts.add_memory(&block)?;
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
            item += self.item_bytes as u64;
        }
        counts.clock_cycles = counts.clock_cycles.saturating_add(clock_cycles);
        counts.may_have_slept |= clock_cycles == 0;
        let unknown = || io::Error::new(io::ErrorKind::InvalidData, "samples have an unknown form");
        (has_front_end && has_memory).then_some(()).ok_or_else(unknown)
    }
}
