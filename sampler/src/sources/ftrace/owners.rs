use std::sync::Arc;

use super::super::Context;
use super::line::Line;
use crate::model::{Definition, Table};

/// Finds the process of the thread that submitted a job.
#[derive(Default)]
pub(super) struct Owners {
    /// Where to ask, if the trace is of this machine.
    context: Option<Context>,
    names: Table<u32, Arc<str>, 1024>,
    pub definitions: Vec<Definition>,
}

impl Owners {
    pub fn new(context: Option<Context>) -> Self {
        Self { context, ..Self::default() }
    }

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
