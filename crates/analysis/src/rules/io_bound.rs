use jobgauge_model::{Bytes, Finding, Metric, Seconds, Severity, Unit, Waste, mean, percent};

use super::{Checked, Rule, Topic, advise};
use crate::case::{Case, Figure, Missing, words};
use crate::curve::{Curve, highest_at, overall_mean};
use crate::program::Subject;

pub const RULE: Rule = Rule {
    id: "io-bound",
    title: "Mostly waited for storage",
    manual: "\
For most of the run (rules.io_wait_above), the job's threads stood still until a disk or a file \
server answered, and its cores idled. More cores cannot speed that up.

The usual causes: reading the same input again and again from a shared file system, forcing each \
write to disk (fsync, O_SYNC, O_DIRECT), text in place of a binary format, or more readers than the \
disk can serve.

The rule stays quiet for checkpoints between which the job computes, for a thread that loads data \
while the cores or GPUs are busy, for waiting on pipes, sockets and locks, and for a job that swaps. \
Where the threads were not watched, it goes by traffic near node.file_system with idle cores, and \
says \"likely\".",
    topic: Topic::Use,
    explains: &["load-imbalance", "serial-phase", "idle-cores", "poor-scaling", "spin-wait"],
    check,
};

/// The share of its threads' time that is blocked, and the same with that in the kernel, from which
/// storage sets the pace. A fast disk leaves much of its work to the kernel.
const BLOCKED: f64 = 0.25;
const BLOCKED_OR_IN_KERNEL: f64 = 0.6;
/// Fewer threads wait now and then in any job.
const LEAST_BLOCKED: f64 = 0.2;
const SWAPPING: Bytes = Bytes(64 << 20);

fn check(case: &Case) -> Checked {
    use Metric::*;
    let cpu = case.cpu_series()?;
    let watched = case.series(&[ThreadsBlocked, IoPressure]);
    let (signal, limit) = match watched {
        Some(line) => (Curve::total(line), None),
        None => traffic(case)?,
    };
    let (busy, system) = (Curve::total(cpu), case.series(&[CpuSystem]).map(Curve::total));
    let (cores, gpus) = (case.cores().map_or(f64::INFINITY, f64::from), case.gpu_series(&GpuBusy));
    // The share of the time that storage took at this step, if it set the pace.
    let waiting_at = |step: usize, value: f64| {
        let at = signal.middle_of(step);
        let (busy, system) = (busy.at(at)?, system.as_ref().and_then(|curve| curve.at(at)));
        if gpus.and_then(|gpus| highest_at(gpus, at)) > Some(0.5) {
            return None;
        }
        if let Some(limit) = limit {
            return (value >= limit / 2.0 && busy < cores * 0.3).then_some(1.0 - busy / cores);
        }
        let blocked = value.min(cores - busy);
        let share = |part: f64| part / (blocked + busy);
        let with_kernel = share(blocked + system.unwrap_or(0.0));
        (blocked >= LEAST_BLOCKED
            && share(blocked) >= BLOCKED
            && with_kernel >= BLOCKED_OR_IN_KERNEL)
            .then_some(share(blocked))
    };
    let steps = 0..signal.values.len();
    let length = signal.time(steps.clone(), |step, value| waiting_at(step, value).is_some());
    let share = length / signal.measured();
    let is_long = share >= case.thresholds.io_wait_above
        && length >= case.floor(Seconds::MINUTE, Seconds(1.0));
    if !is_long || case.job.used.swap_peak >= Some(SWAPPING) || !case.is_past_start_up()? {
        return Ok(None);
    }
    let core_hours = case.idle_core_hours().ok();
    if !case.is_worth_saying(core_hours.unwrap_or(f64::INFINITY)) {
        return Ok(None);
    }

    let waited = mean(steps.filter_map(|step| waiting_at(step, signal.values[step]?)));
    let rate = |metric| case.series(&[metric]).and_then(overall_mean);
    let advice = match rate(IoWrite) > rate(IoRead) {
        true => "Write less often, and do not force each write to disk (fsync, O_SYNC, O_DIRECT).",
        false => "Read each input once, and keep it in memory if it fits.",
    };
    let hedge = if watched.is_some() { "" } else { "likely " };
    Ok(Some(Finding {
        why: "Its cores idled until a disk or a file server answered.".into(),
        facts: case.facts(&[
            Figure::Other("Held up by storage", Some(length.0), Unit::Seconds),
            Figure::Other("Standing still meanwhile", waited, Unit::Fraction),
            Figure::Other("Read by a node", rate(IoRead), Unit::BytesPerSecond),
            Figure::Other("Written by a node", rate(IoWrite), Unit::BytesPerSecond),
            Figure::BusyCores,
        ]),
        waste: Waste { core_hours, ..Waste::default() },
        fix: advise(words!(case, "{advice} {}", case.tip(Subject::Io))),
        place: Some(signal.place_where(|step, value| waiting_at(step, value).is_some())),
        ..RULE.finding(
            Severity::Warning,
            words!(case, "storage {hedge}set its pace for {} of the run", percent(share)),
        )
    }))
}

