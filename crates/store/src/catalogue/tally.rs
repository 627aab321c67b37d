//! What one transaction changes in the roll-ups.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use foldhash::HashMap;
use jobgauge_model::{State, Text};

use super::blocks;
use super::columns::{Columns, HOUR};
use super::sql::Sql;
use super::values::Param;
use super::waste::causes::{Causes, DISMISSED, NO_FINDING};
use crate::Result;

/// The owner whose rows sum up everybody's, so that staff need not add up thousands.
pub(super) const EVERYBODY: i64 = 0;
pub(super) const DAY: i64 = 24 * HOUR;
#[rustfmt::skip]
pub(super) const USAGE: [&str; 14] = [
    "jobs", "failures", "jobs_with_waste", "cores", "gpus", "wasted",
    "cpu_known", "cpu_used", "mem_known", "mem_used", "gpu_known", "gpu_used", "waits", "waited",
];
pub(super) const WASTE: [&str; 8] =
    ["runs", "firsts", "cores", "gpus", "memory", "with_cores", "with_gpus", "with_memory"];
const COUNTS: [&str; 3] = ["runs", "short", "with_problem"];
/// Far above any real run, and low enough that an absurd one leaves the sums exact.
const MOST_CORE_MILLIS: f64 = 1e15;

#[derive(Default)]
pub(super) struct Tally {
    counts: HashMap<(i64, Text, Text, State), [i64; 3]>,
    arrays: HashMap<(i64, State), [i64; 3]>,
    usage: Daily<Text, { USAGE.len() }>,
    partition_usage: HashMap<(i64, Text, Text), [f64; USAGE.len()]>,
    waste: Daily<(Text, Text), { WASTE.len() }>,
    kin_waste: Daily<(Text, Text, i64), { WASTE.len() }>,
}

/// Sums for an owner, a day and the rest of a key.
type Daily<Rest, const N: usize> = HashMap<(i64, i64, Rest), [f64; N]>;

impl Tally {
    pub fn add(&mut self, run: &Columns) {
        self.count(run, 1);
        self.charge(run, 1.0);
    }

    pub fn subtract(&mut self, run: &Columns) {
        self.count(run, -1);
        self.charge(run, -1.0);
    }

    pub fn count(&mut self, run: &Columns, times: i64) {
        let change = [true, run.is_short, run.has_problem()].map(|is| i64::from(is) * times);
        for owner in [run.owner, EVERYBODY] {
            let key =
                (owner, run.cluster.clone(), run.queue.clone().unwrap_or_default(), run.state);
            add_each(self.counts.entry(key).or_default(), change);
        }
        if let Some(family) = run.family {
            add_each(self.arrays.entry((family, run.state)).or_default(), change);
        }
    }

    fn charge(&mut self, run: &Columns, times: f64) {
        let Some(day) = day_counted(run) else { return };
        self.blame(run, times);
        let change = usage_of(run).map(|figure| figure * times);
        add_each(self.usage.entry((run.owner, day, run.cluster.clone())).or_default(), change);
        let key = (day, run.cluster.clone(), run.queue.clone().unwrap_or_default());
        add_each(self.partition_usage.entry(key).or_default(), change);
    }

    /// Changes the waste by cause, and nothing else.
    pub fn blame(&mut self, run: &Columns, times: f64) {
        let Some(day) = day_counted(run) else { return };
        for share in Causes::read(&run.causes).shares() {
            let kin = run.kin.filter(|_| ![DISMISSED, NO_FINDING].contains(&share.cause));
            let [cores, gpus, memory] = share.millis.map(|millis| millis as f64);
            let [with_cores, with_gpus, with_memory] = share.kinds().map(|has| has as f64);
            let is_first = f64::from(share.is_first);
            let change = [1.0, is_first, cores, gpus, memory, with_cores, with_gpus, with_memory];
            let change = change.map(|figure| figure * times);
            self.add_waste((run.owner, day, &run.cluster), share.cause, change);
            let key = (run.owner, day, (run.cluster.clone(), share.cause.into(), kin.unwrap_or(0)));
            add_each(self.kin_waste.entry(key).or_default(), change);
        }
    }

    /// To `waste` alone, in the order of [`WASTE`].
    pub fn add_waste(
        &mut self,
        (owner, day, cluster): (i64, i64, &Text),
        cause: &str,
        change: [f64; WASTE.len()],
    ) {
        let key = (owner, day, (cluster.clone(), cause.into()));
        add_each(self.waste.entry(key).or_default(), change);
    }

