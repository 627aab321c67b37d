//! `--template`: a commented starter script. Its directives are the options that `submit` would
//! pass, so they are in this site's dialect.

use clap::ValueEnum;
use jobgauge_model::{Bytes, Resources, Scheduler, Seconds};
use jobgauge_schedulers::{Host, Options, Submission, Work, batch_system, quoted};
use jobgauge_scripts::{self as scripts, NodeClass, marker};
use jobgauge_site::Config;

use super::wording;

/// Where the site does not say how large its nodes are.
const USUAL_CORES: u32 = 4;
const USUAL_MEMORY_A_CORE: Bytes = Bytes(2 << 30);

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    /// One process on one core
    Serial,
    /// One process on several cores of one node
    Threads,
    /// Many processes on several nodes
    Mpi,
    /// One process with a GPU
    Gpu,
    /// The same serial program on many inputs
    Array,
}

/// What is `given` replaces the starter's own figures.
pub fn script(
    kind: Kind,
    given: Options,
    scheduler: Scheduler,
    config: &Config,
    host: &Host,
) -> Result<String, String> {
    let mut site = config.submission(None, given.queue.as_deref());
    if site.node_classes.is_empty() {
        site.node_classes.extend(smallest_node(scheduler, host));
    }
    let parts = parts(kind, given, scheduler, &site);
    let mut lines = vec![
        "#!/bin/bash".to_owned(),
        "# Submit this with `jobgauge submit FILE`. After its first run, `jobgauge fix JOBID` sizes it.".into(),
    ];
    for (comment, options) in parts {
        let mut submission = Submission { options, ..Submission::new(Work::Text(Vec::new())) };
        wording::adopt(&mut submission, None, scheduler, config)?;
        let native = batch_system(scheduler).submission(&submission, host);
        let mut words = native.map_err(|error| error.to_string())?.args;
        words.retain(|word| !["--parsable", "-terse", "/dev/stdin"].contains(&word.as_str()));
        // It follows from the others, and would have to be edited with them.
        if words.iter().any(|word| word.starts_with("--ntasks-per-node=")) {
            words.retain(|word| !word.starts_with("--ntasks="));
        }
        lines.push(String::new());
        lines.extend(textwrap::wrap(&comment, 90).iter().map(|line| format!("# {line}")));
        lines.extend(words.chunk_by(|_, next| !next.starts_with('-')).map(|option| {
            let words: Vec<_> = option.iter().map(|word| in_directive(word)).collect();
            format!("{} {}", marker(scheduler), words.join(" "))
        }));
    }
    let is_pro = lines.iter().any(|line| line.starts_with("#PBS -l select="));
    Ok(format!("{}\n\n{}", lines.join("\n"), body(kind, scheduler, is_pro)))
}

/// For a site whose configuration describes no nodes.
fn smallest_node(scheduler: Scheduler, host: &Host) -> Option<NodeClass> {
    let nodes = batch_system(scheduler).nodes(host).ok()?;
    let sizes = nodes.iter().filter_map(|node| Some((node.status.cpus?, node.status.memory)));
    let (cpus, memory) = sizes.filter(|(cpus, _)| *cpus > 0).min()?;
    Some(NodeClass { cores: Some(cpus), memory, ..NodeClass::default() })
}

/// Schedulers expand nothing there, so only what would end the word needs quotes.
fn in_directive(word: &str) -> String {
    match word.contains(|c: char| c.is_whitespace() || "#'\"".contains(c)) {
        true => quoted(word).into(),
        false => word.into(),
    }
}

