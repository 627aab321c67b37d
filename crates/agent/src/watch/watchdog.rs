//! Runs work that reads files, and starts it again without any file that does not answer.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use jobgauge_probe::Gate;
use tracing::{error, info, warn};

use super::Stop;
use crate::cost::{THRIFTY, cost_of};

/// Looks are counted, not time, so that being suspended makes no read seem hung.
const LOOK_EVERY: Duration = Duration::from_millis(150);
const LOOKS_AT_ONE_READ: u32 = 4;
/// Each costs a thread. With this many, the next is waited for.
const MOST_HUNG: usize = 64;

pub struct Watchdog {
    gate: Arc<Gate>,
    stop: Stop,
    /// It serves until it is abandoned.
    reader: Option<Reader>,
    hung: Vec<Hung>,
}

struct Reader {
    tries: Sender<Try>,
    /// It gives the CPU time of its last try.
    thread: JoinHandle<Duration>,
}

type Try = Box<dyn FnOnce() + Send>;

struct Hung {
    file: PathBuf,
    reader: Option<JoinHandle<Duration>>,
    rest_until: Instant,
}

enum Outcome<T> {
    Done(T),
    Stuck(PathBuf),
    GivenUp,
}

impl Watchdog {
    /// The work must read through `gate`.
    pub fn new(gate: Arc<Gate>, stop: Stop) -> Self {
        Self { gate, stop, reader: None, hung: Vec::new() }
    }

    pub fn hung_files(&self) -> impl Iterator<Item = &Path> {
        self.hung.iter().map(|hung| hung.file.as_path())
    }

    /// `work` must change nothing but its result, since any try may be abandoned.
    pub fn run<T: Send + 'static>(
        &mut self,
        work: impl Fn() -> T + Send + Sync + 'static,
    ) -> Option<T> {
        let work = Arc::new(work);
        loop {
            self.reopen_those_that_answered();
            let reader = self.reader.take().map_or_else(|| Reader::start(self.gate.clone()), Ok);
            let reader = reader.inspect_err(|cause| error!("a sample is lost: {cause}")).ok()?;
            let (work, (send, result)) = (work.clone(), mpsc::channel());
            // Nobody waits for one that was abandoned.
            reader.tries.send(Box::new(move || _ = send.send(work()))).ok()?;
            match self.wait_for(&result) {
                Outcome::Done(done) => {
                    self.reader = Some(reader);
                    return Some(done);
                }
                Outcome::GivenUp => return None,
                Outcome::Stuck(file) => {
                    warn!("{} does not answer, and is left out until it does", file.display());
                    self.hung.push(Hung {
                        file,
                        reader: Some(reader.thread),
                        rest_until: Instant::now(),
                    });
                }
            }
        }
    }

    fn wait_for<T>(&self, result: &Receiver<T>) -> Outcome<T> {
        let (mut read, mut looks) = (None, 0);
        loop {
            match result.recv_timeout(LOOK_EVERY) {
                Ok(done) => return Outcome::Done(done),
                Err(RecvTimeoutError::Timeout) if !self.stop.wait(Duration::ZERO) => {}
                Err(_) => return Outcome::GivenUp,
            }
            let now = self.gate.read_in_progress();
            (read, looks) = (now, if now == read { looks + 1 } else { 1 });
            let overdue =
                read.filter(|_| looks >= LOOKS_AT_ONE_READ && self.hung.len() < MOST_HUNG);
            if let Some(file) = overdue.and_then(|read| self.gate.abandon(read)) {
                return Outcome::Stuck(file);
            }
        }
    }

    fn reopen_those_that_answered(&mut self) {
        self.hung.retain_mut(|hung| {
            let ended = hung.reader.take_if(|reader| reader.is_finished());
            // One that was slow and not blocked, as the page tables of a huge process are, must rest.
            if let Some(cost) =
                ended.and_then(|reader| reader.join().ok()).filter(|&cost| cost > LOOK_EVERY)
            {
                hung.rest_until = Instant::now() + cost * THRIFTY;
            }
            let is_closed = hung.reader.is_some() || Instant::now() < hung.rest_until;
            if !is_closed {
                info!("{} is read again", hung.file.display());
                self.gate.reopen(&hung.file);
            }
            is_closed
        });
    }
}

impl Reader {
    fn start(gate: Arc<Gate>) -> io::Result<Self> {
        let (tries, inbox) = mpsc::channel::<Try>();
        let thread = thread::Builder::new().name("sampler".into()).spawn(move || {
            gate.admit_this_thread();
            inbox.into_iter().fold(Duration::ZERO, |_, work| cost_of(work))
        })?;
        Ok(Self { tries, thread })
    }
}
