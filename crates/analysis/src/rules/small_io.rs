use jobgauge_model::{
    Finding, Metric, Place, Seconds, Sensor, Severity, Unit, Waste, decimal, mean, percent,
};

use super::{Checked, Rule, Topic, advise};
use crate::case::{Case, Figure, words};
use crate::curve::{Curve, windows};
use crate::program::Subject;

pub const RULE: Rule = Rule {
    id: "small-io",
    title: "Very many tiny file operations",
    manual: "\
For much of its time, the job read or wrote files in pieces of at most 1 KiB, or opened and looked \
up files, many times a second (rules.small_io_above). Each such call costs far more than the data \
that it moves. On a shared file system it also slows down everybody else.

The rule stays quiet for pipes, sockets, terminals and devices, for buffered streams and large files, for the \
start of a program, and where the calls took little of the time.

The kernel does not count opens on a local disk, so they are judged from short looks, and the \
figure is the least there were. Calls that only look at a file, such as stat, are seen only on \
Lustre, GPFS and NFS, and only for a job that has its nodes to itself.",
    topic: Topic::Use,
    explains: &["io-bound", "load-imbalance", "serial-phase", "idle-cores", "poor-scaling", "spin-wait"],
    check,
};

/// Long enough each to even out the chance in short looks.
const WINDOWS: usize = 12;
/// Of the run.
const LEAST_SHARE: f64 = 0.3;
/// The share of its threads' time, in the kernel or blocked, that makes a flood costly.
const COSTLY: f64 = 0.2;
/// This many times the threshold is a flood, whatever it seems to cost.
const BEYOND_DOUBT: f64 = 20.0;

/// Bytes for each open that was seen. With more, moving them is the greater work.
const SMALL_FILE: f64 = 131_072.0;

/// Each with what the job did, and what to do about it.
const FLOODS: [(Metric, &str, &str); 3] = [
    (Metric::FileOpens, "opened at least {} files", MANY_FILES),
    (
        Metric::TinyCalls,
        "made {} tiny reads and writes",
        "Collect the data, and move it in blocks of 1 MiB or more.",
    ),
    (Metric::MetadataCalls, "opened or looked up {} files", MANY_FILES),
];
const MANY_FILES: &str = "Keep files open, and put small ones together in one (tar, HDF5, SQLite).";

fn check(case: &Case) -> Checked {
    if FLOODS.iter().all(|(metric, ..)| case.series(std::slice::from_ref(metric)).is_none()) {
        return Err(case.unmeasured(Sensor::FileSystems));
    }
    case.require_watched()?;
    let found = FLOODS
        .iter()
        .find_map(|(metric, deed, advice)| Some((Flood::of(case, metric)?, *deed, *advice)));
    let Some((flood, deed, advice)) = found else { return Ok(None) };
    let cpus = case.cpus().ok().map(f64::from);
    let core_hours = cpus.map(|cpus| cpus * flood.length.hours() * flood.cost);
    if !case.is_past_start_up()? || !case.is_worth_saying(core_hours.unwrap_or(f64::INFINITY)) {
        return Ok(None);
    }
    let summary = words!(
        case,
        "{} a second, for {} of the run",
        deed.replace("{}", &decimal(two_digits(flood.rate)).to_string()),
        percent(flood.share)
    );
    Ok(Some(Finding {
        why: "Each call costs far more than the data that it moves, above all on a shared file system."
            .into(),
        facts: case.facts(&[
            Figure::Other("Calls", Some(flood.rate), Unit::PerSecond),
            Figure::Other("In the kernel or blocked meanwhile", Some(flood.cost), Unit::Fraction),
            Figure::Other("For", Some(flood.length.0), Unit::Seconds),
        ]),
        waste: Waste { core_hours, ..Waste::default() },
        fix: advise(words!(case, "{advice} {}", case.tip(Subject::Io))),
        place: Some(flood.place),
        ..RULE.finding(Severity::Warning, summary)
    }))
}

struct Flood {
    /// Calls a second on all nodes together, while it lasted.
    rate: f64,
    /// The share of its threads' time that was in the kernel or blocked meanwhile.
    cost: f64,
    length: Seconds,
    share: f64,
    place: Box<Place>,
}

