//! Says why no frame has come, or else how to open the full view. As a rule it is a process that
//! is not the app's child, and that ends at the first swap.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::fd::{AsFd as _, AsRawFd as _};
use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, Pid, PidfdFlags, WaitOptions};
use tilescope_sampler::clock;
use tilescope_sampler::diagnostics::warn;
use tilescope_sampler::display::View;
use tilescope_sampler::run_watcher::{self, News};
use tilescope_sampler::settings::{Config, Taking};

use super::diagnosis::{self, Finding};

const PATIENCE: Duration = Duration::from_secs(3);
const NO_SWAP: &str =
    "the app ended without an EGL swap or a GLX one that we could see, so nothing was measured.";
const GUESSES: &str = "It may use Vulkan, draw in software or off screen, or clear LD_PRELOAD.";

pub struct Watch {
    /// That of the socket which the app sends its news to.
    pub name: String,
    program: Option<PathBuf>,
    hint: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    TheFirstFrame,
    TheEnd,
}

#[derive(Default)]
pub struct Heard {
    pub has_frames: bool,
    pub has_refusal: bool,
}

fn hint(config: &Config) -> Option<&'static str> {
    let can_hold =
        config.input == Taking::Hud || config.input == Taking::Full && config.view != View::Off;
    match (config.hotkey, can_hold) {
        (true, true) => Some(
            "Shift_R+F11, or holding a press in the HUD's place for a second, opens and closes the full view; Shift_R+F12 hides and shows the overlay",
        ),
        (true, false) => Some(
            "Shift_R+F11 opens and closes the full view; Shift_R+F12 hides and shows the overlay",
        ),
        (false, true) => {
            Some("holding a press in the HUD's place for a second opens and closes the full view")
        }
        (false, false) => None,
    }
}

impl Watch {
    pub fn new(program: &OsStr, config: &Config) -> Self {
        let name = format!("tilescope-run-{}-{}", std::process::id(), clock::now_ns());
        Self { name, program: diagnosis::find_program(program), hint: hint(config) }
    }

    /// Has another process watch the calling one, which must have one thread.
    pub fn leave_behind(&self) {
        let app = process::getpid();
        // These adopt orphans, so the watcher would be the app's child after all.
        if app.is_init() || process::child_subreaper().is_ok_and(|it| it.is_some()) {
            return;
        }
        let Ok(socket) = run_watcher::listen(&self.name) else { return };
        // SAFETY: there is one thread, so a child may do anything. Neither child returns.
        unsafe {
            match libc::fork() {
                0 => {
                    // In a session of its own, it gets no signal that is meant for the app's group.
                    let _ = process::setsid();
                    if libc::fork() == 0 {
                        let_go_of_all_but(&socket);
                        self.follow(app, &socket, Until::TheFirstFrame);
                    }
                    libc::_exit(0)
                }
                child => {
                    _ = Pid::from_raw(child.max(0))
                        .map(|it| process::waitpid(Some(it), WaitOptions::empty()))
                }
            }
        }
    }

    pub fn follow(&self, app: Pid, socket: &UnixDatagram, until: Until) -> Heard {
        // Before Linux 5.3 there is only the interval.
        let ending = process::pidfd_open(app, PidfdFlags::empty()).ok();
        let interval = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
        let sources = [socket.as_fd()].into_iter().chain(ending.as_ref().map(|it| it.as_fd()));
        let mut events =
            Vec::from_iter(sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)));
        let (mut heard, mut due, mut byte) =
            (Heard::default(), Some(Instant::now() + PATIENCE), [0]);
        loop {
            let has_ended = has_ended(app);
            while socket.recv(&mut byte).is_ok() {
                if byte[0] == News::InAWindow as u8 && !heard.has_frames {
                    self.hint.inspect(|hint| warn(format_args!("{hint}")));
                }
                *if byte[0] == News::SettingRefused as u8 {
                    &mut heard.has_refusal
                } else {
                    &mut heard.has_frames
                } = true;
            }
            if heard.has_frames && (has_ended || until == Until::TheFirstFrame) {
                return heard;
            }
            if has_ended {
                self.say_that_it_ended(app, due.is_none());
                return heard;
            }
            if !heard.has_frames && due.take_if(|it| Instant::now() >= *it).is_some() {
                let seen = self.family(app).into_iter().filter_map(diagnosis::of_process).min();
                let why = self.finding_of_file().or(seen).map_or(GUESSES, Finding::words);
                warn(format_args!("no frame after {} s. {why}", PATIENCE.as_secs()));
            }
            let _ = poll(&mut events, Some(&interval));
        }
    }

    fn finding_of_file(&self) -> Option<Finding> {
        diagnosis::of_program(self.program.as_ref()?)
    }

    fn say_that_it_ended(&self, app: Pid, has_said_why: bool) {
        match self.family(app).into_iter().find(|pid| *pid != app.as_raw_nonzero().get()) {
            Some(pid) => warn(format_args!(
                "the app ended before its first swap, and left process {pid} running. That is measured if it draws"
            )),
            None if has_said_why => warn(format_args!("{NO_SWAP}")),
            None => warn(format_args!(
                "{NO_SWAP} {}",
                self.finding_of_file().map_or(GUESSES, Finding::words)
            )),
        }
    }

    /// The app, and what descends from it by parentage or by its variables.
    fn family(&self, app: Pid) -> BTreeSet<i32> {
        let (mark, all) = (format!("{}={}", run_watcher::VARIABLE, self.name), numbers_in("/proc"));
        let read =
            |pid: i32, name| std::fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default();
        let is_marked = |pid: &i32| {
            read(*pid, "environ").split(|byte| *byte == 0).any(|it| it == mark.as_bytes())
        };
        let parent = |pid: i32| {
            String::from_utf8_lossy(&read(pid, "stat"))
                .rsplit_once(") ")?
                .1
                .split(' ')
                .nth(1)?
                .parse()
                .ok()
        };
        let parents = Vec::from_iter(all.iter().filter_map(|pid| Some((*pid, parent(*pid)?))));
        let mut family = BTreeSet::from_iter(
            all.into_iter().filter(is_marked).chain([app.as_raw_nonzero().get()]),
        );
        while let Some((child, _)) =
            parents.iter().find(|(pid, parent)| family.contains(parent) && !family.contains(pid))
        {
            family.insert(*child);
        }
        family
    }
}

/// The watcher must keep no pipe open and no disk busy.
fn let_go_of_all_but(socket: &UnixDatagram) {
    let _ = process::chdir("/");
    for fd in
        numbers_in("/proc/self/fd").into_iter().filter(|fd| ![2, socket.as_raw_fd()].contains(fd))
    {
        // SAFETY: this process uses no other descriptor again, and ends without dropping any.
        unsafe { libc::close(fd) };
    }
}

fn numbers_in(folder: &str) -> Vec<i32> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Its parent may not collect it until our stderr is closed, so a zombie counts.
fn has_ended(app: Pid) -> bool {
    let status =
        std::fs::read(format!("/proc/{}/status", app.as_raw_nonzero())).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    process::test_kill_process(app) == Err(rustix::io::Errno::SRCH)
        || status.contains("\nState:\tZ") && status.contains("\nThreads:\t1\n")
}
