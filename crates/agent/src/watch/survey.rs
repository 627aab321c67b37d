//! One sample of the node and all its jobs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use jobgauge_model::{
    Channel, Delivery, JobSnapshot, Metric, Millis, NodeSnapshot, Scope, Seconds, SourceProblem,
    Text, Unmeasured,
};
use jobgauge_probe::{Cgroup, Gate, Identity, Root, Stat, host_name, uptime};
use tracing::{debug, warn};

use super::census::Census;
use super::job::Job;
use super::node::Node;
use super::watchdog::Watchdog;
use super::{Claims, Settings, Stop, login, problems, readings};
use crate::instruments::{KINDS, Rack, Scene, Tenant, Watcher};
use crate::pace::{THRIFTY, own_cpu_time};

/// A scheduler may mount its cgroups after we have started.
const MOUNTS_LAST: Duration = Duration::from_secs(300);
/// A process that started this long before the last look may still have been overlooked by it.
const OVERLAP: Duration = Duration::from_secs(2);
/// How long a sample waits for an instrument, if the interval allows.
const PATIENCE: Duration = Duration::from_secs(2);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

/// Keeps a [`Survey`] going whatever hangs, by working on a copy of it.
pub struct Surveyor {
    survey: Arc<Survey>,
    watchdog: Watchdog,
    rack: Rack,
    claims: Claims,
    folder: PathBuf,
    epoch: Instant,
    problems: Vec<SourceProblem>,
    names: Option<login::Names>,
}

/// All that is remembered from one sample to the next.
#[derive(Clone)]
pub struct Survey {
    root: Root,
    cluster: Text,
    host: Option<Text>,
    interval: Duration,
    node: Node,
    census: Census,
    login: Option<login::Watch>,
    jobs: BTreeMap<Text, Job>,
    cgroup_tops: Option<(Duration, Vec<Cgroup>)>,
    looked_at: Option<Duration>,
    look_cost: Duration,
    /// It runs slower the more jobs there are, so that together they keep to the budget of one.
    budget_clock: Duration,
}

/// The clocks at one look at the node.
pub struct Moment {
    /// Monotonic.
    pub at: Duration,
    pub since_last_look: Option<Duration>,
    /// A rate over less would be mostly the noise of clock ticks.
    pub shortest_span: Duration,
    uptime: Option<Duration>,
}

impl Surveyor {
    pub fn new(settings: &Settings, stop: &Stop) -> Self {
        let gate = Arc::<Gate>::default();
        let root = Root::new(&settings.root).behind(gate.clone());
        Self {
            survey: Arc::new(Survey::new(root, settings, Identity::own_user())),
            watchdog: Watchdog::new(gate, stop.clone()),
            rack: Rack::start(KINDS, &Root::new(&settings.root), Watcher::Agent),
            claims: settings.claims.clone(),
            folder: settings.root.clone(),
            epoch: Instant::now(),
            problems: Vec::new(),
            names: settings.login.as_ref().map(login::Names::new),
        }
    }

    pub fn host(&self) -> &str {
        self.survey.host.as_deref().unwrap_or_default()
    }

    pub fn unmeasured(&self) -> Vec<Unmeasured> {
        self.rack.unmeasured()
    }

    pub fn shortest_span(&self) -> Duration {
        self.survey.shortest_span()
    }

    pub fn sample(&mut self, at: Millis, clock_offset: Option<f64>) -> Option<Delivery> {
        let mut delivery =
            self.advance(move |survey, now, claims| survey.sample(at, now, claims))?;
        self.read_instruments(&mut delivery);
        let node = delivery.nodes.first_mut()?;
        if let Some((names, login)) = self.names.as_mut().zip(node.login.as_deref_mut()) {
            names.fill_in(login);
        }
        node.problems.extend(problems::of_devices(&self.unmeasured()));
        let hung = self.watchdog.hung_files().map(|file| SourceProblem {
            source: format!("/{}", file.strip_prefix(&self.folder).unwrap_or(file).display())
                .into(),
            problem: "it does not answer".into(),
        });
        let hung: Vec<_> = hung.collect();
        node.problems.retain(|missing| hung.iter().all(|hung| hung.source != missing.source));
        for SourceProblem { source, problem } in &node.problems {
            if self.problems.iter().all(|known| known.source != source) {
                warn!("{source} is left out: {problem}");
            }
        }
        node.problems.extend(hung);
        (self.problems, node.clock_offset) = (node.problems.clone(), clock_offset);
        Some(delivery)
    }

    /// `None` while no job has processes that end unseen, as short steps without a cgroup do.
    pub fn pause_before_glance(&self) -> Option<Duration> {
        let is_needed =
            self.survey.jobs.values().any(|job| job.is_losing_time(self.epoch.elapsed()));
        is_needed.then(|| (self.survey.look_cost * THRIFTY).max(SHORTEST_PAUSE))
    }

    /// Only counts, for the next sample to report.
    pub fn glance(&mut self, at: Millis) {
        self.advance(move |survey, now, claims| survey.look(at, now, claims));
    }

    fn read_instruments(&mut self, delivery: &mut Delivery) {
        // What comes late is of an earlier sample's time.
        self.rack.collect(Duration::ZERO);
        self.rack.ask(&self.survey.scene(delivery, self.epoch.elapsed()));
        let mut answers = self.rack.collect(PATIENCE.min(self.survey.interval / 2));
        answers.sort_by_key(|answer| Reverse(answer.place));
        let read = answers.into_iter().map(|answer| answer.readings).collect();
        readings::add(delivery, read, &self.rack.unmeasured());
    }

