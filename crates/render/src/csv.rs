//! One row a run, with the field names of the JSON. An unknown value is an empty cell.

use std::borrow::Cow;
use std::io::{self, Write};

use jobgauge_model::{Report, Scheduler, Text};

use crate::json::{Number, Time, bytes, seconds};
use crate::text::harmless;

const HEADER: &str = "key,id,cluster,scheduler,name,user,project,partition,\
    state,exit_code,signal,submit,start,end,elapsed_s,\
    nodes,cpus,gpus,mem_bytes,time_limit_s,\
    cpu_s,mem_peak_bytes,mem_kind,read_bytes,write_bytes,major_faults,energy_j,\
    efficiency_cpu,efficiency_mem,efficiency_time,efficiency_gpu,\
    waste_core_hours,waste_gpu_hours,waste_gib_hours,findings";

pub fn write<'a>(out: &mut dyn Write, reports: impl Iterator<Item = Report<'a>>) -> io::Result<()> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    csv.write_record(HEADER.split(',')).map_err(into_io)?;
    for Report { evidence, verdict } in reports {
        let (job, share, waste) = (&evidence.job, verdict.efficiency, verdict.waste);
        let (allocated, used, key) = (&job.allocated, &job.used, job.key());
        let [cluster, name, user, project, partition] =
            [&job.cluster, &job.name, &job.user, &job.project, &job.partition]
                .map(|text| text.as_deref().map(cell));
        let scheduler = job.scheduler.map(Scheduler::id);
        let mut findings = Text::default();
        for finding in &verdict.findings {
            findings.extend([if findings.is_empty() { "" } else { ";" }, finding.rule]);
        }
        let row = (
            (cell(&key), cell(&job.id), cluster, scheduler, name, user, project, partition),
            (job.state.id(), job.ending.exit_code, job.ending.signal),
            ([job.submit, job.start, job.end].map(|at| at.map(Time)), seconds(job.elapsed)),
            [allocated.nodes, allocated.cpus, allocated.gpus],
            (bytes(allocated.mem), seconds(allocated.time_limit)),
            (seconds(used.cpu), bytes(used.mem_peak), used.mem_peak.map(|_| used.mem_kind.id())),
            (
                [used.read, used.written].map(bytes),
                used.major_faults,
                used.energy_joules.map(Number),
            ),
            [share.cpu, share.mem, share.time, share.gpu].map(|share| share.map(Number)),
            [waste.core_hours, waste.gpu_hours, waste.gib_hours].map(|hours| hours.map(Number)),
            findings,
        );
        csv.serialize(row).map_err(into_io)?;
    }
    csv.flush()
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn cell(text: &str) -> Cow<'_, str> {
    match harmless(text) {
        text if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}").into(),
        text => text,
    }
}

/// Keeps the kind of an I/O error, so that a closed pipe is still seen as one.
fn into_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

#[test]
fn a_formula_stays_text() {
    assert_eq!(
        ["=1+1", "@SUM(A1)", "\t-2", "a=b"].map(cell),
        ["'=1+1", "'@SUM(A1)", "' -2", "a=b"]
    );
}
