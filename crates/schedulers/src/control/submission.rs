//! A job to be submitted, in no scheduler's words.

use std::path::PathBuf;

use jobgauge_model::{Bytes, Request, Resources, base_name};

use super::{Array, Invocation, JobRef, Unsupported, quoted};

const BASH: &str = "/bin/bash";

#[derive(Clone, Debug, PartialEq)]
pub struct Submission {
    pub work: Work,
    /// The job is submitted from this folder, and starts in it where the scheduler can do that.
    /// Relative paths are taken from there. `None` is the current folder.
    pub work_dir: Option<PathBuf>,
    /// They override the script's directives.
    pub options: Options,
    /// What the script asks for. Schedulers count by the node, slot or chunk, so one figure cannot
    /// be overridden without knowing the others.
    pub stated: Resources,
    /// How the script, or else the site, words a request: its tasks, its parallel environment, its
    /// resources for memory and GPUs. The scheduler is asked for what is needed and missing.
    pub wording: Request,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    File {
        path: String,
        args: Vec<String>,
    },
    /// A script, which is handed over on standard input.
    Text(Vec<u8>),
    /// A program and its arguments. It runs in the folder, and with the environment, of the
    /// submission.
    Command(Vec<String>),
    /// A shell or, with any words, that command, at the terminal.
    Interactive(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// For the whole job. Cores and GPUs must divide evenly among the nodes.
    pub resources: Resources,
    /// MPI ranks, among which the cores are divided. Without them, one node has one task with all
    /// cores, and several nodes have a task on each core.
    pub tasks: Option<u32>,
    /// Grid Engine's. Without it, the script's or one that spreads the slots as wanted.
    pub parallel_env: Option<String>,
    /// `NAME` or `NAME=VALUE`, all of which the nodes must have.
    pub features: Vec<String>,
    pub cpu_model: Option<String>,
    pub gpu_model: Option<String>,
    /// Local disk space on each node.
    pub scratch: Option<Bytes>,
    pub name: Option<String>,
    pub project: Option<String>,
    pub queue: Option<String>,
    /// Without `error`, it takes both streams. Both may hold Slurm's placeholders, such as `%j`.
    pub output: Option<String>,
    pub error: Option<String>,
    pub mail: Option<Mail>,
    /// Each with its value, or else with the one that it has here.
    pub env: Vec<(String, Option<String>)>,
    pub exports_all: bool,
    /// For PBS and Grid Engine, which may otherwise pass over the script's first line.
    pub shell: Option<String>,
    pub array: Option<Array>,
    /// It starts when these have ended, however they did.
    pub after: Vec<Dependency>,
    /// It starts when these have succeeded.
    pub after_ok: Vec<Dependency>,
    /// The native command's own words. They come last, so they win.
    pub native: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mail {
    /// `None` leaves it to the scheduler.
    pub address: Option<String>,
    pub at_begin: bool,
    pub at_end: bool,
    pub at_failure: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dependency {
    Job(JobRef),
    /// A name or pattern. Only Grid Engine takes one; for the others, look it up in the queue.
    Named(String),
}

impl Submission {
    pub fn new(work: Work) -> Self {
        let (options, stated, wording) = Default::default();
        Self { work, work_dir: None, options, stated, wording }
    }

    pub(crate) fn is_interactive(&self) -> bool {
        matches!(self.work, Work::Interactive(_))
    }

    /// A command has no file to be named after.
    pub fn name(&self) -> Option<String> {
        let of_command = || {
            let Work::Command(words) = &self.work else { return None };
            let program = base_name(words.first()?);
            // What every scheduler takes: a letter, and at most 15 plain characters in all.
            let plain = program.chars().skip_while(|c| !c.is_ascii_alphabetic());
            let plain = plain.filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c));
            Some(plain.take(15).collect::<String>()).filter(|name| !name.is_empty())
        };
        self.options.name.clone().or_else(of_command)
    }

    /// The script's value of an option or resource, which one on the command line replaces whole.
    pub(crate) fn written(&self, name: &str) -> Option<&str> {
        let mut lines = self.wording.wording.as_deref()?.lines();
        lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='))
    }

    pub(crate) fn exports_all(&self) -> bool {
        self.options.exports_all || matches!(self.work, Work::Command(_))
    }

    pub(crate) fn shell(&self) -> Option<&str> {
        self.options.shell.as_deref().or(matches!(self.work, Work::Command(_)).then_some(BASH))
    }

    /// The native command, still without arguments. `preamble` is the lines before a bare command.
    pub(crate) fn invocation(
        &self,
        [batch, interactive]: [&'static str; 2],
        preamble: &str,
    ) -> Invocation {
        let input = match &self.work {
            Work::Text(script) => Some(script.clone()),
            Work::Command(words) => {
                let words: Vec<_> = words.iter().map(|word| quoted(word)).collect();
                Some(format!("#!{BASH}\n{preamble}exec {}\n", words.join(" ")).into())
            }
            Work::File { .. } | Work::Interactive(_) => None,
        };
        let program = if self.is_interactive() { interactive } else { batch };
        Invocation { input, folder: self.work_dir.clone(), ..Invocation::new(program) }
    }

    /// The options laid over the script's request.
    pub(crate) fn shape(&self) -> Result<Shape, Unsupported> {
        let (given, stated) = (self.options.resources, self.stated);
        let nodes = given.nodes.or(stated.nodes).unwrap_or(1).max(1);
        let old_nodes = stated.nodes.unwrap_or(1).max(1);
        // What is not overridden stays the same on each node.
        let scaled = |count: u32| count.div_ceil(old_nodes).saturating_mul(nodes);
        let old_threads = stated.cpus.zip(self.wording.tasks).and_then(|(c, t)| c.checked_div(t));
        let of_tasks = self.options.tasks.map(|n| n.saturating_mul(old_threads.unwrap_or(1)));
        let is_spread = stated.nodes.is_none()
            && (self.wording.tasks > Some(1) || self.wording.parallel_env.is_some());
        let old_cpus = stated.cpus.map(|cpus| if is_spread { cpus } else { scaled(cpus) });
        let cpus = given.cpus.or(of_tasks).or(old_cpus).unwrap_or(nodes).max(1);
        let tasks = self.options.tasks.unwrap_or(match (self.wording.tasks, old_threads) {
            (Some(tasks), _) if tasks <= old_nodes && stated.cpus > Some(tasks) => nodes,
            (Some(2..), Some(threads @ 1..)) if cpus.is_multiple_of(threads) => cpus / threads,
            (Some(2..), _) => cpus,
            _ if nodes > 1 => cpus,
            _ => 1,
        });
        let gpus = given.gpus.or(stated.gpus.map(scaled));
        let gpus = gpus.or(self.options.gpu_model.as_ref().map(|_| nodes));
        let is_changed = self.options.resizes() || self.options.changes_gpus();
        for (count, what, parts, among) in [
            (cpus, "cores", nodes, "nodes"),
            (tasks, "tasks", nodes, "nodes"),
            (cpus, "cores", tasks, "tasks"),
            (gpus.unwrap_or(0), "GPUs", nodes, "nodes"),
        ] {
            if is_changed && !count.is_multiple_of(parts) {
                return Err(Unsupported(format!(
                    "{what} are counted for the whole job, and {count} cannot be divided evenly among {parts} {among}"
                )));
            }
        }
        Ok(Shape { nodes, cpus, tasks: tasks.max(1), gpus })
    }
}

/// A whole job that divides evenly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub nodes: u32,
    pub cpus: u32,
    pub tasks: u32,
    pub gpus: Option<u32>,
}

impl Options {
    /// Whether they say anything of the number of nodes, cores or tasks.
    pub(crate) fn resizes(&self) -> bool {
        self.resources.nodes.or(self.resources.cpus).or(self.tasks).is_some()
    }

    pub(crate) fn changes_gpus(&self) -> bool {
        self.resources.gpus.is_some() || self.gpu_model.is_some()
    }
}

impl Mail {
    /// The events in a scheduler's words for the begin, the end and a failure.
    pub(crate) fn events(&self, words: [&'static str; 3]) -> Vec<&'static str> {
        let wanted = [self.at_begin, self.at_end, self.at_failure].into_iter().zip(words);
        wanted.filter_map(|(is_wanted, word)| is_wanted.then_some(word)).collect()
    }
}

impl Dependency {
    pub(crate) fn job(&self) -> Result<&JobRef, Unsupported> {
        match self {
            Self::Job(job) => JobRef::check_size([job]).map(|()| job).map_err(Unsupported),
            Self::Named(name) => Err(Unsupported(format!("{name} is no job id"))),
        }
    }
}
