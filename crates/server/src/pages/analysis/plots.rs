//! The analysis's charts, and the same as tables.

use jobgauge_analysis::Policy;
use jobgauge_model::{Job, Metric, NodeSpec, Roofline, RooflinePoint, Seconds, Text};
use jobgauge_render::chart::{Dot, Histogram, RooflineChart, ScatterChart};
use jobgauge_render::csv::Table;
use jobgauge_render::wording::quantity;
use jobgauge_store::RunFigures;

use super::figure::Figure;
use crate::pages::links::Links;

/// The jobs of which both figures are known.
pub struct Scatter<'a> {
    sides: [&'a Figure; 2],
    pub points: Vec<(&'a RunFigures, f64, f64)>,
}

impl<'a> Scatter<'a> {
    pub fn new(runs: &'a [RunFigures], sides: [&'a Figure; 2]) -> Self {
        let point = |run: &'a RunFigures| Some((run, sides[0].of(run)?, sides[1].of(run)?));
        Self { sides, points: runs.iter().filter_map(point).collect() }
    }

    pub fn chart(&self, links: &Links) -> ScatterChart {
        let [across, up] = self.sides;
        let dot = |&(run, x, y): &(&RunFigures, f64, f64)| {
            let names = [Some(&run.job_id), run.name.as_ref(), run.user.as_ref()];
            let names: Vec<_> = names.into_iter().flatten().map(Text::as_str).collect();
            let [first, second] = [(across, x), (up, y)]
                .map(|(side, value)| format!("{}: {}", side.title, quantity(value, side.unit)));
            let hint = format!("{}\n{first}\n{second}", names.join(" · "));
            let link = links.run(&run.cluster, &run.job_id, run.key_second);
            Dot { x, y, has_problem: run.has_problem, hint, link }
        };
        let dots = self.points.iter().map(dot).collect();
        ScatterChart::new((&across.title, across.unit), (&up.title, up.unit), dots)
    }

    pub fn table(&self) -> Table {
        let [x, y] = self.sides;
        let mut table = Table::new(&format!("cluster,id,name,user,{},{}", x.id, y.id));
        for (run, x, y) in &self.points {
            let names =
                [Some(&run.cluster), Some(&run.job_id), run.name.as_ref(), run.user.as_ref()];
            table.add(&names.map(|name| name.map(Text::as_str)), &[Some(*x), Some(*y)]);
        }
        table
    }
}

pub fn histogram(runs: &[RunFigures], figure: &Figure) -> Option<Histogram> {
    Histogram::new(&Vec::from_iter(runs.iter().filter_map(|run| figure.of(run))), figure.unit)
}

pub fn histogram_table(histogram: Option<Histogram>) -> Table {
    let mut table = Table::new("from,to,jobs");
    for bin in histogram.iter().flat_map(|histogram| &histogram.bins) {
        table.add(&[], &[bin.from, bin.to, bin.jobs as f64].map(Some));
    }
    table
}

/// Under the highest ceilings of the jobs' nodes.
pub fn roofline(runs: &[RunFigures], policy: &Policy) -> Option<RooflineChart> {
    let (mut points, mut nodes) = (Vec::new(), Vec::new());
    for run in runs {
        let Some((flops, traffic)) = run.roofline else { continue };
        let (host, at, intensity) = (Text::default(), Seconds::ZERO, flops / traffic);
        points.push(RooflinePoint { host, at, intensity, flops });
        let (cluster, partition) = (Some(run.cluster.clone()), run.partition.clone());
        let job = Job { cluster, partition, ..Job::default() };
        nodes.push(run.ceilings.or(&policy.settings(&job).node));
    }
    let highest = |of: fn(&NodeSpec) -> Option<f64>| nodes.iter().filter_map(of).reduce(f64::max);
    RooflineChart::heat_map(&Roofline {
        metric: Metric::FlopsAll,
        mem_bandwidth: highest(|node| node.mem_bandwidth),
        flops_scalar: highest(|node| node.flops_scalar),
        flops_simd: highest(|node| node.flops_simd),
        points,
    })
}

pub fn roofline_table(chart: Option<RooflineChart>) -> Table {
    let mut table = Table::new("intensity_from,intensity_to,flops_from,flops_to,jobs");
    for patch in chart.iter().flat_map(|chart| &chart.patches) {
        let ([left, right], [low, high]) = (patch.intensity, patch.flops);
        table.add(&[], &[left, right, low.round(), high.round(), patch.jobs as f64].map(Some));
    }
    table
}
