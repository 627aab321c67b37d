//! Runs a command at several sizes.

use std::path::Path;

use jobgauge_model::count;
use jobgauge_study::Caution;
use jobgauge_study::scaling::SizeUnit;

use super::{Args, Found, jobs};
use crate::bench::{self, Bench, MOST_RUNS, Task, shell};
use crate::console::complain;

const PLACEHOLDER: &str = "{cpus}";
const SIZE_VARIABLE: &str = "JOBGAUGE_CPUS";
/// What the common runtimes and libraries take their number of threads from.
const THREAD_VARIABLES: [&str; 10] = [
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "JULIA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "GOMAXPROCS",
];
const MOST_SIZES: usize = 100;
const LARGEST_SIZE: i64 = 10_000_000;

#[derive(clap::Args)]
#[command(next_help_heading = "Running a command")]
#[group(skip)]
pub struct Flags {
    /// The sizes to run it at [default: 1, 2, 4 and so on, up to this machine's cores]
    #[arg(long, visible_alias = "sizes", requires = "command", value_name = "N,N,...", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..=LARGEST_SIZE))]
    cpus: Vec<u32>,

    /// How often to run it at each size
    #[arg(long, visible_alias = "repeats", requires = "command", value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=MOST_RUNS))]
    pub runs: u32,

    /// The size counts MPI ranks, each with one thread
    #[arg(long)]
    pub ranks: bool,

    #[command(flatten)]
    bench: bench::Flags,

    /// The command, in which {cpus} stands for the size. OMP_NUM_THREADS and the like are set too
    #[arg(value_name = "CMD", last = true, conflicts_with_all = ["ids", "from"], help_heading = None::<&str>)]
    pub command: Vec<String>,
}

pub fn measure(args: &Args) -> Result<Found, String> {
    let flags = &args.running;
    let mut bench = Bench::new(&flags.bench, &args.study.site)?;
    let cores = bench.cores();
    let doublings = (0..=cores.ilog2()).map(|power| 1 << power).chain([cores]);
    let sizes = flags.sizes(doublings.collect())?;
    let excess = sizes.iter().find(|size| **size > cores).map(|size| {
            let cores = count(cores, "core");
            let text = format!("Only {cores} can be used here. From size {size} on, the threads share them, so those sizes say nothing of a larger machine.");
            complain(&format!("size {size} is more than the {cores} here"));
            Caution::new("too-few-cores", text)
        });
    let task = |&size: &u32| Task {
        name: format!("on {}, the command", count(size, "core")),
        words: flags.words(size),
        env: flags.env(size),
        cpus: Some(size),
        is_confined: true,
    };
    let (tasks, warmups) =
        (sizes.iter().map(task).collect::<Vec<_>>(), flags.bench.warmup.unwrap_or(0));
    bench.expect_more(warmups as usize + tasks.len() * flags.runs as usize);
    for _ in 0..warmups {
        bench.measure(&tasks[tasks.len() - 1])?;
    }
    // Round by round, up and then down, so that a drift of the machine favours no size.
    let (mut order, mut runs) = (tasks.iter().collect::<Vec<_>>(), Vec::new());
    for _ in 0..flags.runs {
        for task in &order {
            runs.push((bench.measure(task)?.job, task.cpus));
        }
        order.reverse();
    }
    let mut found = jobs::of(runs.iter().map(|(job, size)| (job, *size)), SizeUnit::Core, &[]);
    found.cautions.extend(excess.into_iter().chain(bench.conditions().cautions()));
    Ok(found)
}

impl Flags {
    /// In order, each once.
    pub fn sizes(&self, usual: Vec<u32>) -> Result<Vec<u32>, String> {
        let mut sizes = if self.cpus.is_empty() { usual } else { self.cpus.clone() };
        sizes.sort_unstable();
        sizes.dedup();
        match sizes.len() {
            ..=MOST_SIZES => Ok(sizes),
            many => Err(format!("--cpus has {many} sizes, and {MOST_SIZES} is the limit")),
        }
    }

    /// A single word with blanks is a line for the shell, unless a program has that name.
    pub fn words(&self, size: u32) -> Vec<String> {
        let sized = |word: &String| word.replace(PLACEHOLDER, &size.to_string());
        match &self.command[..] {
            [line] if line.contains(' ') && !Path::new(line).is_file() => shell(sized(line)),
            words => words.iter().map(sized).collect(),
        }
    }

    pub fn env(&self, size: u32) -> Vec<(&'static str, String)> {
        let threads = if self.ranks { 1 } else { size };
        let threads = THREAD_VARIABLES.map(|name| (name, threads.to_string()));
        threads.into_iter().chain([(SIZE_VARIABLE, size.to_string())]).collect()
    }
}
