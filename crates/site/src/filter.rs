//! Which of the runs a report is about.

use jiff::Timestamp;
use jobgauge_model::{Evidence, Job, Scheduler, State, Text};

/// An empty list lets everything through.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub ids: Vec<String>,
    pub users: Vec<String>,
    pub projects: Vec<String>,
    /// `*` stands for any text.
    pub names: Vec<String>,
    pub states: Vec<State>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl Filter {
    pub fn matches(&self, job: &Job) -> bool {
        self.matches_whatever_its_state(job) && any_of(&self.states, |state| *state == job.state)
    }

    /// For runs whose state is not settled yet.
    pub(crate) fn matches_whatever_its_state(&self, job: &Job) -> bool {
        let is = |actual: &Option<Text>, wanted: &str| actual.as_deref() == Some(wanted);
        let first_seen = job.start.or(job.submit);
        let is_in_time = |since| job.state.is_active() || job.end.or(first_seen) >= Some(since);
        any_of(&self.ids, |id| is_named_by(job, id))
            && any_of(&self.users, |user| is(&job.user, user))
            && any_of(&self.projects, |project| is(&job.project, project))
            && any_of(&self.names, |name| job.name.as_ref().is_some_and(|own| glob(name, own)))
            && self.since.is_none_or(is_in_time)
            && self.until.is_none_or(|until| first_seen.or(job.end).is_some_and(|at| at < until))
    }
}

fn any_of<T>(wanted: &[T], fits: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(fits)
}

/// The ids that name none of the runs.
pub(crate) fn unmatched(ids: &[String], runs: &[Evidence]) -> Vec<String> {
    ids.iter().filter(|id| !runs.iter().any(|run| is_named_by(&run.job, id))).cloned().collect()
}

/// An array's or a heterogeneous job's number names all of its parts.
pub(crate) fn is_named_by(job: &Job, id: &str) -> bool {
    // A PBS server or a Slurm step may follow a dot; a Grid Engine task is part of the id.
    let is_task = job.scheduler == Some(Scheduler::GridEngine);
    let bare = id.split_once('.').filter(|_| !is_task).map_or(id, |(bare, _)| bare);
    let bare = bare.strip_suffix("[]").unwrap_or(bare);
    let number = bare.parse().ok();
    job.id == id
        || job.id == bare
        || is_waiting_task_of(job, id)
        || job.id.strip_prefix(bare).is_some_and(|rest| rest.starts_with('+'))
        || (number.is_some() && [job.raw_id, job.array.map(|task| task.parent)].contains(&number))
}

/// Whether a row for several waiting tasks, such as `40_[9-5000%8]`, stands for task `id`.
fn is_waiting_task_of(job: &Job, id: &str) -> bool {
    let holds = || {
        let (parent, index) = id.trim_end_matches(']').split_once(['_', '.', '['])?;
        let (index, list) = (index.parse::<u32>().ok()?, job.id.strip_prefix(parent)?);
        let list = list.strip_prefix(['_', '.', '['])?.trim_matches(['[', ']']);
        let mut ranges = list.split(',').filter_map(|range| {
            let range = range.split([':', '%']).next()?;
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            Some(first.parse().ok()?..=last.parse().ok()?)
        });
        Some(ranges.any(|range| range.contains(&index)))
    };
    job.array.is_some_and(|task| task.index.is_none()) && holds() == Some(true)
}

fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, after)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = after.rsplit_once('*').unwrap_or(("", after));
    let inner = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let skip_past = |rest, piece| str::split_once(rest, piece).map(|(_, after)| after);
    inner.and_then(|inner| middle.split('*').try_fold(inner, skip_past)).is_some()
}

#[cfg(test)]
mod tests {
    use jobgauge_model::ArrayTask;

    use super::*;

    #[test]
    fn ids_as_people_type_them() {
        let task = |scheduler, id: &str| Job {
            id: id.into(),
            scheduler: Some(scheduler),
            array: Some(ArrayTask { parent: 47, index: Some(3) }),
            ..Job::default()
        };
        for (job, names, others) in [
            (task(Scheduler::Slurm, "47_3"), &["47", "47_3", "47_3.batch"][..], &["4", "47_30"]),
            (
                task(Scheduler::Pbs, "47[3]"),
                &["47[]", "47[3].head.org", "47.head"],
                &["47[4]", "3"],
            ),
            (task(Scheduler::GridEngine, "47.3"), &["47", "47.3"], &["47.4", "47.30"]),
        ] {
            assert!(names.iter().all(|id| is_named_by(&job, id)), "{names:?}");
            assert!(!others.iter().any(|id| is_named_by(&job, id)), "{others:?}");
        }
    }

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(["md_run", "md*", "*run", "m*_*n", "*"].iter().all(|p| glob(p, "md_run")));
        assert!(!["md", "*md", "md_r*run", "m*x*n"].iter().any(|p| glob(p, "md_run")));
    }

    #[test]
    fn a_waiting_task_is_found_in_its_range() {
        let array = Some(ArrayTask { parent: 40, index: None });
        let job = Job { id: "40_[3,9-5000%8]".into(), array, ..Job::default() };
        assert_eq!(
            ["40_3", "40_10", "40_4", "4_10"].map(|id| is_named_by(&job, id)),
            [true, true, false, false]
        );
    }
}
