//! What a run can cost, and what the same job used before.

use jobgauge_model::{Bytes, Finding, Job, MemKind, Seconds, State, count, decimal};

use crate::request::figure;
use crate::{Request, Submission};

/// The ended runs of the job's name.
#[derive(Clone, Debug)]
pub struct History {
    pub runs: Vec<Job>,
    pub latest: Job,
    /// On the latest, with advice that is sized for its siblings too.
    pub findings: Vec<Finding>,
}

impl History {
    pub fn longest(&self) -> Option<Seconds> {
        self.runs.iter().filter_map(|run| run.elapsed).reduce(Seconds::max)
    }

    pub fn most_memory(&self) -> Option<Bytes> {
        self.runs.iter().filter_map(|run| run.used.mem_peak).max()
    }

    pub fn most_busy_cores(&self) -> Option<f64> {
        self.runs.iter().filter_map(Job::busy_cores).reduce(f64::max)
    }

    pub fn sentence(&self) -> String {
        let is_virtual = self.runs.iter().any(|run| run.used.mem_kind == MemKind::Virtual);
        let kind = if is_virtual { "address space" } else { "memory" };
        let figures = [
            self.longest().map(|time| time.to_string()),
            self.most_memory().map(|size| format!("{size} of {kind}")),
            self.most_busy_cores().map(|cores| format!("{} busy cores", decimal(cores))),
        ];
        let figures = super::names::listed(figures.into_iter().flatten());
        let completed = self.runs.iter().filter(|run| run.state == State::Completed).count();
        let Job { id, state, .. } = &self.latest;
        match self.runs.len() as u64 {
            1 => format!("its one earlier run (job {id}, {}) took {figures}", state.id()),
            runs => format!(
                "its {} took up to {figures}; {completed} completed (the latest: job {id}, {})",
                count(runs, "earlier run"),
                state.id()
            ),
        }
    }
}

/// The cost if every task runs into its time limit.
#[derive(Clone, Copy, Debug)]
pub struct Outlook {
    pub tasks: u32,
    pub cpus: u32,
    pub gpus: Option<u32>,
    pub time_limit: Option<Seconds>,
    /// It may be given more cores than `cpus`.
    pub may_be_more: bool,
}

impl Outlook {
    pub fn new(request: &Request, site: &Submission) -> Self {
        let stated = figure(&request.cpus).or(figure(&request.nodes)).unwrap_or(1);
        let mut sizes = site.node_classes.iter().map(|class| class.cpus());
        let uniform = sizes.next().flatten().filter(|size| sizes.all(|other| other == Some(*size)));
        let whole = uniform.filter(|_| request.is_exclusive).map(|size| {
            let needed = stated.div_ceil(size.max(1));
            size.saturating_mul(figure(&request.nodes).unwrap_or(1).max(needed))
        });
        Self {
            tasks: figure(&request.array).unwrap_or(1),
            cpus: whole.unwrap_or(stated),
            gpus: figure(&request.gpus).filter(|gpus| *gpus > 0),
            time_limit: figure(&request.time).or(site.default_time),
            may_be_more: whole.is_none() && request.may_get_more,
        }
    }

    pub fn core_hours(&self) -> Option<f64> {
        self.hours(self.cpus)
    }

    pub fn gpu_hours(&self) -> Option<f64> {
        self.hours(self.gpus?)
    }

    fn hours(&self, each: u32) -> Option<f64> {
        Some(f64::from(self.tasks) * f64::from(each) * self.time_limit?.hours())
    }

    pub fn sentence(&self) -> String {
        let tasks = (self.tasks > 1).then(|| format!("{} of ", count(self.tasks, "task")));
        let size = format!("{}{}", tasks.unwrap_or_default(), count(self.cpus, "core"));
        let Some((limit, hours)) = self.time_limit.zip(self.core_hours()) else {
            return format!(
                "it asks for {size} and states no time limit, so its cost has no known bound"
            );
        };
        let gpus = self.gpu_hours().map(|hours| format!(" and {} GPU-hours", decimal(hours)));
        let more = if self.may_be_more { ", or more if it gets more cores" } else { "" };
        format!(
            "it can cost up to {} core-hours{} ({size} for {limit}){more}",
            decimal(hours),
            gpus.unwrap_or_default()
        )
    }
}

#[test]
fn whole_nodes_and_every_task_count() {
    let site = toml::from_str("node = [{ cores = 10 }]").unwrap();
    let hours = |text: &str| {
        let script = crate::Script::parse(text.into(), None).unwrap();
        Outlook::new(&script.request(), &site).core_hours()
    };
    assert_eq!(hours("#SBATCH -n2 -c3 -t 30 --array=0-9:2%2"), Some(15.0));
    assert_eq!(hours("#SBATCH -N2 --exclusive -t 1:00:00"), Some(20.0));
    assert_eq!(hours("#SBATCH -n2"), None);
}
