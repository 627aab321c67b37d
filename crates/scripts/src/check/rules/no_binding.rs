use jobgauge_model::Scheduler;

use super::{Case, Problem, Rule};
use crate::check::names::is_one_of;
use crate::request::figure;

pub const RULE: Rule = Rule {
    id: "no-binding",
    title: "MPI processes with threads are not told where to run",
    manual: "\
A hybrid program has several processes, each with several threads. Left alone, Open MPI may bind a \
whole process to one core, so that its threads take turns; or nothing is bound, and threads wander \
away from their memory.

Give each process cores of its own, and each thread one of them. srun does the first only where \
the site has set it up, and never the second.",
    check,
};

const BINDINGS: &str = "OMP_PROC_BIND OMP_PLACES KMP_AFFINITY GOMP_CPU_AFFINITY I_MPI_PIN MV2_ \
    -bind _bind _BIND map-by rankfile cpus-per-proc cpus-per-rank -pin omplace dplace likwid \
    numactl taskset --hint --distribution --depth hwloc_base";

fn check(case: &Case) -> Vec<Problem> {
    Vec::from_iter(find(case))
}

fn find(case: &Case) -> Option<Problem> {
    let request = &case.request;
    let is_several = |text: &str| match case.number(text) {
        Some(count) => count > 1,
        None => figure(&request.cpus_per_task) > Some(1),
    };
    let set = case.variables.get("OMP_NUM_THREADS").into_iter().flatten().map(|value| &*value.text);
    let words = case.launches.iter().flat_map(|launch| &launch.command.words);
    let passed = words.filter_map(|word| word.text.strip_prefix("OMP_NUM_THREADS="));
    let mut stated: Vec<_> = set.chain(passed).collect();
    let chunks = case.script.resource("select").map(|select| select.chunks()).unwrap_or_default();
    if stated.is_empty() {
        stated.extend(chunks.first().and_then(|chunk| Some(&*chunk.get("ompthreads")?.text)));
    }
    let threads = stated.into_iter().find(|text| is_several(text))?;
    let is_by_node = case.is(Scheduler::Slurm) && request.tasks.is_none();
    let tasks =
        if is_by_node { figure(&request.nodes).or(Some(1)) } else { figure(&request.tasks) };
    let launch = case.launches.iter().find(|launch| {
        let ranks = launch.ranks().map_or(tasks, |(ranks, _)| case.number(ranks));
        is_one_of(launch.name(), "srun mpirun mpiexec mpiexec.hydra orterun") && ranks != Some(1)
    })?;
    let is_directed =
        ["hint", "distribution", "binding"].iter().any(|key| case.script.setting(key).is_some());
    if is_directed || case.has_any(BINDINGS) {
        return None;
    }
    let is_srun = launch.name() == "srun";
    let processes = match is_srun {
        true => "srun --cpu-bind=cores".into(),
        false => format!(
            "--map-by slot:PE={threads} with Open MPI, or I_MPI_PIN_DOMAIN=omp with Intel MPI"
        ),
    };
    let summary = "processes with several threads are started with no binding";
    let lines = [case.export("OMP_PLACES", "cores"), case.export("OMP_PROC_BIND", "close")];
    let problem = Problem::warning(&launch.launcher.span, summary)
        .why("a process's threads may all land on one core, or wander away from their memory")
        .advise(format!("bind the threads, and the processes too: {processes}"));
    Some(problem.change([case.add_lines_above(launch.command.span.start, &lines)]))
}

#[test]
fn only_a_hybrid_program_needs_binding() {
    let hybrid =
        |rest| format!("#SBATCH -n4 -c4\nexport OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK\n{rest}");
    crate::check::testing::expect(
        "",
        &[
            (&hybrid("mpirun ./a # --bind-to core"), "warning no-binding 4"),
            (&hybrid("srun ./a"), "warning no-binding 4"),
            ("#SBATCH -n2 -c4\nmpirun -x OMP_NUM_THREADS=4 ./a", "warning no-binding 3"),
            ("#SBATCH -c4\nexport OMP_NUM_THREADS=4\nsrun ./a", ""),
            (&hybrid("mpirun --map-by socket:PE=4 ./a"), ""),
            (&hybrid("OMP_PROC_BIND=true srun ./a"), ""),
            ("#SBATCH -n4\nexport OMP_NUM_THREADS=1\nmpirun ./a", ""),
        ],
    );
}
