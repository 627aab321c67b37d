use jobgauge_model::{Finding, Severity, State};

use super::{Checked, Rule, Topic, advise};
use crate::case::{Case, Figure, words};
use crate::kill;
use crate::output::{self, Symptom};
use crate::signals::{self, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};

pub const RULE: Rule = Rule {
    id: "crashed",
    title: "The program crashed",
    manual: "\
The operating system stopped the program for a fault of its own. A shell reports this as exit code \
128 plus the signal's number.

SIGSEGV (139): it touched memory that is not its own. This is a bug, a stack that is too small, or \
a failed allocation that it did not check.

SIGABRT (134): it gave up by itself, mostly after printing why.

SIGILL (132): it uses instructions that this processor lacks, mostly because it was built on a \
newer one.

SIGBUS (135): a file that it had mapped into memory shrank or vanished, or /dev/shm is full.

SIGFPE (136): it divided an integer by zero, or hit a floating-point trap.

If only one step crashed and the job went on to exit with 0, this is a warning.",
    topic: Topic::AnyRun,
    explains: &["time-overrequest", "memory-overrequest"],
    check,
};

fn check(case: &Case) -> Checked {
    let (job, state) = (case.job, case.state()?);
    let printed = |symptom| case.output().and_then(|printed| output::find(printed, symptom));
    let segfault = printed(Symptom::Segfault);
    let signals = match state {
        State::Failed => {
            [kill::signal(job), job.ending.step_signal, segfault.as_ref().map(|_| SIGSEGV)]
        }
        State::Completed => [job.ending.step_signal, None, None],
        _ => return Ok(None),
    };
    let Some((signal, (what, why, advice))) =
        signals.into_iter().flatten().find_map(|signal| Some((signal, explain(signal)?)))
    else {
        return Ok(None);
    };
    let has_died = state == State::Failed;
    let who = if has_died { "crashed" } else { "one step crashed" };
    Ok(Some(Finding {
        why: why.into(),
        quote: segfault.or_else(|| printed(Symptom::AnyError)),
        facts: case.facts(&[
            Figure::Other("Signal", Some(signal.into()), jobgauge_model::Unit::Count),
            Figure::RunTime,
        ]),
        waste: if has_died { case.whole_run() } else { Default::default() },
        other_cost: if has_died { "" } else { "results may be missing" },
        fix: advise(advice),
        ..RULE.finding(
            if has_died { Severity::Error } else { Severity::Warning },
            words!(case, "{who} with {what} ({})", signals::name(signal)),
        )
    }))
}

/// What it is called, why it happens, and what to do.
fn explain(signal: u8) -> Option<(&'static str, &'static str, &'static str)> {
    Some(match signal {
        SIGSEGV => (
            "a segmentation fault",
            "It touched memory that is not its own: a bug, bad input, or too small a stack.",
            "Try `ulimit -s unlimited` in the script. If it still crashes, run a small case under \
             gdb or valgrind, or send the input to the program's authors.",
        ),
        SIGABRT => (
            "an abort",
            "It stopped itself, after a failed check or an error that it did not handle.",
            "Read the last lines of its output, which mostly name the cause.",
        ),
        SIGILL => (
            "an illegal instruction",
            "It was likely built for a newer processor than this node has.",
            "Rebuild it on this kind of node or without -march=native, or request newer nodes.",
        ),
        SIGBUS => (
            "a bus error",
            "A file that it had mapped into memory shrank or vanished, or shared memory was full.",
            "Do not replace a program or its input while it runs, and check the room in /dev/shm.",
        ),
        SIGFPE => (
            "an arithmetic error",
            "It divided an integer by zero, or a trapped calculation overflowed.",
            "Look for empty or zero values in its input; a debugger shows the line.",
        ),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::run;

    #[test]
    fn each_signal_is_explained() {
        for signal in [SIGSEGV, SIGABRT, SIGILL, SIGBUS, SIGFPE] {
            let run = run().exit(128 + i32::from(signal));
            assert_eq!(run.rules(), [RULE.id]);
            assert!(run.finding(RULE.id).summary.contains(&signals::name(signal)));
        }
    }

    #[test]
    fn the_output_or_a_step_settles_an_ambiguous_exit_code() {
        assert_eq!(run().exit(11).rules(), ["failed"]);
        assert_eq!(run().exit(11).printed("line 6: 184 Segmentation fault").rules(), [RULE.id]);
        assert_eq!(run().exit(11).with(|job| job.ending.step_signal = Some(11)).rules(), [RULE.id]);
    }
}
