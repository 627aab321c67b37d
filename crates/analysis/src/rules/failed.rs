use std::borrow::Cow;

use jobgauge_model::{Cause, Finding, Severity, Source, State};

use super::{Checked, Rule, Topic, advise, with_remark};
use crate::case::{Case, Figure, words};
use crate::kill;
use crate::output::{self, Symptom};
use crate::signals::{self, SIGABRT, SIGKILL, SIGPIPE, SIGSEGV, SIGTERM, SIGXFSZ};

pub const RULE: Rule = Rule {
    id: "failed",
    title: "Ended with an error",
    manual: "\
The job exited with a code other than 0, or was killed, and no more exact rule applies. Exit codes \
up to 125 are the program's own, so its output and its manual have the answer. A script's exit \
code is that of its last command.

Where the job's output is at hand (see --job-output), the finding quotes the telling line. It \
recognises a missing module, package, library or file, a refused permission or licence, and a GPU \
that ran out of memory. Otherwise it lists the causes that fit the record.",
    topic: Topic::AnyRun,
    explains: &[],
    check,
};

/// The most specific first: the symptom, why, and what to do.
const KNOWN: [(Symptom, &str, &str); 9] = [
    (
        Symptom::JavaHeapFull,
        "Java ran out of heap, which it limits by itself.",
        "Raise -Xmx, and keep the job's memory a quarter above it.",
    ),
    (
        Symptom::GpuOutOfMemory,
        "The GPU ran out of memory. Requesting more main memory does not help.",
        "Use a smaller batch or model, or request a GPU with more memory.",
    ),
    (
        Symptom::MissingModule,
        "An environment module could not be loaded.",
        "Check its name and version with `module avail`, and load what it depends on first.",
    ),
    (
        Symptom::MissingPackage,
        "A Python or R package is missing from the job's environment.",
        "Activate the right environment in the script itself, or install the package there.",
    ),
    (
        Symptom::MissingLibrary,
        "A library that the program was built with is missing.",
        "Load the same modules in the script as when the program was built.",
    ),
    (
        Symptom::Licence,
        "No licence was free, or the licence server did not answer.",
        "Request the licence from the scheduler, or try again later.",
    ),
    (
        Symptom::NotFound,
        "A command was not found.",
        "Load the module in the script itself, or give the command's full path.",
    ),
    (
        Symptom::PermissionDenied,
        "It was refused access to a file.",
        "Check the owner and permissions of that file and its folders.",
    ),
    (
        Symptom::MissingFile,
        "A file or folder was not found.",
        "Check the path, and the folder that the job starts in.",
    ),
];

fn check(case: &Case) -> Checked {
    let job = case.job;
    if case.state()? != State::Failed {
        return Ok(None);
    }
    let summary = match (kill::signal(job), job.ending.exit_code) {
        (Some(signal), _) => words!(case, "killed by {}", signals::name(signal)),
        (None, Some(code)) if code != 0 => words!(case, "ended with exit code {code}"),
        _ => "ended with an error".into(),
    };
    let printed = case.output().unwrap_or_default();
    // A module that did not load is the cause of whatever is missing afterwards.
    let module = output::find(printed, Symptom::MissingModule).map(|l| (Symptom::MissingModule, l));
    let cause = output::cause(printed, &KNOWN.map(|(symptom, ..)| symptom));
    let known = cause.map(|cause| module.unwrap_or(cause)).and_then(|(found, line)| {
        let (_, why, advice) = KNOWN.iter().find(|(symptom, ..)| *symptom == found)?;
        Some((line, Cow::from(*why), *advice))
    });
    let (quote, why, advice) = match known {
        Some((line, why, advice)) => (Some(line), why, advice),
        None => {
            let line =
                output::find(printed, Symptom::AnyError).or_else(|| output::last_line(printed));
            let advice = match case.output() {
                Some(_) => "Read the job's output around this point, and mend what it names.",
                // `run` has no --job-output.
                None if case.job.source == Source::Recording => "Read the end of its output.",
                None => "Read the end of the job's output, or pass it with --job-output.",
            };
            (line, with_remark(case, candidates(case)), advice)
        }
    };
    Ok(Some(Finding {
        why,
        quote,
        facts: case.facts(&[Figure::ExitCode, Figure::Signal, Figure::RunTime]),
        waste: case.whole_run(),
        fix: advise(advice),
        ..RULE.finding(Severity::Error, summary)
    }))
}

