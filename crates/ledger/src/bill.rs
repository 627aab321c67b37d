//! What one run is charged, day by day and class by class.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Job, Text};

use crate::class::Part;
use crate::energy::measured_kwh;
use crate::period::start_of;
use crate::{Accounting, Figures, Ownership, Period, Rate};

/// What a run lasts beyond this is charged on its last line.
const MOST_DAYS: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bill {
    /// Day by day. None for a job that has not run.
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// `None` if the record does not say when it ran.
    pub day: Option<Date>,
    pub class: Text,
    pub ownership: Ownership,
    /// Of the run's cores or nodes.
    pub share: f64,
    pub rate: Rate,
    pub counted: Counted,
    pub figures: Figures,
    /// The record lacks something that has a price, on any of the run's lines.
    pub is_undercharged: bool,
}

/// How a line counts its run, so that the runs of any span of days can be counted from sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    Began,
    /// It ran on the day before too.
    CarriedOver,
    /// Under the class that has most of its nodes.
    Elsewhere,
}

impl Accounting {
    /// For the part of the run that lies in the period, at today's list of rates.
    pub fn bill(&self, job: &Job, waste: Option<f64>, period: Period, zone: &TimeZone) -> Bill {
        self.bill_parts(job, waste, &days(job, period, zone), &self.parts(job), &Bill::default())
    }

    /// For all of a run that was billed before. The days that it has been charged for keep their
    /// rates, and its nodes their classes unless the record now names other nodes.
    pub fn bill_again(
        &self,
        job: &Job,
        waste: Option<f64>,
        zone: &TimeZone,
        (earlier, has_moved): (&Bill, bool),
    ) -> Bill {
        let part = |line: &Line| Part {
            class: line.class.clone(),
            ownership: line.ownership,
            share: line.share,
        };
        let parts = match earlier.lines.chunk_by(|a, b| a.day == b.day).next() {
            Some(first_day) if !has_moved => first_day.iter().map(part).collect(),
            _ => self.parts(job),
        };
        self.bill_parts(job, waste, &days(job, Period::default(), zone), &parts, earlier)
    }

    fn bill_parts(
        &self,
        job: &Job,
        waste: Option<f64>,
        days: &[(Option<Date>, f64)],
        parts: &[Part],
        earlier: &Bill,
    ) -> Bill {
        let measured = measured_kwh(job);
        let estimates = parts.iter().map(|part| self.estimated_kwh(job, &part.class));
        let estimates = estimates.collect::<Option<Vec<_>>>().filter(|_| measured.is_none());
        let without_energy = job.core_hours().filter(|_| measured.is_none() && estimates.is_none());
        let mut lines = Vec::new();
        for (days_before, &(day, of_time)) in days.iter().enumerate() {
            let from_then = &earlier.lines[earlier.lines.partition_point(|line| line.day < day)..];
            let of_day = &from_then[..from_then.partition_point(|line| line.day == day)];
            for (position, Part { class, ownership, share }) in parts.iter().cloned().enumerate() {
                let kept = of_day.iter().find(|line| line.class == class);
                let rate = kept.map_or_else(|| self.rate(&class, day), |line| line.rate);
                let whole = [
                    job.core_hours(),
                    job.gpu_hours(),
                    rate.service_units(job),
                    waste,
                    measured,
                    estimates.as_ref().map(|each| each[position]),
                    without_energy,
                ];
                let own = |figure: Option<f64>| {
                    Some(figure? * of_time * share).filter(|own| own.is_finite() && *own >= 0.0)
                };
                let counted = match (position, days_before) {
                    (0, 0) => Counted::Began,
                    (0, _) => Counted::CarriedOver,
                    _ => Counted::Elsewhere,
                };
                let figures = Figures(whole.map(own));
                lines.push(Line {
                    day,
                    class,
                    ownership,
                    share,
                    rate,
                    counted,
                    figures,
                    is_undercharged: false,
                });
            }
        }
        let is_undercharged = lines.iter().any(|line| line.rate.misses_part_of(job));
        lines.iter_mut().for_each(|line| line.is_undercharged = is_undercharged);
        Bill { lines }
    }
}

/// The days of the period on which it ran, each with its share of the whole run. No record says
/// when a run was suspended, so that time is taken off all of its days alike.
fn days(job: &Job, period: Period, zone: &TimeZone) -> Vec<(Option<Date>, f64)> {
    if !job.has_run() {
        return Vec::new();
    }
    let Some((start, end)) = span(job) else {
        return Vec::from_iter((period == Period::default()).then_some((None, 1.0)));
    };
    let day_of = |at| zone.to_datetime(at).date();
    let mut at = period.since.map_or(start, |since| since.max(start));
    if start == end {
        let is_in = at == start && period.until.is_none_or(|until| start < until);
        return Vec::from_iter(is_in.then(|| (Some(day_of(start)), 1.0)));
    }
    let stop = period.until.map_or(end, |until| until.min(end));
    let whole = end.duration_since(start).as_secs_f64();
    let mut days = Vec::new();
    while at < stop {
        let day = day_of(at);
        let midnight = day.tomorrow().ok().and_then(|next| start_of(next, zone));
        let midnight = midnight.filter(|midnight| *midnight > at && days.len() + 1 < MOST_DAYS);
        let next = midnight.map_or(stop, |midnight| midnight.min(stop));
        days.push((Some(day), next.duration_since(at).as_secs_f64() / whole));
        at = next;
    }
    days
}

