//! What is left of a grant, over its period.

use askama::Template;
use jiff::SignedDuration;
use jiff::civil::Date;
use jobgauge_ledger::Balance;
use jobgauge_model::decimal;

use super::axis::{Scale, Tick, round_step};

const MOST_STEPS: f64 = 4.8;

#[derive(Template)]
#[template(path = "chart/burn_down.html")]
pub struct BurnDown {
    across: Vec<Tick>,
    down: Vec<Tick>,
    /// Paths, in percent of the plot.
    left: String,
    area: String,
    even: String,
    forecast: Option<String>,
}

impl BurnDown {
    pub fn new(balance: &Balance) -> Self {
        let (grant, granted) = (&balance.grant, balance.grant.service_units);
        let start_of = |day: Date| (day.duration_since(grant.from).as_hours() / 24) as f64;
        let days = Scale { low: 0.0, high: start_of(grant.to) + 1.0 };
        let units = Scale { low: balance.left().min(0.0), high: granted };
        let point = |day, left| format!("{} {}", days.across(day), units.down(left));

        let (mut left, mut rest) = (format!("M{}", point(0.0, granted)), granted);
        for (day, used) in &balance.days {
            let day = start_of(*day);
            left += &format!("L{}L{}", point(day, rest), point(day + 1.0, rest - used));
            rest -= used;
        }
        let latest = balance.days.last().map_or(balance.today, |last| last.0.max(balance.today));
        let now = (start_of(latest) + 1.0).min(days.high);
        left += &format!("L{}", point(now, rest));
        let forecast = balance.pace.filter(|_| rest > 0.0).map(|pace| {
            let (day, then) = match balance.runs_out {
                Some(day) => (start_of(day) + 1.0, 0.0),
                None => (days.high, (rest - pace * (days.high - now)).max(0.0)),
            };
            format!("M{}L{}", point(now, rest), point(day, then))
        });

        let date = |day: f64| {
            let date = grant.from.saturating_add(SignedDuration::from_hours(day as i64 * 24));
            let format = if days.high > 400.0 { "%b %Y" } else { "%-d %b" };
            Tick { at: days.across(day), label: date.strftime(format).to_string() }
        };
        let amount = |amount| Tick { at: units.down(amount), label: short(amount) };
        let step = round_step((units.high - units.low) / MOST_STEPS);
        let dates = days.multiples_of((days.high / 4.0).ceil()).filter(|day| *day < days.high);
        Self {
            across: dates.map(date).collect(),
            down: units.multiples_of(step).map(amount).collect(),
            area: format!("{left}L{}L{}Z", point(now, 0.0), point(0.0, 0.0)),
            even: format!("M{}L{}", point(0.0, granted), point(days.high, 0.0)),
            left,
            forecast,
        }
    }
}

/// `500`, `20k`, `1.5M`
fn short(amount: f64) -> String {
    let sizes = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, letter) = sizes.into_iter().find(|size| amount.abs() >= size.0).unwrap_or((1.0, ""));
    format!("{}{letter}", decimal(amount / size))
}

#[test]
fn the_line_falls_on_the_days_of_use_and_the_forecast_goes_on_from_today() {
    use jiff::civil::date;
    use jobgauge_ledger::{Grant, Standing};

    let (from, to) = (date(2026, 3, 1), date(2026, 3, 10));
    let chart = BurnDown::new(&Balance {
        grant: Grant { service_units: 2000.0, from, to, ..Grant::default() },
        today: date(2026, 3, 4),
        standing: Standing::Current,
        used: 1000.0,
        days: vec![(date(2026, 3, 2), 1000.0)],
        pace: Some(250.0),
        runs_out: Some(date(2026, 3, 8)),
        drawn_after: None,
        alert: None,
    });
    assert_eq!(chart.left, "M0 0L10 0L20 50L40 50");
    assert_eq!(chart.forecast.unwrap(), "M40 50L80 100");
    assert_eq!(chart.down.last().unwrap().label, "2k");
}
