//! The job that this process runs in, from Slurm's environment variables.

use jobgauge_model::{
    Bytes, HostList, Job, MemBasis, Resources, Seconds, Source, State, Text, short_host, text,
};

use super::id::Id;
use super::{ask, field, record};
use crate::{EnclosingJob, Host};

pub fn enclosing_job(host: &Host) -> Option<EnclosingJob> {
    let number = host.var("SLURM_JOB_ID").or(host.var("SLURM_JOBID"))?.parse().ok()?;
    let mut job = from_environment(number, host)?;
    // Only the controller knows the time limit, and memory or GPUs that came by default.
    let shown = ask::show_jobs(Some(number), &ask::with_plain_output(host)).unwrap_or_default();
    if let Some(live) =
        shown.into_iter().find(|live| live.raw_id == Some(number) || live.id == job.id)
    {
        let allocated = live.allocated.or(job.allocated);
        job = Job { cluster: job.cluster, allocated, ..live };
    }
    Some(EnclosingJob { here: share_here(&job, host), job })
}

fn from_environment(number: u64, host: &Host) -> Option<Job> {
    let id = match host.var("SLURM_ARRAY_JOB_ID").zip(host.var("SLURM_ARRAY_TASK_ID")) {
        Some((parent, index)) => text!("{parent}_{index}"),
        None => text!("{number}"),
    };
    let word = |name| host.var(name).map(Text::from);
    let time = |name| field::time(host.var(name)?, &host.zone);
    let mut job = record::identified(Id::parse(&id)?, Some(number));
    (job.source, job.state) = (Source::Queue, State::Running);
    job.cluster = word("SLURM_CLUSTER_NAME");
    job.name = word("SLURM_JOB_NAME");
    job.user = word("SLURM_JOB_USER");
    job.project = word("SLURM_JOB_ACCOUNT");
    job.partition = word("SLURM_JOB_PARTITION");
    job.start = time("SLURM_JOB_START_TIME");
    job.hosts = host.var("SLURM_JOB_NODELIST").and_then(|list| HostList::parse(list).ok());
    job.request.tasks = count(host, "SLURM_NTASKS");

    let nodes =
        count(host, "SLURM_JOB_NUM_NODES").or(job.hosts.as_ref().map(|hosts| hosts.count()));
    let cpus = per_node(host, "SLURM_JOB_CPUS_PER_NODE").and_then(|runs| {
        runs.iter().try_fold(0u32, |sum, (each, nodes)| sum.checked_add(each.checked_mul(*nodes)?))
    });
    let gpus = gpus_on_node(host).filter(|_| nodes == Some(1));
    let gpus =
        host.var("SLURM_GPUS").and_then(|gpus| gpus.rsplit(':').next()?.parse().ok()).or(gpus);
    let time_limit = job.start.zip(time("SLURM_JOB_END_TIME"));
    let time_limit = time_limit.and_then(|(start, end)| Seconds::between(start, end));
    job.allocated = Resources { nodes, cpus, gpus, mem: None, time_limit };
    (job.request.mem_basis, job.allocated.mem) = requested_mem(host, &job.allocated).unzip();
    Some(job)
}

fn share_here(job: &Job, host: &Host) -> Resources {
    let whole = job.allocated;
    // `salloc` can leave its shell on the login node, which is no part of the job.
    let short_name = short_host(&host.name);
    let place =
        job.hosts.as_ref().and_then(|hosts| hosts.names().position(|name| name == short_name));
    if place.is_none()
        && host.var("SLURMD_NODENAME").is_none()
        && host.var("SLURM_CPUS_ON_NODE").is_none()
    {
        return Resources { time_limit: whole.time_limit, ..Resources::default() };
    }
    let nodes = whole.nodes.unwrap_or(1).max(1);
    let cpus = count(host, "SLURM_CPUS_ON_NODE")
        .or_else(|| on_node(&per_node(host, "SLURM_JOB_CPUS_PER_NODE")?, place?.try_into().ok()?))
        .or(whole.cpus.filter(|_| nodes == 1));
    let gpus = gpus_on_node(host).or(whole.gpus.filter(|gpus| nodes == 1 || *gpus == 0));
    let mut node =
        Resources { nodes: Some(1), cpus, gpus, mem: None, time_limit: whole.time_limit };
    node.mem =
        requested_mem(host, &node).map(|(_, mem)| mem).or(whole.mem.map(|mem| mem.share(nodes)));

    // Only `srun` sets this.
    let tasks = per_node(host, "SLURM_STEP_TASKS_PER_NODE");
    match tasks.and_then(|runs| on_node(&runs, count(host, "SLURM_NODEID")?)) {
        Some(tasks @ 2..) => Resources {
            cpus: count(host, "SLURM_CPUS_PER_TASK").or(cpus.map(|cpus| (cpus / tasks).max(1))),
            gpus: gpus.map(|gpus| gpus.div_ceil(tasks)),
            mem: node.mem.map(|mem| mem.share(tasks)),
            ..node
        },
        _ => node,
    }
}

