//! The job that this process runs in.

use jobgauge_model::{HostList, Job, Resources, Seconds, Source, State, Text, short_host};

use super::ask::Server;
use super::job_id::JobId;
use super::record::unknown_job;
use crate::host::read_file;
use crate::{EnclosingJob, Host};

pub fn enclosing_job(host: &Host) -> Option<EnclosingJob> {
    let full_id = host.var("PBS_JOBID")?;
    let id = JobId::parse(full_id)?;
    let listed = |file| read_file(host.var(file)?).ok();
    let (node_file, gpu_file) = (listed("PBS_NODEFILE"), listed("PBS_GPUFILE"));
    let slots: Vec<_> = node_file.iter().flat_map(|file| file.split_whitespace()).collect();
    let gpus = gpu_file.iter().flat_map(|file| file.split_whitespace());
    let gpus: Vec<_> = gpus.filter_map(|gpu| Some(gpu.rsplit_once("-gpu")?.0)).collect();
    let number = |name| host.var(name)?.parse::<u32>().ok().filter(|number| *number > 0);
    let all = |entries: &[&str]| u32::try_from(entries.len()).ok().filter(|count| *count > 0);
    let local = |entries: &[&str]| {
        all(&entries
            .iter()
            .copied()
            .filter(|name| short_host(name) == short_host(&host.name))
            .collect::<Vec<_>>())
    };

    // Torque's node file has a line for each CPU. PBS Pro's has one for each MPI process, and
    // its NCPUS is that of one chunk.
    let chunk_cpus = number("NCPUS").filter(|_| host.var("PBS_NUM_PPN").is_none());
    let hosts = HostList::from_names(slots.iter().copied());
    let in_environment = Resources {
        nodes: hosts.as_ref().map(HostList::count).or(number("PBS_NUM_NODES")),
        cpus: match chunk_cpus {
            Some(cpus) => (slots.len() <= 1).then_some(cpus),
            None => all(&slots).or(number("PBS_NP")),
        },
        gpus: all(&gpus),
        mem: None,
        time_limit: number("PBS_WALLTIME").map(|seconds| Seconds(seconds.into())),
    };
    let mut job = in_queue(host, &id, full_id).unwrap_or_else(|| from_environment(host, &id));
    job.hosts = job.hosts.or(hosts);
    job.allocated = job.allocated.or(in_environment);

    let whole = job.allocated;
    let even_share = |total: Option<u32>| {
        let (total, nodes) = (total?, whole.nodes?);
        total.is_multiple_of(nodes).then(|| total.checked_div(nodes))?
    };
    let cpus = match chunk_cpus {
        _ if whole.nodes == Some(1) && whole.cpus.is_some() => whole.cpus,
        Some(cpus) => even_share(whole.cpus).or(Some(cpus.max(local(&slots).unwrap_or(0)))),
        None => local(&slots).or(number("PBS_NUM_PPN")).or(even_share(whole.cpus)),
    };
    let share = cpus.zip(whole.cpus).map(|(here, all)| f64::from(here) / f64::from(all.max(here)));
    let here = Resources {
        nodes: Some(1),
        cpus,
        gpus: local(&gpus).or(even_share(whole.gpus)),
        mem: whole.mem.zip(share).and_then(|(mem, share)| (mem * share).nonzero()),
        time_limit: whole.time_limit,
    };
    Some(EnclosingJob { job, here })
}

/// The environment never has the memory request, so the server is always asked.
fn in_queue(host: &Host, id: &JobId, full_id: &str) -> Option<Job> {
    let mut server = Server::new(host, false);
    server.status(&[full_id]).ok()?;
    server.reading.runs.into_iter().map(|run| run.job).find(|job| job.id == id.short)
}

fn from_environment(host: &Host, id: &JobId) -> Job {
    let text = |name| host.var(name).map(Text::from);
    let mut job = Job {
        source: Source::Queue,
        state: State::Running,
        name: text("PBS_JOBNAME"),
        user: text("PBS_O_LOGNAME"),
        project: text("PBS_ACCOUNT"),
        partition: text("PBS_QUEUE"),
        ..unknown_job(id)
    };
    job.request.interactive = host.var("PBS_ENVIRONMENT") == Some("PBS_INTERACTIVE");
    job.request.chunks =
        (host.var("NCPUS").is_some() && host.var("PBS_NUM_PPN").is_none()).then_some(1);
    job
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Bytes;

    use super::*;
    use crate::pbs::testing::status;
    use crate::testing::FakeHost;

    fn with_file(fake: FakeHost, variable: &str, lines: &str) -> FakeHost {
        let path = fake.folder.path().join(variable);
        std::fs::write(&path, lines).unwrap();
        fake.var(variable, path.to_str().unwrap())
    }

    #[test]
    fn nodes_that_go_by_their_addresses_are_told_apart() {
        let fake = FakeHost::new().var("PBS_JOBID", "7.head");
        let mut fake = with_file(fake, "PBS_NODEFILE", "10.0.0.1\n10.0.0.2\n10.0.0.2\n");
        fake.host.name = "10.0.0.1".into();
        assert_eq!(enclosing_job(&fake.host).unwrap().here.cpus, Some(1));
    }

    #[test]
    fn outside_a_job_there_is_none() {
        assert_eq!(enclosing_job(&FakeHost::new().var("NCPUS", "4").host), None);
    }

    #[test]
    fn torques_environment_is_enough_for_all_but_memory() {
        let fake = FakeHost::new().var("PBS_JOBID", "7[3].head").var("PBS_WALLTIME", "3600");
        let fake = with_file(fake, "PBS_NODEFILE", "node01.hpc\nnode01.hpc\nnode02.hpc\n");
        let fake = with_file(fake, "PBS_GPUFILE", "node01-gpu0\nnode02-gpu0\nnode02-gpu1\n");
        let EnclosingJob { job, here } = enclosing_job(&fake.host).unwrap();
        let whole = job.allocated;
        assert_eq!(
            (&*job.id, whole.nodes, whole.cpus, whole.gpus),
            ("7[3]", Some(2), Some(3), Some(3))
        );
        assert_eq!((here.cpus, here.gpus, here.mem), (Some(2), Some(1), None));
        assert_eq!(here.time_limit, Some(Seconds::HOUR));
    }

    #[test]
    fn pbs_pros_node_file_does_not_count_cpus() {
        let fake = FakeHost::new().var("PBS_JOBID", "1.head").var("NCPUS", "8");
        let fake = with_file(fake, "PBS_NODEFILE", "node01\nnode02\n");
        let alone = enclosing_job(&fake.host).unwrap();
        assert_eq!((alone.job.allocated.cpus, alone.here.cpus), (None, Some(8)));

        let request =
            ["job_state = R", "run_count = 1", "Resource_List.select = 2:ncpus=8:mem=4gb"];
        let fake = fake.command("qstat", &format!("echo '{}'", status("1", &request)));
        let EnclosingJob { job, here } = enclosing_job(&fake.host).unwrap();
        assert_eq!((job.allocated.cpus, here.cpus), (Some(16), Some(8)));
        assert_eq!(here.mem, Some(Bytes::GIB.times(4u32)));
    }
}
