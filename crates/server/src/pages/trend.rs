//! Efficiency day by day.

use askama::Template;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{count, decimal, percent};
use jobgauge_store::{Catalogue, DayUsage, Sight};

const DAY: SignedDuration = SignedDuration::from_hours(24);
const MOST_DAYS: i32 = 30;
const FEWEST_DAYS: i32 = 7;

#[derive(Template)]
#[template(path = "trend.html")]
pub struct Trends {
    /// Every day of the period, as in [`DayUsage::day`]; `None` where no job ended.
    days: Vec<(Timestamp, Option<DayUsage>)>,
}

/// One resource over the period.
struct Trend {
    label: &'static str,
    overall: String,
    bars: Vec<Bar>,
}

struct Bar {
    hint: String,
    /// In percent; `None` where nothing is known of the day.
    height: Option<u8>,
}

impl Trends {
    /// Of the month up to the last job. All of history is read only after a long pause.
    pub fn read(
        catalogue: &Catalogue,
        sight: &Sight,
        now: Timestamp,
    ) -> jobgauge_store::Result<Option<Self>> {
        let mut usage = catalogue.usage_by_day(sight, now - DAY * (2 * MOST_DAYS))?;
        if usage.last().is_none_or(|last| last.day < now - DAY * MOST_DAYS) {
            usage = catalogue.usage_by_day(sight, Timestamp::UNIX_EPOCH)?;
        }
        Ok(Self::new(&usage))
    }

    fn new(usage: &[DayUsage]) -> Option<Self> {
        let last = usage.last()?.day;
        let day = |back| {
            let day = last.checked_sub(DAY * back).ok()?;
            Some((day, usage.iter().rev().find(|usage| usage.day == day).cloned()))
        };
        let mut days: Vec<_> = (0..MOST_DAYS).rev().filter_map(day).collect();
        let idle = days.iter().take_while(|(_, usage)| usage.is_none()).count();
        days.drain(..idle.min(days.len().saturating_sub(FEWEST_DAYS as usize)));
        Some(Self { days })
    }

    fn usage(&self) -> impl Iterator<Item = &DayUsage> {
        self.days.iter().filter_map(|(_, usage)| usage.as_ref())
    }

    fn ends(&self) -> [String; 2] {
        let date = |day: Option<&(Timestamp, _)>, format| {
            day.map(|day| day.0.strftime(format).to_string())
        };
        [date(self.days.first(), "%-d %b"), date(self.days.last(), "%-d %b %Y")]
            .map(Option::unwrap_or_default)
    }

    fn totals(&self) -> Vec<(&'static str, String)> {
        let sum =
            |of: fn(&DayUsage) -> Option<f64>| self.usage().filter_map(of).reduce(|a, b| a + b);
        let totals = [
            ("Jobs ended", sum(|day| Some(day.jobs as f64))),
            ("Failed", sum(|day| Some(day.failures as f64))),
            ("Core-hours", sum(|day| Some(day.core_hours))),
            ("Wasted core-hours", sum(|day| day.wasted_core_hours)),
        ];
        totals
            .into_iter()
            .filter_map(|(label, sum)| Some((label, decimal(sum?).to_string())))
            .collect()
    }

    fn trends(&self) -> Vec<Trend> {
        let trends = [
            self.trend("CPU used", |day| (day.cpu_efficiency, day.core_hours)),
            self.trend("Memory used", |day| (day.mem_efficiency, day.core_hours)),
            self.trend("GPU used", |day| (day.gpu_efficiency, day.gpu_hours)),
        ];
        trends.into_iter().flatten().collect()
    }

    /// `of` gives a day's share, and the hours that it is weighed by.
    fn trend(&self, label: &'static str, of: fn(&DayUsage) -> (Option<f64>, f64)) -> Option<Trend> {
        let known = self.usage().map(of).filter_map(|(share, hours)| Some((share? * hours, hours)));
        let (used, hours) =
            known.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).filter(|sum| sum.1 > 0.0)?;
        let bar = |(day, usage): &(Timestamp, Option<DayUsage>)| {
            let share = usage.as_ref().and_then(|usage| of(usage).0);
            let jobs = count(usage.as_ref().map_or(0, |usage| usage.jobs), "job");
            let figure = share.map(|share| format!("{}, ", percent(share))).unwrap_or_default();
            Bar {
                hint: format!("{}: {figure}{jobs}", day.strftime("%-d %b")),
                height: share.map(|share| (share.min(1.0) * 100.0).round() as u8),
            }
        };
        let bars = self.days.iter().map(bar).collect();
        Some(Trend { label, overall: percent(used / hours).to_string(), bars })
    }
}

#[test]
fn days_are_weighed_by_their_hours_and_one_without_jobs_has_no_bar() {
    let usage = |day, share, core_hours| DayUsage {
        day: Timestamp::UNIX_EPOCH + DAY * day,
        cpu_efficiency: Some(share),
        core_hours,
        ..DayUsage::default()
    };
    let days = [usage(1, 0.9, 1e6), usage(98, 1.0, 10.0), usage(100, 0.2, 30.0)];
    let [cpu] = &Trends::new(&days).unwrap().trends()[..] else { panic!() };
    let heights: Vec<_> = cpu.bars.iter().map(|bar| bar.height).collect();
    assert_eq!(heights, [None, None, None, None, Some(100), None, Some(20)]);
    assert_eq!(cpu.overall, "40 %");
}
