//! Waiting for children, and the kernel's own account of what each used.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use jobgauge_model::Bytes;
use jobgauge_probe::{Io, Pid, Root};
use jobgauge_recording::{Counters, Exit};
use nix::sys::signal::Signal;

pub enum Change {
    Ended(Exit, Reaped),
    Stopped(Signal),
    Continued,
}

/// What a child of ours used in its life, with the descendants that it waited for.
pub struct Reaped {
    pub total: Counters,
    /// Of the largest single process, mapped files included.
    pub high_water: Bytes,
}

/// Of any child, without blocking.
pub fn next_change(root: &Root) -> Option<(Pid, Change)> {
    let (waited, io) = Io::gained_by(root, wait_for_any);
    let (pid, status, usage) = waited?;
    let ended = |exit| Change::Ended(exit, reaped(&usage, io));
    let change = if let Some(code) = status.code() {
        ended(Exit::Code(code as u8))
    } else if let Some(signal) = status.signal() {
        ended(Exit::Signal(signal as u8))
    } else if let Some(signal) = status.stopped_signal() {
        Change::Stopped(signal.try_into().unwrap_or(Signal::SIGSTOP))
    } else {
        Change::Continued
    };
    Some((pid, change))
}

#[allow(unsafe_code)]
fn wait_for_any() -> Option<(Pid, ExitStatus, libc::rusage)> {
    let (mut status, options) = (0, libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED);
    // SAFETY: `rusage` is plain integers, so zero is valid, and both pointers are to live locals.
    let (pid, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(-1, &mut status, options, &mut usage), usage)
    };
    (pid > 0).then(|| (Pid(pid), ExitStatus::from_raw(status), usage))
}

fn reaped(usage: &libc::rusage, io: Option<Io>) -> Reaped {
    let microseconds = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
    Reaped {
        total: Counters {
            user_us: microseconds(usage.ru_utime),
            system_us: microseconds(usage.ru_stime),
            major_faults: usage.ru_majflt as u64,
            read: io.map(|io| io.read.0),
            written: io.map(|io| io.written.0),
            read_calls: io.map(|io| io.read_calls),
            write_calls: io.map(|io| io.write_calls),
            ..Counters::default()
        },
        high_water: Bytes::KIB.times(usage.ru_maxrss as u64),
    }
}
