//! Counts of threads and processes, and sizes, in a script's commands, which a fix never changes.

use jobgauge_model::{Bytes, Job, Resources, Scheduler};

use super::notation;
use crate::{Command, Script, Submission, Word};

const LAUNCHERS: [&str; 6] = ["srun", "mpirun", "mpiexec", "mpiexec.hydra", "aprun", "ibrun"];
const RANKS_OR_CORES: [&str; 6] = ["-n", "-np", "--np", "--ntasks", "-c", "--cpus-per-task"];
const RANKS_PER_NODE: [&str; 5] = ["-ppn", "--ppn", "-npernode", "--npernode", "--ntasks-per-node"];
const PRINTERS: [&str; 2] = ["echo", "printf"];
const NODES: [&str; 2] = ["-N", "--nodes"];
const THREADS: [&str; 13] = [
    "-t",
    "-p",
    "-j",
    "-@",
    "-nt",
    "-ntomp",
    "-num_threads",
    "--threads",
    "--cpus",
    "--cores",
    "--jobs",
    "--runThreadN",
    "--num-threads",
];
const MOST_REMARKS: usize = 3;
const MOST_COMMANDS_BACK: usize = 500;

/// Why the script would not run as it is on the cores and nodes of `change`.
pub fn size_objection(
    script: &Script,
    job: &Job,
    change: &Resources,
    site: &Submission,
) -> Option<String> {
    let per_node = change
        .cpus
        .map(|cpus| cpus.div_ceil(change.nodes.or(job.allocated.nodes).unwrap_or(1).max(1)));
    let of_launcher = |command: &Command| {
        let (program, words) = launch(command)?;
        let over = |options: &[&str], most: Option<u32>| {
            count_in(script, words, options, |count| most.is_some_and(|most| count > most))
        };
        let count = over(&RANKS_OR_CORES, change.cpus)
            .or_else(|| over(&RANKS_PER_NODE, per_node))
            .or_else(|| over(&NODES, change.nodes))?;
        let line = script.line_number(command.span.start);
        Some(format!("Line {line} starts {program} with {count}, which would no longer fit."))
    };
    let of_threads = || stale_counts(script, job, change).into_iter().next();
    let is_strict = site.kills_oversubscribed;
    script.commands().iter().find_map(of_launcher).or_else(|| of_threads().filter(|_| is_strict))
}

/// The thread counts that are written out, and are more than the new cores.
pub fn stale_counts(script: &Script, job: &Job, change: &Resources) -> Vec<String> {
    let Some(cpus) = change.cpus else { return Vec::new() };
    let variable = match script.scheduler {
        Some(Scheduler::Slurm) => "$SLURM_CPUS_PER_TASK",
        Some(Scheduler::GridEngine) => "$NSLOTS",
        _ if job.request.chunks.is_some() => "$NCPUS",
        _ => "$PBS_NUM_PPN",
    };
    let stale = |command: &Command| {
        let assigned = command.assignments.iter().find_map(|(name, value)| {
            let count = value.text.parse::<u32>().ok().filter(|count| *count > cpus)?;
            name.to_uppercase().ends_with("THREADS").then(|| format!("{name}={count}"))
        });
        // These options mean other things to other programs, so only the old count is telling.
        let is_old =
            |count| count > cpus && [job.request.cpus, job.allocated.cpus].contains(&Some(count));
        let written =
            assigned.or_else(|| count_in(script, command.arguments(), &THREADS, is_old))?;
        let line = script.line_number(command.span.start);
        Some(format!(
            "Line {line} has {written}; write {variable} there, so that it follows the request."
        ))
    };
    script.commands().iter().filter_map(stale).take(MOST_REMARKS).collect()
}

/// The most memory that an `srun` asks for, on the nodes and cores of `new`, and where it says so.
pub fn step_memory(script: &Script, new: &Resources) -> Option<(Bytes, String)> {
    let of_step = |command: &Command| {
        let (_, words) = launch(command).filter(|(program, _)| *program == "srun")?;
        let units = [("--mem", new.nodes), ("--mem-per-cpu", new.cpus)];
        units.into_iter().find_map(|(option, count)| {
            let (size, text) = values(script, words, &[option])
                .find_map(|(_, text)| Some((notation::size(text, Scheduler::Slurm)?, text)))?;
            let line = script.line_number(command.span.start);
            let place = format!("line {line} starts srun with {option}={text}");
            Some((size.times(count.unwrap_or(1)), place))
        })
    };
    script.commands().iter().filter_map(of_step).max()
}

/// Java fills its heap before it frees any, so a heap over the new memory may get the job killed.
pub fn stale_heap(script: &Script, change: &Resources) -> Option<String> {
    let mem = change.mem?;
    script.commands().iter().find_map(|command| {
        let heap = command.words.iter().find(|word| {
            word.text.strip_prefix("-Xmx").and_then(|size| Bytes::parse(size, Bytes::BYTE))
                > Some(mem)
        })?;
        let line = script.line_number(command.span.start);
        Some(format!("Line {line} has {}; lower it to less than {mem}.", heap.text))
    })
}

/// A launcher and the words after it, also behind a wrapper such as `time` or a container's.
fn launch(command: &Command) -> Option<(&str, &[Word])> {
    let words = Some(&command.words).filter(|_| !PRINTERS.contains(&command.program()))?;
    words.iter().enumerate().find_map(|(at, word)| {
        let program = word.base_name();
        LAUNCHERS.contains(&program).then(|| (program, &words[at + 1..]))
    })
}

/// The first of these options whose count is wanted, as `-n 16`.
fn count_in(
    script: &Script,
    words: &[Word],
    options: &[&str],
    is_wanted: impl Fn(u32) -> bool,
) -> Option<String> {
    values(script, words, options).find_map(|(option, text)| {
        let count = text.parse().ok().filter(|count| is_wanted(*count))?;
        Some(format!("{option} {count}"))
    })
}

/// What follows each of these options.
fn values<'a, 'o>(
    script: &'a Script,
    words: &'a [Word],
    options: &'o [&'o str],
) -> impl Iterator<Item = (&'o str, &'a str)> {
    words.iter().enumerate().flat_map(move |(at, word)| {
        options.iter().filter_map(move |option| {
            let value = match word.text.strip_prefix(option)? {
                "" => &words.get(at + 1)?.text,
                attached => attached.trim_start_matches('='),
            };
            Some((*option, assigned(script, value, word.span.start).unwrap_or(value)))
        })
    })
}

/// What the script last set `$NAME` to before this place.
fn assigned<'a>(script: &'a Script, variable: &str, place: usize) -> Option<&'a str> {
    let name = variable.strip_prefix('$')?.trim_matches(['{', '}']);
    let commands = script.commands();
    let earlier = &commands[..commands.partition_point(|command| command.span.end <= place)];
    let nearest = earlier.iter().rev().take(MOST_COMMANDS_BACK);
    let mut assignments = nearest.flat_map(|command| command.assignments.iter().rev());
    assignments.find(|(own, _)| own == name).map(|(_, value)| value.text.as_str())
}
