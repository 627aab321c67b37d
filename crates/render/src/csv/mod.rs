//! One row a run, with the field names of the JSON. An unknown value is an empty cell.

mod queue;
mod row;
mod study;
mod table;
mod usage;

use std::io::{self, Write};

use jobgauge_model::{Bytes, Report, Scheduler, Seconds};

pub use self::queue::{write_nodes, write_queue};
use self::row::Row;
pub use self::study::{write_comparison, write_scalings};
pub use self::table::Table;
pub use self::usage::write_usage;

const HEADER: &str = "key,id,cluster,scheduler,name,user,project,partition,\
    state,exit_code,signal,submit,start,end,elapsed_s,\
    nodes,cpus,gpus,mem_bytes,time_limit_s,\
    cpu_s,mem_peak_bytes,mem_kind,read_bytes,write_bytes,major_faults,energy_j,\
    efficiency_cpu,efficiency_mem,efficiency_time,efficiency_gpu,\
    waste_core_hours,waste_gpu_hours,waste_gib_hours,findings";

pub fn write<'a>(out: &mut dyn Write, reports: impl Iterator<Item = Report<'a>>) -> io::Result<()> {
    writeln!(out, "{HEADER}")?;
    write_rows(out, reports)
}

/// With no header.
pub fn write_rows<'a>(
    out: &mut dyn Write,
    reports: impl Iterator<Item = Report<'a>>,
) -> io::Result<()> {
    let mut row = Row::default();
    for report in reports {
        row.0.clear();
        fill(&mut row, &report);
        out.write_all(row.0.as_bytes())?;
    }
    Ok(())
}

fn fill(row: &mut Row, Report { evidence, verdict }: &Report) {
    let (job, share, waste) = (&evidence.job, verdict.efficiency, verdict.waste);
    let (allocated, used) = (&job.allocated, &job.used);
    let (bytes, seconds) = (|size: Bytes| size.0, |span: Seconds| span.0);
    row.cells([Some(&*job.key()), Some(&job.id), job.cluster.as_deref()], Row::text);
    row.cells([job.scheduler.map(Scheduler::id)], Row::word);
    let names = [&job.name, &job.user, &job.project, &job.partition];
    row.cells(names.map(Option::as_deref), Row::text);
    row.cells([Some(job.state.id())], Row::word);
    row.cells([job.ending.exit_code, job.ending.signal.map(i32::from)], Row::whole);
    row.cells([job.submit, job.start, job.end], Row::time);
    row.cells([job.elapsed.map(seconds)], Row::decimal);
    row.cells([allocated.nodes, allocated.cpus, allocated.gpus], Row::whole);
    row.cells([allocated.mem.map(bytes)], Row::whole);
    row.cells([allocated.time_limit.map(seconds), used.cpu.map(seconds)], Row::decimal);
    row.cells([used.mem_peak.map(bytes)], Row::whole);
    row.cells([used.mem_peak.map(|_| used.mem_kind.id())], Row::word);
    row.cells([used.read.map(bytes), used.written.map(bytes), used.major_faults], Row::whole);
    row.cells([used.energy_joules, share.cpu, share.mem, share.time, share.gpu], Row::decimal);
    row.cells([waste.core_hours, waste.gpu_hours, waste.gib_hours], Row::decimal);
    for (position, finding) in verdict.findings.iter().enumerate() {
        row.0.extend([if position == 0 { "" } else { ";" }, finding.rule]);
    }
    row.0.push('\n');
}
