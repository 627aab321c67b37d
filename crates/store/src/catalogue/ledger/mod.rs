//! Service units: the runs' bills, their sums by day, and grants.

mod bill;
mod books;
mod grants;
mod sums;
mod visible;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jobgauge_ledger::Accounting;

pub(super) use books::Books;

use super::Catalogue;

/// The columns of `ledger` after its key. From `cores` on, they follow `Figures`.
#[rustfmt::skip]
const SUMS: [&str; 19] = [
    "lines", "began", "carried_over", "undercharged_began", "undercharged_carried_over",
    "cores", "with_cores", "gpus", "with_gpus", "units", "with_units", "wasted", "with_wasted",
    "measured", "with_measured", "estimated", "with_estimated", "unmetered", "with_unmetered",
];
/// Amounts are stored as whole numbers of these, so that taking a run off leaves no trace of it.
const PARTS_OF_ONE: f64 = 3.6e6;
const UNKNOWN_DAY: i64 = 0;

/// What new usage is charged by.
#[derive(Clone)]
pub(super) struct Tariff {
    accounting: Accounting,
    pub zone: TimeZone,
}

impl Default for Tariff {
    fn default() -> Self {
        Self { accounting: Accounting::default(), zone: TimeZone::UTC }
    }
}

impl Catalogue {
    /// For what is saved from now on. What has been charged stays as it is.
    pub fn charge_by(&mut self, accounting: Accounting, zone: TimeZone) {
        self.tariff = Tariff { accounting, zone };
    }
}

fn day_number(day: Date) -> i64 {
    (i64::from(day.year()) * 10_000 + i64::from(day.month()) * 100 + i64::from(day.day()))
        .max(UNKNOWN_DAY)
}

fn date_of(number: i64) -> Option<Date> {
    let [month, day] = [number / 100 % 100, number % 100].map(|part| part as i8);
    Date::new((number / 10_000).try_into().ok()?, month, day).ok()
}
