use jobgauge_model::{Finding, Metric, Sensor, Severity, Unit, percent};

use super::{Checked, Rule, Topic, advise};
use crate::case::{Case, Figure, words};
use crate::ceilings::{exceeds, flops};
use crate::curve::overall_mean;
use crate::place;
use crate::program::Subject;
use crate::roofline::lacking;

pub const RULE: Rule = Rule {
    id: "not-vectorised",
    title: "It computed one number at a time",
    manual: "\
The job did a lot of floating-point arithmetic, and hardly any of it with vector instructions \
(rules.vectorised_below), which work on four to sixteen numbers at once. A build for this \
processor, or an optimised library, can be several times faster.

The rule needs counters that tell scalar from vector operations; a total such as flops_any, or the \
FLOPs that a program reports itself, can only clear it, by lying above the scalar ceiling. It stays \
quiet for a job that does little arithmetic, that computes on GPUs, or that memory \
bandwidth holds back anyway.",
    topic: Topic::Use,
    explains: &[],
    check,
};

/// For each busy core: about a tenth of what scalar code can reach.
const MUCH_ARITHMETIC: f64 = 0.5e9;

fn check(case: &Case) -> Checked {
    // Means, because a short phase of vector code can do most of the arithmetic.
    let rate = |metric| case.series(&[metric]).and_then(overall_mean);
    let (both, total) =
        (rate(Metric::FlopsScalar).zip(rate(Metric::FlopsVector)), flops(case.evidence));
    let (metric, share, flops) = match (both, rate(Metric::Vectorisation)) {
        (Some((scalar, vector)), _) => {
            (Metric::FlopsScalar, vector / (scalar + vector), Some(scalar + vector))
        }
        (None, Some(share)) => (Metric::Vectorisation, share, total.and_then(overall_mean)),
        (None, None) => {
            // Sites differ on whether their peak counts double precision twice, as this total does.
            let is_doubled = total.is_some_and(|total| total.metric == Metric::FlopsAny);
            let most =
                || Some(case.node(|node| node.flops_scalar)? * if is_doubled { 2.0 } else { 1.0 });
            let telling = [Metric::FlopsScalar, Metric::Vectorisation];
            return match total.is_some() && exceeds(total, most()) {
                true => Ok(None),
                false => Err(lacking(case.evidence, &telling, Sensor::VectorCounters)),
            };
        }
    };
    let flops = flops.ok_or_else(|| case.unmeasured(Sensor::FlopCounters))?;
    let busy = (case.busy_cores()? / f64::from(case.nodes())).max(1.0);
    let is_scalar_work =
        share < case.thresholds.vectorised_below && flops >= busy * MUCH_ARITHMETIC;
    if !is_scalar_work || case.has_gpus() || !case.is_past_start_up()? {
        return Ok(None);
    }
    let summary = words!(case, "{} of its arithmetic used vector instructions", percent(share));
    Ok(Some(Finding {
        why: "It was likely built for an older processor, or its loops cannot be vectorised."
            .into(),
        facts: case.facts(&[
            Figure::Other("Vectorised", Some(share), Unit::Fraction),
            Figure::Other("Arithmetic on a node", Some(flops), Unit::Flops),
        ]),
        other_cost: "vector instructions can be several times faster",
        fix: advise(case.tip(Subject::Code)),
        place: place::on(case, metric, std::iter::empty()),
        ..RULE.finding(Severity::Note, summary)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Run, run};

    fn computing(flops: f32) -> Run {
        run().shaped(Metric::FlopsAny, &[vec![flops; 4]])
    }

    #[test]
    fn notes_much_scalar_arithmetic_from_either_kind_of_counter() {
        let by_share = computing(40e9).shaped(Metric::Vectorisation, &[vec![0.02; 4]]);
        assert_eq!(by_share.rules(), [RULE.id]);
        let scalar = run().shaped(Metric::FlopsScalar, &[vec![40e9; 4]]);
        assert_eq!(scalar.shaped(Metric::FlopsVector, &[vec![1e9; 4]]).rules(), [RULE.id]);
    }

    #[test]
    fn quiet_for_vector_code_and_for_little_arithmetic() {
        computing(40e9).shaped(Metric::Vectorisation, &[vec![0.7; 4]]).assert_quiet(RULE.id);
        computing(1e8).shaped(Metric::Vectorisation, &[vec![0.0; 4]]).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_where_a_short_vector_phase_does_much_of_the_arithmetic() {
        let scalar = run().shaped(Metric::FlopsScalar, &[vec![20e9, 20e9, 20e9, 0.0]]);
        scalar.shaped(Metric::FlopsVector, &[vec![0.0, 0.0, 0.0, 300e9]]).assert_quiet(RULE.id);
    }

    #[test]
    fn a_total_tells_only_where_scalar_code_could_not_reach_it() {
        let is_checked = |flops| {
            let run = computing(flops).site(|site| site.node.flops_scalar = Some(100e9));
            run.verdict().not_checked.iter().all(|one| one.rule != RULE.id)
        };
        assert_eq!([40e9, 200e9, 300e9].map(is_checked), [false, false, true]);
    }
}
