use jobgauge_model::{Scheduler, Severity, count};

use super::{Case, Problem, Rule};
use crate::check::launch::Launch;
use crate::check::names::is_one_of;
use crate::request::figure;
use crate::{Command, Span, Word};

pub const RULE: Rule = Rule {
    id: "thread-count",
    title: "Its threads or processes disagree with its cores",
    manual: "\
More threads than cores take turns, which is slower than fewer would be, and some sites kill such \
a job. With fewer threads than cores, the rest are charged and stay idle.

Let the script take the number from the scheduler, so that the two cannot drift apart: \
$SLURM_CPUS_PER_TASK on Slurm, $NSLOTS on Grid Engine, $NCPUS on PBS Pro, $PBS_NUM_PPN on Torque. \
The rule reads OMP_NUM_THREADS and its kin, the thread options of common programs, and the count \
of processes that mpirun or srun is given.",
    check,
};

const VARIABLES: &str = "OMP_NUM_THREADS MKL_NUM_THREADS OPENBLAS_NUM_THREADS JULIA_NUM_THREADS";
const OPTIONS: &str =
    "--threads --nthreads --num-threads --num_threads -num_threads --runThreadN -ntomp";
const SHORT_OPTIONS: [(&str, &str); 5] = [
    ("bwa bwa-mem2 minimap2 fastqc julia spades.py", "-t"),
    ("bowtie bowtie2 hisat2 pigz stringtie", "-p"),
    ("samtools", "-@"),
    ("make gmake ninja", "-j"),
    ("gmx mdrun", "-nt"),
];

/// A number of threads, and where the script states it.
struct Threads<'a> {
    count: u32,
    span: &'a Span,
    /// The variable or the option.
    by: &'a str,
}

fn check(case: &Case) -> Vec<Problem> {
    let values = VARIABLES.split_whitespace().filter_map(|name| case.variables.get(name));
    let unset: Vec<_> = values.flatten().filter_map(|value| foreign(case, value)).collect();
    let Some(cpus) = case.cpus().filter(|_| unset.is_empty()) else { return unset };
    let mut problems: Vec<_> = case.launches.iter().filter_map(|l| ranks(case, l, cpus)).collect();
    let Some(room) = room(case, cpus).filter(|_| problems.is_empty()) else { return problems };
    let mut stated = Vec::new();
    for by in VARIABLES.split_whitespace() {
        for value in case.variables.get(by).into_iter().flatten() {
            stated.extend(case.number(&value.text).map(|count| Threads {
                count,
                span: &value.span,
                by,
            }));
        }
    }
    stated.extend(case.work().filter_map(|command| in_options(case, command)));
    // Slurm may count cores, each of which has two hardware threads.
    let uses_smt = case.has_any("multithread") || case.script.setting("threads-per-core").is_some();
    let is_too_many =
        |threads: &&Threads| threads.count > room.saturating_mul(1 + u32::from(uses_smt));
    problems.extend(stated.iter().filter(is_too_many).map(|threads| too_many(case, threads, room)));
    let most = stated.iter().max_by_key(|threads| threads.count);
    problems.extend(most.and_then(|most| too_few(case, most, room)));
    problems
}

/// A count from a variable that only another scheduler sets.
fn foreign(case: &Case, value: &Word) -> Option<Problem> {
    let name = value.text.strip_prefix('$')?.trim_matches(['{', '}']);
    let owner = match name {
        "NSLOTS" => Scheduler::GridEngine,
        "PBS_NUM_PPN" | "PBS_NP" => Scheduler::Pbs,
        "SLURM_CPUS_PER_TASK" | "SLURM_CPUS_ON_NODE" | "SLURM_NTASKS" => Scheduler::Slurm,
        _ => return None,
    };
    let is_portable = case.script.directives.iter().any(|directive| directive.scheduler == owner);
    if case.script.scheduler? == owner || is_portable || case.variables.contains_key(name) {
        return None;
    }
    let problem = Problem::warning(&value.span, format!("${name} is another scheduler's variable"))
        .why("it is empty here, so the number of threads does not follow the cores");
    Some(match case.cpus().and_then(|cpus| room(case, cpus)).map(|room| case.cores_text(room)) {
        Some(own) => problem.advise(format!("write {own}")).write(own),
        None => problem.advise("write the number of cores that each process has"),
    })
}

