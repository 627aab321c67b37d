//! The queries for one run, in parts that are within the server's limits.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use jobgauge_model::{Describes, Millis, Seconds, Series, Text, Timeline};

use crate::api::Api;
use crate::grid::{Grid, names_at_once};
use crate::mapping::{Mapped, Mapping};
use crate::promql::{Values, host_in};
use crate::reply::Row;
use crate::{Error, Fault, Url};

/// Holds two scrapes at any interval that Prometheus works well with.
pub const PROBED_SPAN: Millis = 600_000;
const MOST_HOSTS_PROBED: usize = 32;
/// Prometheus's default, for where the interval cannot be seen.
pub const USUAL_INTERVAL: Millis = 60_000;
/// A query that is still too large with so few steps of one host is given up.
const FEWEST_STEPS: usize = 8;
const MOST_GPUS_A_NODE: usize = 64;

/// By host and GPU.
type Table = BTreeMap<(Text, Option<Text>), Vec<Option<f32>>>;

pub struct Reader<'a> {
    pub api: &'a Api,
    pub url: &'a Url,
    /// With all of the run's hosts, sorted.
    pub values: Values<'a>,
    pub start: Millis,
    pub end: Millis,
    pub remarks: BTreeSet<String>,
    /// For one query, as the server's refusals have shown.
    pub most_hosts: usize,
    pub most_steps: usize,
}

