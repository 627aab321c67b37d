use jobgauge_model::{Scheduler, count};

use super::{Case, Problem, Rule};
use crate::Word;
use crate::check::names::is_one_of;

pub const RULE: Rule = Rule {
    id: "unused-task-id",
    title: "An array never reads its task's number",
    manual: "\
Every task of an array runs the same script, and only a variable tells them apart: \
SLURM_ARRAY_TASK_ID, SGE_TASK_ID, PBS_ARRAY_INDEX on PBS Pro, or PBS_ARRAYID on Torque. If nothing \
reads it, all tasks do the same work and overwrite each other's results.

The scripts and programs that the job names are searched too, if they are at hand. If yours reads \
the variable elsewhere, or the tasks are repeats on purpose, silence this rule.",
    check,
};

const VARIABLES: [&str; 4] =
    ["SLURM_ARRAY_TASK_ID", "SGE_TASK_ID", "PBS_ARRAY_INDEX", "PBS_ARRAYID"];

fn check(case: &Case) -> Vec<Problem> {
    let Some(array) = case.request.array.as_ref().filter(|array| array.value > 1) else {
        return Vec::new();
    };
    let variable = match case.script.scheduler {
        Some(Scheduler::Slurm) => VARIABLES[0],
        Some(Scheduler::GridEngine) => VARIABLES[1],
        _ if case.script.setting("J").is_some() => VARIABLES[2],
        _ => VARIABLES[3],
    };
    if let Some(word) = without_dollar(case, variable) {
        let problem = Problem::warning(&word.span, format!("{variable} lacks its $"))
            .why("every task is given this name, and not its own number");
        let new = word.text.replace(variable, &format!("${{{variable}}}"));
        return vec![problem.advise(format!("write {new}")).write(new)];
    }
    // One task at a time is a chain, each going on from where the last one stopped.
    let is_chain = case.script.text()[array.span.clone()].ends_with("%1");
    let has_own_input = ["input", "i"].iter().any(|key| case.script.setting(key).is_some());
    let is_empty =
        case.script.commands().is_empty() && case.script.text().lines().all(|l| l.starts_with('#'));
    if case.has_any(variable) || is_chain || has_own_input || is_empty {
        return Vec::new();
    }
    // Each task has a job id of its own, which can seed it or name its results.
    let uses_job_id =
        ["SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID", "RANDOM"].iter().any(|id| case.uses(id));
    let other = VARIABLES.iter().find(|other| case.script.mentions(other));
    let summary = format!("the array never reads ${variable}");
    let problem =
        Problem::warning_if(other.is_some() || !uses_job_id, &array.span, summary).why(format!(
            "unless its program reads that, all {} do the same work",
            count(array.value, "task")
        ));
    vec![problem.advise(match other {
        Some(other) => format!("${other} is not set here; write ${variable}"),
        None => format!("pick each task's input with ${variable}"),
    })]
}

/// The first argument with the bare name, if the name occurs in no other way.
fn without_dollar<'a>(case: &Case<'a>, variable: &str) -> Option<&'a Word> {
    let (script, text) = (case.script, case.script.text());
    let is_bare = |word: &Word| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./=".contains(c);
        word.text.contains(variable) && text[word.span.clone()].chars().all(is_plain)
    };
    // These take a variable by its name.
    let commands = case.work().filter(|command| !is_one_of(command.program(), "let env @"));
    let bare: Vec<_> = commands
        .flat_map(|command| command.words.windows(2))
        .filter(|pair| is_bare(&pair[1]) && !is_one_of(&pair[0].text, "-e -x -v"))
        .filter(|pair| !pair.iter().any(|word| word.text.contains("env")))
        .map(|pair| &pair[1])
        .collect();
    let mentions = text.match_indices(variable).filter(|(at, _)| !script.shell.is_comment(*at));
    let is_all = mentions.count() == bare.len() && !case.sources().contains(variable);
    bare.first().copied().filter(|_| is_all)
}

#[test]
fn the_script_or_its_program_has_to_read_it() {
    use crate::check::testing::{expect, found_in};
    use crate::check::{Folders, Surroundings};
    let warned = "warning unused-task-id 2";
    expect(
        "",
        &[
            ("#SBATCH -a 1-9\n./a # $SLURM_ARRAY_TASK_ID", warned),
            ("#PBS -d . -J 1-9\n./a $PBS_ARRAYID", warned),
            ("#$ -cwd -t 1-9\nR <<E\nSys.getenv('SGE_TASK_ID')\nE", ""),
            ("#SBATCH -a 1-9%1\n./a", ""),
            ("#SBATCH -a 1-9\n./a in_SLURM_ARRAY_TASK_ID.txt", "warning unused-task-id 3"),
            ("#SBATCH -a 1-9\n./a $((SLURM_ARRAY_TASK_ID + 1))", ""),
            ("#SBATCH -a 1-9\npodman run -e SLURM_ARRAY_TASK_ID a", ""),
            ("#SBATCH -a 4\n./a", ""),
        ],
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.py"), "os.environ['SLURM_ARRAY_TASK_ID']").unwrap();
    let folders = Some(Folders { current: folder.path().into(), ..Folders::default() });
    let surroundings = Surroundings { folders, ..Surroundings::default() };
    let found =
        |name| found_in(&format!("#!/bin/sh\n#SBATCH -a 1-9\npython {name}"), &surroundings);
    assert_eq!([found("a.py").concat(), found("b.py").concat()], ["", warned]);
}
