//! The running command, for which this process stands in: what is done to us is done to it, and
//! when it stops, we stop.
//!
//! It stays in our process group, so the terminal, pipelines and schedulers that kill by group
//! treat it as if we were not there.

mod inherited;
mod reap;
mod signals;
mod witness;

use std::fs::File;
use std::io::ErrorKind;
use std::process;
use std::time::{Duration, Instant};

use jobgauge_probe::{Children, Pid, Root, Stat};
use jobgauge_recording::Exit;
use nix::sys::signal::Signal;

pub use self::reap::Reaped;
use self::reap::{Change, next_change};
pub use self::signals::Signals;
use self::witness::Witness;

pub struct Command {
    pid: Pid,
    root: Root,
    signals: Signals,
    witness: Witness,
    /// Children that we had before, such as the `tee` of a shell's `2> >(tee log)`.
    earlier_children: Vec<Pid>,
    stopped_by: Option<Signal>,
    told_to_stop: bool,
    started: Instant,
    suspended: Duration,
}

#[derive(Default)]
pub struct News {
    /// The command itself, or orphans of its tree.
    pub reaped: Vec<Reaped>,
    pub exit: Option<Exit>,
    pub told_to_end: bool,
}

impl Command {
    /// If it cannot start, the error has the status that a shell would give.
    pub fn launch(command: process::Command, signals: Signals, root: &Root) -> Result<Self, Exit> {
        let earlier_children = own_children(root).unwrap_or_default();
        let started = Instant::now();
        let program = command.get_program().to_owned();
        let pid = signals.inherited().spawn(command).map_err(|error| {
            let (code, why) = match error.kind() {
                ErrorKind::NotFound => (127, "not found".into()),
                ErrorKind::PermissionDenied => (126, "permission denied".into()),
                _ => (126, error.to_string()),
            };
            Exit::NotLaunched { code, reason: format!("cannot run {}: {why}", program.display()) }
        })?;
        Ok(Self {
            pid,
            root: root.clone(),
            signals,
            witness: Witness::new(root),
            earlier_children,
            stopped_by: None,
            told_to_stop: false,
            started,
            suspended: Duration::ZERO,
        })
    }

    /// Returns early when something has happened.
    pub fn wait(&mut self, at_most: Duration) -> News {
        let mut news = News::default();
        let woken_by = self.signals.wait(at_most);
        // A signal for the witness alone, as from `killall cat`, must not pass for a later one.
        if woken_by.signal || (!woken_by.child && self.witness.has_signals()) {
            self.pass_signals_on(&mut news);
        }
        if woken_by.child {
            self.reap(&mut news);
        }
        if let Some(signal) = self.stop_to_mirror().filter(|_| news.exit.is_none()) {
            self.stop(signal);
        }
        news
    }

    /// Without the time spent suspended.
    pub fn run_time(&self) -> Duration {
        self.started.elapsed().saturating_sub(self.suspended)
    }

    pub fn suspended(&self) -> Duration {
        self.suspended
    }

    /// Our children that are no part of the command.
    pub fn strangers(&self) -> Vec<Pid> {
        self.earlier_children.iter().copied().chain(self.witness.pid()).collect()
    }

    fn pass_signals_on(&mut self, news: &mut News) {
        Witness::await_stragglers();
        let received = self.signals.take();
        let sent_to_all = self.witness.take_signals();
        let shares_our_group = signals::is_in_our_group(self.pid);
        for signal in received {
            if !(shares_our_group && sent_to_all.contains(signal)) {
                signals::send(self.pid, signal.number);
            }
            match signal.number {
                libc::SIGTSTP | libc::SIGTTIN | libc::SIGTTOU => self.told_to_stop = true,
                libc::SIGCONT => (self.told_to_stop, self.stopped_by) = (false, None),
                libc::SIGTERM => news.told_to_end = true,
                _ => {}
            }
        }
    }

    fn reap(&mut self, news: &mut News) {
        while let Some((pid, change)) = next_change(&self.root) {
            match change {
                Change::Stopped(signal) if pid == self.pid => self.stopped_by = Some(signal),
                Change::Continued if pid == self.pid => self.stopped_by = None,
                Change::Stopped(_) | Change::Continued => {}
                Change::Ended(..) if self.witness.pid() == Some(pid) => self.witness.was_reaped(),
                Change::Ended(..) if self.earlier_children.contains(&pid) => {
                    self.earlier_children.retain(|&child| child != pid);
                }
                Change::Ended(exit, reaped) => {
                    news.reaped.push(reaped);
                    if pid == self.pid {
                        news.exit = Some(exit);
                    }
                }
            }
        }
    }

    /// A shell notices only that its own child has stopped. But whoever stops the command alone,
    /// as with `kill -STOP`, will also continue it alone, and would leave us stopped for good.
    fn stop_to_mirror(&self) -> Option<Signal> {
        let has_terminal = || File::open("/dev/tty").is_ok();
        self.stopped_by
            .filter(|&signal| self.told_to_stop || (signal != Signal::SIGSTOP && has_terminal()))
    }

    fn stop(&mut self, signal: Signal) {
        // A signal that waits may be the SIGCONT, which stopping would discard.
        if !self.signals.is_any_waiting() {
            let since = Instant::now();
            if self.signals.stop_self(signal) {
                self.suspended += since.elapsed();
            }
            (self.told_to_stop, self.stopped_by) = (false, None);
        }
    }
}

fn own_children(root: &Root) -> Option<Vec<Pid>> {
    let own = root.own_pid()?;
    Some(Children::below(root, own).of(own, Stat::read(root, own)?.threads))
}
