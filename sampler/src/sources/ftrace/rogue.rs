//! The events of PowerVR's own driver. The firmware's come late, with times of their own.

use super::super::alignment::Alignment;
use super::super::gpus::POWERVR;
use super::jobs::{Family, Jobs, Key, Ring};
use super::line::{Line, parse_seconds};
use super::owners::Owners;
use crate::model::Engine::{self, Compute, Renderer, Spm, Tiler, Transfer, TwoD};
use crate::model::{Table, WHOLE};

/// The ids of GPUs that have no DRM node, by the driver's number for them.
const ADDRESSES: [&str; 4] = ["pvr0", "pvr1", "pvr2", "pvr3"];

fn engine(work: &str) -> Option<Engine> {
    Some(match work {
        "TA" | "GEOM" | "TA3D" | "PMOOM_TAPAUSE" | "PMOOM_TARESUME" => Tiler,
        "3D" => Renderer,
        "3DSPM" => Spm,
        "CDM" => Compute,
        "TQ2D" | "TDM" | "TQTDM" => TwoD,
        "TQ3D" => Transfer,
        _ => return None,
    })
}

/// A job's context, its key, and its ring. `prefix` is that of the event's ids.
fn identify<'a>(line: &Line<'a>, prefix: &str, work: &'a str) -> Option<(u64, Key, Ring<'a>)> {
    let id = |name| line.field(&format!("{prefix}{name}"))?.parse::<u32>().ok().map(u64::from);
    let gpu = line.number("gpu").unwrap_or(0);
    let address = *ADDRESSES.get(usize::try_from(gpu).ok()?)?;
    let (context, engine) = (id("ctx_id")? | gpu << 32, engine(work)?);
    let key = (Family::Hardware, context | (engine as u64) << 40, id("int_id")?);
    let ring = Ring { driver: POWERVR, address: Some(address), name: work, engine };
    Some((context, key, ring))
}

#[derive(Default)]
pub(super) struct Rogue {
    /// The process that last used each context.
    owners: Table<u64, u32, 1024>,
    /// When each task began, on the firmware's clock.
    began_ns: Table<Key, u64, 256>,
    alignment: Alignment,
}

impl Rogue {
    pub fn take(&mut self, line: &Line<'_>, owners: &mut Owners, jobs: &mut Jobs) -> Option<()> {
        match line.event {
            "rogue_job_enqueue" => {
                let (context, key, ring) = identify(line, "", line.field("kick_type")?)?;
                let owner = owners.of(line);
                self.owners.set(context, &owner);
                jobs.queue(key, ring, owner, line.time_ns);
            }
            "rogue_sched_switch" => {
                let (context, key, ring) = identify(line, "next_", line.field("work_type")?)?;
                let own_ns = parse_seconds(line.field("ts")?)?;
                self.alignment.observe(line.time_ns, std::iter::once(own_ns as i64));
                let time_ns = own_ns.saturating_add_signed(self.alignment.offset_ns());
                if line.field("switch_type")? == "begin" {
                    let job = jobs.run(key, ring, time_ns)?;
                    job.owner = self.owners.get(&context).copied().unwrap_or(WHOLE);
                    self.began_ns.set(key, &own_ns);
                } else {
                    // Both ends get the same offset, though it may have changed in between.
                    let began_ns = self.began_ns.get(&key)?;
                    jobs.get(key)?.run_ns =
                        Some(began_ns.saturating_add_signed(self.alignment.offset_ns()));
                    jobs.finish(key, time_ns);
                }
            }
            _ => return None,
        }
        Some(())
    }
}

/// How many events the driver itself says that it lost.
pub(super) fn parse_loss(line: &Line<'_>) -> Option<u64> {
    let ordinal = |key| line.field(key)?.parse::<u32>().ok();
    let gap = || Some(ordinal("curr_ordinal")?.wrapping_sub(ordinal("last_ordinal")?));
    (line.event == "rogue_events_lost").then(|| gap().unwrap_or(0).saturating_sub(1).max(1).into())
}
