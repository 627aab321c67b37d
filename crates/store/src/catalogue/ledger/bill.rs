//! A run's bill, as it is stored.

use jobgauge_ledger::{Bill, Counted, Figures, Line, Ownership, Rate};
use jobgauge_model::{Job, Text, text};
use serde::{Deserialize, Serialize};

use super::{PARTS_OF_ONE, UNKNOWN_DAY, date_of, day_number};
use crate::catalogue::columns::hash;

const VERSION: u8 = 1;
/// Far above any real run's day, and low enough that an absurd one leaves the sums exact.
const MOST_PARTS: f64 = 1e15;

/// The version, a hash of where it ran, and its lines. With no names, since each run has one.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct StoredBill(u8, i32, Vec<StoredLine>);

/// Day, class, whether bought in, share, rate, whether it began or was carried over, figures, and
/// whether it is undercharged.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct StoredLine(i64, Text, bool, f64, [f64; 3], [u8; 2], [Option<u64>; 7], bool);

impl StoredBill {
    pub fn new(bill: Bill, job: &Job) -> Self {
        Self(VERSION, place(job), bill.lines.into_iter().map(StoredLine::new).collect())
    }

    pub fn from_json(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().filter(|bill: &Self| bill.0 == VERSION)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn lines(&self) -> &[StoredLine] {
        &self.2
    }

    /// Its classes and rates, and whether the job is now said to have run elsewhere.
    pub fn terms(&self, job: &Job) -> (Bill, bool) {
        let line =
            |StoredLine(day, class, is_buy_in, share, [core, gpu, gib], ..): &StoredLine| Line {
                day: date_of(*day),
                class: class.clone(),
                ownership: Ownership::of(*is_buy_in),
                share: *share,
                rate: Rate { core: *core, gpu: *gpu, gib: *gib },
                counted: Counted::Elsewhere,
                figures: Figures::default(),
                is_undercharged: false,
            };
        (Bill { lines: self.lines().iter().map(line).collect() }, self.1 != place(job))
    }
}

impl StoredLine {
    fn new(line: Line) -> Self {
        let Line { day, class, ownership, share, rate, counted, figures, is_undercharged } = line;
        let parts = |amount: f64| (amount * PARTS_OF_ONE).round().min(MOST_PARTS) as u64;
        Self(
            day.map_or(UNKNOWN_DAY, day_number),
            class,
            ownership == Ownership::BuyIn,
            share,
            [rate.core, rate.gpu, rate.gib],
            [Counted::Began, Counted::CarriedOver].map(|way| (counted == way).into()),
            figures.0.map(|amount| amount.map(parts)),
            is_undercharged,
        )
    }

    /// Its day, class, and whether that is bought in.
    pub fn key(&self) -> (i64, Text, bool) {
        (self.0, self.1.clone(), self.2)
    }

    /// What it adds to each of [`super::SUMS`].
    pub fn sums(&self) -> impl Iterator<Item = f64> {
        let figures = self.6.map(|parts| parts.map_or([0.0; 2], |parts| [parts as f64, 1.0]));
        let runs = self.5.map(f64::from);
        let undercharged = if self.7 { runs } else { [0.0; 2] };
        [1.0].into_iter().chain(runs).chain(undercharged).chain(figures.into_iter().flatten())
    }
}

fn place(job: &Job) -> i32 {
    let hosts = job.hosts.as_ref().map(|hosts| text!("{hosts}"));
    hash([hosts.as_ref(), job.partition.as_ref()]) as i32
}
