//! Which counters give our figures on each GPU. The ids, indices and equations are from the
//! database in Arm's libGPUCounters (copyright Arm Limited, MIT licence).

use crate::model::Engine::{self, Compute, Gpu, Renderer, Tiler};

/// An engine, the front end's counter of the cycles in which it had work queued, and the counter
/// of those in which that work waited for a core.
pub(super) type Queue = (Engine, u8, Option<u8>);

/// `L2_EXT_READ_BEATS` and `L2_EXT_WRITE_BEATS`, in each memory block of every GPU.
pub(super) const BEATS: [u8; 2] = [32, 47];

/// `GPU_ACTIVE`, `JS0_ACTIVE` and `JS1_ACTIVE`.
const JOB_MANAGER: &[Queue] = &[(Gpu, 6, None), (Renderer, 10, None), (Tiler, 18, None)];
/// `GPU_ACTIVE`, then each `ITER_*_ACTIVE` with its `ITER_*_READY_BLOCKED`.
const G710: &[Queue] =
    &[(Gpu, 4, None), (Renderer, 32, Some(38)), (Tiler, 16, Some(22)), (Compute, 24, Some(30))];
/// Its `GPU_ACTIVE` also counts some idle cycles, so the total is `GPU_ITER_ACTIVE`.
const G715: &[Queue] = &[(Gpu, 6, None), G710[1], G710[2], G710[3]];
const G725: &[Queue] =
    &[(Gpu, 4, None), (Renderer, 48, Some(54)), (Tiler, 64, Some(70)), (Compute, 32, Some(38))];

/// An architecture's number, its products' numbers, and their queues.
const FAMILIES: &[(u8, &[u8], &[Queue])] = &[
    (6, &[0, 1], JOB_MANAGER),             // G71, G72
    (7, &[0, 1, 2, 3], JOB_MANAGER),       // G51, G76, G52, G31
    (9, &[0, 1, 2, 3, 4, 5], JOB_MANAGER), // G77, G57, G78, G57, G68, G78AE
    (10, &[2, 3, 4, 7], G710),             // G710, G510, G310, G610
    (11, &[2, 3], G715),                   // G715, G615
    (12, &[0, 1], G710),                   // G720, G620
    (13, &[0, 1], G725),                   // G725, G625
    (14, &[0, 1, 3], G725),                // G1
    (15, &[0, 1, 3, 5], G725),             // G2
];

#[derive(Clone, Copy)]
pub(super) struct Product {
    pub architecture: u8,
    pub queues: &'static [Queue],
}

impl Product {
    /// From the register `GPU_ID`.
    pub fn find(gpu_id: u64) -> Option<Self> {
        /// It is older than the scheme, by which it would read as architecture 6.
        const T600: u64 = 0x6956;
        let (architecture, product) = match gpu_id >> 28 & 0xf {
            _ if gpu_id >> 16 == T600 => return None,
            // The mark of the register's 64-bit form.
            0xf => ((gpu_id >> 56) as u8, (gpu_id >> 32) as u8),
            architecture => (architecture as u8, (gpu_id >> 16 & 0xf) as u8),
        };
        let family = FAMILIES.iter().find(|it| it.0 == architecture && it.1.contains(&product))?;
        Some(Self { architecture, queues: family.2 })
    }

    /// The counters to switch on in the front end and in each memory block, a bit for each.
    pub fn masks(self) -> [u128; 2] {
        /// The driver blanks a block's header unless it is asked for.
        const HEADER: u128 = 0xf;
        let with = |mask: u128, index: u8| mask | 1 << index;
        let front_end = self.queues.iter().flat_map(|it| [Some(it.1), it.2]).flatten();
        [front_end.fold(HEADER, with), BEATS.into_iter().fold(HEADER, with)]
    }
}
