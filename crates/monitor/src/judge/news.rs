//! Which siblings get other advice now that some runs have ended.

use std::collections::BTreeSet;
use std::mem;

use jobgauge_analysis::{Analysis, Policy};
use jobgauge_model::{Evidence, Job, State, Usage, Verdict};

/// All positions are in `runs`, which is left as it was.
///
/// To differ from the stored verdict is not enough. That one rests on the sibling's own series and
/// nearest runs, so in a large family many would differ, and be judged again at every end.
pub fn outdated_by<'a>(
    news: &[usize],
    runs: &mut [Evidence],
    stored: impl Iterator<Item = (usize, &'a Verdict)>,
    policy: &Policy,
) -> BTreeSet<usize> {
    let mut outdated = BTreeSet::new();
    if news.is_empty() {
        return outdated;
    }
    let after = Analysis::new(runs, policy);
    let differing = stored.filter_map(|(sibling, stored)| {
        let verdict = after.outline(sibling).verdict;
        (!advises_alike(stored, &verdict)).then_some((sibling, verdict))
    });
    let differing: Vec<_> = differing.collect();
    if differing.is_empty() {
        return outdated;
    }
    // When a sibling was last judged, a run was either unknown or under way.
    for earlier in [|_: &Job| Job::default(), under_way] {
        let swap = |run: &usize| {
            let earlier = earlier(&runs[*run].job).into();
            mem::replace(&mut runs[*run], earlier)
        };
        let ended: Vec<_> = news.iter().map(swap).collect();
        let before = Analysis::new(runs, policy);
        for (sibling, verdict) in &differing {
            if !advises_alike(&before.outline(*sibling).verdict, verdict) {
                outdated.insert(*sibling);
            }
        }
        news.iter().zip(ended).for_each(|(run, ended)| runs[*run] = ended);
    }
    outdated
}

fn under_way(job: &Job) -> Job {
    Job { state: State::Running, end: None, used: Usage::default(), ..job.clone() }
}

/// Leaves out the cores, since advice on them also rests on series that a sibling has not loaded.
fn advises_alike(a: &Verdict, b: &Verdict) -> bool {
    let advice = |verdict: &Verdict| -> Vec<_> {
        let findings = verdict.findings.iter().map(|finding| (finding, finding.fix.request));
        findings
            .map(|(finding, fix)| (finding.rule, finding.severity, fix.mem, fix.time_limit))
            .collect()
    };
    advice(a) == advice(b)
}
