//! Which limit a job was killed for.
//!
//! Schedulers often record only the signal: on Grid Engine, exit 137 may mean time, memory or too
//! many cores. The candidates compete, so they are weighed here, once, for all the rules.

use jobgauge_model::{
    Bytes, Cause, Evidence, Job, MemKind, MemLimit, Scheduler, Seconds, Source, State,
};

use crate::output::{self, Symptom};
use crate::policy::Settings;
use crate::signals::{SIGKILL, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};

/// Sampling misses the last moments, so a peak this close to the limit counts as at it.
const AT_MEMORY_LIMIT: f64 = 0.9;
/// Several times what the usual node has for each core.
const HUGE_MEMORY_PER_CORE: Bytes = Bytes(32 << 30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kill {
    pub limit: Limit,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Time,
    CpuTime,
    Memory,
    Cores,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// The scheduler, the kernel or the job's output says so.
    Stated,
    /// Its usage was at a known limit, or the program complained.
    Likely,
    /// The limit is not known; the usage only looks the part.
    Guess,
}

impl Certainty {
    /// Words to begin a summary with.
    pub fn hedge(self) -> &'static str {
        match self {
            Self::Stated => "",
            Self::Likely => "likely ",
            Self::Guess => "at a guess, ",
        }
    }
}

pub fn explain(evidence: &Evidence, settings: &Settings) -> Option<Kill> {
    let job = &evidence.job;
    let as_recorded = if job.ending.is_inferred { Certainty::Likely } else { Certainty::Stated };
    let kill = |certainty| move |limit| Kill { limit, certainty };
    match job.state {
        State::Timeout if job.ending.cause == Some(Cause::CpuTimeLimit) => {
            Some(Limit::CpuTime).map(kill(as_recorded))
        }
        State::Timeout => Some(Limit::Time).map(kill(as_recorded)),
        State::OutOfMemory => Some(Limit::Memory).map(kill(as_recorded)),
        State::Failed => (stated(evidence).map(kill(Certainty::Stated)))
            .or_else(|| at_a_limit(job, settings).map(kill(Certainty::Likely)))
            .or_else(|| refused_memory(evidence).map(kill(Certainty::Likely)))
            .or_else(|| guess(job, settings).map(kill(Certainty::Guess))),
        _ => None,
    }
}

/// Also counts a step that ran out of memory in a job that went on.
pub fn limit_hit(evidence: &Evidence, settings: &Settings) -> Option<Limit> {
    let of_step = (evidence.job.ending.cause == Some(Cause::OomKill)).then_some(Limit::Memory);
    explain(evidence, settings).map(|kill| kill.limit).or(of_step)
}

/// Turns a bare kill into `timeout` or `out-of-memory`, where the evidence is more than a guess.
pub fn settle(evidence: &mut Evidence, settings: &Settings) {
    let job = &evidence.job;
    // Slurm has these states itself, and people compare ours with what sacct prints.
    let is_slurms_word = job.scheduler == Some(Scheduler::Slurm) && job.source != Source::Recording;
    if job.state != State::Failed || is_slurms_word {
        return;
    }
    let Some(kill) = explain(evidence, settings) else { return };
    evidence.job.state = match (kill.limit, kill.certainty) {
        (_, Certainty::Guess) | (Limit::CpuTime | Limit::Cores, _) => return,
        (Limit::Time, _) => State::Timeout,
        (Limit::Memory, _) => State::OutOfMemory,
    };
    evidence.job.ending.is_inferred = kill.certainty == Certainty::Likely;
}

/// The signal that ended the job, also where a shell turned it into an exit code.
pub fn signal(job: &Job) -> Option<u8> {
    let from_shell = || u8::try_from(job.ending.exit_code?).ok()?.checked_sub(128);
    job.ending.signal.or_else(|| from_shell().filter(|signal| (1..32).contains(signal)))
}

/// The signal that this exit code may stand for: sacct prints a shell's 139 as `11:0`.
pub fn signal_behind_exit_code(job: &Job) -> Option<u8> {
    let is_sacct = job.scheduler == Some(Scheduler::Slurm) && job.source == Source::Accounting;
    u8::try_from(job.ending.exit_code?).ok().filter(|code| is_sacct && (1..32).contains(code))
}

fn stated(evidence: &Evidence) -> Option<Limit> {
    let printed = |symptom| output::find(&evidence.output.as_ref()?.tail, symptom);
    match evidence.job.ending.cause {
        Some(Cause::OomKill) => Some(Limit::Memory),
        Some(Cause::CpuTimeLimit) => Some(Limit::CpuTime),
        Some(Cause::TooManyCores) => Some(Limit::Cores),
        Some(Cause::NotLaunched) => None,
        Some(Cause::SomeLimit) | None => (printed(Symptom::TimeLimit).map(|_| Limit::Time))
            .or_else(|| printed(Symptom::KilledForMemory).map(|_| Limit::Memory)),
    }
}

fn refused_memory(evidence: &Evidence) -> Option<Limit> {
    output::cause(&evidence.output.as_ref()?.tail, &[Symptom::RefusedMemory]).map(|_| Limit::Memory)
}

