//! A tightly integrated parallel job leaves a record for each task that `qrsh -inherit` started,
//! beside the one for its script. Together they are one run.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Bytes, HostList, Job, NodeUsage, Reading, Source, Text};

use super::fields::Fields;
use super::record;

/// Records are stamped by their own host's clock.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);

/// Takes accounting records and gives runs.
pub struct Runs {
    zone: TimeZone,
    /// By id, owner and name. Each list may still hold several runs.
    parallel: BTreeMap<(Text, Option<Text>, Option<Text>), Vec<Part>>,
}

struct Part {
    job: Job,
    role: Role,
    source: Arc<str>,
    line: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Script,
    /// Older releases' `qacct` does not print `pe_taskid`.
    Unmarked,
    Task,
}

impl Runs {
    pub fn new(zone: &TimeZone) -> Self {
        Self { zone: zone.clone(), parallel: BTreeMap::new() }
    }

    /// A serial job goes straight into `reading`; a parallel one waits for [`Self::finish`].
    pub fn add(&mut self, fields: &Fields, source: &Arc<str>, line: u64, reading: &mut Reading) {
        let job = match record::to_job(fields, Source::Accounting, &self.zone) {
            Ok(job) if job.request.parallel_env.is_some() => job,
            Ok(job) => return reading.push(job),
            Err(error) => return reading.skip(source, line, error),
        };
        let role = match fields.text("pe_taskid") {
            Some(_) => Role::Task,
            None if fields.has("pe_taskid") => Role::Script,
            None => Role::Unmarked,
        };
        let key = (job.id.clone(), job.user.clone(), job.name.clone());
        let parts = self.parallel.entry(key).or_insert_with(|| Vec::with_capacity(1));
        parts.push(Part { job, role, source: Arc::clone(source), line });
    }

    pub fn finish(&mut self, reading: &mut Reading) {
        let mut jobs: Vec<_> = std::mem::take(&mut self.parallel).into_values().collect();
        jobs.sort_by_key(|parts| parts.first().map(|part| part.job.end));
        for parts in jobs {
            let (runs, strays) = sort_into_runs(parts);
            for (script, tasks) in runs {
                reading.push(fold(script, &tasks));
            }
            if let Some(Part { job, source, line, .. }) = strays.first() {
                reading.skip(source, *line, format!("job {} {NO_MAIN_RECORD}", job.id));
            }
        }
    }
}

pub const NO_MAIN_RECORD: &str =
    "has records of parallel tasks but none of its own; it may still be running";

/// Each script with its tasks, and the tasks that have no script.
fn sort_into_runs(mut parts: Vec<Part>) -> (Vec<(Job, Vec<Job>)>, Vec<Part>) {
    // A task counts as submitted when its script starts it (or, up to 6.1, never), so this puts
    // scripts before their tasks.
    parts.sort_by_cached_key(|Part { job, role, .. }| {
        let used = (job.used.cpu.map(|cpu| cpu.0.to_bits()), job.used.mem_peak);
        let times = (job.submit.unwrap_or(Timestamp::MAX), job.start, std::cmp::Reverse(job.end));
        (*role, times, host(job), used)
    });
    // A record that was pasted twice must not count twice.
    parts.dedup_by(|a, b| a.role == b.role && a.job == b.job);

    let (mut runs, mut strays) = (Vec::<(Job, Vec<Job>)>::new(), Vec::new());
    for part in parts {
        let mut scripts = runs.iter_mut().rev();
        let run = match part.role {
            Role::Script => None,
            _ => scripts.find(|(script, _)| ran_within(&part.job, script, part.role)),
        };
        match (run, part.role) {
            (Some((_, tasks)), _) => tasks.push(part.job),
            (None, Role::Task) => strays.extend(part.job.start.is_some().then_some(part)),
            (None, _) => runs.push((part.job, Vec::new())),
        }
    }
    (runs, strays)
}

fn ran_within(task: &Job, script: &Job, role: Role) -> bool {
    let (Some((start, end)), Some((from, to))) = (span(task), span(script)) else { return false };
    if role == Role::Task {
        return from.duration_since(start) <= CLOCK_SKEW && start.duration_since(to) <= CLOCK_SKEW;
    }
    // No allowance for skew: a requeued job's next run can start a second after this one.
    end >= from && (start < to || end <= to)
}

