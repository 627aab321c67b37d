//! A job's memory peak, from its steps' peaks. Too low a figure makes advice that kills the job.

use jobgauge_model::{Bytes, Job, Seconds, State};

use super::steps::{Kind, Step};

pub fn fold(job: &mut Job, steps: &[Step]) {
    let Some(likely) = peak_together(job, steps, |step| Some(likely_peak(step)?.0)).map(Bytes)
    else {
        return;
    };
    let certain = steps.iter().filter_map(certain_peak).max().unwrap_or_default();
    // A job that ended well cannot have held that much, so its tasks or steps peaked apart.
    let is_refuted = job.state == State::Completed
        && likely > certain
        && job.allocated.mem.is_some_and(|limit| likely > limit);
    let peak = if is_refuted { certain } else { likely };
    let hides_tasks = |step: &Step| {
        step.tasks.is_none() && step.total.mem.is_none() && certain_peak(step).is_some()
    };
    job.used.mem_peak = job.used.mem_peak.max(Some(peak));
    job.used.mem_peak_is_floor |= is_refuted || steps.iter().any(hides_tasks);
}

/// What the step's tasks are known to have reached.
fn certain_peak(step: &Step) -> Option<Bytes> {
    let one_task_a_node = step.mean_task.mem.map(|mean| mean.times(step.nodes.unwrap_or(1)));
    step.total.mem.or(one_task_a_node).max(step.largest_task.mem)?.nonzero()
}

/// Where only the largest task is known, all are taken to be as large.
fn likely_peak(step: &Step) -> Option<Bytes> {
    let all_tasks = match (step.total.mem, step.tasks) {
        (Some(_), _) => None,
        (None, Some(tasks)) => step.largest_task.mem.map(|largest| largest.times(tasks)),
        (None, None) => match step.mean_task.mem {
            Some(mean) => likely_tasks(step).map(|tasks| mean.times(tasks)),
            None => {
                step.largest_task.mem.zip(step.nodes).map(|(largest, nodes)| largest.times(nodes))
            }
        },
    };
    certain_peak(step).max(all_tasks)?.nonzero()
}

/// The step's CPU time over that of its mean task.
fn likely_tasks(step: &Step) -> Option<u32> {
    let mean = step.mean_task.cpu.filter(|mean| *mean >= Seconds::MINUTE)?;
    Some(((step.cpu? / mean).round() as u32).min(step.cpus.unwrap_or(u32::MAX)))
}

/// The largest sum of `figure` over steps that ran at the same time.
///
/// The script and `extern` last as long as the job, and mostly wait or work between the steps, so
/// they stand alone. The exception is `mpirun`, which keeps the first node's ranks in the script.
pub fn peak_together(job: &Job, steps: &[Step], figure: fn(&Step) -> Option<u64>) -> Option<u64> {
    let largest = steps.iter().filter_map(figure).max()?;
    let launched = || steps.iter().filter(|step| step.kind() == Kind::Launched);
    let holds_ranks = |script: &&Step| {
        script.kind() == Kind::Script
            && launched().any(|step| {
                step.nodes.is_some_and(|nodes| Some(nodes) < job.allocated.nodes)
                    && step.elapsed.is_some_and(|ran| script.cpu_time() > Some(ran * 0.5))
            })
    };
    let script = steps.iter().find(holds_ranks).and_then(figure).unwrap_or(0);
    let measured = launched().filter_map(|step| Some((step, figure(step)?)));
    let together = match measured.clone().count() {
        0 | 1 => measured.map(|(_, value)| value).sum(),
        _ if launched().all(|step| step.start.is_some()) => peak_by_clock(measured),
        _ => peak_by_duration(job, measured),
    };
    Some(largest.max(together.saturating_add(script)))
}

/// A step's end is often recorded a second after the next one's start.
const CLOCK_SLACK: i64 = 1;

