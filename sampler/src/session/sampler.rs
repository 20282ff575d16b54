//! The handle on a sampler thread.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arc_swap::ArcSwap;
use crossbeam_channel::Receiver;

use super::PATIENCE;
use super::controls::{Command, Controls};
use super::feed::{self, Feed};
use super::requests::{self, Peer};
use super::worker::{Start, Worker};
use crate::analysis::{Figures, Summary};
use crate::model::Request;
use crate::recording::Backlog;
use crate::settings::{Setting, SettingError};
use crate::sources::{self, SourceEntry};
use crate::{clock, os};

pub struct Options {
    pub settings: Vec<Setting>,
    /// Whether this process is the app. Only one such sampler runs at a time, as it owns the rings.
    pub in_app: bool,
    pub sources: Vec<SourceEntry>,
}

impl Default for Options {
    fn default() -> Self {
        Self { settings: Vec::new(), in_app: false, sources: sources::all() }
    }
}

/// Dropping it stops the thread.
pub struct Sampler {
    controls: Controls,
    figures: Arc<ArcSwap<Figures>>,
    are_figures_read: AtomicBool,
    /// Disconnects when the thread has finished.
    finished: Receiver<()>,
}

impl Sampler {
    /// Does not wait for the thread. What is recorded from now on is kept for it.
    pub fn start(Options { settings, in_app, sources }: Options) -> io::Result<Self> {
        let (commands, inbox) = crossbeam_channel::bounded(256);
        let (running, finished) = crossbeam_channel::bounded::<()>(0);
        let (controls, figures) = (Controls { commands, in_app }, Arc::new(ArcSwap::default()));
        let start = Start {
            time_ns: clock::now_ns(),
            backlog: in_app.then(Backlog::note),
            settings,
            sources,
            controls: controls.clone(),
            figures: Arc::clone(&figures),
        };
        os::spawn("ts-sampler", move || {
            let _running = running;
            Worker::new(start).run(&inbox);
        })?;
        Ok(Self { controls, figures, are_figures_read: false.into(), finished })
    }

    /// Never waits. Returns whether the command was taken.
    pub fn send(&self, command: Command) -> bool {
        self.controls.send(command).is_ok()
    }

    /// Changes a setting while running.
    pub fn change(&self, setting: Setting) -> Result<(), SettingError> {
        self.controls.change(setting)
    }

    /// Carries out what the app's own panels ask for.
    pub fn obey(&self, request: Request) -> Result<(), String> {
        requests::obey(request, &Peer::App, &self.controls)
    }

    pub fn subscribe(&self) -> Feed {
        self.controls.subscribe(feed::MAX_QUEUED_BYTES)
    }

    /// A feed whose deliveries also say what the analysis made of each batch.
    pub fn subscribe_to_analysis(&self) -> Feed {
        let (mut subscriber, feed) = feed::channel(feed::MAX_QUEUED_BYTES);
        subscriber.wants_analysis = true;
        self.controls.enrol((subscriber, feed))
    }

    pub fn figures(&self) -> Arc<Figures> {
        if !self.are_figures_read.load(Relaxed) && self.send(Command::KeepFiguresFresh) {
            self.are_figures_read.store(true, Relaxed);
        }
        self.figures.load_full()
    }

    /// Waits until everything recorded so far is in the feeds, the figures and the result.
    pub fn summary(&self) -> Option<Summary> {
        let (answer, answered) = crossbeam_channel::bounded(1);
        self.controls.commands.send_timeout(Command::Flush(answer), PATIENCE).ok()?;
        answered.recv_timeout(PATIENCE).ok()
    }

    /// Publishes a last batch and waits, for a limited time, until files and sources are closed.
    pub fn stop(&self) {
        let _ = self.controls.commands.send_timeout(Command::Stop, PATIENCE);
        let _ = self.finished.recv_timeout(PATIENCE);
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // The thread holds a sender of its own, so it never sees a disconnection.
        self.send(Command::Stop);
    }
}
