//! Gives each instrument a thread, so that one that hangs costs only its own readings.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use jobgauge_model::{Obstacle, Unmeasured};
use jobgauge_probe::Root;

use super::{Instrument, Kind, Readings, Scene, Watcher};

const HUNG_AFTER: Duration = Duration::from_secs(5);
/// A driver may be loaded, or a file system mounted, after the agent has started.
const SEARCH_EVERY: Duration = Duration::from_secs(300);
/// Grid Engine counts address space against a job's memory.
const STACK_BYTES: usize = 1 << 20;

pub struct Rack {
    slots: Vec<Slot>,
    answers: Receiver<Answer>,
    workshop: Workshop,
}

/// What each thread is started with.
#[derive(Clone)]
struct Workshop {
    root: Root,
    watcher: Watcher,
    reply: Sender<Answer>,
}

/// One instrument's readings, with the times of the two scenes that they lie between.
pub struct Answer {
    /// Its kind's, in the list that the rack was given.
    pub place: usize,
    pub since: Option<Duration>,
    pub at: Duration,
    pub readings: Readings,
    is_last: bool,
}

struct Slot {
    kind: &'static Kind,
    /// `None` once its thread has ended, as it does when it finds nothing.
    requests: Option<Sender<Request>>,
    started: Instant,
    unanswered_since: Option<Instant>,
    unmeasured: Vec<Unmeasured>,
}

type Found = Result<Box<dyn Instrument>, Obstacle>;

enum Request {
    Take(Found),
    Read(Scene, Instant),
}

impl Rack {
    pub fn start(kinds: &'static [Kind], root: &Root, watcher: Watcher) -> Self {
        let (reply, answers) = mpsc::channel();
        let workshop = Workshop { root: root.clone(), watcher, reply };
        let slots: Vec<_> = kinds.iter().enumerate().map(|kind| workshop.start(kind)).collect();
        // Only now, or our own threads would inherit them too.
        for Slot { kind, requests, .. } in &slots {
            if let Some(requests) = requests.as_ref().filter(|_| is_handed_over(kind, watcher)) {
                let _ = requests.send(Request::Take((kind.find)(root, watcher)));
            }
        }
        Self { slots, answers, workshop }
    }

    pub fn is_empty(&self) -> bool {
        self.slots.iter().all(|slot| slot.requests.is_none())
    }

    /// Passes over those that still owe an answer.
    pub fn ask(&mut self, scene: &Scene) {
        self.search_again();
        let now = Instant::now();
        for slot in self.slots.iter_mut().filter(|slot| slot.unanswered_since.is_none()) {
            let sent = slot.requests.as_ref().map(|to| to.send(Request::Read(scene.clone(), now)));
            slot.unanswered_since = sent.and_then(Result::ok).map(|()| now);
        }
    }

    /// The answers that have come, or come within `patience`. The hung are not waited for.
    pub fn collect(&mut self, patience: Duration) -> Vec<Answer> {
        let (deadline, mut answers) = (Instant::now() + patience, Vec::new());
        loop {
            let is_owed = |slot: &Slot| slot.unanswered_since.is_some() && !slot.is_hung();
            let left = match self.slots.iter().any(is_owed) {
                true => deadline.saturating_duration_since(Instant::now()),
                false => Duration::ZERO,
            };
            let Ok(answer) = self.answers.recv_timeout(left) else { return answers };
            let slot = &mut self.slots[answer.place];
            (slot.unanswered_since, slot.unmeasured) = (None, answer.readings.unmeasured.clone());
            slot.requests.take_if(|_| answer.is_last);
            answers.push(answer);
        }
    }

    /// Sorted, with each reason once.
    pub fn unmeasured(&self) -> Vec<Unmeasured> {
        let reasons = self.slots.iter().flat_map(|slot| match slot.is_hung() {
            true => lacking(slot.kind, Obstacle::Hung),
            false => slot.unmeasured.clone(),
        });
        let mut reasons: Vec<_> = reasons.collect();
        reasons.sort_unstable();
        reasons.dedup();
        reasons
    }

    fn search_again(&mut self) {
        for (place, slot) in self.slots.iter_mut().enumerate() {
            let is_due = slot.requests.is_none() && slot.started.elapsed() > SEARCH_EVERY;
            if is_due && self.workshop.watcher == Watcher::Agent {
                let unmeasured = std::mem::take(&mut slot.unmeasured);
                *slot = Slot { unmeasured, ..self.workshop.start((place, slot.kind)) };
            }
        }
    }
}

impl Slot {
    fn is_hung(&self) -> bool {
        self.unanswered_since.is_some_and(|since| since.elapsed() > HUNG_AFTER)
    }
}

