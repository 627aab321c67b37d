//! What `run` records beside its process tree: the instruments, and the program's own metrics.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use jobgauge_model::Channel;
use jobgauge_probe::{Appended, CpuTimes, Pid, Root, own_user};
use jobgauge_recording::{Measurement, Recorder};

use crate::instruments::own::{self, Journal};
use crate::instruments::{Answer, KINDS, Rack, Scene, Tenant, Watcher};
use crate::processes::microseconds;

const SHORTEST: Duration = Duration::from_millis(200);
const LONGEST: Duration = Duration::from_secs(5);
/// In between, the interval is the run time so far divided by this.
const READINGS_A_RUN: u32 = 25;
/// How long the verdict waits for an instrument.
const PATIENCE: Duration = Duration::from_millis(500);

pub struct Gauges {
    root: Root,
    rack: Rack,
    journal: Journal,
    /// The journal's file, if we named it. Only the program creates it.
    pub new_file: Option<PathBuf>,
    gpus: Option<u32>,
    /// What an instrument counts, the program need not tell.
    counted: BTreeSet<Channel>,
    before: Option<Totals>,
}

/// The command's tree at one sample.
pub struct Subject {
    pub at: Duration,
    pub pids: Vec<Pid>,
    pub cpu_us: u64,
}

#[derive(Clone, Copy)]
struct Totals {
    at: Duration,
    node_us: Option<u64>,
    own_us: u64,
}

impl Gauges {
    /// Must be called just before the command starts, with all signals blocked.
    pub fn start(root: &Root, gpus: Option<u32>, is_rank: bool) -> Self {
        // Each rank would count all ranks' lines in a file that they share.
        let named = env::var_os(own::VARIABLE).filter(|path| !path.is_empty() && !is_rank);
        let named = named.map(PathBuf::from);
        let unused = || env::temp_dir().join(format!("jobgauge-{:x}.metrics", fastrand::u64(..)));
        let new_file = named.is_none().then(unused);
        let path = named.or(new_file.clone()).unwrap_or_default();
        let file = Appended::new(path, own_user());
        let mut gauges = Self {
            root: root.clone(),
            rack: Rack::start(KINDS, root, Watcher::Run),
            journal: Journal::new(file, Duration::ZERO),
            new_file,
            gpus,
            counted: BTreeSet::new(),
            before: None,
        };
        gauges.ask(Subject { at: Duration::ZERO, pids: Vec::new(), cpu_us: 0 });
        gauges
    }

    pub fn is_due(&self, now: Duration) -> bool {
        let interval = (now / READINGS_A_RUN).clamp(SHORTEST, LONGEST);
        self.before.is_none_or(|before| now >= before.at + interval)
    }

    /// It does not wait: the instruments' answers are recorded at the next call.
    pub fn read(&mut self, subject: Subject, recorder: &mut Recorder<fs::File>) {
        self.collect(Duration::ZERO, recorder);
        let told = self.journal.read(subject.at).into_iter();
        for told in told.filter(|told| !self.counted.contains(&told.channel)) {
            let span = (told.since, subject.at);
            recorder.measure(measurement((told.channel, told.value), span, false));
        }
        self.ask(subject);
    }

    /// Gives the first of the program's lines that was left out, and why.
    pub fn finish(mut self, subject: Subject, recorder: &mut Recorder<fs::File>) -> Option<String> {
        self.collect(PATIENCE, recorder);
        self.read(subject, recorder);
        self.collect(PATIENCE, recorder);
        if let Some(file) = &self.new_file {
            // Most programs never create it.
            let _ = fs::remove_file(file);
        }
        self.journal.problem().map(|problem| format!("${}, {problem}", own::VARIABLE))
    }

    fn ask(&mut self, Subject { at, pids, cpu_us }: Subject) {
        let cpus = (!self.rack.is_empty()).then(|| CpuTimes::read(&self.root)).flatten();
        let now = Totals { at, node_us: cpus.map(|it| it.node.busy_us), own_us: cpu_us };
        let before = self.before.replace(now).filter(|before| before.at < at);
        let cores = |time: fn(Totals) -> Option<u64>| {
            let gain = time(now)?.checked_sub(time(before?)?)?;
            Some(gain as f64 / 1e6 / (at - before?.at).as_secs_f64())
        };
        let job = Tenant {
            pids,
            gpus: self.gpus,
            busy_cores: cores(|it| Some(it.own_us)),
            ..Tenant::default()
        };
        self.rack.ask(&Scene { at, busy_cores: cores(|it| it.node_us), jobs: vec![job] });
    }

    fn collect(&mut self, patience: Duration, recorder: &mut Recorder<fs::File>) {
        for Answer { since, at, readings, .. } in self.rack.collect(patience) {
            // The first reading is of the time before the command.
            let Some(since) = since else { continue };
            self.counted.extend(readings.jobs.values().flatten().map(|(it, _)| it.clone()));
            let own = readings.jobs.into_values().flatten().map(|value| (value, false));
            for (value, is_of_node) in own.chain(readings.node.into_iter().map(|it| (it, true))) {
                recorder.measure(measurement(value, (since, at), is_of_node));
            }
        }
        recorder.explain(self.rack.unmeasured());
    }
}

fn measurement(
    (channel, value): (Channel, f64),
    (from, to): (Duration, Duration),
    is_of_node: bool,
) -> Measurement {
    Measurement { channel, is_of_node, from_us: microseconds(from), to_us: microseconds(to), value }
}
