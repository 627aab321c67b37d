//! Runs the rules over one case, and makes their findings agree with each other.

use jobgauge_model::{
    BlindSpot, Efficiency, Finding, GroupKind, Metric, NotChecked, Resources, Safety, Severity,
    Source, Verdict, Waste,
};

use crate::case::{Case, Missing};
use crate::rules::{RULES, Rule, Topic};
use crate::{diagnosis, family, place, sizing};

pub fn judge(case: &Case) -> Verdict {
    let (mut findings, mut not_checked) = (Vec::new(), Vec::with_capacity(RULES.len()));
    let mut explained: Vec<&str> = Vec::with_capacity(RULES.len());
    let unfit = case.require_judgeable().err();
    for rule in RULES {
        if explained.contains(&rule.id) || !case.thresholds.is_enabled(rule.id) {
            continue;
        }
        match unfit.filter(|_| rule.topic == Topic::Use).map_or_else(|| (rule.check)(case), Err) {
            Ok(Some(finding)) => {
                explained.extend(rule.explains);
                // A job dies of one thing, and `failed` is for when nothing says of what.
                explained.extend((finding.severity == Severity::Error).then_some("failed"));
                findings.push(temper(case, rule, finding));
            }
            Ok(None) => {}
            Err(Missing(reason)) => not_checked.push(NotChecked { rule: rule.id, reason }),
        }
    }
    apply_site_rules(case, &mut findings, &mut not_checked);
    not_checked.extend(case.unmeasured_energy());
    findings.sort_by_key(|finding| finding.severity);
    align_memory_with_cores(case, &mut findings);
    // A note only says what may have been wasted.
    let costs = findings.iter().filter(|f| f.severity != Severity::Note).map(|f| f.waste);
    let waste = costs.fold(unused(case), |most, cost| most.combine(cost, f64::max));
    let efficiency = efficiency(case);
    let mut verdict = Verdict { efficiency, waste, findings, not_checked, ..Verdict::default() };
    verdict.diagnosis = diagnosis::diagnose(case, &verdict);
    verdict
}

/// The site's own rules, and its words on any finding.
fn apply_site_rules(case: &Case, findings: &mut Vec<Finding>, not_checked: &mut Vec<NotChecked>) {
    for own in case.site_rules.own.iter().filter(|own| case.thresholds.is_enabled(own.about.id)) {
        match own.check(case) {
            Ok(finding) => findings.extend(finding),
            Err(Missing(reason)) => not_checked.push(NotChecked { rule: own.about.id, reason }),
        }
    }
    for finding in findings.iter_mut().filter(|_| case.is_worded) {
        finding.fix.site = case.site_rules.words.get(finding.rule).cloned();
    }
}

pub fn alone(case: &Case, rule: &str) -> Option<Finding> {
    let rule = Rule::find(rule)?;
    Some(temper(case, rule, (rule.check)(case).ok()??))
}

/// Holds a finding back where the job, or what was seen of it, calls for care.
fn temper(case: &Case, rule: &Rule, mut finding: Finding) -> Finding {
    if finding.severity == Severity::Error && finding.place.is_none() {
        finding.place = place::at_end(case, Metric::CpuBusy);
    }
    let (job, fix) = (case.job, &mut finding.fix);
    // A person thinking at a prompt is not waste, until the session is left open for days.
    let is_left_open =
        finding.waste.core_hours > Some(100.0) || finding.waste.gpu_hours > Some(4.0);
    if job.request.interactive && finding.severity == Severity::Warning && !is_left_open {
        finding.severity = Severity::Note;
    }
    if let Some(BlindSpot::OtherNodes { .. }) = job.used.blind_spot {
        fix.request = Resources { time_limit: fix.request.time_limit, ..Resources::default() };
    }
    let is_part_of_a_job = job.source == Source::Recording && job.scheduler.is_some();
    if is_part_of_a_job && rule.topic == Topic::Use && !fix.request.is_empty() {
        fix.safety = Safety::Review;
        fix.advice += " Only this command was measured: allow for the rest of the job.";
    }
    // These users never write a directive themselves.
    match family::workflow_step(job).filter(|_| case.is_worded && !fix.request.is_empty()) {
        Some((GroupKind::NextflowProcess, _)) => {
            fix.advice += " In Nextflow, set this process's cpus, memory or time.";
        }
        Some(_) => fix.advice += " In Snakemake, set this rule's threads, mem_mb or runtime.",
        None => {}
    }
    finding
}

fn align_memory_with_cores(case: &Case, findings: &mut [Finding]) {
    let fixes = || findings.iter().map(|finding| &finding.fix);
    let Some(shape) = fixes().find(|fix| fix.request.cpus.is_some()) else { return };
    let Some(memory) = fixes().find(|fix| fix.request.cpus.is_none() && fix.request.mem.is_some())
    else {
        return;
    };
    let changes = Resources { mem: memory.request.mem, ..shape.request };
    let Some(both) = sizing::shape_with_memory(case.job, changes) else { return };
    let (shape, safety) = (shape.request, shape.safety.max(memory.safety));
    for fix in findings.iter_mut().map(|finding| &mut finding.fix) {
        if fix.request.mem.is_some() || fix.request == shape {
            (fix.request, fix.safety) = (both.or(fix.request), safety);
        }
    }
}