impl Workshop {
    fn start(&self, (place, kind): (usize, &'static Kind)) -> Slot {
        let ((requests, inbox), workshop) = (mpsc::channel(), self.clone());
        let thread = thread::Builder::new().name("instrument".into()).stack_size(STACK_BYTES);
        let is_started = thread.spawn(move || workshop.serve(place, kind, &inbox)).is_ok();
        Slot {
            kind,
            requests: is_started.then_some(requests),
            started: Instant::now(),
            unanswered_since: None,
            unmeasured: if is_started { Vec::new() } else { lacking(kind, Obstacle::Forbidden) },
        }
    }

    /// An instrument's thread. It ends when its slot drops the requests.
    fn serve(&self, place: usize, kind: &Kind, inbox: &Receiver<Request>) {
        let mut found = match is_handed_over(kind, self.watcher) {
            true => Err(Obstacle::Absent),
            false => (kind.find)(&self.root, self.watcher),
        };
        let mut since = None;
        while let Some(request) = next_request(inbox, &mut found) {
            let (mut scene, asked) = match request {
                Request::Take(inherited) => {
                    found = inherited;
                    continue;
                }
                Request::Read(scene, asked) => (scene, asked),
            };
            // Rates must be over the time between the reads themselves, and a search can take seconds.
            scene.at += asked.elapsed();
            let readings = match &mut found {
                Ok(instrument) => instrument.read(&scene),
                Err(why) => Readings { unmeasured: lacking(kind, *why), ..Readings::default() },
            };
            let (at, is_last) = (scene.at, found.is_err());
            let answer = Answer { place, since: since.replace(at), at, readings, is_last };
            if self.reply.send(answer).is_err() {
                return;
            }
        }
    }
}

fn is_handed_over(kind: &Kind, watcher: Watcher) -> bool {
    kind.is_inherited && watcher == Watcher::Run
}

fn lacking(kind: &Kind, obstacle: Obstacle) -> Vec<Unmeasured> {
    kind.sensors.iter().map(|&sensor| Unmeasured { sensor, obstacle }).collect()
}

/// Lets the instrument glance while it waits.
fn next_request(inbox: &Receiver<Request>, found: &mut Found) -> Option<Request> {
    while let Ok(instrument) = found
        && let Some(pace) = instrument.pace()
    {
        match inbox.recv_timeout(pace) {
            Err(RecvTimeoutError::Timeout) => instrument.glance(),
            received => return received.ok(),
        }
    }
    inbox.recv().ok()
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Channel, Metric, Scope, Sensor};

    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    /// Reads how often it has glanced.
    struct Glancing(u32);

    impl Instrument for Glancing {
        fn read(&mut self, _: &Scene) -> Readings {
            let node = vec![(Channel::of(&Metric::Power, Scope::Node, None), self.0.into())];
            Readings { node, ..Readings::default() }
        }

        fn pace(&self) -> Option<Duration> {
            Some(Duration::from_millis(1))
        }

        fn glance(&mut self) {
            self.0 += 1;
        }
    }

    const WORKS: Kind = Kind {
        sensors: &[Sensor::Energy],
        find: |_, _| Ok(Box::new(Glancing(0))),
        is_inherited: true,
    };
    const FORBIDDEN: Kind = Kind {
        sensors: &[Sensor::Counters],
        find: |_, _| Err(Obstacle::Forbidden),
        is_inherited: false,
    };
    const HANGS: Kind = Kind {
        sensors: &[Sensor::Gpus],
        find: |_, _| loop {
            thread::park();
        },
        is_inherited: false,
    };

    fn read(rack: &mut Rack, at_s: u64) -> Vec<Answer> {
        rack.ask(&Scene { at: Duration::from_secs(at_s), ..Scene::default() });
        rack.collect(LONG)
    }

    #[test]
    fn one_that_hangs_is_named_and_the_others_go_on() {
        let mut rack = Rack::start(&[HANGS, WORKS], &Root::new("/"), Watcher::Agent);
        rack.slots[0].unanswered_since = Instant::now().checked_sub(2 * HUNG_AFTER);
        let (first, second) = (read(&mut rack, 0), read(&mut rack, 100));

        assert_eq!((first.len(), second.len()), (1, 1));
        assert_eq!((first[0].since, second[0].since), (None, Some(first[0].at)));
        assert_eq!(rack.unmeasured(), lacking(&HANGS, Obstacle::Hung));
    }

    #[test]
    fn what_is_lacking_keeps_its_reason_and_only_the_agent_looks_for_it_again() {
        for (watcher, later_answers) in [(Watcher::Run, 0), (Watcher::Agent, 1)] {
            let mut rack = Rack::start(&[FORBIDDEN], &Root::new("/"), watcher);
            assert_eq!([read(&mut rack, 0).len(), read(&mut rack, 1).len()], [1, 0]);
            assert!(rack.is_empty());

            rack.slots[0].started -= 2 * SEARCH_EVERY;
            assert_eq!(read(&mut rack, 2).len(), later_answers);
            assert_eq!(rack.unmeasured(), lacking(&FORBIDDEN, Obstacle::Forbidden));
        }
    }

    #[test]
    fn an_instrument_glances_between_readings() {
        let mut rack = Rack::start(&[WORKS], &Root::new("/"), Watcher::Run);
        let has_glanced = |_| {
            thread::sleep(Duration::from_millis(10));
            read(&mut rack, 0)[0].readings.node[0].1 > 0.0
        };
        assert!((0..6000).any(has_glanced));
    }
}
