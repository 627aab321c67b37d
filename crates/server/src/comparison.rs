//! Compares the jobs that a query names, for the page and for the API.

use jiff::Timestamp;
use jobgauge_model::Report;
use jobgauge_monitor::Monitor;
use jobgauge_render::wording;
use jobgauge_store::Run;
use jobgauge_study::comparison::{Comparison, Side, Trial, compare};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::runs::find_run;
use crate::{Failure, Visitor};

const MOST_RUNS_A_SIDE: usize = 50;
/// Series are dear to read, and add only the clock rate.
const MOST_RUNS_WITH_SERIES: usize = 5;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Sides {
    /// Up to 50 runs, with commas between. Each is a job's `key`, or `cluster/id` for the id's
    /// latest run. The cluster may be left out if another run names it, or there is only one.
    #[serde(default)]
    #[param(required = true)]
    pub baseline: String,
    /// The same for the change.
    #[serde(default)]
    #[param(required = true)]
    pub change: String,
}

impl Sides {
    /// Those of the baseline and of the change, each once. Another's job is like none at all.
    pub fn runs(&self, monitor: &Monitor, visitor: &Visitor) -> Result<[Vec<Run>; 2], Failure> {
        let sides = [&self.baseline, &self.change].map(|side| {
            let words = side.split(',').map(str::trim).filter(|word| !word.is_empty());
            words.map(parts).collect::<Vec<_>>()
        });
        if sides.iter().any(|side| side.len() > MOST_RUNS_A_SIDE) {
            return Err(Failure::bad_request(format!(
                "a side has at most {MOST_RUNS_A_SIDE} jobs"
            )));
        }
        let clusters = monitor.store.catalogue.clusters()?;
        let only = clusters.first().filter(|_| clusters.len() == 1).map(|only| &*only.name);
        let usual = sides.iter().flatten().find_map(|(cluster, ..)| *cluster).or(only);
        let mut found = [Vec::<Run>::new(), Vec::new()];
        for (side, runs) in sides.iter().zip(&mut found) {
            for &(cluster, id, start) in side {
                let which =
                    || Failure::bad_request(format!("job {id} needs its cluster: CLUSTER/{id}"));
                let run =
                    find_run(monitor, visitor, (cluster.or(usual).ok_or_else(which)?, id), start)
                        .map_err(|fault| Failure {
                        message: format!("job {id}: {}", fault.message),
                        ..fault
                    })?;
                if !run.record.has_run() {
                    return Err(Failure::bad_request(format!("job {id} has not run yet")));
                }
                if runs.iter().all(|other| other.record.key() != run.record.key()) {
                    runs.push(run);
                }
            }
        }
        Ok(found)
    }
}

/// `None` unless both sides have a run.
pub fn of(
    monitor: &Monitor,
    [baseline, change]: &[Vec<Run>; 2],
) -> Result<Option<Comparison>, Failure> {
    let side = |runs: &[Run]| -> Result<Side, Failure> {
        let mut trials = Vec::new();
        for (number, mut run) in runs.iter().cloned().enumerate() {
            if number < MOST_RUNS_WITH_SERIES {
                monitor.add_series(&mut run, Timestamp::now())?;
            }
            trials.push(Trial::from(&Report { evidence: &run.evidence, verdict: run.verdict }));
        }
        let ids: Vec<_> = runs.iter().map(|run| &*run.record.id).collect();
        Ok(Side {
            label: wording::comparison::label(&ids.join(", "), &runs[0].evidence.job),
            trials,
        })
    };
    if baseline.is_empty() || change.is_empty() {
        return Ok(None);
    }
    Ok(Some(compare(&side(baseline)?, &side(change)?, None)))
}

/// The cluster, the id and the start. A key's cluster may hold slashes.
fn parts(word: &str) -> (Option<&str>, &str, Option<&str>) {
    match word.rsplitn(3, '/').collect::<Vec<_>>()[..] {
        [start, id, cluster] => (Some(cluster), id, Some(start)),
        [id, cluster] => (Some(cluster), id, None),
        _ => (None, word, None),
    }
}
