use jobgauge_model::{
    BlindSpot, Fact, Finding, Fix, Metric, Resources, Severity, Unit, Waste, count,
};

use super::{Checked, Rule, Topic, advise, change};
use crate::case::{Case, Figure, Missing, words};
use crate::place;
use crate::program::Subject;

pub const RULE: Rule = Rule {
    id: "idle-nodes",
    title: "Allocated nodes did nothing",
    manual: "\
The job held several nodes and some of them did no work. A job script runs on the first node only. \
A program reaches the others only if it is written for that, mostly with MPI, and is started with \
srun or mpirun. Threads, Python's multiprocessing and R's parallel package all stay on one node.

Request one node, or start the program with a launcher.

Where each node was measured, the finding names the idle ones. From accounting alone it says \
\"likely\": all the CPU time fits on the nodes where something was started, but processes started \
through ssh are not counted. If accounting saw almost no CPU time at all, that is the likelier \
reason, and the finding is only a note.

A node whose series miss over a fifth of the run is not named as idle, and one that was seen to \
work never counts as idle.",
    topic: Topic::Use,
    explains: &[
        "load-imbalance",
        "serial-phase",
        "idle-cores",
        "memory-overrequest",
        "poor-scaling",
    ],
    check,
};

/// Busy cores that daemons and a waiting shell can account for.
const BACKGROUND: f64 = 0.05;

fn check(case: &Case) -> Checked {
    let job = case.job;
    if let Some(BlindSpot::OtherNodes { .. }) = job.used.blind_spot {
        return Err(Missing("only one of the job's nodes was watched"));
    }
    if job.allocated.nodes.is_none() && job.allocated.cpus != Some(1) {
        return Err(Missing("the number of nodes is not known"));
    }
    if case.nodes() == 1 {
        return Ok(None);
    }
    let core_hours = case.idle_core_hours()?;
    if !case.is_past_start_up()? || !case.is_worth_saying(core_hours) {
        return Ok(None);
    }
    let is_measured = job.used.nodes.iter().filter(|node| node.cpu.is_some()).count() > 1;
    let finding = if is_measured { measured(case)? } else { from_totals(case)? };
    let waste = Waste { core_hours: Some(core_hours), ..Waste::default() };
    // The note is about work that was not seen, which is not known to be waste.
    Ok(finding.map(|f| if f.severity == Severity::Note { f } else { Finding { waste, ..f } }))
}

fn measured(case: &Case) -> Checked {
    let (elapsed, nodes) = (case.elapsed()?, &case.job.used.nodes);
    let on_gpu = |gpu: &jobgauge_model::GpuUsage| gpu.busy > Some(0.01);
    let idle: Vec<_> = (nodes.iter().filter(|node| !node.gpus.iter().any(on_gpu)))
        .filter_map(|node| Some((&node.host, node.cpu? / elapsed)))
        .filter(|(_, busy)| *busy < background(case))
        .collect();
    let is_any_working = idle.len() < nodes.len();
    let (unsure, idle): (Vec<_>, Vec<_>) =
        idle.into_iter().partition(|(host, _)| case.fell_silent(host));
    if idle.is_empty() && !unsure.is_empty() && is_any_working {
        return from_totals(case)?.map(Some).ok_or(Missing::SILENT_NODES);
    }
    let working = case.nodes().saturating_sub(idle.len() as u32);
    // With every node idle, the number of nodes is not the cause.
    if idle.is_empty() || !is_any_working || working == 0 {
        return Ok(None);
    }
    let summary = match idle[..] {
        [(host, _)] => words!(case, "{host} did nothing"),
        [(first, _), (second, _)] => words!(case, "{first} and {second} did nothing"),
        _ => words!(case, "{} of {} nodes did nothing", idle.len(), case.nodes()),
    };
    let fact = |(host, value): &(_, f64)| {
        let (label, source) = (words!(case, "CPU use on {host}").into(), case.usage_source());
        Fact { label, value: *value, unit: Unit::Cores, source }
    };
    Ok(Some(Finding {
        why: why(working).into(),
        facts: idle.iter().take(8).map(fact).collect(),
        fix: fewer_nodes(case, working, true)?,
        place: place::on(case, Metric::CpuBusy, idle.iter().map(|(host, _)| *host)),
        ..RULE.finding(Severity::Warning, summary)
    }))
}

/// A monitor of whole nodes also sees their daemons, which grow with the node.
fn background(case: &Case) -> f64 {
    let per_node = case.job.allocated.cpus.unwrap_or(1) / case.nodes();
    BACKGROUND.max(f64::from(per_node) * 0.005).min(0.5)
}

