//! The days that a ranking, or a user's or a project's page, covers. They are whole days of the
//! site's time zone, as the roll-ups are.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jobgauge_monitor::Monitor;
use jobgauge_site::parse_time;
use jobgauge_store::{Sight, Slice, day_of};

use crate::Failure;
use crate::query::Terms;

const DAY_S: i64 = 86_400;
const USUAL_DAYS: i64 = 30;
/// The last of 2199.
const LATEST_DAY: i64 = 84_005;
/// A chart has no more columns. A longer period is shown by the week, or by several.
const MOST_STEPS: i64 = 92;

/// Counted from 1970, and both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub first: i64,
    pub last: i64,
    today: i64,
}

impl Period {
    /// Reads `days`, `from` and `to`, and narrows the slice to those days.
    pub fn narrow(
        slice: &mut Slice,
        terms: &Terms,
        monitor: &Monitor,
        sight: &Sight,
    ) -> Result<Self, Failure> {
        let (catalogue, zone) = (&monitor.store.catalogue, &monitor.config.zone);
        let mut known = catalogue.days_with_usage(sight, slice)?;
        // An owner's page also shows service units, which are charged from a job's first day.
        if terms.get("days") == Some("all")
            && (slice.user.is_some() || slice.project.is_some())
            && let Some(date) = catalogue.first_day_charged(sight, slice)?
        {
            let began = date.duration_since(calendar(0)).as_secs() / DAY_S;
            let (oldest, newest) = known.unwrap_or((began, began));
            known = Some((oldest.min(began), newest));
        }
        let period =
            Self::read(terms, Timestamp::now(), zone, known).map_err(Failure::bad_request)?;
        (slice.first_day, slice.last_day) = (period.first, period.last);
        Ok(period)
    }

    /// `known` has the days of the first and the last job.
    fn read(
        terms: &Terms,
        now: Timestamp,
        zone: &TimeZone,
        known: Option<(i64, i64)>,
    ) -> Result<Self, String> {
        let day = |name: &str| {
            let Some(text) = terms.get(name) else { return Ok(None) };
            let named = jobgauge_ledger::Period::named(text, now, zone).unwrap_or_default();
            let day = match named.until.filter(|_| name == "to") {
                Some(end) => Ok(day_of(end, zone) - 1),
                None => parse_time(text, now, zone).map(|at| day_of(at, zone)),
            };
            let day = day.and_then(|day| match day {
                0..=LATEST_DAY => Ok(Some(day)),
                _ => Err(format!("{text:?} is not in the years 1970 to 2199")),
            });
            day.map_err(|cause| format!("parameter {name}: {cause}"))
        };
        let (from, to, today) = (day("from")?, day("to")?, day_of(now, zone));
        let (oldest, newest) = known.unwrap_or((today, today));
        let [oldest, newest] = [oldest, newest].map(|day| day.clamp(0, LATEST_DAY));
        let last = to.unwrap_or(today);
        let up_to = |last: i64, days: i64| ((last + 1 - days).max(0), last);
        let (first, last) = match (from, terms.get("days")) {
            (Some(_), Some(_)) => return Err("parameter days: it cannot go with from".into()),
            (Some(first), None) => (first, last),
            (None, Some("all")) => (oldest.min(last), to.unwrap_or(today.max(newest))),
            (None, Some(days)) => match days.parse() {
                Ok(days @ 1..=LATEST_DAY) => up_to(last, days),
                _ => return Err(format!("parameter days: {days:?} is neither a count nor all")),
            },
            // A history that was imported may have ended long ago.
            (None, None) if to.is_none() && (newest <= today - USUAL_DAYS || oldest > today) => {
                up_to(newest, USUAL_DAYS)
            }
            (None, None) => up_to(last, USUAL_DAYS),
        };
        if first > last {
            return Err(format!("parameter from: it is after the last day, {}", date(last)));
        }
        Ok(Self { first, last, today })
    }

