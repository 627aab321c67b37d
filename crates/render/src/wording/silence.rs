//! Names the nodes of a watched run whose series are missing, wholly or for much of it.

use std::collections::BTreeMap;

use jobgauge_model::{Evidence, Metric, Scope, Source, short_host};

const MOST_UNSEEN: f64 = 0.2;
const STEPS_ALWAYS_LOST: f64 = 3.0;
const MOST_NAMED: usize = 4;

/// `nothing for n99; only 25m of 2h for n4`
pub fn silent_nodes(evidence: &Evidence) -> Option<String> {
    let job = &evidence.job;
    let metrics = [Metric::CpuBusy, Metric::CpuLoad];
    let line = metrics.iter().find_map(|metric| evidence.timeline(metric, Scope::Node))?;
    let elapsed = job.elapsed.filter(|_| job.source != Source::Recording)?;
    // A running job's series trail it.
    let so_far = line.step * line.series.iter().map(|it| it.values.len()).max()? as f64;
    let span = if job.state.is_active() { so_far.min(elapsed) } else { elapsed };
    let allowed = (span * MOST_UNSEEN).max(line.step * STEPS_ALWAYS_LOST);
    let known = line.series.iter().map(|it| (short_host(&it.host), it.known().count()));
    let known: BTreeMap<_, _> = known.collect();
    let mut gaps = job.hosts.as_ref()?.names().filter_map(|host| {
        let host = short_host(&host);
        let Some(steps @ 1..) = known.get(host).copied() else {
            return Some(format!("nothing for {host}"));
        };
        let seen = line.step * steps as f64;
        (span.saturating_sub(seen) > allowed).then(|| format!("only {seen} of {span} for {host}"))
    });
    let named = gaps.by_ref().take(MOST_NAMED).collect::<Vec<_>>().join("; ");
    Some(match gaps.count() {
        0 => named,
        more => format!("{named}; and {more} more with gaps"),
    })
}
