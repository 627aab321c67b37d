//! Tells a signal for us alone from one that the command has had as well.
//!
//! Ctrl-C, `kill %1` and a scheduler's warning go to every process of the group or job. Passed on,
//! they would arrive twice, and many programs take the second as "quit without saving". A signal
//! does not say where else it went, so a bystander is kept whose signals all stay pending.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use jobgauge_probe::{Pid, Root, Status};

use super::signals::Received;

/// Asking costs a good part of what a sample does.
const ASK_EVERY: Duration = Duration::from_secs(1);

pub struct Witness {
    root: Root,
    bystander: Option<Child>,
    asked_at: Instant,
}

/// The signals that were pending for the bystander, if there was one.
pub struct Witnessed(Option<u128>);

impl Witness {
    pub fn new(root: &Root) -> Self {
        Self { root: root.clone(), bystander: bystander(), asked_at: Instant::now() }
    }

    pub fn pid(&self) -> Option<Pid> {
        self.bystander.as_ref().map(|child| Pid(child.id().cast_signed()))
    }

    /// Slurm signals a job's processes one after another, and we may be the first.
    pub fn await_stragglers() {
        std::thread::sleep(Duration::from_millis(20));
    }

    /// It may take a second to notice them.
    pub fn has_signals(&mut self) -> bool {
        if self.asked_at.elapsed() < ASK_EVERY {
            return false;
        }
        self.asked_at = Instant::now();
        self.pending().is_some_and(|signals| signals != 0)
    }

    /// Pending signals cannot be cleared from outside, so a bystander with any is replaced.
    pub fn take_signals(&mut self) -> Witnessed {
        let pending = self.pending();
        if pending != Some(0) {
            *self = Self::new(&self.root);
        }
        Witnessed(pending)
    }

    pub fn was_reaped(&mut self) {
        self.bystander = None;
    }

    fn pending(&self) -> Option<u128> {
        Some(Status::read(&self.root, self.pid()?)?.pending_signals)
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if let Some(child) = &mut self.bystander {
            // Should this fail, it ends anyway when its input closes.
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Witnessed {
    pub fn contains(&self, signal: Received) -> bool {
        match self.0 {
            Some(pending) => pending >> (signal.number - 1) & 1 == 1,
            // The terminal signals whole groups, but tells only a session's leader of a hang-up.
            None => signal.from_kernel && signal.number != libc::SIGHUP,
        }
    }
}

/// It inherits our mask, and waits on its input for as long as we live. A copy of ourselves would
/// not do: `pkill jobgauge` would reach it, and so look as if it had reached the command.
fn bystander() -> Option<Child> {
    ["/bin/cat", "cat"].into_iter().find_map(|cat| {
        let mut command = Command::new(cat);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
    })
}
