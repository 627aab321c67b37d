//! `jobgauge init`

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jobgauge_site::follow::{Probed, probe};
use jobgauge_site::{Described, FollowConfig, draft};

use crate::console::{complain, print_line, unless_closed};
use crate::host::this_host;
use crate::options::Site;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write [default: the one that --config names if it is not there yet, or else
    /// standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Replace the file if it exists
    #[arg(long, requires = "output")]
    force: bool,

    #[command(flatten)]
    site: Site,
}

pub fn main(Args { output, force, site }: &Args) -> Result<(), String> {
    let missing = site.file().filter(|path| !path.exists());
    let output = output.as_deref().or(missing).filter(|path| *path != Path::new("-"));
    if let Some(path) = output.filter(|path| !force && path.exists()) {
        return Err(format!("{} exists; give --force to replace it", path.display()));
    }
    let config =
        if missing.is_some() { site.with_flags(Default::default()) } else { site.config()? };
    let clusters: Vec<_> =
        probe(&config, &this_host(&config)).into_iter().filter_map(describe).collect();
    if clusters.is_empty() {
        complain("no scheduler answered, so the file holds only suggestions");
    }
    let text = draft(&clusters);
    let Some(path) = output else { return unless_closed(io::stdout().write_all(text.as_bytes())) };
    write(path, &text, *force).map_err(|error| format!("{}: {error}", path.display()))?;
    print_line(format_args!("Wrote {path:?}. Check it with: jobgauge doctor --config {path:?}"))
}

fn describe(Probed { scheduler, table, answers, .. }: Probed) -> Option<Described> {
    let tell = |error| complain(&format!("{}: {error}", scheduler.id()));
    let answers = answers.map_err(tell).ok()?;
    Some(Described {
        scheduler,
        table: FollowConfig { cluster: Some(answers.cluster), ..table },
        nodes: answers.nodes.map_err(tell).unwrap_or_default(),
        partitions: answers.survey.map_err(tell).unwrap_or_default().partitions,
    })
}

fn write(path: &Path, text: &str, may_replace: bool) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = if may_replace { File::create(path) } else { File::create_new(path) }?;
    file.write_all(text.as_bytes())
}
