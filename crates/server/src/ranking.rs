//! Users, projects or running jobs in the order of their waste, for the page and the API alike.

use std::collections::BTreeMap;

use jobgauge_analysis::{Policy, weight};
use jobgauge_model::{Text, Waste};
use jobgauge_monitor::Monitor;
use jobgauge_store::{
    ANY_CAUSE, CauseWaste, DISMISSED, DayUsage, Grouping, NO_FINDING, Principal, RunningWaste,
    Slice,
};

use crate::Failure;
use crate::period::Period;
use crate::query::{Terms, none_of};

pub const PARAMETERS: [&str; 8] = ["of", "by", "cause", "cluster", "days", "from", "to", "limit"];

pub struct Ranking {
    pub of: Ranked,
    pub by: Measure,
    /// `None` for all that are held against a user.
    pub cause: Option<Text>,
    pub period: Period,
    pub slice: Slice,
    /// All with a finding that counts, the most wasteful first.
    pub rows: Vec<Row>,
    /// How many of the rows to show, if that was said.
    pub limit: Option<usize>,
    /// Of everybody together, whatever the chosen cause.
    pub causes: Vec<CauseWaste>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ranked {
    Users,
    Projects,
    Running,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Cores,
    Gpus,
    Memory,
}

pub struct Row {
    /// The user's, the project's or the job's.
    pub name: Option<Text>,
    pub jobs: u64,
    pub waste: Waste,
    /// The largest first.
    pub causes: Vec<CauseWaste>,
    /// Of all the user's or the project's jobs in the period.
    pub usage: Option<DayUsage>,
    pub running: Option<RunningWaste>,
}

impl Ranking {
    pub fn read(monitor: &Monitor, principal: &Principal, terms: &Terms) -> Result<Self, Failure> {
        if !principal.is_staff() {
            return Err(Failure::forbidden("the ranking is for support staff and administrators"));
        }
        let (catalogue, sight) = (&monitor.store.catalogue, principal.sight());
        let of = chosen(terms, "of", Ranked::ALL, Ranked::id)?;
        let by = chosen(terms, "by", Measure::ALL, Measure::id)?;
        let limit = terms.get("limit").map(|limit| {
            let mistake =
                || Failure::bad_request(format!("parameter limit: {limit:?} is no count"));
            limit.parse::<usize>().ok().filter(|limit| *limit > 0).ok_or_else(mistake)
        });
        let limit = limit.transpose()?;
        let mut slice = Slice { cluster: terms.get("cluster").map(Text::from), ..Slice::default() };
        let period = Period::narrow(&mut slice, terms, monitor, &sight)?;
        let rows = match of.grouping() {
            Some(grouping) => {
                let mut usage =
                    BTreeMap::from_iter(catalogue.usage_of_each(&sight, &slice, grouping)?);
                let mut causes = BTreeMap::<_, Vec<_>>::new();
                for (name, cause) in catalogue.waste_by(&sight, &slice, grouping)? {
                    causes.entry(name).or_default().push(cause);
                }
                let row = |(name, causes): (Option<Text>, _)| Row {
                    usage: usage.remove(&name),
                    ..Row::new(name, causes)
                };
                causes.into_iter().map(row).collect::<Vec<_>>()
            }
            None => {
                let row = |job: RunningWaste| {
                    let row = Row::new(job.name.clone(), job.causes.clone());
                    Row { running: Some(job), ..row }
                };
                catalogue.waste_of_running(&sight, &slice)?.into_iter().map(row).collect()
            }
        };
        let causes = by_cause(rows.iter().flat_map(|row| &row.causes));
        let cause = terms.get("cause").filter(|cause| *cause != ANY_CAUSE).map(Text::from);
        let mut ranking = Self { of, by, cause, period, slice, rows: Vec::new(), limit, causes };
        ranking.check_cause(&monitor.config.policy)?;
        ranking.rank(rows);
        Ok(ranking)
    }

    /// A rule that has left the configuration can still have waste to its name.
    fn check_cause(&self, policy: &Policy) -> Result<(), Failure> {
        let Some(cause) = self.cause.as_deref() else { return Ok(()) };
        let has_waste = self.causes.iter().any(|sum| sum.cause == cause);
        if cause != NO_FINDING && (has_waste || title_of(policy, cause) != cause) {
            return Ok(());
        }
        Err(Failure::bad_request(format!("parameter cause: {cause:?} is not the id of a rule")))
    }

    fn rank(&mut self, mut rows: Vec<Row>) {
        let larger = |a: &Waste, b: &Waste| {
            self.by.size(b).total_cmp(&self.by.size(a)).then(weight(*b).total_cmp(&weight(*a)))
        };
        for row in &mut rows {
            row.causes.retain(|cause| self.counts(cause));
            row.causes.sort_by(|a, b| larger(&a.waste, &b.waste));
            (row.jobs, row.waste) = self.sum(&row.causes);
        }
        rows.retain(|row| !row.causes.is_empty());
        rows.sort_by(|a, b| larger(&a.waste, &b.waste));
        self.rows = rows;
    }

