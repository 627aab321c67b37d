//! A change of request as `#$` lines.

use jobgauge_model::{Bytes, Edit, Job, Resources, Seconds};

use super::requests::{GPUS_PER_SLOT, gpus_of_a_slot};

/// For a job that had no parallel environment. Sites name their own, so this is to be replaced.
pub const UNKNOWN_PARALLEL_ENV: &str = "YOUR_SITES_PE";

/// Nodes cannot be requested: the slots and the parallel environment decide them.
pub fn spell(job: &Job, change: &Resources) -> Vec<Edit> {
    let (had, request) = (&job.allocated, &job.request);
    let parallel_env = request.parallel_env.as_deref().filter(|name| is_plain(name));
    let new_slots = change
        .cpus
        .and_then(|slots| slots.max(1).checked_next_multiple_of(slot_step(parallel_env)));
    let (old_slots, slots) = (had.cpus.unwrap_or(1), new_slots.or(had.cpus).unwrap_or(1));
    let mut edits = Vec::new();

    if new_slots.is_some() {
        let line =
            |slots| format!("#$ -pe {} {slots}", parallel_env.unwrap_or(UNKNOWN_PARALLEL_ENV));
        let new = (parallel_env.is_some() || slots > 1).then(|| line(slots));
        edits.push(Edit { old: parallel_env.and(had.cpus).map(line), new });
    }
    if let Some(mem) = change.mem {
        let line = |size| format!("#$ -l {}={size}", request.mem_resource.unwrap_or("h_vmem"));
        let old = request.mem_resource.and(had.mem).map(|mem| as_requested(mem.share(old_slots)));
        edits.push(Edit { old: old.map(line), new: Some(line(mem.share(slots).for_directive())) });
    }
    let resource = request.gpu_resource.as_deref().filter(|name| is_plain(name));
    // A count per slot has to follow the slots, or the job would lose its GPU.
    if let Some(gpus) = change.gpus.or(new_slots.and(resource).and(had.gpus)) {
        let line = |gpus, slots| gpu_line(resource.unwrap_or("gpu"), gpus, slots);
        let old = resource.and(had.gpus).and_then(|gpus| line(gpus, old_slots));
        edits.push(Edit { old, new: line(gpus, slots) });
    }
    if let Some(limit) = change.time_limit {
        let resource = request.time_resource.unwrap_or("h_rt");
        let line = |limit: Seconds| format!("#$ -l {resource}={}", limit.for_directive());
        let old = request.time_resource.and(had.time_limit).map(line);
        edits.push(Edit { old, new: Some(line(limit)) });
    }
    edits.retain(|edit| edit.old != edit.new);
    edits
}

/// An environment such as `mpi_16_tasks_per_node` takes whole nodes only.
fn slot_step(parallel_env: Option<&str>) -> u32 {
    let count =
        parallel_env.and_then(|name| name.strip_suffix("_tasks_per_node")?.rsplit('_').next());
    count.and_then(|count| count.parse::<u16>().ok()).map_or(1, |count| count.max(1).into())
}

fn gpu_line(resource: &str, gpus: u32, slots: u32) -> Option<String> {
    let count = match resource {
        GPUS_PER_SLOT => gpus_of_a_slot(gpus, slots),
        _ => f64::from(gpus),
    };
    (gpus > 0).then(|| format!("#$ -l {resource}={count}"))
}

/// In the unit that it must have been given in: `250m` is not a whole number of `M`.
fn as_requested(size: Bytes) -> String {
    let decimal = [(1_000_000_000, 'g'), (1_000_000, 'm')];
    match decimal.into_iter().find(|(unit, _)| size.0.is_multiple_of(*unit)) {
        Some((unit, letter)) if !size.0.is_multiple_of(Bytes::MIB.0) => {
            format!("{}{letter}", size.0 / unit)
        }
        _ => size.for_directive(),
    }
}

/// A name from a record must not be able to add an option or a line.
fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.*".contains(&byte))
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;
    use jobgauge_model::Source;

    use super::*;
    use crate::gridengine::record;

    /// The lines that change in an invented job, as `old > new`.
    fn spelled(parallel_env: &str, slots: &str, category: &str, change: Resources) -> Vec<String> {
        let names = ["jobnumber", "granted_pe", "slots", "category"];
        let fields = names.into_iter().zip(["7", parallel_env, slots, category]).collect();
        let job = record::to_job(&fields, Source::Accounting, &TimeZone::UTC).unwrap();
        let edits = spell(&job, &change).into_iter();
        edits.map(|e| [e.old, e.new].map(Option::unwrap_or_default).join(" > ")).collect()
    }

    fn cpus(count: u32) -> Resources {
        Resources { cpus: Some(count), ..Resources::default() }
    }

    #[test]
    fn memory_is_shared_among_the_new_slots() {
        let change = Resources { mem: Some(Bytes::GIB.times(6u32)), ..cpus(2) };
        assert_eq!(
            spelled("omp", "8", "-l mem_free=250m", change),
            ["#$ -pe omp 8 > #$ -pe omp 2", "#$ -l mem_free=250m > #$ -l mem_free=3G"]
        );
        assert_eq!(spelled("omp", "8", "-l mem_free=1G", cpus(2)).len(), 1);
    }

    #[test]
    fn a_limit_keeps_its_resource_and_a_default_is_only_added() {
        let change = Resources { time_limit: Some(Seconds::DAY * 5.0), ..Resources::default() };
        let old_and_new = "#$ -l s_rt=00:01:30 > #$ -l s_rt=120:00:00";
        assert_eq!(spelled("NONE", "1", "-l s_rt=90", change), [old_and_new]);
        assert_eq!(spelled("NONE", "1", "NONE", change), [" > #$ -l h_rt=120:00:00"]);
    }

    #[test]
    fn gpus_per_slot_follow_the_slots() {
        let edits = spelled("omp", "4", "-l gpus=0.25", cpus(3));
        assert_eq!(edits[1], "#$ -l gpus=0.25 > #$ -l gpus=0.3333");
        assert_eq!(spelled("omp", "4", "-l gpu=1", cpus(3)).len(), 1);
        let none = Resources { gpus: Some(0), ..Resources::default() };
        assert_eq!(spelled("omp", "4", "-l cuda=2", none), ["#$ -l cuda=2 > "]);
    }

    #[test]
    fn whole_node_environments_get_whole_nodes() {
        let edits = spelled("mpi_16_tasks_per_node", "64", "NONE", cpus(20));
        assert!(edits[0].ends_with("> #$ -pe mpi_16_tasks_per_node 32"), "{edits:?}");
    }

    #[test]
    fn a_records_text_cannot_add_options() {
        assert_eq!(spelled("x -b y", "4", "NONE", cpus(2)), [" > #$ -pe YOUR_SITES_PE 2"]);
    }
}
