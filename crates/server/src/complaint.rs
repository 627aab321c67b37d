//! Keeps a fault that lasts from flooding the log.

use std::time::{Duration, Instant};

pub struct Complaint {
    pause: Duration,
    last_made: Option<Instant>,
}

impl Complaint {
    pub fn repeated_after(pause: Duration) -> Self {
        Self { pause, last_made: None }
    }

    /// Whether to log it now. If so, the next pause begins.
    pub fn take_turn(&mut self) -> bool {
        let is_due = self.last_made.is_none_or(|at| at.elapsed() > self.pause);
        if is_due {
            self.last_made = Some(Instant::now());
        }
        is_due
    }
}
