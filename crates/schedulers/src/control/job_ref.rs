//! A job, an array or some of its tasks, as a user names them in any scheduler's notation.

use jobgauge_model::{Job, Scheduler};

use super::TaskRange;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobRef {
    pub number: u64,
    pub(crate) part: Part,
    /// PBS's `.server`, or Slurm's `+1` for a component; mostly empty.
    pub(crate) suffix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A job or, except to PBS, an array.
    Whole,
    WholeArray,
    Tasks(TaskRange),
}

impl JobRef {
    /// `4711`, `4711[]` or `4711.server`; a task as `4711_3`, `4711.3` or `4711[3]`; or a range
    /// of tasks in its place.
    pub fn parse(text: &str) -> Option<Self> {
        let (number, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let tasks = |range| TaskRange::parse(range).map(Part::Tasks);
        let in_brackets = rest.strip_prefix("_[").or(rest.strip_prefix('['));
        let (part, suffix) = match in_brackets.and_then(|rest| rest.split_once(']')) {
            Some(("", suffix)) => (Part::WholeArray, suffix),
            Some((range, suffix)) => (tasks(range)?, suffix),
            None => match rest.strip_prefix(['_', '.']).and_then(tasks) {
                Some(tasks) => (tasks, ""),
                None => (Part::Whole, rest),
            },
        };
        let is_server = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-@:".contains(c))
        };
        let is_known = suffix.is_empty()
            || suffix.strip_prefix(['.', '@']).is_some_and(is_server)
            || suffix.strip_prefix('+').is_some_and(|offset| offset.parse::<u16>().is_ok());
        is_known.then_some(Self { number: number.parse().ok()?, part, suffix: suffix.into() })
    }

    /// Only PBS has servers, so to the others `2024.final` is a name.
    pub fn parse_for(text: &str, scheduler: Scheduler) -> Option<Self> {
        // `scancel` would cut a larger number down to another job's.
        let fits = |job: &Self| scheduler == Scheduler::Pbs || u32::try_from(job.number).is_ok();
        Self::parse(text).filter(fits).filter(|job| match job.suffix.chars().next() {
            Some('+') => scheduler == Scheduler::Slurm,
            Some(_) => scheduler == Scheduler::Pbs,
            None => true,
        })
    }

    /// Ids parted by commas, or tasks as a queue lists them: `4711_[3,7-9%2]`. Empty for a name.
    pub fn parse_list(text: &str, scheduler: Scheduler) -> Result<Vec<(Self, String)>, String> {
        let in_brackets = text.split_once('[').and_then(|(head, rest)| {
            let (tasks, tail) = rest.split_once(']').filter(|(_, tail)| !tail.contains(','))?;
            let tasks = tasks.split('%').next()?.split(',');
            Some(tasks.map(|range| format!("{head}[{range}]{tail}")).collect())
        });
        let ids: Vec<_> =
            in_brackets.unwrap_or_else(|| text.split(',').map(String::from).collect());
        let jobs = ids.into_iter().map(|id| Some((Self::parse_for(&id, scheduler)?, id)));
        let jobs = jobs.collect::<Option<Vec<_>>>().unwrap_or_default();
        Self::check_size(jobs.iter().map(|(job, _)| job))?;
        for pair in jobs.windows(2) {
            if let [(Self { part: Part::Tasks(_), .. }, _), (Self { part: Part::Whole, .. }, id)] =
                pair
            {
                return Err(format!(
                    "in {text}, {id} could be a task or a job; list tasks as 4711_[3,5], and part jobs by spaces"
                ));
            }
        }
        Ok(jobs)
    }

    /// The job itself or, for a task, its whole array.
    pub fn family_of(job: &Job) -> Option<Self> {
        let digits = job.id.split(|c: char| !c.is_ascii_digit()).next()?;
        let part = if job.array.is_some() { Part::WholeArray } else { Part::Whole };
        Some(Self { number: digits.parse().ok()?, part, suffix: String::new() })
    }

    /// Whether the job has this number, whichever task it is.
    pub fn is_family_of(&self, job: &Job) -> bool {
        Self::family_of(job).is_some_and(|family| family.number == self.number)
    }

    /// Ranges may have to be spelt out, task by task.
    pub(crate) fn check_size<'a>(jobs: impl IntoIterator<Item = &'a Self>) -> Result<(), String> {
        const MOST_TASKS: u64 = 100_000;
        let tasks = jobs.into_iter().map(|job| match job.part {
            Part::Tasks(TaskRange { first, last, step }) => u64::from((last - first) / step) + 1,
            _ => 1,
        });
        let cause = || {
            format!(
                "an id may list {MOST_TASKS} tasks at most; name the whole array, or give several"
            )
        };
        (tasks.sum::<u64>() <= MOST_TASKS).then_some(()).ok_or_else(cause)
    }

    /// A range as its single tasks.
    pub(crate) fn one_by_one(&self) -> Vec<Self> {
        let Part::Tasks(range) = self.part else { return vec![self.clone()] };
        let part = |task| Part::Tasks(TaskRange { first: task, last: task, step: 1 });
        range.tasks().map(|task| Self { part: part(task), ..self.clone() }).collect()
    }

    /// The same, but known to be an array if one of these jobs is a task of it.
    pub fn as_seen_among<'a>(mut self, mut jobs: impl Iterator<Item = &'a Job>) -> Self {
        let is_task = |job: &Job| job.array.is_some_and(|task| task.parent == self.number);
        if self.part == Part::Whole && jobs.any(is_task) {
            self.part = Part::WholeArray;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_notation_names_the_same_task() {
        let task = JobRef::parse("47_3").unwrap();
        assert_eq!(task.part, Part::Tasks(TaskRange { first: 3, last: 3, step: 1 }));
        for text in ["47.3", "47[3]", "47_[3]"] {
            assert_eq!(JobRef::parse(text).as_ref(), Some(&task), "{text}");
        }
        assert_eq!(JobRef::parse("47[].head.example.org").unwrap().suffix, ".head.example.org");
    }

    #[test]
    fn a_list_never_names_more_than_was_meant() {
        let ids = |text| {
            let jobs = JobRef::parse_list(text, Scheduler::Slurm).ok()?;
            Some(jobs.into_iter().map(|(_, id)| id).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(ids("47_[3,7-9%2]").unwrap(), "47_[3] 47_[7-9]");
        assert_eq!(ids("46,47[3],48_1").unwrap(), "46 47[3] 48_1");
        assert_eq!(ids("4294967303").unwrap(), "");
        assert_eq!(ids("47_3,5"), None);
    }

    #[test]
    fn names_are_no_ids() {
        for text in ["", "all", "-u", "3d_model", "47_x", "47[", "47[a]", "47.", "47*", "47 48"] {
            assert_eq!(JobRef::parse(text), None, "{text}");
        }
        assert_eq!(JobRef::parse_for("2024.final", Scheduler::Slurm), None);
    }
}
