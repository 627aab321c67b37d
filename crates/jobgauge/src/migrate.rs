//! `jobgauge migrate`

use std::io::{self, Write};

use indicatif::ProgressBar;
use jobgauge_model::count;
use jobgauge_store::{Moved, Part, move_next_part};

use crate::data_folder::{DataAndConfig, must_exist};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    site: DataAndConfig,

    /// Go on if VictoriaMetrics does not keep some samples, such as those beyond its retention
    #[arg(long)]
    accept_loss: bool,
}

pub fn main(args: &Args) -> Result<(), String> {
    let (folder, config) = args.site.load()?;
    let engines = jobgauge_monitor::engines(&config).map_err(|error| error.to_string())?;
    if Part::ALL.iter().all(|part| engines.of(*part).is_none()) {
        return Err("the configuration names no engine; set catalogue, samples or archives in \
                    its [storage] table"
            .into());
    }
    must_exist(&folder)?;
    let mut last = "Nothing is left to move. The site's data is where this configuration says.";
    loop {
        let spinner = ProgressBar::new_spinner();
        let tell = |what: &str| spinner.set_message(format!("Copying {what}"));
        let moved = move_next_part(&folder, &engines, args.accept_loss, &tell);
        spinner.finish_and_clear();
        let Some(moved) = moved.map_err(|error| error.to_string())? else { break };
        let _ = writeln!(io::stdout(), "{}", sentence(&moved));
        last = "Start `jobgauge serve` with this configuration. Remove the originals once it runs.";
    }
    let _ = writeln!(io::stdout(), "{last}");
    Ok(())
}

fn sentence(moved: &Moved) -> String {
    let what = match moved.part {
        Part::Catalogue => "row",
        Part::Archives => "archive",
        Part::Samples => "sample",
    };
    let but = if moved.lost > 0 {
        format!(", but for {} that it lacks", moved.lost)
    } else {
        String::new()
    };
    let (copied, original) = (count(moved.count, what), moved.original.display());
    format!(
        "Copied {copied} to {} and verified the copy{but}. The original is {original}.",
        moved.engine
    )
}
