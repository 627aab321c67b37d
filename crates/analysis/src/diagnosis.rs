//! The line that opens a report, on what set the job's pace, and the one that closes it.

use jobgauge_model::{
    Bottleneck, Diagnosis, Job, Metric, Safety, Seconds, Severity, Source, Verdict, percent,
};

use crate::case::Case;
use crate::curve::own_timeline;
use crate::program::Subject;

/// `None` where there is nothing to say, or nobody to read it.
pub fn diagnose(case: &Case, verdict: &Verdict) -> Option<Box<Diagnosis>> {
    if !case.is_worded || !(case.job.has_run() || case.job.used.cpu.is_some()) {
        return None;
    }
    let limit = by_findings(case, verdict).or_else(|| by_use(case, verdict));
    let (limited_by, summary) = limit.unzip();
    let (summary, next_step) = (summary.unwrap_or_default(), next_step(case, verdict, limited_by));
    let is_silent = summary.is_empty() && next_step.is_empty();
    (!is_silent).then(|| Box::new(Diagnosis { limited_by, summary, next_step }))
}

type Limit = (Bottleneck, String);

/// The rules that show what set the pace, the most telling first.
#[rustfmt::skip]
const TELLING: [(&str, Bottleneck, &str); 13] = {
    use Bottleneck::*;
    [
        ("stalled", Waiting, "Limited by waiting: its work came to a stop."),
        ("small-io", Storage, "Limited by storage: it reads or writes in very many tiny pieces."),
        ("io-bound", Storage, "Limited by storage: its cores mostly wait for files."),
        ("low-gpu-use", Waiting, "Limited by waiting: the GPU mostly waits for work."),
        ("bad-pinning", Cpu, "Limited by the CPU: its threads share cores while others idle."),
        ("oversubscribed", Cpu, "Likely limited by the CPU: it wants more cores than it has."),
        ("slow-node", Cpu, "Likely limited by one node, which is slower than the others."),
        ("load-imbalance", Waiting, "Limited by waiting: the work is shared out unequally."),
        ("serial-phase", Cpu, "Limited by the CPU: for a long stretch, one core does all the work."),
        ("communication-bound", Network, "Likely limited by the network between its nodes."),
        ("memory-bound", MemoryBandwidth, "Limited by memory bandwidth: its cores wait for data."),
        ("spin-wait", Waiting, "Likely limited by waiting: its cores are busy, but get little done."),
        ("not-vectorised", Cpu, "Limited by the CPU: it computes one number at a time."),
    ]
};

/// Of the time, from which a core or a GPU counts as fully used.
const SATURATED: f64 = 0.8;
/// Busy cores under which not even one thread can have been at work half the time.
const MOSTLY_WAITING: f64 = 0.5;

fn by_findings(case: &Case, verdict: &Verdict) -> Option<Limit> {
    let (rule, bottleneck, summary) = TELLING.into_iter().find(|row| has_fired(verdict, row.0))?;
    if rule == "low-gpu-use" && are_cores_full(case) {
        return Some((Bottleneck::Cpu, "Likely limited by the CPU, which feeds the GPU.".into()));
    }
    Some((bottleneck, summary.into()))
}

/// No rule names a cause, so averages have to do. A busy core may be waiting for memory or polling
/// for a message, so they seldom give more than "likely".
fn by_use(case: &Case, verdict: &Verdict) -> Option<Limit> {
    if case.require_judgeable().is_err() || case.is_past_start_up() != Ok(true) || is_blink(case) {
        return None;
    }
    if case.job.allocated.gpus > Some(0) {
        // A core that only waits for the GPU looks just as busy as one that works.
        match verdict.efficiency.gpu? {
            share @ SATURATED.. => {
                let summary =
                    format!("Likely limited by the GPU: busy {} of the time.", percent(share));
                return Some((Bottleneck::Gpu, summary));
            }
            0.01.. => return None,
            _ => {}
        }
    }
    let busy = case.busy_cores().ok()?;
    let cpu = |summary: &str| Some((Bottleneck::Cpu, summary.to_owned()));
    if are_cores_full(case) {
        let limited = if is_memory_ruled_out(case, verdict) { "Limited" } else { "Likely limited" };
        let cores = if case.cores() == Ok(1) { "its core is" } else { "its cores are" };
        return Some((Bottleneck::Cpu, format!("{limited} by the CPU: {cores} kept busy.")));
    }
    if busy < MOSTLY_WAITING {
        // Accounting misses ranks that were started through ssh.
        let may_be_unseen = case.nodes() > 1 && !was_watched(case);
        let summary = "Likely limited by waiting: it seldom computes.".to_owned();
        return (!may_be_unseen).then_some((Bottleneck::Waiting, summary));
    }
    if (0.9..1.1).contains(&busy) {
        return cpu("Likely limited by the CPU: it computes on one core.");
    }
    // Four busy cores of sixteen are four threads at work, or sixteen that mostly wait.
    let is_part_full = has_a_full_thread(case) || is_a_node_full(case, verdict, busy);
    cpu("Likely limited by the CPU, on the cores that it uses.").filter(|_| is_part_full)
}