    fn advance<T: Send + 'static>(
        &mut self,
        step: impl Fn(&mut Survey, Duration, &HashMap<u32, Text>) -> T + Send + Sync + 'static,
    ) -> Option<T> {
        let claims = self.claims.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let (before, epoch) = (self.survey.clone(), self.epoch);
        let (survey, result) = self.watchdog.run(move || {
            let mut survey = Survey::clone(&before);
            let result = step(&mut survey, epoch.elapsed(), &claims);
            debug!(cpu_us = own_cpu_time().as_micros() as u64, jobs = survey.jobs.len(), "sampled");
            (survey, result)
        })?;
        self.survey = Arc::new(survey);
        Some(result)
    }
}

impl Survey {
    pub fn new(root: Root, settings: &Settings, own_user: Option<u32>) -> Self {
        Self {
            root,
            cluster: settings.cluster.clone(),
            host: settings.host.clone(),
            interval: settings.interval,
            node: Node::default(),
            census: Census::new(own_user),
            login: settings.login.clone().map(login::Watch::new),
            jobs: BTreeMap::new(),
            cgroup_tops: None,
            looked_at: None,
            look_cost: Duration::ZERO,
            budget_clock: Duration::ZERO,
        }
    }

    /// `at` is its time stamp, and `now` the monotonic time.
    pub fn sample(&mut self, at: Millis, now: Duration, claims: &HashMap<u32, Text>) -> Delivery {
        let own_name = || host_name(&self.root).or_else(|| host_name(&Root::new("/")));
        let host =
            self.host.get_or_insert_with(|| own_name().unwrap_or("localhost".into())).clone();
        let (values, snapshot) = self.node.measure(&self.root, now);
        let mut delivery = Delivery {
            cluster: self.cluster.clone(),
            frames: values.into_frame(&host, None, at).into_iter().collect(),
            nodes: vec![NodeSnapshot {
                host: host.clone(),
                at,
                interval: Seconds(self.interval.as_secs_f64()),
                agent_version: env!("CARGO_PKG_VERSION").into(),
                ..snapshot
            }],
            jobs: Vec::new(),
        };

        // All counters are read before any memory, which can take long.
        let Some(moment) = self.look(at, now, claims) else { return delivery };
        if let Some((login, node)) = self.login.as_mut().zip(delivery.nodes.first_mut()) {
            node.login =
                Some(login.look(&self.root, &moment, |pid| self.census.is_in_job(pid)).into());
        }
        self.budget_clock += self.interval / self.jobs.len().max(1) as u32;
        for (id, job) in &mut self.jobs {
            let measured = job.measure(&self.root, &moment, self.budget_clock, &self.node, &host);
            let Some((values, snapshot)) = measured else { continue };
            delivery.frames.extend(values.into_frame(&host, Some(id), at));
            delivery.jobs.push(JobSnapshot { host: host.clone(), job: id.clone(), at, ..snapshot });
        }
        delivery
    }

    pub fn look(
        &mut self,
        at: Millis,
        now: Duration,
        claims: &HashMap<u32, Text>,
    ) -> Option<Moment> {
        let cost_before = own_cpu_time();
        let moment = Moment {
            at: now,
            since_last_look: self.looked_at.map(|looked_at| now.saturating_sub(looked_at)),
            shortest_span: self.shortest_span(),
            uptime: uptime(&self.root),
        };
        self.cgroup_tops.take_if(|(read_at, _)| now > *read_at + MOUNTS_LAST);
        let (_, tops) = self.cgroup_tops.get_or_insert_with(|| (now, Cgroup::mounted(&self.root)));
        let mut present = self.census.take(&self.root, tops, claims, moment.uptime)?;

        self.jobs.retain(|id, job| job.goes_on_as(present.get(id), now));
        for (id, presence) in &present {
            self.jobs.entry(id.clone()).or_insert_with(|| Job::new(presence, at, &moment));
        }
        for (id, job) in &mut self.jobs {
            job.count(&self.root, present.remove(id).unwrap_or_default(), &moment);
        }
        (self.looked_at, self.look_cost) = (Some(now), own_cpu_time().saturating_sub(cost_before));
        Some(moment)
    }

    fn scene(&self, sampled: &Delivery, at: Duration) -> Scene {
        let busy = Channel::of(&Metric::CpuBusy, Scope::Node, None);
        let busy_cores = |job: Option<&Text>| {
            let frame = sampled.frames.iter().find(|frame| frame.job.as_ref() == job)?;
            Some(frame.values[frame.channels.iter().position(|channel| *channel == busy)?])
        };
        let jobs = sampled.jobs.iter().filter_map(|JobSnapshot { job: id, .. }| {
            let tenant = self.jobs.get(id)?.tenant();
            Some(Tenant { id: id.clone(), busy_cores: busy_cores(Some(id)), ..tenant })
        });
        Scene { at, busy_cores: busy_cores(None), jobs: jobs.collect() }
    }

    fn shortest_span(&self) -> Duration {
        (self.interval / 2).min(Duration::from_secs(1))
    }
}

impl Moment {
    /// `started` is in ticks since boot. A container's uptime can be too short to tell.
    pub fn age_of(&self, started: u64) -> Option<Duration> {
        let (uptime, started) = (self.uptime?, Stat::since_boot(started));
        (started <= uptime.saturating_add(OVERLAP)).then(|| uptime.saturating_sub(started))
    }

    /// Whether it started since the last look.
    pub fn is_new(&self, started: u64) -> Option<bool> {
        Some(self.age_of(started)? <= self.since_last_look? + OVERLAP)
    }
}
