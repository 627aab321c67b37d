//! The flags that several commands share.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use jobgauge_model::{Bytes, Resources, Scheduler, Seconds};
use jobgauge_site::Config;

/// The flags of `report` and `run`.
#[derive(Args)]
pub struct Shared {
    /// How to show the verdict
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    /// Draw with ASCII only [default: unless the locale is UTF-8]
    #[arg(long)]
    pub ascii: bool,

    /// Also show on which cores each rank and thread of a job ran
    #[arg(long)]
    pub map: bool,

    #[command(flatten)]
    pub site: Site,

    #[command(flatten)]
    allocation: Allocation,
}

#[derive(Args)]
pub struct Allocation {
    /// The cores that it was given
    #[arg(long, value_name = "N", help_heading = ALLOCATION, value_parser = clap::value_parser!(u32).range(1..))]
    cpus: Option<u32>,

    /// Its memory, such as 16G
    #[arg(long, value_name = "SIZE", help_heading = ALLOCATION)]
    mem: Option<Bytes>,

    /// Its time limit, such as 12h or 1-12:00:00
    #[arg(long, value_name = "DURATION", help_heading = ALLOCATION, value_parser = time_limit)]
    time: Option<Seconds>,

    /// Its GPUs
    #[arg(long, value_name = "N", help_heading = ALLOCATION)]
    gpus: Option<u32>,
}

/// The flags of every command that reads the configuration.
#[derive(Args)]
pub struct Site {
    /// Thresholds and limits [default: ~/.config/jobgauge/config.toml, or else
    /// /etc/jobgauge/config.toml]
    #[arg(long, value_name = "FILE", env = "JOBGAUGE_CONFIG")]
    config: Option<PathBuf>,

    /// The scheduler, where detection is not enough
    #[arg(long, value_parser = one_of(Scheduler::ALL.map(Scheduler::id), Scheduler::from_id))]
    scheduler: Option<Scheduler>,

    /// Shorter jobs are only checked for failures; 0 also judges a small test by its proportions
    /// [default: 2m, and 0 for run and its recordings]
    #[arg(long, value_name = "DURATION")]
    min_runtime: Option<Seconds>,
}

const ALLOCATION: &str = "An allocation that is not on record";

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Csv,
    Html,
    Seff,
}

/// How reports are shown.
#[derive(Clone, Copy)]
pub struct Look {
    pub format: Format,
    pub ascii: bool,
    pub map: bool,
}

/// The flags of `scale`, `compare` and `usage`, whose results have no form in seff's lines.
#[derive(Args)]
pub struct Study {
    /// How to show the result
    #[arg(long, value_enum, default_value_t)]
    pub format: StudyFormat,

    /// Draw with ASCII only [default: unless the locale is UTF-8]
    #[arg(long)]
    pub ascii: bool,

    #[command(flatten)]
    pub site: Site,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum StudyFormat {
    #[default]
    Text,
    Json,
    Csv,
    Html,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum TextOrJson {
    #[default]
    Text,
    Json,
}

impl Site {
    /// The configuration file, with the flags laid over it.
    pub fn config(&self) -> Result<Config, String> {
        Ok(self.with_flags(Config::load(self.file()).map_err(|error| error.to_string())?))
    }

    pub fn file(&self) -> Option<&Path> {
        self.config.as_deref()
    }

    pub fn changes_verdicts(&self) -> bool {
        self.min_runtime.is_some()
    }

    pub fn with_flags(&self, mut config: Config) -> Config {
        config.scheduler = self.scheduler.or(config.scheduler);
        if let Some(min_runtime) = self.min_runtime {
            config.policy.set_min_runtime(min_runtime);
        }
        config
    }
}

impl Shared {
    /// Whether a server's verdicts answer another question than these flags ask.
    pub fn changes_verdicts(&self) -> bool {
        self.site.changes_verdicts() || !self.allocation().is_empty()
    }

    pub fn look(&self) -> Look {
        Look { format: self.format, ascii: self.ascii, map: self.map }
    }

    pub fn allocation(&self) -> Resources {
        self.allocation.resources()
    }
}

impl Allocation {
    pub fn resources(&self) -> Resources {
        let (mem, time_limit) =
            (self.mem.and_then(Bytes::nonzero), self.time.and_then(Seconds::nonzero));
        Resources { nodes: None, cpus: self.cpus, gpus: self.gpus, mem, time_limit }
    }
}

/// A value that is named by one of `ids`, which `--help` then lists.
pub fn one_of<T: Clone + Send + Sync + 'static>(
    ids: impl IntoIterator<Item = &'static str>,
    find: fn(&str) -> Option<T>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(ids)
        .try_map(move |id| find(&id.to_lowercase()).ok_or("no such value"))
}

/// Whether a word has the form of a job's id: `4711`, `4711_3`, `4711[3].server`, but not `7z`.
pub fn is_job_id(word: &str) -> bool {
    let rest = word.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.[]+-".contains(c);
    rest.len() < word.len()
        && (rest.is_empty() || rest.starts_with(['_', '.', '[', '+']))
        && rest.chars().all(is_plain)
}

pub fn time_limit(text: &str) -> Result<Seconds, String> {
    if text.parse::<f64>().is_ok() {
        return Err(
            "Slurm would read minutes and the others seconds; give a unit, as in 30m".into()
        );
    }
    let limit = text.parse::<Seconds>().map_err(|error| error.to_string())?;
    let is_sensible = limit > Seconds::ZERO && limit <= Seconds::DAY * 3650.0;
    is_sensible.then_some(limit).ok_or_else(|| "it must be over 0, and 3650d at most".into())
}