pub fn efficiency(case: &Case) -> Efficiency {
    let job = case.job;
    if case.require_watched().is_err() {
        return Efficiency { time: time_share(case), ..Efficiency::default() };
    }
    Efficiency {
        cpu: job.busy_cores().zip(case.cpus().ok()).map(|(busy, cpus)| busy / f64::from(cpus)),
        mem: job.mem_share(),
        time: time_share(case),
        gpu: gpu_share(case),
    }
}

fn time_share(case: &Case) -> Option<f64> {
    let job = case.job;
    Some(job.elapsed.filter(|_| job.has_run())? / job.allocated.time_limit?.nonzero()?)
}

fn gpu_share(case: &Case) -> Option<f64> {
    case.job.used.gpu_busy.filter(|_| !case.job.request.gpu_slices)
}

/// What was allocated and not used, whether or not a rule thinks it worth a warning.
pub fn unused(case: &Case) -> Waste {
    let gpu_hours = gpu_share(case).zip(case.job.gpu_hours());
    Waste {
        core_hours: case.idle_core_hours().ok(),
        gpu_hours: gpu_hours.map(|(busy, hours)| (1.0 - busy).max(0.0) * hours),
        gib_hours: case.unused_gib_hours().ok(),
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Bytes, MemBasis, Seconds};

    use super::*;
    use crate::testing::run;

    #[test]
    fn a_healthy_job_has_no_findings() {
        assert_eq!(run().rules(), [""; 0]);
    }

    #[test]
    fn a_short_job_gets_only_the_reason_it_died() {
        assert_eq!(run().ran("30s").busy(1.0).peak("10M").rules(), [""; 0]);
        assert_eq!(run().ran("30s").busy(1.0).exit(1).rules(), ["failed"]);
    }

    #[test]
    fn no_minimum_judges_a_short_test_by_its_proportions() {
        let test = run().ran("10s").limit("5m").cpus(2).busy(1.0).mem("1G").peak("10M");
        assert_eq!(
            test.site(|s| s.rules.min_runtime = Some(Seconds::ZERO)).rules(),
            ["idle-cores"]
        );
    }

    #[test]
    fn missing_data_is_not_checked_and_not_zero() {
        let verdict = run().with(|job| job.used.cpu = None).verdict();
        assert_eq!((verdict.efficiency.cpu, verdict.waste.core_hours), (None, None));
        assert!(verdict.not_checked.iter().any(|entry| entry.rule == "idle-cores"));
        assert_eq!(verdict.findings, []);
    }

    #[test]
    fn a_rule_can_be_switched_off() {
        let run = run().busy(1.0).site(|site| site.rules.disabled = vec!["idle-cores".into()]);
        assert_eq!(run.rules(), [""; 0]);
    }

    #[test]
    fn waste_is_counted_once() {
        let run = run().cpus(10).busy(1.0).timed_out("10h");
        assert_eq!(run.rules(), ["time-limit", "idle-cores"]);
        assert_eq!(run.verdict().waste.core_hours, Some(100.0));
    }

    #[test]
    fn an_interactive_session_gets_notes() {
        let session = run().busy(0.1).with(|job| job.request.interactive = true);
        assert_eq!(session.finding("idle-cores").severity, Severity::Note);
    }

    #[test]
    fn work_out_of_sight_is_not_judged() {
        let launcher = Some(BlindSpot::Launcher("srun"));
        let run = run().busy(0.0).peak("5M").with(|job| job.used.blind_spot = launcher);
        assert_eq!(run.rules(), [""; 0]);
        assert_eq!(run.verdict().efficiency.cpu, None);
    }

    #[test]
    fn fixes_for_cores_and_memory_per_core_can_both_be_applied() {
        let run = run().busy(1.0).mem("128G").peak("3G");
        let run = run.with(|job| job.request.mem_basis = Some(MemBasis::Cpu));
        let both = Resources { cpus: Some(1), mem: Some(Bytes(4 << 30)), ..Resources::default() };
        assert_eq!(run.finding("idle-cores").fix.request, both);
        assert_eq!(run.finding("memory-overrequest").fix.request, both);
    }

    #[test]
    fn a_fix_that_takes_on_another_is_no_safer_than_it() {
        let run = run().busy(4.0).mem("128G").peak("3G");
        let run = run.with(|job| job.request.mem_basis = Some(MemBasis::Cpu));
        assert_eq!(run.finding("memory-overrequest").fix.safety, Safety::Review);
    }

    #[test]
    fn more_memory_is_only_for_the_nodes_that_stay() {
        let run = run().nodes(2).cpus(32).mem("128G").peak("62G");
        let request =
            run.with(|job| job.used.nodes_launched = Some(1)).finding("idle-nodes").fix.request;
        assert_eq!((request.nodes, request.mem), (Some(1), Some(Bytes(84 << 30))));
    }
}
