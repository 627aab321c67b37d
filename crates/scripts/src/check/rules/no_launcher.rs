use jobgauge_model::{Scheduler, base_name, count};

use super::{Case, Problem, Rule};
use crate::check::launch::is_launcher;
use crate::check::names::is_one_of;
use crate::{Command, Span, Word};

pub const RULE: Rule = Rule {
    id: "no-launcher",
    title: "It asks for several nodes and starts nothing on them",
    manual: "\
A job script runs on the first node only. Unless srun, mpirun or the like starts processes on the \
others, they stay idle, and are charged all the same.

Start an MPI program with a launcher. Any other program cannot use a second node, so ask for one. \
Programs that are known to start their own processes are left alone, and so are scripts that hand \
the work to another script that is not at hand.",
    check,
};

/// They read the list of nodes, or call a launcher themselves.
const SELF_STARTING: &str = "fluent cfx5solve starccm ansys mapdl abaqus comsol orca g09 g16 molpro \
    rungms qchem ams adf ridft jobex dscf runwb2 lsdyna ls-dyna nextflow snakemake spark ray dask \
    torchrun accelerate charmrun namd runParallel Allrun foamJob case. launcher paramrun disBatch \
    pymolcas pam dalton castep.mpi cfour hq flux";
const NODE_LISTS: &str = "NODELIST NODEFILE HOSTFILE hostfile machinefile nodefile /machines";
/// They can show or count the nodes, but start nothing on them.
const VIEWERS: &str = "cat wc sort uniq head tail cut tr awk sed grep ls scontrol nodeset";
const SHELLS: &str = "sh bash csh tcsh ksh zsh source . eval make";

fn check(case: &Case) -> Vec<Problem> {
    let Some((span, what, is_sure)) = spread(case) else { return Vec::new() };
    if case.work().next().is_none() || may_launch(case) {
        return Vec::new();
    }
    let launcher = if case.is(Scheduler::Slurm) { "srun" } else { "mpirun" };
    let otherwise = match case.script.scheduler {
        Some(Scheduler::Slurm) => {
            "one node, with --ntasks=1 and --cpus-per-task for its threads".into()
        }
        Some(Scheduler::GridEngine) => match &case.site.threads_env {
            Some(env) => format!("-pe {env}"),
            None => "a parallel environment that keeps to one node".into(),
        },
        _ => "one node".into(),
    };
    let problem =
        Problem::warning_if(is_sure, span, format!("it asks for {what}, but has no launcher")).why(
            "the script runs on the first node only, and what it has on the others stays idle",
        );
    vec![problem.advise(format!(
        "start an MPI program with {launcher}; for any other, ask for {otherwise}"
    ))]
}

/// What spreads the job over nodes, and whether it surely does.
fn spread<'a>(case: &'a Case) -> Option<(&'a Span, String, bool)> {
    let request = &case.request;
    if let Some(nodes) = &request.nodes {
        let is_packed = case
            .script
            .resource("place")
            .and_then(|place| place.value.as_ref())
            .is_some_and(|place| place.text.contains("pack"));
        let noun = if case.script.resource("select").is_some() { "chunk" } else { "node" };
        return (nodes.value > 1 && !is_packed)
            .then(|| (&nodes.span, count(nodes.value, noun).to_string(), true));
    }
    let cpus = request.cpus.as_ref().filter(|cpus| cpus.value > 1)?;
    let largest = case.site.node_classes.iter().map(|class| class.cpus().unwrap_or(u32::MAX)).max();
    let is_too_many = largest.is_some_and(|largest| cpus.value > largest);
    let Some(env) = &request.parallel_env else {
        let tasks = request.tasks.as_ref().filter(|tasks| tasks.value > 1)?;
        let what = format!("{} on any nodes", count(tasks.value, "task"));
        return Some((&tasks.span, what, is_too_many));
    };
    let known = case.site.parallel_env(&env.value);
    let is_for_mpi = ["mpi", "orte"].iter().any(|stem| env.value.contains(stem));
    let spans = match known.slots_per_node {
        _ if known.one_node => false,
        Some(each) => cpus.value > each,
        None => is_for_mpi || is_too_many,
    };
    spans.then(|| (&cpus.span, format!("{} in {}", count(cpus.value, "slot"), env.value), true))
}

