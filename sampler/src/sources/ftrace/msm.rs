//! Adreno's events under the msm driver, which carry the GPU's own times.

use super::jobs::{Family, Jobs, Ring};
use super::line::Line;
use super::owners::Owners;
use crate::model::{Engine, Table};

const RING: Ring<'_> = Ring { driver: "msm", address: None, name: "submit", engine: Engine::Gpu };
const NS_PER_TICK: f64 = 1e9 / 19.2e6;

#[derive(Default)]
pub(super) struct Msm {
    /// Each job's owner, and when it was submitted.
    submissions: Table<u64, (u32, u64), 1024>,
    /// The GPU's clock as each job was handed over.
    flush_ticks: Table<u64, u64, 1024>,
}

impl Msm {
    pub fn take(&mut self, line: &Line<'_>, owners: &mut Owners, jobs: &mut Jobs) -> Option<()> {
        let step = line.event.strip_prefix("msm_gpu_submit")?;
        let id = line.number("id")?;
        let key = (Family::Hardware, u64::MAX, id);
        match step {
            "" => _ = self.submissions.set(id, &(owners.of(line), line.time_ns)),
            "_flush" => {
                if let Some(&(owner, time_ns)) = self.submissions.get(&id) {
                    jobs.queue(key, RING, owner, time_ns);
                }
                jobs.run(key, RING, line.time_ns);
                self.flush_ticks.set(id, &line.number("ticks")?);
            }
            // Adrenos before the 6xx tell of no flush, so the scheduler's events are better.
            "_retired" if jobs.get(key).is_none() => {
                let (key, &(owner, time_ns)) =
                    ((Family::Driver, 0, id), self.submissions.get(&id)?);
                jobs.queue(key, RING, owner, time_ns);
                jobs.run(key, RING, time_ns);
                jobs.finish(key, line.time_ns);
            }
            "_retired" => {
                let job = jobs.get(key)?;
                let timed = |flush_ns: u64| {
                    let elapsed_ns = line.number("elapsed").filter(|ns| *ns > 0)?;
                    let ticks = line.number("start")?.checked_sub(*self.flush_ticks.get(&id)?)?;
                    let start_ns =
                        flush_ns.saturating_add((ticks as f64 * NS_PER_TICK).round() as u64);
                    let start_ns = start_ns.min(line.time_ns.checked_sub(elapsed_ns)?);
                    Some((start_ns, start_ns + elapsed_ns))
                };
                let flush_ns = job.run_ns?;
                let (start_ns, end_ns) = timed(flush_ns).unwrap_or((flush_ns, line.time_ns));
                job.run_ns = Some(start_ns);
                jobs.finish(key, end_ns);
            }
            _ => return None,
        }
        Some(())
    }
}
