//! Spans of time, and the words for them.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

const EXAMPLES: &str = "yesterday, last month, this year, last 30 days, 2026, 2026-Q1 or 2026-03";

/// From `since`, and before `until`. The default is all time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Period {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl Period {
    /// `today`, `yesterday`, `this` or `last` with `week`, `month`, `quarter` or `year`,
    /// `last 30 days`, `all`, a year, a quarter, a month or a day. Weeks begin on Monday.
    pub fn named(words: &str, now: Timestamp, zone: &TimeZone) -> Result<Self, String> {
        let lower = words.to_lowercase();
        let parts: Vec<_> = lower.split([' ', '-', '_']).filter(|part| !part.is_empty()).collect();
        if matches!(parts[..], ["all"] | ["all", "time"]) {
            return Ok(Self::default());
        }
        let (first, last) = named_days(&parts, zone.to_datetime(now).date()).ok_or_else(|| {
            format!("{} is not a period; write it like {EXAMPLES}", quoted(words))
        })?;
        Ok(Self::of_days(first, last, zone))
    }

    /// Both days included.
    pub fn of_days(first: Date, last: Date, zone: &TimeZone) -> Self {
        let until = last.tomorrow().ok().and_then(|next| start_of(next, zone));
        Self { since: start_of(first, zone), until }
    }

    /// The first and the last day that it touches.
    pub fn days(self, zone: &TimeZone) -> (Option<Date>, Option<Date>) {
        let day = |at| zone.to_datetime(at).date();
        let before = |at: Timestamp| at.checked_sub(SignedDuration::from_nanos(1)).unwrap_or(at);
        (self.since.map(day), self.until.map(before).map(day))
    }

    /// Widened to the midnights around it.
    pub fn in_whole_days(self, zone: &TimeZone) -> Self {
        let (first, last) = self.days(zone);
        let whole = |day| Self::of_days(day, day, zone);
        Self {
            since: first.and_then(|day| whole(day).since),
            until: last.and_then(|day| whole(day).until),
        }
    }

    /// `2026-03-01 to 2026-03-31`, with both days included; or with the times, where it has any.
    pub fn words(self, zone: &TimeZone) -> String {
        let (first, last) = if self == self.in_whole_days(zone) {
            let (first, last) = self.days(zone);
            (first.map(|day| day.to_string()), last.map(|day| day.to_string()))
        } else {
            let time = |at| zone.to_datetime(at).strftime("%F %H:%M").to_string();
            (self.since.map(time), self.until.map(time))
        };
        match (first, last) {
            (None, None) => "all time".into(),
            (Some(first), None) => format!("since {first}"),
            (None, Some(last)) => format!("up to {last}"),
            (Some(first), Some(last)) if first == last => first,
            (Some(first), Some(last)) => format!("{first} to {last}"),
        }
    }
}

/// Reads `2026-03-01`.
pub fn parse_day(text: &str) -> Result<Date, String> {
    let day = Some(text.trim()).filter(|day| day.len() == 10).and_then(|day| day.parse().ok());
    day.ok_or_else(|| format!("{} is not a date; write it like 2026-03-01", quoted(text)))
}

/// Its start only. A precision does not shorten what `{:?}` writes.
fn quoted(text: &str) -> String {
    format!("{:?}", &text[..text.floor_char_boundary(60)])
}

/// Where the clocks skip midnight, the day begins when they have.
pub(crate) fn start_of(day: Date, zone: &TimeZone) -> Option<Timestamp> {
    zone.to_timestamp(day.into()).ok()
}

pub(crate) fn days_after(day: Date, days: i64) -> Option<Date> {
    day.checked_add(SignedDuration::try_from_hours(days.checked_mul(24)?)?).ok()
}

pub(crate) fn days_between(first: Date, last: Date) -> i64 {
    last.duration_since(first).as_hours() / 24
}

pub(crate) fn monday_of(day: Date) -> Option<Date> {
    days_after(day, -i64::from(day.weekday().to_monday_zero_offset()))
}