fn may_launch(case: &Case) -> bool {
    let has_launcher = |text: &str| {
        let apart = |c: char| c.is_whitespace() || "\"'(`[,=;".contains(c);
        text.split(apart).any(is_launcher)
    };
    let words = case.work().flat_map(|command| &command.words);
    let mut texts = words.chain(case.variables.values().flatten().copied()).map(|word| &*word.text);
    let starts_itself = |command: &Command| {
        let mut names = command.words.iter().take(3).map(|word| word.base_name());
        let is_known = |name: &str| {
            SELF_STARTING.split_whitespace().any(|known| {
                name.strip_prefix(known)
                    .is_some_and(|rest| known.len() > 4 || !rest.starts_with(char::is_alphabetic))
            })
        };
        names.any(is_known)
    };
    let last = case.work().last().map(|last| &last.span);
    texts.any(has_launcher)
        || has_launcher(case.sources())
        || passes_nodes_on(case)
        || case.has_any("ClusterManagers SlurmManager parcluster --machine-file --mpi")
        || case.work().any(|command| starts_itself(command) || hands_over(case, command, last))
}

/// To a program, a variable or a file. Printing or counting them is not that.
fn passes_nodes_on(case: &Case) -> bool {
    let has_list = |text: &str| NODE_LISTS.split_whitespace().any(|list| text.contains(list));
    let is_list = |word: &Word| has_list(&word.text) && !word.text.contains("wc ");
    let passes = |command: &Command| {
        let writes = || {
            let end = case.script.line(command.span.end).end;
            let rest = &case.script.text()[command.span.end..end];
            rest.contains('>') || rest.contains("tee ")
        };
        command.words.iter().chain(&command.inputs).any(is_list)
            && (!is_one_of(command.program(), VIEWERS) || writes())
    };
    case.work().any(passes)
        || case.variables.values().flatten().copied().any(is_list)
        || has_list(case.sources())
}

/// To a script or a command that cannot be seen from here.
fn hands_over(case: &Case, command: &Command, last: Option<&Span>) -> bool {
    let first = command.words.iter().find(|word| !is_one_of(&word.text, "time exec nohup env"));
    let Some(first) = first.map(|word| &*word.text) else { return false };
    let script = match base_name(first) {
        // What these read sets the environment up.
        "source" | "." | "eval" if last != Some(&command.span) => {
            return false;
        }
        name if is_one_of(name, SHELLS) => command.words.get(1).map_or("", |word| &word.text),
        name if name.ends_with("sh") && name.contains('.') => first,
        name => {
            let variable = name.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
            return variable.is_some_and(|name| !case.variables.contains_key(name));
        }
    };
    case.read(script).is_none()
}

#[test]
fn any_sign_of_a_launcher_is_enough_but_not_a_mention() {
    crate::check::testing::expect(
        "",
        &[
            ("#SBATCH -N2\n# srun ./a\necho srun $SLURM_NODELIST\n./a", "warning no-launcher 2"),
            ("#SBATCH -N2\nmodule load openmpi\n. env.sh\npython a.py", "warning no-launcher 2"),
            ("#$ -cwd -pe mpi_4_tasks_per_node 8\n./a", "warning no-launcher 2"),
            ("#PBS -d . -l nodes=4:ppn=2\ncat $PBS_NODEFILE\n./a", "warning no-launcher 2"),
            ("#PBS -d . -l nodes=4:ppn=2\nN=$(wc -l <$PBS_NODEFILE)\n./a", "warning no-launcher 2"),
            ("#SBATCH -N2\nmpirun --version\n./a", "warning no-launcher 2"),
            ("#SBATCH -N2\nscontrol show hostnames $SLURM_NODELIST\n./a", "warning no-launcher 2"),
            ("#SBATCH -N2\nscontrol show hostnames $SLURM_NODELIST >all\n./a all", ""),
            ("#SBATCH -n8\n./a", "note no-launcher 2"),
            ("#SBATCH -N1 -n8\n./a", ""),
            ("#$ -cwd -pe mpi_4_tasks_per_node 4\n./a", ""),
            ("#SBATCH -N2\ntime /usr/bin/mpiexec.hydra ./a", ""),
            ("#SBATCH -N2\nRUN='srun -l'\n$RUN ./a", ""),
            ("#SBATCH -N2\nbash all.sh", ""),
            ("#SBATCH -N2\nfluent 3d -t8", ""),
            ("#SBATCH -N2\nparallel --slf $PBS_NODEFILE ./a", ""),
        ],
    );
}
