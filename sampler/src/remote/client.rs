//! The other end of `listen=ADDRESS`.

use std::io::{self, BufReader, Write as _};
use std::time::{Duration, Instant};

use super::stream::Stream;
use super::{Address, MAX_REQUEST_BYTES, Request};
use crate::capture::framing::{self, Deframer, MAX_MESSAGE_BYTES};
use crate::capture::{self, Message, decode, encode};
use crate::model::Batch;

const REPLY_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The app's own words. Trying again will not help.
    #[error("{0}")]
    Refused(String),
    #[error("the connection was closed")]
    Closed,
    /// Not a source of this error, since a command takes a broken pipe for its own closed output.
    #[error("{0}")]
    Link(io::Error),
    #[error("{0}")]
    Format(capture::Error),
}

impl From<capture::Error> for Error {
    fn from(error: capture::Error) -> Self {
        match error {
            capture::Error::Io(error) => Self::Link(error),
            capture::Error::Cut | capture::Error::NoHeader => Self::Closed,
            other => Self::Format(other),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wants {
    Batches,
    RepliesOnly,
}

/// A connection to an app. As an iterator it waits for each batch, and ends when the app does.
pub struct Client {
    messages: Deframer<BufReader<Stream>>,
    requester: Requester,
    has_ended: bool,
}

/// Sends requests from any thread. [`Client::receive`] gives their replies, in order.
#[derive(Clone, Debug)]
pub struct Requester(Stream);

impl Requester {
    pub fn send(&mut self, request: Request) -> Result<(), Error> {
        let bytes = encode(&Message::Request(request));
        if bytes.len() > MAX_REQUEST_BYTES {
            return Err(Error::Refused(format!("a request is at most {MAX_REQUEST_BYTES} bytes")));
        }
        self.0.write_all(&bytes).map_err(Error::Link)
    }

    /// Ends the connection, which wakes a thread that waits in the client.
    pub fn close(&self) {
        self.0.close();
    }
}

impl Client {
    /// `token` is empty where the app asks for none.
    pub fn connect(address: &Address, token: &str, wants: Wants) -> Result<Self, Error> {
        let mut stream = Stream::connect(address).map_err(Error::Link)?;
        let hello = Message::Hello { token: token.into(), replies_only: wants != Wants::Batches };
        // An app that turns us away may close first. Its reason is still there to read.
        let _ = stream.write_all(&[&framing::stream_header()[..], &encode(&hello)].concat());
        let messages = Deframer::new(BufReader::new(stream.clone()), MAX_MESSAGE_BYTES);
        let mut client = Self { messages, requester: Requester(stream), has_ended: false };
        client.set_deadline(Some(Instant::now() + REPLY_PATIENCE));
        client.messages.read_stream_header()?;
        client.wait_for_reply()?;
        Ok(client)
    }

    pub fn requester(&self) -> Requester {
        self.requester.clone()
    }

    /// Sends a request and waits until it is carried out. Batches that come first are dropped.
    pub fn request(&mut self, request: Request) -> Result<(), Error> {
        self.requester.send(request)?;
        self.wait_for_reply()
    }

    /// Waits for the next message: a batch, or the reply to a [`Requester`]'s request.
    pub fn receive(&mut self) -> Result<Message, Error> {
        Ok(decode(self.messages.next_payload()?.ok_or(Error::Closed)?)?)
    }

    fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.messages.input_mut().get_mut().read_deadline = deadline;
    }

    fn wait_for_reply(&mut self) -> Result<(), Error> {
        self.set_deadline(Some(Instant::now() + REPLY_PATIENCE));
        loop {
            if let Message::Reply(result) = self.receive()? {
                self.set_deadline(None);
                return result.map_err(Error::Refused);
            }
        }
    }
}

impl Iterator for Client {
    type Item = Result<Batch, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.has_ended {
            match self.receive() {
                Ok(Message::Batch(batch)) => return Some(Ok(batch)),
                Ok(_) => {}
                Err(error) => {
                    self.has_ended = true;
                    return (!matches!(error, Error::Closed)).then_some(Err(error));
                }
            }
        }
        None
    }
}
