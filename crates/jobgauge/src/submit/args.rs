//! The flags of `submit`.

use std::path::PathBuf;

use clap::{ValueEnum, value_parser};
use jobgauge_model::{Bytes, Resources, Seconds};
use jobgauge_schedulers::{Array, Mail, Options};

use super::template::Kind;
use crate::options::{Format, Site, time_limit};

#[derive(clap::Args)]
#[command(override_usage = "jobgauge submit [OPTIONS] [SCRIPT [ARG]...] [-- NATIVE-OPTION...]
       jobgauge submit [OPTIONS] -- COMMAND [ARG]...")]
pub struct Args {
    /// A job script and its arguments; with none, or -, the script is read from standard input
    #[arg(value_name = "SCRIPT")]
    pub words: Vec<String>,

    /// A command to run as the job or, if they start with a dash, the scheduler's own options
    #[arg(value_name = "COMMAND", last = true)]
    pub rest: Vec<String>,

    /// Print the scheduler's command, and submit nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Submit without `jobgauge check`, whose errors would stop it
    #[arg(long, alias = "force")]
    pub no_check: bool,

    /// Run the job under `jobgauge run`: its verdict ends its output, and its recording is kept
    #[arg(long)]
    pub measure: bool,

    /// Wait for its end, give the verdict on stderr, and exit as the job did
    #[arg(short, long)]
    pub wait: bool,

    /// With --wait, write the verdict here and not to stderr
    #[arg(long, value_name = "FILE", requires = "wait")]
    pub report: Option<PathBuf>,

    /// With --wait, how to show the verdict
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    /// Draw with ASCII only [default: unless the locale is UTF-8]
    #[arg(long)]
    pub ascii: bool,

    /// A shell, or the command, on a node and at this terminal
    #[arg(short = 'I', long, conflicts_with_all = ["wait", "measure", "array", "output", "error"])]
    pub interactive: bool,

    /// Print a commented starter script for this site, and submit nothing
    #[arg(long, value_enum, value_name = "KIND", conflicts_with_all = ["words", "rest", "wait", "interactive"])]
    pub template: Option<Kind>,

    #[command(flatten)]
    pub site: Site,

    #[command(flatten)]
    pub size: Size,

    #[command(flatten)]
    pub job: Job,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Resources, for the whole job; they override the script's")]
pub struct Size {
    /// Cores (slots), over all nodes
    #[arg(short, long, alias = "cores", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    cpus: Option<u32>,

    /// Nodes, which get equal shares
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    nodes: Option<u32>,

    /// MPI ranks [default: one on one node, and one a core on several]
    #[arg(long, alias = "ntasks", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    tasks: Option<u32>,

    /// Memory, such as 16G
    #[arg(long, alias = "memory", value_name = "SIZE", value_parser = size)]
    mem: Option<Bytes>,

    /// The time limit, such as 12h or 1-12:00:00
    #[arg(short, long, value_name = "DURATION", value_parser = time_limit)]
    time: Option<Seconds>,

    /// GPUs
    #[arg(long, value_name = "N")]
    gpus: Option<u32>,

    /// The GPUs' model, such as a100
    #[arg(long, alias = "gpu-type", value_name = "MODEL", value_parser = plain)]
    gpu_model: Option<String>,

    /// The CPUs' model, as `jobgauge nodes` names it
    #[arg(long, alias = "cpu-type", value_name = "MODEL", value_parser = plain)]
    cpu_model: Option<String>,

    /// Local disk space on each node
    #[arg(long, value_name = "SIZE", value_parser = size)]
    scratch: Option<Bytes>,

    /// A feature that the nodes must have, as `jobgauge nodes` lists it; repeatable
    #[arg(long, alias = "constraint", value_name = "NAME[=VALUE]", value_delimiter = ',', value_parser = plain)]
    feature: Vec<String>,

    /// Grid Engine's parallel environment [default: the script's, or one that fits]
    #[arg(long, value_name = "NAME", value_parser = plain)]
    pe: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The job")]
pub struct Job {
    /// Its name
    #[arg(long, alias = "job-name")]
    name: Option<String>,

    /// The project (account) to charge
    #[arg(long, visible_alias = "account")]
    project: Option<String>,

