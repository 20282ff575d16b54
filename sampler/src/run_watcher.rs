//! What an app tells the watcher that `tilescope run` has left.

use std::os::unix::net::UnixDatagram;

use crate::os::abstract_address;

/// Holds the name of the watcher's socket, which is abstract, so that it needs no folder.
pub const VARIABLE: &str = "TILESCOPE_RUN";

pub fn listen(name: &str) -> std::io::Result<UnixDatagram> {
    let socket = UnixDatagram::bind_addr(&abstract_address(name)?)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// Each is sent as one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// Frames are measured, or else no watcher is needed.
    AllIsWell,
    /// The same, and the overlay is in a window.
    InAWindow,
    SettingRefused,
}

/// Tells the watcher of this process, if it has one.
pub fn tell(news: News) {
    std::env::var(VARIABLE).into_iter().for_each(|name| tell_named(&name, news));
}

/// Warns of a setting that cannot be carried out.
pub fn refuse(why: std::fmt::Arguments<'_>) {
    crate::diagnostics::warn(why);
    tell(News::SettingRefused);
}

pub fn tell_named(name: &str, news: News) {
    let send = || {
        let socket = UnixDatagram::unbound()?;
        socket.set_nonblocking(true)?;
        socket.send_to_addr(&[news as u8], &abstract_address(name)?)
    };
    // It may have ended long ago.
    let _ = send();
}
