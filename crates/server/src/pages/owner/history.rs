//! A user's or a project's usage, efficiency, waiting and findings over the period.

use jiff::tz::TimeZone;
use jobgauge_model::{Seconds, Unit, count, decimal, percent};
use jobgauge_render::chart::{ColumnChart, Layer};
use jobgauge_render::csv::Table;
use jobgauge_render::html::or_dash;
use jobgauge_render::wording::quantity;
use jobgauge_store::{Catalogue, CauseWaste, DayUsage, day_of};

use super::subject::Subject;
use crate::Failure;
use crate::pages::board::causes::Causes;
use crate::pages::board::{Here, Panel, Tile, column};
use crate::pages::figures::figure;
use crate::period::Period;

pub const USAGE_COLUMNS: &str = "jobs,failed,core_hours,gpu_hours,waste_core_hours,\
    efficiency_cpu,efficiency_mem,efficiency_gpu,mean_wait_s";

pub struct History {
    period: Period,
    /// `None` if no job ended.
    whole: Option<DayUsage>,
    steps: Vec<(Period, Option<DayUsage>)>,
    pub waste: Vec<(i64, CauseWaste)>,
}

type Read = fn(&DayUsage) -> Option<f64>;

impl History {
    pub fn read(catalogue: &Catalogue, subject: &Subject) -> Result<Self, Failure> {
        let (sight, slice, period) = (&subject.sight, &subject.slice, subject.period);
        let usage = catalogue.usage_over_time(sight, slice, period.step())?;
        let with_usage = |step: Period| {
            let own = usage.iter().find(|it| day_of(it.day, &TimeZone::UTC) == step.first);
            (step, own.cloned())
        };
        Ok(Self {
            period,
            whole: catalogue.usage_over_time(sight, slice, period.days())?.pop(),
            steps: period.steps().into_iter().map(with_usage).collect(),
            waste: catalogue.waste_over_time(sight, slice, period.step())?,
        })
    }

    pub fn findings(&self) -> Vec<&(i64, CauseWaste)> {
        self.waste.iter().filter(|step| step.1.is_ranked()).collect()
    }

    pub fn tiles(&self, causes: &Causes) -> Vec<Tile> {
        let Some(whole) = &self.whole else { return Vec::new() };
        let ranked = || causes.sums().iter().filter(|sum| sum.is_ranked());
        let explained: f64 = ranked().filter_map(|sum| sum.waste.core_hours).sum();
        let jobs: u64 = ranked().map(|sum| sum.jobs).sum();
        let gpus =
            (whole.gpu_hours > 0.0).then(|| format!("and {} GPU-hours", decimal(whole.gpu_hours)));
        let others = [("memory", whole.mem_efficiency), ("GPU", whole.gpu_efficiency)];
        let others =
            others.iter().filter_map(|(of, share)| Some(format!("{of} {}", percent((*share)?))));
        let failed = decimal(whole.failures as f64);
        vec![
            Tile::new(
                "Jobs ended",
                figure(Some(whole.jobs as f64)),
                format!("{} with a finding, {failed} failed", decimal(jobs as f64)),
            ),
            Tile::new("Core-hours", figure(Some(whole.core_hours)), gpus.unwrap_or_default()),
            Tile::new(
                "Wasted core-hours",
                figure(whole.wasted_core_hours),
                format!("{} of them with a finding", decimal(explained)),
            ),
            Tile::new(
                "CPU used",
                or_dash(whole.cpu_efficiency.map(percent)),
                others.collect::<Vec<_>>().join(", "),
            ),
            Tile::new("Mean wait", or_dash(whole.mean_wait), "from submission to start".into()),
        ]
    }

