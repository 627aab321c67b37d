//! A submission as `qsub` or `qrsh`, and `qdel`.

use jobgauge_model::{Bytes, Seconds, Text};

use super::GridEngine;
use super::command::{qconf, setting};
use super::requests::{GPUS, GPUS_PER_SLOT, gpus_of_a_slot};
use crate::Host;
use crate::control::{
    Dependency, Invocation, JobRef, Options, Part, Shape, Submission, Submit, Unsupported, Work,
    qsub,
};

/// `qconf` describes one a call.
const MOST_ENVIRONMENTS_ASKED: usize = 100;
const PLACEHOLDERS: [(char, &str); 5] =
    [('j', "$JOB_ID"), ('A', "$JOB_ID"), ('a', "$TASK_ID"), ('x', "$JOB_NAME"), ('u', "$USER")];

impl Submit for GridEngine {
    fn submission(&self, submission: &Submission, host: &Host) -> Result<Invocation, Unsupported> {
        let (options, shape) = (&submission.options, submission.shape()?);
        let mut native = submission.invocation(["qsub", "qrsh"], "");
        match &submission.work {
            // Left to itself, it gives up unless it can start at once.
            Work::Interactive(_) => native.option("-now", Some("no")),
            _ => native.arg("-terse"),
        }
        native.option("-N", submission.name());
        native.option("-P", options.project.as_ref());
        native.option("-q", options.queue.as_ref());
        if let Some(name) = parallel_env(submission, shape, host) {
            native.args.extend(["-pe".into(), name, shape.cpus.to_string()]);
        }
        native.option("-l", resource_list(submission, shape, host));
        if let Some(array) = &options.array {
            let range = array.only_range().filter(|range| range.first > 0);
            let refusal = "Grid Engine takes one range of tasks, and counts them from 1";
            native.option("-t", Some(range.ok_or_else(|| Unsupported(refusal.into()))?));
            native.option("-tc", array.at_once);
        }
        add_dependencies(&mut native, options)?;
        qsub::add_streams(&mut native, options, &PLACEHOLDERS, "y")?;
        qsub::add_mail(&mut native, options);
        let has_command = matches!(&submission.work, Work::Command(words) | Work::Interactive(words) if !words.is_empty());
        if has_command || (submission.work_dir.is_some() && !submission.is_interactive()) {
            native.arg("-cwd");
        }
        if submission.exports_all() || has_command {
            native.arg("-V");
        }
        let variables = native.variable_list(&options.env);
        native.option("-v", variables);
        native.option("-S", submission.shell());
        native.args.extend(options.native.clone());
        match &submission.work {
            Work::File { path, args } => {
                native.script(path);
                native.args.extend(args.clone());
            }
            Work::Interactive(words) if has_command => {
                native.arg("-noshell");
                native.args.extend(words.clone());
            }
            _ => {}
        }
        Ok(native)
    }

    /// `4711` or, for an array, `4711.1-9:1`. A site's wrapper may print more, or ignore `-terse`.
    fn new_id(&self, printed: &str) -> Option<Text> {
        printed.lines().rev().find_map(|line| {
            let id = match line.trim().strip_prefix("Your job") {
                Some(rest) => rest.split(' ').nth(1)?,
                None => line.trim(),
            };
            JobRef::parse(id).map(|job| job.number.to_string().into())
        })
    }

    fn cancellation(&self, jobs: &[JobRef], _: &Host) -> Invocation {
        let id = |job: &JobRef| match job.part {
            Part::Tasks(range) => format!("{}.{range}", job.number),
            _ => job.number.to_string(),
        };
        Invocation { args: jobs.iter().map(id).collect(), ..Invocation::new("qdel") }
    }
}

