//! Changes as `#PBS` directives, in the words of the job's own request.

use jobgauge_model::{Edit, Job, MemBasis, Resources, Seconds};

use super::Dialect;
use super::attributes::spell_size;
use super::layout::{Layout, NODES, SELECT, TASKS};
use super::unit::Unit;
use crate::task_list;

pub fn spell(job: &Job, change: &Resources) -> Vec<Edit> {
    let layout = [&TASKS, &NODES, &SELECT]
        .into_iter()
        .find_map(|syntax| Some(Layout { syntax, written: written(job, syntax.name)? }));
    let default_syntax = if job.request.chunks.is_some() { &SELECT } else { &NODES };
    let syntax = layout.map_or(default_syntax, |layout| layout.syntax);
    let own =
        |names: &[&'static str]| names.iter().copied().find(|name| written(job, name).is_some());
    let replace = |name, new| edit("-l", name, written(job, name), new);

    // What has a resource of its own is changed there; the rest goes into the layout.
    let (mut edits, mut rest) = (Vec::new(), *change);
    let mut cpus = change.cpus.or(job.allocated.cpus);
    if let Some((name, count)) = own(&["procs", "ncpus"]).zip(change.cpus) {
        let stays = change.nodes.is_none() || name == "ncpus";
        edits.extend(replace(name, stays.then(|| count.to_string())));
        if stays {
            (rest.nodes, rest.cpus) = (None, None);
        }
    }
    let gpu_resource = own(&["ngpus", "gpus", "gpu"]).filter(|_| *syntax != SELECT);
    let gpus = gpu_resource.and_then(|name| Some((name, rest.gpus.take()?)));
    let mem_resource = job.request.mem_resource.unwrap_or("mem");
    let mem = rest.mem.take_if(|_| {
        syntax.mem.is_none() || ![Some("mem"), syntax.mem].contains(&Some(mem_resource))
    });

    if !(Resources { time_limit: None, ..rest }).is_empty()
        && let Some(unit) = Unit::of(job, syntax, layout)
    {
        let (new, total) = unit.changed(job, &rest);
        edits.extend(edit(
            syntax.option,
            syntax.name,
            layout.map(|layout| layout.written),
            Some(new),
        ));
        cpus = Some(total);
    }
    if let Some((name, count)) = gpus {
        edits.extend(replace(name, (count > 0).then(|| count.to_string())));
    }
    if let Some(mem) = mem {
        let per_cpu = job.request.mem_basis == Some(MemBasis::Cpu);
        edits.extend(replace(
            mem_resource,
            Some(spell_size(mem.share(cpus.filter(|_| per_cpu).unwrap_or(1)))),
        ));
    }
    if let Some(limit) = change.time_limit {
        let old = job.allocated.time_limit.map(Seconds::for_directive);
        edits.extend(edit("-l", "walltime", old.as_deref(), Some(limit.for_directive())));
    }
    edits
}

/// Torque takes a list. PBS Pro takes one range of at least two, whose step can leave one task.
pub fn array_options(dialect: Dialect, tasks: &[u32]) -> Vec<String> {
    let ranges = task_list::ranges(tasks);
    match dialect {
        _ if tasks.is_empty() => Vec::new(),
        Dialect::Torque => vec![format!("-t {}", ranges.collect::<Vec<_>>().join(","))],
        Dialect::Pro => ranges
            .map(|range| match range.parse::<u64>() {
                Ok(task) => format!("-J {task}-{}:2", task + 1),
                Err(_) => format!("-J {range}"),
            })
            .collect(),
    }
}

fn written<'a>(job: &'a Job, name: &str) -> Option<&'a str> {
    job.request
        .wording
        .as_ref()?
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix('='))
}

