//! Times and periods as people write them.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, civil};
use jobgauge_ledger::Period;
use jobgauge_model::Seconds;

/// Reads `2026-03-01`, `2026-03-01T08:00`, RFC 3339, `today`, `yesterday`, a time ago such as `7d`,
/// or a period such as `last month`, which stands for its beginning.
pub fn parse_time(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, String> {
    let today = zone.to_datetime(now).date();
    let local = match text {
        "today" => Some(today.into()),
        "yesterday" => today.yesterday().ok().map(Into::into),
        _ => text.parse::<civil::DateTime>().ok(),
    };
    let ago = || {
        let span = text.parse::<Seconds>().ok().filter(|_| text.ends_with(char::is_alphabetic))?;
        now.checked_sub(SignedDuration::try_from_secs_f64(span.0).ok()?).ok()
    };
    // Fewer digits would be a date or a mistake.
    let unix = || {
        Timestamp::from_second(text.parse().ok().filter(|_| (9..=11).contains(&text.len()))?).ok()
    };
    let exact = text.parse().ok().or_else(unix).or((text == "now").then_some(now));
    // 0800 and 3600 are no years.
    let is_likely = |at: &Timestamp| (1970..2200).contains(&zone.to_datetime(*at).year());
    let beginning = || Period::named(text, now, zone).ok()?.since.filter(is_likely);
    exact.or_else(|| zone.to_timestamp(local?).ok()).or_else(ago).or_else(beginning).ok_or_else(
        || format!("{text:?} is not a time; write it like 2026-03-01, 2026-03-01T08:00 or 7d"),
    )
}

/// A period as people give it. Each part that is given narrows it.
#[derive(Clone, Copy, Default)]
pub struct PeriodWords<'a> {
    /// Such as `last month`.
    pub name: Option<&'a str>,
    pub since: Option<&'a str>,
    pub until: Option<&'a str>,
}

impl PeriodWords<'_> {
    pub fn read(self, now: Timestamp, zone: &TimeZone) -> Result<Period, String> {
        let named = self.name.map(|name| Period::named(name, now, zone)).transpose()?;
        let is_bound = |text: &&str| Period::named(text, now, zone) != Ok(Period::default());
        let time = |text: Option<&str>| {
            text.filter(is_bound).map(|text| parse_time(text, now, zone)).transpose()
        };
        let Period { since, until } = named.unwrap_or_default();
        let (since, until) =
            (since.max(time(self.since)?), until.into_iter().chain(time(self.until)?).min());
        if since.zip(until).is_some_and(|(since, until)| since >= until) {
            return Err("the period is empty: `until` is the first moment after it".into());
        }
        Ok(Period { since, until })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_in_every_spelling() {
        let now = "2026-03-08T12:00:00Z".parse().unwrap();
        let zone = TimeZone::fixed(jiff::tz::offset(1));
        let read = |text| parse_time(text, now, &zone).map(|at| at.to_string());
        assert_eq!(read("2026-03-01").unwrap(), "2026-02-28T23:00:00Z");
        assert_eq!(read("2026-03-01T08:00:00Z").unwrap(), "2026-03-01T08:00:00Z");
        assert_eq!(read("yesterday").unwrap(), "2026-03-06T23:00:00Z");
        assert_eq!(read("7d").unwrap(), "2026-03-01T12:00:00Z");
        assert_eq!(read("last month").unwrap(), "2026-01-31T23:00:00Z");
        assert!(["01/03/2026", "30", "0800", "3600"].map(read).iter().all(Result::is_err));
        let since_all = PeriodWords { since: Some("all"), ..PeriodWords::default() };
        assert_eq!(since_all.read(now, &zone), Ok(Period::default()));
    }
}
