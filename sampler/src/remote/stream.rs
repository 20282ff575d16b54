//! One kind of socket for both kinds of address.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs as _};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::net::sockopt::{self, Timeout};
use rustix::net::{RecvFlags, SendFlags, Shutdown};

use crate::address::{self, Address};
use crate::os::{Descriptor, abstract_address};

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

/// A connected socket. Clones share it, and no write raises `SIGPIPE`.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    socket: Arc<Descriptor>,
    /// When reads through this clone begin to fail, however slowly the bytes trickle in.
    pub read_deadline: Option<Instant>,
}

impl Stream {
    pub fn unix(socket: UnixStream) -> Self {
        Self { socket: Arc::new(Descriptor::new(socket)), read_deadline: None }
    }

    pub fn tcp(socket: TcpStream) -> Self {
        // A board that loses power says nothing, so the kernel asks, and gives up within a minute.
        let _ = socket.set_nodelay(true);
        let _ = sockopt::set_socket_keepalive(&socket, true);
        let _ = sockopt::set_tcp_keepidle(&socket, Duration::from_secs(5));
        let _ = sockopt::set_tcp_keepintvl(&socket, Duration::from_secs(2));
        Self { socket: Arc::new(Descriptor::new(socket)), read_deadline: None }
    }

    pub fn connect(address: &Address) -> io::Result<Self> {
        match address {
            Address::Tcp(host, port) => {
                let mut result = Err(io::Error::other("the host has no address"));
                for candidate in (host.as_str(), *port).to_socket_addrs()? {
                    result = result
                        .or_else(|_| TcpStream::connect_timeout(&candidate, CONNECT_PATIENCE));
                }
                result.map(Self::tcp)
            }
            Address::Unix(path) => UnixStream::connect(path).map(Self::unix),
            Address::Abstract(name) => {
                UnixStream::connect_addr(&abstract_address(name)?).map(Self::unix)
            }
            Address::Process(pid) => {
                let why = "no app of this user's with that process id has listen=auto";
                let path = address::socket_of(*pid).ok_or_else(|| io::Error::other(why))?;
                UnixStream::connect(path).map(Self::unix)
            }
        }
    }

    /// Ends the connection for every clone, and wakes any thread that waits on it.
    pub fn close(&self) {
        let _ = self.socket.get().map(|socket| rustix::net::shutdown(socket, Shutdown::Both));
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.read_deadline.map(|at| at.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let socket = self.socket.get()?;
        sockopt::set_socket_timeout(socket, Timeout::Recv, left)?;
        match rustix::net::recv(socket, buffer, RecvFlags::empty()) {
            Err(rustix::io::Errno::AGAIN) => Err(io::ErrorKind::TimedOut.into()),
            other => Ok(other?.0),
        }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::net::send(self.socket.get()?, bytes, SendFlags::NOSIGNAL)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
