//! Named spans of GPU time, from a bounded pool of timer queries that is never waited for.

use std::collections::VecDeque;

use tilescope_sampler::model::MAX_DEPTH;
use tilescope_sampler::recording;
use tilescope_sampler::{clock, warn_once};

use super::context::Gl;
use super::functions::{Driver, Symbols};
use super::timer::{Fence, Timer};
use crate::gpu_ledger::{
    Absence, Label, Ledger, NO_RESULT, OVERDUE_NS, POOL_FULL, STALLED, Status,
};

/// Blocks that may wait for their results at once.
const MAX_BLOCKS: usize = 256;
/// Asking panfrost whether a result is there waits for it. With no fence to ask instead, a block
/// is left alone for more frames than a driver queues.
const FRAMES_IN_FLIGHT: u64 = 4;

const DISJOINT: &str = "the GPU's clock was disturbed, as by a change of frequency";
const UNENDED: &str = "a GPU block was not ended before the next begin_frame";
const HOST_QUERY: Absence = Absence {
    why: "the app has its own elapsed-time query open, and this driver has no timestamps",
    remedy: "end that query before the GPU block",
};
const NO_CONTEXT: Absence =
    Absence { why: "no usable GL context is current", remedy: "see the warning in the log" };

#[derive(Default)]
pub(super) struct GpuBlocks {
    /// Open blocks, measured or not.
    depth: usize,
    ledger: Ledger,
    /// Made for the first block.
    pool: Option<Result<Pool, Absence>>,
}

impl GpuBlocks {
    /// Returns whether the block is to be measured, by [`Self::begin`].
    pub fn open(&mut self) -> bool {
        self.depth = self.depth.saturating_add(1);
        self.ledger.admits()
    }

    pub fn begin(&mut self, gl: Option<&Gl>, symbols: &Symbols, name: &str) {
        let Self { depth, ledger, pool } = self;
        let Some(gl) = gl else { return ledger.set_status(Err(NO_CONTEXT)) };
        let new = || {
            // SAFETY: the owner of the overlay has promised this.
            let driver = unsafe { Driver::query(symbols) }.ok_or(NO_CONTEXT)?;
            Timer::new(gl, &driver).map(Pool::new)
        };
        match pool.get_or_insert_with(new) {
            Ok(pool) => pool.begin(gl, name, *depth - 1, ledger),
            Err(absence) => ledger.set_status(Err(*absence)),
        }
    }

    pub fn end(&mut self, gl: Option<&Gl>) {
        let Some(depth) = self.depth.checked_sub(1) else {
            return warn_once!("end_gpu_block was called with no GPU block open");
        };
        self.depth = depth;
        if let (Some(gl), Some(Ok(pool))) = (gl, &mut self.pool) {
            pool.end(gl, depth, &mut self.ledger);
        }
    }

    /// Records the blocks whose results have come. Called once a frame.
    pub fn collect(&mut self, gl: Option<&Gl>) {
        self.depth = 0;
        if !recording::is_sampling() {
            return;
        }
        if let (Some(gl), Some(Ok(pool))) = (gl, &mut self.pool) {
            pool.collect(gl, &mut self.ledger);
        }
        self.ledger.report(clock::now_ns());
    }

    /// Queries belong to one context, and fences to its whole share group.
    pub fn delete(&mut self, gl: &Gl, is_own_context: bool) {
        let Some(Ok(pool)) = self.pool.take() else { return };
        for block in pool.open.into_iter().chain(pool.pending).chain(pool.spare) {
            block.fence.inspect(|fence| fence.delete(gl));
            if is_own_context {
                pool.timer.delete_queries(block.queries);
            }
        }
    }
}

#[derive(Default)]
struct Block {
    label: Label,
    depth: usize,
    queries: [u32; 2],
    /// The GPU's clock when the block was begun, and ours before and after reading it.
    clocks: Option<(u64, [u64; 2])>,
    fence: Option<Fence>,
    frame: u64,
    /// Why its result is to be thrown away.
    flaw: Option<&'static str>,
}

struct Pool {
    timer: Timer,
    open: Vec<Block>,
    /// In the order in which they ended, which is that of their results.
    pending: VecDeque<Block>,
    spare: Vec<Block>,
    arrived: Vec<(Block, [u64; 2])>,
    frame: u64,
    previous_end_ns: u64,
}

impl Pool {
    fn new(timer: Timer) -> Self {
        let (open, pending, spare, arrived) = Default::default();
        Self { timer, open, pending, spare, arrived, frame: 0, previous_end_ns: 0 }
    }

