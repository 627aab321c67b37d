//! The job that this process runs in.

use jobgauge_model::{Files, Resources, State, short_host};

use super::ask;
use super::fields::Fields;
use super::qstat::Details;
use crate::host::read_file;
use crate::{EnclosingJob, Host};

const VARIABLES: [(&str, &str); 8] = [
    ("JOB_ID", "jobnumber"),
    ("SGE_TASK_ID", "taskid"),
    ("JOB_NAME", "jobname"),
    ("USER", "owner"),
    ("QUEUE", "qname"),
    ("HOSTNAME", "hostname"),
    ("PE", "granted_pe"),
    ("NSLOTS", "slots"),
];

pub fn enclosing_job(host: &Host) -> Option<EnclosingJob> {
    // Other programs set JOB_ID too.
    host.var("SGE_JOB_SPOOL_DIR").or(host.var("SGE_O_WORKDIR"))?;
    let number = host.var("JOB_ID")?.parse().ok()?;
    let file = |path: Option<String>| path.and_then(|p| read_file(p).ok()).unwrap_or_default();
    let config = file(host.var("SGE_JOB_SPOOL_DIR").map(|spool| format!("{spool}/config")));
    let config: Fields = config.lines().filter_map(|line| line.split_once('=')).collect();
    let host_file = file(host.var("PE_HOSTFILE").map(String::from));
    let grants: Vec<_> = host_file.lines().filter_map(grant).collect();

    let variables = VARIABLES.iter().filter_map(|(var, name)| Some((*name, host.var(var)?)));
    // A task from `qrsh -inherit` has no host file, a name of its own, and only its host's slots.
    let is_task = host.var("PE").is_some() && host.var("PE_HOSTFILE").is_none();
    let of_the_job = |(name, _): &(&str, _)| !(is_task && matches!(*name, "jobname" | "slots"));
    let mut known: Fields = variables.filter(of_the_job).collect();
    let list: Vec<_> = grants.iter().map(|(host, slots)| format!("{host}:{slots}")).collect();
    known.add("exec_host_list", list.join(","));

    let mut details = ask::details(&[number].into(), host).unwrap_or_default();
    // Not every execution host may ask the qmaster.
    let mut details = details.remove(&number).unwrap_or_else(|| from_spool(&config));
    details.tasks.clear();
    let mut job = details.job(&known, &host.zone, None).ok()?;
    job.state = State::Running;
    job.files = Some(Box::new(Files {
        work_dir: host.var("SGE_CWD_PATH").map(String::from),
        stdout: host.var("SGE_STDOUT_PATH").map(String::from),
        stderr: host.var("SGE_STDERR_PATH").map(String::from),
    }));

    let whole = job.allocated;
    if whole.nodes == Some(1) {
        return Some(EnclosingJob { job, here: whole });
    }
    let own = grants.iter().filter(|(name, _)| short_host(name) == short_host(&host.name));
    let own = own.map(|(_, slots)| *slots).reduce(u32::saturating_add);
    let cpus = own.or_else(|| host.var("NSLOTS").filter(|_| is_task)?.parse().ok());
    let per_slot = whole.mem.zip(whole.cpus).map(|(mem, slots)| mem.share(slots));
    let here = Resources {
        nodes: Some(1),
        cpus,
        gpus: whole.gpus.filter(|gpus| *gpus == 0),
        mem: per_slot.zip(cpus).map(|(per_slot, slots)| per_slot.times(slots)),
        time_limit: whole.time_limit,
    };
    Some(EnclosingJob { job, here })
}

/// The limits that the shepherd sets. They include defaults, but no GPUs and often no run time.
fn from_spool(config: &Fields) -> Details {
    let limits = ["h_vmem", "s_vmem", "h_rss", "h_data", "h_rt", "s_rt"].into_iter();
    let per_slot =
        limits.filter(|name| config.text(&format!("{name}_is_consumable_job")) != Some("1"));
    let limits = per_slot.filter_map(|name| Some(format!("-l {name}={}", config.text(name)?)));
    let mut details = Details::default();
    details.common.add("submit_cmd", limits.collect::<Vec<_>>().join(" "));
    details
}

/// A line of the `PE_HOSTFILE`: host, slots, queue and cores.
fn grant(line: &str) -> Option<(&str, u32)> {
    let mut words = line.split_whitespace();
    Some((words.next()?, words.next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use jobgauge_model::{Bytes, Seconds};

    use super::*;
    use crate::testing::FakeHost;

    /// An invented job with two slots here and one elsewhere.
    fn inside_a_job(qstat: &str) -> FakeHost {
        let fake = FakeHost::new().command("qstat", qstat);
        let spool = fake.folder.path().to_str().unwrap().to_owned();
        let hosts = "node02 1 all.q@node02 UNDEFINED\nnode01.example 2 all.q@node01 UNDEFINED\n";
        fs::write(format!("{spool}/pe_hostfile"), hosts).unwrap();
        fs::write(format!("{spool}/config"), "h_vmem=1G\nh_rss=INFINITY\n").unwrap();
        fake.var("JOB_ID", "7")
            .var("SGE_TASK_ID", "undefined")
            .var("NSLOTS", "3")
            .var("PE", "mpi")
            .var("PE_HOSTFILE", &format!("{spool}/pe_hostfile"))
            .var("SGE_JOB_SPOOL_DIR", &spool)
    }

    #[test]
    fn this_host_has_its_slots_share() {
        let fake = inside_a_job("echo job_number: 7; echo hard resource_list: h_rt=60,h_vmem=2G");
        let EnclosingJob { job, here } = enclosing_job(&fake.host).unwrap();
        assert_eq!((job.id.as_str(), job.allocated.nodes), ("7", Some(2)));
        assert_eq!((job.allocated.cpus, job.allocated.mem.map(Bytes::gib)), (Some(3), Some(6.0)));
        assert_eq!((here.cpus, here.mem.map(Bytes::gib)), (Some(2), Some(4.0)));
        assert_eq!(here.time_limit, Some(Seconds::MINUTE));
    }

    #[test]
    fn the_spool_stands_in_for_the_qmaster() {
        let fake = inside_a_job("echo denied: host is no submit host >&2; exit 1");
        let here = enclosing_job(&fake.host).unwrap().here;
        assert_eq!((here.mem.map(Bytes::gib), here.time_limit, here.gpus), (Some(2.0), None, None));
    }

    #[test]
    fn a_remote_task_is_part_of_a_larger_job() {
        let qstat = "echo job_number: 7; echo parallel environment: mpi range: 8";
        let fake = inside_a_job(qstat).var("PE_HOSTFILE", "");
        let EnclosingJob { job, here } = enclosing_job(&fake.host).unwrap();
        assert_eq!((job.allocated.cpus, here.cpus), (Some(8), Some(3)));
    }

    #[test]
    fn another_programs_job_id_is_no_job() {
        assert_eq!(enclosing_job(&FakeHost::new().var("JOB_ID", "7").host), None);
    }
}
