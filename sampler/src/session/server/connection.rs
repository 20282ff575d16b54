//! One client. Its two threads may wait on it for ever, as nothing else waits on them.

use std::io::{self, Write as _};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, select};

use crate::capture::framing::{self, Deframer};
use crate::capture::{Error, Message, decode, encode};
use crate::model::Batch;
use crate::os;
use crate::remote::MAX_REQUEST_BYTES;
use crate::remote::stream::Stream;
use crate::session::controls::Controls;
use crate::session::feed::Feed;
use crate::session::requests::{self, Peer};

/// What may wait for one client, beyond the kernel's buffers.
const MAX_QUEUED_BYTES: usize = 2 << 20;
const HELLO_PATIENCE: Duration = Duration::from_secs(10);

/// What the clients of one listener have in common.
pub(super) struct Shared {
    controls: Controls,
    token: Option<String>,
    /// Clients that keep up all want the same batch, so it is encoded once.
    latest: Mutex<(Weak<Batch>, Arc<Vec<u8>>)>,
}

impl Shared {
    pub fn new(controls: Controls, token: Option<String>) -> Self {
        Self { controls, token, latest: Mutex::default() }
    }

    fn encoded(&self, batch: &Arc<Batch>) -> Arc<Vec<u8>> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.0.as_ptr() != Arc::as_ptr(batch) {
            *latest = (Arc::downgrade(batch), Arc::new(encode(&Message::Batch(batch))));
        }
        latest.1.clone()
    }

    fn check_token(&self, offered: &str) -> Result<(), String> {
        let Some(token) = &self.token else { return Ok(()) };
        // Every byte is compared, so that the time taken does not tell how many were right.
        let differences = token.bytes().zip(offered.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
        match (std::hint::black_box(differences), offered.len()) {
            (0, length) if length == token.len() => Ok(()),
            (_, 0) => Err("a token is needed: give the one in the app's token_file".into()),
            _ => Err("the token is wrong".into()),
        }
    }
}

pub(super) struct Connection {
    stream: Stream,
    /// Keeps a reply from landing inside a batch.
    writer: Mutex<Stream>,
    shared: Arc<Shared>,
    _connected: Sender<()>,
}

impl Connection {
    pub fn start(
        stream: Stream,
        peer: Peer,
        shared: Arc<Shared>,
        connected: Sender<()>,
    ) -> Weak<Self> {
        let writer = Mutex::new(stream.clone());
        let connection = Arc::new(Self { stream, writer, shared, _connected: connected });
        let handle = Arc::downgrade(&connection);
        // With no thread to be had, the client sees the connection close.
        let _ = os::spawn("ts-client", move || {
            let _ = connection.converse(peer);
            connection.close();
        });
        handle
    }

    pub fn greeting(admission: Result<(), String>) -> Vec<u8> {
        [&framing::stream_header()[..], &encode(&Message::Reply(admission))].concat()
    }

    pub fn close(&self) {
        self.stream.close();
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner).write_all(bytes)
    }

    /// Returns whether the client wants batches.
    fn admit(&self, messages: &mut Deframer<Stream>) -> Result<bool, String> {
        messages.input_mut().read_deadline = Some(Instant::now() + HELLO_PATIENCE);
        let hello = (messages.read_stream_header())
            .and_then(|()| decode(messages.next_payload()?.ok_or(Error::Cut)?))
            .map_err(|error| format!("cannot read the client's hello: {error}"))?;
        messages.input_mut().read_deadline = None;
        let Message::Hello { token, replies_only } = hello else {
            return Err("the first message must be a hello".into());
        };
        self.shared.check_token(&token).map(|()| !replies_only)
    }

    fn converse(self: &Arc<Self>, peer: Peer) -> Result<(), Error> {
        let mut messages = Deframer::new(self.stream.clone(), MAX_REQUEST_BYTES);
        let wants_batches = match self.admit(&mut messages) {
            Ok(wants_batches) => wants_batches,
            Err(why) => return Ok(self.write(&Self::greeting(Err(why)))?),
        };
        let controls = &self.shared.controls;
        // Subscribing first means that the client misses nothing that happens after its greeting.
        let feed = wants_batches.then(|| controls.subscribe(MAX_QUEUED_BYTES));
        self.write(&Self::greeting(Ok(())))?;
        let (_listening, hung_up) = crossbeam_channel::bounded(0);
        if let Some(feed) = feed {
            let connection = self.clone();
            os::spawn("ts-send", move || connection.send_batches(&feed, &hung_up))?;
        }
        loop {
            let result = match messages.next_payload().and_then(|it| it.map(decode).transpose()) {
                Ok(None) => return Ok(()),
                Ok(Some(Message::Request(request))) => requests::obey(request, &peer, controls),
                Ok(Some(_)) => Err("this release of Tilescope does not know that request".into()),
                Err(error) => {
                    self.write(&encode(&Message::Reply(Err(error.to_string()))))?;
                    return Err(error);
                }
            };
            self.write(&encode(&Message::Reply(result)))?;
        }
    }

    fn send_batches(&self, feed: &Feed, hung_up: &Receiver<()>) {
        while let Some(batch) = select! { recv(feed) -> it => it.ok(), recv(hung_up) -> _ => None }
        {
            let bytes = self.shared.encoded(&batch);
            drop(batch);
            if self.write(&bytes).is_err() {
                break;
            }
        }
        self.close();
    }
}
