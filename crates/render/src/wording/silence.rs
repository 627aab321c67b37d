//! Names the nodes of a watched run whose series are missing, wholly or for much of it.

use std::collections::BTreeMap;

use jobgauge_model::{Coverage, Evidence, Metric, Scope, Seconds, Source, short_host};

const MOST_NAMED: usize = 4;

/// `nothing for n99; only 25m of 2h for n4`
pub fn silent_nodes(evidence: &Evidence) -> Option<String> {
    let job = &evidence.job;
    let metrics = [Metric::CpuBusy, Metric::CpuLoad];
    let line = metrics.iter().find_map(|metric| evidence.timeline(metric, Scope::Node))?;
    if job.source == Source::Recording || line.series.is_empty() {
        return None;
    }
    let coverage = Coverage::new(job, line)?;
    let seen = line.series.iter().map(|it| (short_host(&it.host), coverage.seen(it)));
    let seen: BTreeMap<_, _> = seen.collect();
    let mut gaps = job.hosts.as_ref()?.names().filter_map(|host| {
        let host = short_host(&host);
        let Some(seen) = seen.get(host).copied().and_then(Seconds::nonzero) else {
            return Some(format!("nothing for {host}"));
        };
        coverage.is_too_little(seen).then(|| format!("only {seen} of {} for {host}", coverage.span))
    });
    let named = gaps.by_ref().take(MOST_NAMED).collect::<Vec<_>>().join("; ");
    Some(match gaps.count() {
        0 => named,
        more => format!("{named}; and {more} more with gaps"),
    })
}
