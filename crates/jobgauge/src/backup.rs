//! `jobgauge backup`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::ProgressBar;
use jobgauge_model::count;
use jobgauge_store::{Backup, DamagedFile, Part, back_up};

use crate::data_folder::DataAndConfig;

#[derive(clap::Args)]
pub struct Args {
    /// A new folder, or an earlier backup to replace. To restore it, copy it to where the data
    /// folder was
    destination: PathBuf,

    #[command(flatten)]
    site: DataAndConfig,
}

/// Ends with status 1 if the data folder has damaged files.
pub fn main(args: &Args) -> Result<ExitCode, String> {
    let (folder, config) = args.site.load()?;
    let engines = jobgauge_monitor::engines(&config).map_err(|error| error.to_string())?;
    let spinner = ProgressBar::new_spinner();
    let tell = |what: &str| spinner.set_message(format!("Copying {what}"));
    let backup = back_up(&folder, &engines, &args.destination, &tell);
    spinner.finish_and_clear();
    let backup = backup.map_err(|error| error.to_string())?;
    let _ = writeln!(io::stdout(), "{}", summary(&backup, &args.destination));
    let warnings = backup.elsewhere.iter().map(|part| left_out(*part).into());
    for warning in warnings.chain(backup.damaged.iter().map(damage)) {
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
    Ok(ExitCode::from(u8::from(!backup.damaged.is_empty())))
}

fn summary(backup: &Backup, destination: &Path) -> String {
    let catalogue = if backup.has_catalogue { "the catalogue, " } else { "" };
    let (archives, days) = (count(backup.archives, "archive"), count(backup.days, "day"));
    let unchanged = match backup.unchanged {
        0 => String::new(),
        files => format!(" {} had not changed.", count(files, "file")),
    };
    format!(
        "Backed up {catalogue}{archives} and {days} of samples to {}, and verified the copy.{unchanged}",
        destination.display()
    )
}

fn left_out(part: Part) -> &'static str {
    match part {
        Part::Catalogue => {
            "the catalogue is in PostgreSQL and not in this backup; run pg_dump before each backup"
        }
        Part::Archives => {
            "the archives are in S3 and not in this backup; copy the bucket after each backup"
        }
        Part::Samples => {
            "the samples are in VictoriaMetrics and not in this backup; run vmbackup after each backup"
        }
    }
}

fn damage(DamagedFile { name, cause, sound_copy }: &DamagedFile) -> String {
    let sound = sound_copy.as_ref().map(|path| format!("; a sound copy is {}", path.display()));
    format!("{name} is damaged, and was copied as it is ({cause}){}", sound.unwrap_or_default())
}
