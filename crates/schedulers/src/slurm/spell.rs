//! A change of request as `#SBATCH` lines.

use jobgauge_model::{Bytes, Edit, Job, MemBasis, Resources, Seconds};

pub fn spell(job: &Job, change: &Resources) -> Vec<Edit> {
    let (old, new) = (job.allocated, change.or(job.allocated));
    let mut options = Vec::new();
    if change.nodes.is_some() {
        options.push([old, new].map(|given| Some(format!("nodes={}", given.nodes?))));
    }
    options.extend(cpu_options(job, &new));
    // Memory asked for each GPU has to be asked for in another way when the GPUs go.
    let loses_basis = job.request.mem_basis == Some(MemBasis::Gpu) && change.gpus == Some(0);
    if change.mem.is_some() || loses_basis {
        options.push([old, new].map(|given| mem_option(job, &given)));
    }
    if change.gpus.is_some() {
        options.push([old, new].map(|given| gpu_option(job, &given)));
    }
    if change.time_limit.is_some() {
        options.push([old, new].map(|given| given.time_limit.map(time_option)));
    }
    let directive = |option: Option<String>| option.map(|option| format!("#SBATCH --{option}"));
    let changed = options.into_iter().filter(|[old, new]| old != new);
    changed.map(|[old, new]| Edit { old: directive(old), new: directive(new) }).collect()
}

/// The old option and the new one.
type Replacement = [Option<String>; 2];

/// Tasks keep their number while they can keep a CPU each, since a program may depend on it.
fn cpu_options(job: &Job, new: &Resources) -> Vec<Replacement> {
    let old = &job.allocated;
    let Some(cpus) = new.cpus.filter(|cpus| Some(*cpus) != old.cpus) else { return Vec::new() };
    let option =
        |name: &str, counts: [Option<u32>; 2]| counts.map(|n| Some(format!("{name}={}", n?)));
    let Some(had) = old.cpus else { return vec![option("cpus-per-task", [None, Some(cpus)])] };
    // With SMT or whole nodes the script asks for fewer CPUs than it gets.
    let asked = job.request.cpus.unwrap_or(had).max(1);
    let [old_nodes, nodes] = [old.nodes, new.nodes].map(|nodes| nodes.unwrap_or(1).max(1));
    let keeps_node_size =
        u64::from(had) * u64::from(nodes) == u64::from(cpus) * u64::from(old_nodes);
    let wanted = match job.request.exclusive {
        _ if keeps_node_size => (u64::from(asked) * u64::from(nodes) / u64::from(old_nodes)) as u32,
        Some(true) => cpus,
        _ if cpus < had => cpus.min(asked),
        _ => cpus,
    };

    let mut options = Vec::new();
    match job.request.tasks.filter(|tasks| *tasks > 0).or((old_nodes == 1).then_some(1)) {
        // A request for each node follows the node count by itself.
        None if keeps_node_size => {}
        None => options.push(option("ntasks", [Some(asked), Some(wanted)])),
        Some(tasks) => {
            let per_task = (asked / tasks).max(1);
            let new_tasks = match tasks {
                1 => 1,
                _ if keeps_node_size || per_task == 1 => wanted.div_ceil(per_task),
                _ => tasks.min(wanted),
            };
            let new_per_task = wanted.div_ceil(new_tasks.max(1));
            options.push(option("ntasks", [Some(tasks), Some(new_tasks.max(1))]));
            options.push(option("cpus-per-task", [Some(per_task), Some(new_per_task.max(1))]));
        }
    }
    if job.request.exclusive == Some(true) && cpus < had && !keeps_node_size {
        options.push([Some("exclusive".into()), None]);
    }
    options
}

fn mem_option(job: &Job, given: &Resources) -> Option<String> {
    let (name, parts) = match (job.request.mem_basis, given.cpus, given.gpus) {
        (Some(MemBasis::Cpu), Some(cpus), _) => ("mem-per-cpu", cpus),
        (Some(MemBasis::Gpu), _, Some(gpus @ 1..)) => ("mem-per-gpu", gpus),
        _ => ("mem", given.nodes.unwrap_or(1)),
    };
    // `--mem=0` would ask for all that the node has.
    Some(format!("{name}={}", given.mem?.share(parts).max(Bytes::MIB).for_directive()))
}

