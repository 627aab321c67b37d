//! The site's rules: the configuration's and, where that is silent, the scheduler's.

use std::collections::BTreeMap;

use jobgauge_model::{Offer, Scheduler, Seconds};
use jobgauge_schedulers::{AskError, Host, Menu, QueueLimits, batch_system};
use jobgauge_scripts::check::Surroundings;
use jobgauge_scripts::{JobClass, NodeClass, ParallelEnv, Request, Script, Submission};
use jobgauge_site::Config;

pub struct Clusters<'a> {
    pub config: &'a Config,
    /// `None` if nothing is to be asked.
    pub host: Option<&'a Host>,
    /// Each is asked once, however many scripts there are.
    answers: Vec<(Scheduler, Answer)>,
}

enum Answer {
    Given(Menu, Vec<Offer>),
    /// It is there, and may still tell of earlier runs.
    Refused,
    /// It is busy or down.
    Silent,
    NotHere,
}

impl<'a> Clusters<'a> {
    pub fn new(config: &'a Config, host: Option<&'a Host>) -> Self {
        Self { config, host, answers: Vec::new() }
    }

    /// Has the script read for the scheduler that it would go to from here.
    pub fn settle(&mut self, script: &mut Script) {
        let request = script.request();
        let queues = request.partitions.iter().map(|word| &*word.text);
        let wanted: Vec<_> =
            queues.chain(request.parallel_env.iter().map(|env| &*env.value)).collect();
        let is_own_here =
            script.scheduler.is_some_and(|own| !matches!(self.ask(own, &wanted), Answer::NotHere));
        if !is_own_here && self.config.scheduler.is_none() {
            let answers =
                |other: &Scheduler| matches!(self.ask(*other, &wanted), Answer::Given(..));
            script.scheduler = Scheduler::ALL.into_iter().find(answers).or(script.scheduler);
        }
    }

    fn ask(&mut self, scheduler: Scheduler, wanted: &[&str]) -> &Answer {
        let (system, host) = (batch_system(scheduler), self.host);
        let at =
            self.answers.iter().position(|(asked, _)| *asked == scheduler).unwrap_or_else(|| {
                let answer = match host.filter(|host| system.is_installed(host)) {
                    None => Answer::NotHere,
                    Some(host) => match system.menu(wanted, host) {
                        Ok(menu) => Answer::Given(menu, system.nodes(host).unwrap_or_default()),
                        Err(error) if error.is_not_set_up() => Answer::NotHere,
                        Err(AskError::Timeout { .. }) => Answer::Silent,
                        Err(_) => Answer::Refused,
                    },
                };
                self.answers.push((scheduler, answer));
                self.answers.len() - 1
            });
        &self.answers[at].1
    }

    /// Whether it is worth asking for earlier runs. Accounting can answer without its controller.
    pub fn may_answer(&self) -> bool {
        !self.answers.iter().any(|(_, answer)| matches!(answer, Answer::Silent))
    }

    pub fn around(&self, script: &Script) -> Surroundings {
        let request = script.request();
        let cluster = request.cluster.as_ref().map(|cluster| &*cluster.value);
        let only = if let [only] = &request.partitions[..] { Some(&*only.text) } else { None };
        let mut site = self.config.submission(cluster, only);
        let own = self.answers.iter().find(|(scheduler, _)| Some(*scheduler) == script.scheduler);
        // A job for another cluster has other limits.
        let Some((_, Answer::Given(menu, nodes))) = own.filter(|_| cluster.is_none()) else {
            return Surroundings { site, ..Surroundings::default() };
        };
        // A quality of service or a reservation can lift a partition's limits.
        let is_lifted = ["qos", "reservation"].iter().any(|key| script.setting(key).is_some());
        add_names(&mut site, menu);
        add_limits(&mut site, menu, &request, is_lifted);
        add_nodes(&mut site, menu, nodes, script, &request);
        Surroundings { site, makes_folders: menu.makes_folders, ..Surroundings::default() }
    }
}

fn add_names(site: &mut Submission, menu: &Menu) {
    if site.partitions.is_empty() {
        site.partitions = menu.queues.iter().map(|queue| queue.name.to_string()).collect();
    }
    if site.resources.is_empty() {
        site.resources = menu.resources.iter().map(ToString::to_string).collect();
    }
    if site.parallel_envs.is_empty() {
        let envs = menu.parallel_envs.iter().map(|env| {
            let by_name = site.parallel_env(&env.name);
            let slots_per_node = env.slots_per_node.or(by_name.slots_per_node);
            ParallelEnv { slots_per_node, one_node: env.one_node, ..by_name }
        });
        site.parallel_envs = envs.collect();
    }
}

/// A site may route a job that names no partition, so that one gets the laxest limits.
fn add_limits(site: &mut Submission, menu: &Menu, request: &Request, is_lifted: bool) {
    let open: Vec<_> = menu.queues.iter().filter(|queue| is_open(request, &queue.name)).collect();
    let usual = open.iter().find(|queue| queue.is_default || open.len() == 1);
    site.default_time = site.default_time.or(usual.and_then(|queue| queue.default_time));
    if is_lifted {
        return;
    }
    let times: Option<Vec<_>> = open.iter().map(|queue| queue.max_time?.nonzero()).collect();
    site.max_time = site.max_time.or(times.into_iter().flatten().reduce(Seconds::max));
    let laxest = |limit: fn(&QueueLimits) -> Option<u32>| {
        open.iter().map(|queue| limit(queue)).collect::<Option<Vec<_>>>()?.into_iter().max()
    };
    if site.job_classes.is_empty() {
        let (max_nodes, max_cpus) =
            (laxest(|queue| queue.max_nodes), laxest(|queue| queue.max_cpus));
        site.job_classes.push(JobClass { max_nodes, max_cpus, ..JobClass::default() });
    }
}

fn add_nodes(
    site: &mut Submission,
    menu: &Menu,
    nodes: &[Offer],
    script: &Script,
    request: &Request,
) {
    // Where PBS Pro splits a host into parts, a chunk may span them.
    if nodes.is_empty() || nodes.iter().any(|node| node.status.host.contains('[')) {
        return;
    }
    let features = nodes.iter().flat_map(|node| &node.features).map(ToString::to_string);
    site.features.get_or_insert_with(Vec::new).extend(features);
    if site.node_classes.iter().any(|class| class.cores.is_some() && class.memory.is_some()) {
        return;
    }
    // Address space may be handed out beyond what a node has.
    let is_virtual = script.scheduler == Some(Scheduler::GridEngine)
        && script.resource("mem_total").is_none()
        && request.memory.as_ref().is_some_and(|memory| memory.resource.ends_with("vmem"));
    let mut kinds = BTreeMap::<_, u32>::new();
    for Offer { status, .. } in nodes {
        let queues = &status.partitions;
        if queues.is_empty() || queues.iter().any(|queue| is_open(request, queue)) {
            let memory = if is_virtual { menu.most_virtual_memory } else { status.memory };
            *kinds.entry((status.cpus, memory, status.gpus)).or_default() += 1;
        }
    }
    let class = |((cores, memory, gpus), count)| NodeClass {
        count: Some(count),
        cores,
        memory,
        gpus,
        ..NodeClass::default()
    };
    site.node_classes = kinds.into_iter().map(class).collect();
}

fn is_open(request: &Request, queue: &str) -> bool {
    let mut named = request.partitions.iter().map(|word| &word.text);
    named.len() == 0 || named.any(|name| name == queue || name.is_empty() || name.contains('*'))
}