    pub fn counts(&self, sum: &CauseWaste) -> bool {
        self.cause.as_ref().map_or(sum.is_ranked(), |cause| *cause == sum.cause)
    }

    /// The jobs and the waste of the causes that count.
    pub fn sum(&self, causes: &[CauseWaste]) -> (u64, Waste) {
        let counted = || causes.iter().filter(|cause| self.counts(cause));
        let jobs = counted().map(|sum| if self.cause.is_some() { sum.findings } else { sum.jobs });
        (jobs.sum(), counted().fold(Waste::default(), |all, sum| all + sum.waste))
    }

    /// At most `usual` rows, unless a limit was asked for.
    pub fn shown(&self, usual: usize) -> &[Row] {
        &self.rows[..self.rows.len().min(self.limit.unwrap_or(usual))]
    }

    /// The list's filters for everybody's jobs of one cause, or else of the ranking's.
    pub fn filters(&self, cause: Option<&str>) -> Terms {
        let mut terms = Terms::default();
        if let Some(cluster) = &self.slice.cluster {
            terms = terms.with("cluster", cluster);
        }
        terms = terms.with("cause", cause.or(self.cause.as_deref()).unwrap_or(ANY_CAUSE));
        self.period.filters(&terms).with("sort", "-waste")
    }

    /// The same for one row's jobs. A running job has its own page.
    pub fn filters_of(&self, row: &Row, cause: Option<&str>) -> Option<Terms> {
        let parameter = match self.of.grouping()? {
            Grouping::User => "user",
            Grouping::Project => "project",
        };
        Some(self.filters(cause).owned_by(parameter, row.name.as_deref()))
    }
}

impl Row {
    fn new(name: Option<Text>, causes: Vec<CauseWaste>) -> Self {
        Self { name, jobs: 0, waste: Waste::default(), causes, usage: None, running: None }
    }

    /// The core-hours and GPU-hours that it was given.
    pub fn allocated(&self) -> [Option<f64>; 2] {
        match (&self.usage, &self.running) {
            (_, Some(job)) => {
                [job.cpus, job.gpus].map(|many| Some(f64::from(many?) * job.elapsed?.hours()))
            }
            (Some(usage), None) => [Some(usage.core_hours), Some(usage.gpu_hours)],
            (None, None) => [None; 2],
        }
    }
}

impl Ranked {
    pub const ALL: [Self; 3] = [Self::Users, Self::Projects, Self::Running];

    pub fn id(self) -> &'static str {
        match self {
            Self::Users => "users",
            Self::Projects => "projects",
            Self::Running => "running",
        }
    }

    fn grouping(self) -> Option<Grouping> {
        match self {
            Self::Users => Some(Grouping::User),
            Self::Projects => Some(Grouping::Project),
            Self::Running => None,
        }
    }
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::Cores, Self::Gpus, Self::Memory];

    /// Its field in the JSON.
    pub fn id(self) -> &'static str {
        match self {
            Self::Cores => "core_hours",
            Self::Gpus => "gpu_hours",
            Self::Memory => "gib_hours",
        }
    }

    pub fn unit(self) -> &'static str {
        match self {
            Self::Cores => "core-hours",
            Self::Gpus => "GPU-hours",
            Self::Memory => "GiB-hours",
        }
    }

    pub fn of(self, waste: &Waste) -> Option<f64> {
        match self {
            Self::Cores => waste.core_hours,
            Self::Gpus => waste.gpu_hours,
            Self::Memory => waste.gib_hours,
        }
    }

    /// The jobs that these hours of the cause come from.
    pub fn sources(self, sum: &CauseWaste) -> u64 {
        sum.sources[self as usize]
    }

    pub fn size(self, waste: &Waste) -> f64 {
        self.of(waste).unwrap_or(0.0)
    }
}

/// One sum for each cause, in the order of their ids.
pub fn by_cause<'a>(sums: impl Iterator<Item = &'a CauseWaste>) -> Vec<CauseWaste> {
    let mut all = BTreeMap::<&Text, CauseWaste>::new();
    for sum in sums {
        let nothing = || CauseWaste { cause: sum.cause.clone(), ..CauseWaste::default() };
        let total = all.entry(&sum.cause).or_insert_with(nothing);
        total.findings += sum.findings;
        total.jobs += sum.jobs;
        total.sources.iter_mut().zip(sum.sources).for_each(|(all, more)| *all += more);
        total.waste = total.waste + sum.waste;
    }
    all.into_values().collect()
}

pub fn title_of<'a>(policy: &Policy, cause: &'a str) -> &'a str {
    match cause {
        DISMISSED => "Dismissed by staff",
        NO_FINDING => "Unused, but no finding",
        rule => policy.rules().title(rule),
    }
}

/// The first is the default.
fn chosen<T: Copy>(
    terms: &Terms,
    name: &str,
    all: [T; 3],
    id: fn(T) -> &'static str,
) -> Result<T, Failure> {
    let Some(text) = terms.get(name) else { return Ok(all[0]) };
    all.into_iter().find(|one| id(*one) == text).ok_or_else(|| {
        Failure::bad_request(format!("parameter {name}: {}", none_of(text, "choice", all.map(id))))
    })
}