    pub fn write(self, sql: &Sql) -> Result<()> {
        let counts = Rollup::new("counts", &["owner", "cluster", "queue", "state"], &COUNTS);
        for ((owner, cluster, queue, state), change) in &self.counts {
            counts.change(sql, &[owner, cluster, queue, state], change)?;
        }
        let arrays = Rollup::new("array_counts", &["family", "state"], &COUNTS);
        for ((family, state), change) in &self.arrays {
            arrays.change(sql, &[family, state], change)?;
        }
        let usage = Rollup::new("usage", &["span", "owner", "day", "cluster"], &USAGE);
        for ((span, owner, day, cluster), change) in &in_blocks(&self.usage) {
            usage.change(sql, &[span, owner, day, cluster], change)?;
        }
        let usage = Rollup::new("partition_usage", &["day", "cluster", "queue"], &USAGE);
        for ((day, cluster, queue), change) in &self.partition_usage {
            usage.change(sql, &[day, cluster, queue], change)?;
        }
        let waste = Rollup::new("waste", &["span", "owner", "day", "cluster", "cause"], &WASTE);
        for ((span, owner, day, (cluster, cause)), change) in &in_blocks(&self.waste) {
            waste.change(sql, &[span, owner, day, cluster, cause], change)?;
        }
        let waste = Rollup::new("kin_waste", &["owner", "day", "cluster", "cause", "kin"], &WASTE);
        for ((owner, day, (cluster, cause, kin)), change) in BTreeMap::from_iter(&self.kin_waste) {
            waste.change(sql, &[owner, day, cluster, cause, kin], change)?;
        }
        Ok(())
    }
}

/// With a span before each key: for the owner's blocks of days, and for everybody's day.
fn in_blocks<Rest: Ord, const N: usize>(
    daily: &Daily<Rest, N>,
) -> BTreeMap<(i64, i64, i64, &Rest), [f64; N]> {
    let mut all = BTreeMap::new();
    for ((owner, day, rest), change) in daily {
        let own = blocks::holding(*day).map(|(span, first)| (span, *owner, first, rest));
        for key in own.into_iter().chain([(1, EVERYBODY, *day, rest)]) {
            add_each(all.entry(key).or_insert([0.0; N]), *change);
        }
    }
    all
}

/// The day that a run counts for, unless it has not ended or is counted already.
fn day_counted(run: &Columns) -> Option<i64> {
    run.end_day.filter(|_| !run.was_expired)
}

/// In the order of [`USAGE`]. Whole numbers, so that subtracting a run leaves no trace of it.
fn usage_of(run: &Columns) -> [f64; 14] {
    let millis =
        |count: Option<u32>| f64::from(count.unwrap_or(0)) * run.elapsed.unwrap_or(0.0) * 1e3;
    let (cores, gpus) = (millis(run.cpus), millis(run.gpus));
    let weighed = |share: Option<f64>, weight| share.map_or([0.0; 2], |s| [weight, weight * s]);
    let [cpu_known, cpu_used] = weighed(run.cpu_efficiency, cores);
    let [mem_known, mem_used] = weighed(run.mem_efficiency, cores);
    let [gpu_known, gpu_used] = weighed(run.gpu_efficiency, gpus);
    let [failures, with_waste] = [run.state.is_failure(), run.waste.is_some()].map(f64::from);
    let wasted = run.waste.unwrap_or(0.0) * HOUR as f64;
    let [waits, waited] = run.waited.map_or([0.0; 2], |seconds| [1.0, seconds * 1e3]);
    #[rustfmt::skip]
    let figures = [
        1.0, failures, with_waste, cores, gpus, wasted,
        cpu_known, cpu_used, mem_known, mem_used, gpu_known, gpu_used, waits, waited,
    ];
    figures.map(whole)
}

pub(super) fn whole(figure: f64) -> f64 {
    if figure > 0.0 { figure.round().min(MOST_CORE_MILLIS) } else { 0.0 }
}

fn add_each<T: AddAssign, const N: usize>(sums: &mut [T; N], change: [T; N]) {
    sums.iter_mut().zip(change).for_each(|(sum, change)| *sum += change);
}

/// A table of sums by key. A row goes when its first sum, which counts its runs, reaches zero.
pub(super) struct Rollup {
    add: String,
    prune: String,
}

impl Rollup {
    pub fn new(table: &str, keys: &[&str], sums: &[&str]) -> Self {
        let places: Vec<_> = (1..=keys.len() + sums.len()).map(|n| format!("?{n}")).collect();
        let added: Vec<_> =
            sums.iter().map(|sum| format!("{sum} = {table}.{sum} + excluded.{sum}")).collect();
        let [key, places, added] = [keys.join(", "), places.join(", "), added.join(", ")];
        let is_key: String =
            keys.iter().zip(1..).map(|(key, n)| format!("{key} = ?{n} AND ")).collect();
        Self {
            add: format!(
                "INSERT INTO {table} VALUES ({places}) ON CONFLICT ({key}) DO UPDATE SET {added}"
            ),
            prune: format!("DELETE FROM {table} WHERE {is_key}{} <= 0", sums[0]),
        }
    }

    pub fn change<T>(&self, sql: &Sql, key: &[&dyn Param], by: &[T]) -> Result<()>
    where
        T: Param + Default + PartialOrd,
    {
        if by.iter().any(|change| *change != T::default()) {
            let params = key.iter().copied().chain(by.iter().map(|change| change as &dyn Param));
            sql.execute(&self.add, &params.collect::<Vec<_>>())?;
        }
        if by[0] < T::default() {
            sql.execute(&self.prune, key)?;
        }
        Ok(())
    }
}
