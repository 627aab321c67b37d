//! One row a run, with the field names of the JSON. An unknown value is an empty cell.

mod queue;
mod study;
mod table;
mod usage;

use std::io::{self, Write};

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use jobgauge_model::{Bytes, Report, Scheduler, Seconds};

pub use self::queue::{write_nodes, write_queue};
pub use self::study::{write_comparison, write_scalings};
pub use self::table::Table;
pub use self::usage::write_usage;
use crate::text::harmless;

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
        row.fill(&report);
        out.write_all(row.0.as_bytes())?;
    }
    Ok(())
}

/// Written by hand: through the `csv` crate, writing took a fifth of a whole report's time.
#[derive(Default)]
struct Row(String);

impl Row {
    fn fill(&mut self, Report { evidence, verdict }: &Report) {
        let (job, share, waste) = (&evidence.job, verdict.efficiency, verdict.waste);
        let (allocated, used) = (&job.allocated, &job.used);
        let (bytes, seconds) = (|size: Bytes| size.0, |span: Seconds| span.0);
        self.cells([Some(&*job.key()), Some(&job.id), job.cluster.as_deref()], Self::text);
        self.cells([job.scheduler.map(Scheduler::id)], Self::word);
        let names = [&job.name, &job.user, &job.project, &job.partition];
        self.cells(names.map(Option::as_deref), Self::text);
        self.cells([Some(job.state.id())], Self::word);
        self.cells([job.ending.exit_code, job.ending.signal.map(i32::from)], Self::whole);
        self.cells([job.submit, job.start, job.end], Self::time);
        self.cells([job.elapsed.map(seconds)], Self::decimal);
        self.cells([allocated.nodes, allocated.cpus, allocated.gpus], Self::whole);
        self.cells([allocated.mem.map(bytes)], Self::whole);
        self.cells([allocated.time_limit.map(seconds), used.cpu.map(seconds)], Self::decimal);
        self.cells([used.mem_peak.map(bytes)], Self::whole);
        self.cells([used.mem_peak.map(|_| used.mem_kind.id())], Self::word);
        self.cells([used.read.map(bytes), used.written.map(bytes), used.major_faults], Self::whole);
        self.cells(
            [used.energy_joules, share.cpu, share.mem, share.time, share.gpu],
            Self::decimal,
        );
        self.cells([waste.core_hours, waste.gpu_hours, waste.gib_hours], Self::decimal);
        for (position, finding) in verdict.findings.iter().enumerate() {
            self.0.extend([if position == 0 { "" } else { ";" }, finding.rule]);
        }
        self.0.push('\n');
    }

    fn cells<T, const N: usize>(&mut self, values: [Option<T>; N], write: impl Fn(&mut Self, T)) {
        for value in values {
            if let Some(value) = value {
                write(self, value);
            }
            self.0.push(',');
        }
    }

    /// One of our own words, which need no care.
    fn word(&mut self, word: &str) {
        self.0.push_str(word);
    }

    fn text(&mut self, text: &str) {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_/.".contains(&byte);
        if text.bytes().all(is_plain) {
            return self.word(text);
        }
        let text = harmless(text);
        // A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
        let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
        // In some locales, a spreadsheet splits at semicolons.
        if text.bytes().any(|byte| matches!(byte, b',' | b';' | b'"')) {
            self.0.extend(["\"", guard, &text.replace('"', "\"\""), "\""]);
        } else {
            self.0.extend([guard, &text]);
        }
    }

    fn whole(&mut self, number: impl itoa::Integer) {
        self.0.push_str(itoa::Buffer::new().format(number));
    }

    /// To a millionth, as in the JSON. None of these figures can be negative.
    fn decimal(&mut self, number: f64) {
        const MILLION: u64 = 1_000_000;
        let whole = number as u64;
        let millionths = ((number - whole as f64) * MILLION as f64 + 0.5) as u64;
        self.whole(whole.saturating_add(millionths / MILLION));
        if !millionths.is_multiple_of(MILLION) {
            let mut digits = itoa::Buffer::new();
            self.0.extend([".", digits.format(MILLION + millionths)[1..].trim_end_matches('0')]);
        }
    }

    fn time(&mut self, at: Timestamp) {
        const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(0));
        // Writing to a string cannot fail.
        let _ = PRINTER.print_timestamp(&at, &mut self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_one_cell_and_no_formula() {
        let mut row = Row::default();
        row.cells(["=1+1", "\t-2", "a=b", "a,\"b\"", "x;=y\nz"].map(Some), Row::text);
        assert_eq!(row.0, r#"'=1+1,' -2,a=b,"a,""b""","x;=y z","#);
    }

    #[test]
    fn decimals_are_rounded_to_a_millionth() {
        let mut row = Row::default();
        row.cells([0.0, 0.05, 1.999_999_9, 78.974, 1e-6, 3e12].map(Some), Row::decimal);
        assert_eq!(row.0, "0,0.05,2,78.974,0.000001,3000000000000,");
    }
}