fn edit(option: &str, name: &str, old: Option<&str>, new: Option<String>) -> Option<Edit> {
    let directive = |value: &str| format!("#PBS {option} {name}={value}");
    let (old, new) = (old.map(directive), new.as_deref().map(directive));
    (old != new).then_some(Edit { old, new })
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Bytes;

    use super::*;
    use crate::pbs::testing::{asking, status, the_job};

    /// Nodes, CPUs and gibibytes, where 0 leaves it as it is.
    fn to(nodes: u32, cpus: u32, gib: u32) -> Resources {
        let set = |figure| (figure > 0).then_some(figure);
        let mem = set(gib).map(|gib| Bytes::GIB.times(gib));
        Resources { nodes: set(nodes), cpus: set(cpus), mem, ..Resources::default() }
    }

    fn new_lines(job: &Job, change: Resources) -> String {
        let lines: Vec<_> = spell(job, &change).into_iter().filter_map(|edit| edit.new).collect();
        lines.join(" ").replace("#PBS -l ", "")
    }

    #[test]
    fn gives_whole_lines_old_and_new() {
        let change = Resources { time_limit: Some(Seconds::DAY * 2.0), ..to(0, 0, 3) };
        let lines = spell(&asking("nodes=1:ppn=2 mem=8GB"), &change).into_iter();
        let lines: Vec<_> = lines.flat_map(|edit| [edit.old.unwrap(), edit.new.unwrap()]).collect();
        let expected = ["mem=8GB", "mem=3gb", "walltime=01:00:00", "walltime=48:00:00"];
        assert_eq!(lines, expected.map(|resource| format!("#PBS -l {resource}")));
    }

    #[test]
    fn keeps_the_jobs_own_wording() {
        let gpus = |count| Resources { gpus: Some(count), ..Resources::default() };
        for (request, change, expected) in [
            ("nodes=2:ivy:ppn=20#excl", to(1, 20, 0), "nodes=1:ivy:ppn=20#excl"),
            ("nodes=n07:ppn=8 pmem=2gb", to(0, 2, 0), "nodes=n07:ppn=2"),
            ("nodes=2:ppn=8 pmem=2gb", to(0, 7, 4), "nodes=2:ppn=4 pmem=512mb"),
            ("nodes=1:ppn=4 vmem=9gb", to(0, 0, 2), "vmem=2gb"),
            ("nodes=1:ppn=4", to(1, 4, 2), "mem=2gb"),
            ("nodes=1:ppn=9:gpus=1:default:big", gpus(0), "nodes=1:ppn=9:big"),
            ("nodes=1:ppn=9 gpu=2", gpus(1), "gpu=1"),
            ("nodes=1 ncpus=8", to(0, 2, 0), "ncpus=2"),
            ("procs=32", to(0, 8, 0), "procs=8"),
            ("procs=32", to(1, 8, 0), "nodes=1:ppn=8"),
            ("nodes=1:ppn=2+4:ppn=8", to(0, 8, 0), ""),
            (
                "select=2:ncpus=8:mpiprocs=8:mem=9gb:a=b place=free",
                to(0, 8, 6),
                "select=2:ncpus=4:mpiprocs=4:mem=3gb:a=b",
            ),
            (
                "select=1:ncpus=8:ompthreads=8 mem=10gb place=free",
                to(0, 2, 1),
                "select=1:ncpus=2:ompthreads=2:mem=1gb",
            ),
            ("select=2:ncpus=4:ngpus=2 place=free", gpus(2), "select=2:ncpus=4:ngpus=1"),
            ("select=40 ncpus=8320 place=scatter", to(1, 208, 0), "select=1"),
        ] {
            assert_eq!(new_lines(&asking(request), change), expected, "{request}");
        }
    }

    #[test]
    fn chunks_that_shared_a_host_are_counted_as_such() {
        let mut job = asking("select=32:ncpus=1:mpiprocs=1:mem=1gb place=free");
        job.allocated.nodes = Some(2);
        assert_eq!(new_lines(&job, to(0, 8, 0)), "select=8:ncpus=1:mpiprocs=1:mem=1gb");
        assert_eq!(new_lines(&job, to(1, 16, 0)), "select=1:ncpus=16:mpiprocs=16:mem=16gb");
    }

    #[test]
    fn a_task_request_stays_one() {
        let job = the_job(&status(
            "1",
            &["job_state = Q", "L_Request = -L tasks=1:lprocs=14:memory=300GB"],
        ));
        assert_eq!(new_lines(&job, to(0, 4, 8)), "#PBS -L tasks=1:lprocs=4:memory=8gb");
    }

    #[test]
    fn a_record_cannot_add_a_line() {
        let job = r#"{"job_state":"Q","Resource_List":{"nodes":"1:ppn=4:a\nmem=1;reboot"}}"#;
        let job = the_job(&format!(r#"{{"pbs_version":"1","Jobs":{{"1.head":{job}}}}}"#));
        assert_eq!(new_lines(&job, to(0, 2, 0)), "nodes=1:ppn=2");
    }

    #[test]
    fn each_dialect_has_its_array_option() {
        assert_eq!(array_options(Dialect::Torque, &[3, 7, 8, 9]), ["-t 3,7-9"]);
        assert_eq!(array_options(Dialect::Pro, &[3, 7, 8, 9]), ["-J 3-4:2", "-J 7-9"]);
    }
}