fn next_step(case: &Case, verdict: &Verdict, limited_by: Option<Bottleneck>) -> String {
    let is_fit = case.require_judgeable().is_ok() && !is_blink(case);
    let profiler = || case.own_tip(Subject::Profiler);
    let step = match verdict.problems().next() {
        Some(first) if first.severity == Severity::Error => {
            format!("Follow the advice on {}, and run it again.", first.rule)
        }
        Some(first) => match profiler() {
            Some(profile) => format!("Start with the fix for {}. Then {profile}.", first.rule),
            None => format!("Start with the fix for {}, and compare the next run.", first.rule),
        },
        None if !is_fit => String::new(),
        // A profiler that samples the CPU sees nothing of a program that sleeps.
        None if limited_by == Some(Bottleneck::Waiting) && is_asleep(case) => {
            "To see what it waits for, start it under `strace -f -c -w`.".into()
        }
        None => match profiler().or_else(|| was_watched(case).then(|| case.tip(Subject::Profiler)))
        {
            Some(profile) if is_code_next(case, verdict, limited_by) => {
                format!("To make it faster, {profile}. {}", case.tip(Subject::Code))
            }
            Some(profile) => format!("To make it faster, {profile}."),
            None => "To see more, put `jobgauge run --` before its main command.".into(),
        },
    };
    match fix_command(case.job, verdict) {
        Some(command) => format!("`{command}` corrects the request. {step}"),
        None => step,
    }
}

/// Whether only its code is left to improve, and no finding has said how.
fn is_code_next(case: &Case, verdict: &Verdict, limited_by: Option<Bottleneck>) -> bool {
    limited_by == Some(Bottleneck::Cpu)
        && !has_fired(verdict, "not-vectorised")
        && case.own_tip(Subject::Code).is_some()
}

/// Where there is a change that it makes unasked.
fn fix_command(job: &Job, verdict: &Verdict) -> Option<String> {
    let mut fixes = verdict.problems().map(|finding| &finding.fix);
    let has_change = fixes.any(|fix| fix.safety == Safety::Safe && !fix.request.is_empty());
    let is_batch_job = job.scheduler.is_some() && job.source != Source::Recording;
    // To a shell, PBS's brackets are a pattern.
    let quote = if job.id.contains('[') { "'" } else { "" };
    (has_change && is_batch_job).then(|| format!("jobgauge fix {quote}{}{quote}", job.id))
}

fn has_fired(verdict: &Verdict, rule: &str) -> bool {
    verdict.findings.iter().any(|finding| finding.rule == rule)
}

fn was_watched(case: &Case) -> bool {
    matches!(case.usage_source(), Source::Recording | Source::Agent | Source::ClusterCockpit)
}

/// Little more than the start of a process.
fn is_blink(case: &Case) -> bool {
    case.job.elapsed < Some(Seconds(1.0))
}

fn is_asleep(case: &Case) -> bool {
    was_watched(case) && case.busy_cores().is_ok_and(|busy| busy < MOSTLY_WAITING)
}

fn are_cores_full(case: &Case) -> bool {
    let both = case.busy_cores().ok().zip(case.cores().ok());
    both.is_some_and(|(busy, cores)| busy >= f64::from(cores) * SATURATED)
}

fn is_a_node_full(case: &Case, verdict: &Verdict, busy: f64) -> bool {
    let per_node = case.cores().map(|cores| f64::from(cores) / f64::from(case.nodes()));
    has_fired(verdict, "idle-nodes") && per_node.is_ok_and(|cores| busy >= cores * SATURATED)
}

