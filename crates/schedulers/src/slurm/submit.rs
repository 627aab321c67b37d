//! A submission as `sbatch` or `srun`, and `scancel`.

use jobgauge_model::{Bytes, MemBasis, Seconds, Text};

use super::Slurm;
use crate::Host;
use crate::control::{
    Dependency, Invocation, JobRef, Options, Part, Shape, Submission, Submit, Unsupported, Work,
};

impl Submit for Slurm {
    fn submission(&self, submission: &Submission, host: &Host) -> Result<Invocation, Unsupported> {
        let (options, shape) = (&submission.options, submission.shape()?);
        let mut native = submission.invocation(["sbatch", "srun"], "");
        native.arg(if submission.is_interactive() { "--pty" } else { "--parsable" });
        native.long("job-name", submission.name());
        native.long("account", options.project.as_ref());
        native.long("partition", options.queue.as_ref());
        if options.resizes() {
            let nodes = options.resources.nodes.or(submission.stated.nodes);
            native.long("nodes", nodes);
            native.long("ntasks", Some(shape.tasks));
            // Or the script's own would stand.
            native.long("ntasks-per-node", nodes.map(|_| shape.tasks / shape.nodes));
            native.long("cpus-per-task", Some(shape.cpus / shape.tasks));
        }
        add_memory_and_gpus(&mut native, submission, shape);
        native.long("time", options.resources.time_limit.map(clock));
        native.long("constraint", constraint(options));
        native.long("tmp", options.scratch.map(size));
        native.long("array", options.array.as_ref());
        native.long("dependency", dependencies(options)?);
        native.long("chdir", submission.work_dir.as_ref().map(|folder| folder.display()));
        native.long("output", options.output.as_ref());
        native.long("error", options.error.as_ref());
        if let Some(mail) = &options.mail {
            native.long("mail-type", Some(mail.events(["BEGIN", "END", "FAIL"]).join(",")));
            native.long("mail-user", mail.address.as_ref());
        }
        match native.variable_list(&options.env) {
            Some(list) => native.long("export", Some(exports(submission, &list))),
            None => native.long("export", options.exports_all.then_some("ALL")),
        }
        native.args.extend(options.native.clone());
        match &submission.work {
            Work::File { path, args } => {
                native.script(path);
                native.args.extend(args.clone());
            }
            Work::Interactive(words) if words.is_empty() => {
                native.arg(host.var("SHELL").unwrap_or("/bin/bash"));
            }
            Work::Interactive(words) => native.args.extend(words.clone()),
            Work::Text(_) | Work::Command(_) => {}
        }
        Ok(native)
    }

    /// `4711` or `4711;cluster`. A site's wrapper may print more, or ignore `--parsable`.
    fn new_id(&self, printed: &str) -> Option<Text> {
        printed.lines().rev().find_map(|line| {
            let line = line.trim();
            let id =
                line.strip_prefix("Submitted batch job ").and_then(|rest| rest.split(' ').next());
            let id = id.or(line.split(';').next())?;
            id.parse::<u64>().is_ok().then(|| id.into())
        })
    }

    /// Only with `--verbose` does it tell of a job that is not there, and its status is 0 even then.
    fn cancellation(&self, jobs: &[JobRef], _: &Host) -> Invocation {
        // It takes no step in a range.
        let ids = jobs.iter().flat_map(|job| match job.part {
            Part::Tasks(range) if range.step > 1 => job.one_by_one(),
            _ => vec![job.clone()],
        });
        let args = ["--verbose".into()].into_iter().chain(ids.map(|job| id(&job))).collect();
        Invocation { args, error_mark: Some("scancel: error"), ..Invocation::new("scancel") }
    }
}