impl Flood {
    fn of(case: &Case, metric: &Metric) -> Option<Self> {
        use Metric::*;
        let total = |metric: &Metric| case.series(std::slice::from_ref(metric)).map(Curve::total);
        let calls = total(metric)?;
        let others = [CpuBusy, CpuSystem, ThreadsBlocked, IoRead, IoWrite].map(|it| total(&it));
        let (mut flooded, mut costs) = (vec![false; calls.values.len()], Vec::new());
        for steps in windows(calls.values.len(), WINDOWS) {
            let [busy, system, blocked, read, written] = others.each_ref().map(|curve| {
                let at = |step| curve.as_ref()?.at(calls.middle_of(step));
                mean(steps.clone().filter_map(at)).unwrap_or(0.0)
            });
            let active = (busy + blocked).max(f64::EPSILON);
            let (cost, rate) = (((system + blocked) / active).min(1.0), calls.mean(steps.clone()));
            let times = |among: f64| {
                rate.unwrap_or(0.0)
                    / among.max(1.0)
                    / f64::from(case.thresholds.small_io_above.get())
            };
            let is_flood = match metric {
                MetadataCalls => times(case.nodes().into()) >= 1.0 && cost >= COSTLY,
                // Short looks find only a part of them.
                FileOpens => {
                    times(busy) * cost >= 0.15
                        && cost >= COSTLY
                        && rate.is_some_and(|opens| read + written < opens * SMALL_FILE)
                }
                // Calls that each wait for the disk are slow because of that, whatever their size.
                _ => {
                    times(busy) >= BEYOND_DOUBT
                        || times(busy) >= 1.0 && cost >= COSTLY && blocked < busy
                }
            };
            if is_flood {
                flooded[steps].fill(true);
                costs.push(cost);
            }
        }
        let length = calls.time(0..flooded.len(), |step, _| flooded[step]);
        let share = length / calls.measured();
        let during = calls.values.iter().zip(&flooded).filter(|(_, is_flood)| **is_flood);
        let flood = Self {
            rate: mean(during.filter_map(|(rate, _)| *rate))?,
            cost: mean(costs.into_iter())?,
            length,
            share,
            place: calls.place_where(|step, _| flooded[step]),
        };
        (share >= LEAST_SHARE && length >= case.floor(Seconds::MINUTE, Seconds(1.0)))
            .then_some(flood)
    }
}

fn two_digits(value: f64) -> f64 {
    let unit = 10_f64.powf(value.log10().floor() - 1.0).max(1.0);
    (value / unit).floor() * unit
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Run, phases, run};

    fn flood(metric: Metric, rate: f32, system: f32) -> Run {
        let run = run().cpus(2).steady(Metric::CpuBusy, 1.0).steady(Metric::CpuSystem, system);
        run.steady(metric, rate)
    }

    #[test]
    fn tiny_writes_are_the_only_finding() {
        let run = flood(Metric::TinyCalls, 456_789.0, 0.8).running("python3");
        assert_eq!(run.rules(), [RULE.id]);
        let finding = run.finding(RULE.id);
        assert_eq!(
            finding.summary,
            "made 450,000 tiny reads and writes a second, for 100 % of the run"
        );
        assert!(
            ["blocks", "binary format", "$TMPDIR"].iter().all(|it| finding.fix.advice.contains(it))
        );
    }

    #[test]
    fn so_are_opens_and_look_ups() {
        assert_eq!(flood(Metric::FileOpens, 4000.0, 0.7).rules(), [RULE.id]);
        assert_eq!(flood(Metric::MetadataCalls, 4000.0, 0.3).rules(), [RULE.id]);
    }

    #[test]
    fn quiet_for_copying_many_large_files() {
        flood(Metric::FileOpens, 900.0, 0.9).steady(Metric::IoRead, 9e8).assert_quiet(RULE.id);
    }

    #[test]
    fn it_says_when() {
        let late = flood(Metric::IoRead, 0.0, 0.5)
            .shaped(Metric::TinyCalls, &[phases(&[(12, 0.0), (12, 9e4)])]);
        let hours =
            late.finding(RULE.id).place.unwrap().span.map(|(from, to)| (from.hours(), to.hours()));
        assert_eq!(hours, Some((2.0, 4.0)));
    }

    #[test]
    fn calls_that_each_wait_for_the_disk_are_io_bound() {
        let run = run().cpus(2).steady(Metric::CpuBusy, 0.2).steady(Metric::ThreadsBlocked, 0.8);
        assert_eq!(run.steady(Metric::TinyCalls, 3000.0).rules(), ["io-bound"]);
    }

    #[test]
    fn quiet_for_pipes_for_cheap_calls_and_for_a_burst_at_the_start() {
        flood(Metric::WriteCalls, 5e5, 0.8).steady(Metric::TinyCalls, 0.0).assert_quiet(RULE.id);
        flood(Metric::TinyCalls, 3000.0, 0.02).assert_quiet(RULE.id);
        let start = phases(&[(3, 9e4), (21, 0.0)]);
        flood(Metric::IoRead, 0.0, 0.5).shaped(Metric::FileOpens, &[start]).assert_quiet(RULE.id);
    }
}
