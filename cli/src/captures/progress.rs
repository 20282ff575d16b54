//! Tells how far a long job is.

use std::io::{IsTerminal as _, Write as _};
use std::time::{Duration, Instant};

/// A terminal gets one line that changes. A log gets a new line now and then.
pub struct Progress {
    total_bytes: u64,
    is_terminal: bool,
    next_update: Instant,
    is_on_screen: bool,
}

impl Progress {
    pub fn new(total_bytes: u64) -> Self {
        let next_update = Instant::now() + Duration::from_secs(1);
        let is_terminal = std::io::stderr().is_terminal();
        Self { total_bytes, is_terminal, next_update, is_on_screen: false }
    }

    pub fn update(&mut self, read_bytes: u64) {
        if let Some(line) = self.line(read_bytes, Instant::now()) {
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
    }

    fn line(&mut self, read_bytes: u64, now: Instant) -> Option<String> {
        if now < self.next_update {
            return None;
        }
        let (end, interval_ms) = if self.is_terminal { ('\r', 200) } else { ('\n', 5000) };
        self.next_update = now + Duration::from_millis(interval_ms);
        self.is_on_screen = self.is_terminal;
        // A pipe has no size.
        Some(match (read_bytes * 100).checked_div(self.total_bytes) {
            Some(percent) => format!("tilescope: read {} %{end}", percent.min(100)),
            None => format!("tilescope: read {} MB{end}", read_bytes / 1_000_000),
        })
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.is_on_screen) {
            let _ = std::io::stderr().write_all(b"\x1b[K");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_job_shows_progress() {
        let start = Instant::now();
        let mut progress = Progress::new(200);
        progress.is_terminal = false;
        let later = progress.next_update;
        assert_eq!(progress.line(10, start), None);
        assert_eq!(progress.line(50, later).unwrap(), "tilescope: read 25 %\n");
        assert_eq!(progress.line(60, later), None);
    }
}
