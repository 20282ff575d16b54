//! The thread that waits for X11's and evdev's input.

use std::io::{self, Read as _, Write as _};
use std::os::unix::net::UnixDatagram;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use tilescope::internal::Gate;
use tilescope_sampler::os::{self, Descriptor};
use tilescope_sampler::{process, recording, warn_once};

use super::evdev::Devices;
use super::x11::Server;
use super::{EARLY, Place};

/// The thread ends with the sampling, so that it cannot keep the process alive.
const IDLE_INTERVAL: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };
/// While it holds anything, to notice that the swaps have stopped.
const BUSY_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
const NO_SERVER: &str =
    "No input: this window is not on the X server in DISPLAY. Use `tilescope ctl panel NAME`.";

static NEW_WINDOWS: Mutex<Vec<(Place, Weak<Gate>)>> = Mutex::new(Vec::new());

/// Writing to it wakes the thread. Using it first starts that.
static BELL: LazyLock<Option<Descriptor>> = LazyLock::new(|| {
    let start = || {
        let (bell, ear) = UnixDatagram::pair()?;
        [&bell, &ear].into_iter().try_for_each(|it| it.set_nonblocking(true))?;
        let ear = Descriptor::new(ear);
        os::spawn("ts-input", move || {
            listen(&ear).unwrap_or_else(|error| warn_once!("no more input: {error}"))
        })?;
        io::Result::Ok(Descriptor::new(bell))
    };
    start().inspect_err(|error| warn_once!("no input: {error}")).ok()
});

fn wake() {
    if !process::is_forked_child() {
        BELL.as_ref().map(|mut bell| bell.write(&[0]));
    }
}

pub fn attach(place: Place, gate: &Arc<Gate>) {
    let mut windows = NEW_WINDOWS.lock().unwrap_or_else(PoisonError::into_inner);
    windows.retain(|it| it.1.strong_count() > 0);
    windows.push((place, Arc::downgrade(gate)));
    drop(windows);
    gate.on_change.get_or_init(|| wake);
    wake();
}

fn listen(mut ear: &Descriptor) -> io::Result<()> {
    let (mut server, mut devices): (Option<Server>, Option<Devices>) = (None, None);
    let mut gates: Vec<Weak<Gate>> = Vec::new();
    while recording::is_sampling() {
        while ear.read(&mut [0]).is_ok() {}
        let new = std::mem::take(&mut *NEW_WINDOWS.lock().unwrap_or_else(PoisonError::into_inner));
        for (place, gate) in new {
            gates.push(gate.clone());
            if let Place::X11 { window, is_sure } = place {
                server = server.or_else(Server::connect);
                if server.as_mut().is_some_and(|it| it.adopt(window, &gate)) {
                    continue;
                }
                if is_sure {
                    gate.upgrade().inspect(|it| it.explain_lack(Some(NO_SERVER)));
                    continue;
                }
            }
            if EARLY.is_any_wanted {
                devices.get_or_insert_default().adopt(gate);
            }
        }
        // The connection ends with the server, which the app will notice for itself.
        server.take_if(|it| it.step().is_err());
        devices.iter_mut().for_each(Devices::step);
        gates.retain(|it| it.strong_count() > 0);
        let is_busy = gates.iter().filter_map(Weak::upgrade).any(|it| it.needs_watching())
            || devices.as_ref().is_some_and(Devices::has_a_grab);
        let others =
            server.iter().map(Server::socket).chain(devices.iter().flat_map(Devices::files));
        let sources = [ear.get()?].into_iter().chain(others.filter_map(|it| it.get().ok()));
        let mut sources =
            Vec::from_iter(sources.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)));
        // `setuid` interrupts every thread, whatever it blocks.
        retry_on_intr(|| {
            poll(&mut sources, Some(if is_busy { &BUSY_INTERVAL } else { &IDLE_INTERVAL }))
        })?;
    }
    Ok(())
}