fn peak_by_clock<'a>(steps: impl Iterator<Item = (&'a Step, u64)>) -> u64 {
    let mut changes = Vec::new();
    for (step, value) in steps {
        let start = step.start.map_or(0, |start| start.as_second());
        let lasted = step.elapsed.filter(|_| !step.state.is_active());
        let end = step.end.map(|end| end.as_second());
        let end = end.or(lasted.map(|lasted| start.saturating_add(lasted.0 as i64)));
        let end = end.map_or(i64::MAX, |end| end - CLOCK_SLACK);
        if start < end {
            changes.extend([(start, i128::from(value)), (end, -i128::from(value))]);
        }
    }
    changes.sort_unstable();
    let levels = changes.iter().scan(0, |level, (_, change)| {
        *level += change;
        Some(*level)
    });
    levels.max().unwrap_or(0).try_into().unwrap_or(u64::MAX)
}

/// Steps that together lasted three times as long as their job ran at least three at a time, and
/// so did three that are all still running.
fn peak_by_duration<'a>(job: &Job, steps: impl Iterator<Item = (&'a Step, u64)> + Clone) -> u64 {
    let slack = Seconds(CLOCK_SLACK as f64);
    let lasted: Seconds =
        steps.clone().filter_map(|(step, _)| Some(step.elapsed?.saturating_sub(slack))).sum();
    let overlap = job.elapsed.and_then(Seconds::nonzero).map_or(0.0, |ran| (lasted / ran).ceil());
    let running = steps.clone().filter(|(step, _)| step.state.is_active()).count();
    let mut values: Vec<_> = steps.map(|(_, value)| value).collect();
    values.sort_unstable();
    let at_once = (overlap as usize).max(running).max(1);
    values.into_iter().rev().take(at_once).fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use crate::testing::jobs;

    /// The peak in MiB of an invented job, and whether it is only a floor.
    fn peak(table: &str) -> (u64, bool) {
        let used = jobs(table).remove(0).used;
        (used.mem_peak.unwrap().0 >> 20, used.mem_peak_is_floor)
    }

    #[test]
    fn the_mean_task_gives_a_truer_sum_than_the_largest() {
        assert_eq!(peak("JobID|NTasks|MaxRSS\n1||\n1.0|4|100M"), (400, false));
        assert_eq!(peak("JobID|NTasks|MaxRSS|AveRSS\n1|||\n1.0|4|100M|40M"), (160, false));
    }

    #[test]
    fn without_a_task_count_the_peak_is_a_floor() {
        assert_eq!(peak("JobID|MaxRSS\n1|\n1.batch|5M\n1.0|100M"), (100, true));
        assert_eq!(peak("JobID|MaxRSS\n1|\n1.batch|100M"), (100, false));
        assert_eq!(peak("JobID|NNodes|MaxRSS\n1|2|\n1.0|2|100M"), (200, true));
        let table = "JobID|MaxRSS|AveRSS|AveCPU|TotalCPU\n1||||\n1.0|100M|90M|10:00|40:02.000";
        assert_eq!(peak(table), (360, true));
    }

    #[test]
    fn a_sum_that_the_job_could_not_have_survived_is_dropped() {
        let table = "JobID|State|ReqMem|NTasks|MaxRSS\n1|COMPLETED|1G||\n1.0|COMPLETED||16|500M";
        assert_eq!(peak(table), (500, true));
    }

    #[test]
    fn steps_add_up_only_while_they_overlap() {
        let table = |second_start| {
            format!(
                "JobID|Start|End|NTasks|MaxRSS\n1|1750000000|1750000200||\n\
                 1.0|1750000000|1750000101|1|100M\n1.1|{second_start}|1750000200|1|70M"
            )
        };
        assert_eq!(peak(&table(1_750_000_050)), (170, false));
        assert_eq!(peak(&table(1_750_000_100)), (100, false));
    }

    #[test]
    fn durations_can_prove_an_overlap() {
        let table = "JobID|Elapsed|NTasks|MaxRSS\n1|10:00||\n\
            1.0|09:00|1|100M\n1.1|09:00|1|70M\n1.2|00:30|1|10M";
        assert_eq!(peak(table), (170, false));
    }

    #[test]
    fn mpirun_keeps_the_first_nodes_ranks_in_the_script() {
        let table = "JobID|Elapsed|NNodes|NTasks|TotalCPU|MaxRSS\n1|10:00|3|||\n\
            1.batch|10:00|1|1|39:00|100M\n1.0|10:00|2|2|78:00|100M";
        assert_eq!(peak(table), (300, false));
    }
}
