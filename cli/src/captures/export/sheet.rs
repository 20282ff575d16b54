//! CSV whose numbers are exact and whose text stays text.

use std::fmt::Write as _;
use std::io::{self, Write};

use crate::captures::cell_text;

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Empty,
    Text(&'a str),
    Count(u64),
    /// A gap is an empty cell.
    Number(f64),
    /// Nanoseconds, shown as seconds.
    Seconds(i128),
    /// Nanoseconds, shown as milliseconds.
    Milliseconds(u64),
}

impl Cell<'_> {
    /// Empty unless `is_known`.
    pub fn when(self, is_known: bool) -> Self {
        if is_known { self } else { Self::Empty }
    }

    /// An id for which 0 means none.
    pub fn id(id: u32) -> Self {
        Self::Count(id.into()).when(id != 0)
    }
}

pub struct Sheet<'a> {
    rows: csv::Writer<&'a mut dyn Write>,
    /// Held back, so that a capture which cannot be read gives no output.
    header: Option<Vec<String>>,
    field: String,
}

impl<'a> Sheet<'a> {
    pub fn new<'h>(out: &'a mut dyn Write, header: impl Iterator<Item = &'h str>) -> Self {
        let header = Some(header.map(cell_text).collect());
        Self { rows: csv::Writer::from_writer(out), header, field: String::new() }
    }

    fn begin(&mut self) -> io::Result<()> {
        self.header.take().map_or(Ok(()), |header| self.rows.write_record(header).map_err(plain))
    }

    pub fn row(&mut self, cells: &[Cell<'_>]) -> io::Result<()> {
        self.begin()?;
        for cell in cells {
            let field = &mut self.field;
            field.clear();
            let _ = match *cell {
                Cell::Text(text) => field.write_str(&cell_text(text)),
                Cell::Count(count) => write!(field, "{count}"),
                Cell::Number(number) if number.is_finite() => write!(field, "{number}"),
                Cell::Seconds(ns) => {
                    let (sign, ns) = (if ns < 0 { "-" } else { "" }, ns.unsigned_abs() as u64);
                    write!(field, "{sign}{}.{:09}", ns / 1_000_000_000, ns % 1_000_000_000)
                }
                Cell::Milliseconds(ns) => write!(field, "{}.{:06}", ns / 1_000_000, ns % 1_000_000),
                Cell::Empty | Cell::Number(_) => Ok(()),
            };
            self.rows.write_field(field).map_err(plain)?;
        }
        self.rows.write_record(None::<&[u8]>).map_err(plain)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.begin()?;
        self.rows.flush()
    }
}

/// Keeps a closed pipe recognisable.
fn plain(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
