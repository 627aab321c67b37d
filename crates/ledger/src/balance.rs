//! What is left of a grant, and how long it will last.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jobgauge_model::{Text, decimal, percent};
use serde::{Deserialize, Serialize};

use crate::period::{days_after, days_between};
use crate::{Accounting, Covers, Entry, Figure, Grant, Ownership};

/// The forecast goes by this many days before today.
const RECENT_DAYS: i64 = 30;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Balance {
    /// With its top-ups: the project's grants for the same nodes that end on the same day.
    pub grant: Grant,
    pub today: Date,
    pub standing: Standing,
    pub used: f64,
    /// What was drawn from it on each day, the oldest first.
    pub days: Vec<(Date, f64)>,
    /// Service units a day of late. Only a current grant has one.
    pub pace: Option<f64>,
    /// The day on which it was used up or, at its pace, will be. `None` if it lasts.
    pub runs_out: Option<Date>,
    /// The last day of the current grant for the same nodes that is drawn on before this one.
    pub drawn_after: Option<Date>,
    /// The highest of the site's alerts that a current grant has reached.
    pub alert: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Upcoming,
    Current,
    Ended,
}

/// A project's service units, by day, cluster and ownership.
type Spending = BTreeMap<(Date, Option<Text>, Ownership), f64>;

impl Accounting {
    /// By project and end. `entries` must name their project, cluster and day.
    pub fn balances(
        &self,
        grants: Vec<Grant>,
        entries: impl IntoIterator<Item = Entry>,
        now: Timestamp,
        zone: &TimeZone,
    ) -> Vec<Balance> {
        let now = zone.to_datetime(now);
        let mut spending = BTreeMap::<Text, Spending>::new();
        for Entry { project, cluster, ownership, day, figures, .. } in entries {
            if let (Some(project), Some(day)) = (project, day) {
                let sum = spending.entry(project).or_default().entry((day, cluster, ownership));
                *sum.or_default() += figures[Figure::ServiceUnits].unwrap_or(0.0);
            }
        }
        let mut balances: Vec<_> = with_top_ups(grants)
            .into_iter()
            .map(|grant| Balance::unused(grant, now.date()))
            .collect();
        for own in balances.chunk_by_mut(|a, b| a.grant.project == b.grant.project) {
            let spending = spending.remove(&own[0].grant.project).unwrap_or_default();
            draw(own, &spending);
            forecast(own, &spending, now);
        }
        for balance in balances.iter_mut().filter(|own| own.standing == Standing::Current) {
            let reached = self.alerts.iter().filter(|alert| balance.share_used() >= **alert);
            balance.alert = reached.copied().reduce(f64::max);
        }
        balances
    }
}

impl Balance {
    /// Negative if it is overdrawn.
    pub fn left(&self) -> f64 {
        self.grant.service_units - self.used
    }

    pub fn share_used(&self) -> f64 {
        self.used / self.grant.service_units
    }

    pub fn is_used_up(&self) -> bool {
        self.left() <= 0.0
    }

    /// Stays the same until the grant is changed or topped up.
    pub fn key(&self) -> String {
        let Grant { project, service_units, to, cluster, covers, .. } = &self.grant;
        let cluster = cluster.as_deref().unwrap_or_default();
        format!("{project}/{cluster}/{}/{to}/{service_units}", covers.id())
    }

    /// `runs out about 2026-11-03`
    pub fn outlook(&self) -> String {
        match (self.runs_out, self.standing) {
            (Some(day), _) if self.is_used_up() => format!("used up on {day}"),
            (Some(day), _) => match self.drawn_after.zip(self.pace) {
                Some((other, pace)) => format!(
                    "runs out about {day}, at {} a day and after the grant that ends on {other}",
                    decimal(pace)
                ),
                None => format!("runs out about {day}"),
            },
            (None, Standing::Upcoming) => "not begun".into(),
            (None, Standing::Current) => "lasts to its end".into(),
            (None, Standing::Ended) => "ended".into(),
        }
    }

