//! One row for each size of a scaling study, or for each measure of a comparison.

use std::io::{self, Write};

use jobgauge_study::comparison::Comparison;
use jobgauge_study::scaling::{Scaling, SizeUnit};

use super::Row;
use crate::json::measure_ids;
use crate::wording::scaling::is_advised;

/// The columns of `--by` come first. `scale --from` reads it back.
pub fn write_scalings(out: &mut dyn Write, scalings: &[Scaling]) -> io::Result<()> {
    let mut text = Row::default();
    for (column, _) in scalings.iter().take(1).flat_map(|scaling| &scaling.group) {
        text.cells([Some(&**column)], Row::text);
    }
    text.word("cpus,runs,elapsed_s,fastest_s,slowest_s,speedup,efficiency,");
    text.word("core_hours,unit_hours,energy_j,recommended\n");
    for scaling in scalings {
        for point in &scaling.points {
            for (_, value) in &scaling.group {
                text.cells([Some(&**value)], Row::text);
            }
            text.cells([Some(point.size as usize), Some(point.runs)], Row::whole);
            text.cells(
                [point.elapsed, point.fastest, point.slowest].map(|t| Some(t.0)),
                Row::decimal,
            );
            text.cells([Some(point.speedup), Some(point.efficiency)], Row::decimal);
            let core_hours = (scaling.question.unit == SizeUnit::Core).then(|| point.hours());
            text.cells([core_hours, Some(point.hours()), point.energy_joules], Row::decimal);
            text.cells([Some(is_advised(scaling, point))], Row::flag);
            text.end();
        }
    }
    out.write_all(text.0.as_bytes())
}

pub fn write_comparison(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let mut text = Row("name,baseline,change,ratio,low,high,verdict\n".into());
    for compared in &comparison.measures {
        let (name, verdict) = measure_ids(compared);
        let (low, high) = compared.ratio.and_then(|ratio| ratio.interval).unzip();
        let ratio = compared.ratio.map(|ratio| ratio.value);
        text.cells([Some(name)], Row::word);
        text.cells(
            [Some(compared.baseline), Some(compared.change), ratio, low, high],
            Row::decimal,
        );
        text.cells([Some(verdict)], Row::word);
        text.end();
    }
    out.write_all(text.0.as_bytes())
}