/// The memory that comes with `given`, and how it was asked for.
fn requested_mem(host: &Host, given: &Resources) -> Option<(MemBasis, Bytes)> {
    let requests = [
        ("SLURM_MEM_PER_NODE", MemBasis::Node, given.nodes),
        ("SLURM_MEM_PER_CPU", MemBasis::Cpu, given.cpus),
        ("SLURM_MEM_PER_GPU", MemBasis::Gpu, given.gpus),
    ];
    requests.into_iter().find_map(|(name, basis, units)| {
        Some((basis, field::requested_size(host.var(name)?)?.times(units?).nonzero()?))
    })
}

fn gpus_on_node(host: &Host) -> Option<u32> {
    let listed = host.var("SLURM_STEP_GPUS").or(host.var("SLURM_JOB_GPUS"));
    count(host, "SLURM_GPUS_ON_NODE").or_else(|| listed?.split(',').count().try_into().ok())
}

fn count(host: &Host, name: &str) -> Option<u32> {
    host.var(name)?.parse().ok()
}

/// Reads `72(x2),36` as counts, each with the number of nodes that have it.
fn per_node(host: &Host, name: &str) -> Option<Vec<(u32, u32)>> {
    let run = |run: &str| {
        let (each, nodes) = run.trim_end_matches(')').split_once("(x").unwrap_or((run, "1"));
        each.parse().ok().zip(nodes.parse().ok())
    };
    host.var(name)?.split(',').map(run).collect()
}

fn on_node(runs: &[(u32, u32)], node: u32) -> Option<u32> {
    let mut passed = 0u32;
    let run = runs.iter().find(|(_, nodes)| {
        passed = passed.saturating_add(*nodes);
        node < passed
    });
    run.map(|(each, _)| *each)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{FakeHost, fixture};

    fn host(variables: &str) -> FakeHost {
        let pairs = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
        pairs.fold(FakeHost::new(), |fake, (name, value)| fake.var(&format!("SLURM_{name}"), value))
    }

    fn shape(given: Resources) -> (Option<u32>, Option<u32>, Option<u64>) {
        (given.nodes, given.cpus, given.mem.map(|mem| mem.0 >> 20))
    }

    const JOB: &str =
        "JOB_ID=48 JOB_NODELIST=node[01-03] JOB_CPUS_PER_NODE=8(x2),4 MEM_PER_CPU=100";

    #[test]
    fn outside_a_job_there_is_none() {
        assert_eq!(enclosing_job(&host("CONF=/etc/slurm.conf").host), None);
    }

    #[test]
    fn a_script_has_its_node() {
        let fake = host(&format!("{JOB} CPUS_ON_NODE=8 ARRAY_JOB_ID=40 ARRAY_TASK_ID=7"));
        let EnclosingJob { job, here } = enclosing_job(&fake.host).unwrap();
        assert_eq!((job.id.as_str(), job.raw_id), ("40_7", Some(48)));
        assert_eq!(shape(job.allocated), (Some(3), Some(20), Some(2000)));
        assert_eq!(shape(here), (Some(1), Some(8), Some(800)));
    }

    #[test]
    fn a_task_has_its_share_of_the_node() {
        let fake = host(&format!("{JOB} CPUS_ON_NODE=4 NODEID=2 STEP_TASKS_PER_NODE=4(x2),2"));
        assert_eq!(shape(enclosing_job(&fake.host).unwrap().here), (Some(1), Some(2), Some(200)));
    }

    #[test]
    fn a_shell_on_the_login_node_has_nothing() {
        let mut fake = host(JOB);
        fake.host.name = "login1".into();
        assert!(enclosing_job(&fake.host).unwrap().here.is_empty());
    }

    #[test]
    fn the_controller_knows_the_limits() {
        let shown = fixture("captured/slurm-22.05/scontrol-show-job.txt");
        let fake = host("JOB_ID=47125 CPUS_ON_NODE=1")
            .command("scontrol", &format!("cat <<'END'\n{shown}\nEND"));
        let here = enclosing_job(&fake.host).unwrap().here;
        assert_eq!(
            (shape(here), here.time_limit),
            ((Some(1), Some(1), Some(200)), Some(Seconds(300.0)))
        );
    }
}
