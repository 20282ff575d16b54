//! What Rust's runtime changes before `main`, and the app must get as we did.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt as _;
use std::process::Command;
use std::sync::OnceLock;

#[derive(Clone, Copy)]
struct Inherited {
    on_broken_pipe: libc::sigaction,
    /// For standard input, output and error. The runtime puts `/dev/null` in their place.
    is_closed: [bool; 3],
}

static INHERITED: OnceLock<Inherited> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = note;

extern "C" fn note() {
    // SAFETY: all zeroes is a valid action, and both calls only ask.
    INHERITED.get_or_init(|| unsafe {
        let mut on_broken_pipe = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), &mut on_broken_pipe);
        Inherited {
            on_broken_pipe,
            is_closed: [0, 1, 2].map(|fd| libc::fcntl(fd, libc::F_GETFD) < 0),
        }
    });
}

pub fn pass_on(app: &mut Command) {
    let Some(&Inherited { on_broken_pipe, is_closed }) = INHERITED.get() else { return };
    // SAFETY: the action came from the kernel, and the descriptors close only as the app starts.
    unsafe {
        app.pre_exec(move || {
            libc::sigaction(libc::SIGPIPE, &on_broken_pipe, std::ptr::null_mut());
            for (fd, _) in (0..).zip(is_closed).filter(|(_, is_closed)| *is_closed) {
                libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            Ok(())
        })
    };
}