    pub fn days(self) -> i64 {
        self.last + 1 - self.first
    }

    pub fn ends_today(self) -> bool {
        self.last == self.today
    }

    /// From its first midnight to its last.
    pub fn span(self, zone: &TimeZone) -> jobgauge_ledger::Period {
        jobgauge_ledger::Period::of_days(calendar(self.first), calendar(self.last), zone)
    }

    /// The days in one column of a chart.
    pub fn step(self) -> i64 {
        if self.days() <= MOST_STEPS { 1 } else { 7 * (1 + (self.days() - 1) / (7 * MOST_STEPS)) }
    }

    /// The columns of a chart. The last may be shorter.
    pub fn steps(self) -> Vec<Self> {
        let step =
            |first: i64| Self { first, last: self.last.min(first + self.step() - 1), ..self };
        (self.first..=self.last).step_by(self.step() as usize).map(step).collect()
    }

    /// `day`, `week` or `3 weeks`
    pub fn step_name(self) -> String {
        match self.step() {
            1 => "day".into(),
            7 => "week".into(),
            days => format!("{} weeks", days / 7),
        }
    }

    /// Its first and its last day, like `2026-03-01`.
    pub fn dates(self) -> [String; 2] {
        [self.first, self.last].map(date)
    }

    /// `3 Mar 2026`, or `3 Mar 2026 to 9 Mar 2026`
    pub fn in_words(self) -> String {
        let [first, last] =
            [self.first, self.last].map(|day| calendar(day).strftime("%-d %b %Y").to_string());
        if first == last { first } else { format!("{first} to {last}") }
    }

    /// The list's filters for the runs that the roll-ups have in these days.
    pub fn filters(self, terms: &Terms) -> Terms {
        let [since, before] = [self.first, self.last + 1].map(date);
        terms.with("ended_since", &since).with("ended_before", &before).with("short", "true")
    }
}

pub fn calendar(day: i64) -> Date {
    TimeZone::UTC.to_datetime(Timestamp::from_second(day * DAY_S).unwrap_or_default()).date()
}

fn date(day: i64) -> String {
    calendar(day).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(query: &str, known: Option<(i64, i64)>) -> Result<Period, String> {
        let terms = Terms::of_page(query, &["days", "from", "to"])?;
        Period::read(
            &terms,
            "2026-03-07T23:30:00Z".parse().unwrap(),
            &TimeZone::fixed(jiff::tz::offset(1)),
            known,
        )
    }

    #[test]
    fn a_period_ends_today_unless_the_jobs_ended_long_before() {
        let dates = |query, known| read(query, known).unwrap().dates().join(" ");
        assert_eq!(dates("", None), "2026-02-07 2026-03-08");
        assert_eq!(dates("", Some((3, 40))), "1970-01-12 1970-02-10");
        assert_eq!(dates("days=7", Some((3, 40))), "2026-03-02 2026-03-08");
        assert_eq!(dates("days=all", Some((3, 40))), "1970-01-04 2026-03-08");
        assert_eq!(dates("from=2026-01-01&to=yesterday", None), "2026-01-01 2026-03-07");
        assert_eq!(dates("from=2026-01&to=2026-02", None), "2026-01-01 2026-02-28");
    }

    #[test]
    fn a_mistake_names_its_parameter() {
        for query in ["days=0", "days=1e9", "from=soon", "to=9999-01-01", "from=2027-01-01"] {
            let name = query.split('=').next().unwrap();
            assert!(read(query, None).unwrap_err().starts_with(&format!("parameter {name}")));
        }
    }

    #[test]
    fn the_steps_of_any_period_are_few_and_cover_it() {
        for last in [0, 91, 92, 643, 644, 5000, LATEST_DAY] {
            let steps = Period { first: 0, last, today: last }.steps();
            assert!(steps.len() as i64 <= MOST_STEPS);
            assert_eq!(steps.iter().map(|step| step.days()).sum::<i64>(), last + 1);
        }
    }
}
