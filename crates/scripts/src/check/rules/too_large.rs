use jobgauge_model::{Bytes, MemBasis, Scheduler, count};

use super::{Case, Problem, Rule};
use crate::check::names::listed;
use crate::request::{figure, grid_engine_size};
use crate::{NodeClass, Stated};

pub const RULE: Rule = Rule {
    id: "too-large",
    title: "It asks for more than any node has",
    manual: "\
One process, with all its threads, has to fit on one node. A job that asks for more cores, memory \
or GPUs on a node than any has, or for more nodes than there are, is refused or waits for ever.

On Grid Engine memory is asked for per slot, so it is multiplied by the slots. The sizes of the \
nodes come from [node] and from the node classes in [submit], or else from the scheduler.",
    check,
};

pub(super) const FATE: &str = "the job would be refused, or wait for ever";

/// The least that one of the job's nodes must have.
pub struct Needs {
    pub cpus: Option<Stated<u32>>,
    pub memory: Option<Stated<Bytes>>,
    pub gpus: Option<Stated<u32>>,
}

impl Needs {
    pub fn of(case: &Case) -> Self {
        let request = &case.request;
        let env = request.parallel_env.as_ref().map(|env| case.site.parallel_env(&env.value));
        let in_env = env.zip(request.cpus.as_ref()).and_then(|(env, slots)| {
            let together = if env.one_node { slots.value } else { env.slots_per_node? };
            Some(Stated { value: together.min(slots.value), span: slots.span.clone() })
        });
        let (cpus, gpus) =
            (request.cpus_per_node.clone().or(in_env), request.gpus_per_node.clone());
        let stated = request.memory.as_ref().and_then(|memory| {
            let value = match memory.basis {
                // They only pick a node that has so much free, unless the site counts them.
                _ if memory.resource.ends_with("_free") && memory.resource != "m_mem_free" => {
                    memory.size
                }
                _ if memory.resource.ends_with("vmem") && case.is(Scheduler::Pbs) => return None,
                MemBasis::Node => memory.size,
                MemBasis::Job
                    if figure(&request.nodes).is_none() && figure(&request.cpus) > Some(1) =>
                {
                    memory.size.share(figure(&request.cpus)?)
                }
                MemBasis::Job => memory.size.share(figure(&request.nodes).unwrap_or(1)),
                MemBasis::Cpu => memory.size.times(figure(&cpus).unwrap_or(1)),
                MemBasis::Gpu => memory.size.times(figure(&gpus).unwrap_or(1)),
            };
            Some(Stated { value, span: memory.span.clone() })
        });
        let class = case.script.resource("mem_total").and_then(|item| {
            let word = item.value.as_ref()?;
            Some(Stated { value: grid_engine_size(&word.text)?, span: word.span.clone() })
        });
        Self { cpus, gpus, memory: stated.into_iter().chain(class).max_by_key(|size| size.value) }
    }

    /// What a class does not state may be enough.
    pub fn fit(&self, class: &NodeClass) -> bool {
        fn within<T: Copy + Ord>(needed: &Option<Stated<T>>, has: Option<T>) -> bool {
            figure(needed).zip(has).is_none_or(|(needed, has)| needed <= has)
        }
        within(&self.cpus, class.cpus())
            && within(&self.memory, class.memory)
            && within(&self.gpus, class.gpus)
    }
}

fn check(case: &Case) -> Vec<Problem> {
    let (needs, classes) = (Needs::of(case), &case.site.node_classes);
    if classes.is_empty() {
        return Vec::new();
    }
    let mut problems = Vec::new();
    if let Some((asked, most)) = over(&needs.cpus, classes, NodeClass::cpus) {
        let advice =
            format!("ask for {most} on a node at most; only an MPI program can use several");
        problems.push(beyond(asked, count(asked.value, "CPU"), most).advise(advice));
    }
    if let Some((asked, most)) = over(&needs.memory, classes, |class| class.memory) {
        let is_product = case.request.memory.as_ref().is_some_and(|memory| {
            memory.basis == MemBasis::Cpu && memory.span == asked.span && memory.size < asked.value
        });
        let each = if is_product { "this figure counts for each core, so " } else { "" };
        let sites = classes.iter().filter_map(|class| class.advice.as_ref());
        let sites: String = sites.map(|advice| format!("; {advice}")).collect();
        let problem = beyond(
            asked,
            format!("{} of memory", size(asked.value, most)),
            size(most, asked.value),
        );
        problems.push(problem.advise(format!("{each}ask for less{sites}")));
    }
    if let Some((asked, most)) = over(&needs.gpus, classes, |class| class.gpus) {
        let problem = beyond(asked, count(asked.value, "GPU"), most);
        problems.push(problem.advise("ask for fewer, or for a partition that has them"));
    }
    if problems.is_empty() {
        problems.extend(in_all(case, &needs));
    }
    problems
}