fn gpu_option(job: &Job, given: &Resources) -> Option<String> {
    let gpus = given.gpus.filter(|gpus| *gpus > 0)?;
    let is_plain =
        |model: &&str| model.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let model = job.request.gpu_type.as_deref().filter(is_plain);
    let model = model.map(|model| format!("{model}:")).unwrap_or_default();
    let nodes = given.nodes.unwrap_or(1).max(1);
    Some(match job.request.gpu_resource.as_deref() {
        option if option == Some("gpus") || gpus % nodes != 0 => format!("gpus={model}{gpus}"),
        Some("gpus-per-node") => format!("gpus-per-node={model}{}", gpus / nodes),
        _ => format!("gres=gpu:{model}{}", gpus / nodes),
    })
}

fn time_option(limit: Seconds) -> String {
    match limit.round_up_to(Seconds::MINUTE).hms() {
        (hours @ ..24, minutes, _) => format!("time={hours:02}:{minutes:02}:00"),
        (hours, minutes, _) => format!("time={}-{:02}:{minutes:02}:00", hours / 24, hours % 24),
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Request;

    use super::*;

    fn job(nodes: u32, cpus: u32, tasks: Option<u32>) -> Job {
        let allocated = Resources {
            nodes: Some(nodes),
            cpus: Some(cpus),
            gpus: Some(4),
            mem: Some(Bytes::GIB.times(64u32)),
            time_limit: Some(Seconds::DAY * 2.0),
        };
        Job { allocated, request: Request { tasks, ..Request::default() }, ..Job::default() }
    }

    fn diff(job: &Job, change: Resources) -> String {
        let lines = spell(job, &change).into_iter().flat_map(|edit| {
            [edit.old.map(|old| format!("-{old}")), edit.new.map(|new| format!("+{new}"))]
        });
        lines.flatten().collect::<Vec<_>>().join(" ").replace("#SBATCH --", "")
    }

    fn cpus(cpus: u32) -> Resources {
        Resources { cpus: Some(cpus), ..Resources::default() }
    }

    #[test]
    fn fewer_cpus_in_the_shape_that_the_job_has() {
        assert_eq!(diff(&job(1, 16, None), cpus(2)), "-cpus-per-task=16 +cpus-per-task=2");
        assert_eq!(diff(&job(1, 16, Some(16)), cpus(2)), "-ntasks=16 +ntasks=2");
        assert_eq!(diff(&job(2, 64, Some(8)), cpus(12)), "-cpus-per-task=8 +cpus-per-task=2");
    }

    #[test]
    fn a_whole_node_is_given_up_with_its_cpus() {
        let mut whole = job(1, 128, Some(1));
        (whole.request.cpus, whole.request.exclusive) = (Some(1), Some(true));
        assert_eq!(diff(&whole, cpus(4)), "-cpus-per-task=1 +cpus-per-task=4 -exclusive");
    }

    #[test]
    fn fewer_nodes_take_their_tasks_along() {
        let change = Resources { nodes: Some(1), ..cpus(32) };
        assert_eq!(diff(&job(2, 64, None), change), "-nodes=2 +nodes=1");
        assert_eq!(diff(&job(2, 64, Some(64)), change), "-nodes=2 +nodes=1 -ntasks=64 +ntasks=32");
    }

    #[test]
    fn memory_keeps_its_basis() {
        let change = Resources { mem: Some(Bytes::GIB.times(10u32)), ..Resources::default() };
        let mut job = job(2, 64, None);
        assert_eq!(diff(&job, change), "-mem=32G +mem=5G");
        job.request.mem_basis = Some(MemBasis::Cpu);
        assert_eq!(diff(&job, change), "-mem-per-cpu=1G +mem-per-cpu=160M");
        job.request.mem_basis = Some(MemBasis::Gpu);
        let no_gpus = Resources { gpus: Some(0), ..Resources::default() };
        assert_eq!(diff(&job, no_gpus), "-mem-per-gpu=16G +mem=32G -gres=gpu:2");
    }

    #[test]
    fn a_gpu_model_is_kept_unless_it_could_break_the_line() {
        let change = Resources { gpus: Some(1), ..Resources::default() };
        let mut job = job(1, 8, None);
        job.request.gpu_type = Some("a100".into());
        assert_eq!(diff(&job, change), "-gres=gpu:a100:4 +gres=gpu:a100:1");
        job.request.gpu_type = Some("a\nrm -r".into());
        assert_eq!(diff(&job, change), "-gres=gpu:4 +gres=gpu:1");
    }

    #[test]
    fn time_is_rounded_up_to_minutes() {
        let change = Resources { time_limit: Some(Seconds(3601.0)), ..Resources::default() };
        assert_eq!(diff(&job(1, 1, None), change), "-time=2-00:00:00 +time=01:01:00");
    }
}
