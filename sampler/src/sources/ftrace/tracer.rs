//! Lines of a trace in, spans and loads out. It serves a live trace and a saved one alike.

use std::sync::Arc;

use super::super::{Context, Report};
use super::broadcom::Broadcom;
use super::jobs::Jobs;
use super::line::{self, Line};
use super::msm::Msm;
use super::rogue::{self, Rogue};
use super::scheduler::Scheduler;
use crate::model::{Definition, Table};

/// No event that is of use is longer.
pub(super) const MAX_LINE_BYTES: usize = 4096;

/// Finds the process of the thread that submitted a job.
#[derive(Default)]
pub(super) struct Owners {
    /// Where to ask, if the trace is of this machine.
    context: Option<Context>,
    names: Table<u32, Arc<str>, 1024>,
    definitions: Vec<Definition>,
}

impl Owners {
    pub fn of(&mut self, line: &Line<'_>) -> u32 {
        if let Some(context) = &self.context {
            let listed = || {
                let status = context.read(format!("proc/{}/status", line.tid)).ok()?;
                status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()
            };
            return line.tgid.or_else(listed).unwrap_or(line.tid);
        }
        // A process is named after its main thread, or else after the first that submits.
        let pid = line.tgid.unwrap_or(line.tid);
        if (pid == line.tid || !self.names.contains_key(&pid))
            && self.names.set(pid, &line.task.into())
        {
            self.definitions.push(Definition::Process(pid, line.task.into()));
        }
        pid
    }
}

#[derive(Default)]
pub(super) struct Tracer {
    pub jobs: Jobs,
    owners: Owners,
    scheduler: Scheduler,
    broadcom: Broadcom,
    msm: Msm,
    rogue: Rogue,
    latest_ns: u64,
}

impl Tracer {
    pub fn new(jobs: Jobs, context: Option<Context>) -> Self {
        Self { jobs, owners: Owners { context, ..Owners::default() }, ..Self::default() }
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
