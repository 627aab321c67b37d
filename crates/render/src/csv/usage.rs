//! One row for each row of a statement.

use std::io::{self, Write};

use jobgauge_ledger::{Figure, Ownership, Statement};

use super::Row;

const HEADER: &str = "key,jobs,core_hours,gpu_hours,service_units,wasted_core_hours,\
    shared_service_units,buy_in_service_units,\
    measured_kwh,measured_cost,measured_co2e_kg,estimated_kwh,estimated_cost,estimated_co2e_kg,\
    core_hours_without_energy,jobs_not_fully_charged";

/// The parts of the key come last, so that the other columns are always in the same place.
pub fn write_usage(out: &mut dyn Write, statement: &Statement) -> io::Result<()> {
    use Figure::{CoreHours, CoreHoursWithoutEnergy, GpuHours, ServiceUnits, WastedCoreHours};

    let mut text = Row(HEADER.into());
    statement.by.iter().for_each(|by| text.0.extend([",", by.id()]));
    text.word("\n");
    for row in &statement.rows {
        text.cells([row.key().as_deref()], Row::text);
        text.cells([Some(row.jobs)], Row::whole);
        let figures = [CoreHours, GpuHours, ServiceUnits, WastedCoreHours];
        text.cells(figures.map(|figure| row.figures[figure]), Row::decimal);
        text.cells([Ownership::Shared, Ownership::BuyIn].map(|on| row.units_on(on)), Row::decimal);
        for energy in [&row.measured, &row.estimated] {
            let known = energy.as_ref().map(|own| [Some(own.kwh), own.cost, own.co2e_kg]);
            text.cells(known.unwrap_or_default(), Row::decimal);
        }
        text.cells([row.figures[CoreHoursWithoutEnergy]], Row::decimal);
        text.cells([Some(row.undercharged_jobs)], Row::whole);
        row.keys.iter().for_each(|key| text.cells([key.as_deref()], Row::text));
        text.end();
    }
    out.write_all(text.0.as_bytes())
}
