//! The wait of a thread that sleeps between periods.

use std::time::Instant;

use crossbeam_channel::{Receiver, RecvTimeoutError, Select};

/// The channel's own wait first spins and yields, which costs more than most periods' work.
pub(crate) fn receive<T>(
    receiver: &Receiver<T>,
    deadline: Option<Instant>,
) -> Result<T, RecvTimeoutError> {
    let mut select = Select::new();
    select.recv(receiver);
    let ready = match deadline {
        Some(deadline) => select.select_deadline(deadline).or(Err(RecvTimeoutError::Timeout))?,
        None => select.select(),
    };
    Ok(ready.recv(receiver)?)
}
