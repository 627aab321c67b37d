use jobgauge_model::{
    Fact, Finding, GpuUsage, Metric, Resources, Seconds, Sensor, Severity, Unit, Waste, count,
};

use super::{Checked, Rule, Topic, advise, change};
use crate::case::{Case, Figure, Missing, words};
use crate::place;
use crate::program::Subject;

pub const RULE: Rule = Rule {
    id: "idle-gpu",
    title: "A GPU was never used",
    manual: "\
The job held a GPU on which nothing ever ran. GPUs are the scarcest part of most clusters, and the \
job also waited longer for it.

If no GPU was used, the program was mostly built or installed without GPU support, or was not told \
to use one. If one of several was, the program does not spread over GPUs by itself.

The rule needs GPU usage: from `jobgauge run`, the node agent, Slurm's gres/gpuutil, Jobstats or \
ClusterCockpit. It waits until a job is past its start-up (rules.start_up), and does not judge MIG \
slices, whose use is not measured, or a GPU that several jobs share.",
    topic: Topic::Use,
    explains: &["low-gpu-use", "load-imbalance"],
    check,
};

/// Less than one sample in a thousand: the blip of a driver being opened.
pub(super) const NEVER_USED: f64 = 0.001;
pub(super) const SLICES: Missing = Missing("the use of a GPU slice (MIG) is not measured");
pub(super) const SOME_UNMEASURED: Missing = Missing("not all of its GPUs were measured");
/// A driver's figure trails the work by up to this long.
const LAG: Seconds = Seconds(1.0);
const MOST_NAMED: usize = 4;

fn check(case: &Case) -> Checked {
    let job = case.job;
    let Some(gpus @ 1..) = job.allocated.gpus else { return Ok(None) };
    if job.request.gpu_slices {
        return Err(SLICES);
    }
    case.require_watched()?;
    let mut each = Vec::new();
    for node in &job.used.nodes {
        let name = |gpu| words!(case, "GPU {gpu} on {}", node.host);
        each.extend(node.gpus.iter().filter_map(|gpu| Some((name(&gpu.id), gpu.busy?))));
    }
    let mean = job.used.gpu_busy.filter(|_| each.is_empty());
    if each.is_empty() && mean.is_none() {
        return Err(match case.evidence.detail {
            Some(_) => case.unmeasured(Sensor::Gpus),
            None => Missing("the record has no GPU usage"),
        });
    }
    let measured = each.len() as u32;
    each.retain(|(_, busy)| *busy < NEVER_USED);
    // A record may list a node's other GPUs too.
    let not_seen_busy = gpus.saturating_sub(measured - each.len() as u32);
    let is_all_idle = mean.is_some_and(|busy| busy < NEVER_USED);
    let idle = if is_all_idle { gpus } else { not_seen_busy.min(each.len() as u32) };
    if idle == 0 && (1..gpus).contains(&measured) {
        return Err(SOME_UNMEASURED);
    }
    if idle == 0 || !case.is_past_start_up()? {
        return Ok(None);
    }
    if case.elapsed()? < LAG {
        return Err(Missing("the run is too short for a GPU's use to show"));
    }

    let used = gpus - idle;
    let name = case.program().map_or("the program", |program| &program.name);
    let names: Vec<_> = each.iter().take(MOST_NAMED).map(|(name, _)| name.as_str()).collect();
    let named = match each.len() {
        0 => String::new(),
        1..=MOST_NAMED => words!(case, ": {}", names.join(", ")),
        all => words!(case, ": {} and {} more", names.join(", "), all - MOST_NAMED),
    };
    let (summary, why, advice) = if used == 0 {
        (
            words!(case, "{} never used{named}", its_gpus_were(gpus)),
            "The program likely lacks GPU support as installed, or was not told to use it.",
            case.with_own_tip(
                words!(
                    case,
                    "Check in a short test that {name} sees the GPU, or run it without one."
                ),
                Subject::Gpu,
            ),
        )
    } else {
        (
            words!(case, "{idle} of {gpus} GPUs did nothing{named}"),
            "Few programs spread over several GPUs unless they are told to.",
            words!(case, "Request {}, or start it so that it uses them all.", count(used, "GPU")),
        )
    };
    let mut facts = case.facts(&[Figure::Other("GPU use", mean, Unit::Fraction), Figure::RunTime]);
    facts.extend(each.into_iter().map(|(name, value)| {
        let (label, source) = (words!(case, "Use of {name}").into(), case.usage_source());
        Fact { label, value, unit: Unit::Fraction, source }
    }));
    let is_idle = |gpu: &GpuUsage| gpu.busy.is_some_and(|busy| busy < NEVER_USED);
    let with_idle_gpu = job.used.nodes.iter().filter(|node| node.gpus.iter().any(is_idle));
    Ok(Some(Finding {
        why: why.into(),
        facts,
        waste: Waste {
            gpu_hours: Some(f64::from(idle) * case.elapsed()?.hours()),
            ..Waste::default()
        },
        fix: match case.siblings.busy_gpus > f64::from(used) + NEVER_USED * f64::from(gpus) {
            true => advise("Other runs of this job used their GPUs: find out what differed here."),
            false => change(Resources { gpus: Some(used), ..Resources::default() }, false, advice),
        },
        place: place::on(case, Metric::GpuBusy, with_idle_gpu.map(|node| &node.host)),
        ..RULE.finding(Severity::Warning, summary)
    }))
}