/// In the script's own options: Slurm refuses two for memory, and adds up two for GPUs.
fn add_memory_and_gpus(native: &mut Invocation, submission: &Submission, shape: Shape) {
    let (options, wording) = (&submission.options, &submission.wording);
    let (name, parts) = match (wording.mem_basis, shape.gpus) {
        (Some(MemBasis::Cpu), _) => ("mem-per-cpu", shape.cpus),
        (Some(MemBasis::Gpu), Some(gpus @ 1..)) => ("mem-per-gpu", gpus),
        _ => ("mem", shape.nodes),
    };
    native.long(name, options.resources.mem.map(|mem| size(mem.share(parts))));
    let Some(gpus) = shape.gpus.filter(|_| options.changes_gpus()) else { return };
    let model = options.gpu_model.as_deref().or(wording.gpu_type.as_deref());
    let model = model.map(|model| format!("{model}:")).unwrap_or_default();
    let is_gpu = |one: &&str| one.trim_start_matches("gres:").split(':').next() == Some("gpu");
    let others = submission.written("gres").into_iter().flat_map(|list| list.split(','));
    let own = (gpus > 0).then(|| format!("gpu:{model}{}", gpus / shape.nodes));
    let list: Vec<_> =
        own.as_deref().into_iter().chain(others.filter(|one| !is_gpu(one))).collect();
    native.arg(match wording.gpu_resource.as_deref() {
        Some("gpus") => format!("--gpus={model}{gpus}"),
        Some("gpus-per-task") => format!("--gpus-per-task={model}{}", gpus.div_ceil(shape.tasks)),
        Some("gpus-per-node") => format!("--gpus-per-node={model}{}", gpus / shape.nodes),
        _ if list.is_empty() => "--gres=none".into(),
        _ => format!("--gres={}", list.join(",")),
    });
}

/// The script's own variables stay, and so does its choice to take no others.
fn exports(submission: &Submission, list: &str) -> String {
    let name = |item: &str| item.split('=').next().map(String::from);
    let is_kept = |item: &&str| {
        !["ALL", "NONE", "NIL"].iter().any(|word| item.eq_ignore_ascii_case(word))
            && list.split(',').all(|new| name(new) != name(item))
    };
    let written = submission.written("export").unwrap_or("ALL").split(',');
    let has_all =
        submission.options.exports_all || written.clone().any(|it| it.eq_ignore_ascii_case("ALL"));
    let items = has_all.then_some("ALL").into_iter().chain(written.filter(is_kept)).chain([list]);
    items.collect::<Vec<_>>().join(",")
}

fn constraint(options: &Options) -> Option<String> {
    let features: Vec<_> = options.features.iter().chain(&options.cpu_model).cloned().collect();
    (!features.is_empty()).then(|| features.join("&"))
}

fn dependencies(options: &Options) -> Result<Option<String>, Unsupported> {
    let kinds = [("afterany", &options.after), ("afterok", &options.after_ok)];
    let mut list = Vec::new();
    for (kind, jobs) in kinds.into_iter().filter(|(_, jobs)| !jobs.is_empty()) {
        let jobs = jobs.iter().map(Dependency::job).collect::<Result<Vec<_>, _>>()?;
        let ids = jobs.into_iter().flat_map(JobRef::one_by_one).map(|job| id(&job));
        list.push(format!("{kind}:{}", ids.collect::<Vec<_>>().join(":")));
    }
    Ok((!list.is_empty()).then(|| list.join(",")))
}

fn id(job: &JobRef) -> String {
    let number = job.number;
    match job.part {
        Part::Tasks(range) if range.first == range.last => format!("{number}_{range}"),
        Part::Tasks(range) => format!("{number}_[{range}]"),
        _ if job.suffix.starts_with('+') => format!("{number}{}", job.suffix),
        _ => number.to_string(),
    }
}

/// `0` would ask for all that the node has.
fn size(size: Bytes) -> String {
    size.max(Bytes::MIB).for_directive()
}

fn clock(limit: Seconds) -> String {
    limit.round_up_to(Seconds::MINUTE).for_directive()
}
