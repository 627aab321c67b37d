use jobgauge_model::{
    Bytes, Finding, Metric, Scope, Seconds, Sensor, Series, Severity, Unit, Waste, mean, percent,
};

use super::idle_gpu::{NEVER_USED, SLICES, SOME_UNMEASURED, its_gpus_were};
use super::{Checked, Rule, Topic, advise};
use crate::case::{Case, Figure, words};
use crate::curve::mean_in;
use crate::place;
use crate::program::Subject;

pub const RULE: Rule = Rule {
    id: "low-gpu-use",
    title: "Its GPUs mostly waited",
    manual: "\
The job used its GPUs, but even the busiest ran something for only a small share of the time \
(rules.gpu_use_below). Mostly the CPU cannot prepare the work fast enough, or the pieces of work are \
too small. The finding says so if all its cores, or one for each GPU, were fully busy.

The rule stays quiet if the job filled much of a GPU's memory (rules.gpu_chosen_for_memory), since \
no smaller one would do. A job that has not completed is judged from its first use of a GPU on, \
once that is rules.start_up ago. A GPU that was never used is idle-gpu.",
    topic: Topic::Use,
    explains: &["load-imbalance", "serial-phase", "idle-cores"],
    check,
};

fn check(case: &Case) -> Checked {
    let job = case.job;
    let Some(gpus @ 1..) = job.allocated.gpus else { return Ok(None) };
    if job.request.gpu_slices {
        return Err(SLICES);
    }
    let busy = case.gpu_series(&Metric::GpuBusy).ok_or_else(|| case.unmeasured(Sensor::Gpus))?;
    case.require_watched()?;
    if busy.scope == Scope::Accelerator && busy.series.len() < gpus as usize {
        return Err(SOME_UNMEASURED);
    }
    let is_used = |value: &Option<f32>| *value >= Some(NEVER_USED as f32);
    let first_use = |gpu: &Series| gpu.values.iter().position(is_used);
    let Some(first_use) = busy.series.iter().filter_map(first_use).min() else { return Ok(None) };
    let is_complete = case.is_complete() == Ok(true);
    let steps = if is_complete { 0 } else { first_use }..busy.steps();
    let length = busy.step * steps.len() as f64;
    let each: Vec<_> = busy.series.iter().filter_map(|gpu| mean_in(gpu, steps.clone())).collect();
    let (Some(share), busiest) = (mean(each.iter().copied()), each.into_iter().fold(0.0, f64::max))
    else {
        return Ok(None);
    };
    let memory = fullest_gpu(case, gpus);
    if !(NEVER_USED..case.thresholds.gpu_use_below).contains(&busiest)
        || memory >= Some(case.thresholds.gpu_chosen_for_memory)
        || length < case.floor(case.thresholds.start_up, Seconds::ZERO)
        || !case.is_past_start_up()?
    {
        return Ok(None);
    }

    let (why, first) = match case.busy_cores().ok().zip(case.cores().ok()) {
        Some((busy, cores)) if busy >= f64::from(cores) * 0.9 => (
            "All its cores were busy, so the CPU likely cannot prepare the work fast enough.",
            "Request more cores for each GPU, and let the program use them. ",
        ),
        Some((busy, _)) if (0.9..1.15).contains(&(busy / f64::from(gpus))) => (
            "One core for each GPU was fully busy, so a single CPU thread likely sets the pace.",
            "",
        ),
        _ => ("It likely waits for its input, or gets its work in pieces that are too small.", ""),
    };
    Ok(Some(Finding {
        why: why.into(),
        facts: case.facts(&[
            Figure::Other("GPU use", Some(share), Unit::Fraction),
            Figure::Other("GPU memory", memory.map(|size| size.0 as f64), Unit::Bytes),
            Figure::BusyCores,
            Figure::Cpus,
        ]),
        waste: Waste {
            gpu_hours: Some(f64::from(gpus) * (1.0 - share) * length.min(case.elapsed()?).hours()),
            ..Waste::default()
        },
        fix: advise(words!(case, "{first}{}", case.tip(Subject::Feeding))),
        place: place::on(case, Metric::GpuBusy, std::iter::empty()),
        ..RULE.finding(
            Severity::Warning,
            words!(case, "{} busy for only {} of the time", its_gpus_were(gpus), percent(share)),
        )
    }))
}

fn fullest_gpu(case: &Case, gpus: u32) -> Option<Bytes> {
    let each =
        case.job.used.nodes.iter().flat_map(|node| &node.gpus).filter_map(|gpu| gpu.mem_peak);
    each.max().or(case.job.used.gpu_mem_peak.map(|all| all.share(gpus)))
}

#[cfg(test)]
mod tests {
    use jobgauge_model::State;

    use super::*;
    use crate::testing::{Run, phases, run, size};

    fn using(shape: &[(usize, f32)]) -> Run {
        run().gpus(1).shaped_by(Scope::Accelerator, Metric::GpuBusy, &[phases(shape)])
    }

    #[test]
    fn says_what_feeds_it() {
        let starved = using(&[(40, 0.125)]);
        assert_eq!(starved.rules(), [RULE.id]);
        assert_eq!(starved.finding(RULE.id).waste.gpu_hours, Some(3.5));
        assert!(starved.finding(RULE.id).why.starts_with("All its cores"));
        assert!(starved.clone().busy(1.0).finding(RULE.id).why.starts_with("One core"));
        assert!(starved.busy(0.3).finding(RULE.id).why.contains("input"));
    }

    #[test]
    fn quiet_for_a_gpu_that_works_or_was_chosen_for_its_memory() {
        using(&[(40, 0.5)]).assert_quiet(RULE.id);
        using(&[(40, 0.1)]).with(|job| job.used.gpu_mem_peak = size("70G")).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_while_an_unmeasured_gpu_may_be_the_busy_one() {
        using(&[(40, 0.1)]).gpus(2).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_while_it_starts_up() {
        using(&[(36, 0.0), (4, 0.9)]).state(State::Running).assert_quiet(RULE.id);
        using(&[(39, 0.0), (1, 0.1)]).state(State::Running).assert_quiet(RULE.id);
    }

    #[test]
    fn an_unused_gpu_is_only_idle() {
        let run = using(&[(40, 0.0)]).with(|job| job.used.gpu_busy = Some(0.0));
        assert_eq!(run.rules(), ["idle-gpu"]);
    }
}