/// That of a running job ends where its record was last brought up to date.
fn span(job: &Job) -> Option<(Timestamp, Timestamp)> {
    let lasted = job.elapsed.unwrap_or_default().0 + job.suspended.unwrap_or_default().0;
    let lasted = SignedDuration::try_from_secs_f64(lasted).ok()?;
    let end = job.end.filter(|_| !job.state.is_active());
    let start = job.start.or_else(|| end?.checked_sub(lasted).ok())?;
    let end = end.filter(|end| *end > start).or_else(|| start.checked_add(lasted).ok())?;
    Some((start, end.max(start)))
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{Bytes, HostList, Seconds, State};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Figure;
    use crate::testing::{accounting, berlin, job};

    fn each(bill: &Bill, figure: Figure) -> Vec<String> {
        let words = |line: &Line| {
            format!("{} {:.2}", line.day.unwrap().strftime("%m-%d"), line.figures[figure].unwrap())
        };
        bill.lines.iter().map(words).collect()
    }

    fn whole(site: &str, job: &Job) -> Bill {
        accounting(site).bill(job, None, Period::default(), &berlin())
    }

    #[test]
    fn the_days_on_which_clocks_change_have_23_and_25_hours() {
        let hours = |start| each(&whole("", &job(start, 27.0)), Figure::CoreHours);
        assert_eq!(hours("2026-03-28T23:00+01"), ["03-28 4.00", "03-29 92.00", "03-30 12.00"]);
        assert_eq!(hours("2026-10-24T22:00+02"), ["10-24 8.00", "10-25 100.00"]);
    }

    #[test]
    fn a_new_rate_begins_at_its_midnight_and_keeps_what_it_does_not_name() {
        let mut job = job("2026-06-30T23:00+02", 2.0);
        (job.allocated.gpus, job.allocated.mem) = (Some(1), Some(Bytes::GIB.times(8u32)));
        let site = "rates = [{ from = 2026-07-01, core = 2 }, { gpu = 10, gib = 0.5 }]";
        assert_eq!(each(&whole(site, &job), Figure::ServiceUnits), ["06-30 18.00", "07-01 22.00"]);
    }

    #[test]
    fn days_that_were_billed_keep_their_rate_and_class() {
        let mut running = job("2026-06-30T22:00+02", 1.0);
        (running.state, running.hosts) = (State::Running, HostList::parse("n1").ok());
        let first = whole("", &running);
        running.elapsed = Some(Seconds::HOUR * 3.0);
        let edited = accounting("rates = [{ core = 5 }]\nclass = [{ name = 'new', hosts = 'n1' }]");
        let again = |has_moved| edited.bill_again(&running, None, &berlin(), (&first, has_moved));
        assert_eq!(each(&again(false), Figure::ServiceUnits), ["06-30 8.00", "07-01 20.00"]);
        assert_eq!(
            [false, true].map(|moved| again(moved).lines[0].class.clone()),
            ["default", "new"]
        );
    }

    #[test]
    fn what_the_record_lacks_stays_unknown() {
        let undated = Job { start: None, end: None, ..job("2026-01-01T00:00Z", 1.0) };
        assert_eq!(whole("", &undated).lines[0].day, None);
        let period = Period { since: Some(Timestamp::UNIX_EPOCH), until: None };
        assert_eq!(accounting("").bill(&undated, None, period, &berlin()).lines, []);
        let coreless = Job { allocated: Default::default(), ..undated.clone() };
        assert_eq!(whole("", &coreless).lines[0].figures, Figures::default());
        assert_eq!(whole("", &Job { state: State::Pending, ..undated }).lines, []);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_two_sides_of_any_edge_add_up(hours in 0.0..30_000.0, edge in -100i64..100_000_000) {
            let job = job("2026-03-20T12:00Z", hours);
            let edge = job.start.map(|start| start + SignedDuration::from_secs(edge));
            let sides = [Period { since: None, until: edge }, Period { since: edge, until: None }];
            let (site, zone) = (accounting(""), berlin());
            let lines = sides.into_iter().flat_map(|side| site.bill(&job, None, side, &zone).lines);
            let sum: f64 = lines.filter_map(|line| line.figures[Figure::CoreHours]).sum();
            prop_assert!((sum - 4.0 * hours).abs() < 1e-6);
        }
    }
}
