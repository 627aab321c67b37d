//! Writes reports in the chosen format.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;

use jobgauge_model::Skipped;
use jobgauge_render::text::{self, Terminal};
use jobgauge_render::{csv, html, json, seff};
use jobgauge_site::Reports;

use crate::console::{terminal, unless_closed};
use crate::options::{Format, Look};

pub fn show(
    to: impl Write + AsFd + IsTerminal,
    reports: &Reports,
    skipped: &[Skipped],
    look: Look,
) -> Result<(), String> {
    let terminal = terminal(&to, look.ascii);
    let out = &mut BufWriter::with_capacity(64 << 10, to);
    let written = match look.format {
        Format::Text => write_text(out, reports, terminal, look.map),
        Format::Json => json::write(out, reports.iter(), &reports.overview(), skipped),
        Format::Csv => csv::write(out, reports.outlines()),
        Format::Seff => seff::write(out, reports.jobs()),
        Format::Html => {
            html::write(out, &reports.iter().collect::<Vec<_>>(), &reports.overview(), skipped)
        }
    };
    unless_closed(written.and_then(|()| out.flush()))
}

/// In the file or else on stderr, for the commands whose stdout is taken.
pub fn show_aside(file: Option<File>, reports: &Reports, look: Look) -> Result<(), String> {
    match file {
        Some(file) => show(file, reports, &[], look),
        None => show(io::stderr().lock(), reports, &[], look),
    }
}

/// A file that the user has named for a result.
pub fn create(path: &Path) -> Result<File, String> {
    open_to_write(path, true)
}

pub fn open_unchanged(path: &Path) -> Result<File, String> {
    open_to_write(path, false)
}

fn open_to_write(path: &Path, is_emptied: bool) -> Result<File, String> {
    let opened = File::options().write(true).create(true).truncate(is_emptied).open(path);
    opened.map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// One job gets its verdict in full, for each of its runs if it was requeued.
fn write_text(
    out: &mut dyn Write,
    reports: &Reports,
    terminal: Terminal,
    with_map: bool,
) -> io::Result<()> {
    let first = reports.jobs().next();
    if reports.jobs().any(|job| Some(&job.id) != first.map(|first| &first.id)) {
        return text::write_many(
            out,
            |position| reports.get(position),
            &reports.overview(),
            terminal,
        );
    }
    for (position, report) in reports.iter().enumerate() {
        if position > 0 {
            writeln!(out)?;
        }
        text::write_one(out, &report, terminal)?;
        if with_map {
            text::write_map(out, &report, terminal)?;
        }
    }
    Ok(())
}