/// The cores that one process has to itself.
fn room(case: &Case, cpus: u32) -> Option<u32> {
    let request = &case.request;
    let on_node =
        figure(&request.cpus_per_node).filter(|_| request.nodes.is_some()).unwrap_or(cpus);
    let of_launch = |launch: &Launch| {
        let ranks = match launch.ranks() {
            _ if !launch.is_plain() => return None,
            Some((ranks, _)) => case.number(ranks)?,
            None => figure(&request.tasks).unwrap_or(if case.is(Scheduler::Slurm) {
                figure(&request.nodes).unwrap_or(1)
            } else {
                cpus
            }),
        };
        Some(cpus.checked_div(ranks)?.clamp(1, on_node.max(1)))
    };
    let rooms: Option<Vec<_>> = case.launches.iter().map(of_launch).collect();
    Some(rooms?.into_iter().max().unwrap_or(on_node))
}

fn in_options<'a>(case: &Case, command: &'a Command) -> Option<Threads<'a>> {
    // These pass the number on to other jobs.
    if is_one_of(command.program(), "sbatch qsub snakemake nextflow") {
        return None;
    }
    let own = SHORT_OPTIONS.iter().find(|(programs, _)| is_one_of(command.program(), programs));
    let is_option = |name: &str| is_one_of(name, OPTIONS) || own.is_some_and(|own| own.1 == name);
    command.words.iter().enumerate().find_map(|(at, word)| {
        let attached = own.and_then(|own| Some((own.1, word.text.strip_prefix(own.1)?)));
        let (by, value, span) = match word.text.split_once('=').or(attached) {
            Some((name, value)) if !value.is_empty() => (name, value, &word.span),
            _ => command.words.get(at + 1).map(|next| (&*word.text, &*next.text, &next.span))?,
        };
        Some(Threads { count: case.number(value).filter(|n| *n > 0 && is_option(by))?, span, by })
    })
}

fn too_many(case: &Case, threads: &Threads, room: u32) -> Problem {
    let why = match case.site.kills_oversubscribed {
        true => "this site kills a job that uses more cores than it asked for",
        false => "the threads take turns, which is slower than one for each core",
    };
    let whose = if case.launches.is_empty() { "the job" } else { "each process" };
    let summary = format!(
        "{} starts {} threads, but {whose} has {}",
        threads.by,
        threads.count,
        count(room, "core")
    );
    matched(case, Problem::warning(threads.span, summary).why(why), threads, room)
}

fn too_few(case: &Case, threads: &Threads, room: u32) -> Option<Problem> {
    let (request, is_launched) = (&case.request, !case.launches.is_empty());
    let is_asked_for =
        request.cpus_per_task.is_some() || !(is_launched || case.is(Scheduler::Slurm));
    // One thread is how libraries are kept quiet while something else uses the cores.
    let is_restraint = threads.by.ends_with("THREADS") && threads.by != "OMP_NUM_THREADS";
    let has_smt = case.site.node_classes.iter().any(|class| class.threads_per_core > Some(1));
    let is_one_a_core = threads.count.saturating_mul(2) == room && (is_launched || has_smt);
    let is_near = threads.count.saturating_mul(2) > room;
    if !is_asked_for || is_restraint || is_one_a_core || is_near || has_other_use(case, room) {
        return None;
    }
    let may_fork = case.work().flat_map(Command::programs).any(|word| {
        ["python", "R", "julia", "java"].iter().any(|stem| word.base_name().starts_with(stem))
    });
    let takes_slots_for_memory = case.script.resource("mem_total").is_some();
    let is_whole_work = threads.by == "OMP_NUM_THREADS" || case.work().count() == 1;
    let is_sure = is_whole_work && !takes_slots_for_memory && !(threads.count == 1 && may_fork);
    let summary =
        format!("{} starts {} on {room} cores", threads.by, count(threads.count, "thread"));
    let problem = Problem::warning_if(is_sure, threads.span, summary)
        .why("the other cores are charged, and likely stay idle");
    Some(matched(case, problem, threads, room))
}

/// Whether something besides these threads may keep the cores busy.
fn has_other_use(case: &Case, room: u32) -> bool {
    let is_given_all = |command: &Command| {
        let values = command.arguments().iter().filter_map(|word| word.text.rsplit('=').next());
        let is_launch =
            case.launches.iter().take(100).any(|launch| launch.command.span == command.span);
        !is_launch
            && values
                .filter_map(|value| case.number(value))
                .any(|n| n > 1 && n <= room && n >= room / 2)
    };
    case.request.gpus.is_some()
        || case
            .variables
            .get("OMP_NUM_THREADS")
            .is_some_and(|all| all.iter().any(|v| case.number(&v.text).is_none()))
        || ["CPUS_PER_TASK", "CPUS_ON_NODE", "NSLOTS", "NCPUS", "PBS_NUM_PPN", "nproc"].iter().any(
            |name| case.launches.is_empty() && (case.uses(name) || case.sources().contains(name)),
        )
        || case.work().any(|command| {
            command.is_background
                || is_one_of(command.program(), "parallel xargs")
                || is_given_all(command)
        })
}

