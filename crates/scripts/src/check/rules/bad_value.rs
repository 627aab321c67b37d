use jobgauge_model::{Bytes, Scheduler};

use super::{Case, Problem, Rule};
use crate::check::names::is_one_of;
use crate::{BadValue, Directive, Setting, Splice};

pub const RULE: Rule = Rule {
    id: "bad-value",
    title: "An option's value is missing or not in the scheduler's notation",
    manual: "\
Each scheduler has its own notation. Slurm and PBS take whole sizes only, Grid Engine takes 4G but \
not 4GB, and none takes 2h for a time. A size with no unit is megabytes to Slurm and bytes to the \
others.

A directive is not read by a shell: variables are not expanded, and a space ends a value, even \
after a comma or around an equals sign.",
    check,
};

const MAIL_TYPES: &str = "NONE BEGIN END FAIL REQUEUE ALL INVALID_DEPEND STAGE_OUT TIME_LIMIT \
    TIME_LIMIT_90 TIME_LIMIT_80 TIME_LIMIT_50 ARRAY_TASKS";

fn check(case: &Case) -> Vec<Problem> {
    let mut problems = Vec::new();
    for directive in case.script.read_directives() {
        problems.extend(spacing(case, directive).or_else(|| stray(directive)));
        problems.extend(directive.settings.iter().filter_map(|setting| of_setting(case, setting)));
    }
    problems.extend(case.request.bad_values.iter().map(refused));
    problems.extend(too_small(case));
    let memories = ["mem", "mem-per-cpu", "mem-per-gpu"].map(|key| case.script.setting(key));
    let mut in_script =
        memories.into_iter().flatten().filter(|m| m.span.end <= case.script.bytes().len());
    if let (Some(first), Some(second)) = (in_script.next(), in_script.next()) {
        let summary = format!("--{} and --{} exclude each other", first.key, second.key);
        let problem = Problem::error(&second.span, summary).why("sbatch refuses the script");
        problems.push(problem.advise("keep one of them"));
    }
    problems
}

/// `--mem = 4G` and `-l a=1, b=2`.
fn spacing(case: &Case, directive: &Directive) -> Option<Problem> {
    let (text, first) = (case.script.text(), directive.settings.first()?);
    let span = first.span.start..directive.strays.last()?.span.end;
    let written = text.get(span.clone()).filter(|written| !written.contains(['"', '\'', '\\']))?;
    let gaps = written.match_indices([' ', '\t']).map(|(at, _)| at).filter(|at| {
        let (before, after) = (written[..*at].trim_end(), written[*at..].trim_start());
        (before.ends_with(['=', ',']) && !after.starts_with('-')) || after.starts_with(['=', ','])
    });
    let splices: Vec<_> =
        gaps.map(|at| Splice::new(span.start + at..span.start + at + 1, "")).collect();
    let problem = Problem::error(&span, "a space splits this option from a part of its value")
        .why("a value ends at the first space")
        .advise("remove the space");
    (splices.len() >= directive.strays.len()).then(|| problem.change(splices).safe_if(true).typo())
}

fn stray(directive: &Directive) -> Option<Problem> {
    if let Some(quote) = &directive.unclosed_quote {
        let problem = Problem::error(quote, "this quote is not closed on its line");
        return Some(problem.why("the scheduler refuses the script").advise("close or remove it"));
    }
    let (first, last) = (directive.strays.first()?, directive.strays.last()?);
    let span = first.span.start..last.span.end;
    let summary = format!("{} is neither an option nor a value", first.text);
    let problem = match directive.scheduler {
        Scheduler::Pbs => Problem::warning(&span, summary)
            .why("Torque passes over it, and PBS Pro refuses the script"),
        _ => Problem::error(&span, summary).why("the scheduler refuses the script"),
    };
    Some(problem.advise(match directive.settings[..] {
        [] => "an option starts with a dash; to make the line a comment, double its #",
        _ => "put a value with spaces in quotes, and # before a comment",
    }))
}

