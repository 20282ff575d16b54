//! The sampler's capture and socket. Their own threads open them, since a disk can stall.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::feed::{self, Subscriber};
use super::{Controls, PATIENCE};
use crate::capture::recorder::{self, Rotation};
use crate::diagnostics;
use crate::model::{Batch, Catalog};
use crate::remote::{Server, ServerOptions};
use crate::settings::{Setting, SettingError};

/// A crash must cost less than a second, however long the period is.
const MAX_UNWRITTEN: Duration = Duration::from_millis(750);

/// Where the result of opening or closing an output goes: to the caller, or else to the log.
#[derive(Debug)]
pub struct Outcome(Option<Sender<Result<(), String>>>);

impl Outcome {
    pub(crate) fn unheard() -> Self {
        Self(None)
    }

    pub(super) fn wait_for(
        ask: impl FnOnce(Self) -> Result<(), SettingError>,
    ) -> Result<(), SettingError> {
        let (sender, result) = crossbeam_channel::bounded(1);
        ask(Self(Some(sender)))?;
        let late = |_| Err("no answer yet from the disk or network; it may still happen".into());
        result.recv_timeout(PATIENCE).unwrap_or_else(late).map_err(SettingError)
    }

    pub(crate) fn tell(self, result: Result<(), String>) {
        let was_heard = self.0.is_some_and(|caller| caller.try_send(result.clone()).is_ok());
        if !was_heard && let Err(error) = result {
            diagnostics::warn(format_args!("{error}"));
        }
    }
}

struct Recording {
    path: PathBuf,
    subscriber: Subscriber,
    last_batch: Instant,
    /// Takes the caller who is to hear how the recording ended.
    on_stop: Sender<Outcome>,
    /// Disconnects when the file is closed.
    finished: Receiver<()>,
}

pub(super) struct Outputs {
    rotation: Rotation,
    recording: Option<Recording>,
    server_options: ServerOptions,
    server: Option<Server>,
}

impl Outputs {
    pub fn new(controls: Controls, in_app: bool) -> Self {
        let server_options = ServerOptions { controls, in_app, token_file: None, record_dir: None };
        Self { rotation: Rotation::default(), recording: None, server_options, server: None }
    }

    pub fn change(&mut self, setting: Setting, outcome: Outcome) {
        match setting {
            Setting::RecordLimitBytes(limit) => self.rotation.limit_bytes = limit,
            Setting::RecordKeep(files) => self.rotation.keep_files = files,
            Setting::RecordDir(folder) => self.server_options.record_dir = Some(folder),
            Setting::TokenFile(path) => self.server_options.token_file = Some(path),
            Setting::Record(Some(path)) => self.record(path, outcome),
            Setting::Record(None) => self.stop_recording(outcome),
            Setting::Listen(address) => {
                let previous = self.server.take();
                self.server = Server::start(address, &self.server_options, previous, outcome);
            }
            _ => {}
        }
    }

    fn record(&mut self, path: PathBuf, outcome: Outcome) {
        if let Some(running) = self.recording.as_ref().filter(|it| it.subscriber.has_consumer()) {
            let path = running.path.display();
            return outcome.tell(Err(format!("already recording to {path}; stop that first")));
        }
        let (subscriber, feed) = feed::channel(feed::MAX_QUEUED_BYTES);
        let (on_stop, stop_outcome) = crossbeam_channel::bounded(1);
        let (running, finished) = crossbeam_channel::bounded::<()>(0);
        let (own_path, rotation) = (path.clone(), self.rotation);
        let thread = crate::os::spawn("ts-record", move || {
            let _running = running;
            let result = recorder::run(&own_path, rotation, feed, outcome);
            // A later `record=off` must not pass for a complete capture, so it hears this too.
            if let Err(error) = &result {
                diagnostics::warn(format_args!("{error}"));
            }
            if let Ok(Outcome(Some(caller))) = stop_outcome.recv() {
                let _ = caller.try_send(result);
            }
        });
        match thread {
            Ok(_) => {
                self.recording = Some(Recording {
                    path,
                    subscriber,
                    last_batch: Instant::now(),
                    on_stop,
                    finished,
                })
            }
            Err(error) => diagnostics::warn(format_args!("cannot record: {error}")),
        }
    }

    fn stop_recording(&mut self, outcome: Outcome) {
        match self.recording.take() {
            Some(recording) => drop(recording.on_stop.try_send(outcome)),
            None => outcome.tell(Ok(())),
        }
    }

    pub fn is_capture_overdue(&self) -> bool {
        self.recording.as_ref().is_some_and(|it| it.last_batch.elapsed() >= MAX_UNWRITTEN)
    }

    pub fn offer(&mut self, batch: &Arc<Batch>, catalog: &Catalog) {
        if let Some(recording) = &mut self.recording {
            recording.subscriber.offer(batch, catalog);
            recording.last_batch = Instant::now();
        }
    }

    /// Waits, for a limited time, until the last batch is written.
    pub fn finish(self) {
        let finished = self.recording.map(|recording| recording.finished);
        if let Some(server) = self.server {
            server.finish();
        }
        if let Some(finished) = finished {
            let _ = finished.recv_timeout(PATIENCE);
        }
    }
}