pub(super) fn its_gpus_were(gpus: u32) -> String {
    if gpus == 1 { "its GPU was".into() } else { format!("its {gpus} GPUs were") }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{GpuUsage, NodeUsage, Scope, State};

    use super::*;
    use crate::testing::{Run, run};

    fn unused() -> Run {
        run().gpus(2).with(|job| job.used.gpu_busy = Some(0.0))
    }

    #[test]
    fn fires_when_no_gpu_was_used() {
        assert_eq!(unused().finding(RULE.id).waste.gpu_hours, Some(8.0));
    }

    #[test]
    fn names_the_idle_one() {
        let gpu = |id: &str, busy| GpuUsage { id: id.into(), busy: Some(busy), mem_peak: None };
        let gpus = vec![gpu("0", 0.9), gpu("1", 0.0)];
        let node = NodeUsage { host: "g1".into(), gpus, ..NodeUsage::default() };
        let finding = run().gpus(2).with(|job| job.used.nodes = vec![node]).finding(RULE.id);
        assert_eq!(finding.summary, "1 of 2 GPUs did nothing: GPU 1 on g1");
        assert_eq!(finding.fix.request.gpus, Some(1));
    }

    #[test]
    fn names_a_few_when_all_are_idle() {
        let run =
            run().gpus(6).shaped_by(Scope::Accelerator, Metric::GpuBusy, &vec![vec![0.0; 4]; 6]);
        let summary = run.finding(RULE.id).summary;
        assert!(summary.starts_with("its 6 GPUs were never used: GPU 1 on n1, "), "{summary}");
        assert!(summary.ends_with("GPU 4 on n1 and 2 more"), "{summary}");
    }

    #[test]
    fn quiet_about_a_gpu_that_it_was_not_given() {
        let gpu = |busy| GpuUsage { busy: Some(busy), ..GpuUsage::default() };
        let node = NodeUsage { gpus: vec![gpu(0.9), gpu(0.0)], ..NodeUsage::default() };
        run().gpus(1).with(|job| job.used.nodes = vec![node]).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_while_it_starts_up() {
        unused().state(State::Running).ran("5m").assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_on_mig_slices() {
        unused().with(|job| job.request.gpu_slices = true).assert_quiet(RULE.id);
    }

    #[test]
    fn unmeasured_is_not_idle() {
        assert!(run().gpus(1).verdict().not_checked.iter().any(|entry| entry.rule == RULE.id));
    }

    #[test]
    fn keeps_the_gpus_that_a_sibling_used() {
        let run = unused().siblings(1, |sibling| sibling.with(|job| job.used.gpu_busy = Some(0.9)));
        assert!(run.finding(RULE.id).fix.request.is_empty());
    }
}
