//! The client's end of a socket, and what both ends share.

mod client;
pub(crate) mod stream;

use std::io::Read as _;
use std::path::Path;

pub use client::{Client, Error, Wants};

pub use crate::address::{Address, running_apps};
use crate::model::Request;

pub const MAX_CLIENTS: usize = 32;
/// The limit for a message from a client.
pub(crate) const MAX_REQUEST_BYTES: usize = 16 << 10;
const TOKEN_BYTES: std::ops::RangeInclusive<usize> = 1..=1024;

/// The token in a file, without the byte order mark and white space that editors add.
pub fn read_token(path: &Path) -> Result<String, String> {
    let failure = |why: &dyn std::fmt::Display| format!("no token in {}: {why}", path.display());
    let mut text = String::new();
    (std::fs::File::open(path))
        .and_then(|file| file.take(MAX_REQUEST_BYTES as u64).read_to_string(&mut text))
        .map_err(|error| failure(&error))?;
    let token = text.trim_start_matches('\u{feff}').trim();
    if !TOKEN_BYTES.contains(&token.len()) {
        return Err(failure(&format_args!("it must hold 1 to {} bytes", TOKEN_BYTES.end())));
    }
    Ok(token.to_owned())
}