fn over<'a, T: Copy + Ord>(
    needed: &'a Option<Stated<T>>,
    classes: &[NodeClass],
    has: fn(&NodeClass) -> Option<T>,
) -> Option<(&'a Stated<T>, T)> {
    let most = classes.iter().map(has).collect::<Option<Vec<_>>>()?.into_iter().max()?;
    needed.as_ref().filter(|needed| needed.value > most).map(|needed| (needed, most))
}

fn beyond<T>(asked: &Stated<T>, what: impl ToString, most: impl ToString) -> Problem {
    let (what, most) = (what.to_string(), most.to_string());
    Problem::error(
        &asked.span,
        format!("it asks for {what} on one node, but the largest has {most}"),
    )
    .why(FATE)
}

/// In MiB where it would otherwise read the same as the other.
fn size(size: Bytes, other: Bytes) -> String {
    match size.to_string() {
        text if text == other.to_string() => format!("{} MiB", size.0 / Bytes::MIB.0),
        text => text,
    }
}

/// Each figure fits some node, but not all the same one, or not enough of them.
fn in_all(case: &Case, needs: &Needs) -> Option<Problem> {
    let request = &case.request;
    let fitting: Vec<_> = case.site.node_classes.iter().filter(|class| needs.fit(class)).collect();
    if fitting.is_empty() {
        let parts = [
            figure(&needs.cpus).map(|cpus| count(cpus, "CPU").to_string()),
            figure(&needs.memory).map(|memory| memory.to_string()),
            figure(&needs.gpus).map(|gpus| count(gpus, "GPU").to_string()),
        ];
        let span =
            needs.memory.as_ref().map(|m| &m.span).or(needs.gpus.as_ref().map(|g| &g.span))?;
        let summary = format!("no node has {} together", listed(parts.into_iter().flatten()));
        return Some(
            Problem::error(span, summary)
                .why(FATE)
                .advise("see `jobgauge nodes` for what there is"),
        );
    }
    let total = |each: fn(&NodeClass) -> Option<u32>| {
        fitting
            .iter()
            .try_fold(0, |sum: u32, class| sum.checked_add(class.count?.checked_mul(each(class)?)?))
    };
    // PBS Pro puts several chunks on one node.
    let nodes = request.nodes.as_ref().filter(|_| case.script.resource("select").is_none());
    let cpus = request.cpus.as_ref().filter(|_| case.script.setting("overcommit").is_none());
    let wholes = [
        (nodes, total(|_| Some(1)), "node"),
        (cpus, total(NodeClass::cpus), "CPU"),
        (request.gpus.as_ref(), total(|class| class.gpus), "GPU"),
    ];
    wholes.into_iter().find_map(|(asked, all, noun)| {
        let (asked, all) = asked.zip(all).filter(|(asked, all)| asked.value > *all)?;
        let summary =
            format!("it asks for {}, but there are {all} that fit", count(asked.value, noun));
        Some(
            Problem::error(&asked.span, summary).why(FATE).advise(format!("ask for {all} at most")),
        )
    })
}

#[test]
fn a_request_has_to_fit_one_class_of_node() {
    let site = "node = [{ count = 2, cores = 8, memory = '16G', gpus = 0 },
        { count = 1, cores = 2, threads_per_core = 2, memory = '64G', gpus = 1 }]";
    let expected = [
        ("#SBATCH -c 9", true),
        ("#SBATCH -N1 -n9", true),
        ("#SBATCH --mem=65G", true),
        ("#SBATCH -c 8 --mem=32G", true),
        ("#SBATCH --gres=gpu:2", true),
        ("#SBATCH -N4", true),
        ("#SBATCH -n21", true),
        ("#$ -pe omp 8 -l h_vmem=9G", true),
        ("#PBS -d . -l nodes=1:ppn=9", true),
        ("#SBATCH -n20 --mem-per-cpu=16G", false),
        ("#SBATCH -c4 --mem=64G -G1", false),
        ("#$ -pe mpi 16 -l h_vmem=9G", false),
        ("#PBS -d . -l nodes=2:ppn=8,mem=32gb", false),
        ("#PBS -d . -l select=10:ncpus=1", false),
    ];
    for (lines, is_over) in expected {
        let expected = if is_over { "error too-large 2" } else { "" };
        crate::check::testing::expect(site, &[(&format!("{lines}\nmpirun a"), expected)]);
    }
}
