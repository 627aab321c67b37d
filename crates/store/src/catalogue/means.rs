//! Each run's mean of each metric, so that a list can be in the order of any of its small plots.

use jobgauge_model::{Describes, Metric, Text};

use super::columns::{Columns, hash};
use super::sql::Sql;
use super::{Run, RunId};
use crate::Result;

/// Kept like metrics, for a run that has a place under the roofline: its FLOP/s and its memory
/// traffic, and then its nodes' ceilings.
pub(super) const ROOFLINE: [&str; 5] =
    ["/flops", "/traffic", "/mem_bandwidth", "/flops_scalar", "/flops_simd"];

/// What stands for a metric in the table.
pub(super) fn number_of(metric: &str) -> i64 {
    hash([Some(&Text::from(metric))])
}

/// Each with its metric's number.
pub(super) fn of(run: &Run) -> Vec<(i64, f64)> {
    let plotted = run.sparks.iter().map(|spark| (spark.metric.id(), Some(f64::from(spark.mean))));
    let all = plotted.chain(ROOFLINE.into_iter().zip(roofline(run).unwrap_or_default()));
    let known = all.filter_map(|(name, mean)| Some((name, mean.filter(|it| it.is_finite())?)));
    known.map(|(name, mean)| (number_of(name), mean)).collect()
}

/// In the order of [`ROOFLINE`]. A shared node's counters are not the job's.
fn roofline(run: &Run) -> Option<[Option<f64>; 5]> {
    let own = |metric: Metric| {
        let spark = run.sparks.iter().find(|spark| spark.metric == metric)?;
        (spark.describes == Describes::Job && spark.mean > 0.0).then(|| f64::from(spark.mean))
    };
    let by_precision = [Metric::FlopsDouble, Metric::FlopsSingle].map(own).into_iter().flatten();
    let flops = own(Metric::FlopsAll).or(own(Metric::FlopsAny)).or(by_precision.reduce(f64::max));
    let (flops, traffic) = flops.zip(own(Metric::MemBandwidth))?;
    let node = run.evidence.node.as_deref().cloned().unwrap_or_default();
    Some([Some(flops), Some(traffic), node.mem_bandwidth, node.flops_scalar, node.flops_simd])
}

pub(super) fn add(sql: &Sql, RunId(id): RunId, means: &[(i64, f64)], row: &Columns) -> Result<()> {
    for (metric, mean) in means {
        sql.execute(
            "INSERT INTO means VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING",
            &[&id, metric, mean, &row.is_short, &row.at, &row.owner, &row.family, &row.last_seen],
        )?;
    }
    Ok(())
}

pub(super) fn remove(sql: &Sql, RunId(id): RunId) -> Result<()> {
    sql.execute("DELETE FROM means WHERE id = ?1", &[&id]).map(drop)
}