fn from_totals(case: &Case) -> Checked {
    let (job, nodes, busy) = (case.job, case.nodes(), case.busy_cores()?);
    let (cpus, cores) = (f64::from(case.cpus()?), f64::from(case.cores()?));
    let launched = job.used.nodes_launched.map(|launched| launched.max(1));
    let working = launched.unwrap_or(1);
    let share = f64::from(working) / f64::from(nodes);
    let is_gpu_work = job.used.gpu_busy.is_some_and(|gpu| gpu > share);
    if working >= nodes || busy > cpus * share * 1.05 || busy >= cores * 0.9 || is_gpu_work {
        return Ok(None);
    }
    if case.nodes_seen_working() > working {
        return Ok(None);
    }
    let facts = case.facts(&[Figure::BusyCores, Figure::Cpus, Figure::Nodes]);
    if busy < BACKGROUND {
        let summary = words!(case, "accounting saw almost no CPU time on its {nodes} nodes");
        return Ok(Some(Finding {
            why: "Either it did nothing, or its processes were started through ssh, where the \
                  scheduler cannot count them."
                .into(),
            facts,
            other_cost: "the whole allocation, if it really did nothing",
            fix: advise("If it did work, use a launcher that is built for this scheduler."),
            ..RULE.finding(Severity::Note, summary)
        }));
    }
    // With no record of where anything ran, only a full first node or a lone process is telling.
    let is_telling =
        busy >= cores * share * 0.85 || (busy <= 1.05 && job.allocated.gpus <= Some(0));
    if launched.is_none() && !is_telling {
        return Ok(None);
    }
    let on = if working == 1 { "the first".into() } else { working.to_string() };
    let summary = words!(case, "likely only {on} of its {nodes} nodes did any work");
    Ok(Some(Finding {
        why: words!(case, "{} Processes started through ssh would not show here.", why(working))
            .into(),
        facts,
        fix: fewer_nodes(case, working, false)?,
        ..RULE.finding(Severity::Warning, summary)
    }))
}

fn why(working: u32) -> &'static str {
    match working {
        1 => "A program stays on the first node unless a launcher starts it on the others.",
        _ => "It was started with fewer processes than it had nodes for.",
    }
}

fn fewer_nodes(case: &Case, working: u32, is_measured: bool) -> Result<Fix, Missing> {
    let (job, nodes) = (case.job, case.nodes());
    let kept = |all: u32| all.div_ceil(nodes).saturating_mul(working);
    let cpus = kept(case.cpus()?);
    if case.siblings.busy_cores > f64::from(cpus) * 1.05 {
        return Ok(advise("Other runs of this job used more nodes: find out what differed here."));
    }
    let otherwise = case.own_tip(Subject::Nodes).unwrap_or_else(|| {
        let launcher = case.launcher();
        words!(
            case,
            "If it is an MPI program, keep its nodes and start it with {launcher} instead."
        )
    });
    let gpus = job.allocated.gpus.filter(|gpus| *gpus > 0).map(kept);
    Ok(change(
        Resources { nodes: Some(working), cpus: Some(cpus), gpus, ..Resources::default() },
        is_measured && working == 1,
        words!(case, "Request {}. {otherwise}", count(working, "node")),
    ))
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{NodeUsage, Safety, Scheduler, Seconds};

    use super::*;
    use crate::testing::{Run, run};

    fn two_nodes(busy: [Option<f64>; 2]) -> Run {
        let node = |(host, busy): (&str, Option<f64>)| NodeUsage {
            host: host.into(),
            cpu: busy.map(|busy| Seconds::HOUR * 4.0 * busy),
            ..NodeUsage::default()
        };
        let nodes = ["n1", "n2"].into_iter().zip(busy).map(node).collect();
        run().nodes(2).cpus(64).busy(busy.iter().flatten().sum()).with(|job| job.used.nodes = nodes)
    }

    #[test]
    fn names_the_idle_node_and_no_symptoms() {
        let run = two_nodes([Some(31.0), Some(0.0)]).mem("256G").peak("46G");
        assert_eq!(run.rules(), [RULE.id]);
        let finding = run.finding(RULE.id);
        assert_eq!((&*finding.summary, finding.waste.core_hours), ("n2 did nothing", Some(132.0)));
        assert_eq!((finding.fix.request.nodes, finding.fix.request.cpus), (Some(1), Some(32)));
    }

    #[test]
    fn from_accounting_it_is_only_likely() {
        let run = run().nodes(6).cpus(192).busy(31.7).with(|job| job.used.nodes_launched = Some(1));
        let finding = run.finding(RULE.id);
        assert!(finding.summary.starts_with("likely"));
        assert_eq!(finding.fix.safety, Safety::Review);
    }

    #[test]
    fn no_cpu_time_at_all_is_only_a_note() {
        let run = run().on(Scheduler::Pbs).nodes(8).cpus(96).busy(0.0001);
        assert_eq!(run.verdict().problems().count(), 0);
        assert_eq!(run.rules(), [RULE.id]);
    }

    #[test]
    fn quiet_when_every_node_did_a_little() {
        assert_eq!(two_nodes([Some(16.0), Some(15.0)]).rules(), ["idle-cores"]);
        let spread =
            run().nodes(2).cpus(64).busy(31.0).with(|job| job.used.nodes_launched = Some(2));
        assert_eq!(spread.rules(), ["idle-cores"]);
    }

    #[test]
    fn quiet_when_half_the_cpus_are_smt_siblings() {
        let run = run().nodes(2).cpus(64).busy(31.5).with(|job| job.request.cpus = Some(32));
        assert_eq!(run.rules(), [""; 0]);
    }
}
