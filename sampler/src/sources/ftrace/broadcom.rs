//! The events of v3d and vc4. Their submissions carry no number, so owners are matched by the
//! address of the render list where there is one, and otherwise by order.

use std::collections::VecDeque;

use super::jobs::{Family, Jobs, Key, Ring};
use super::line::Line;
use super::owners::Owners;
use crate::clock::SECOND_NS;
use crate::model::Engine::{self, Compute, Renderer, Tiler, Transfer};
use crate::model::SpanKind;

const MAX_SUBMISSIONS: usize = 256;
/// An older submission was refused by the driver, and would be taken for later ones.
const MAX_WAIT_NS: u64 = 2 * SECOND_NS;

#[derive(Clone, Copy, PartialEq)]
enum Queue {
    Bin,
    Render,
    Dispatch,
    Convert,
    CacheClean,
}

impl Queue {
    fn ring(self, driver: &str) -> Ring<'_> {
        const RINGS: [(&str, Engine); 5] = [
            ("bin", Tiler),
            ("render", Renderer),
            ("csd", Compute),
            ("tfu", Transfer),
            ("cache_clean", Transfer),
        ];
        let (name, engine) = RINGS[self as usize];
        Ring { driver, address: None, name, engine }
    }

    /// Counted down from the top, to stay clear of fence contexts.
    fn key(self, line: &Line<'_>) -> Key {
        (Family::Driver, u64::MAX - self as u64, line.number("seqno").unwrap_or(0))
    }
}

struct Submission {
    /// The queue that it waits for.
    queue: Queue,
    render_list: Option<String>,
    owner: u32,
    time_ns: u64,
}

#[derive(Default)]
pub(super) struct Broadcom {
    submissions: VecDeque<Submission>,
    /// The cache is cleaned on behalf of the job that ran last.
    last_owner: u32,
}

impl Broadcom {
    pub fn take(&mut self, line: &Line<'_>, owners: &mut Owners, jobs: &mut Jobs) -> Option<()> {
        let (driver, event) =
            line.event.split_once('_').filter(|it| ["v3d", "vc4"].contains(&it.0))?;
        let is_render = line.words().any(|word| word == "RCL");
        let mut finish = |queue: Queue| jobs.finish(queue.key(line), line.time_ns);
        match event {
            "bcl_irq" | "bcl_end_irq" => finish(Queue::Bin),
            "rcl_irq" | "rcl_end_irq" => finish(Queue::Render),
            "csd_irq" => finish(Queue::Dispatch),
            "tfu_irq" => finish(Queue::Convert),
            "cache_clean_end" => finish(Queue::CacheClean),
            "submit_cl_ioctl" => self.submit(Queue::Bin, driver, line, owners.of(line), jobs),
            "submit_csd_ioctl" => self.submit(Queue::Dispatch, driver, line, owners.of(line), jobs),
            "submit_tfu_ioctl" => self.submit(Queue::Convert, driver, line, owners.of(line), jobs),
            "submit_cl" if is_render => self.run(Queue::Render, driver, line, jobs),
            "submit_cl" => self.run(Queue::Bin, driver, line, jobs),
            "submit_csd" => self.run(Queue::Dispatch, driver, line, jobs),
            "submit_tfu" => self.run(Queue::Convert, driver, line, jobs),
            "cache_clean_begin" => {
                let queue = Queue::CacheClean;
                jobs.run(queue.key(line), queue.ring(driver), line.time_ns)?.owner =
                    self.last_owner;
            }
            _ => return None,
        }
        Some(())
    }

    fn submit(&mut self, queue: Queue, driver: &str, line: &Line<'_>, owner: u32, jobs: &mut Jobs) {
        if self.submissions.len() == MAX_SUBMISSIONS {
            self.submissions.pop_front();
        }
        let (render_list, time_ns) = (list_range(line).map(str::to_owned), line.time_ns);
        self.submissions.push_back(Submission { queue, render_list, owner, time_ns });
        jobs.instant(SpanKind::Enqueue, Family::Driver, queue.ring(driver), owner, time_ns);
    }

    fn run(&mut self, queue: Queue, driver: &str, line: &Line<'_>, jobs: &mut Jobs) {
        self.submissions.retain(|it| it.time_ns + MAX_WAIT_NS > line.time_ns);
        let waiting_for = |queue| self.submissions.iter().position(|it| it.queue == queue);
        let same_list = |it: &Submission| it.render_list.as_deref() == list_range(line);
        let index = match queue {
            // A job that only clears has no binning.
            Queue::Render => (self.submissions.iter().position(same_list))
                .or_else(|| waiting_for(Queue::Render))
                .or_else(|| waiting_for(Queue::Bin)),
            _ => waiting_for(queue),
        };
        let (key, ring) = (queue.key(line), queue.ring(driver));
        if let Some(index) = index {
            let submission = &mut self.submissions[index];
            jobs.queue_quietly(key, ring, submission.owner, submission.time_ns);
            if queue == Queue::Bin {
                submission.queue = Queue::Render;
            } else {
                self.last_owner = submission.owner;
                self.submissions.remove(index);
            }
        }
        jobs.run(key, ring, line.time_ns);
    }

    pub fn forget(&mut self) {
        *self = Self::default();
    }
}

fn list_range<'a>(line: &Line<'a>) -> Option<&'a str> {
    line.words().find(|word| word.contains(".."))
}