/// `None` where the script's stands, or one slot needs none.
fn parallel_env(submission: &Submission, shape: Shape, host: &Host) -> Option<String> {
    let (options, own) = (&submission.options, submission.wording.parallel_env.as_deref());
    if options.parallel_env.is_some() || !options.resizes() || (shape.cpus == 1 && own.is_none()) {
        return options.parallel_env.clone();
    }
    if let Some(own) = own.filter(|_| options.resources.nodes.is_none()) {
        return Some(own.into());
    }
    let spreads = options.resources.nodes.map_or(shape.tasks > 1, |nodes| nodes > 1);
    let (per_node, usual) = ((shape.cpus / shape.nodes).to_string(), ["smp", "mpi"]);
    let rules: &[&str] = match spreads {
        true => &[&per_node, "$fill_up", "$round_robin"],
        false => &["$pe_slots", &per_node],
    };
    let offered = allocation_rules(host);
    let fitting = rules.iter().find_map(|rule| offered.iter().find(|(_, its)| its == rule));
    Some(fitting.map_or(usual[usize::from(spreads)], |(name, _)| name).into())
}

/// The cluster's parallel environment that keeps all of a job's slots on one node.
pub fn threads_env(host: &Host) -> Option<String> {
    allocation_rules(host).into_iter().find(|(_, rule)| rule == "$pe_slots").map(|(name, _)| name)
}

/// Each parallel environment with the way that it spreads slots, those of the usual names first.
fn allocation_rules(host: &Host) -> Vec<(String, String)> {
    let names = qconf(&["-spl"], host).unwrap_or_default();
    let mut names: Vec<_> = names.lines().filter(|name| !name.starts_with('-')).collect();
    names.sort_by_key(|name| !["smp", "omp", "mpi"].iter().any(|usual| name.starts_with(usual)));
    let rules = names.into_iter().take(MOST_ENVIRONMENTS_ASKED).filter_map(|name| {
        let settings = qconf(&["-sp", name], host)?;
        Some((name.into(), setting(&settings, "allocation_rule")?.into()))
    });
    rules.collect()
}

fn resource_list(submission: &Submission, shape: Shape, host: &Host) -> Option<String> {
    let (options, wording, mut list) = (&submission.options, &submission.wording, Vec::new());
    let mut add = |name: &str, value: Option<String>| {
        list.extend(value.map(|value| format!("{name}={value}")));
    };
    add(
        wording.time_resource.unwrap_or("h_rt"),
        options.resources.time_limit.map(Seconds::for_directive),
    );
    let per_slot = options.resources.mem.map(|mem| mem.share(shape.cpus).for_directive());
    add(wording.mem_resource.unwrap_or("h_vmem"), per_slot);
    let is_per_slot = wording.gpu_resource.as_deref() == Some(GPUS_PER_SLOT);
    if let Some(gpus) = shape.gpus
        && (options.changes_gpus() || (is_per_slot && options.resizes()))
    {
        let (name, is_per_slot) = gpu_resource(wording.gpu_resource.as_deref(), host);
        let share = gpus_of_a_slot(gpus, shape.cpus);
        add(name, Some(if is_per_slot { share.to_string() } else { gpus.to_string() }));
    }
    add("cpu_type", options.cpu_model.clone());
    add("gpu_type", options.gpu_model.clone());
    add("scratch_free", options.scratch.map(Bytes::for_directive));
    list.extend(options.features.clone());
    (!list.is_empty()).then(|| list.join(","))
}

/// Its name, and whether it is a decimal for each slot.
fn gpu_resource<'a>(worded: Option<&'a str>, host: &Host) -> (&'a str, bool) {
    let name = worded.unwrap_or_else(|| {
        let defined = qconf(&["-sc"], host).unwrap_or_default();
        GPUS.into_iter().find(|name| setting(&defined, name).is_some()).unwrap_or(GPUS[0])
    });
    (name, name == GPUS_PER_SLOT)
}

/// A task's id stands for its whole array.
fn add_dependencies(native: &mut Invocation, options: &Options) -> Result<(), Unsupported> {
    if !options.after_ok.is_empty() {
        return Err(Unsupported(
            "Grid Engine cannot wait for a job's success; use --after, and let that job exit 100 to hold back those after it".into(),
        ));
    }
    let jobs = options.after.iter().map(|job| match job {
        Dependency::Job(job) => job.number.to_string(),
        Dependency::Named(name) => name.clone(),
    });
    native
        .option("-hold_jid", Some(jobs.collect::<Vec<_>>().join(",")).filter(|it| !it.is_empty()));
    Ok(())
}
