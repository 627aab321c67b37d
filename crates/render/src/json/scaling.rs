//! The JSON of docs/scale.md.

use std::collections::BTreeMap;
use std::io::{self, Write};

use jobgauge_model as model;
use jobgauge_study::scaling::{self as study, CONFIDENCE, Law, Scaling, SizeUnit};
use serde::Serialize;

use super::comparison::{Warning, warnings};
use super::summary::Skipped;
use super::{Number, SCHEMA, write_document};

/// There is at least one study.
pub fn write(
    out: &mut dyn Write,
    scalings: &[Scaling],
    skipped: &[model::Skipped],
) -> io::Result<()> {
    let question = scalings[0].question;
    let grouped = scalings.iter().filter(|scaling| !scaling.group.is_empty());
    let document = Document {
        schema: SCHEMA,
        scaling: if question.is_weak { "weak" } else { "strong" },
        unit: question.unit.noun(),
        confidence: CONFIDENCE,
        study: match scalings {
            [only] => only.into(),
            all => Study { points: all.iter().flat_map(points).collect(), ..Study::default() },
        },
        groups: grouped.map(|one| Group { by: by(one), study: one.into() }).collect(),
        skipped: skipped.iter().map(Skipped::from).collect(),
    };
    write_document(out, &document)
}

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    scaling: &'static str,
    unit: &'static str,
    confidence: f64,
    #[serde(flatten)]
    study: Study<'a>,
    groups: Vec<Group<'a>>,
    skipped: Vec<Skipped<'a>>,
}

#[derive(Serialize)]
struct Group<'a> {
    by: BTreeMap<&'a str, &'a str>,
    #[serde(flatten)]
    study: Study<'a>,
}

/// Fractions of large jobs are far below a millionth, so they are not rounded.
#[derive(Default, Serialize)]
struct Study<'a> {
    points: Vec<Point<'a>>,
    serial_fraction: Option<f64>,
    recommended_cpus: Option<u32>,
    reason: Option<&'a str>,
    amdahl: Option<Fit>,
    gustafson: Option<Fit>,
    warnings: Vec<Warning<'a>>,
}

#[derive(Serialize)]
struct Point<'a> {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    by: BTreeMap<&'a str, &'a str>,
    cpus: u32,
    runs: usize,
    elapsed_s: Number,
    fastest_s: Number,
    slowest_s: Number,
    speedup: Number,
    efficiency: Number,
    core_hours: Option<f64>,
    unit_hours: f64,
    energy_j: Option<Number>,
}

#[derive(Serialize)]
struct Fit {
    serial_fraction: f64,
    interval: Option<(f64, f64)>,
    error: Number,
    overhead: Option<Overhead>,
}

#[derive(Serialize)]
struct Overhead {
    each: f64,
    interval: Option<(f64, f64)>,
    fastest_cpus: Number,
}

impl<'a> From<&'a Scaling> for Study<'a> {
    fn from(scaling: &'a Scaling) -> Self {
        let fit = |law| scaling.fits.iter().find(|fit| fit.law == law).map(Fit::from);
        Self {
            points: points(scaling).collect(),
            serial_fraction: scaling.fits.first().map(|fit| fit.serial_fraction.value),
            recommended_cpus: scaling.advice.as_ref().map(|advice| advice.size),
            reason: scaling.advice.as_ref().map(|advice| &*advice.reason),
            amdahl: fit(Law::Amdahl),
            gustafson: fit(Law::Gustafson),
            warnings: warnings(&scaling.cautions),
        }
    }
}

impl From<&study::Fit> for Fit {
    fn from(fit: &study::Fit) -> Self {
        Self {
            serial_fraction: fit.serial_fraction.value,
            interval: fit.serial_fraction.interval,
            error: Number(fit.error),
            overhead: fit.overhead.map(|study::Overhead { each, fastest_size }| Overhead {
                each: each.value,
                interval: each.interval,
                fastest_cpus: Number(fastest_size.round()),
            }),
        }
    }
}

fn points(scaling: &Scaling) -> impl Iterator<Item = Point<'_>> {
    scaling.points.iter().map(|point| Point {
        by: by(scaling),
        cpus: point.size,
        runs: point.runs,
        elapsed_s: Number(point.elapsed.0),
        fastest_s: Number(point.fastest.0),
        slowest_s: Number(point.slowest.0),
        speedup: Number(point.speedup),
        efficiency: Number(point.efficiency),
        core_hours: (scaling.question.unit == SizeUnit::Core).then(|| point.hours()),
        unit_hours: point.hours(),
        energy_j: point.energy_joules.map(Number),
    })
}

fn by(scaling: &Scaling) -> BTreeMap<&str, &str> {
    scaling.group.iter().map(|(column, value)| (&**column, &**value)).collect()
}
