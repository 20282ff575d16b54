//! How other threads speak to the sampler's.

use crossbeam_channel::Sender;

use super::feed::{self, Feed, Subscriber};
use super::{PATIENCE, in_process};
use crate::analysis::Summary;
use crate::groups::Derived;
use crate::model::{Definition, Explanation};
use crate::run_watcher;
use crate::settings::{Reach, Setting, SettingError};

#[derive(Debug)]
pub enum Command {
    Change(Setting),
    /// A `record` or `listen` setting, with a caller who waits to hear how it went.
    ChangeOutput(Setting, Outcome),
    Mark(String),
    Define(Definition),
    /// See [`crate::builder::BatchBuilder::lose`].
    Lose {
        start_ns: u64,
        end_ns: u64,
        count: u64,
        cause: &'static str,
    },
    Window {
        surface: u32,
        size_px: [u32; 2],
    },
    Renderer {
        gl_renderer: String,
        gl_version: String,
    },
    /// Replaces the derived counters.
    Derive(Vec<Derived>),
    ResetStatistics(u64),
    Explained(Box<Explanation>),
    Subscribe(Subscriber),
    /// Closes the period now, rewrites the summary's file, and answers.
    Flush(Sender<Summary>),
    /// The app has come back to life.
    Rouse,
    /// The app reads the figures, so the sampler must not doze.
    KeepFiguresFresh,
    Stop,
}

/// Where the result of opening or closing an output goes: to the caller, or else to the log.
#[derive(Debug)]
pub struct Outcome(pub(super) Option<Sender<Result<(), String>>>);

impl Outcome {
    pub(super) fn unheard() -> Self {
        Self(None)
    }

    fn wait_for(ask: impl FnOnce(Self) -> Result<(), SettingError>) -> Result<(), SettingError> {
        let (sender, result) = crossbeam_channel::bounded(1);
        ask(Self(Some(sender)))?;
        let late = |_| Err("no answer yet from the disk or network; it may still happen".into());
        result.recv_timeout(PATIENCE).unwrap_or_else(late).map_err(SettingError)
    }

    pub(super) fn tell(self, result: Result<(), String>) {
        let was_heard = self.0.is_some_and(|caller| caller.try_send(result.clone()).is_ok());
        if !was_heard && let Err(error) = result {
            run_watcher::refuse(format_args!("{error}"));
        }
    }
}

#[derive(Clone)]
pub(super) struct Controls {
    pub commands: Sender<Command>,
    /// Whether this process is the app, and not a watcher of a whole device.
    pub in_app: bool,
}

impl Controls {
    pub fn send(&self, command: Command) -> Result<(), SettingError> {
        let busy = |_| SettingError("the sampler is busy; try again".into());
        self.commands.try_send(command).map_err(busy)
    }

    pub fn change(&self, setting: Setting) -> Result<(), SettingError> {
        if let (key, Reach::AtStart) = setting.key_and_reach() {
            return Err(SettingError(format!("{key} can only be set at the start")));
        }
        if matches!(setting, Setting::Record(_) | Setting::Listen(_)) {
            return Outcome::wait_for(|it| self.send(Command::ChangeOutput(setting, it)));
        }
        if self.in_app {
            in_process::apply(&setting);
        }
        self.send(Command::Change(setting))
    }

    pub fn subscribe(&self, max_queued_bytes: usize) -> Feed {
        self.enrol(feed::channel(max_queued_bytes))
    }

    pub fn enrol(&self, (subscriber, feed): (Subscriber, Feed)) -> Feed {
        let _ = self.commands.send_timeout(Command::Subscribe(subscriber), PATIENCE);
        feed
    }
}