/// The first and last day of the month, quarter or year that holds the day.
pub(crate) fn months_around(day: Date, months: i8) -> Option<(Date, Date)> {
    let before = (day.month() - 1) / months * months;
    let month = |month| Date::new(day.year(), month, 1).ok();
    Some((month(before + 1)?, month(before + months)?.last_of_month()))
}

fn named_days(parts: &[&str], today: Date) -> Option<(Date, Date)> {
    let around = |day: Date, unit: &str| match unit {
        "day" => Some((day, day)),
        "week" => monday_of(day).and_then(|monday| Some((monday, days_after(monday, 6)?))),
        "month" => months_around(day, 1),
        "quarter" => months_around(day, 3),
        "year" => months_around(day, 12),
        _ => None,
    };
    let date = |year: &str, month, day| {
        Date::new(year.parse().ok().filter(|_| year.len() == 4)?, month, day).ok()
    };
    match *parts {
        ["today"] => around(today, "day"),
        ["yesterday"] => around(today.yesterday().ok()?, "day"),
        ["this", unit] => around(today, unit),
        ["last", unit] => around(around(today, unit)?.0.yesterday().ok()?, unit),
        ["last", days, "days" | "day"] => {
            let earlier = days.parse::<u16>().ok()?.checked_sub(1)?;
            Some((days_after(today, -i64::from(earlier))?, today))
        }
        [year] => around(date(year, 1, 1)?, "year"),
        [year, part] => match part.strip_prefix('q') {
            Some(quarter) => {
                around(date(year, quarter.parse::<i8>().ok()?.checked_mul(3)?, 1)?, "quarter")
            }
            None => around(date(year, part.parse().ok()?, 1)?, "month"),
        },
        [year, month, day] => around(date(year, month.parse().ok()?, day.parse().ok()?)?, "day"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{at, berlin};

    #[test]
    fn words_name_days_in_the_sites_zone() {
        // It is Thursday, 1 January there already.
        let named = |words| Period::named(words, at("2025-12-31T23:30Z"), &berlin());
        for (words, days) in [
            ("today", "2026-01-01"),
            ("Yesterday", "2025-12-31"),
            ("this week", "2025-12-29 to 2026-01-04"),
            ("last week", "2025-12-22 to 2025-12-28"),
            ("last-month", "2025-12-01 to 2025-12-31"),
            ("last quarter", "2025-10-01 to 2025-12-31"),
            ("this year", "2026-01-01 to 2026-12-31"),
            ("last 7 days", "2025-12-26 to 2026-01-01"),
            ("2024-02", "2024-02-01 to 2024-02-29"),
            ("2026-Q2", "2026-04-01 to 2026-06-30"),
            ("2026-03-29", "2026-03-29"),
            ("9999", "since 9999-01-01"),
            ("all", "all time"),
        ] {
            assert_eq!(named(words).unwrap().words(&berlin()), days);
        }
        for words in ["", "last", "last 0 days", "2026-13", "2026-q99", "26", "next week", "é-é"]
        {
            assert!(named(words).unwrap_err().contains("is not a period"), "{words}");
        }
    }

    #[test]
    fn a_refusal_quotes_only_the_start() {
        let long = "é".repeat(1000);
        assert!(parse_day(&long).unwrap_err().len() < 200);
        assert!(Period::named(&long, Timestamp::UNIX_EPOCH, &berlin()).unwrap_err().len() < 200);
    }

    #[test]
    fn times_of_day_are_shown_and_can_be_widened() {
        let period =
            Period { since: Some(at("2026-03-01T07:00Z")), until: Some(at("2026-03-02T07:00Z")) };
        assert_eq!(period.words(&berlin()), "2026-03-01 08:00 to 2026-03-02 08:00");
        assert_eq!(period.in_whole_days(&berlin()).words(&berlin()), "2026-03-01 to 2026-03-02");
    }
}