fn candidates(case: &Case) -> &'static str {
    let job = case.job;
    match (kill::signal(job), kill::signal_behind_exit_code(job)) {
        _ if job.ending.cause == Some(Cause::SomeLimit) => {
            "The scheduler killed it for passing a limit, on time or on memory; --time and --mem \
             help to tell which."
        }
        (Some(SIGKILL), _) => {
            "Somebody deleted it, memory ran out between two samples, or the site killed it for \
             passing a limit."
        }
        (Some(SIGTERM), _) => "Somebody cancelled it, or the scheduler or the node shut it down.",
        (Some(SIGPIPE), _) => "It wrote to a pipe whose reader had ended, such as `head`.",
        (Some(SIGXFSZ), _) => "A file grew past the size limit (ulimit -f).",
        (Some(_), _) => "A person or another program sent that signal.",
        _ if job.mem_share().is_some_and(|share| share >= 0.9) => {
            "Its memory was close to the limit, so it may have been refused more."
        }
        (_, Some(SIGSEGV | SIGABRT)) => {
            "Either the program's own error code, or a crash: sacct shows a shell's 139 \
             (segmentation fault) as 11, and 134 (abort) as 6."
        }
        (_, Some(SIGKILL)) => {
            "Either the program's own error code, or a kill, perhaps for memory: sacct shows a \
             shell's 137 as 9."
        }
        _ => "The program reported an error: often bad input, a wrong path or a missing package.",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::run;

    #[test]
    fn quotes_the_telling_line_and_not_the_last() {
        let printed = "ModuleNotFoundError: No module named 'torch'\n\
            srun: error: n1: task 0: Exited with exit code 1\n";
        let finding = run().exit(1).printed(printed).finding(RULE.id);
        assert_eq!(finding.quote.unwrap(), "ModuleNotFoundError: No module named 'torch'");
        assert!(finding.why.contains("package"));
    }

    #[test]
    fn a_full_gpu_is_not_mended_with_main_memory() {
        let run = run().exit(1).printed("torch.OutOfMemoryError: CUDA out of memory.");
        assert_eq!(run.rules(), [RULE.id]);
        assert!(run.finding(RULE.id).why.contains("GPU"));
    }

    #[test]
    fn lists_candidates_for_a_bare_kill() {
        assert!(run().exit(137).finding(RULE.id).why.contains("deleted"));
    }

    #[test]
    fn quiet_when_a_more_exact_rule_fired() {
        for run in [run().exit(139), run().exit(127), run().exit(137).peak("64G")] {
            run.assert_quiet(RULE.id);
        }
    }

    #[test]
    fn a_job_that_died_early_is_not_told_to_ask_for_less() {
        assert_eq!(run().exit(1).ran("10m").limit("2d").busy(0.5).peak("1G").rules(), [RULE.id]);
    }

    #[test]
    fn what_the_program_survived_is_not_the_cause() {
        for (printed, why) in [
            (
                "hugepages: Cannot allocate memory\nFileNotFoundError: No such file or directory",
                "file",
            ),
            ("ImportError: libgomp.so: cannot allocate memory in static TLS block", "package"),
            ("dlerror: libcudart.so: No such file or directory\nValueError: bad shape", "reported"),
            ("Checking out FlexLM license... OK\nerror in line 3", "reported"),
            ("torch.OutOfMemoryError: Allocation on device", "GPU"),
            ("java.lang.OutOfMemoryError: Java heap space", "Java"),
        ] {
            let finding = run().exit(1).printed(printed).finding(RULE.id);
            assert!(finding.why.contains(why), "{printed}: {}", finding.why);
        }
    }
}