fn has_a_full_thread(case: &Case) -> bool {
    let mut busiest = case.placements().iter().filter_map(|node| node.threads.first());
    case.elapsed().is_ok_and(|elapsed| busiest.any(|thread| thread.cpu >= elapsed * SATURATED))
}

/// Whether `memory-bound` looked at a job that has no network to wait for, and found nothing.
fn is_memory_ruled_out(case: &Case, verdict: &Verdict) -> bool {
    let rule = "memory-bound";
    case.nodes() == 1
        && own_timeline(case.evidence, &Metric::MemBandwidth).is_some()
        && !case.is_traffic_reported()
        && verdict.findings.is_empty()
        && verdict.not_checked.iter().all(|unchecked| unchecked.rule != rule)
        && case.thresholds.is_enabled(rule)
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Finding, State};

    use super::*;
    use crate::siblings::Siblings;
    use crate::testing::{Run, run};

    fn limit(run: Run) -> Option<Bottleneck> {
        run.verdict().diagnosis?.limited_by
    }

    fn next(run: Run) -> String {
        run.verdict().diagnosis.unwrap().next_step
    }

    /// As if these rules had fired on it.
    fn limit_with(job: Run, rules: &[&'static str]) -> Option<Bottleneck> {
        let any = run().busy(1.0).finding("idle-cores");
        let findings = rules.iter().map(|&rule| Finding { rule, ..any.clone() }).collect();
        let alone = Siblings::of([&job.evidence].into_iter(), &crate::Policy::default());
        let case = Case::new(&job.evidence, &job.settings, &alone, None, true);
        diagnose(&case, &Verdict { findings, ..Verdict::default() })?.limited_by
    }

    #[test]
    fn accounting_says_likely_cpu_or_waiting() {
        assert!(
            run().verdict().diagnosis.unwrap().summary.starts_with("Likely limited by the CPU")
        );
        assert_eq!(limit(run().busy(1.0)), Some(Bottleneck::Cpu));
        assert_eq!(limit(run().busy(0.1)), Some(Bottleneck::Waiting));
    }

    #[test]
    fn it_does_not_guess() {
        assert_eq!(limit(run().busy(5.0)), None);
        assert_eq!(limit(run().with(|job| job.used.cpu = None)), None);
        assert_eq!(limit(run().nodes(8).busy(0.001)), None);
        assert_eq!(limit(run().gpus(1)), None);
        assert_eq!(limit(run().ran("5m").exit(1)), None);
    }

    #[test]
    fn a_busy_gpu_comes_before_the_cores_that_wait_for_it() {
        let run = run().gpus(1).with(|job| job.used.gpu_busy = Some(0.95));
        assert_eq!(limit(run), Some(Bottleneck::Gpu));
    }

    #[test]
    fn a_finding_comes_before_the_averages_and_a_cause_before_a_note() {
        assert_eq!(limit_with(run(), &["memory-bound"]), Some(Bottleneck::MemoryBandwidth));
        assert_eq!(limit_with(run(), &["spin-wait", "small-io"]), Some(Bottleneck::Storage));
        assert_eq!(limit_with(run(), &["low-gpu-use"]), Some(Bottleneck::Cpu));
        assert_eq!(limit_with(run().busy(2.0), &["low-gpu-use"]), Some(Bottleneck::Waiting));
    }

    #[test]
    fn a_job_that_never_ran_has_none() {
        let waiting = run().state(State::Pending);
        let waiting = waiting.with(|job| (job.elapsed, job.used.cpu) = (None, None));
        assert_eq!(waiting.verdict().diagnosis, None);
    }

    #[test]
    fn the_next_step_is_the_fix_or_else_the_profiler_or_else_a_closer_look() {
        assert!(next(run().running("R").timed_out("5h")).contains("time-limit"));
        assert!(next(run().running("R").busy(1.0)).contains("Start with the fix for idle-cores"));
        assert!(next(run().running("R")).contains("Rprof()"));
        assert!(next(run().running("R")).contains("run down columns"));
        assert!(
            next(run().with(|job| job.used.source = Some(Source::Agent))).contains("perf record")
        );
        assert!(next(run()).contains("jobgauge run"));
    }
}
