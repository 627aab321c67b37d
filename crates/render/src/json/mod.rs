//! The JSON of docs/output.md. It has structs of its own, so that changing the model cannot
//! change what scripts see. Their comments are also the API's description.

mod comparison;
mod diagnosis;
mod job;
mod placement;
mod queue;
mod scaling;
mod summary;
mod usage;

use std::cell::RefCell;
use std::io::{self, Write};

use jiff::Timestamp;
use jobgauge_model as model;
use jobgauge_model::{Overview, Report, Text};
use serde::{Serialize, Serializer};

pub(crate) use self::comparison::ids as measure_ids;
pub use self::comparison::{Comparison, write as write_comparison};
use self::job::Job;
pub use self::queue::{write_nodes, write_queue};
pub use self::scaling::write as write_scalings;
use self::summary::Summary;
pub use self::usage::{Balances, Usage, write as write_usage};

const SCHEMA: u32 = 1;

/// Writes each report as it comes, so that they need not all be in memory.
pub fn write<'a>(
    out: &mut dyn Write,
    reports: impl Iterator<Item = Report<'a>>,
    overview: &Overview,
    skipped: &[model::Skipped],
) -> io::Result<()> {
    let (jobs, summary) = (Jobs(RefCell::new(reports)), Summary::new(overview, skipped));
    write_document(out, &Document { schema: SCHEMA, jobs, summary })
}

#[derive(Serialize)]
struct Document<'a, J> {
    schema: u32,
    jobs: J,
    #[serde(flatten)]
    summary: Summary<'a>,
}

/// What `report --format json` prints, with each job's tags. Unknown values are null.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TaggedJobs<'a> {
    /// Fields may be added; none is renamed or removed while this is 1.
    schema: u32,
    jobs: Vec<Job<'a>>,
    #[serde(flatten)]
    summary: Summary<'a>,
}

impl<'a> TaggedJobs<'a> {
    /// `marks` has each job's tags, and the rules of its dismissed findings.
    pub fn new(reports: &'a [Report], marks: &'a [[Vec<Text>; 2]], overview: &'a Overview) -> Self {
        let job = |(report, [tags, dismissed]): (&'a Report, &'a [Vec<Text>; 2])| {
            Job::from(report).with_marks(tags, dismissed)
        };
        let jobs = reports.iter().zip(marks).map(job).collect();
        Self { schema: SCHEMA, jobs, summary: Summary::new(overview, &[]) }
    }
}

struct Jobs<I>(RefCell<I>);

impl<'a, I: Iterator<Item = Report<'a>>> Serialize for Jobs<I> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.borrow_mut().by_ref().map(Entry))
    }
}

struct Entry<'a>(Report<'a>);

impl Serialize for Entry<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Job::from(&self.0).serialize(to)
    }
}

/// To a millionth, and without `.0` where it is whole.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct Number(f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match (self.0 * 1e6).round() / 1e6 {
            _ if self.0 == self.0 as i64 as f64 => to.serialize_i64(self.0 as i64),
            rounded => to.serialize_f64(rounded),
        }
    }
}

/// RFC 3339, in UTC.
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
struct Time(Timestamp);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&model::text!("{:.0}", self.0))
    }
}

fn write_document(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}

fn unless_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

fn seconds(span: Option<model::Seconds>) -> Option<Number> {
    span.map(|span| Number(span.0))
}

fn bytes(size: Option<model::Bytes>) -> Option<u64> {
    size.map(|size| size.0)
}
