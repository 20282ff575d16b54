//! How an app tells the watcher that `tilescope run` has left that it is no longer needed.

#[cfg(target_os = "android")]
use std::os::android::net::SocketAddrExt as _;
#[cfg(not(target_os = "android"))]
use std::os::linux::net::SocketAddrExt as _;
use std::os::unix::net::{SocketAddr, UnixDatagram};

/// Holds the name of the watcher's socket, which is abstract, so that it needs no folder.
pub const VARIABLE: &str = "TILESCOPE_RUN";

pub fn listen(name: &str) -> std::io::Result<UnixDatagram> {
    let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(name)?)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

/// Ends the watcher of this process, if it has one.
pub fn dismiss() {
    std::env::var(VARIABLE).into_iter().for_each(|name| dismiss_named(&name));
}

pub fn dismiss_named(name: &str) {
    let send = || {
        let socket = UnixDatagram::unbound()?;
        socket.set_nonblocking(true)?;
        socket.send_to_addr(&[0], &SocketAddr::from_abstract_name(name)?)
    };
    // It may have ended long ago.
    let _ = send();
}