    pub fn panels(&self, here: &Here, causes: &Causes) -> Vec<Panel> {
        let Some(whole) = &self.whole else { return Vec::new() };
        let each = format!("by the {} on which the jobs ended", self.period.step_name());
        let mut panels =
            vec![here.panel("usage", "Core-hours", &format!("Allocated, {each}."), self.cores())];
        if whole.gpu_hours > 0.0 {
            let chart =
                self.chart("GPU-hours", "hue-4", Unit::Count, |usage| Some(usage.gpu_hours));
            panels.push(here.panel("usage", "GPU-hours", &format!("Allocated, {each}."), chart));
        }
        let shares: [(&str, &'static str, Read); 3] = [
            ("CPU used", "hue-1", |usage| usage.cpu_efficiency),
            ("Memory used", "hue-3", |usage| usage.mem_efficiency),
            ("GPU used", "hue-4", |usage| usage.gpu_efficiency),
        ];
        for (title, tone, read) in shares.into_iter().filter(|share| share.2(whole).is_some()) {
            let about = "Of what was allocated, with each job weighed by its size.";
            panels.push(here.panel(
                "usage",
                title,
                about,
                self.chart(title, tone, Unit::Fraction, read),
            ));
        }
        if whole.mean_wait.is_some() {
            panels.push(self.waiting(here));
        }
        let findings = self.findings();
        if !findings.is_empty() {
            let (title, about) = ("Findings over time", format!("Errors and warnings, {each}."));
            let chart = causes.chart(title, self.period, &findings);
            panels.push(here.panel("findings", title, &about, chart));
        }
        panels
    }

    fn waiting(&self, here: &Here) -> Panel {
        let mut waits = self.steps.iter().filter_map(|(_, usage)| usage.as_ref()?.mean_wait);
        let (unit, read): (&str, Read) = if waits.any(|wait| wait > Seconds::HOUR * 3.0) {
            ("hours", |usage| usage.mean_wait.map(Seconds::hours))
        } else {
            ("minutes", |usage| usage.mean_wait.map(|wait| wait / Seconds::MINUTE))
        };
        let chart = self.chart(&format!("Mean wait in {unit}"), "hue-5", Unit::Count, read);
        here.panel(
            "usage",
            "Waiting time",
            &format!("The mean time in the queue, in {unit}."),
            chart,
        )
    }

    fn cores(&self) -> ColumnChart {
        let columns = self.steps.iter().map(|(step, usage)| {
            let usage = usage.clone().unwrap_or_default();
            let (all, wasted) = (usage.core_hours, usage.wasted_core_hours);
            let figures = format!(
                "{}\nCore-hours: {}\nWasted: {}",
                count(usage.jobs, "job"),
                decimal(all),
                figure(wasted)
            );
            let wasted = wasted.unwrap_or(0.0).min(all);
            column(self.period, *step, &figures, vec![all - wasted, wasted])
        });
        let layers = [("Used, or not measured", "hue-1"), ("Wasted", "hue-2")];
        let layers = layers.map(|(name, tone)| Layer { name: name.into(), tone });
        ColumnChart::new("Core-hours".into(), Unit::Count, layers.into(), columns.collect())
    }

    fn chart(&self, title: &str, tone: &'static str, unit: Unit, read: Read) -> ColumnChart {
        let columns = self.steps.iter().map(|(step, usage)| {
            let value = usage.as_ref().and_then(read);
            let words = match (usage, value) {
                (None, _) => "No job ended".into(),
                (_, None) => "Not known".into(),
                (_, Some(value)) => {
                    format!("{title}: {}", quantity(value, unit))
                }
            };
            column(self.period, *step, &words, Vec::from_iter(value))
        });
        ColumnChart::new(
            title.into(),
            unit,
            vec![Layer { name: String::new(), tone }],
            columns.collect(),
        )
    }

    /// A row for each step in which a job ended.
    pub fn table(&self) -> Table {
        let mut table = Table::new(&format!("from,to,{USAGE_COLUMNS}"));
        for (step, usage) in &self.steps {
            if let Some(usage) = usage {
                let [from, to] = step.dates();
                table.add(&[Some(from.as_str()), Some(to.as_str())], &usage_numbers(usage));
            }
        }
        table
    }
}

/// In the order of [`USAGE_COLUMNS`].
pub fn usage_numbers(usage: &DayUsage) -> [Option<f64>; 9] {
    [
        Some(usage.jobs as f64),
        Some(usage.failures as f64),
        Some(usage.core_hours),
        Some(usage.gpu_hours),
        usage.wasted_core_hours,
        usage.cpu_efficiency,
        usage.mem_efficiency,
        usage.gpu_efficiency,
        usage.mean_wait.map(|wait| wait.0),
    ]
}