fn matched(case: &Case, problem: Problem, threads: &Threads, room: u32) -> Problem {
    let new = case.cores_text(room);
    let problem = problem
        .advise(format!("give it {new}, or ask for {} for it", count(threads.count, "core")));
    let is_bare = case.script.text()[threads.span.clone()].parse::<u32>().is_ok();
    if is_bare { problem.write(new) } else { problem }
}

fn ranks(case: &Case, launch: &Launch, cpus: u32) -> Option<Problem> {
    let (ranks, word) = launch.ranks().filter(|_| launch.is_plain())?;
    let ranks = case.number(ranks)?;
    let summary = format!(
        "{} starts {ranks} processes, but the job has {}",
        launch.name(),
        count(cpus, "core")
    );
    if ranks > cpus {
        let problem = Problem::warning(&word.span, summary);
        let advice = format!("start {cpus} at most, or ask for {ranks} cores");
        return Some(problem.why("it refuses, or the processes take turns").advise(advice));
    }
    let has_threads = case.request.cpus_per_task.as_ref().is_some_and(|cpus| cpus.value > 1)
        || case.has_any("THREADS thread ntomp omplace +ppn");
    let is_all =
        case.launches.len() == 1 && !launch.command.is_background && case.request.gpus.is_none();
    (is_all && !has_threads && ranks > 1 && ranks.saturating_mul(2) <= cpus).then(|| {
        // Idle cores can be meant, for their memory.
        Problem::new(Severity::Note, &word.span, summary)
            .why("the other cores are charged, and likely stay idle")
            .advise(format!("start {cpus}, or ask for fewer cores"))
    })
}

#[test]
fn threads_are_held_to_the_cores_of_one_process() {
    let (warned, set) = ("warning thread-count 3", "export OMP_PLACES=cores OMP_NUM_THREADS");
    let cases = [
        (format!("#SBATCH -c4\n{set}=16\n./a"), warned),
        (format!("#SBATCH -c16\n{set}=2\n./a"), warned),
        (format!("#SBATCH -n8\n{set}=4\nsrun ./a"), warned),
        (format!("#$ -cwd -pe mpi 8\n{set}=$NSLOTS\nmpirun -np $NSLOTS ./a"), warned),
        ("#$ -cwd\nN=8; bwa mem -t $N a".into(), warned),
        ("#PBS -d . -l nodes=2:ppn=2\nmpirun -np 8 ./a".into(), warned),
        ("#SBATCH -c2\nmake -j8".into(), warned),
        (format!("#SBATCH -c4\n{set}=$NSLOTS\n./a"), warned),
        (format!("#$ -cwd -pe omp 4\n{set}=${{SLURM_CPUS_PER_TASK}}\n./a"), warned),
        (format!("#SBATCH -c4\nNSLOTS=4\n{set}=$NSLOTS\n./a"), ""),
        (format!("#SBATCH -c4\n{set}=$SLURM_CPUS_PER_TASK\n./a"), ""),
        (format!("#SBATCH -N1 -n8\n{set}=8\n./a"), ""),
        (format!("#SBATCH -n8\n{set}=1\nsrun ./a"), ""),
        (format!("#SBATCH -n4 -c8\n{set}=4\nsrun ./a"), ""),
        (format!("#SBATCH -c8\n{set}=1\npython a.py --workers 8"), ""),
        (format!("#SBATCH -c4\n{set}=1\nsrun Rscript a.R"), "note thread-count 3"),
        (format!("#SBATCH -n1 --exclusive\n{set}=64\n./a"), ""),
        (format!("#$ -cwd -pe mpi 8\n{set}=4\nmpirun -np 2 ./a"), ""),
        (format!("#PBS -d . -l select=2:ncpus=8:mpiprocs=2\n{set}=4\nmpirun ./a"), ""),
    ];
    let cases: Vec<_> = cases.iter().map(|(script, expected)| (&**script, *expected)).collect();
    crate::check::testing::expect("", &cases);
}
