use jobgauge_model::{
    Describes, Finding, Metric, Scope, Seconds, Severity, Source, State, Timeline, Unit, Waste,
    mean,
};

use super::{Checked, Rule, Topic, advise};
use crate::case::{Case, Figure, words};
use crate::curve::{Curve, highest_at};

pub const RULE: Rule = Rule {
    id: "stalled",
    title: "It worked, and then stood still",
    manual: "\
The job computed, and then its cores, GPUs, files and network all fell quiet for a long time: for \
rules.stall_after and a fifth of the run, or for four times rules.stall_after. It waited for \
something: a process that had died, a lock, input, a licence or a file server.

The rule stays quiet for a job that never worked, which has idle cores, and for time in which the \
job was suspended or nothing was measured. Where file traffic was not measured, it says \"likely\". \
It cannot see a deadlock in which the processes spin, as MPI ranks do.",
    topic: Topic::Use,
    explains: &[
        "low-gpu-use",
        "load-imbalance",
        "serial-phase",
        "idle-cores",
        "slower-than-usual",
        "poor-scaling",
    ],
    check,
};

const FILES: [Metric; 7] = {
    use Metric::*;
    [IoRead, IoWrite, IoBandwidth, DiskRead, DiskWrite, SharedRead, SharedWrite]
};

/// In the summary of a stall that has not ended.
pub(super) const GOES_ON: &str = "done nothing for the last";

/// One step may hold what a sign of life allows in this time.
const BURST: Seconds = Seconds(2.0);

fn check(case: &Case) -> Checked {
    let (job, cpu) = (case.job, Curve::highest(case.cpu_series()?));
    let gpus = case.gpu_use_if_any()?;
    let signs = signs_of_life(case);
    let mut stretches = cpu.stretches(|step, busy| {
        let shows = |sign: &Sign| sign.shows_at(cpu.middle_of(step));
        // All the work may be on a GPU whose driver has stopped answering.
        gpus.map_or(Some(0.0), |gpus| highest_at(gpus, cpu.middle_of(step)))?;
        Some(busy < case.idle_level() && !signs.iter().any(shows))
    });
    stretches.retain(|stretch| {
        let times = || stretch.steps.clone().map(|step| cpu.middle_of(step));
        !signs.iter().any(|sign| sign.shows_over(times()))
    });
    let is_working = |step, busy: f64| {
        busy >= 0.5 || gpus.and_then(|gpus| highest_at(gpus, cpu.middle_of(step))) > Some(0.1)
    };
    let least_work = case.floor(Seconds::MINUTE, Seconds(0.8));
    stretches.sort_by(|a, b| b.length.0.total_cmp(&a.length.0));
    // A recording's clock stops while it is suspended. A scheduler says how long, but not when.
    let suspended = job.suspended.filter(|_| job.source != Source::Recording).unwrap_or_default();
    let usual = case.thresholds.stall_after;
    let long = case.floor(usual, Seconds(2.7)).max((cpu.measured() * 0.2).min(usual * 4.0));
    let mut long_ones = stretches.iter().take_while(|stretch| stretch.length >= long + suspended);
    let stall = long_ones.find(|stall| cpu.time(0..stall.steps.start, is_working) >= least_work);
    let Some(stall) = stall.filter(|_| job.state != State::Suspended) else { return Ok(None) };

    let length = stall.length.saturating_sub(suspended);
    let is_to_the_end = cpu.time(stall.steps.end..cpu.values.len(), is_working) < least_work;
    let hedge =
        if signs.iter().any(|sign| FILES.contains(&sign.line.metric)) { "" } else { "likely " };
    let summary = match is_to_the_end {
        true if job.state == State::Running => {
            words!(case, "it has {hedge}{GOES_ON} {length}")
        }
        true => words!(case, "it {hedge}did nothing for its last {length}"),
        false => words!(case, "it {hedge}did nothing for {length}, and then went on"),
    };
    let middle = cpu.middle_of(stall.steps.start.midpoint(stall.steps.end));
    let blocked = case.series(&[Metric::ThreadsBlocked]).and_then(|line| highest_at(line, middle));
    let over_the_stall = |held: Option<u32>| Some(f64::from(held?) * length.hours());
    Ok(Some(Finding {
        why: match blocked > Some(0.5) {
            true => "It was stuck in the kernel, likely on a file server that did not answer.",
            false => "It waited: for a process that had died, a lock, input or another machine.",
        }
        .into(),
        facts: case.facts(&[
            Figure::Other("Standing still", Some(length.0), Unit::Seconds),
            Figure::Other("Busy meanwhile", cpu.mean(stall.steps.clone()), Unit::Cores),
            Figure::RunTime,
        ]),
        waste: Waste {
            core_hours: over_the_stall(job.allocated.cpus),
            gpu_hours: over_the_stall(job.allocated.gpus.filter(|gpus| *gpus > 0)),
            gib_hours: None,
        },
        fix: advise(match job.state {
            State::Running if is_to_the_end => {
                "Read the end of its output, and cancel it if it waits for what will not come."
            }
            State::Timeout if is_to_the_end => {
                "More time is unlikely to help. The end of its output shows where it stopped."
            }
            _ => "Find in its output what it waited for, and do that waiting outside the job.",
        }),
        place: Some(cpu.place(stall)),
        ..RULE.finding(Severity::Warning, summary)
    }))
}

