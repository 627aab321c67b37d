use jobgauge_model::count;

use super::{Case, Problem, Rule};
use crate::check::names::is_one_of;
use crate::request::figure;
use crate::{Command, Splice, Word};

pub const RULE: Rule = Rule {
    id: "all-cores",
    title: "MATLAB or BLAS is left to take every core",
    manual: "\
MATLAB, and the BLAS library under NumPy, R and Octave, start a thread for every core that they \
see. Where the scheduler does not confine a job, that is the whole node: the job slows its \
neighbours, and some sites kill it.

Start MATLAB with -singleCompThread, or call maxNumCompThreads with the job's cores. For BLAS, set \
OMP_NUM_THREADS. A job that has whole nodes needs neither.",
    check,
};

const BLAS_USERS: &str = "numpy scipy sklearn scikit blas mkl";
const BLAS_LIMITS: &str = "_NUM_THREADS threadpool_limits set_num_threads";
const MATLAB_LIMITS: &str =
    "singleCompThread singlecompthread maxNumCompThreads parpool matlabpool";

fn check(case: &Case) -> Vec<Problem> {
    let Some(cpus) = case.cpus() else { return Vec::new() };
    let on_node = figure(&case.request.cpus_per_node).unwrap_or(cpus);
    let classes = &case.site.node_classes;
    let is_whole_node =
        !classes.is_empty() && classes.iter().all(|c| c.cores.is_some_and(|n| n <= on_node));
    if is_whole_node || case.script.setting("binding").is_some() {
        return Vec::new();
    }
    let started = || case.work().flat_map(|command| command.programs().map(move |w| (command, w)));
    let matlab = started()
        .find(|(_, word)| word.base_name() == "matlab")
        .and_then(|(_, word)| matlab(case, word, on_node));
    let has_library = modules(case).any(|word| names(word, "blas") || names(word, "mkl"));
    let is_linked =
        |word: &Word| has_library && case.launches.is_empty() && word.text.starts_with("./");
    let blas = started()
        .find(|(command, word)| may_compute(command, word.base_name()) || is_linked(word))
        .and_then(|(command, word)| blas(case, command, word, on_node));
    matlab.into_iter().chain(blas).collect()
}

fn modules<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a Word> + use<'a> {
    let loads = case.script.commands().iter().filter(|c| is_one_of(c.program(), "module ml"));
    loads.flat_map(Command::arguments)
}

/// BLAST has nothing to do with BLAS.
fn names(word: &Word, library: &str) -> bool {
    word.text.to_lowercase().replace("blast", "").contains(library)
}

/// Otherwise so many cores may well be a whole node.
fn is_part_of_node(case: &Case, cpus: u32) -> bool {
    cpus <= 16 || case.site.node_classes.iter().any(|class| class.cores > Some(cpus))
}

fn may_compute(command: &Command, program: &str) -> bool {
    let installs = command.arguments().iter().take(2).any(|w| is_one_of(&w.text, "pip venv CMD"));
    (program.starts_with("python") || is_one_of(program, "R Rscript octave")) && !installs
}

fn matlab(case: &Case, word: &Word, cpus: u32) -> Option<Problem> {
    if case.has_any(MATLAB_LIMITS) {
        return None;
    }
    let summary =
        format!("MATLAB is left to take every core, but the job has {}", count(cpus, "core"));
    let is_sure = is_part_of_node(case, cpus);
    let problem = Problem::warning_if(is_sure, &word.span, summary).why(why(case));
    let each = cores_of_one(case, cpus);
    Some(match each {
        1 => problem
            .advise("start it with -singleCompThread")
            .change([Splice::new(word.span.end..word.span.end, " -singleCompThread")]),
        _ => problem.advise(format!("call maxNumCompThreads({each}) first")),
    })
}