    /// The queue (partition)
    #[arg(short, long, visible_alias = "partition")]
    queue: Option<String>,

    /// The file for its output, and for its errors unless they have their own; %j is its id
    #[arg(short, long, value_name = "FILE")]
    output: Option<String>,

    /// The file for its errors
    #[arg(short, long, value_name = "FILE")]
    error: Option<String>,

    /// Send mail to this address
    #[arg(long, value_name = "ADDRESS")]
    mail: Option<String>,

    /// When to send mail [default with --mail: end,fail]
    #[arg(long, value_enum, value_name = "EVENTS", value_delimiter = ',')]
    mail_on: Vec<Event>,

    /// Give it this variable, with this value or the present one; repeatable
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = variable)]
    env: Vec<(String, Option<String>)>,

    /// Give it all present variables, as a bare command always gets
    #[arg(long)]
    env_all: bool,

    /// Its tasks: 1-100, 0-98:2, or 1-100%5 for five at a time
    #[arg(long, value_name = "TASKS")]
    array: Option<Array>,

    /// Start when these jobs have ended: ids, or names of your jobs in which * is any text
    #[arg(long, value_name = "JOBS", value_delimiter = ',')]
    pub after: Vec<String>,

    /// Start when these jobs have succeeded; not on Grid Engine
    #[arg(long, value_name = "JOBS", value_delimiter = ',')]
    pub after_ok: Vec<String>,

    /// The scheduler's own options, such as --native='-l ib=true'; repeatable
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    native: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Event {
    Begin,
    End,
    Fail,
}

impl Args {
    /// All but the dependencies, which have to be looked up.
    pub fn options(&self) -> Result<Options, String> {
        let (size, job) = (&self.size, &self.job);
        let events =
            if job.mail_on.is_empty() { &[Event::End, Event::Fail] } else { &*job.mail_on };
        let mail = (job.mail.is_some() || !job.mail_on.is_empty()).then(|| Mail {
            address: job.mail.clone(),
            at_begin: events.contains(&Event::Begin),
            at_end: events.contains(&Event::End),
            at_failure: events.contains(&Event::Fail),
        });
        let mut native = Vec::new();
        for text in &job.native {
            native.extend(shlex::split(text).ok_or("--native has a quote that is not closed")?);
        }
        native.extend(self.rest.iter().filter(|_| self.ends_with_options()).cloned());
        let Size { nodes, cpus, gpus, mem, time: time_limit, .. } = *size;
        Ok(Options {
            resources: Resources { nodes, cpus, gpus, mem, time_limit },
            tasks: size.tasks,
            parallel_env: size.pe.clone(),
            features: size.feature.clone(),
            cpu_model: size.cpu_model.clone(),
            gpu_model: size.gpu_model.clone(),
            scratch: size.scratch,
            name: job.name.clone(),
            project: job.project.clone(),
            queue: job.queue.clone(),
            output: job.output.clone(),
            error: job.error.clone(),
            mail,
            env: job.env.clone(),
            exports_all: job.env_all,
            array: job.array.clone(),
            native,
            ..Options::default()
        })
    }

    /// The script or the program, and its arguments.
    pub fn work_words(&self) -> Vec<String> {
        let rest = self.rest.iter().filter(|_| !self.ends_with_options());
        self.words.iter().chain(rest).cloned().collect()
    }

    fn ends_with_options(&self) -> bool {
        self.rest.first().is_some_and(|word| word.starts_with('-'))
    }
}

/// To Slurm, 0 means all that there is.
fn size(text: &str) -> Result<Bytes, String> {
    let size = text.parse::<Bytes>().map_err(|error| error.to_string())?;
    size.nonzero().ok_or_else(|| "it must be more than 0".into())
}

/// It goes into a list, to which it must not be able to add.
fn plain(text: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-=*|".contains(c);
    match text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(is_plain) {
        true => Ok(text.into()),
        false => Err("expected letters, digits and ._-=*| only; --native takes anything else"),
    }
}

fn variable(text: &str) -> Result<(String, Option<String>), &'static str> {
    let (name, value) = text.split_once('=').map_or((text, None), |(name, it)| (name, Some(it)));
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name.into(), value.map(String::from))).ok_or("expected NAME or NAME=VALUE")
}