impl Reader<'_> {
    /// `None` if the exporter has nothing to tell of the run.
    pub fn grid_for(&mut self, mapping: &Mapping) -> Result<Option<Grid>, Error> {
        let interval = self.interval(mapping);
        let Some(interval) = self.unless_bad(mapping, "probe", interval)? else { return Ok(None) };
        let grid = Grid::new(self.start, self.end, interval, self.values.hosts.len());
        if grid.is_none() {
            let (name, interval) = (&mapping.name, Seconds(interval as f64 / 1e3));
            self.remarks
                .insert(format!("the run is too short for {name}, scraped every {interval}"));
        }
        Ok(grid)
    }

    /// How often the exporter was scraped, if it was.
    pub fn interval(&self, mapping: &Mapping) -> Result<Option<Millis>, Error> {
        let Some(probe) = &mapping.probe else { return Ok(Some(USUAL_INTERVAL)) };
        let all = self.values.hosts;
        let stride = all.len().div_ceil(names_at_once(all).min(MOST_HOSTS_PROBED)).max(1);
        let hosts: Vec<_> = all.iter().step_by(stride).cloned().collect();
        let Some(probe) = probe.fill(&Values { hosts: &hosts, ..self.values }) else {
            return Ok(None);
        };
        // An exporter can die with its job, and the oldest samples may have expired.
        let earliest = (self.start + PROBED_SPAN).min(self.end);
        let mut instants = vec![self.end, earliest.midpoint(self.end), earliest];
        instants.dedup();
        for at in instants {
            let rows = self.api.glance(self.url, &format!("{probe}[{PROBED_SPAN}ms]"), at)?.rows;
            if !rows.is_empty() {
                return Ok(Some(usual_distance(&rows).unwrap_or(USUAL_INTERVAL)));
            }
        }
        Ok(None)
    }

    pub fn timeline(&mut self, mapped: &Mapped, grid: &Grid) -> Result<Option<Timeline>, Error> {
        let (mut table, all) = (Table::new(), self.values.hosts);
        self.read_into(&mut table, mapped, grid, all, 0..grid.steps)?;
        let series = table.into_iter().map(|((host, id), values)| Series { host, id, values });
        let is_own = mapped.query.names_job();
        let timeline = Timeline {
            metric: mapped.metric.clone(),
            scope: mapped.scope(),
            describes: if is_own { Describes::Job } else { Describes::SharedNode },
            step: Seconds(grid.step as f64 / 1e3),
            series: series.collect(),
        };
        Ok(Some(timeline).filter(|timeline| !timeline.series.is_empty()))
    }

    /// In parts, which are halved until the server's limits allow them.
    fn read_into(
        &mut self,
        table: &mut Table,
        mapped: &Mapped,
        grid: &Grid,
        hosts: &[Text],
        steps: Range<usize>,
    ) -> Result<(), Error> {
        let most_hosts = grid.hosts_at_once(hosts).min(self.most_hosts);
        if hosts.len() > most_hosts {
            let mut parts = hosts.chunks(most_hosts);
            return parts
                .try_for_each(|part| self.read_into(table, mapped, grid, part, steps.clone()));
        }
        if steps.len() > self.most_steps {
            let middle = steps.start.midpoint(steps.end);
            self.read_into(table, mapped, grid, hosts, steps.start..middle)?;
            return self.read_into(table, mapped, grid, hosts, middle..steps.end);
        }
        let Grid { window, whole_step, step, .. } = *grid;
        let values = Values { hosts, window, whole_step, ..self.values };
        let Some(query) = mapped.query.fill(&values) else { return Ok(()) };
        let times = [grid.instant(steps.start), grid.instant(steps.end - 1), step];
        let reply = self.api.range(self.url, &query, times);
        if let Err(Error::Reply { fault: Fault::TooLarge(cause) | Fault::TooSlow(cause), .. }) =
            &reply
        {
            // Fewer hosts are no help against a limit on each series' points.
            if hosts.len() > 1 && !cause.to_lowercase().contains("points") {
                self.most_hosts = hosts.len().div_ceil(2);
                return self.read_into(table, mapped, grid, hosts, steps);
            } else if steps.len() > FEWEST_STEPS {
                self.most_steps = steps.len().div_ceil(2);
                return self.read_into(table, mapped, grid, hosts, steps);
            }
        }
        let reply = reply?;
        self.remarks.extend(reply.remarks);
        for row in &reply.rows {
            self.add(table, row, mapped, grid)?;
        }
        Ok(())
    }

    /// Of several series for one host or GPU, as from two scrapes of it, the highest counts.
    fn add(&self, table: &mut Table, row: &Row, mapped: &Mapped, grid: &Grid) -> Result<(), Error> {
        let bad = |cause| Error::Reply { url: self.url.clone(), fault: Fault::BadQuery(cause) };
        let label = |name: &Text| {
            row.labels.get(name).ok_or_else(|| bad(format!("its result has no label {name}")))
        };
        let host = self.spelling_of(host_in(label(&self.values.host_label.0)?));
        let gpu = mapped.gpu_label.as_ref().map(|name| label(&name.0).cloned()).transpose()?;
        let mut points =
            row.points().filter_map(|(at, it)| Some((grid.step_at(at)?, it))).peekable();
        let Some(host) = host.filter(|_| points.peek().is_some()) else { return Ok(()) };
        if table.len() > self.values.hosts.len() * MOST_GPUS_A_NODE {
            return Err(bad(format!("its result has over {MOST_GPUS_A_NODE} GPUs a node")));
        }
        let values = table.entry((host, gpu)).or_insert_with(|| vec![None; grid.steps]);
        for (step, value) in points {
            values[step] = Some(values[step].map_or(value, |other| other.max(value)));
        }
        Ok(())
    }

    /// The scheduler's, if the host is one of the run's.
    fn spelling_of(&self, host: &str) -> Option<Text> {
        let hosts = self.values.hosts;
        let exact = hosts.binary_search_by(|it| it.as_str().cmp(host)).ok().map(|at| &hosts[at]);
        exact.or_else(|| hosts.iter().find(|it| it.eq_ignore_ascii_case(host))).cloned()
    }

    /// A mistake in one query, which no second try would mend, costs only its series.
    pub fn unless_bad<T>(
        &mut self,
        mapping: &Mapping,
        what: &str,
        outcome: Result<Option<T>, Error>,
    ) -> Result<Option<T>, Error> {
        let Err(Error::Reply { fault: Fault::BadQuery(cause), .. }) = &outcome else {
            return outcome;
        };
        self.remarks.insert(format!("{what} of the mapping {} is left out: {cause}", mapping.name));
        Ok(None)
    }
}

/// Of the exporter's samples, on the hosts where they are furthest apart.
fn usual_distance(rows: &[Row]) -> Option<Millis> {
    let median = |row: &Row| {
        let times: Vec<_> = row.points().map(|(at, _)| at).collect();
        let mut distances: Vec<_> =
            times.windows(2).map(|it| it[1].saturating_sub(it[0])).collect();
        distances.sort_unstable();
        distances.get(distances.len().checked_sub(1)? / 2).copied()
    };
    let distance = rows.iter().filter_map(median).max()?.clamp(100, PROBED_SPAN);
    let unit = if distance < 950 { 100 } else { 1000 };
    Some((distance + unit / 2) / unit * unit)
}
