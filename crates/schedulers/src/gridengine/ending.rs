//! What `failed` and `exit_status` say. They are independent: `failed` is Grid Engine's view of
//! the run, and `exit_status` the script's.

use jobgauge_model::{Cause, Ending, State};

use super::fields::{BadRecord, Fields};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failure {
    NotLaunched,
    Host,
    /// Something failed after the script had ended, so its exit status stands.
    CleanUp,
    Died,
    Requeued,
    SomeLimit,
    TimeLimit,
    MemoryLimit,
}

/// From sge_status(5) and `execution_states.h`. Codes 44 to 52 are Univa's.
const FAILURES: [(u32, &str, Failure); 42] = [
    (1, "assumedly before job", Failure::NotLaunched),
    (2, "on executing shepherd", Failure::Host),
    (3, "before writing config", Failure::Host),
    (4, "before writing pid", Failure::Host),
    (5, "on reading config file", Failure::Host),
    (6, "setting processor set", Failure::Host),
    (7, "before prolog", Failure::NotLaunched),
    (8, "in prolog", Failure::NotLaunched),
    (9, "before pestart", Failure::NotLaunched),
    (10, "in pestart", Failure::NotLaunched),
    (11, "before job", Failure::NotLaunched),
    (12, "before pestop", Failure::CleanUp),
    (13, "in pestop", Failure::CleanUp),
    (14, "before epilog", Failure::CleanUp),
    (15, "in epilog", Failure::CleanUp),
    (16, "releasing processor set", Failure::CleanUp),
    (17, "through signal", Failure::Died),
    (18, "shepherd returned error", Failure::Host),
    (19, "before writing exit_status", Failure::Host),
    (20, "found unexpected error file", Failure::Died),
    (21, "in recognizing job", Failure::Host),
    (22, "removed manually", Failure::Host),
    (23, "reading the job's process ids", Failure::Host),
    (24, "migrating", Failure::Requeued),
    (25, "rescheduling", Failure::Requeued),
    (26, "opening input/output file", Failure::NotLaunched),
    (27, "searching requested shell", Failure::NotLaunched),
    (28, "changing into working directory", Failure::NotLaunched),
    (29, "setting up AFS credentials", Failure::NotLaunched),
    (30, "rescheduling on application error", Failure::Died),
    (31, "accessing sgepasswd file", Failure::NotLaunched),
    (32, "entry is missing in password file", Failure::NotLaunched),
    (33, "wrong password", Failure::NotLaunched),
    (36, "checking configured daemons", Failure::NotLaunched),
    (37, "qmaster enforced h_rt, h_cpu, or h_vmem limit", Failure::SomeLimit),
    (37, "qmaster enforced h_rt limit", Failure::SomeLimit),
    (38, "adding supplementary group", Failure::NotLaunched),
    (44, "execd enforced h_rt limit", Failure::TimeLimit),
    (46, "execd enforced h_vmem limit", Failure::MemoryLimit),
    (47, "execd enforced h_rss limit", Failure::MemoryLimit),
    (52, "cgroups enforced memory limit", Failure::MemoryLimit),
    (100, "assumedly after job", Failure::Died),
];

