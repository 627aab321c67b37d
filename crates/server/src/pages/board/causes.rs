//! Waste by its cause: as a list, as a chart over time and as tables.

use askama::Template;
use jobgauge_analysis::{Policy, weight};
use jobgauge_model::{Unit, Waste, count, decimal};
use jobgauge_render::chart::{ColumnChart, Layer};
use jobgauge_render::csv::Table;
use jobgauge_render::wording;
use jobgauge_store::{CauseWaste, NO_FINDING};

use super::column;
use crate::period::Period;
use crate::ranking::{Measure, title_of};

pub const WASTE_COLUMNS: &str = "waste_core_hours,waste_gpu_hours,waste_gib_hours";
/// For the largest causes. The others share one colour.
const TONES: [&str; 6] = ["hue-1", "hue-2", "hue-3", "hue-4", "hue-5", "hue-6"];
const OTHERS: &str = "hue-rest";

pub struct Causes<'a> {
    policy: &'a Policy,
    /// The ranked ones first, and among those the largest.
    sums: Vec<CauseWaste>,
    /// `None` weighs all kinds of waste together.
    measure: Option<Measure>,
}

#[derive(Template)]
#[template(path = "board/causes.html")]
pub struct CauseList {
    lines: Vec<Line>,
    /// Those that are held against nobody.
    aside: Vec<Line>,
}

struct Line {
    title: String,
    tone: &'static str,
    link: Option<String>,
    is_current: bool,
    jobs: String,
    figure: String,
    /// In percent of the largest.
    length: f64,
}

impl<'a> Causes<'a> {
    pub fn new(policy: &'a Policy, mut sums: Vec<CauseWaste>, measure: Option<Measure>) -> Self {
        sums.sort_by(|a, b| {
            let larger = size(measure, b).total_cmp(&size(measure, a));
            b.is_ranked().cmp(&a.is_ranked()).then(larger)
        });
        Self { policy, sums, measure }
    }

    pub fn sums(&self) -> &[CauseWaste] {
        &self.sums
    }

    pub fn title<'b>(&self, cause: &'b str) -> &'b str {
        title_of(self.policy, cause)
    }

    pub fn tone(&self, cause: &str) -> &'static str {
        let place = self.sums.iter().position(|sum| sum.cause == cause && sum.is_ranked());
        place.and_then(|place| TONES.get(place).copied()).unwrap_or(OTHERS)
    }

    /// `link` leads from a cause to more about it.
    pub fn list(&self, current: Option<&str>, link: impl Fn(&str) -> String) -> CauseList {
        let ranked = self.sums.iter().filter(|sum| sum.is_ranked());
        let largest = ranked.map(|sum| size(self.measure, sum)).fold(f64::MIN_POSITIVE, f64::max);
        let line = |sum: &CauseWaste| Line {
            title: self.title(&sum.cause).into(),
            tone: self.tone(&sum.cause),
            link: (sum.cause != NO_FINDING).then(|| link(&sum.cause)),
            is_current: current == Some(sum.cause.as_str()),
            jobs: count(self.jobs(sum), "job").to_string(),
            figure: match self.measure {
                Some(measure) => decimal(measure.size(&sum.waste)).to_string(),
                None => wording::waste(&sum.waste),
            },
            length: (100.0 * size(self.measure, sum) / largest).min(100.0).round(),
        };
        let lines = |is_ranked: bool| -> Vec<Line> {
            let sums = self.sums.iter().filter(|sum| sum.is_ranked() == is_ranked);
            sums.filter(|sum| self.measure.is_none() || size(self.measure, sum) > 0.0)
                .map(&line)
                .collect()
        };
        CauseList { lines: lines(true), aside: lines(false) }
    }

    /// Those of a finding are the ones that its link leads to, whatever it cost each.
    fn jobs(&self, sum: &CauseWaste) -> u64 {
        let measure = self.measure.filter(|_| sum.cause == NO_FINDING);
        measure.map_or(sum.findings, |measure| measure.sources(sum))
    }

    /// Stacks the measure of the sums in each step, or without one their findings.
    pub fn chart(&self, title: &str, period: Period, sums: &[&(i64, CauseWaste)]) -> ColumnChart {
        let value = |sum: &CauseWaste| {
            self.measure.map_or(sum.findings as f64, |measure| measure.size(&sum.waste))
        };
        let mut layers: Vec<Layer> = Vec::new();
        for cause in self.sums.iter().map(|sum| &sum.cause) {
            if sums.iter().any(|(_, sum)| sum.cause == *cause && value(sum) > 0.0) {
                let tone = self.tone(cause);
                match layers.last_mut().filter(|last| last.tone == tone) {
                    Some(shared) => shared.name = "Others".into(),
                    None => layers.push(Layer { name: self.title(cause).into(), tone }),
                }
            }
        }
        let columns = (0_i64..).zip(period.steps()).map(|(number, step)| {
            let of_layer = |layer: &Layer| {
                let own = sums.iter().filter(|(at, _)| *at == number);
                let own = own.filter(|(_, sum)| self.tone(&sum.cause) == layer.tone);
                own.map(|(_, sum)| value(sum)).sum::<f64>()
            };
            let values: Vec<_> = layers.iter().map(of_layer).collect();
            let parts = layers.iter().zip(&values).filter(|part| *part.1 > 0.0);
            let figures: Vec<_> = parts
                .map(|(layer, value)| format!("{}: {}", layer.name, decimal(*value)))
                .collect();
            column(period, step, &figures.join("\n"), values)
        });
        let columns = columns.collect();
        ColumnChart::new(title.into(), Unit::Count, layers, columns)
    }

    pub fn table(&self) -> Table {
        let mut table = Table::new(&format!("cause,title,jobs,{WASTE_COLUMNS}"));
        for sum in &self.sums {
            table.add(&[Some(sum.cause.as_str()), Some(self.title(&sum.cause))], &numbers(sum));
        }
        table
    }
}

/// A row for each step and cause.
pub fn table_over_time(period: Period, sums: &[&(i64, CauseWaste)]) -> Table {
    let (mut table, steps) =
        (Table::new(&format!("from,to,cause,jobs,{WASTE_COLUMNS}")), period.steps());
    for (number, sum) in sums {
        let [from, to] = steps.get(*number as usize).map(|step| step.dates()).unwrap_or_default();
        table.add(&[from.as_str(), to.as_str(), sum.cause.as_str()].map(Some), &numbers(sum));
    }
    table
}

pub fn hours(waste: &Waste) -> [Option<f64>; 3] {
    Measure::ALL.map(|measure| measure.of(waste))
}

pub fn numbers(sum: &CauseWaste) -> Vec<Option<f64>> {
    [Some(sum.findings as f64)].into_iter().chain(hours(&sum.waste)).collect()
}

fn size(measure: Option<Measure>, sum: &CauseWaste) -> f64 {
    measure.map_or_else(|| weight(sum.waste), |measure| measure.size(&sum.waste))
}
