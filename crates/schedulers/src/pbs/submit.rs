//! A submission as `qsub`, and `qdel`.

use jobgauge_model::{MemBasis, Text};

use super::ask::installed_dialect;
use super::attributes::spell_size;
use super::job_id::JobId;
use super::layout::{Group, NODES, SELECT, Syntax};
use super::{Dialect, Pbs};
use crate::Host;
use crate::control::{
    Array, Dependency, Invocation, JobRef, Options, Part, Shape, Submission, Submit, Unsupported,
    Work, qsub, quoted,
};
use crate::host::read_file;

const TO_THE_FOLDER: &str = "cd \"${PBS_O_WORKDIR:-.}\" || exit\n";
/// Torque has no step, so such tasks are listed; this keeps the list within one argument.
const MOST_LISTED_TASKS: usize = 10_000;

impl Submit for Pbs {
    fn submission(&self, submission: &Submission, host: &Host) -> Result<Invocation, Unsupported> {
        let options = &submission.options;
        let as_worded = submission.wording.chunks.map_or(Dialect::Torque, |_| Dialect::Pro);
        let dialect = installed_dialect(host).unwrap_or(as_worded);
        let is_pro = dialect == Dialect::Pro;
        let mut native = submission.invocation(["qsub"; 2], TO_THE_FOLDER);
        if submission.is_interactive() {
            native.arg("-I");
        }
        native.option("-N", submission.name());
        // To Torque, `-P` names a user to submit for.
        native.option(if is_pro { "-P" } else { "-A" }, options.project.as_ref());
        native.option("-q", options.queue.as_ref());
        native.option("-l", resource_list(submission, dialect)?);
        if let Some(array) = &options.array {
            native.option(if is_pro { "-J" } else { "-t" }, Some(tasks(array, dialect)?));
        }
        native.option("-W", dependencies(options, dialect)?);
        let known: &[_] = if is_pro { &[('a', "^array_index^")] } else { &[('j', "$PBS_JOBID")] };
        qsub::add_streams(&mut native, options, known, "oe")?;
        qsub::add_mail(&mut native, options);
        if submission.exports_all() {
            native.arg("-V");
        }
        let variables = native.variable_list(&options.env);
        native.option("-v", variables);
        native.option("-S", submission.shell());
        native.args.extend(options.native.clone());
        add_work(&mut native, &submission.work, dialect, host)?;
        Ok(native)
    }

    fn new_id(&self, printed: &str) -> Option<Text> {
        printed.lines().rev().find_map(|line| Some(JobId::parse(line.trim())?.short))
    }

    /// Only PBS Pro takes a range of tasks in an id; both take them one by one.
    fn cancellation(&self, jobs: &[JobRef], host: &Host) -> Invocation {
        let args = match installed_dialect(host) {
            Some(Dialect::Pro) => jobs.iter().map(id).collect(),
            _ => jobs.iter().flat_map(JobRef::one_by_one).map(|job| id(&job)).collect(),
        };
        Invocation { args, ..Invocation::new("qdel") }
    }
}

fn add_work(
    native: &mut Invocation,
    work: &Work,
    dialect: Dialect,
    host: &Host,
) -> Result<(), Unsupported> {
    match (work, dialect) {
        (Work::File { path, args }, _) => {
            // Torque splits them at spaces.
            let is_split = args.iter().any(|word| quoted(word) != *word);
            if !args.is_empty() && (dialect == Dialect::Pro || is_split) {
                return Err(Unsupported(
                    "this PBS cannot pass such arguments to a script; use --env NAME=VALUE".into(),
                ));
            }
            native.option("-F", Some(args.join(" ")).filter(|args| !args.is_empty()));
            native.script(path);
        }
        (Work::Interactive(words), _) if words.is_empty() => {}
        (Work::Interactive(words), Dialect::Pro) => {
            native.arg("--");
            native.args.extend(words.clone());
        }
        (Work::Interactive(words), Dialect::Torque) => {
            let words: Vec<_> = words.iter().map(|word| quoted(word)).collect();
            native.option("-x", Some(words.join(" ")));
        }
        (Work::Text(_) | Work::Command(_), _) if is_slurms_wrapper(host) => {
            native.arg("/dev/stdin")
        }
        (Work::Text(_) | Work::Command(_), _) => {}
    }
    Ok(())
}

