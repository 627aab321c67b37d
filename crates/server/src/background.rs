//! The threads that work while no request asks them to.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use std::{io, thread};

use jiff::Timestamp;
use jobgauge_identity::Directory;
use jobgauge_monitor::Monitor;
use jobgauge_monitor::desk::Desk;

use crate::Stop;
use crate::complaint::Complaint;
use crate::duty::Duty;

const CHECK_PAUSE: Duration = Duration::from_secs(2);
const IDLE_PAUSE: Duration = Duration::from_secs(1);
/// Longer, since each panic writes to the log.
const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(30);
const REPEAT_COMPLAINT_AFTER: Duration = Duration::from_secs(600);
/// Lets a small site show the verdicts under changed thresholds from the first request on.
const HEAD_START: Duration = Duration::from_secs(2);

pub struct Background {
    stop: Stop,
    /// Nothing is sent. Each thread holds a sender, so the channel closes when the last has ended.
    alive: Sender<()>,
    ended: Receiver<()>,
}

impl Background {
    /// Returns when nothing is overdue, or after [`HEAD_START`].
    pub fn start(monitor: &Arc<Monitor>, desk: &Arc<Desk>, stop: &Stop) -> io::Result<Self> {
        let (alive, ended) = mpsc::channel();
        let background = Self { stop: stop.clone(), alive, ended };
        let (busy, caught_up) = mpsc::channel();
        let duty = Duty::claim(monitor, "judging and archiving")?;
        background.spawn("work", monitor, move |monitor, stop| {
            let round = |now| monitor.keep_time(now).and(monitor.work(now));
            work(round, "judge and archive jobs", stop, &duty, Some(busy));
        })?;
        if monitor.config.prometheus.is_set() {
            let duty = Duty::claim(monitor, "reading Prometheus")?;
            background.spawn("prometheus", monitor, move |monitor, stop| {
                work(|now| monitor.fetch_series(now), "read Prometheus", stop, &duty, None);
            })?;
        }
        let (duty, decider) = (Duty::claim(monitor, "notifying")?, Arc::clone(desk));
        background.spawn("desk", monitor, move |_, stop| {
            work(|_| decider.decide().map(|()| false), "decide whom to notify", stop, &duty, None);
        })?;
        let (duty, sender) = (Duty::claim(monitor, "sending")?, Arc::clone(desk));
        background.spawn("outbox", monitor, move |_, stop| {
            let round = |now| sender.send_due(now).map(|tried| !tried.is_empty());
            work(round, "work through the outbox", stop, &duty, None);
        })?;
        background.spawn("storage", monitor, |monitor, stop| {
            while !stop.is_set() {
                monitor.check_storage();
                stop.sleep(CHECK_PAUSE);
            }
        })?;
        let _ = caught_up.recv_timeout(HEAD_START);
        Ok(background)
    }

    pub fn follow_directory(
        &self,
        monitor: &Arc<Monitor>,
        directory: Arc<Directory>,
    ) -> io::Result<()> {
        let duty = Duty::claim(monitor, "asking the directory")?;
        self.spawn("directory", monitor, move |monitor, stop| {
            while directory.can_look_up() && duty.await_turn(stop) {
                let _ = catch_unwind(AssertUnwindSafe(|| {
                    if let Err(error) = crate::people::ask_directory(monitor, &directory) {
                        tracing::warn!(cause = error.to_string(), "cannot ask the directory");
                    }
                }));
                stop.sleep(monitor.config.login.refresh);
            }
        })
    }

    /// `task` is to return soon after `Stop` is set.
    fn spawn(
        &self,
        name: &str,
        monitor: &Arc<Monitor>,
        task: impl FnOnce(&Monitor, &Stop) + Send + 'static,
    ) -> io::Result<()> {
        let (monitor, stop, alive) = (Arc::clone(monitor), self.stop.clone(), self.alive.clone());
        let run = move || {
            task(&monitor, &stop);
            drop((monitor, alive));
        };
        thread::Builder::new().name(name.into()).spawn(run).map(drop)
    }

    /// A thread that takes longer, as on a hung scheduler, is left behind. That loses nothing,
    /// since every write is whole or absent.
    pub fn finish(self, patience: Duration) {
        self.stop.set();
        drop(self.alive);
        let _ = self.ended.recv_timeout(patience);
    }
}

/// Drops `busy` when it first has nothing to do.
fn work(
    round: impl Fn(Timestamp) -> jobgauge_monitor::Result<bool>,
    aim: &str,
    stop: &Stop,
    duty: &Duty,
    mut busy: Option<Sender<()>>,
) {
    let mut complaint = Complaint::repeated_after(REPEAT_COMPLAINT_AFTER);
    while duty.await_turn(stop) {
        let pause = match catch_unwind(AssertUnwindSafe(|| round(Timestamp::now()))) {
            Ok(Ok(true)) => continue,
            Ok(Ok(false)) => IDLE_PAUSE,
            Ok(Err(error)) => {
                if complaint.take_turn() {
                    tracing::error!(cause = error.to_string(), "cannot {aim}");
                }
                IDLE_PAUSE
            }
            Err(_) => PAUSE_AFTER_PANIC,
        };
        busy.take();
        stop.sleep(pause);
    }
}
