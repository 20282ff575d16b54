//! The thread that looks for PVRPerfServer, sends it the counters and tunables, and takes its edits.

mod counters;
mod items;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossbeam_channel::RecvTimeoutError;

use self::counters::Counters;
use self::items::Items;
use super::controls::{Command, Controls};
use super::feed::{self, Feed, Subscriber};
use super::requests::{self, Peer};
use crate::model::{Definition, MAX_TUNABLES, SourceState};
use crate::pvrscope_library::Failure;
use crate::pvrtune::{self, Connection, DEPARTURES, LIBRARY, Library, SLOW_SEND_NS, WAS_SLOW};
use crate::{clock, diagnostics, os, run_watcher};

const NAME: &str = "pvrtune";
/// Between two tries to reach a server, and between two declarations.
const INTERVAL: Duration = Duration::from_secs(1);
/// The pause after a slow send doubles each time, up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(64);

/// It runs for as long as the result is offered batches.
pub(super) fn start(controls: Controls) -> Option<Subscriber> {
    let (subscriber, feed) = feed::channel(feed::MAX_QUEUED_BYTES);
    let work = move || match connect() {
        Ok(connection) => Link::new(connection, controls).run(&feed),
        Err(Failure(why, remedy)) => {
            run_watcher::refuse(format_args!("nothing is sent to PVRTune: {why}; {remedy}"));
            tell(&controls, SourceState::failing(NAME, why, remedy));
        }
    };
    let refuse = |error| run_watcher::refuse(format_args!("nothing is sent to PVRTune: {error}"));
    os::spawn("ts-pvrtune", work).map_err(refuse).ok().map(|_| subscriber)
}

fn connect() -> Result<Connection, Failure> {
    let loaded = Library::load()?;
    let connection = LIBRARY.get_or_init(|| loaded).connect(&pvrtune::process_name());
    connection.ok_or_else(|| Failure("pplInitialise failed".into(), "try another SDK's library"))
}

fn tell(controls: &Controls, state: SourceState) {
    let _ = controls.send(Command::Define(Definition::Source(state)));
}

struct Link {
    connection: Connection,
    controls: Controls,
    counters: Counters,
    items: Items,
    has_server: bool,
    next_try: Instant,
    next_declaration: Instant,
    pause: Duration,
}

impl Link {
    fn new(connection: Connection, controls: Controls) -> Self {
        let (counters, items) = Default::default();
        let (now, pause) = (Instant::now(), INTERVAL);
        let has_server = false;
        Self {
            connection,
            controls,
            counters,
            items,
            has_server,
            next_try: now,
            next_declaration: now,
            pause,
        }
    }

    fn run(mut self, feed: &Feed) {
        loop {
            self.follow_server();
            match feed.recv_timeout(INTERVAL) {
                Ok(batch) => {
                    // After a slow send, only the newest values are worth sending.
                    for batch in [batch].into_iter().chain(feed.try_iter()) {
                        self.counters.take_in(&batch);
                        self.items.take_in(&batch);
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return pvrtune::set_forwarding(false),
            }
            if self.has_server {
                self.exchange();
            }
        }
    }

    fn follow_server(&mut self) {
        if WAS_SLOW.swap(false, Relaxed) {
            let is_again = self.next_try.elapsed() < LONGEST_PAUSE;
            self.pause = LONGEST_PAUSE.min(2 * if is_again { self.pause } else { INTERVAL });
            self.next_try = Instant::now() + self.pause;
            let why = format!(
                "sending took over {} ms in {}, so blocks and marks are left out for {} s",
                clock::to_ms(SLOW_SEND_NS),
                clock::to_ms(pvrtune::WINDOW_NS),
                self.pause.as_secs()
            );
            crate::warn_once!("PVRPerfServer is slow: {why}");
            tell(&self.controls, SourceState::failing(NAME, why, "record fewer blocks"));
        }
        if pvrtune::is_forwarding() || Instant::now() < self.next_try {
            return;
        }
        self.next_try = Instant::now() + INTERVAL;
        // No other call's result shows whether a server is there.
        let start_ns = clock::now_ns();
        if !self.connection.mark("Tilescope") {
            return self.lose_server();
        }
        self.has_server = true;
        if clock::now_ns() - start_ns > SLOW_SEND_NS {
            WAS_SLOW.store(true, Relaxed);
        } else {
            pvrtune::set_forwarding(true);
            tell(&self.controls, SourceState::working(NAME, "sending to PVRPerfServer"));
        }
    }

    fn lose_server(&mut self) {
        pvrtune::set_forwarding(false);
        if std::mem::take(&mut self.has_server) {
            DEPARTURES.fetch_add(1, Relaxed);
        }
        let remedy = "start PVRPerfServer on this device, and connect PVRTune to it";
        tell(&self.controls, SourceState::failing(NAME, "no server answers", remedy));
    }

    fn exchange(&mut self) {
        // First, since an edit's index is one of the list that PVRTune has.
        for (index, data) in std::iter::from_fn(|| self.connection.take_edit()).take(MAX_TUNABLES) {
            let edit = self.items.edit(index, &data);
            if let Err(why) = edit.and_then(|it| requests::obey(it, &Peer::App, &self.controls)) {
                diagnostics::warn(format_args!("an edit from PVRTune is refused: {why}"));
            }
        }
        if Instant::now() >= self.next_declaration {
            let (names, items) = (self.counters.names_if_changed(), self.items.list_if_changed());
            if names.is_some() || items.is_some() {
                self.next_declaration = Instant::now() + INTERVAL;
            }
            names.inspect(|names| self.connection.declare_counters(names));
            items.inspect(|items| self.connection.declare_items(items));
        }
        if self.connection.update_counters(self.counters.values()) {
            self.connection.flush();
        } else {
            self.lose_server();
        }
    }
}