    fn unused(grant: Grant, today: Date) -> Self {
        let standing = if today < grant.from {
            Standing::Upcoming
        } else if today > grant.to {
            Standing::Ended
        } else {
            Standing::Current
        };
        let (used, days, pace, runs_out, drawn_after, alert) = Default::default();
        Self { grant, today, standing, used, days, pace, runs_out, drawn_after, alert }
    }

    fn take(&mut self, day: Date, amount: f64, is_last_resort: bool) -> f64 {
        let had_room = !self.is_used_up();
        let taken = if is_last_resort { amount } else { amount.min(self.left()).max(0.0) };
        // Adding what is left could miss the whole by a rounding error.
        self.used = if taken == self.left() { self.grant.service_units } else { self.used + taken };
        match self.days.last_mut() {
            Some((last, sum)) if *last == day => *sum += taken,
            _ => self.days.extend((taken > 0.0).then_some((day, taken))),
        }
        if had_room && self.is_used_up() {
            self.runs_out = Some(day);
        }
        taken
    }
}

/// One sentence, for an alert.
impl fmt::Display for Balance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Grant { project, service_units, from, to, .. } = &self.grant;
        let [used, granted] = [self.used, *service_units].map(decimal);
        write!(
            f,
            "Project {project} has used {used} of the {granted} service units ({}) granted for \
             {from} to {to}: {}.",
            percent(self.share_used()),
            self.outlook()
        )
    }
}

/// Each project's in the order in which they are drawn on: the first to end, then the narrowest.
fn with_top_ups(mut grants: Vec<Grant>) -> Vec<Grant> {
    let key =
        |g: &Grant| (g.project.clone(), g.to, g.cluster.is_none(), g.cluster.clone(), g.covers);
    grants.sort_by_cached_key(|grant| (key(grant), grant.from));
    grants.dedup_by(|later, first| {
        let is_top_up = key(later) == key(first);
        if is_top_up {
            first.service_units += later.service_units;
        }
        is_top_up
    });
    grants
}

/// Nothing is drawn twice. What no grant has room for overdraws the last that covers it.
fn draw(balances: &mut [Balance], spending: &Spending) {
    for ((day, cluster, ownership), amount) in spending {
        let covers = |balance: &&mut Balance| {
            let grant = &balance.grant;
            (grant.from..=grant.to).contains(day) && grant.is_for(cluster.as_deref(), *ownership)
        };
        let (mut open, mut rest) = (balances.iter_mut().filter(covers).peekable(), *amount);
        while let Some(balance) = open.next() {
            rest -= balance.take(*day, rest, open.peek().is_none());
        }
    }
}

fn forecast(balances: &mut [Balance], spending: &Spending, now: DateTime) {
    let today = now.date();
    let of_today = f64::from(now.hour()) / 24.0 + f64::from(now.minute()) / 1440.0;
    let is_current = |balance: &Balance| balance.standing == Standing::Current;
    let current: Vec<_> =
        balances.iter().filter(|b| is_current(b)).map(|b| b.grant.clone()).collect();
    // For the same nodes: the end of the grant before, and the days from this morning that are paid.
    let mut ahead = BTreeMap::<_, (Option<Date>, f64)>::new();
    for balance in balances.iter_mut().filter(|balance| is_current(balance)) {
        let grant = &balance.grant;
        let beside = current.iter().filter(|other| share_nodes(grant, other));
        let began = beside.fold(grant.from, |began, other| began.min(other.from));
        let whole_days = days_between(began, today).min(RECENT_DAYS);
        let recent = spending.iter().filter(|((day, cluster, ownership), _)| {
            (0..=whole_days).contains(&days_between(*day, today))
                && grant.is_for(cluster.as_deref(), *ownership)
        });
        let spent = recent.fold(0.0, |sum, (_, amount)| sum + amount);
        let pace = spent / (whole_days as f64 + of_today).max(1.0);
        let (before, paid) =
            ahead.entry((grant.cluster.clone(), grant.covers)).or_insert((None, of_today));
        let lasts = *paid + balance.left().max(0.0) / pace;
        let day = days_after(today, lasts as i64).filter(|day| pace > 0.0 && *day <= grant.to);
        // What is left of it at its end lapses.
        *paid = lasts.min(days_between(today, grant.to) as f64 + 1.0);
        balance.drawn_after = before.replace(grant.to);
        (balance.pace, balance.runs_out) = (Some(pace), balance.runs_out.or(day));
    }
}