/// A metric that shows life above the level that a log line or an idle node stays under.
struct Sign<'a> {
    line: &'a Timeline,
    level: f64,
    /// For a node's disks, which others use too: the job's threads that wait for storage.
    blocked: Option<&'a Timeline>,
}

impl Sign<'_> {
    fn at(&self, time: Seconds) -> Option<f64> {
        let is_others = self.blocked.is_some_and(|blocked| highest_at(blocked, time) < Some(0.1));
        if is_others { Some(0.0) } else { highest_at(self.line, time) }
    }

    /// A script that polls starts a program now and then, which is a burst in a short step.
    fn shows_at(&self, time: Seconds) -> bool {
        let is_rate = matches!(self.line.metric.unit(), Unit::BytesPerSecond | Unit::PerSecond);
        let allowance = if is_rate { (BURST / self.line.step).max(1.0) } else { 1.0 };
        self.at(time) > Some(self.level * allowance)
    }

    fn shows_over(&self, times: impl Iterator<Item = Seconds>) -> bool {
        mean(times.filter_map(|time| self.at(time))) > Some(self.level)
    }
}

/// Unless its own file traffic is known, a shared node's figures count too, which can only acquit it.
fn signs_of_life<'a>(case: &Case<'a>) -> Vec<Sign<'a>> {
    use Metric::*;
    let level = |metric: &Metric| match metric {
        _ if FILES.contains(metric) => Some(case.floor(100e3, 30e3)),
        NetReceive | NetSend | NetBandwidth => Some(1e6),
        ReadCalls | WriteCalls | MetadataCalls | MajorFaults => Some(50.0),
        GpuBusy => Some(0.02),
        CpuWaiting => Some(0.5),
        _ => None,
    };
    let (has_own, blocked) = (case.series(&[IoRead]).is_some(), case.series(&[ThreadsBlocked]));
    let sign = |line: &'a Timeline| {
        let blocked = blocked.filter(|_| matches!(line.metric, DiskRead | DiskWrite));
        let counts = line.describes == Describes::Job || !has_own || blocked.is_some();
        let sign = Sign { line, level: level(&line.metric)?, blocked };
        (counts && matches!(line.scope, Scope::Node | Scope::Accelerator)).then_some(sign)
    };
    case.evidence.timelines.iter().filter_map(sign).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Run, phases, run, span};

    fn busy(shape: &[(usize, f32)]) -> Run {
        run().shaped(Metric::CpuBusy, &[phases(shape)])
    }

    fn hung() -> Run {
        busy(&[(10, 16.0), (30, 0.01)])
    }

    #[test]
    fn a_hang_is_the_only_finding_and_costs_what_it_held() {
        let run = hung().shaped(Metric::IoWrite, &[phases(&[(10, 1e8), (30, 50.0)])]);
        assert_eq!(run.rules(), [RULE.id]);
        let finding = run.finding(RULE.id);
        assert_eq!(finding.summary, "it did nothing for its last 3h");
        assert_eq!(finding.waste.core_hours, Some(48.0));
        assert_eq!(finding.place.unwrap().span, span("1h").zip(span("4h")));
    }

    #[test]
    fn without_file_traffic_on_record_it_is_only_likely() {
        let finding = busy(&[(10, 16.0), (10, 0.0), (20, 16.0)]).finding(RULE.id);
        assert_eq!(finding.summary, "it likely did nothing for 1h, and then went on");
    }

    #[test]
    fn quiet_for_a_job_that_never_worked_and_for_a_pause() {
        assert_eq!(busy(&[(40, 0.01)]).rules(), ["idle-cores"]);
        busy(&[(20, 16.0), (4, 0.0), (16, 16.0)]).assert_quiet(RULE.id);
        busy(&[(1, 16.0), (1, 0.0), (1, 16.0)]).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_while_files_a_gpu_or_another_node_are_busy() {
        hung().shaped(Metric::IoWrite, &[vec![5e6; 8]]).assert_quiet(RULE.id);
        hung().gpus(1).shaped(Metric::GpuBusy, &[vec![0.9; 40]]).assert_quiet(RULE.id);
        let nodes = [phases(&[(10, 8.0), (30, 0.0)]), phases(&[(10, 8.0), (30, 1.0)])];
        run().nodes(2).shaped(Metric::CpuBusy, &nodes).assert_quiet(RULE.id);
    }

    #[test]
    fn a_script_that_polls_has_stalled_and_a_trickle_of_data_has_not() {
        let reading = |rates: [f32; 4]| {
            let test = run().ran("8s").shaped(Metric::CpuBusy, &[phases(&[(10, 16.0), (30, 0.0)])]);
            let test = test.site(|site| site.rules.min_runtime = Some(Seconds::ZERO));
            test.shaped(Metric::IoRead, &[rates.repeat(10)])
        };
        reading([60e3, 0.0, 0.0, 0.0]).finding(RULE.id);
        reading([60e3; 4]).assert_quiet(RULE.id);
    }

    #[test]
    fn a_busy_disk_of_a_shared_node_acquits_it_only_if_its_own_traffic_is_unknown() {
        let mut shared = hung().shaped(Metric::DiskWrite, &[vec![5e6; 8]]);
        shared.evidence.timelines[1].describes = Describes::SharedNode;
        shared.assert_quiet(RULE.id);
        shared.shaped(Metric::IoRead, &[vec![0.0; 8]]).finding(RULE.id);
    }

    #[test]
    fn a_busy_disk_is_its_own_work_only_while_its_threads_wait_for_storage() {
        let writing = || hung().steady(Metric::DiskWrite, 5e6);
        writing().steady(Metric::ThreadsBlocked, 1.0).assert_quiet(RULE.id);
        writing().steady(Metric::ThreadsBlocked, 0.0).finding(RULE.id);
    }

    #[test]
    fn quiet_for_what_was_not_measured() {
        busy(&[(10, 16.0), (1, 0.0), (28, f32::NAN), (1, 0.0)]).assert_quiet(RULE.id);
        hung().gpus(1).assert_quiet(RULE.id);
        hung()
            .gpus(1)
            .shaped(Metric::GpuBusy, &[phases(&[(10, 0.9), (30, f32::NAN)])])
            .assert_quiet(RULE.id);
        hung().nodes(2).assert_quiet(RULE.id);
    }

    #[test]
    fn quiet_for_suspension() {
        hung().state(State::Suspended).assert_quiet(RULE.id);
        hung().with(|job| job.suspended = span("3h")).assert_quiet(RULE.id);
    }
}
