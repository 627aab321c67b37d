//! The lines that Slurm's `seff` prints, for scripts that parse them.

use std::io::{self, Write};

use jobgauge_model::{Bytes, Job, MemBasis, Seconds, State, Text};

use crate::text::harmless;

pub fn write<'a>(out: &mut dyn Write, jobs: impl Iterator<Item = &'a Job>) -> io::Result<()> {
    for (position, job) in jobs.enumerate() {
        if position > 0 {
            writeln!(out)?;
        }
        write_identity(out, job)?;
        match job.state {
            State::Pending => {
                writeln!(out, "Efficiency not available for jobs in the PENDING state.")?
            }
            _ => write_efficiency(out, job)?,
        }
    }
    Ok(())
}

fn write_identity(out: &mut dyn Write, job: &Job) -> io::Result<()> {
    let name = |text: &Option<Text>| harmless(text.as_deref().unwrap_or("unknown")).into_owned();
    let id = harmless(&job.id);
    match job.raw_id {
        Some(number) => writeln!(out, "Job ID: {number}")?,
        None => writeln!(out, "Job ID: {id}")?,
    }
    if job.array.is_some() {
        writeln!(out, "Array Job ID: {id}")?;
    }
    writeln!(out, "Cluster: {}", name(&job.cluster))?;
    writeln!(out, "User/Group: {}/{}", name(&job.user), name(&job.group))?;
    let state = job.state.id().to_uppercase().replace('-', "_");
    let exit_code = match (job.ending.exit_code.unwrap_or(0), job.ending.step_signal) {
        // seff shows the 128 that sacct takes off.
        (code, Some(signal)) if code == i32::from(signal) => code + 128,
        (code, _) => code,
    };
    match job.state {
        State::Pending | State::Running => writeln!(out, "State: {state}")?,
        _ => writeln!(out, "State: {state} (exit code {exit_code})")?,
    }
    match counts(job) {
        (_, 1) => writeln!(out, "Cores: 1"),
        (nodes, cpus) => writeln!(out, "Nodes: {nodes}\nCores per node: {}", cpus / nodes),
    }
}

fn write_efficiency(out: &mut dyn Write, job: &Job) -> io::Result<()> {
    let (nodes, cpus) = counts(job);
    let whole = |span: Option<Seconds>| Seconds(span.unwrap_or_default().0.round());
    let (cpu, wall) = (whole(job.used.cpu), whole(job.elapsed));
    let core_wall = wall * f64::from(cpus);
    let percent = |share: f64| if share.is_finite() { share * 100.0 } else { 0.0 };
    writeln!(out, "CPU Utilized: {}", clock(cpu))?;
    writeln!(
        out,
        "CPU Efficiency: {:.2}% of {} core-walltime",
        percent(cpu / core_wall),
        clock(core_wall)
    )?;
    writeln!(out, "Job Wall-clock time: {}", clock(wall))?;

    let (peak, request) =
        (job.used.mem_peak.unwrap_or_default(), job.allocated.mem.unwrap_or_default());
    writeln!(out, "Memory Utilized: {}", size(peak))?;
    write!(out, "Memory Efficiency: {:.2}% of {}", percent(peak / request), size(request))?;
    match job.request.mem_basis {
        _ if nodes == 1 && job.request.tasks <= Some(1) => writeln!(out)?,
        Some(MemBasis::Cpu) => writeln!(out, " ({}/core)", size(request.share(cpus)))?,
        _ => writeln!(out, " ({}/node)", size(request.share(nodes)))?,
    }

    // seff's lines have no way to say "unknown", so the zeros that stand for it are named.
    let figures = [
        ("cores", job.allocated.cpus.is_some()),
        ("CPU time", job.used.cpu.is_some()),
        ("run time", job.elapsed.is_some()),
        ("memory used", job.used.mem_peak.is_some()),
        ("memory requested", job.allocated.mem.is_some()),
    ];
    let unknown: Vec<_> =
        figures.iter().filter(|(_, known)| !known).map(|(name, _)| *name).collect();
    if !unknown.is_empty() {
        writeln!(
            out,
            "WARNING: Not on record, so shown as a placeholder: {}.",
            unknown.join(", ")
        )?;
    }
    if job.state == State::Running {
        writeln!(out, "WARNING: Efficiency statistics may be misleading for RUNNING jobs.")?;
    }
    Ok(())
}

fn counts(job: &Job) -> (u32, u32) {
    (job.allocated.nodes.unwrap_or(1).max(1), job.allocated.cpus.unwrap_or(1).max(1))
}

fn clock(span: Seconds) -> String {
    match span.hms() {
        (hours @ ..24, minutes, seconds) => format!("{hours:02}:{minutes:02}:{seconds:02}"),
        (hours, minutes, seconds) => {
            format!("{}-{:02}:{minutes:02}:{seconds:02}", hours / 24, hours % 24)
        }
    }
}

/// Binary, though seff calls them KB, MB and GB.
fn size(size: Bytes) -> String {
    let power = size.0.checked_ilog2().map_or(2, |bits| (bits / 10).max(1));
    let prefix = char::from(b"KMGTPE"[power as usize - 1]);
    format!("{:.2} {prefix}B", size / Bytes(1 << (10 * power)))
}

#[test]
fn units_as_seff_writes_them() {
    assert_eq!(
        [0, 371_331_072, 48 << 30].map(|n| size(Bytes(n))),
        ["0.00 MB", "354.13 MB", "48.00 GB"]
    );
    assert_eq!([79.0, 93_784.0].map(|s| clock(Seconds(s))), ["00:01:19", "1-02:03:04"]);
}
