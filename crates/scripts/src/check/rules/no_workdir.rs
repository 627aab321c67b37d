use jobgauge_model::Scheduler;

use super::{Case, Problem, Rule};
use crate::check::names::is_one_of;
use crate::{Command, Word};

pub const RULE: Rule = Rule {
    id: "no-workdir",
    title: "It does not change to the folder that it was submitted from",
    manual: "\
PBS starts a job in your home folder, wherever it was submitted from. A program or an input file \
that is named without its whole path is then not found, and results land at home. Begin with \
cd \"$PBS_O_WORKDIR\".

Grid Engine does the same unless the job has -cwd. Many sites add that to every job, so there this \
is only a note. A PBS site that starts jobs where they were submitted lists this rule under \
disabled in [submit].",
    check,
};

fn check(case: &Case) -> Vec<Problem> {
    let is_pbs = case.is(Scheduler::Pbs);
    if !(is_pbs || case.is(Scheduler::GridEngine)) {
        return Vec::new();
    }
    let variable = if is_pbs { "PBS_O_WORKDIR" } else { "SGE_O_WORKDIR" };
    let mut moves = case.work().filter(|command| is_one_of(command.program(), "cd pushd chdir"));
    let targets = moves.clone().flat_map(Command::arguments);
    let astray: Vec<_> = targets.filter_map(|target| mistyped(case, target, variable)).collect();
    let options: &[_] = if is_pbs { &["d", "w"] } else { &["cwd", "wd"] };
    // Some sites have `-l wd` for it.
    let is_directed = options.iter().any(|key| case.script.setting(key).is_some())
        || case.script.resource("wd").is_some();
    let first = case.work().find(|command| is_relative(command, is_pbs));
    let Some(first) = first.filter(|_| astray.is_empty() && !is_directed) else { return astray };
    let names_it = |command: &Command| command.words.iter().any(|w| w.text.contains(variable));
    let is_lost = match moves.next() {
        // What is indented may be a function that is called later.
        Some(late) => {
            names_it(late)
                && !names_it(first)
                && first.span.end < late.span.start
                && case.script.line(first.span.start).start == first.span.start
        }
        None => !case.uses("_O_WORKDIR") && !case.sources().contains("_O_WORKDIR"),
    };
    if !is_lost {
        return Vec::new();
    }
    let problem = Problem::warning_if(
        is_pbs,
        &first.span,
        "this runs in your home folder, not where you submit it",
    )
    .why("the job starts at home, so files that are named without their path are looked for there");
    vec![match is_pbs {
        true => {
            let top = case.script.commands().iter().map(|command| command.span.start).min();
            let line = ["cd \"$PBS_O_WORKDIR\"".to_owned()];
            let line = case.add_lines_above(top.unwrap_or(first.span.start), &line);
            problem.advise("change to $PBS_O_WORKDIR first").change([line])
        }
        false => {
            problem.advise("add -cwd, unless the site does").change(case.add_directive("-cwd"))
        }
    }]
}

/// A `cd` to what is almost the variable, or to another scheduler's.
fn mistyped(case: &Case, target: &Word, variable: &str) -> Option<Problem> {
    let (head, rest) = target.text.split_at(target.text.find('/').unwrap_or(target.text.len()));
    let name = head.trim_matches(['$', '{', '}']);
    let is_like = is_one_of(name, "PBS_O_WORKDIR SGE_O_WORKDIR SLURM_SUBMIT_DIR")
        || (name.len() < 20 && strsim::osa_distance(&name.to_uppercase(), variable) <= 2);
    // A portable script has a `cd` for each scheduler.
    let is_known = || {
        case.variables.contains_key(name)
            || ["$", "${"].iter().any(|sign| case.uses(&format!("{sign}{variable}")))
    };
    (is_like && !is_known()).then(|| {
        Problem::warning(&target.span, format!("{head} is not ${variable}"))
            .why("it names no folder here, so the job runs in your home folder")
            .advise(format!("write ${variable}"))
            .write(format!("\"${variable}{rest}\""))
    })
}

/// Whether it seems to name a file from the current folder.
fn is_relative(command: &Command, is_strict: bool) -> bool {
    let is_launch = command.program().starts_with("mpi");
    let mut words = command.words.iter().chain(&command.inputs).map(|word| &*word.text);
    let is_file = |word: &str| {
        let ending = word.rsplit_once('.').map(|(_, ending)| ending);
        let has_ending = ending.is_some_and(|ending| ending.starts_with(char::is_alphabetic));
        !word.starts_with(['/', '$', '~', '-', '`'])
            && !word.contains([' ', '=', ':', '@'])
            && (has_ending || word.contains('/'))
    };
    let names_program = || {
        let last = command.words.last().map_or("", |word| &word.text);
        is_launch
            && last.starts_with(char::is_alphabetic)
            && !is_one_of(last, "hostname date uname")
            && !command.words.iter().skip(1).any(|word| word.text.starts_with(['/', '~']))
    };
    match is_strict {
        _ if is_one_of(command.program(), "source .") => false,
        true => words.any(is_file) || names_program(),
        false => words.any(|word| word.starts_with("./")),
    }
}

#[test]
fn only_a_job_that_names_files_from_its_folder_needs_it() {
    crate::check::testing::expect(
        "",
        &[
            ("#PBS -N a\n# cd $PBS_O_WORKDIR\necho $PBS_O_WORKDIR\n./a", "warning no-workdir 5"),
            ("#PBS -N a\npython a.py", "warning no-workdir 3"),
            ("#PBS -N a\ncd $PBS_0_WORKDIR\n./a", "warning no-workdir 3"),
            ("#PBS -N a\ncd ${PBS_WORKDIR}/b\n./a", "warning no-workdir 3"),
            ("#PBS -N a\ncd PBS_O_WORKDIR\n./a", "warning no-workdir 3"),
            ("#PBS -N a\ncd $SLURM_SUBMIT_DIR\n./a", "warning no-workdir 3"),
            ("#PBS -N a\n./a in.txt\ncd $PBS_O_WORKDIR", "warning no-workdir 3"),
            ("#$ -cwd\ncd $PBS_O_WORKDIR\n./a", "warning no-workdir 3"),
            ("#PBS -N a\nf() {\n ./a\n}\ncd $PBS_O_WORKDIR; f", ""),
            ("#PBS -N a\ncd $WORKDIR\n./a", ""),
            ("#$ -N a\n./a", "note no-workdir 3"),
            ("#PBS -N a\ncd ${PBS_O_WORKDIR}\n./a", ""),
            ("#PBS -N a\ncd /scratch/a && ./a", ""),
            ("#PBS -N a\nmodule load gcc/9\n$HOME/a /data/b.txt", ""),
            ("#SBATCH -J a\n./a", ""),
        ],
    );
}
