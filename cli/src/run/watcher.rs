//! A process that outlives the app only to say that no swap was seen. It is not the app's child,
//! and it ends at the first swap.

#![allow(unsafe_code)]

use std::os::fd::{AsFd as _, AsRawFd as _};
use std::os::unix::net::UnixDatagram;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, Pid, PidfdFlags, WaitOptions};
use tilescope_sampler::diagnostics::warn;
use tilescope_sampler::{clock, run_watcher};

const NO_SWAP: &str = "the app ended without an EGL swap that we could see, so nothing was measured. \
    It may use GLX or Vulkan (for SDL2, set SDL_VIDEO_X11_FORCE_EGL=1), be linked statically, be \
    setuid, be built for another architecture, or clear LD_PRELOAD";

/// Watches the calling process, which must have one thread. Returns the name to report a swap to.
pub fn start() -> String {
    let app = process::getpid();
    let name = format!("tilescope-run-{}-{}", app.as_raw_nonzero(), clock::now_ns());
    // These adopt orphans, so the watcher would be the app's child after all.
    if app.is_init() || process::child_subreaper().is_ok_and(|it| it.is_some()) {
        return name;
    }
    let Ok(socket) = run_watcher::listen(&name) else { return name };
    // SAFETY: there is one thread, so a child may do anything. Neither child returns.
    unsafe {
        match libc::fork() {
            0 => {
                // In a session of its own, it gets no signal that is meant for the app's group.
                let _ = process::setsid();
                if libc::fork() == 0 {
                    watch(app, &socket, &name);
                }
                libc::_exit(0)
            }
            child => {
                _ = Pid::from_raw(child.max(0))
                    .map(|it| process::waitpid(Some(it), WaitOptions::empty()))
            }
        }
    }
    name
}

fn watch(app: Pid, socket: &UnixDatagram, name: &str) {
    // It must keep no pipe open and no disk busy.
    let _ = process::chdir("/");
    for fd in
        numbers_in("/proc/self/fd").into_iter().filter(|fd| ![2, socket.as_raw_fd()].contains(fd))
    {
        // SAFETY: this process uses no other descriptor again, and ends without dropping any.
        unsafe { libc::close(fd) };
    }
    // Before Linux 5.3 there is only the interval.
    let ending = process::pidfd_open(app, PidfdFlags::empty()).ok();
    let interval = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
    let mut events = Vec::from_iter(
        [socket.as_fd()]
            .into_iter()
            .chain(ending.as_ref().map(|it| it.as_fd()))
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)),
    );
    loop {
        let has_ended = has_ended(app);
        if socket.recv(&mut []).is_ok() {
            return;
        }
        if has_ended {
            break;
        }
        let _ = poll(&mut events, Some(&interval));
    }
    let mark = format!("{}={name}", run_watcher::VARIABLE);
    let descends = |pid: &i32| {
        let variables = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        variables.split(|byte| *byte == 0).any(|it| it == mark.as_bytes())
    };
    match numbers_in("/proc").into_iter().find(descends) {
        Some(pid) => warn(format_args!(
            "the app ended before its first swap, and left process {pid} running. That is measured if it draws"
        )),
        None => warn(format_args!("{NO_SWAP}")),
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