fn at_a_limit(job: &Job, settings: &Settings) -> Option<Limit> {
    let signal = signal(job).or(job.ending.step_signal).or(signal_behind_exit_code(job));
    let is_enforced = job.ending.cause == Some(Cause::SomeLimit);
    // Grid Engine's soft limits and its warning before a kill are SIGUSR1, SIGUSR2 and SIGXCPU.
    if !is_enforced && !matches!(signal, Some(SIGKILL | SIGTERM | SIGUSR1 | SIGUSR2 | SIGXCPU)) {
        return None;
    }
    let is_hard_kill = is_enforced || matches!(signal, Some(SIGKILL | SIGXCPU));
    let needed_share = if is_hard_kill { AT_MEMORY_LIMIT } else { 1.0 };
    let is_full = job.mem_share().is_some_and(|share| share >= needed_share);
    // Address space past a limit on resident memory proves little, so other causes go first.
    let is_like_for_like = match job.request.mem_limit {
        MemLimit::Virtual => true,
        MemLimit::Resident => job.used.mem_kind != MemKind::Virtual,
        MemLimit::Advisory => false,
    };
    let is_over_its_cores = job
        .busy_cores()
        .zip(job.allocated.cpus)
        .is_some_and(|(busy, cpus)| busy > f64::from(cpus) * settings.rules.oversubscribed_above);
    if is_at_time_limit(job, is_enforced) {
        Some(Limit::Time)
    } else if is_full && is_like_for_like {
        Some(Limit::Memory)
    } else if is_over_its_cores && !is_enforced && may_kill_for_cores(job, settings) {
        Some(Limit::Cores)
    } else if is_full && job.request.mem_limit != MemLimit::Advisory {
        Some(Limit::Memory)
    } else {
        (signal == Some(SIGXCPU)).then_some(Limit::CpuTime)
    }
}

fn is_at_time_limit(job: &Job, is_enforced: bool) -> bool {
    let Some((elapsed, limit)) = job.elapsed.zip(job.allocated.time_limit) else { return false };
    let early = (limit * 0.01).min(Seconds::MINUTE).max(Seconds(0.5));
    // A job that outlived its limit by far was not held to it.
    let latest = limit * 1.1 + Seconds::MINUTE * 15.0;
    elapsed + early >= limit && (is_enforced || elapsed <= latest)
}

/// Slurm confines a job to its cores instead, and nothing polices a command outside a job.
fn may_kill_for_cores(job: &Job, settings: &Settings) -> bool {
    let is_usual = job.scheduler == Some(Scheduler::GridEngine) && signal(job) == Some(SIGKILL);
    settings.limits.kills_oversubscribed.unwrap_or(is_usual)
}

fn guess(job: &Job, settings: &Settings) -> Option<Limit> {
    let is_killed = job.ending.cause == Some(Cause::SomeLimit) || signal(job) == Some(SIGKILL);
    if !is_killed || job.source == Source::Recording {
        return None;
    }
    let (allocated, busy) = (&job.allocated, job.busy_cores().unwrap_or(0.0));
    let cores = allocated.cpus.map_or(busy, f64::from).max(1.0);
    let is_huge = job.used.mem_peak >= Some(HUGE_MEMORY_PER_CORE * cores);
    let has_mem_limit = allocated.mem.is_some() && job.request.mem_limit != MemLimit::Advisory;
    if allocated.time_limit.is_none() && job.elapsed.is_some_and(is_just_past_a_round_time) {
        Some(Limit::Time)
    } else if !has_mem_limit && is_huge && job.mem_share().is_none_or(|share| share > 1.0) {
        Some(Limit::Memory)
    } else if allocated.cpus.is_none() && busy >= 1.5 && may_kill_for_cores(job, settings) {
        Some(Limit::Cores)
    } else {
        None
    }
}

/// Each window is narrow enough that about one in a hundred chance kills falls into it.
fn is_just_past_a_round_time(elapsed: Seconds) -> bool {
    [(3600.0, 30.0), (300.0, 2.0)]
        .iter()
        .any(|(round, window)| elapsed.0 >= *round && elapsed.0 % round <= *window)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Run, run};

    fn killed() -> Run {
        run().on(Scheduler::GridEngine).exit(137)
    }

    fn settled(run: Run) -> State {
        let mut evidence = run.evidence;
        settle(&mut evidence, &run.settings);
        evidence.job.state
    }

    #[test]
    fn a_kill_at_a_known_limit_gets_that_state() {
        assert_eq!(settled(killed().ran("12h 1s").limit("12h")), State::Timeout);
        assert_eq!(settled(killed().mem("16G").peak("16G")), State::OutOfMemory);
    }

    #[test]
    fn a_guess_leaves_the_state_alone() {
        let run = killed().ran("12h 1s").with(|job| job.allocated.time_limit = None);
        assert_eq!(settled(run), State::Failed);
    }

    #[test]
    fn slurms_own_state_stands() {
        assert_eq!(settled(run().exit(137).mem("16G").peak("16G")), State::Failed);
    }

    #[test]
    fn extra_cores_outweigh_address_space_that_nothing_limits() {
        let run = killed().cpus(1).busy(3.5).mem("16G").peak("78G");
        let run = run.with(|job| job.used.mem_kind = MemKind::Virtual);
        assert_eq!(explain(&run.evidence, &run.settings).unwrap().limit, Limit::Cores);
        let run = run.with(|job| job.request.mem_limit = MemLimit::Virtual);
        assert_eq!(explain(&run.evidence, &run.settings).unwrap().limit, Limit::Memory);
    }
}
