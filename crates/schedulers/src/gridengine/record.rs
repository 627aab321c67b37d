//! From the fields of any format to a job.

use jiff::tz::TimeZone;
use jobgauge_model::{
    ArrayTask, Cause, Files, HostList, Job, MemKind, MemLimit, Scheduler, Seconds, Source, State,
    Text, Usage, text,
};

use super::ending;
use super::fields::{BadRecord, Fields, is_digits};
use super::requests::Requests;

/// The names that `qlogin`, `qrsh` and `qsh` give their jobs.
const INTERACTIVE_NAMES: [&str; 3] = ["QLOGIN", "QRLOGIN", "INTERACTIVE"];

pub fn to_job(fields: &Fields, source: Source, zone: &TimeZone) -> Result<Job, BadRecord> {
    let (id, array) = identity(fields)?;
    let text = |name| fields.text(name).map(Text::from);
    let mut job = Job {
        id,
        array,
        scheduler: Some(Scheduler::GridEngine),
        source,
        name: text("jobname"),
        user: text("owner"),
        group: text("group"),
        project: text("project"),
        submit: fields.time("qsub_time", zone)?,
        start: fields.time("start_time", zone)?,
        end: fields.time("end_time", zone)?,
        files: fields
            .text("cwd")
            .map(|cwd| Box::new(Files { work_dir: Some(cwd.into()), ..Files::default() })),
        ..Job::default()
    };
    place(&mut job, fields)?;
    let requests = Requests::of(fields);
    requests.fill(&mut job)?;
    job.request.interactive |= job.name.as_deref().is_some_and(|n| INTERACTIVE_NAMES.contains(&n));

    // A run that never started has zeros in every field, its exit status included.
    let started = job.start.is_some() || !fields.has("start_time");
    (job.state, job.ending) = ending::of(fields, started)?;
    if started {
        let between = job.start.zip(job.end).and_then(|(start, end)| Seconds::between(start, end));
        job.elapsed = fields.seconds("ru_wallclock")?.or(between);
        job.used = usage(fields, job.request.mem_limit)?;
    }
    if ran_out_of_cpu_time(&job, requests.cpu_limit()?) {
        job.ending.cause = Some(Cause::CpuTimeLimit);
    }
    Ok(job)
}

/// `4711`, `4711.3` or, for tasks that wait together, `4711.1-9:2`.
fn identity(fields: &Fields) -> Result<(Text, Option<ArrayTask>), BadRecord> {
    let parent: u64 = fields.whole("jobnumber")?.ok_or(BadRecord::Missing("jobnumber"))?;
    let is_range = |tasks: &&str| !is_digits(tasks) && tasks.split(['-', ':', ',']).all(is_digits);
    if let Some(tasks) = fields.text("taskid").filter(is_range) {
        return Ok((text!("{parent}.{tasks}"), Some(ArrayTask { parent, index: None })));
    }
    Ok(match fields.whole("taskid")? {
        None | Some(0) => (text!("{parent}"), None),
        Some(task) => (text!("{parent}.{task}"), Some(ArrayTask { parent, index: Some(task) })),
    })
}

/// The queue, slots and hosts. Most records name only the host that ran the script.
fn place(job: &mut Job, fields: &Fields) -> Result<(), BadRecord> {
    let mut instance = fields.text("qname").unwrap_or_default().split('@');
    job.partition = instance.next().filter(|queue| !queue.is_empty()).map(Text::from);
    job.hosts = HostList::from_names(fields.text("hostname").or(instance.next()));
    job.request.parallel_env = fields.text("granted_pe").map(Text::from);
    job.allocated.cpus = fields.whole("slots")?.filter(|slots| *slots > 0);

    let on_one_host = job.allocated.cpus == Some(1)
        || job.request.parallel_env.as_deref().is_some_and(is_shared_memory);
    job.allocated.nodes = on_one_host.then_some(1);
    if let Some(list) = fields.text("exec_host_list") {
        let grants = || list.split([',', ' ']).filter_map(|grant| grant.rsplit_once(':'));
        job.hosts = HostList::from_names(grants().map(|(host, _)| host));
        job.allocated.nodes = job.hosts.as_ref().map(HostList::count).or(job.allocated.nodes);
        let slots = grants().try_fold(0u32, |sum, (_, n)| sum.checked_add(n.parse().ok()?));
        job.allocated.cpus = job.allocated.cpus.or(slots.filter(|slots| *slots > 0));
    }
    Ok(())
}

