use jobgauge_model::{Scheduler, Severity};

use super::{Case, Problem, Rule};
use crate::check::names::{is_one_of, listed};
use crate::check::spelling::{is_sure_slip, nearest};
use crate::options::{self, slurm};
use crate::{Directive, Script, Setting, Span, marker};

pub const RULE: Rule = Rule {
    id: "unknown-option",
    title: "The scheduler has no such option",
    manual: "\
The submit command refuses a script with an option that it does not know, or whose shortened name \
fits several. With one dash too few, sbatch takes the first letter for an option and the rest for \
its value, so -output=a writes to the file utput=a.

Plug-ins can add options to sbatch. The commonest are known; a site lists others under options in \
[submit].",
    check,
};

/// Those of Pyxis, Shifter, uenv, EAR and other plug-ins that many sites have.
const PLUG_INS: &str = "container-image container-mounts container-workdir container-name \
    container-save container-mount-home container-remap-root container-entrypoint container-env \
    container-writable container-readonly no-container-mount-home no-container-remap-root \
    no-container-entrypoint image volume module uenv view environment x11 auks ear ear-policy \
    ear-verbose gpu_cmode disable-perfparanoid disable-dcgm disable-turbomode singularity-container";

/// What people write who know the option by what it does.
const MEANINGS: [(&str, &str); 16] = [
    ("walltime", "time"),
    ("memory", "mem"),
    ("name", "job-name"),
    ("queue", "partition"),
    ("project", "account"),
    ("email", "mail-user"),
    ("ncpus", "cpus-per-task"),
    ("threads", "cpus-per-task"),
    ("cpus", "cpus-per-task"),
    ("ppn", "ntasks-per-node"),
    ("cpu", "cpus-per-task"),
    ("cores-per-task", "cpus-per-task"),
    ("threads-per-task", "cpus-per-task"),
    ("mem-per-node", "mem"),
    ("mem-per-core", "mem-per-cpu"),
    ("time-limit", "time"),
];

/// What has no one option in its place.
const ADVICE: [(&str, &str); 2] = [
    (
        "cpus-per-node cores-per-node",
        "write --ntasks-per-node for processes, or --cpus-per-task for threads",
    ),
    ("cpu-bind cpu_bind mpi pty label exact overlap", "give it to srun, whose option it is"),
];

fn check(case: &Case) -> Vec<Problem> {
    let mut problems = Vec::new();
    for directive in case.script.read_directives() {
        for setting in &directive.settings {
            let lacking = lacks_dash(case, directive, setting);
            problems.extend(lacking.or_else(|| unknown(case, directive, setting)));
        }
        // The flags of one word all have its start.
        problems.dedup_by_key(|problem| problem.span.start);
    }
    problems
}

/// `-mem=4G`, which is `-m em=4G`.
fn lacks_dash(case: &Case, directive: &Directive, setting: &Setting) -> Option<Problem> {
    let written = case.script.text()[setting.span.clone()].strip_prefix('-')?;
    let name = written.split(['=', ' ', '\t']).next()?;
    let is_whole = slurm::starting_with(name).contains(&name);
    let span = setting.span.start..setting.span.start + 1 + name.len();
    (is_whole && directive.scheduler == Scheduler::Slurm).then(|| {
        let problem = Problem::error(&setting.span, format!("-{name} needs two dashes")).why(
            format!("sbatch reads it as the option {}", &case.script.text()[span.start..][..2]),
        );
        suggest(problem, span, &format!("--{name}"), true)
    })
}

