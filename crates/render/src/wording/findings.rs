//! What was found, what it cost, and what was not checked.

use jobgauge_model::{Finding, NotChecked, Place, Report, State, Text, Waste};

use super::{hours, joined, some_ids};

/// What to say in place of findings.
pub fn all_clear(report: &Report) -> &'static str {
    let job = &report.evidence.job;
    let is_measured = job.used.cpu.is_some() || job.used.mem_peak.is_some();
    match job.state {
        State::Pending => "Nothing to judge until it runs.",
        _ if !is_measured => "Nothing found, but the record does not say what it used.",
        _ if !report.verdict.findings.is_empty() => "No errors or warnings.",
        _ if job.used.cpu.is_none() => "Nothing found, but its CPU use is not known.",
        State::Running | State::Suspended => "No problems found so far.",
        _ => "No problems found.",
    }
}

/// `172 core-hours, 426 GiB-hours`, or what else it costs. May be empty.
pub fn cost(finding: &Finding) -> String {
    let parts = [waste(&finding.waste), finding.other_cost.into()];
    joined(parts.map(|part| (!part.is_empty()).then_some(part)))
}

/// Empty when nothing is known to be wasted.
pub fn waste(waste: &Waste) -> String {
    let kinds = [(waste.core_hours, "core"), (waste.gpu_hours, "GPU"), (waste.gib_hours, "GiB")];
    joined(kinds.map(|(amount, of)| amount.filter(|h| *h > 0.0).map(|amount| hours(amount, of))))
}

/// Rules that share a reason stand together: `("idle-cores, oversubscribed", "no CPU time ...")`.
/// A long list is cut short, as when all the rules that need series lack them.
pub fn not_checked(entries: &[NotChecked]) -> Vec<(String, &'static str)> {
    const MOST_NAMED: usize = 5;
    let mut by_reason: Vec<(Vec<Text>, &str)> = Vec::new();
    for entry in entries {
        match by_reason.iter_mut().find(|(_, reason)| *reason == entry.reason) {
            Some((rules, _)) => rules.push(entry.rule.into()),
            None => by_reason.push((vec![entry.rule.into()], entry.reason)),
        }
    }
    let list = |rules: Vec<Text>| {
        if rules.len() > MOST_NAMED { some_ids(&rules) } else { rules.join(", ") }
    };
    by_reason.into_iter().map(|(rules, reason)| (list(rules), reason)).collect()
}

/// `from 2m to 5m, on n1, n2`
pub fn when_and_where(place: &Place) -> String {
    let when = match place.span.map(|(from, to)| (from.to_string(), to.to_string())) {
        None => "the whole run".into(),
        Some((from, to)) if from == to => format!("{from} into the run"),
        Some((from, to)) => format!("from {from} to {to} into the run"),
    };
    joined([
        Some(when),
        (!place.hosts.is_empty()).then(|| format!("on {}", some_ids(&place.hosts))),
    ])
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Metric, Seconds};

    use super::*;

    #[test]
    fn many_rules_with_one_reason_take_one_short_line() {
        let mut entries = ["a", "b", "c", "d", "e", "f", "g"]
            .map(|rule| NotChecked { rule, reason: "no series" });
        entries[1].reason = "no output";
        let lines = [("a, c, d and 3 more".to_owned(), "no series"), ("b".to_owned(), "no output")];
        assert_eq!(not_checked(&entries), lines);
    }

    #[test]
    fn a_place_is_a_time_and_its_nodes() {
        let span = Some((Seconds::MINUTE, Seconds::HOUR));
        let place = Place { metric: Metric::CpuBusy, hosts: vec!["n1".into()], span };
        assert_eq!(when_and_where(&place), "from 1m to 1h into the run, on n1");
        assert_eq!(
            when_and_where(&Place { hosts: Vec::new(), span: None, ..place }),
            "the whole run"
        );
    }
}
