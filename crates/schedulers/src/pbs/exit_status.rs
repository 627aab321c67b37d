//! Negative exit statuses: the `JOB_EXEC_*` codes, with which PBS says why it ended a job.

use jobgauge_model::{Cause, State};

use super::Dialect;

pub struct Meaning {
    pub state: State,
    pub cause: Option<Cause>,
    pub words: &'static str,
}

/// Before 2013 Torque wrote this for every limit; since then it means memory.
pub const TORQUE_OVER_LIMIT: i32 = -10;
pub const TORQUE_OVER_WALLTIME: i32 = -11;
pub const TORQUE_OVER_CPU_TIME: i32 = -12;

/// From `src/include/job.h` of OpenPBS and `src/include/pbs_job.h` of Torque, which agree only
/// down to -7.
pub fn meaning(dialect: Dialect, status: i32) -> Meaning {
    use Dialect::{Pro, Torque};
    let ended = |state, words| Meaning { state, cause: None, words };
    let failed = |cause, words| Meaning { state: State::Failed, cause: Some(cause), words };
    let not_launched = |words| failed(Cause::NotLaunched, words);
    match (dialect, status) {
        (_, -1) => not_launched("the job could not be started"),
        (_, -2) => not_launched("the job could not be started once its output files were made"),
        (_, -3) => not_launched("the job could not be started on that try"),
        (_, -6..=-4) => ended(State::NodeFail, "PBS was restarted on the job's node"),
        (_, -7) => not_launched("the job could not be restarted from its checkpoint"),

        (Torque, -8) => not_launched("the job's command could not be run"),
        (Torque, -9) => not_launched("the job's output files could not be opened"),
        (Torque, TORQUE_OVER_LIMIT) | (Pro, -27) => {
            ended(State::OutOfMemory, "over its memory limit")
        }
        (Torque, TORQUE_OVER_WALLTIME) | (Pro, -29) => ended(State::Timeout, "over its walltime"),
        (Torque, TORQUE_OVER_CPU_TIME) | (Pro, -28) => {
            failed(Cause::CpuTimeLimit, "over its CPU time limit (cput)")
        }
        (Torque, -13) => not_launched("the job's cgroups could not be made"),
        (Torque, -14) => not_launched("the prologue failed"),

        (Pro, -10) => not_launched("the job's user or group is not valid on the node"),
        (Pro, -11) => ended(State::Requeued, "the job was rerun"),
        (Pro, -12) => ended(State::Preempted, "the job was checkpointed and stopped"),
        (Pro, -13) => not_launched("the password was wrong"),
        (Pro, -14) => ended(State::NodeFail, "contact with one of the job's nodes was lost"),
        (Pro, -15) => ended(State::Requeued, "requeued to restart from its checkpoint"),
        (Pro, -16 | -17) => not_launched("a site hook rejected the job"),
        (Pro, -18) => ended(State::Requeued, "a site hook requeued the job"),
        (Pro, -19) => ended(State::Cancelled, "a site hook deleted the job"),
        (Pro, -20) => ended(State::NodeFail, "contact with the job's first node was lost"),
        (Pro, -21) => not_launched("the node's PBS folder is not secure"),
        (Pro, -22) => not_launched("a site hook failed"),
        (Pro, -23) => not_launched("the job had no Kerberos credentials"),
        (Pro, -24) => failed(Cause::TooManyCores, "used more than its ncpus in a burst"),
        (Pro, -25) => failed(Cause::TooManyCores, "used more than its ncpus on average"),
        (Pro, -26) => ended(State::OutOfMemory, "over its virtual memory limit (vmem)"),
        (Pro, -30) => not_launched("one of the job's nodes could not join it"),

        _ => ended(State::Failed, "PBS ended the job"),
    }
}
