//! The figures of a list's newest runs, for charts. No body is read.

use foldhash::HashMap;
use jobgauge_model::{Metric, NodeSpec, Text};

use super::search::{Found, Search};
use super::{Criteria, Listing};
use crate::catalogue::Catalogue;
use crate::catalogue::columns::PROBLEMS;
use crate::catalogue::means::{ROOFLINE, number_of};
use crate::catalogue::query::Arguments;
use crate::catalogue::sql::{Cells, Sql};
use crate::{Result, Sight};

const RUNS_AT_A_TIME: usize = 250;

#[derive(Clone, Debug, Default)]
pub struct Sample {
    /// The newest first.
    pub runs: Vec<RunFigures>,
    /// How many match, as in a page of the list.
    pub total: u64,
    pub is_total_exact: bool,
}

/// Times are seconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunFigures {
    pub cluster: Text,
    pub job_id: Text,
    /// The end of its key.
    pub key_second: i64,
    pub name: Option<Text>,
    pub user: Option<Text>,
    pub partition: Option<Text>,
    pub has_problem: bool,
    pub elapsed: Option<f64>,
    pub waited: Option<f64>,
    pub nodes: Option<u32>,
    pub cpus: Option<u32>,
    pub gpus: Option<u32>,
    pub cpu_efficiency: Option<f64>,
    pub mem_efficiency: Option<f64>,
    pub time_efficiency: Option<f64>,
    pub gpu_efficiency: Option<f64>,
    pub wasted_core_hours: Option<f64>,
    /// Of one of its nodes. A site's own metrics are left out, since only their hashes are kept.
    pub means: Vec<(Metric, f64)>,
    /// The job's own FLOP/s and memory traffic on one of its nodes.
    pub roofline: Option<(f64, f64)>,
    /// The ceilings of its nodes, if it has a roofline and its source told them.
    pub ceilings: NodeSpec,
}

impl Catalogue {
    pub fn sample(&self, sight: &Sight, criteria: &Criteria, most: usize) -> Result<Sample> {
        if *sight == Sight::Nothing {
            return Ok(Sample { is_total_exact: true, ..Sample::default() });
        }
        let listing = Listing { criteria: criteria.clone(), limit: most, ..Listing::default() };
        self.database.read(|sql| {
            let Found { places, total, is_total_exact } =
                Search::new(sql, sight, &listing, None)?.run()?;
            let ids: Vec<_> = places.iter().take(most).map(|place| place.id).collect();
            let mut runs = Vec::with_capacity(ids.len());
            for ids in ids.chunks(RUNS_AT_A_TIME) {
                runs.extend(figures_of(sql, ids)?);
            }
            Ok(Sample { runs, total, is_total_exact })
        })
    }
}

fn figures_of(sql: &Sql, ids: &[i64]) -> Result<Vec<RunFigures>> {
    let mut arguments = Arguments::default();
    let places = arguments.add_each(ids).join(", ");
    let query = format!(
        "SELECT id, cluster, job_id, key_second, name, user_name, queue, gravity, elapsed, waited,
                nodes, cpus, gpus, cpu_efficiency, mem_efficiency, time_efficiency, gpu_efficiency,
                waste
         FROM runs WHERE id IN ({places})"
    );
    let runs = sql.rows(&query, &arguments.params(), |cells| Ok((cells.get(0)?, read(cells)?)))?;
    let mut runs: HashMap<i64, RunFigures> = runs.into_iter().collect();

    let query = format!("SELECT id, metric, mean FROM means WHERE id IN ({places})");
    let means: Vec<((i64, i64), f64)> = sql.rows(&query, &arguments.params(), |cells| {
        Ok(((cells.get(0)?, cells.get(1)?), cells.get(2)?))
    })?;
    let means: HashMap<_, _> = means.into_iter().collect();
    let (known, roofline) =
        (Metric::KNOWN.map(|metric| (number_of(metric.id()), metric)), ROOFLINE.map(number_of));
    let with_means = |id: &i64| {
        let mean = |number: i64| means.get(&(*id, number)).copied();
        let means = known.iter().filter_map(|(number, it)| Some((it.clone(), mean(*number)?)));
        let [flops, traffic, mem_bandwidth, flops_scalar, flops_simd] = roofline.map(mean);
        Some(RunFigures {
            means: means.collect(),
            roofline: flops.zip(traffic),
            ceilings: NodeSpec { mem_bandwidth, flops_scalar, flops_simd, ..NodeSpec::default() },
            ..runs.remove(id)?
        })
    };
    Ok(ids.iter().filter_map(with_means).collect())
}

fn read(cells: &Cells) -> Result<RunFigures> {
    Ok(RunFigures {
        cluster: cells.get(1)?,
        job_id: cells.get(2)?,
        key_second: cells.get(3)?,
        name: cells.get(4)?,
        user: cells.get(5)?,
        partition: cells.get(6)?,
        has_problem: PROBLEMS.contains(&cells.get(7)?),
        elapsed: cells.get(8)?,
        waited: cells.get(9)?,
        nodes: cells.get(10)?,
        cpus: cells.get(11)?,
        gpus: cells.get(12)?,
        cpu_efficiency: cells.get(13)?,
        mem_efficiency: cells.get(14)?,
        time_efficiency: cells.get(15)?,
        gpu_efficiency: cells.get(16)?,
        wasted_core_hours: cells.get(17)?,
        ..RunFigures::default()
    })
}
