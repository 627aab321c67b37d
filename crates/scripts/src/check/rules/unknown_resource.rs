use jobgauge_model::Scheduler;

use super::{Case, Problem, Rule};
use crate::check::names::{is_one_of, listed};
use crate::check::spelling::{closest, is_sure_slip};
use crate::{Item, Splice};

pub const RULE: Rule = Rule {
    id: "unknown-resource",
    title: "-l asks for something that the site does not have",
    manual: "\
PBS and Grid Engine refuse a job that asks for a resource that they do not know.

Each site adds resources of its own. So a name is reported if it is missing from the site's list \
(resources in [submit], or Grid Engine's `qconf -sc`) or, where there is no list, if it is a slip \
away from one that every site has.",
    check,
};

const PBS: &str = "walltime cput pcput mem pmem vmem pvmem nodes procs ncpus ngpus gpus select \
    place file host arch nice software mpiprocs ompthreads min_walltime max_walltime soft_walltime \
    feature gres naccesspolicy qos partition advres other opsys prologue epilogue vnode nodect";
const PBS_CHUNKS: &str = "ppn ncpus ngpus gpus mem vmem mpiprocs ompthreads host vnode arch";
const PBS_WHOLE_JOB: &str = "walltime cput pcput place";
const GRID_ENGINE: &str = "h_rt s_rt h_cpu s_cpu h_vmem s_vmem h_rss s_rss h_data s_data h_stack \
    s_stack h_core s_core h_fsize s_fsize mem_free mem_total virtual_free virtual_total swap_free \
    num_proc arch hostname qname slots m_core m_socket m_thread m_mem_free a h q mf mt vf p";
/// Names at real sites that are a slip away from one of those.
const NEIGHBOURS: &str = "gpu ngpu nmics rmem wmem gmem hmem smem tmem pmem1 ncores ngpus_mem \
    d_rt m_rt h_mem m_gpu nppn cpus nnodes cpu gpuram mppn ompthread l_mem_free ram_free";
/// What another scheduler calls a thing, and this one.
const FOREIGN: [(Scheduler, &str, &str); 4] = [
    (Scheduler::GridEngine, "walltime", "h_rt"),
    (Scheduler::GridEngine, "nodes", "-pe"),
    (Scheduler::Pbs, "h_rt", "walltime"),
    (Scheduler::Pbs, "ppn", "nodes=N:ppn"),
];

fn check(case: &Case) -> Vec<Problem> {
    let usual = if case.is(Scheduler::Pbs) { PBS } else { GRID_ENGINE };
    let mut problems = Vec::new();
    for item in case.script.resources() {
        problems.extend(unknown(case, item, usual, !case.site.resources.is_empty()));
        if case.is(Scheduler::Pbs) && is_one_of(&item.name.text, "nodes select") {
            problems.extend(after_colon(item));
            let parts = item.chunks().into_iter().flat_map(|chunk| chunk.parts);
            let valued = parts.filter(|part| part.value.is_some());
            problems.extend(valued.filter_map(|part| unknown(case, &part, PBS_CHUNKS, false)));
        }
    }
    problems
}

/// `nodes=2:walltime=1:00:00`
fn after_colon(item: &Item) -> Option<Problem> {
    let parts: Vec<_> = item.chunks().into_iter().flat_map(|chunk| chunk.parts).collect();
    let at = parts.iter().position(|part| is_one_of(&part.name.text, PBS_WHOLE_JOB))?;
    let (name, start) = (&parts[at].name.text, parts[at].span.start);
    let is_last = parts[at + 1..].iter().all(|part| part.name.text.parse::<u32>().is_ok());
    let summary = format!("{name} is not a part of {}", item.name.text);
    let problem = Problem::error(&(start..item.span.end), summary)
        .why("a colon adds to what each node must have, so the job is refused or never starts")
        .advise(format!("set {name} apart with a comma"));
    Some(problem.change(is_last.then(|| Splice::new(start - 1..start, ","))).typo())
}

fn unknown(case: &Case, item: &Item, usual: &str, is_listed: bool) -> Option<Problem> {
    let (name, own) = (&*item.name.text, &case.site.resources);
    let known = || usual.split_whitespace().chain(own.iter().map(String::as_str));
    if known().any(|known| known.eq_ignore_ascii_case(name)) || name.contains(':') {
        return None;
    }
    let problem = Problem::error(&item.name.span, format!("there is no resource {name}"))
        .why("qsub refuses a job that asks for a resource that it does not know")
        .typo();
    let foreign = FOREIGN.iter().find(|(own, word, _)| case.is(*own) && *word == name);
    match (foreign, closest(name, known())) {
        (Some((.., ours)), _) => {
            let nodes = case.script.resource("nodes").map(|nodes| nodes.span.end);
            let comma = nodes.filter(|end| name == "ppn" && end + 1 == item.span.start);
            let colon = comma.map(|at| Splice::new(at..at + 1, ":"));
            Some(problem.advise(format!("here that is {ours}")).change(colon))
        }
        (None, Some((meant, slips)))
            if is_listed || (slips <= 1 && !is_one_of(name, NEIGHBOURS)) =>
        {
            // A short name may be the site's own after all.
            let is_slip = is_sure_slip(name, meant) && !is_one_of(name, NEIGHBOURS);
            let is_sure = is_listed || (is_slip && meant.len() > 4);
            let severity =
                if is_sure { problem.severity } else { jobgauge_model::Severity::Warning };
            let problem = Problem { severity, ..problem }.advise(format!("write {meant}"));
            let is_new = case.script.resource(meant).is_none();
            Some(problem.write(meant).safe_if(is_sure && is_slip && is_new))
        }
        _ => is_listed.then(|| problem.advise(format!("this site has {}", listed(own)))),
    }
}

#[test]
fn a_sites_own_names_pass_unless_it_lists_them() {
    use crate::check::testing::expect;
    expect(
        "",
        &[
            ("#PBS -l waltime=1:00:00", "error unknown-resource 2"),
            ("#PBS -l select=1:ncups=2", "error unknown-resource 2"),
            ("#PBS -l select=1:ncpu=2", "error unknown-resource 2"),
            ("#PBS -l node=2:ppn=2", "error unknown-resource 2"),
            ("#PBS -l nodes=2:ppn=2:walltime=1:00:00", "error unknown-resource 2"),
            ("#PBS -l fild=1gb", "warning unknown-resource 2"),
            ("#$ -l walltime=1:00:00", "error unknown-resource 2"),
            ("#$ -l tmem=1G,gpu=1,highp,d_rt=1", ""),
        ],
    );
    let listed =
        [("#$ -l highp", "error unknown-resource 2"), ("#$ -l ours,h_rt=1 -soft -l x", "")];
    expect("resources = ['ours']", &listed);
}

#[test]
fn the_advice_keeps_what_was_meant() {
    let advice = crate::check::testing::advice;
    assert_eq!(advice("resources = ['gpus']", "#$ -l cpus=2"), "this site has gpus");
    for (typed, meant) in [
        ("node=2:ppn=2", "nodes=2:ppn=2"),
        ("nodes=2,ppn=2", "nodes=2:ppn=2"),
        ("nodes=2:ppn=2:walltime=1:00:00", "nodes=2:ppn=2,walltime=1:00:00"),
    ] {
        let said = advice("requires_ppn = true", &format!("#PBS -l {typed}"));
        assert_eq!(said.split_once('\n').unwrap().1, format!("#PBS -l {meant}"));
    }
}