fn unknown(case: &Case, directive: &Directive, setting: &Setting) -> Option<Problem> {
    let written = &setting.name.text;
    let name = written.trim_start_matches('-');
    let is_added = is_one_of(name, PLUG_INS) || case.site.options.iter().any(|own| own == name);
    if !setting.key.is_empty() || is_added {
        return None;
    }
    let (command, dashes) = match directive.scheduler {
        Scheduler::Slurm => ("sbatch", "--"),
        _ => ("qsub", "-"),
    };
    let is_slurm = directive.scheduler == Scheduler::Slurm;
    let fitting = if is_slurm { slurm::starting_with(name) } else { Vec::new() };
    let mut problem =
        Problem::error(&setting.name.span, format!("{command} has no option {written}"));
    problem.why = match fitting.len() {
        2.. if written.starts_with("--") => format!("it could be short for {}", listed(&fitting)),
        _ => format!("{command} refuses the script"),
    };
    if let Some((_, advice)) = ADVICE.iter().find(|(names, _)| is_slurm && is_one_of(name, names)) {
        return Some(problem.advise(*advice).typo());
    }
    let by_meaning = MEANINGS.iter().find(|(word, _)| is_slurm && *word == name);
    // The start of several options stands for one of those.
    let is_start = fitting.len() > 1 && written.starts_with("--");
    let names = if is_start { fitting } else { options::all(directive.scheduler) };
    let mut near = match by_meaning {
        Some((_, meant)) => vec![*meant],
        None if names.contains(&name) => vec![name],
        None => nearest(name, names).into_iter().map(|(meant, _)| meant).collect(),
    };
    let is_only = near.len() == 1;
    // The slots of a misspelt `-pe` are a stray word.
    let slots = directive.strays.iter().find(|word| word.span.start == setting.span.end + 1);
    let end = slots.map_or(setting.span.end, |slots| slots.span.end);
    let value = &case.script.text()[setting.name.span.end..end];
    near.retain(|meant| takes(directive.scheduler, &format!("{dashes}{meant}{value}")));
    Some(match near[..] {
        [meant] => {
            let is_sure =
                is_only && is_sure_slip(name, meant) && case.script.setting(meant).is_none();
            suggest(problem, setting.name.span.clone(), &format!("{dashes}{meant}"), is_sure)
        }
        [first, second] => {
            problem.advise(format!("you may mean {dashes}{first} or {dashes}{second}")).typo()
        }
        // A newer version or a plug-in may have it, and the scheduler is about to say.
        _ if directive.standing == crate::Standing::CommandLine => {
            Problem { severity: Severity::Warning, ..problem }.advise("check its spelling")
        }
        _ => problem.advise(format!("see `man {command}` for its options")).typo(),
    })
}

/// Whether the value suits the option, but for its notation.
fn takes(scheduler: Scheduler, option: &str) -> bool {
    let line = format!("{} {option}", marker(scheduler));
    Script::parse(line.into(), Some(scheduler)).is_ok_and(|script| {
        let is_mendable = |bad: &crate::BadValue| bad.meant.is_some() || option.contains('$');
        script.directives.iter().all(|directive| directive.strays.is_empty())
            && script.settings().iter().all(|setting| {
                let has_equals = setting.value.as_ref().is_some_and(|v| v.text.starts_with('='));
                !(setting.key.is_empty() || setting.lacks_value || has_equals)
            })
            && script.request().bad_values.iter().all(is_mendable)
    })
}

fn suggest(problem: Problem, span: Span, meant: &str, is_sure: bool) -> Problem {
    let splice = crate::Splice::new(span, meant);
    problem.advise(format!("write {meant}")).change([splice]).safe_if(is_sure).typo()
}

#[test]
fn only_a_sure_guess_is_applied() {
    use crate::check::testing::{expect, fixed};
    expect(
        "options = ['ours']",
        &[
            ("#SBATCH --cpus=2", "error unknown-option 2"),
            ("#SBATCH -mem=1G", "error unknown-option 2"),
            ("#PBS -y a", "error unknown-option 2"),
            ("#$ -cdw", "error unknown-option 2"),
            ("#SBATCH --job a --out=b --ours=1 --container-image=c -pgpu -Hn1", ""),
        ],
    );
    let typed = "#!/bin/sh\n#SBATCH --job_name=a -time=5 --ntask 1 --memory=1G";
    assert_eq!(fixed(typed), "#!/bin/sh\n#SBATCH --job-name=a --time=5 --ntasks 1 --memory=1G");
    assert_eq!(fixed("#$ -PE omp 4"), "#$ -pe omp 4");
}

#[test]
fn no_option_of_another_meaning_is_applied_or_suggested() {
    use crate::check::testing::{advice, fixed};
    for (line, expected) in [
        ("#SBATCH --cpus-per-node=4", "write --ntasks-per-node for"),
        ("#SBATCH --cpu-bind=cores", "give it to srun"),
        ("#SBATCH --ntasks-per-cpu=1", "see `man"),
        ("#SBATCH --res=ours", "see `man"),
        ("#SBATCH --notes=draft", "see `man"),
        ("#SBATCH --node=node01", "see `man"),
        ("#SBATCH --tme=10", "you may mean --time or --tmp"),
        ("#SBATCH -t 1 --tiem=2", "write --time"),
        ("#$ -out log", "see `man"),
    ] {
        let script = format!("#!/bin/sh\n{line}");
        assert_eq!(fixed(&script), script);
        assert!(advice("", &script).starts_with(expected), "{line}: {}", advice("", &script));
    }
}