fn of_setting(case: &Case, setting: &Setting) -> Option<Problem> {
    let name = &setting.name.text;
    if setting.lacks_value {
        let problem = Problem::error(&setting.span, format!("{name} lacks a value"));
        return Some(match setting.key {
            "pe" => problem.advise("give a name and a number of slots, as in -pe omp 4"),
            _ => problem.advise("give one, or remove the option"),
        });
    }
    let value = setting.value.as_ref().filter(|_| !setting.key.is_empty())?;
    if value.text.starts_with('=') && value.text.len() > 1 && !name.starts_with("--") {
        let splice = Splice::new(setting.name.span.end..value.span.start + 1, " ");
        let problem =
            Problem::error(&setting.span, format!("{name} takes its value after a space"))
                .why("after a one-letter option, the = becomes part of the value")
                .advise("write a space for the =");
        let is_attached = setting.name.span.end == value.span.start;
        return Some(
            problem.change([splice]).safe_if(is_attached && !value.text.starts_with("==")).typo(),
        );
    }
    let expected = match (case.script.scheduler?, setting.key) {
        (Scheduler::Slurm, "mail-type") => {
            let types = value.text.to_uppercase();
            (!types.split(',').any(|one| is_one_of(one, MAIL_TYPES)))
                .then_some("BEGIN, END, FAIL or ALL")
        }
        (Scheduler::Pbs, "j") => (!is_one_of(&value.text, "oe eo n")).then_some("oe, eo or n"),
        (Scheduler::GridEngine, "j" | "b" | "r" | "R" | "sync" | "now") => {
            (!is_one_of(&value.text.to_lowercase(), "y yes n no")).then_some("y or n")
        }
        (Scheduler::GridEngine, "N") => (value.text.starts_with(|c: char| c.is_ascii_digit())
            || value.text.contains(['/', ':', '@', '*', '?']))
        .then_some("a name that starts with no digit and has none of / : @ * ?"),
        _ => None,
    };
    Some(refused(&BadValue { word: value.clone(), expected: expected?, meant: None }))
}

fn refused(BadValue { word, expected, meant }: &BadValue) -> Problem {
    let problem = Problem::error(&word.span, format!("{:?} is not {expected}", word.text)).why(
        match word.text.contains(['$', '`']) {
            true => "no shell reads a directive, so nothing in it is expanded",
            false => "the scheduler refuses the script",
        },
    );
    match meant {
        Some(meant) => problem.advise(format!("write {meant}")).write(meant).safe_if(true),
        None if word.text.contains('$') => {
            problem.advise("write the value itself, or give the option on the command line")
        }
        None => problem.advise(format!("write {expected}")),
    }
}

fn too_small(case: &Case) -> Option<Problem> {
    let memory = case.request.memory.as_ref()?;
    let written = &case.script.text()[memory.span.clone()];
    let is_bare = written.bytes().all(|byte| byte.is_ascii_digit());
    let unit = match (case.is(Scheduler::Pbs), written.len() < 3) {
        (true, true) => "gb",
        (true, false) => "mb",
        (false, true) => "G",
        (false, false) => "M",
    };
    let is_tiny = memory.size < Bytes::MIB.times(if case.is(Scheduler::Slurm) { 33u32 } else { 1 });
    (is_bare && is_tiny).then(|| {
        Problem::warning(&memory.span, format!("{written} with no unit is only {}", memory.size))
            .why("hardly any program starts in so little memory")
            .advise(format!("add the unit, as in {written}{unit}"))
    })
}

#[test]
fn values_are_held_to_each_schedulers_notation() {
    use crate::check::testing::{expect, fixed};
    let refused = [
        "#SBATCH --time=$T",
        "#SBATCH --mem=1G --mem-per-cpu=1G",
        "#SBATCH -J my job",
        "#SBATCH --mail-type=DONE",
        "#SBATCH --mail-user",
        "#PBS -l nodes=1:ppn=x",
        "#$ -l h_rt=2:00",
        "#$ -t 0-3",
        "#$ -pe omp",
        "#$ -j oe",
        "#$HOME/tool\n#$ -cwd",
    ];
    expect("", &refused.map(|script| (script, "error bad-value 2")));
    expect("", &[("#PBS -l mem=4", "warning bad-value 2"), ("#SBATCH --mem=0 -t UNLIMITED", "")]);
    for time in ["1.5", "12.00", "1.30h", "1:30.5", "500ms", "0h", "99999999999"] {
        let script = format!("#!/bin/sh\n#SBATCH --time={time}");
        assert_eq!(fixed(&script), script);
    }
    for (typed, meant) in [
        ("#PBS -l walltime=2-4", "#PBS -l walltime=2-4"),
        ("#SBATCH --mem = 1.5GB -t=2h", "#SBATCH --mem=1536M -t 02:00:00"),
        ("#$ -l h_vmem=4GB, h_rt=1-00:00:00", "#$ -l h_vmem=4G,h_rt=24:00:00"),
    ] {
        assert_eq!(fixed(&format!("#!/bin/sh\n{typed}")), format!("#!/bin/sh\n{meant}"));
    }
}
