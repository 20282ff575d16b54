//! The old interface. A sample is a run of blocks of 64 counters, each of 32 bits.

use std::io;

use super::counts::Counts;
use super::ioctl::{self, Mapping};
use super::products::Product;
use crate::os::Descriptor;

const BLOCK_BYTES: u64 = 64 * 4;
/// The front end and the tiler come first. The shader cores come last, so holes among them do not
/// move what we read.
const FIRST_MEMORY_BLOCK: u64 = 2;

pub(super) struct Vinstr {
    reader: Descriptor,
    mapping: Mapping,
    l2_slices: u64,
    last_sample_ns: u64,
}

impl Vinstr {
    pub fn open(node: &Descriptor, product: Product, l2_slices: u64) -> io::Result<Self> {
        let in_fours =
            |mask: u128| (0..16).map(move |it| u32::from(mask >> (4 * it) & 0xf != 0) << it);
        let [front_end, memory] = product.masks().map(|mask| in_fours(mask).sum());
        // One buffer will do, as each sample is handed back before the next is asked for.
        let reader = ioctl::open_vinstr(node, [1, front_end, 0, 0, memory])?;
        let mapping = Mapping::new(&reader, ioctl::VINSTR_BUFFER_BYTES.call(&reader, 0)? as usize)?;
        Ok(Self { reader, mapping, l2_slices, last_sample_ns: 0 })
    }

    pub fn sample(&mut self, product: Product, counts: &mut Counts) -> io::Result<()> {
        ioctl::VINSTR_DUMP.call(&self.reader, 0)?;
        let sample @ [time_ns, _] = ioctl::VINSTR_GET.call(&self.reader, [0; 2])?;
        let start_ns = std::mem::replace(&mut self.last_sample_ns, time_ns);
        counts.window_ns = counts.window_ns.saturating_add(time_ns.saturating_sub(start_ns));
        counts.may_have_slept = true;
        let value = |block, index| self.mapping.number::<4>(block * BLOCK_BYTES + index * 4);
        counts.add_front_end(product.queues, &|index| value(0, index))?;
        for slice in 0..self.l2_slices {
            counts.add_memory(&|index| value(FIRST_MEMORY_BLOCK + slice, index))?;
        }
        ioctl::VINSTR_PUT.call(&self.reader, sample).map(drop)
    }
}