fn share_nodes(a: &Grant, b: &Grant) -> bool {
    (a.cluster.is_none() || b.cluster.is_none() || a.cluster == b.cluster)
        && (a.covers == b.covers || [a.covers, b.covers].contains(&Covers::All))
}

#[cfg(test)]
mod tests {
    use crate::Period;
    use crate::testing::{accounting, at, berlin, job};

    /// After a job that takes 96 service units a day, from 1 to 10 March.
    fn balances(site: &str) -> Vec<String> {
        let (site, job) = (accounting(site), job("2026-03-01T00:00+01", 240.0));
        let entries = site.bill(&job, None, Period::default(), &berlin()).entries(&job);
        let all = site.balances(site.grants.clone(), entries, at("2026-03-11T00:00+01"), &berlin());
        all.iter()
            .map(|own| format!("{:.0} {:?} {}", own.left(), own.alert, own.outlook()))
            .collect()
    }

    fn grant(units: u32, from: &str, to: &str) -> String {
        format!(
            "[[grant]]\nproject = 'chem'\nservice_units = {units}\nfrom = 2026-{from}\nto = 2026-{to}\n"
        )
    }

    #[test]
    fn the_recent_pace_tells_when_it_runs_out() {
        assert_eq!(
            balances(&grant(1190, "03-01", "12-31")),
            ["230 Some(0.8) runs out about 2026-03-13"]
        );
        assert_eq!(balances(&grant(5000, "03-01", "03-31")), ["4040 None lasts to its end"]);
        assert_eq!(
            balances(&grant(100, "03-06", "03-31")),
            ["-380 Some(1.0) used up on 2026-03-07"]
        );
    }

    #[test]
    fn a_job_is_split_between_the_periods_that_it_spans() {
        let grants = [("01-01", "03-02"), ("03-03", "03-31"), ("04-01", "04-30")];
        assert_eq!(
            balances(&grants.map(|(from, to)| grant(9000, from, to)).concat()),
            ["8808 None ended", "8232 None lasts to its end", "9000 None not begun"]
        );
    }

    #[test]
    fn a_top_up_adds_and_the_grant_that_ends_first_is_drawn_on_first() {
        let grants = [
            grant(2000, "01-01", "12-31"),
            grant(100, "01-01", "06-30"),
            grant(60, "03-05", "06-30"),
        ];
        let [first, second] = &balances(&grants.concat())[..] else { panic!() };
        assert_eq!(first, "0 Some(1.0) used up on 2026-03-02");
        assert!(second.starts_with("1200 None runs out"), "{second}");
    }

    #[test]
    fn buy_in_nodes_and_other_clusters_are_not_drawn_unless_covered() {
        let site = |more: &str| {
            let class = "class = [{ name = 'ours', ownership = 'buy-in' }]\n";
            balances(&[class, &grant(9000, "03-01", "03-31"), more].concat()).remove(0)
        };
        assert!(site("").starts_with("9000 "));
        assert!(site("covers = 'all'").starts_with("8040 "));
        assert!(site("covers = 'buy-in'\ncluster = 'beta'").starts_with("9000 "));
    }

    #[test]
    fn overlapping_grants_have_one_pace_and_what_lapses_pays_for_nothing() {
        let second = |first| balances(&[first, grant(1000, "03-10", "12-31")].concat()).remove(1);
        // 960 in 20 days.
        assert_eq!(
            second(grant(1080, "02-19", "06-30")),
            "1000 None runs out about 2026-04-03, at 48 a day and after the grant that ends on 2026-06-30"
        );
        let lapsed = second(grant(90_000, "02-19", "03-12"));
        assert!(lapsed.starts_with("1000 None runs out about 2026-04-02,"), "{lapsed}");
    }
}