/// That `qsub`, a Perl script, reads a script only from a file.
fn is_slurms_wrapper(host: &Host) -> bool {
    let text = host.find("qsub").and_then(|path| read_file(path).ok());
    text.is_some_and(|text| text.contains("\nuse Slurm "))
}

/// All in one `-l`, in the script's syntax: PBS Pro refuses a mix of `nodes` and `select`.
fn resource_list(submission: &Submission, dialect: Dialect) -> Result<Option<String>, Unsupported> {
    let (options, wording, shape) = (&submission.options, &submission.wording, submission.shape()?);
    let written = |syntax: &'static Syntax| Some((syntax, Some(submission.written(syntax.name)?)));
    let count = ["procs", "ncpus"].into_iter().find(|name| submission.written(name).is_some());
    let usual = if dialect == Dialect::Pro && count.is_none() { &SELECT } else { &NODES };
    let (syntax, written) = written(&NODES).or(written(&SELECT)).unwrap_or((usual, None));
    let is_select = *syntax == SELECT;
    let (changed, mut list) = (unit_parts(submission, syntax, shape), Vec::new());
    // A Torque site may refuse a job that has no `nodes` at all.
    let has_no_script = matches!(submission.work, Work::Command(_) | Work::Interactive(_));
    let is_only_cores =
        written.is_none() && changed.is_empty() && options.resources.nodes.is_none();
    if let Some(name) = count.filter(|_| is_only_cores) {
        // A layout would be asked for on top of that count.
        list.extend(options.resizes().then(|| format!("{name}={}", shape.cpus)));
    } else if options.resizes() || !changed.is_empty() || (has_no_script && !is_select) {
        list.push(layout(syntax, written.unwrap_or_default(), shape, changed)?);
    }
    if is_select && options.resources.nodes > Some(1) {
        let parts = submission.written("place").into_iter().flat_map(|place| place.split(':'));
        let kept = parts.filter(|part| !["free", "pack", "scatter", "vscatter"].contains(part));
        list.push(["place=scatter"].into_iter().chain(kept).collect::<Vec<_>>().join(":"));
    }
    if !is_select {
        let is_per_cpu = wording.mem_basis == Some(MemBasis::Cpu);
        let mem =
            options.resources.mem.map(|mem| mem.share(if is_per_cpu { shape.cpus } else { 1 }));
        let resource = wording.mem_resource.unwrap_or("mem");
        list.extend(mem.map(|mem| format!("{resource}={}", spell_size(mem))));
        list.extend(options.scratch.map(|size| format!("file={}", spell_size(size))));
        list.extend(options.features.iter().filter(|feature| feature.contains('=')).cloned());
    }
    list.extend(
        options.resources.time_limit.map(|limit| format!("walltime={}", limit.for_directive())),
    );
    Ok((!list.is_empty()).then(|| list.join(",")))
}

/// What the options change in each node or chunk, apart from its cores.
fn unit_parts(submission: &Submission, syntax: &Syntax, shape: Shape) -> Vec<String> {
    let (options, mut parts) = (&submission.options, Vec::new());
    let gpus = shape.gpus.filter(|_| options.changes_gpus());
    let gpus = gpus.map(|gpus| format!("{}={}", syntax.gpus, gpus / shape.nodes));
    if *syntax == NODES {
        let properties = options.features.iter().filter(|feature| !feature.contains('='));
        let properties = properties.chain(&options.cpu_model).chain(&options.gpu_model);
        return gpus.into_iter().chain(properties.cloned()).collect();
    }
    if options.resizes() && (shape.tasks > 1 || submission.wording.tasks.is_some()) {
        parts.push(format!("mpiprocs={}", shape.tasks / shape.nodes));
        parts.push(format!("ompthreads={}", shape.cpus / shape.tasks));
    }
    parts.extend(
        options.resources.mem.map(|mem| format!("mem={}", spell_size(mem.share(shape.nodes)))),
    );
    parts.extend(gpus);
    parts.extend(options.cpu_model.as_ref().map(|model| format!("cpu_type={model}")));
    parts.extend(options.gpu_model.as_ref().map(|model| format!("gpu_type={model}")));
    parts.extend(options.scratch.map(|size| format!("scratch_local={}", spell_size(size))));
    parts.extend(options.features.iter().map(|feature| match feature.contains('=') {
        true => feature.clone(),
        false => format!("{feature}=True"),
    }));
    parts
}

