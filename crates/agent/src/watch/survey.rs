//! One sample of the node and all its jobs.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jobgauge_model::{
    Channel, Delivery, JobSnapshot, Metric, Millis, NodeSnapshot, Scope, Seconds, Text,
};
use jobgauge_probe::{Cgroup, Root, host_name, uptime};

use super::census::Census;
use super::job::Job;
use super::moment::Moment;
use super::node::Node;
use super::{Settings, login};
use crate::cost::{THRIFTY, own_cpu_time};
use crate::instruments::{Scene, Tenant};

/// A scheduler may mount its cgroups after we have started.
const MOUNTS_LAST: Duration = Duration::from_secs(300);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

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

impl Survey {
    pub fn new(root: Root, settings: &Settings, own_user: u32) -> Self {
        Self {
            root,
            cluster: settings.cluster.clone(),
            host: settings.host.clone(),
            interval: settings.interval,
            node: Node::new(),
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
        let mut present = self.census.take(&self.root, tops, claims, &moment)?;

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

    /// `None` while no job has processes that end unseen, as short steps without a cgroup do.
    pub fn pause_before_look(&self, now: Duration) -> Option<Duration> {
        let is_needed = self.jobs.values().any(|job| job.is_losing_time(now));
        is_needed.then(|| (self.look_cost * THRIFTY).max(SHORTEST_PAUSE))
    }

    pub fn scene(&self, sampled: &Delivery, at: Duration) -> Scene {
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

    pub fn shortest_span(&self) -> Duration {
        (self.interval / 2).min(Duration::from_secs(1))
    }
}
