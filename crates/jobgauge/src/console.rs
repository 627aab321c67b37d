//! Results for stdout, and messages for stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;

use jobgauge_model::{Skipped, count};
use jobgauge_render::text::{Terminal, harmless};

const MOST_SKIPPED_SHOWN: usize = 10;

/// Writes a whole result to stdout.
pub fn print(
    ascii: bool,
    write: impl FnOnce(&mut dyn Write, Terminal) -> io::Result<()>,
) -> Result<(), String> {
    let out = &mut BufWriter::new(io::stdout().lock());
    unless_closed(write(out, terminal(&io::stdout(), ascii)).and_then(|()| out.flush()))
}

pub fn print_line(line: impl Display) -> Result<(), String> {
    print(false, |out, _| writeln!(out, "{line}"))
}

/// A reader that stops early, such as `head`, is no error.
pub fn unless_closed(written: io::Result<()>) -> Result<(), String> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write: {error}"))
        }
        _ => Ok(()),
    }
}

pub fn terminal(to: &(impl AsFd + IsTerminal), ascii: bool) -> Terminal {
    let var = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(var).unwrap_or_default();
    let is_dumb = var("TERM").is_some_and(|term| term == "dumb");
    let measured = || terminal_size::terminal_size_of(to).map(|(width, _)| width.0.into());
    Terminal {
        width: var("COLUMNS").and_then(|n| n.parse().ok()).or_else(measured).unwrap_or(100).max(20),
        colour: to.is_terminal() && !is_dumb && var("NO_COLOR").is_none(),
        unicode: !ascii && locale.to_lowercase().replace('-', "").contains("utf8"),
    }
}

/// Messages quote files and schedulers, so they are made harmless like any other users' text.
pub fn complain(message: &str) {
    let lines: Vec<_> = message.lines().map(harmless).collect();
    // With stderr closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "jobgauge: {}", lines.join("\n"));
}

pub fn list_skipped(skipped: &[Skipped]) {
    for Skipped { source, line, reason } in skipped.iter().take(MOST_SKIPPED_SHOWN) {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        complain(&harmless(&format!("skipped {source}{line}: {reason}")));
    }
    if let more @ 1.. = skipped.len().saturating_sub(MOST_SKIPPED_SHOWN) {
        complain(&format!(
            "skipped {}; --format json lists all",
            count(more as u64, "more record")
        ));
    }
}
