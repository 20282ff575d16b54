//! The sampler's capture and socket. Their own threads open them, since a disk can stall.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::PATIENCE;
use super::controls::{Controls, Outcome};
use super::feed::{self, Subscriber};
use super::recorder::{self, IfTaken, Rotation};
use super::server::Server;
use crate::address::Address;
use crate::model::{Batch, Catalog};
use crate::run_watcher;
use crate::settings::Config;

/// A crash must cost less than a second, however long the period is.
const MAX_UNWRITTEN: Duration = Duration::from_millis(750);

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
    controls: Controls,
    recording: Option<Recording>,
    server: Option<Server>,
}

impl Outputs {
    pub fn new(controls: Controls) -> Self {
        Self { controls, recording: None, server: None }
    }

    pub fn listen(&mut self, address: Option<Address>, config: &Arc<Config>, outcome: Outcome) {
        let previous = self.server.take();
        self.server = Server::start(address, &self.controls, config, previous, outcome);
    }

    pub fn record(&mut self, path: PathBuf, if_taken: IfTaken, config: &Config, outcome: Outcome) {
        if let Some(running) = self.recording.as_ref().filter(|it| it.subscriber.has_consumer()) {
            let path = running.path.display();
            return outcome.tell(Err(format!("already recording to {path}; stop that first")));
        }
        let (subscriber, feed) = feed::channel(feed::MAX_QUEUED_BYTES);
        let (on_stop, stop_outcome) = crossbeam_channel::bounded(1);
        let (running, finished) = crossbeam_channel::bounded::<()>(0);
        let rotation = Rotation {
            limit_bytes: config.record_limit_mb,
            keep_files: config.record_keep,
            keep_runs: config.record_keep_runs,
        };
        let own_path = path.clone();
        let thread = crate::os::spawn("ts-record", move || {
            let _running = running;
            let result = recorder::run(&own_path, if_taken, rotation, feed, outcome);
            // A later `record=off` must not pass for a complete capture, so it hears this too.
            if let Err(error) = &result {
                run_watcher::refuse(format_args!("{error}"));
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
            Err(error) => run_watcher::refuse(format_args!("cannot record: {error}")),
        }
    }

    pub fn stop_recording(&mut self, outcome: Outcome) {
        match self.recording.take() {
            Some(recording) => drop(recording.on_stop.try_send(outcome)),
            None => outcome.tell(Ok(())),
        }
    }

    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    pub fn is_capture_overdue(&self) -> bool {
        self.recording.as_ref().is_some_and(|it| it.last_batch.elapsed() >= MAX_UNWRITTEN)
    }

    pub fn offer(&mut self, batch: &Arc<Batch>, catalog: &Catalog) {
        if let Some(recording) = &mut self.recording {
            recording.subscriber.offer(batch, catalog, None);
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
