//! The one format of files and sockets. `docs/format.md` describes it.

mod decode;
mod earlier;
mod encode;
pub mod framing;
mod opened;
mod reader;
mod stacks;
mod writer;

#[rustfmt::skip]
#[allow(unsafe_code, unused, clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated;

use std::io;

pub use decode::decode;
pub use earlier::{behind_link, set_aside};
pub(crate) use earlier::{is_capture, remove_if_there};
pub use encode::encode;
use generated::tilescope as schema;
pub use opened::{Opened, open};
pub use reader::Capture;
pub use writer::{Writer, next_free_number, numbered, write_new};

use crate::model::{Batch, Definition, Request};

/// What one framed message says.
#[derive(Clone, Debug, PartialEq)]
pub enum Message<B = Batch> {
    Batch(B),
    RepeatedDefinitions(Vec<Definition>),
    Hello {
        token: String,
        replies_only: bool,
    },
    Request(Request),
    Reply(Result<(), String>),
    /// A message or a request from a later version.
    Unknown,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is empty, or ends inside its header")]
    NoHeader,
    #[error("it is not in Tilescope's format")]
    NotTilescope,
    #[error(
        "it is in version {0} of the format, and this release reads version {known}: \
         use a newer Tilescope",
        known = framing::MAJOR_VERSION
    )]
    Version(u16),
    #[error("it ends inside a message")]
    Cut,
    #[error("a message claims {claimed} bytes, and the limit is {limit}")]
    TooLong { claimed: u32, limit: usize },
    #[error("a message is damaged")]
    Damaged,
}