/// The options in groups, each with its comment.
fn parts(
    kind: Kind,
    given: Options,
    scheduler: Scheduler,
    site: &scripts::Submission,
) -> Vec<(String, Options)> {
    let (asked, none) = (given.resources, Options::default);
    let project = given.project.clone().or(site.requires_project.then(|| "my_project".into()));
    let queue = given.queue.clone().or(site.default_partition.clone());
    let name = given.name.clone().or(Some("my_job".into()));
    let mut parts = vec![(
        "Jobs of one name are compared with each other, so give each kind of job its own.".into(),
        Options { name, project, queue, ..none() },
    )];

    let lacks_gpus = !site.node_classes.is_empty()
        && site.node_classes.iter().all(|class| class.gpus == Some(0));
    let gpus = asked.gpus.or((kind == Kind::Gpu && !lacks_gpus).then_some(1));
    let resources = Resources { gpus, time_limit: None, ..size(kind, asked, scheduler, site) };
    let mut comment = String::from(match kind {
        Kind::Serial => "One core: more do not speed up a serial program.",
        Kind::Threads => "Cores of one node. `jobgauge scale` finds out how many pay off.",
        Kind::Mpi => "One MPI rank on each core. `jobgauge scale` finds out how many pay off.",
        Kind::Gpu if lacks_gpus => "This site lists no nodes with GPUs, so none is asked for.",
        Kind::Gpu => "One GPU: most programs cannot use a second.",
        Kind::Array => "Each task gets this much for itself.",
    });
    let advice: Vec<_> = site.node_classes.iter().filter_map(|it| it.advice.as_deref()).collect();
    if !advice.is_empty() {
        comment += &format!(" Memory comes with the slots: {}.", advice.join("; "));
    }
    let Options { tasks, parallel_env, features, cpu_model, gpu_model, scratch, .. } = given;
    let options = Options {
        resources,
        tasks,
        parallel_env,
        features,
        cpu_model,
        gpu_model,
        scratch,
        ..none()
    };
    parts.push((comment, options));

    let limits = site.job_classes.iter().filter_map(|class| class.max_time).chain(site.max_time);
    let time_limit = asked.time_limit.or(Some(limits.fold(Seconds::HOUR, Seconds::min)));
    let mut comment = String::from("The job is killed at this limit. A shorter one starts sooner.");
    if let Some(longest) = site.buy_in_time {
        comment += &format!(" Up to {longest}, it can also run on the buy-in nodes.");
    }
    let resources = Resources { time_limit, ..Resources::default() };
    parts.push((comment, Options { resources, ..none() }));

    let array = given.array.or("1-10".parse().ok().filter(|_| kind == Kind::Array));
    if array.is_some() {
        parts.push(("One task for each of these numbers.".into(), Options { array, ..none() }));
    }
    let Options { output, error, mail, mut native, .. } = given;
    let joined = output.is_none() && error.is_none();
    native.extend(
        match scheduler {
            Scheduler::Pbs if joined => &["-j", "oe"][..],
            Scheduler::GridEngine if joined => &["-j", "y", "-cwd", "-S", "/bin/bash"],
            Scheduler::GridEngine => &["-cwd", "-S", "/bin/bash"],
            Scheduler::Slurm if joined && kind == Kind::Array => &["--output=%x-%A_%a.out"],
            Scheduler::Slurm if joined => &["--output=%x-%j.out"],
            _ => &[],
        }
        .iter()
        .map(|word| word.to_string()),
    );
    let comment = "Its output goes to the folder that it is submitted from.";
    parts.push((comment.into(), Options { output, error, mail, native, ..none() }));
    parts
}

/// Small enough for the site's usual node.
fn size(
    kind: Kind,
    asked: Resources,
    scheduler: Scheduler,
    site: &scripts::Submission,
) -> Resources {
    let node = site.node_classes.iter().find(|class| class.admits(None));
    let cores = node.and_then(|class| class.cores).unwrap_or(USUAL_CORES).max(1);
    let of_env = site.parallel_envs.iter().filter_map(|env| env.slots_per_node).min();
    let (nodes, cpus) = match kind {
        Kind::Mpi => {
            let nodes = asked.nodes.unwrap_or(2);
            (Some(nodes), nodes.saturating_mul(of_env.unwrap_or(cores)))
        }
        Kind::Threads => (asked.nodes, cores.min(USUAL_CORES)),
        _ => (asked.nodes, asked.nodes.unwrap_or(1)),
    };
    let cpus = asked.cpus.unwrap_or(cpus);
    // The system keeps some for itself.
    let share = |class: &NodeClass| {
        let tenths = class.memory?.share(class.cpus()?).0 / Bytes::MIB.times(110u32).0;
        Some(Bytes::MIB.times(100 * tenths.max(1)))
    };
    let a_core = node.and_then(share).map_or(USUAL_MEMORY_A_CORE, |it| it.min(USUAL_MEMORY_A_CORE));
    let comes_with_slots = scheduler == Scheduler::GridEngine
        && site.node_classes.iter().any(|class| class.request.is_some());
    let mem = asked.mem.or((!comes_with_slots).then(|| a_core.times(cpus)));
    Resources { nodes, cpus: Some(cpus), mem, ..asked }
}

fn body(kind: Kind, scheduler: Scheduler, is_pro: bool) -> String {
    const LISTED_CORES: &str = r#"$(wc -l <"$PBS_NODEFILE")"#;
    let (cores, task, launcher) = match scheduler {
        Scheduler::Slurm => ("$SLURM_CPUS_PER_TASK", "SLURM_ARRAY_TASK_ID", "srun"),
        Scheduler::GridEngine => ("$NSLOTS", "SGE_TASK_ID", r#"mpirun -np "$NSLOTS""#),
        Scheduler::Pbs if is_pro => ("$NCPUS", "PBS_ARRAY_INDEX", "mpirun"),
        Scheduler::Pbs => (
            LISTED_CORES,
            "PBS_ARRAYID",
            r#"mpirun -np "$(wc -l <"$PBS_NODEFILE")" -machinefile "$PBS_NODEFILE""#,
        ),
    };
    let folder = match scheduler {
        Scheduler::Pbs => "# A job starts in your home folder.\ncd \"$PBS_O_WORKDIR\" || exit\n\n",
        _ => "",
    };
    let work = match kind {
        Kind::Serial | Kind::Gpu => "./my_program".into(),
        Kind::Threads => format!(
            "# As many threads as the job has cores.\nexport OMP_NUM_THREADS={cores}\n./my_program"
        ),
        Kind::Mpi => format!(
            "# Without a launcher, it would run once, on the first node.\n{launcher} ./my_program"
        ),
        Kind::Array => {
            format!(
                "# Each task picks its input by its number.\n./my_program \"input-${task}.dat\""
            )
        }
    };
    format!("{folder}{work}")
}