/// The file traffic of all its nodes, and the most that they can have.
fn traffic<'a>(case: &Case<'a>) -> Result<(Curve<'a>, Option<f64>), Missing> {
    let unseen = Missing("its waiting for storage was not recorded");
    let traffic = case.series(&[Metric::IoBandwidth]).ok_or(unseen)?;
    let limit = case.node(|node| node.file_system).ok_or(unseen)? * f64::from(case.nodes());
    case.cores()?;
    Ok((Curve::total(traffic), Some(limit)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Run, phases, run, size};

    fn blocked(threads: f32, busy: f32) -> Run {
        run().steady(Metric::CpuBusy, busy).steady(Metric::ThreadsBlocked, threads)
    }

    #[test]
    fn blocked_threads_are_the_only_finding() {
        let run = blocked(13.0, 3.0).steady(Metric::IoWrite, 1e8);
        assert_eq!(run.rules(), [RULE.id]);
        let finding = run.finding(RULE.id);
        assert_eq!(finding.summary, "storage set its pace for 100 % of the run");
        assert!(
            ["fsync", "binary format", "$TMPDIR"].iter().all(|it| finding.fix.advice.contains(it))
        );
    }

    #[test]
    fn the_kernels_work_for_a_fast_disk_counts() {
        assert_eq!(blocked(0.4, 0.6).cpus(2).steady(Metric::CpuSystem, 0.5).rules(), [RULE.id]);
    }

    #[test]
    fn an_archive_shows_it_by_traffic_at_the_limit() {
        let run = run().steady(Metric::CpuBusy, 2.0).steady(Metric::IoBandwidth, 9e8);
        run.assert_quiet(RULE.id);
        let finding = run.site(|site| site.node.file_system = Some(1e9)).finding(RULE.id);
        assert!(finding.summary.contains("likely"));
    }

    #[test]
    fn quiet_for_periodic_checkpoints() {
        let round = |working, writing| phases(&[(7, working), (3, writing)]).repeat(4);
        let run = run().shaped(Metric::CpuBusy, &[round(16.0, 0.2)]);
        assert_eq!(run.shaped(Metric::ThreadsBlocked, &[round(0.0, 16.0)]).rules(), [""; 0]);
    }

    #[test]
    fn quiet_for_loading_beside_the_work_and_for_swapping() {
        blocked(30.0, 15.0).assert_quiet(RULE.id);
        blocked(8.0, 1.0).gpus(1).steady(Metric::GpuBusy, 0.9).assert_quiet(RULE.id);
        blocked(13.0, 3.0).with(|job| job.used.swap_peak = size("9G")).assert_quiet(RULE.id);
    }
}
