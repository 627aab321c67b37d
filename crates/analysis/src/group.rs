//! Sums up one array, workflow step or recurring job.

use std::collections::BTreeMap;

use jobgauge_model::{
    Failure, Group, GroupKind, Job, Outlier, Report, Resources, Safety, Severity, State, Text,
};

use crate::family::Family;
use crate::overview::Tally;
use crate::sizing::larger;
use crate::statistics::Sample;

/// An outlier is this many times the median, and beyond Tukey's outer fence.
const OUTLIER_ABOVE: f64 = 2.0;
const MOST_OUTLIERS: usize = 10;

#[derive(Default)]
pub struct GroupTally {
    members: Vec<usize>,
    totals: Tally,
    cpu_efficiency: Vec<f64>,
    failures: BTreeMap<&'static str, Vec<Text>>,
    request: Resources,
    safety: Option<Safety>,
}

impl GroupTally {
    pub fn add(&mut self, position: usize, report: &Report) {
        let verdict = &report.verdict;
        self.members.push(position);
        self.totals.add(report);
        self.cpu_efficiency.extend(verdict.efficiency.cpu);
        if let Some(death) = verdict.findings.iter().find(|f| f.severity == Severity::Error) {
            self.failures.entry(death.rule).or_default().push(report.evidence.job.id.clone());
        }
        // Each fix is already sized for all siblings, so the largest of them suits everyone.
        for finding in verdict.problems().filter(|finding| !finding.fix.request.is_empty()) {
            self.request = larger(self.request, finding.fix.request);
            self.safety = self.safety.max(Some(finding.fix.safety));
        }
    }

    /// `None` if its runs are all of one job. `job` gives the member at a position.
    pub fn finish<'a>(self, job: impl Fn(usize) -> &'a Job) -> Option<Group> {
        let jobs: Vec<&Job> = self.members.iter().map(|position| job(*position)).collect();
        let first = jobs.first().filter(|first| jobs.iter().any(|job| job.id != first.id))?;
        let Family { kind, label, .. } = Family::of(first)?;
        let time = |job: &Job| Some(job.elapsed.filter(|_| job.has_run())?.0);
        let memory = |job: &Job| Some(job.used.mem_peak?.0 as f64);
        let (elapsed, mut outliers) = spread(&jobs, "time", time);
        let (mem_peak, heavy) = spread(&jobs, "memory", memory);
        outliers.extend(heavy);
        outliers.sort_by(|a, b| b.times_median.total_cmp(&a.times_median));
        outliers.truncate(MOST_OUTLIERS);
        let mut failures: Vec<_> =
            self.failures.into_iter().map(|(rule, ids)| Failure { rule, ids }).collect();
        failures.sort_by_key(|failure| std::cmp::Reverse(failure.ids.len()));
        Some(Group {
            kind,
            label,
            members: self.members,
            totals: self.totals.finish(),
            elapsed: elapsed.percentiles(),
            cpu_efficiency: Sample::new(self.cpu_efficiency).percentiles(),
            mem_peak: mem_peak.percentiles(),
            failures,
            outliers,
            request: self.request,
            safety: self.safety.unwrap_or(Safety::Safe),
            edits: Vec::new(),
            // A workflow manager reruns its own tasks.
            rerun_tasks: if kind == GroupKind::Array {
                unfinished_tasks(&jobs)
            } else {
                Vec::new()
            },
            rerun: Vec::new(),
        })
    }
}

fn spread(
    jobs: &[&Job],
    measure: &'static str,
    value: impl Fn(&Job) -> Option<f64>,
) -> (Sample, Vec<Outlier>) {
    let sample = Sample::new(jobs.iter().filter_map(|job| value(job)).collect());
    let [low, median, high] = [0.25, 0.5, 0.75].map(|q| sample.quantile(q).unwrap_or(0.0));
    let fence = (high + 3.0 * (high - low)).max(median * OUTLIER_ABOVE);
    let outlier = |job: &&Job| {
        let value = value(job).filter(|value| median > 0.0 && *value > fence)?;
        Some(Outlier { id: job.id.clone(), measure, times_median: value / median })
    };
    let outliers = jobs.iter().filter_map(outlier).collect();
    (sample, outliers)
}

/// Those whose last run did not complete, ascending.
pub fn unfinished_tasks(jobs: &[&Job]) -> Vec<u32> {
    let mut last_runs: BTreeMap<u32, &Job> = BTreeMap::new();
    for job in jobs {
        let Some(index) = job.array.and_then(|task| task.index) else { continue };
        let last = last_runs.entry(index).or_insert(job);
        // A requeued task that waits again has no start yet.
        if job.state.is_active() || (!last.state.is_active() && job.start >= last.start) {
            *last = job;
        }
    }
    let needs_rerun =
        |state: State| state.is_failure() || matches!(state, State::Cancelled | State::Preempted);
    last_runs.into_iter().filter(|(_, job)| needs_rerun(job.state)).map(|(task, _)| task).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{overview, run, size};

    #[test]
    fn an_array_gets_one_request_that_fits_its_largest_task() {
        let task = |index| run().peak(if index == 7 { "10G" } else { "1G" }).task(index);
        let [group] = &overview((0..100).map(task)).groups[..] else { panic!("one group") };
        assert_eq!(group.request, Resources { mem: size("13G"), ..Resources::default() });
        assert_eq!(group.mem_peak.unwrap().p50, size("1G").unwrap().0 as f64);
        let outliers: Vec<_> = group.outliers.iter().map(|o| (&*o.id, o.times_median)).collect();
        assert_eq!(outliers, [("9_7", 10.0)]);
    }

    #[test]
    fn one_task_out_of_memory_raises_the_request_for_all() {
        let died = run().state(State::OutOfMemory).task(3);
        let tasks = (0..3).map(|index| run().peak("1G").task(index)).chain([died]);
        let group = overview(tasks).groups.remove(0);
        assert_eq!(group.request.mem, size("128G"));
        assert_eq!(group.failures, [Failure { rule: "out-of-memory", ids: vec!["9_3".into()] }]);
    }

    #[test]
    fn only_tasks_whose_last_run_failed_are_rerun() {
        let tasks = [
            run().state(State::NodeFail).task(1),
            run().task(1),
            run().exit(1).task(2),
            run().state(State::Running).task(3),
            run().timed_out("5h").task(4),
        ];
        assert_eq!(overview(tasks).groups[0].rerun_tasks, [2, 4]);
    }

    #[test]
    fn the_runs_of_one_requeued_job_are_no_group() {
        assert_eq!(overview([run().state(State::Requeued), run()]).groups, []);
    }
}
