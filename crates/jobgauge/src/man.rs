//! `jobgauge man`: a manual page for each command, from the text of its `--help`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write them to, such as ~/.local/share/man/man1
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn main(args: &Args, cli: Command) -> Result<(), String> {
    let mut cli = cli.disable_help_subcommand(true);
    cli.build();
    fs::create_dir_all(&args.folder)
        .and_then(|()| write_pages(&cli, &args.folder))
        .map_err(|error| format!("cannot write to {}: {error}", args.folder.display()))
}

fn write_pages(command: &Command, folder: &Path) -> io::Result<()> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    fs::write(folder.join(format!("{name}.1")), page(name, command)?)?;
    let mut shown = command.get_subcommands().filter(|command| !command.is_hide_set());
    shown.try_for_each(|command| write_pages(command, folder))
}

fn page(name: &str, command: &Command) -> io::Result<Vec<u8>> {
    // clap_mangen's own synopsis lists every flag, and it would fill the examples like prose.
    let usage = command.clone().render_usage().to_string().replacen("Usage:", "", 1);
    let man = Man::new(command.clone().override_usage(usage).after_help(None))
        .title(name.to_uppercase())
        // An empty argument would be left out, and the later ones take its place.
        .date(r#""""#)
        .source(concat!("jobgauge ", env!("CARGO_PKG_VERSION")));
    // No hyphenation, which would break paths and flags.
    let mut page = b".nr HY 0\n".to_vec();
    man.render(&mut page)?;
    let mut rest = Roff::new();
    if let Some(examples) = command.get_after_help() {
        add_examples(&mut rest, &examples.to_string());
    }
    if name == "jobgauge" {
        add_table(&mut rest, "EXIT STATUS", EXIT_STATUS);
        add_table(&mut rest, "FILES", FILES);
    } else {
        rest.control("SH", ["SEE ALSO"]).text([bold("jobgauge"), roman("(1)")]);
    }
    rest.to_writer(&mut page)?;
    Ok(page)
}

fn add_examples(page: &mut Roff, examples: &str) {
    page.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in examples.lines().skip_while(|line| *line == "Examples:") {
        page.text([roman(line.strip_prefix("  ").unwrap_or(line))]);
    }
    page.control("fi", []);
}

fn add_table(page: &mut Roff, title: &str, rows: &[(&str, &str)]) {
    page.control("SH", [title]);
    for &(term, meaning) in rows {
        page.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
}

const EXIT_STATUS: &[(&str, &str)] = &[
    ("0", "Done, whatever the verdict."),
    ("1", "check, submit or doctor found an error, or notify could not deliver."),
    ("2", "Bad usage, or nothing readable."),
    (
        "125, 126, 127",
        "Of run: its own error; the command could not be started; it was not found. Otherwise run \
         exits as its command did, as does submit --wait.",
    ),
];

const FILES: &[(&str, &str)] = &[
    ("~/.config/jobgauge/config.toml", "Your configuration."),
    ("/etc/jobgauge/config.toml", "The site's, which is read if you have none."),
    ("~/.config/jobgauge/token", "Your token for the site's server."),
    ("/usr/share/doc/jobgauge", "The whole manual, where a package was installed."),
];
