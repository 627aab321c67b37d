//! Whether the cores are crowded by one program's threads, or by too many processes.

use std::collections::HashSet;

use crate::case::{Case, words};
use crate::program::Subject;

const BUILDERS: [&str; 3] = ["make", "gmake", "ninja"];
/// Of the busiest thread's CPU time, from which another counts as a worker.
const WORKING: f64 = 0.1;

pub struct Cause {
    pub why: String,
    pub tip: String,
    /// What there should be fewer of.
    pub noun: &'static str,
}

pub fn of(case: &Case) -> Cause {
    let mut seen = case.evidence.processes.iter().map(|process| process.program.as_str());
    let builder = seen.find(|program| BUILDERS.contains(program));
    let cores = case.cores_in_words();
    let (why, tip) = match (builder, are_workers_processes(case)) {
        // Compilers often end before their threads are seen.
        (Some(builder), Some(true) | None) => (
            words!(case, "`{builder} -j` runs more commands at once than there are cores."),
            words!(case, "Start it with `{builder} -j {cores}`."),
        ),
        (None, Some(true)) => (
            words!(case, "They are separate processes with one busy thread each, as from a pool."),
            words!(
                case,
                "Set the number of workers to {cores}: the size of multiprocessing.Pool, mc.cores \
                 in R, `xargs -P` or `parallel -j`."
            ),
        ),
        _ => {
            let (why, tip) = (case.tip(Subject::Culprit), case.tip(Subject::Threads));
            return Cause { why, tip, noun: "thread" };
        }
    };
    Cause { why, tip, noun: "worker" }
}

/// `None` where too few threads were seen to tell. Ranks have words of their own.
fn are_workers_processes(case: &Case) -> Option<bool> {
    let threads = &case.placements().first()?.threads;
    let least = threads.first()?.cpu * WORKING;
    let workers: Vec<_> = threads.iter().filter(|thread| thread.cpu >= least).collect();
    let processes: HashSet<_> = workers.iter().map(|thread| thread.pid).collect();
    let has_ranks = workers.iter().any(|thread| thread.rank.is_some());
    (workers.len() > 1).then_some(processes.len() == workers.len() && !has_ranks)
}

#[cfg(test)]
mod tests {
    use crate::testing::{Run, run};

    fn words(run: Run) -> String {
        let finding = run.finding("oversubscribed");
        format!("{} {}", finding.why, finding.fix.advice)
    }

    #[test]
    fn threads_are_not_blamed_for_processes() {
        let of = |pids: [u32; 4]| {
            run().cpus(2).contending(&[
                (pids[0], "0"),
                (pids[1], "0"),
                (pids[2], "1"),
                (pids[3], "1"),
            ])
        };
        let pool = words(of([1, 2, 3, 4]).running("python3"));
        assert!(pool.contains("workers to 2") && !pool.contains("OMP") && !pool.contains("BLAS"));
        assert!(words(of([1, 2, 3, 4]).running("make")).ends_with("`make -j 2`."));
        assert!(words(of([1, 1, 2, 2]).running("python3")).contains("BLAS"));
    }
}
