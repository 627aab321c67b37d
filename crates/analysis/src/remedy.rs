//! The one change of request that mends all the findings of a job, an array or a workflow step.

use jobgauge_model::{Bytes, Finding, Job, MemBasis, Resources, Safety, Severity};

use crate::Analysis;
use crate::sizing::larger;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remedy {
    /// Only what changes.
    pub change: Resources,
    /// The findings that `change` mends, one for each rule.
    pub applied: Vec<Finding>,
    /// Their changes are for review, and were not asked for.
    pub withheld: Vec<Finding>,
    /// No request mends these.
    pub by_hand: Vec<Finding>,
}

/// What may be applied.
#[derive(Clone, Copy, Debug, Default)]
pub struct Consent<'a> {
    /// These rules' changes, however they are graded.
    pub rules: &'a [&'a str],
    /// The script counts on its cores and nodes, so no change to them is safe.
    pub keeps_size: bool,
}

impl Remedy {
    /// For runs that share one request.
    pub fn of(analysis: &Analysis, runs: &[usize], consent: Consent) -> Self {
        let is_asked_for = |finding: &Finding| consent.rules.contains(&finding.rule);
        let mut findings: Vec<Finding> = Vec::new();
        for &run in runs {
            let own = analysis.report(run).verdict.findings.into_iter();
            for finding in own.filter(|f| f.severity != Severity::Note || is_asked_for(f)) {
                merge(&mut findings, on_its_own(analysis, run, finding));
            }
        }
        findings.sort_by_key(|finding| finding.severity);

        let mut remedy = Self::default();
        for finding in findings {
            let fix = &finding.fix;
            let resizes = fix.request.cpus.or(fix.request.nodes).is_some();
            let is_safe = fix.safety == Safety::Safe && !(resizes && consent.keeps_size);
            match () {
                () if fix.request.is_empty() => remedy.by_hand.push(finding),
                () if is_safe || is_asked_for(&finding) => remedy.applied.push(finding),
                () => remedy.withheld.push(finding),
            }
        }
        let Some(job) = runs.last().map(|run| analysis.job(*run)) else { return remedy };
        let requests = || remedy.applied.iter().map(|finding| finding.fix.request);
        let nodes = requests().filter_map(|request| request.nodes).max();
        // Memory that was sized for all nodes is only needed on those that stay.
        let for_new_nodes = |request: Resources| match request.nodes {
            Some(_) => request,
            None => {
                let mem = request.mem.map(|mem| on_nodes(job, mem, job.allocated.nodes, nodes));
                Resources { mem, ..request }
            }
        };
        remedy.change = requests().map(for_new_nodes).fold(Resources::default(), larger);
        remedy
    }
}

/// One finding for each rule, with the request that suits every run and the words that go with it.
fn merge(findings: &mut Vec<Finding>, new: Finding) {
    let Some(known) = findings.iter_mut().find(|known| known.rule == new.rule) else {
        return findings.push(new);
    };
    if new.fix.request.is_empty() {
        return;
    }
    let request = larger(known.fix.request, new.fix.request);
    let graded = [&known.fix, &new.fix].into_iter().filter(|fix| !fix.request.is_empty());
    let safety = graded.map(|fix| fix.safety).max().unwrap_or_default();
    if request != known.fix.request {
        *known = new;
    }
    (known.fix.request, known.fix.safety) = (request, safety);
}

/// A verdict ties its changes to cores and to memory together, and grades both like the less safe
/// one. Here either can be made without the other.
fn on_its_own(analysis: &Analysis, run: usize, mut finding: Finding) -> Finding {
    let (job, tied) = (analysis.job(run), finding.fix.request);
    let (Some(cpus), Some(mem)) = (tied.cpus, tied.mem) else { return finding };
    // Only its grade and its kind count: a server's verdict was sized for siblings that we lack.
    let Some(alone) = analysis.finding_alone(run, finding.rule).map(|alone| alone.fix) else {
        return finding;
    };
    if alone.request.cpus.is_none() && alone.request.mem.is_some() {
        let mem = Some(on_nodes(job, mem, tied.nodes, job.allocated.nodes));
        finding.fix.request = Resources { mem, ..alone.request };
        finding.fix.safety = alone.safety;
    } else if alone.request.cpus == Some(cpus) {
        let comes_along = job.allocated.mem.zip(job.allocated.cpus);
        let comes_along = comes_along.map(|(all, had)| all.share(had).times(cpus));
        let is_enough = alone.request.mem.is_none() && comes_along >= Some(mem);
        finding.fix.request.mem = tied.mem.filter(|_| !is_enough);
        finding.fix.safety = alone.safety;
    }
    finding
}

fn on_nodes(job: &Job, mem: Bytes, from: Option<u32>, to: Option<u32>) -> Bytes {
    let nodes = from.zip(to).filter(|_| job.request.mem_basis != Some(MemBasis::Job));
    nodes.filter(|(from, to)| from != to).map_or(mem, |(from, to)| mem.share(from).times(to))
}

#[cfg(test)]
mod tests {
    use jobgauge_model::State;

    use super::*;
    use crate::Policy;
    use crate::testing::{Run, run, size, span};

    fn remedy<const N: usize>(runs: [Run; N], consent: Consent) -> Remedy {
        let (runs, policy) = (runs.map(|run| run.evidence), Policy::default());
        Remedy::of(&Analysis::new(&runs, &policy), &Vec::from_iter(0..N), consent)
    }

    fn per_core(run: Run) -> Run {
        run.with(|job| job.request.mem_basis = Some(MemBasis::Cpu))
    }

    fn rules(findings: &[Finding]) -> Vec<&str> {
        findings.iter().map(|finding| finding.rule).collect()
    }

    #[test]
    fn all_safe_changes_are_made_together() {
        let wasteful = per_core(run().busy(1.0).mem("128G").peak("3G").limit("2d").ran("1h"));
        let change = remedy([wasteful], Consent::default()).change;
        assert_eq!((change.cpus, change.mem, change.time_limit), (Some(1), size("4G"), span("3h")));
    }

    #[test]
    fn a_change_for_review_waits_to_be_asked_for_and_holds_up_no_other() {
        let partly_busy = || [per_core(run().busy(4.0).mem("128G").peak("3G"))];
        let unasked = remedy(partly_busy(), Consent::default());
        assert_eq!(unasked.change, Resources { mem: size("4G"), ..Resources::default() });
        assert_eq!(rules(&unasked.withheld), ["idle-cores"]);
        let asked = remedy(partly_busy(), Consent { rules: &["idle-cores"], keeps_size: false });
        assert_eq!((asked.change.cpus, asked.change.mem), (Some(5), size("4G")));
    }

    #[test]
    fn a_script_can_make_fewer_cores_unsafe() {
        let remedy = remedy([run().busy(1.0)], Consent { rules: &[], keeps_size: true });
        assert_eq!((remedy.change.cpus, rules(&remedy.withheld)), (None, vec!["idle-cores"]));
    }

    #[test]
    fn an_array_gets_what_its_neediest_task_needs() {
        let serial = per_core(run().busy(1.0).peak("1G"));
        let tasks = [serial.clone().task(1), serial.state(State::OutOfMemory).task(2)];
        let remedy = remedy(tasks, Consent::default());
        assert_eq!((remedy.change.mem, remedy.applied[0].rule), (size("128G"), "out-of-memory"));
    }

    #[test]
    fn a_failure_is_left_to_a_person() {
        let remedy = remedy([run().exit(1)], Consent::default());
        assert_eq!((remedy.change.is_empty(), rules(&remedy.by_hand)), (true, vec!["failed"]));
    }
}