    fn working(&self) -> Status {
        Ok(match self.timer.has_timestamps {
            true => "GL timestamps, with a flush at each end of a block",
            false => {
                "GL elapsed-time queries: outermost blocks only, and their starts are estimates"
            }
        })
    }

    fn begin(&mut self, gl: &Gl, name: &str, depth: usize, ledger: &mut Ledger) {
        ledger.assume(self.working());
        let now_ns = clock::now_ns();
        if !self.timer.has_timestamps {
            if !self.open.is_empty() {
                return;
            }
            if self.timer.open_query() != 0 {
                ledger.set_status(Err(HOST_QUERY));
                return ledger.lose(HOST_QUERY.why, [now_ns; 2]);
            }
        }
        if self.open.len() + self.pending.len() == MAX_BLOCKS || depth >= MAX_DEPTH as usize {
            return ledger.lose(POOL_FULL, [now_ns; 2]);
        }
        let new = || Block { queries: self.timer.new_queries(gl), ..Block::default() };
        let mut block = self.spare.pop().unwrap_or_else(new);
        block.label.set(name, depth, now_ns);
        block.clocks = self.timer.gpu_now_ns(gl).map(|gpu_ns| (gpu_ns, [now_ns, clock::now_ns()]));
        self.timer.begin(block.queries);
        self.open.push(Block { depth, flaw: None, ..block });
    }

    fn end(&mut self, gl: &Gl, depth: usize, ledger: &mut Ledger) {
        let Some(block) = self.open.pop_if(|block| block.depth == depth) else { return };
        if !self.timer.has_timestamps && self.timer.open_query() != block.queries[1] {
            // The app ended our query in place of its own, and any that runs now is the app's.
            ledger.lose(HOST_QUERY.why, [block.label.issued_ns, clock::now_ns()]);
            return self.spare.push(block);
        }
        let fence = self.timer.end(gl, block.queries);
        self.pending.push_back(Block { fence, frame: self.frame, ..block });
    }

    fn collect(&mut self, gl: &Gl, ledger: &mut Ledger) {
        while let Some(block) = self.open.last_mut() {
            block.flaw = Some(UNENDED);
            let depth = block.depth;
            self.end(gl, depth, ledger);
        }
        self.frame += 1;
        if self.pending.is_empty() || self.timer.has_query_buffer_bound(gl) {
            return;
        }
        self.take_results(gl, ledger);
        // The flag is read after the results, so that it covers all of their time.
        let is_disjoint = self.timer.take_disjoint_flag(gl);
        if is_disjoint {
            self.pending.iter_mut().for_each(|block| block.flaw = Some(DISJOINT));
        }
        let (now_ns, working) = (clock::now_ns(), self.working());
        for (block, times) in self.arrived.drain(..) {
            ledger.set_status(working);
            if let Some(flaw) = block.flaw.or(is_disjoint.then_some(DISJOINT)) {
                ledger.lose(flaw, [block.label.issued_ns, now_ns]);
            } else if self.timer.has_timestamps {
                if let Some((gpu_ns, ours_ns)) = block.clocks {
                    ledger.synchronise(gpu_ns, ours_ns);
                }
                ledger.record_between(&block.label, times, now_ns);
            } else if let Some(end_ns) =
                ledger.record_lasting(&block.label, times[1], self.previous_end_ns, now_ns)
            {
                self.previous_end_ns = end_ns;
            }
            self.spare.push(block);
        }
    }

    fn take_results(&mut self, gl: &Gl, ledger: &mut Ledger) {
        let now_ns = clock::now_ns();
        while let Some(block) = self.pending.front() {
            let is_done = match block.fence {
                Some(fence) => fence.is_signalled(gl),
                None => self.frame >= block.frame + FRAMES_IN_FLIGHT,
            };
            let times = if is_done { self.timer.result(block.queries) } else { None };
            let is_overdue = times.is_none() && now_ns > block.label.issued_ns + OVERDUE_NS;
            if is_overdue && (is_done || block.fence.is_some()) {
                ledger.set_status(Err(STALLED));
            }
            // Deleting a query that the GPU has yet to reach may wait for it.
            let is_over = times.is_some() || is_overdue && is_done;
            let Some(mut block) = self.pending.pop_front_if(|_| is_over) else { return };
            block.fence.take().inspect(|fence| fence.delete(gl));
            match times {
                Some(times) => self.arrived.push((block, times)),
                None => {
                    ledger.lose(NO_RESULT, [block.label.issued_ns, now_ns]);
                    self.timer.delete_queries(block.queries);
                }
            }
        }
    }
}
