//! Joins the records that tell of one run: overlapping logs, or accounting and the queue.

use foldhash::{HashMap, HashMapExt};
use jobgauge_model::{Evidence, Job, Source};

/// Keeps the order of first mention.
pub fn drop_repeats(runs: &mut Vec<Evidence>) {
    let mut repeats = Vec::new();
    let mut first_seen = HashMap::with_capacity(runs.len());
    for (position, run) in runs.iter().enumerate() {
        // Without a time, two records of one id may as well be two runs of a requeued job.
        let Some(at) = run.job.start.or(run.job.submit) else { continue };
        let first = *first_seen.entry((run.job.id.as_str(), at.as_second())).or_insert(position);
        if first != position && is_same_run(&runs[first].job, &run.job) {
            repeats.push((first, position));
        }
    }
    for (first, repeat) in &repeats {
        let repeat = std::mem::take(&mut runs[*repeat]);
        absorb(&mut runs[*first], repeat);
    }
    let (mut position, mut repeats) = (0, repeats.iter().map(|(_, repeat)| *repeat).peekable());
    runs.retain(|_| {
        position += 1;
        repeats.next_if_eq(&(position - 1)).is_none()
    });
}

fn is_same_run(a: &Job, b: &Job) -> bool {
    fn agree<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
        a.is_none() || b.is_none() || a == b
    }
    let is_one_under_way = a.state.is_active() || b.state.is_active();
    // A recording tells of one command, not of the job that it ran in.
    let is_comparable = (a.source == Source::Recording) == (b.source == Source::Recording);
    is_comparable
        && agree(&a.cluster, &b.cluster)
        && agree(&a.scheduler, &b.scheduler)
        && agree(&a.user, &b.user)
        && (is_one_under_way || agree(&a.end, &b.end))
        && (a.source != Source::Recording || a == b)
}

/// The later and fuller record stands, and the other fills its gaps.
fn absorb(kept: &mut Evidence, mut other: Evidence) {
    let rank = |job: &Job| {
        let is_measured = [job.used.cpu.is_some(), job.used.mem_peak.is_some()];
        (!job.state.is_active(), is_measured, job.state.is_active().then_some(job.elapsed))
    };
    if rank(&other.job) > rank(&kept.job) {
        std::mem::swap(kept, &mut other);
    }
    let (job, more) = (&mut kept.job, other.job);
    if job.allocated.mem.is_none() {
        job.request = more.request;
    }
    job.allocated = job.allocated.or(more.allocated);
    job.files = job.files.take().or(more.files);
    for (own, its) in [
        (&mut job.cluster, more.cluster),
        (&mut job.name, more.name),
        (&mut job.user, more.user),
        (&mut job.project, more.project),
        (&mut job.partition, more.partition),
    ] {
        *own = own.take().or(its);
    }
    if kept.timelines.is_empty() && !other.timelines.is_empty() {
        (kept.timelines, kept.node) = (other.timelines, other.node);
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use jobgauge_model::State;

    use super::*;

    fn merged(jobs: &[(&str, Option<i64>, State, Option<&str>)]) -> Vec<Job> {
        let job = |&(id, start, state, cluster): &(&str, Option<i64>, State, Option<&str>)| Job {
            id: id.into(),
            start: start.map(|start| Timestamp::from_second(start).unwrap()),
            state,
            cluster: cluster.map(Into::into),
            ..Job::default()
        };
        let mut runs = jobs.iter().map(job).map(Evidence::from).collect();
        drop_repeats(&mut runs);
        runs.into_iter().map(|run| run.job).collect()
    }

    #[test]
    fn the_finished_record_stands_where_the_first_was() {
        let jobs = merged(&[
            ("1", Some(5), State::Running, Some("alpha")),
            ("2", Some(5), State::Failed, None),
            ("1", Some(5), State::Completed, None),
        ]);
        let seen: Vec<_> = jobs.iter().map(|j| (&*j.id, j.state, j.cluster.as_deref())).collect();
        assert_eq!(seen, [("1", State::Completed, Some("alpha")), ("2", State::Failed, None)]);
    }

    #[test]
    fn other_runs_of_one_number_stay() {
        let done = State::Completed;
        let jobs = [
            ("1", Some(5), done, Some("alpha")),
            ("1", Some(5), done, Some("beta")),
            ("1", Some(9), done, Some("alpha")),
            ("1", None, done, None),
            ("1", None, done, None),
        ];
        assert_eq!(merged(&jobs).len(), jobs.len());
    }
}
