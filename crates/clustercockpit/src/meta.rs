//! `meta.json`: the job as its scheduler reported it. A 0 there means "not known".

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{
    ArrayTask, Bytes, HostList, Job, Request, Resources, Scheduler, Seconds, Source, State, Text,
    text,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::allocation::Allocation;

/// The type of a tag that has none with us.
pub const PLAIN_TAG: &str = "jobgauge";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    pub job_id: u64,
    /// Its row in ClusterCockpit's database.
    id: Option<Value>,
    array_job_id: Option<u64>,
    pub cluster: Option<Text>,
    pub sub_cluster: Option<Text>,
    user: Option<Text>,
    project: Option<Text>,
    partition: Option<Text>,
    job_state: Option<Text>,
    #[serde(default)]
    submit_time: Moment,
    #[serde(default)]
    pub start_time: Moment,
    duration: Option<u32>,
    walltime: Option<i64>,
    pub num_nodes: Option<u32>,
    pub num_hwthreads: Option<u32>,
    pub num_acc: Option<u32>,
    requested_memory: Option<u64>,
    /// From version 3 on.
    shared: Option<Text>,
    /// Up to version 2.
    exclusive: Option<u8>,
    resources: Option<Vec<NodeResources>>,
    meta_data: Option<Map<String, Value>>,
    tags: Option<Value>,
}

/// What a job comes with that is no part of its evidence.
#[derive(Debug, Default)]
pub struct Extras {
    /// `jobId`.
    pub number: u64,
    /// The number in ClusterCockpit's links to it.
    pub old_id: Option<i64>,
    pub script: Option<String>,
    /// As `type:name`.
    pub tags: Vec<Text>,
    /// How many tags only their author or the administrators could see. Ours are not so private.
    pub private_tags: u64,
}

/// Written in Unix seconds.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Option<i64>")]
pub struct Moment(pub Option<Timestamp>);

impl TryFrom<Option<i64>> for Moment {
    type Error = String;

    fn try_from(written: Option<i64>) -> Result<Self, String> {
        let read = |second| {
            Timestamp::from_second(second).map_err(|_| format!("{second} is not in Unix seconds"))
        };
        written.filter(|second| *second > 0).map(read).transpose().map(Self)
    }
}

#[derive(Deserialize)]
pub struct NodeResources {
    pub hostname: Text,
    pub hwthreads: Option<Vec<IgnoredAny>>,
    pub accelerators: Option<Vec<IgnoredAny>>,
}

impl Meta {
    pub fn job(&self, allocation: &Allocation) -> Job {
        let state = state_named(self.job_state.as_deref().unwrap_or_default());
        let start = self.start_time.0;
        let duration = self.duration.filter(|duration| *duration > 0 || !state.is_active());
        let end = start
            .zip(duration)
            .filter(|_| !state.is_active())
            .and_then(|(start, ran)| start.checked_add(SignedDuration::from_secs(ran.into())).ok());
        let submit = self.submit_time.0;
        let noted_submit =
            || Moment::try_from(self.note("submitTime")?.parse::<i64>().ok()).ok()?.0;
        let parent = self.array_job_id.filter(|parent| *parent > 0);
        Job {
            id: text!("{}", self.job_id),
            array: parent.map(|parent| ArrayTask { parent, index: None }),
            cluster: stated(self.cluster.as_deref()),
            scheduler: self.scheduler(),
            source: Source::ClusterCockpit,
            name: stated(self.note("jobName")),
            user: stated(self.user.as_deref()),
            project: stated(self.project.as_deref()),
            partition: stated(self.partition.as_deref()),
            state,
            submit: submit.or_else(noted_submit),
            start,
            end,
            elapsed: duration.map(|duration| Seconds(duration.into())),
            hosts: HostList::from_names(self.nodes().iter().map(|node| node.hostname.as_str())),
            allocated: Resources {
                nodes: allocation.node_count,
                cpus: allocation.cpus,
                gpus: allocation.gpus,
                mem: self.requested_memory.and_then(|mib| Bytes::MIB.times(mib).nonzero()),
                time_limit: self.time_limit(),
            },
            request: Request { exclusive: Some(allocation.exclusive), ..Request::default() },
            ..Job::default()
        }
    }

    pub fn nodes(&self) -> &[NodeResources] {
        self.resources.as_deref().unwrap_or_default()
    }

    /// Other jobs of the same user count as sharing.
    pub fn says_exclusive(&self) -> Option<bool> {
        let shared = self.shared.as_deref().filter(|shared| !shared.is_empty());
        shared.map(|shared| shared == "none").or(self.exclusive.map(|code| code == 1))
    }

    pub fn extras(&self) -> Extras {
        let word = |tag: &Value, key| stated(tag.get(key).and_then(Value::as_str).map(str::trim));
        let all = self.tags.iter().filter_map(Value::as_array).flatten();
        let (public, private): (Vec<_>, Vec<_>) =
            all.partition(|tag| word(tag, "scope").is_none_or(|scope| scope == "global"));
        let joined = |tag: &Value| match (word(tag, "type"), word(tag, "name")?) {
            (Some(kind), name) if kind != PLAIN_TAG => Some(text!("{kind}:{name}")),
            (_, name) => Some(name),
        };
        Extras {
            number: self.job_id,
            old_id: self.id.as_ref().and_then(Value::as_i64).filter(|id| *id > 0),
            script: self.note("jobScript").filter(|script| !script.is_empty()).map(String::from),
            tags: public.into_iter().filter_map(joined).collect(),
            private_tags: private.len() as u64,
        }
    }

    /// Importers have written minutes, placeholders and "unlimited" as a huge number here.
    fn time_limit(&self) -> Option<Seconds> {
        const GRACE: f64 = 300.0;
        let limit = self.walltime? as f64;
        let ran = f64::from(self.duration.unwrap_or(0));
        let is_plausible = (Seconds::MINUTE.0..Seconds::DAY.0 * 365.0).contains(&limit);
        (is_plausible && ran <= limit * 1.5 + GRACE).then_some(Seconds(limit))
    }

    fn scheduler(&self) -> Option<Scheduler> {
        if self.note("slurmInfo").is_some() {
            return Some(Scheduler::Slurm);
        }
        self.note("jobScript")?.lines().find_map(|line| match line.split_whitespace().next()? {
            "#SBATCH" => Some(Scheduler::Slurm),
            "#PBS" => Some(Scheduler::Pbs),
            "#$" => Some(Scheduler::GridEngine),
            _ => None,
        })
    }

    pub fn note(&self, key: &str) -> Option<&str> {
        self.meta_data.as_ref()?.get(key)?.as_str()
    }
}

pub fn state_named(name: &str) -> State {
    match name.to_ascii_lowercase().as_str() {
        "boot_fail" => State::NodeFail,
        "deadline" | "stopped" => State::Cancelled,
        other => State::from_id(&other.replace('_', "-")).unwrap_or_default(),
    }
}

fn stated(text: Option<&str>) -> Option<Text> {
    text.filter(|text| !text.is_empty()).map(Text::from)
}
