use jobgauge_model::{Finding, Resources, Seconds, Severity, Unit, Waste, count, decimal};

use super::{Checked, Rule, Topic, change};
use crate::case::{Case, Figure, Missing, words};
use crate::lineage::Size;
use crate::sizing;

pub const RULE: Rule = Rule {
    id: "poor-scaling",
    title: "More cores bought little",
    manual: "\
Runs of the same job at several sizes show that this one was little faster than a much smaller \
one: it did less for each core than rules.scaling_efficiency_below of the smallest. Every program \
has parts that more cores do not speed up, and a smaller job also starts sooner.

The advice is the largest size that still paid off, with the time that it needs.

It is only a note, because the runs are matched by user and name, and a larger run may have had a \
larger input. The rule needs three sizes, or two that were each run twice. It stays quiet if runs \
of one size vary widely, or if the larger ones took clearly longer.",
    topic: Topic::Use,
    explains: &[],
    check,
};

/// Much slower than with fewer cores points to a larger input, not to scaling.
const LEAST_SPEED_UP: f64 = 0.8;

fn check(case: &Case) -> Checked {
    let sizes = &case.lineage.ok_or(Missing::SIBLINGS)?.sizes;
    let is_each_repeated = sizes.iter().all(|size| size.elapsed.count() >= 2);
    if sizes.len() < if is_each_repeated { 2 } else { 3 } {
        return Err(Missing::SIBLINGS);
    }
    let (cpus, least) = (case.cpus()?, case.thresholds.scaling_efficiency_below);
    let Some(position) = sizes.iter().position(|size| size.cpus == cpus) else { return Ok(None) };
    let (smallest, own) = (&sizes[0], &sizes[position]);
    let time = |size: &Size| Seconds(size.elapsed.median().unwrap_or(0.0).max(1.0));
    let cost = |size: &Size| time(size).hours() * f64::from(size.cpus);
    let pays_off = |size: &&Size| cost(smallest) / cost(size) >= least;
    if !case.is_complete()?
        || pays_off(&own)
        || time(smallest) / time(own) < LEAST_SPEED_UP
        || !sizes[..=position].iter().all(|size| size.elapsed.is_steady())
    {
        return Ok(None);
    }
    let best = sizes[..position].iter().rfind(pays_off).unwrap_or(smallest);
    let slowest = Seconds(best.elapsed.quantile(1.0).unwrap_or(0.0));
    let needed = sizing::round_time(slowest * case.thresholds.time_headroom);
    let allocated = case.job.allocated;
    let request = Resources {
        cpus: Some(best.cpus),
        nodes: best.nodes.filter(|nodes| Some(*nodes) != allocated.nodes),
        mem: sizing::memory_with_fewer(case, best.cpus),
        time_limit: allocated.time_limit.filter(|limit| *limit < needed).map(|_| needed),
        gpus: None,
    };
    let summary = words!(
        case,
        "{cpus} cores ran it {} times as fast as {}",
        decimal(time(smallest) / time(own)),
        smallest.cpus
    );
    let advice =
        words!(case, "Request {}, on which it took {}.", count(best.cpus, "core"), time(best));
    Ok(Some(Finding {
        why: "If those runs had the same input, most of the extra cores bought nothing.".into(),
        facts: case.facts(&[
            Figure::Other("Smallest size", Some(smallest.cpus.into()), Unit::Cores),
            Figure::Other("Usual run time at that size", Some(time(smallest).0), Unit::Seconds),
            Figure::Other("Usual run time at this size", Some(time(own).0), Unit::Seconds),
        ]),
        waste: Waste { core_hours: Some(cost(own) - cost(best)), ..Waste::default() },
        fix: change(request, false, advice),
        ..RULE.finding(Severity::Note, summary)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Run, run, span};

    fn at_sizes(own: &str, others: &[(u32, &str)]) -> Run {
        let run = run().cpus(64).busy(63.0).ran(own);
        others.iter().fold(run, |run, (cpus, time)| {
            run.siblings(1, |sibling| sibling.cpus(*cpus).busy(f64::from(*cpus)).ran(time))
        })
    }

    #[test]
    fn advises_the_largest_size_that_paid_off_and_the_time_for_it() {
        let request = at_sizes("3h", &[(8, "8h"), (16, "4h 30m")]).finding(RULE.id).fix.request;
        assert_eq!((request.cpus, request.time_limit), (Some(16), span("9h")));
    }

    #[test]
    fn quiet_when_it_scales() {
        at_sizes("90m", &[(8, "8h"), (16, "4h 30m")]).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_when_the_larger_run_had_more_to_do() {
        at_sizes("4h", &[(8, "10m"), (16, "20m")]).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_with_one_run_at_each_of_two_sizes() {
        at_sizes("3h", &[(8, "4h")]).assert_quiet(RULE.id);
    }
}
