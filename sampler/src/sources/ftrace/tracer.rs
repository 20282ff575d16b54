//! Lines of a trace in, spans and loads out. It serves a live trace and a saved one alike.

use super::super::{Context, Report};
use super::NAMELESS;
use super::broadcom::Broadcom;
use super::jobs::Jobs;
use super::line::{self, Line};
use super::msm::Msm;
use super::owners::Owners;
use super::rogue::{self, Rogue};
use super::scheduler::Scheduler;

/// No event that is of use is longer.
pub(super) const MAX_LINE_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Tracer {
    pub jobs: Jobs,
    pub has_nameless_jobs: bool,
    owners: Owners,
    scheduler: Scheduler,
    broadcom: Broadcom,
    msm: Msm,
    rogue: Rogue,
    latest_ns: u64,
}

impl Tracer {
    pub fn new(jobs: Jobs, context: Option<Context>) -> Self {
        Self { jobs, owners: Owners::new(context), ..Self::default() }
    }

    /// Anything but an event of a GPU's, or a note of a loss, is passed over.
    pub fn take(&mut self, text: &str) {
        let line = Line::parse(text);
        self.latest_ns = line.map_or(self.latest_ns, |line| line.time_ns);
        if let Some(count) =
            line.map_or_else(|| line::parse_loss(text), |it| rogue::parse_loss(&it))
        {
            self.broadcom.forget();
            // The loss lies between the last event and the next.
            return self.jobs.events_were_lost(count, self.latest_ns + 1);
        }
        let Some(line) = &line else { return };
        let (owners, jobs) = (&mut self.owners, &mut self.jobs);
        // Older events name a job by its address, and until the kernel can hash that, all alike.
        if line.event.starts_with("drm_") && line.payload.contains("ptrval") {
            self.has_nameless_jobs = true;
            return jobs.spoil(line.time_ns, NAMELESS);
        }
        let _ = (self.scheduler.take(line, owners, jobs))
            .or_else(|| self.broadcom.take(line, owners, jobs))
            .or_else(|| self.msm.take(line, owners, jobs))
            .or_else(|| self.rogue.take(line, owners, jobs));
    }

    pub fn report(&mut self, is_final: bool, report: &mut Report) {
        report.definitions.append(&mut self.owners.definitions);
        self.jobs.report(is_final, report);
    }
}
