//! The narrow part of a run: the columns that it is found, sorted and counted by.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::{Job, Severity, State, Text};
use sha2::{Digest, Sha256};

use super::slice::day_of;
use super::sql::Cells;
use super::values::Param;
use super::waste::causes::Causes;
use super::{Origin, Run};
use crate::Result;

/// Stands for an unknown time where an index cannot have NULL.
pub(super) const NEVER: i64 = -FOREVER;
pub(super) const FOREVER: i64 = 1 << 60;
pub(super) const HOUR: i64 = 3_600_000;
/// Upper bounds on how long a run lasts, in hours. Those that overlap a span of time began at most
/// their reach before it, so an index on reach and start finds them.
pub(super) const REACHES: [i64; 5] = [1, 8, 64, 512, UNBOUNDED];
pub(super) const UNBOUNDED: i64 = 0;
/// The `gravity` of a warning and of an error.
pub(super) const PROBLEMS: [i64; 2] = [2, 3];

/// As in Slurm. An entry of an index takes 2,704 bytes at most in PostgreSQL.
const MOST_NAME_BYTES: usize = 1024;

macro_rules! columns {
    ($($(#[$about:meta])* $name:ident: $type:ty,)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub(super) struct Columns {
            $($(#[$about])* pub $name: $type,)*
        }

        impl Columns {
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// In the order of [`Self::NAMES`].
            pub fn params(&self) -> Vec<&dyn Param> {
                vec![$(&self.$name),*]
            }

            pub fn read(cells: &Cells, first: usize) -> Result<Self> {
                let mut columns = first..;
                Ok(Self { $($name: cells.get(columns.next().unwrap_or_default())?,)* })
            }
        }
    };
}

columns! {
    /// This and the next two are [`Job::key`].
    job_id: Text,
    cluster: Text,
    key_second: i64,
    owner: i64,
    /// Equal for the tasks of one array.
    family: Option<i64>,
    is_short: bool,
    /// Its start, or else its submission or its end.
    at: i64,
    /// Its end, or else `at`; [`FOREVER`] while it waits or runs.
    last_seen: i64,
    /// One of [`REACHES`].
    reach: i64,
    submitted: Option<Timestamp>,
    ended: Option<i64>,
    /// The site's day of `last_seen`. Kept, so that the run leaves the sums of the day that it was
    /// added to even after the time zone has changed.
    end_day: Option<i64>,
    /// Orders ids by their job's number, then their task's.
    serial: Option<i64>,
    name: Option<Text>,
    user_name: Option<Text>,
    project: Option<Text>,
    /// Its partition.
    queue: Option<Text>,
    state: State,
    /// From 0 for no finding to 3 for an error.
    gravity: i64,
    elapsed: Option<f64>,
    nodes: Option<u32>,
    cpus: Option<u32>,
    gpus: Option<u32>,
    cpu_efficiency: Option<f64>,
    mem_efficiency: Option<f64>,
    time_efficiency: Option<f64>,
    gpu_efficiency: Option<f64>,
    /// Core-hours.
    waste: Option<f64>,
    /// Its [`Causes`].
    causes: String,
    /// Seconds in the queue.
    waited: Option<f64>,
    kin: Option<i64>,
    due: Option<Timestamp>,
    policy: i64,
    is_imported: bool,
    has_archive: bool,
    /// It has come back after it expired, so its usage is counted already.
    was_expired: bool,
}

impl Columns {
    /// Leaves `owner`, `was_expired` and dismissals to the caller, who can look them up.
    pub fn of(run: &Run, zone: &TimeZone) -> Self {
        let (record, job, share) = (&run.record, &run.evidence.job, run.verdict.efficiency);
        let finite = |figure: Option<f64>| figure.filter(|figure| figure.is_finite());
        let at = job.start.or(job.submit).or(job.end).map_or(NEVER, Timestamp::as_millisecond);
        let ended = job.end.filter(|_| !job.state.is_active()).map(Timestamp::as_millisecond);
        let last_seen = if job.state.is_active() { FOREVER } else { ended.unwrap_or(at) };
        let lasts_at_most = |hours: &i64| last_seen - at <= hours * HOUR;
        let waited = job.start.zip(job.submit).filter(|(start, submit)| start >= submit);
        let waited = waited.filter(|_| job.has_run());
        let gravity = run.verdict.findings.iter().map(|finding| match finding.severity {
            Severity::Note => 1,
            Severity::Warning => 2,
            Severity::Error => 3,
        });
        Self {
            job_id: record.id.clone(),
            cluster: record.cluster.clone().unwrap_or_default(),
            key_second: record.start.or(record.submit).map_or(NEVER, Timestamp::as_second),
            owner: 0,
            family: family(job),
            is_short: run.is_short,
            at,
            last_seen,
            reach: REACHES.into_iter().find(lasts_at_most).unwrap_or(UNBOUNDED),
            submitted: job.submit,
            ended,
            end_day: Timestamp::from_millisecond(last_seen).ok().map(|at| day_of(at, zone)),
            serial: serial(&record.id),
            name: job.name.as_ref().map(|it| it[..it.floor_char_boundary(MOST_NAME_BYTES)].into()),
            user_name: job.user.clone(),
            project: job.project.clone(),
            queue: job.partition.clone(),
            state: job.state,
            gravity: gravity.max().unwrap_or(0),
            elapsed: finite(job.elapsed.map(|elapsed| elapsed.0)),
            nodes: job.allocated.nodes,
            cpus: job.allocated.cpus,
            gpus: job.allocated.gpus,
            cpu_efficiency: finite(share.cpu),
            mem_efficiency: finite(share.mem),
            time_efficiency: finite(share.time),
            gpu_efficiency: finite(share.gpu),
            waste: finite(run.verdict.waste.core_hours),
            causes: Causes::of(&run.verdict).to_column(),
            waited: waited.map(|(start, submit)| start.duration_since(submit).as_secs_f64()),
            kin: run.kin,
            due: run.due,
            policy: run.policy,
            is_imported: run.origin == Origin::Imported,
            has_archive: run.has_archive,
            was_expired: false,
        }
    }

    pub fn has_problem(&self) -> bool {
        PROBLEMS.contains(&self.gravity)
    }

    /// With `key_second`, all that is kept of an expired run.
    pub fn job_hash(&self) -> i64 {
        hash([Some(&self.cluster), Some(&self.job_id)])
    }
}

/// The owner is part of it, so that a reused number does not show one user another's tasks.
pub fn family(job: &Job) -> Option<i64> {
    let parent = Some(jobgauge_model::text!("{}", job.array?.parent));
    Some(hash([&job.cluster, &job.user, &job.project, &parent].map(Option::as_ref)))
}

fn serial(id: &str) -> Option<i64> {
    const TASK_BITS: u32 = 24;
    let mut numbers = id.split(|c: char| !c.is_ascii_digit());
    let job: u64 = numbers.next()?.parse().ok()?;
    let task = numbers.find_map(|digits| digits.parse::<u32>().ok());
    let task = task.map_or(0, |task| task.saturating_add(1)).min((1 << TASK_BITS) - 1);
    Some((job.min(i64::MAX as u64 >> TASK_BITS) << TASK_BITS) as i64 | i64::from(task))
}

/// The same in every version, since it is stored.
pub(super) fn hash<const N: usize>(parts: [Option<&Text>; N]) -> i64 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.map_or("", Text::as_str));
        // Neither byte occurs in text.
        hasher.update([if part.is_some() { 0xff } else { 0xfe }]);
    }
    hasher.finalize().iter().take(8).fold(0, |hash, byte| hash << 8 | i64::from(*byte))
}