/// No record has the allocation rule, but sites agree on what to call a one-host environment.
fn is_shared_memory(parallel_env: &str) -> bool {
    const NAMES: [&str; 9] =
        ["smp", "omp", "openmp", "thread", "threads", "threaded", "shared", "sharedmem", "local"];
    let stem = parallel_env.trim_end_matches(|c: char| c.is_ascii_digit() || "-_".contains(c));
    NAMES.iter().any(|name| name.eq_ignore_ascii_case(stem))
}

fn usage(fields: &Fields, limit: MemLimit) -> Result<Usage, BadRecord> {
    let (user, system) = (fields.seconds("ru_utime")?, fields.seconds("ru_stime")?);
    let waited_for = user.zip(system).map(|(user, system)| user + system);
    let cpu = fields.seconds("cpu")?.map(|cpu| cpu.nonzero().or(waited_for).unwrap_or(cpu));
    // The `ru_` figures miss every process that was killed or left behind.
    let whole = waited_for.zip(cpu).is_some_and(|(waited_for, cpu)| waited_for >= cpu * 0.9);

    let address_space = fields.size("maxvmem")?.map(|peak| (peak, MemKind::Virtual));
    let resident = fields.size("maxrss")?.or(fields.size("maxpss")?);
    let resident = resident.map(|peak| (peak, MemKind::Resident));
    let peak = match limit {
        MemLimit::Virtual => address_space.or(resident),
        MemLimit::Resident | MemLimit::Advisory => resident.or(address_space),
    };
    Ok(Usage {
        cpu,
        user_cpu: user.filter(|_| whole),
        system_cpu: system.filter(|_| whole),
        mem_peak: peak.map(|(peak, _)| peak),
        mem_kind: peak.map_or(MemKind::Virtual, |(_, kind)| kind),
        major_faults: fields.whole("ru_majflt")?.filter(|_| whole),
        ..Usage::default()
    })
}

/// The model has no place for `h_cpu`, so the analysis could not see this.
fn ran_out_of_cpu_time(job: &Job, limit_per_slot: Option<Seconds>) -> bool {
    let limit = limit_per_slot.zip(job.allocated.cpus).map(|(each, n)| each * f64::from(n));
    let reached = |used: Option<Seconds>, limit: Option<Seconds>| {
        used.zip(limit).is_some_and(|(used, limit)| used >= limit * 0.99)
    };
    job.state == State::Failed
        && job.ending.signal.is_some()
        && reached(job.used.cpu, limit)
        && !reached(job.elapsed, job.allocated.time_limit)
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Bytes;

    use super::*;

    /// An invented record.
    fn job(pairs: &[(&str, &str)]) -> Job {
        let fields = pairs.iter().copied().chain([("jobnumber", "7")]).collect();
        to_job(&fields, Source::Accounting, &TimeZone::UTC).unwrap()
    }

    #[test]
    fn the_peak_is_of_the_kind_that_was_requested() {
        let peak = |category, maxrss| {
            let used = job(&[("category", category), ("maxvmem", "8G"), ("maxrss", maxrss)]).used;
            (used.mem_peak.map(Bytes::gib), used.mem_kind)
        };
        assert_eq!(peak("-l h_vmem=9G", "2G"), (Some(8.0), MemKind::Virtual));
        assert_eq!(peak("-l m_mem_free=9G", "2G"), (Some(2.0), MemKind::Resident));
        assert_eq!(peak("-l m_mem_free=9G", "0.000"), (Some(8.0), MemKind::Virtual));
    }

    #[test]
    fn nodes_are_known_only_where_the_record_settles_them() {
        let nodes = |pe, slots| job(&[("granted_pe", pe), ("slots", slots)]).allocated.nodes;
        assert_eq!([nodes("mpi", "1"), nodes("smp", "8"), nodes("omp16", "16")], [Some(1); 3]);
        assert_eq!([nodes("mpi", "8"), nodes("ompi", "8"), nodes("smp_mpi", "8")], [None; 3]);
        let listed = job(&[("exec_host_list", "a:4,b:2")]).allocated;
        assert_eq!((listed.nodes, listed.cpus), (Some(2), Some(6)));
    }

    #[test]
    fn a_cpu_limit_is_named_unless_time_ran_out_too() {
        let cause = |elapsed| {
            let category = ("category", "-l h_cpu=100,h_rt=100");
            let killed = [("failed", "37"), ("exit_status", "137"), ("slots", "2"), ("cpu", "201")];
            job(&[&killed[..], &[category, ("ru_wallclock", elapsed)]].concat()).ending.cause
        };
        assert_eq!(cause("50"), Some(Cause::CpuTimeLimit));
        assert_eq!(cause("101"), Some(Cause::SomeLimit));
    }
}
