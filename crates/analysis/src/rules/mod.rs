//! One file for each rule: its manual page, its check and its tests.

mod bad_pinning;
mod communication_bound;
mod crashed;
mod disk_full;
mod failed;
mod idle_cores;
mod idle_gpu;
mod idle_nodes;
mod io_bound;
mod launch_failed;
mod load_imbalance;
mod low_gpu_use;
mod memory_bound;
mod memory_leak;
mod memory_overrequest;
mod memory_pressure;
mod node_failure;
mod not_vectorised;
mod numa_remote;
mod out_of_memory;
mod oversubscribed;
mod poor_scaling;
mod serial_phase;
mod short_jobs;
mod slow_node;
mod slower_than_usual;
mod small_io;
mod spin_wait;
mod stalled;
mod time_limit;
mod time_overrequest;

use std::borrow::Cow;

use jobgauge_model::{Finding, Fix, Resources, Safety, Severity, Waste};

use crate::case::{Case, Missing};

/// In the order of checking: a cause comes before the symptoms that it explains.
pub const RULES: &[Rule] = &[
    node_failure::RULE,
    time_limit::RULE,
    out_of_memory::RULE,
    disk_full::RULE,
    launch_failed::RULE,
    crashed::RULE,
    oversubscribed::RULE,
    failed::RULE,
    memory_leak::RULE,
    stalled::RULE,
    idle_gpu::RULE,
    low_gpu_use::RULE,
    idle_nodes::RULE,
    bad_pinning::RULE,
    small_io::RULE,
    io_bound::RULE,
    slow_node::RULE,
    load_imbalance::RULE,
    serial_phase::RULE,
    idle_cores::RULE,
    numa_remote::RULE,
    memory_pressure::RULE,
    memory_overrequest::RULE,
    short_jobs::RULE,
    time_overrequest::RULE,
    slower_than_usual::RULE,
    poor_scaling::RULE,
    communication_bound::RULE,
    memory_bound::RULE,
    spin_wait::RULE,
    not_vectorised::RULE,
];

pub struct Rule {
    pub id: &'static str,
    pub title: &'static str,
    /// Paragraphs of plain text, for `explain`.
    pub manual: &'static str,
    pub(crate) topic: Topic,
    /// The rules that only see symptoms of this one, and stay quiet when it fires.
    pub(crate) explains: &'static [&'static str],
    pub(crate) check: fn(&Case) -> Checked,
}

/// A finding, all is well, or the reason that the rule cannot tell.
type Checked = Result<Option<Finding>, Missing>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Topic {
    /// Checked for every run, however short.
    AnyRun,
    /// How the allocation was used, which only a run of some length shows.
    Use,
}

impl Rule {
    pub fn find(id: &str) -> Option<&'static Self> {
        RULES.iter().find(|rule| rule.id == id)
    }

    /// A finding to fill in with `..`.
    fn finding(&self, severity: Severity, summary: String) -> Finding {
        Finding {
            rule: self.id,
            severity,
            summary,
            why: Cow::default(),
            quote: None,
            facts: Vec::new(),
            waste: Waste::default(),
            other_cost: "",
            fix: Fix::default(),
            place: None,
        }
    }
}

/// Whether a running job's owner should act now: not for a stall that is over, or for a leak that
/// the time limit will end first.
pub fn is_still_going_wrong(finding: &Finding) -> bool {
    match finding.rule {
        id if id == stalled::RULE.id => finding.summary.contains(stalled::GOES_ON),
        id if id == memory_leak::RULE.id => finding.other_cost == memory_leak::WILL_BE_KILLED,
        _ => finding.severity != Severity::Note,
    }
}

/// A fix that is for a person to carry out.
fn advise(advice: impl Into<Cow<'static, str>>) -> Fix {
    Fix { advice: advice.into(), ..Fix::default() }
}

fn change(request: Resources, is_safe: bool, advice: String) -> Fix {
    Fix { safety: if is_safe { Safety::Safe } else { Safety::Review }, request, ..advise(advice) }
}

/// The scheduler's own words on an end, after ours.
fn with_remark(case: &Case, why: &'static str) -> Cow<'static, str> {
    match &case.job.ending.remark {
        Some(remark) => format!("{why} The record says: {remark}").into(),
        None => why.into(),
    }
}

#[test]
fn a_rule_explains_only_rules_that_come_after_it() {
    for (position, rule) in RULES.iter().enumerate() {
        for symptom in rule.explains {
            assert!(RULES[position + 1..].iter().any(|later| later.id == *symptom), "{symptom}");
        }
    }
}