/// It replaces the script's whole statement, so the parts that stay are repeated.
fn layout(
    syntax: &Syntax,
    written: &str,
    shape: Shape,
    changed: Vec<String>,
) -> Result<String, Unsupported> {
    // Torque's `#excl` and the like.
    let (written, sharing) = written.split_at(written.find('#').unwrap_or(written.len()));
    let mut old = Group(written).parts().filter(|part| !part.is_empty()).peekable();
    let has_count = old.next_if(|count| count.parse::<u32>().is_ok()).is_some();
    let names_hosts = *syntax == NODES && !has_count && old.peek().is_some();
    if written.contains('+') || names_hosts {
        return Err(Unsupported(format!(
            "the script's {}={written} cannot be changed by an option; edit that line",
            syntax.name
        )));
    }
    let mut parts = vec![format!("{}={}", syntax.cpus, shape.cpus / shape.nodes)];
    parts.extend(changed);
    let name = |part: &str| part.split('=').next().map(String::from);
    let set: Vec<_> = parts.iter().map(|part| name(part)).collect();
    parts.extend(old.filter(|part| !set.contains(&name(part))).map(String::from));
    Ok(format!("{}={}:{}{sharing}", syntax.name, shape.nodes, parts.join(":")))
}

fn tasks(array: &Array, dialect: Dialect) -> Result<String, Unsupported> {
    let refusal = |why: &str| Err(Unsupported(why.into()));
    let tasks = match (dialect, array.only_range()) {
        (Dialect::Pro, None) => return refusal("PBS Pro takes one range of tasks, not a list"),
        // A range must span two numbers, of which its step can leave one.
        (Dialect::Pro, Some(range)) if range.first == range.last => {
            format!("{range}-{}:2", range.last + 1)
        }
        (Dialect::Pro, Some(range)) => range.to_string(),
        (Dialect::Torque, _) => {
            let mut list = Vec::new();
            for range in &array.ranges {
                match range.step {
                    1 => list.push(range.to_string()),
                    _ => list.extend(range.tasks().map(|task| task.to_string())),
                }
                if list.len() > MOST_LISTED_TASKS {
                    return refusal("Torque has no step, and these are too many tasks to list");
                }
            }
            list.join(",")
        }
    };
    Ok(tasks + &array.limit_suffix())
}

fn dependencies(options: &Options, dialect: Dialect) -> Result<Option<String>, Unsupported> {
    let mut list = Vec::new();
    for (kind, jobs) in [("afterany", &options.after), ("afterok", &options.after_ok)] {
        let jobs = jobs.iter().map(Dependency::job).collect::<Result<Vec<_>, _>>()?;
        let (arrays, others): (Vec<_>, Vec<_>) = (jobs.into_iter().flat_map(JobRef::one_by_one))
            .partition(|job| dialect == Dialect::Torque && job.part == Part::WholeArray);
        for (suffix, jobs) in [("", others), ("array", arrays)] {
            let ids: Vec<_> = jobs.iter().map(id).collect();
            list.extend((!ids.is_empty()).then(|| format!("{kind}{suffix}:{}", ids.join(":"))));
        }
    }
    Ok((!list.is_empty()).then(|| format!("depend={}", list.join(","))))
}

pub fn id(job: &JobRef) -> String {
    let JobRef { number, part, suffix } = job;
    match part {
        Part::Whole => format!("{number}{suffix}"),
        Part::WholeArray => format!("{number}[]{suffix}"),
        Part::Tasks(range) => format!("{number}[{range}]{suffix}"),
    }
}
