//! Opens the socket of `listen=ADDRESS`, and gives each client threads of its own.

mod connection;

use std::io::{self, Write as _};
use std::net::{TcpListener, ToSocketAddrs as _};
use std::os::unix::fs::PermissionsExt as _;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use rustix::event::{PollFd, PollFlags};
use rustix::net::SocketFlags;

use self::connection::{Connection, Shared};
use super::PATIENCE;
use super::controls::{Controls, Outcome};
use super::requests::Peer;
use crate::address::{self, Address};
use crate::os::Descriptor;
use crate::remote::stream::Stream;
use crate::remote::{MAX_CLIENTS, read_token};
use crate::settings::Config;
use crate::{android, diagnostics, os};

/// How long clients get to take the last batch when the app exits.
const FAREWELL: Duration = Duration::from_millis(250);

pub(super) struct Server {
    /// Closing this ends the listener's wait.
    stop: Stream,
    finished: Receiver<()>,
}

impl Server {
    /// Closes `previous`, and then listens at `address` if there is one.
    pub fn start(
        address: Option<Address>,
        controls: &Controls,
        config: &Arc<Config>,
        previous: Option<Self>,
        outcome: Outcome,
    ) -> Option<Self> {
        if address.is_none() && previous.is_none() {
            outcome.tell(Ok(()));
            return None;
        }
        let (controls, config) = (controls.clone(), Arc::clone(config));
        let (running, finished) = crossbeam_channel::bounded::<()>(0);
        let started = UnixStream::pair().and_then(|(stop, stopped)| {
            let (stop, stopped) = (Stream::unix(stop), Descriptor::new(stopped));
            os::spawn("ts-listen", move || {
                let _running = running;
                previous.into_iter().for_each(Self::finish);
                let Some(address) = address else { return outcome.tell(Ok(())) };
                match Listener::open(&address, &config) {
                    Ok((listener, token)) => {
                        outcome.tell(Ok(()));
                        listener.serve(Shared::new(controls, token), &config, &stopped);
                    }
                    // `tilescope run` listens unasked, and no setting is refused if it cannot.
                    Err(error) if outcome.0.is_none() && is_unasked(&address) => {
                        diagnostics::warn(format_args!("cannot listen at {address}: {error}"));
                    }
                    Err(error) => outcome.tell(Err(format!("cannot listen at {address}: {error}"))),
                }
            })?;
            Ok(Self { stop, finished })
        });
        started.inspect_err(|error| diagnostics::warn(format_args!("cannot listen: {error}"))).ok()
    }

    pub fn finish(self) {
        self.stop.close();
        let _ = self.finished.recv_timeout(PATIENCE);
    }
}

fn is_unasked(address: &Address) -> bool {
    matches!(address, Address::Process(_)) && Config::from_environment().listen.is_none()
}

struct Listener {
    socket: Descriptor,
    is_tcp: bool,
    /// That of a Unix socket with a file.
    path: Option<PathBuf>,
}

impl Listener {
    /// Also gives the token that clients must know.
    fn open(address: &Address, config: &Config) -> io::Result<(Self, Option<String>)> {
        let (host, port) = match address {
            Address::Tcp(host, port) => (host.as_str(), *port),
            Address::Unix(path) => return Ok((Self::unix(path.clone())?, None)),
            Address::Abstract(name) => {
                let listener = UnixListener::bind_addr(&os::abstract_address(name)?)?;
                listener.set_nonblocking(true)?;
                let socket = Descriptor::new(listener);
                return Ok((Self { socket, is_tcp: false, path: None }, None));
            }
            Address::Process(pid) => {
                return Ok((Self::unix(address::prepare_socket_of(*pid)?)?, None));
            }
        };
        let token = config.token_file.as_deref().map(read_token);
        let token = token.transpose().map_err(io::Error::other)?;
        let candidates: Vec<_> = (host, port).to_socket_addrs()?.collect();
        if token.is_none() && !candidates.iter().all(|it| it.ip().is_loopback()) {
            return Err(io::Error::other(
                "other machines could reach it, so it needs a token: set token_file, \
                 or use a bare port and forward it with ssh or adb",
            ));
        }
        let listener = TcpListener::bind(&candidates[..])?;
        listener.set_nonblocking(true)?;
        if port == 0 {
            diagnostics::warn(format_args!("listening at {}", listener.local_addr()?));
        }
        Ok((Self { socket: Descriptor::new(listener), is_tcp: true, path: None }, token))
    }

    fn unix(path: PathBuf) -> io::Result<Self> {
        address::remove_if_abandoned(&path);
        let listener = UnixListener::bind(&path)?;
        listener.set_nonblocking(true)?;
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o600))?;
        Ok(Self { socket: Descriptor::new(listener), is_tcp: false, path: Some(path) })
    }

    fn accept(&self, config: &Config) -> io::Result<(Stream, Peer)> {
        let socket = rustix::net::accept_with(self.socket.get()?, SocketFlags::CLOEXEC)?;
        let record_dir = config.record_dir.clone().or_else(android::cache_folder);
        if self.is_tcp {
            return Ok((Stream::tcp(socket.into()), Peer::Network { record_dir }));
        }
        // An abstract socket has no mode, and a file gets its own only after the bind.
        let user = rustix::net::sockopt::socket_peercred(&socket)?.uid;
        let peer = match user.as_raw() {
            // It is adbd, which forwards a port that any user of the other machine can reach.
            0 | android::SHELL_USER if android::is_android() => Peer::Network { record_dir },
            _ if user == rustix::process::geteuid() || user.is_root() => Peer::Owner,
            _ => return Err(io::ErrorKind::PermissionDenied.into()),
        };
        Ok((Stream::unix(socket.into()), peer))
    }

    /// Returns false once the other end of `stopped` is closed.
    fn wait(&self, stopped: &Descriptor) -> io::Result<bool> {
        let sockets = || io::Result::Ok([self.socket.get()?, stopped.get()?]);
        let mut events = sockets()?.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN));
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut events, None))?;
        sockets().map(|_| events[1].revents().is_empty())
    }

    fn serve(self, shared: Shared, config: &Config, stopped: &Descriptor) {
        // Every client's thread wakes at each batch, and would take the render thread's core.
        os::lower_priority();
        let shared = Arc::new(shared);
        let (connected, all_gone): (Sender<()>, _) = crossbeam_channel::bounded(0);
        let mut connections: Vec<Weak<Connection>> = Vec::new();
        let warn = |error: &_| diagnostics::warn(format_args!("stopped listening: {error}"));
        while self.wait(stopped).inspect_err(warn).unwrap_or(false) {
            let Ok((mut stream, peer)) = self.accept(config) else {
                // The process may be out of descriptors, and then the poll would spin.
                std::thread::sleep(Duration::from_millis(50));
                continue;
            };
            connections.retain(|connection| connection.strong_count() > 0);
            if connections.len() >= MAX_CLIENTS {
                let why = format!("there are already {MAX_CLIENTS} clients");
                let _ = stream.write_all(&Connection::greeting(Err(why)));
                continue;
            }
            connections.push(Connection::start(stream, peer, shared.clone(), connected.clone()));
        }
        drop((self, connected));
        let _ = all_gone.recv_timeout(FAREWELL);
        connections.iter().filter_map(Weak::upgrade).for_each(|connection| connection.close());
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            let _ = std::fs::remove_file(path);
        }
    }
}
