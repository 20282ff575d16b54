//! The header of a stream, and the length and checksums around each message.

use std::io::{self, Read};

use super::Error;

pub(super) const MAJOR_VERSION: u16 = 1;
const MINOR_VERSION: u16 = 4;
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// A stream's header and a message's are equally long: 12 bytes and their checksum.
pub const HEADER_BYTES: usize = 16;

const MAGIC: [u8; 8] = *b"TILESCOP";
const MARKER: [u8; 4] = *b"\xffMSG";

type Header = [u8; HEADER_BYTES];

fn sealed(parts: &[&[u8]]) -> Header {
    let mut header = [0; HEADER_BYTES];
    header[..12].copy_from_slice(&parts.concat());
    let checksum = crc32fast::hash(&header[..12]);
    header[12..].copy_from_slice(&checksum.to_le_bytes());
    header
}

fn word(header: &Header, index: usize) -> u32 {
    u32::from_le_bytes(header.as_chunks().0[index])
}

fn is_sealed(header: &Header, start: &[u8]) -> bool {
    header.starts_with(start) && crc32fast::hash(&header[..12]) == word(header, 3)
}

pub fn stream_header() -> Header {
    sealed(&[&MAGIC, &MAJOR_VERSION.to_le_bytes(), &MINOR_VERSION.to_le_bytes()])
}

/// `payload` with its header in front.
pub fn frame(payload: &[u8]) -> Vec<u8> {
    let (length, checksum) = (payload.len() as u32, crc32fast::hash(payload));
    [&sealed(&[&MARKER, &length.to_le_bytes(), &checksum.to_le_bytes()]), payload].concat()
}

/// Splits a stream into payloads. Give it a buffered reader.
pub struct Deframer<R> {
    input: R,
    limit_bytes: usize,
    /// The bytes that were last tried as a header.
    header: Header,
    /// Whether `header` is a good one that a search found, whose payload is still to be read.
    is_header_pending: bool,
    payload: Vec<u8>,
    position: u64,
}

impl<R: Read> Deframer<R> {
    pub fn new(input: R, limit_bytes: usize) -> Self {
        let (header, payload) = (Header::default(), Vec::new());
        Self { input, limit_bytes, header, is_header_pending: false, payload, position: 0 }
    }

    pub fn input_mut(&mut self) -> &mut R {
        &mut self.input
    }

    /// The offset of the next message.
    pub fn position(&self) -> u64 {
        self.position - if self.is_header_pending { HEADER_BYTES as u64 } else { 0 }
    }

    /// The buffer grows with what arrives, not with what was claimed.
    fn fill(&mut self, length: usize) -> io::Result<usize> {
        self.payload.clear();
        let count = (&mut self.input).take(length as u64).read_to_end(&mut self.payload)?;
        self.position += count as u64;
        Ok(count)
    }

    /// Returns false at a clean end.
    fn read_header(&mut self) -> Result<bool, Error> {
        match self.fill(HEADER_BYTES)? {
            0 => return Ok(false),
            HEADER_BYTES => self.header.copy_from_slice(&self.payload),
            _ => return Err(Error::Cut),
        }
        Ok(true)
    }

    pub(crate) fn read_stream_header(&mut self) -> Result<(), Error> {
        match self.read_header() {
            Ok(true) => {}
            Err(Error::Io(error)) => return Err(error.into()),
            _ if self.payload.iter().zip(MAGIC).all(|(a, b)| *a == b) => {
                return Err(Error::NoHeader);
            }
            _ => return Err(Error::NotTilescope),
        }
        match word(&self.header, 2) as u16 {
            _ if !self.header.starts_with(&MAGIC) => Err(Error::NotTilescope),
            _ if !is_sealed(&self.header, &MAGIC) => Err(Error::Damaged),
            MAJOR_VERSION => Ok(()),
            other => Err(Error::Version(other)),
        }
    }

    /// The next payload, or `None` at a clean end.
    pub fn next_payload(&mut self) -> Result<Option<&[u8]>, Error> {
        if !std::mem::take(&mut self.is_header_pending) && !self.read_header()? {
            return Ok(None);
        }
        if !is_sealed(&self.header, &MARKER) {
            return Err(Error::Damaged);
        }
        let claimed = word(&self.header, 1);
        if claimed as usize > self.limit_bytes {
            return Err(Error::TooLong { claimed, limit: self.limit_bytes });
        }
        if self.fill(claimed as usize)? < claimed as usize {
            return Err(Error::Cut);
        }
        if crc32fast::hash(&self.payload) != word(&self.header, 2) {
            return Err(Error::Damaged);
        }
        Ok(Some(&self.payload))
    }

    /// After an error, skips to the next good header, and returns whether one came within
    /// `max_bytes`. No byte is read twice, so no input can make this slow.
    pub(crate) fn find_next_message(&mut self, max_bytes: u64) -> io::Result<bool> {
        for _ in 0..max_bytes {
            let mut byte = [0];
            match self.input.read_exact(&mut byte) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
                other => other?,
            }
            self.position += 1;
            self.header.copy_within(1.., 0);
            self.header[HEADER_BYTES - 1] = byte[0];
            if is_sealed(&self.header, &MARKER) {
                self.is_header_pending = true;
                break;
            }
        }
        Ok(self.is_header_pending)
    }
}
