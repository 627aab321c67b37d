//! Signals as events to wait for. All are blocked, so none can end us before the command.

use std::io;
use std::iter::from_fn;
use std::os::fd::AsFd;
use std::time::Duration;

use jobgauge_probe::Pid;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::{SigSet, Signal, raise};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{self, getpgid, getpgrp};

use super::inherited::Inherited;

const LONGEST_WAIT: Duration = Duration::from_secs(3600);

pub struct Signals {
    inherited: Inherited,
    from_children: SignalFd,
    others: SignalFd,
}

#[derive(Clone, Copy)]
pub(super) struct Received {
    pub number: i32,
    pub from_kernel: bool,
}

pub(super) struct WokenBy {
    pub child: bool,
    pub signal: bool,
}

impl Signals {
    /// From now until the process ends, signals wait to be passed on. Call it before starting any
    /// thread, which could otherwise take them.
    pub fn hold() -> io::Result<Self> {
        let inherited = Inherited::take_over()?;
        let open = |set| SignalFd::with_flags(&set, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK);
        let mut others = SigSet::all();
        others.remove(Signal::SIGCHLD);
        Ok(Self { inherited, from_children: open(Signal::SIGCHLD.into())?, others: open(others)? })
    }

    pub(super) fn inherited(&self) -> Inherited {
        self.inherited
    }

    pub(super) fn wait(&self, at_most: Duration) -> WokenBy {
        let [child, signal] = poll([&self.from_children, &self.others], at_most);
        WokenBy { child: child && self.from_children.read_signal().is_ok(), signal }
    }

    pub(super) fn is_any_waiting(&self) -> bool {
        poll([&self.others], Duration::ZERO) == [true]
    }

    /// Leaves out those that we caused ourselves: SIGPIPE or SIGXFSZ from writing the recording.
    pub(super) fn take(&self) -> Vec<Received> {
        from_fn(|| self.others.read_signal().ok()?)
            .filter(|info| info.ssi_pid != std::process::id())
            .map(|info| Received {
                number: info.ssi_signo.cast_signed(),
                from_kernel: info.ssi_code == libc::SI_KERNEL,
            })
            .collect()
    }

    /// Returns once we are continued, or at once with false where the kernel will not stop us.
    pub(super) fn stop_self(&self, signal: Signal) -> bool {
        let only = SigSet::from(signal);
        let raised = raise(signal).and(only.thread_unblock()).and(only.thread_block());
        raised.is_ok() && self.is_any_waiting()
    }
}

fn poll<const N: usize>(files: [&SignalFd; N], at_most: Duration) -> [bool; N] {
    let mut files = files.map(|file| PollFd::new(file.as_fd(), PollFlags::POLLIN));
    let polled = ppoll(&mut files, Some(at_most.min(LONGEST_WAIT).into()), None);
    files.map(|file| polled.is_ok() && file.any() == Some(true))
}

pub(super) fn is_in_our_group(pid: Pid) -> bool {
    getpgid(Some(unistd::Pid::from_raw(pid.0))) == Ok(getpgrp())
}

/// By number, because nix has no real-time signals. It fails only where the sender would have too.
#[allow(unsafe_code)]
pub(super) fn send(child: Pid, signal: i32) {
    // SAFETY: it takes no pointer, and a child that we have not reaped still has its id.
    unsafe { libc::kill(child.0, signal) };
}