fn blas(case: &Case, command: &Command, word: &Word, cpus: u32) -> Option<Problem> {
    let named: Vec<_> = modules(case).chain(command.arguments()).collect();
    let is_seen = BLAS_USERS.split_whitespace().any(|user| {
        let is_imported = |verb| {
            let import = format!("{verb} {user}");
            case.script.mentions(&import) || case.sources().contains(&import)
        };
        named.iter().any(|word| names(word, user))
            || ["import", "from"].into_iter().any(is_imported)
    });
    let may_be_killed = case.site.kills_oversubscribed && case.sources().is_empty();
    // PBS Pro sets OMP_NUM_THREADS itself.
    let is_limited = case.has_any(BLAS_LIMITS) || case.script.resource("select").is_some();
    if is_limited || !(is_seen || may_be_killed) {
        return None;
    }
    let verb = if is_seen { "is" } else { "may be" };
    let summary =
        format!("BLAS {verb} left to take every core, but the job has {}", count(cpus, "core"));
    let line = case.export("OMP_NUM_THREADS", &case.cores_text(cores_of_one(case, cpus)));
    let problem = Problem::warning_if(is_seen && is_part_of_node(case, cpus), &word.span, summary);
    let splice = case.add_lines_above(command.span.start, &[line]);
    Some(problem.why(why(case)).advise("set OMP_NUM_THREADS first").change([splice]))
}

/// A launcher shares the cores out among its processes.
fn cores_of_one(case: &Case, on_node: u32) -> u32 {
    match case.launches[..] {
        [] => on_node,
        _ => figure(&case.request.cpus_per_task).unwrap_or(1),
    }
}

#[test]
fn the_advice_suits_the_shell_and_the_request() {
    for (head, line) in [
        ("#!/bin/tcsh\n#SBATCH -c4", "setenv OMP_NUM_THREADS $SLURM_CPUS_PER_TASK"),
        ("#$ -cwd -S /bin/csh", "setenv OMP_NUM_THREADS $NSLOTS"),
        ("#!/bin/sh\n#SBATCH -N1 -n8", "export OMP_NUM_THREADS=8"),
        ("#PBS -d . -l ncpus=4", "export OMP_NUM_THREADS=4"),
    ] {
        let said = crate::check::testing::advice("", &format!("{head}\npython -c 'import numpy'"));
        assert!(said.ends_with(line), "{said}");
    }
}

fn why(case: &Case) -> &'static str {
    match case.site.kills_oversubscribed {
        true => "it starts a thread for each core of the node, and this site kills a job for that",
        false => "it starts a thread for each core that it sees, which may be the whole node's",
    }
}

#[test]
fn any_limit_on_the_threads_is_enough() {
    crate::check::testing::expect(
        "node = [{ cores = 16 }]",
        &[
            ("#$ -cwd\nmatlab -nodisplay -r a", "warning all-cores 3"),
            ("#SBATCH -c1\ntime matlab -batch a", "warning all-cores 3"),
            ("#SBATCH -c1\nsrun matlab -batch a", "warning all-cores 3"),
            ("#$ -cwd\nmodule load openblas\n./a", "warning all-cores 4"),
            ("#$ -cwd\nmodule load blast\n./a; python blast.py", ""),
            ("#SBATCH -c4\nmatlab -batch a", "warning all-cores 3"),
            ("#$ -cwd\npython -m pip install numpy", ""),
            ("#$ -cwd -pe omp 2\npython -c 'import numpy'", "warning all-cores 3"),
            ("#SBATCH -c2\npython -c 'import numpy'", "warning all-cores 3"),
            ("#$ -cwd\nmodule load matlab\nmatlab -singleCompThread -r a", ""),
            ("#$ -cwd -pe omp 4\nmatlab -r \"maxNumCompThreads($NSLOTS); a\"", ""),
            ("#$ -cwd -pe omp 16\nmatlab -r a", ""),
            ("#$ -cwd\nOMP_NUM_THREADS=1 python -c 'import numpy'", ""),
            ("#$ -cwd\npython a.py # no numpy", ""),
        ],
    );
}
