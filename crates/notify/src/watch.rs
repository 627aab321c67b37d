//! The `[notify.running]` and `[notify.cancel]` tables: what a server does about running jobs.

use jobgauge_model::{Job, Seconds, Text};
use serde::Deserialize;
use toml::Spanned;

use crate::Fault;
use crate::duration::WithUnit;
use crate::lists::{fits, is_listed, lists_cover};

pub const IDLE_GPU: &str = "idle-gpu";
const USUAL_RULES: [&str; 3] = [IDLE_GPU, "stalled", "memory-leak"];

/// An empty list of clusters or partitions means all.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Running {
    rules: Option<Vec<Spanned<String>>>,
    idle_for: Option<Period>,
    #[serde(deserialize_with = "crate::duration::some")]
    cool_down: Option<Seconds>,
    clusters: Vec<String>,
    partitions: Vec<String>,
    exempt_users: Vec<String>,
    exempt_projects: Vec<String>,
    exempt_partitions: Vec<String>,
    exempt_job_names: Vec<String>,
}

/// It narrows what [`Running`] covers.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cancel {
    pub mode: CancelMode,
    grace: Option<Period>,
    interactive: bool,
    /// A job's owner can set tags too.
    exempt_tags: Vec<String>,
    clusters: Vec<String>,
    partitions: Vec<String>,
    exempt_users: Vec<String>,
    exempt_projects: Vec<String>,
    exempt_partitions: Vec<String>,
    exempt_job_names: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CancelMode {
    #[default]
    Off,
    /// Only the audit log says what would have been cancelled.
    DryRun,
    On,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "WithUnit")]
struct Period(Seconds);

impl TryFrom<WithUnit> for Period {
    type Error = &'static str;
    fn try_from(WithUnit(time): WithUnit) -> Result<Self, Self::Error> {
        let is_fit = (1.0..=30.0 * Seconds::DAY.0).contains(&time.0);
        is_fit.then_some(Self(time)).ok_or("this time is from a second to 30 days")
    }
}

impl Running {
    pub fn covers(&self, job: &Job) -> bool {
        lists_cover!(self, job)
    }

    pub fn warns_of(&self, rule: &str) -> bool {
        match &self.rules {
            Some(rules) => rules.iter().any(|named| fits(named.get_ref(), rule)),
            None => USUAL_RULES.contains(&rule),
        }
    }

    pub fn idle_for(&self) -> Seconds {
        self.idle_for.map_or(Seconds::MINUTE * 30.0, |period| period.0)
    }

    /// Between two warnings to one user, so that an array makes few.
    pub fn cool_down(&self) -> Seconds {
        self.cool_down.unwrap_or(Seconds::MINUTE * 10.0)
    }

    pub(crate) fn check(&self, is_rule: &dyn Fn(&str) -> bool) -> Result<(), Fault> {
        self.rules.iter().flatten().try_for_each(|rule| {
            let id = rule.get_ref();
            Fault::unless(is_rule(id), rule, format_args!("there is no rule {id:?}"))
        })
    }
}

impl Cancel {
    pub fn covers(&self, job: &Job, tags: &[Text]) -> bool {
        self.mode != CancelMode::Off
            && !tags.iter().any(|tag| is_listed(&self.exempt_tags, Some(tag)))
            && (self.interactive || !(job.request.interactive || job.request.attached))
            && lists_cover!(self, job)
    }

    pub fn grace(&self) -> Seconds {
        self.grace.map_or(Seconds::HOUR, |period| period.0)
    }
}

impl crate::NotifyConfig {
    pub(crate) fn check_watch(&self, is_rule: &dyn Fn(&str) -> bool) -> Result<(), Fault> {
        self.running.iter().try_for_each(|running| running.check(is_rule))?;
        let Some(table) = self.cancel.as_ref().filter(|it| it.get_ref().mode != CancelMode::Off)
        else {
            return Ok(());
        };
        let warns = self.running.as_ref().is_some_and(|running| running.warns_of(IDLE_GPU));
        let cause =
            "no job is cancelled unwarned: add a [notify.running] table that warns of idle-gpu";
        Fault::unless(warns, table, cause)?;
        let cause = "no job is cancelled before its owner has been mailed: set up [notify.smtp] or sendmail";
        Fault::unless(self.channels().contains(&crate::Channel::Mail), table, cause)
    }
}