fn fold(mut job: Job, tasks: &[Job]) -> Job {
    if tasks.is_empty() {
        return job;
    }
    let parts = || [&job].into_iter().chain(tasks);
    let mut by_host = BTreeMap::<Text, Vec<&Job>>::new();
    for part in parts() {
        by_host.entry(host(part)).or_default().push(part);
    }
    let hosts = u32::try_from(by_host.len()).ok();
    // A host that ran no task leaves no trace, so only the slots can show that none is missing.
    let all_hosts_seen = hosts == job.allocated.cpus;
    let nodes = by_host.into_iter().map(|(host, parts)| NodeUsage {
        host,
        cpus: all_hosts_seen.then_some(1),
        cpu: total(parts.iter().map(|part| part.used.cpu)),
        mem_peak: most_at_once(&parts),
        ..NodeUsage::default()
    });
    let nodes: Vec<_> = nodes.collect();

    let mut used = job.used.clone();
    used.cpu = total(nodes.iter().map(|node| node.cpu));
    used.mem_peak = total(nodes.iter().map(|node| node.mem_peak));
    used.user_cpu = parts().map(|part| part.used.user_cpu).sum();
    used.system_cpu = parts().map(|part| part.used.system_cpu).sum();
    used.major_faults =
        parts().try_fold(0u64, |sum, part| sum.checked_add(part.used.major_faults?));
    if let Some(measured) = parts().find(|part| part.used.mem_peak.is_some()) {
        used.mem_kind = measured.used.mem_kind;
    }
    used.nodes_launched = hosts;
    if nodes.len() > 1 {
        let first = host(&job);
        let others = nodes.iter().map(|node| node.host.as_str());
        job.hosts = HostList::from_names([first.as_str()].into_iter().chain(others));
        job.allocated.nodes = hosts.filter(|_| all_hosts_seen);
        used.nodes = nodes;
    }
    Job { used, ..job }
}

/// Tasks that ran one after the other did not hold their memory together.
fn most_at_once(parts: &[&Job]) -> Option<Bytes> {
    let mut changes = Vec::new();
    for part in parts {
        if let Some(((start, end), peak)) = span(part).zip(part.used.mem_peak) {
            let (start, end) = (start.as_millisecond(), end.as_millisecond());
            let peak = i128::from(peak.0);
            changes.extend([(start, peak), (end.max(start + 1), -peak)]);
        }
    }
    changes.sort_unstable();
    let held = changes.into_iter().scan(0, |held, (_, change)| {
        *held += change;
        Some(*held)
    });
    held.max().map(|most| Bytes(most.try_into().unwrap_or(u64::MAX)))
}

fn total<T: std::ops::Add<Output = T>>(values: impl Iterator<Item = Option<T>>) -> Option<T> {
    values.flatten().reduce(T::add)
}

fn span(job: &Job) -> Option<(Timestamp, Timestamp)> {
    job.start.zip(job.end)
}

fn host(job: &Job) -> Text {
    job.hosts.as_ref().and_then(|hosts| hosts.names().next()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Seconds;

    use super::*;

    /// Invented records of one job: `pe_taskid`, host, and submit, start and end time. Each used
    /// 10 CPU-seconds and 1 GiB.
    fn read(parts: &[(Option<&str>, &str, [u32; 3])]) -> Reading {
        let (mut runs, mut reading) = (Runs::new(&TimeZone::UTC), Reading::default());
        for (task, host, times) in parts {
            let same = [("jobnumber", "5"), ("granted_pe", "mpi"), ("slots", "8"), ("cpu", "10")];
            let own = [("hostname", *host), ("maxvmem", "1G")];
            let mut fields: Fields =
                same.into_iter().chain(own).chain(task.map(|task| ("pe_taskid", task))).collect();
            for (name, time) in ["qsub_time", "start_time", "end_time"].into_iter().zip(times) {
                fields.add(name, (1_700_000_000 + time).to_string());
            }
            runs.add(&fields, &"test".into(), 1, &mut reading);
        }
        runs.finish(&mut reading);
        reading
    }

    fn cpu_of_each_run(reading: &Reading) -> Vec<f64> {
        reading.runs.iter().map(|run| run.job.used.cpu.unwrap().0).collect()
    }

    #[test]
    fn memory_adds_up_only_while_tasks_overlap() {
        let reading = read(&[
            (Some("1.b"), "b", [10, 10, 20]),
            (Some("2.b"), "b", [20, 20, 30]),
            (Some("NONE"), "a", [0, 10, 30]),
            (Some("1.a"), "a", [11, 11, 31]),
        ]);
        let [run] = &reading.runs[..] else { panic!("{reading:?}") };
        let (used, nodes) = (&run.job.used, &run.job.used.nodes);
        assert_eq!((used.cpu, used.mem_peak.map(Bytes::gib)), (Some(Seconds(40.0)), Some(3.0)));
        assert_eq!([0, 1].map(|n| nodes[n].mem_peak.map(Bytes::gib)), [Some(2.0), Some(1.0)]);
        assert_eq!((used.nodes_launched, run.job.allocated.nodes), (Some(2), None));
    }

    #[test]
    fn unmarked_reruns_and_reused_numbers_stay_apart() {
        let reading = read(&[
            (None, "b", [10, 10, 20]),
            (None, "a", [0, 10, 20]),
            (None, "a", [20, 20, 40]),
            (None, "b", [9000, 9010, 9020]),
        ]);
        assert_eq!(cpu_of_each_run(&reading), [20.0, 10.0, 10.0]);
    }

    #[test]
    fn a_record_pasted_twice_counts_once() {
        let job = [(None, "b", [10, 10, 20]), (None, "a", [0, 10, 20])];
        assert_eq!(cpu_of_each_run(&read(&[job, job].concat())), [20.0]);
    }

    #[test]
    fn tasks_alone_are_listed_and_not_judged() {
        let reading = read(&[(Some("1.b"), "b", [10, 10, 20]), (Some("1.c"), "c", [10, 10, 20])]);
        assert_eq!((reading.runs.len(), reading.skipped.len()), (0, 1));
    }
}