pub fn of(fields: &Fields, started: bool) -> Result<(State, Ending), BadRecord> {
    // A mail has no code, but the same words.
    let failed = match fields.text("failed_because") {
        Some(words) => Some(from_words(words)),
        None => fields.whole("failed")?.filter(|code| *code != 0).map(|c| from_code(c, fields)),
    };
    let (failure, mut remark) = failed.unzip();
    let failure = failure.map(|failure| match failure {
        Failure::Died | Failure::CleanUp if !started => Failure::NotLaunched,
        failure => failure,
    });
    let has_status = started && !matches!(failure, Some(Failure::NotLaunched | Failure::Host));
    let exit_code = fields.whole::<i32>("exit_status")?.filter(|code| has_status && *code >= 0);
    let signal = exit_code.filter(|code| (129..=192).contains(code)).map(|code| code as u8 - 128);

    let (mut state, cause) = match (failure, exit_code) {
        (None | Some(Failure::CleanUp), None) => (State::Unknown, None),
        (None | Some(Failure::CleanUp), Some(0)) => (State::Completed, None),
        (None | Some(Failure::CleanUp | Failure::Died), _) => (State::Failed, None),
        (Some(Failure::NotLaunched), _) => (State::Failed, Some(Cause::NotLaunched)),
        (Some(Failure::SomeLimit), _) => (State::Failed, Some(Cause::SomeLimit)),
        (Some(Failure::Host), _) => (State::NodeFail, None),
        (Some(Failure::Requeued), _) => (State::Requeued, None),
        (Some(Failure::TimeLimit), _) => (State::Timeout, None),
        (Some(Failure::MemoryLimit), _) => (State::OutOfMemory, None),
    };
    let mut ending = Ending { exit_code, signal, cause, ..Ending::default() };
    if let (Some(deleter), State::Failed, None) = (fields.text("deleted_by"), state, cause) {
        // Cluster Scheduler names its own daemons here when they enforce a limit.
        if deleter.starts_with("execd@") || deleter.starts_with("qmaster@") {
            ending.cause = Some(Cause::SomeLimit);
        } else {
            (state, remark) = (State::Cancelled, Some(format!("deleted by {deleter}")));
        }
    }
    ending.remark = remark.map(String::into_boxed_str);
    Ok((state, ending))
}

fn from_code(code: u32, fields: &Fields) -> (Failure, String) {
    let printed = fields.text("failed").and_then(|failed| failed.split_once(':'));
    let printed = printed.map(|(_, words)| words.trim());
    match (FAILURES.iter().find(|(known, ..)| *known == code), printed) {
        (Some(&(_, words, failure)), _) => (failure, format!("failed {code}: {words}")),
        (None, Some(words)) => (from_words(words).0, format!("failed {code}: {words}")),
        (None, None) => (Failure::Died, format!("failed {code}")),
    }
}

fn from_words(words: &str) -> (Failure, String) {
    let known = FAILURES.iter().filter(|(_, known, _)| words.starts_with(known));
    let failure = match known.max_by_key(|(_, known, _)| known.len()) {
        Some(&(.., failure)) => failure,
        None if words.contains(" enforced ") => Failure::SomeLimit,
        None => Failure::Died,
    };
    (failure, format!("failed {words}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ended(failed: &str, exit_status: &str, deleted_by: &str) -> (State, Option<Cause>) {
        let fields = [("failed", failed), ("exit_status", exit_status), ("deleted_by", deleted_by)];
        let (state, ending) = of(&fields.into_iter().collect(), true).unwrap();
        (state, ending.cause)
    }

    #[test]
    fn the_state_says_no_more_than_the_record() {
        let limit = (State::Failed, Some(Cause::SomeLimit));
        for (failed, exit_status, expected) in [
            ("0", "0", (State::Completed, None)),
            ("0", "137 (Killed)", (State::Failed, None)),
            ("15  : in epilog", "0", (State::Completed, None)),
            ("100", "0", (State::Failed, None)),
            ("8", "0", (State::Failed, Some(Cause::NotLaunched))),
            ("19", "0", (State::NodeFail, None)),
            ("25", "99", (State::Requeued, None)),
            ("37", "137", limit),
            ("44  : execd enforced h_rt limit", "137", (State::Timeout, None)),
            ("52", "137", (State::OutOfMemory, None)),
            ("60  : execd enforced some new limit", "137", limit),
            ("60", "0", (State::Failed, None)),
        ] {
            assert_eq!(ended(failed, exit_status, "NONE"), expected, "{failed}");
        }
    }

    #[test]
    fn only_a_person_cancels() {
        assert_eq!(ended("100", "137", "alice@head"), (State::Cancelled, None));
        assert_eq!(ended("100", "137", "execd@n1"), (State::Failed, Some(Cause::SomeLimit)));
        assert_eq!(ended("25", "137", "root@head"), (State::Requeued, None));
    }

    #[test]
    fn exit_255_is_no_signal() {
        let signal = |status| of(&[("exit_status", status)].into_iter().collect(), true).unwrap();
        assert_eq!(["1", "139", "255"].map(|s| signal(s).1.signal), [None, Some(11), None]);
    }
}
