//! Varied runs, and varied questions about them. Few values each, so that there are many ties.

use fastrand::Rng;
use jobgauge_model::{Describes, Finding, Fix, Metric, Resources, Severity, Spark, Waste, text};

use super::*;
use crate::{Bounds, Sort, SortKey};

pub const TAGS: [&str; 2] = ["paper", "slow"];
const USERS: [&str; 4] = ["ann", "bob", "cy", "dé"];
const PROJECTS: [&str; 3] = ["bio", "chem", "geo"];
const PARTITIONS: [&str; 2] = ["batch", "gpu"];
const CLUSTERS: [&str; 2] = ["alpha", "beta"];
const RULES: [&str; 3] = ["idle-cores", "out-of-memory", "short-jobs"];
const NAMES: [&str; 8] =
    ["md_run", "md", "MD_run", "a[1]?x", "a1bx", "größe", "post-md_run2", "50%"];
const PATTERNS: [&str; 16] = [
    "md", "md*", "*run", "*run*", "m*_*n", "*", "**", "*d*", "a[1]?x", "*[1]?*", "a[*", "*öße",
    "*0%", "*absent*", "md_r*run", "md**",
];
#[rustfmt::skip]
pub fn keys() -> [SortKey; 21] {
    use SortKey::*;
    [Start, Submit, End, Id, Name, User, Project, Cluster, Partition, State, Elapsed, Nodes, Cpus, Gpus,
     CpuEfficiency, MemEfficiency, TimeEfficiency, GpuEfficiency, Waste, Verdict, SortKey::mean_of("ipc")]
}

fn pick<T: Copy>(rng: &mut Rng, values: &[T]) -> T {
    values[rng.usize(..values.len())]
}

fn mostly<T: Copy>(rng: &mut Rng, values: &[T]) -> Option<T> {
    (rng.u8(..6) > 0).then(|| pick(rng, values))
}

fn time(rng: &mut Rng) -> i64 {
    rng.i64(0..200) * 1800
}

pub fn finding(rule: &'static str, severity: Severity) -> Finding {
    Finding {
        rule,
        severity,
        summary: "what happened".into(),
        why: "".into(),
        quote: None,
        place: None,
        facts: Vec::new(),
        waste: Waste::default(),
        other_cost: "",
        fix: Fix::default(),
    }
}

/// Every third is a task, of one of a few arrays.
pub fn any_run(rng: &mut Rng, number: u32) -> Run {
    let (parent, start) = (rng.u64(1..8), time(rng));
    let is_task = number.is_multiple_of(3);
    let id = if is_task { text!("{parent}_{number}") } else { text!("{}", number + 10) };
    let mut of_submission = if is_task { Rng::with_seed(parent) } else { rng.fork() };
    let lasted = pick(rng, &[30, 3600, 7200, 100_000, 3_000_000]);
    let job = Job {
        cluster: Some(pick(&mut of_submission, &CLUSTERS).into()),
        user: mostly(&mut of_submission, &USERS).map(Into::into),
        project: mostly(&mut of_submission, &PROJECTS).map(Into::into),
        partition: mostly(rng, &PARTITIONS).map(Into::into),
        name: mostly(rng, &NAMES).map(Into::into),
        state: pick(rng, &State::ALL),
        submit: mostly(rng, &[at(start - 1800)]).filter(|_| rng.bool()),
        start: mostly(rng, &[at(start)]),
        end: mostly(rng, &[at(start + lasted)]),
        elapsed: mostly(rng, &[Seconds(lasted as f64)]),
        hosts: mostly(rng, &["n1", "n[1-3]", "n2.example.org,n4"])
            .map(|h| HostList::parse(h).unwrap()),
        allocated: Resources {
            nodes: mostly(rng, &[1, 2, 4]),
            cpus: mostly(rng, &[1, 2, 4, 64]),
            gpus: mostly(rng, &[0, 1, 4]),
            ..Resources::default()
        },
        ..job(&id, start)
    };
    let mut run = Run { is_short: !job.state.is_active() && rng.u8(..4) == 0, ..run(job) };
    let (share, waste) = (&mut run.verdict.efficiency, &mut run.verdict.waste.core_hours);
    for figure in [&mut share.cpu, &mut share.mem, &mut share.time, &mut share.gpu, waste] {
        *figure = mostly(rng, &[0.0, 0.1, 0.5, 0.75, 1.0, 2.0]);
    }
    for _ in 0..rng.u8(..3) {
        let severity = pick(rng, &[Severity::Error, Severity::Warning, Severity::Note]);
        run.verdict.findings.push(finding(pick(rng, &RULES), severity));
    }
    for metric in [Metric::Ipc, Metric::Clock] {
        let spark = |mean| Spark {
            metric,
            describes: Describes::Job,
            mean,
            peak: mean,
            values: Vec::new(),
        };
        run.sparks.extend(mostly(rng, &[0.0, 0.5, 1.0, 2.5]).map(spark));
    }
    run
}

pub fn any_sight(rng: &mut Rng) -> Sight {
    match rng.u8(..4) {
        0 => own(pick(rng, &USERS), &[]),
        1 => own(pick(rng, &USERS), &PROJECTS[..rng.usize(1..3)]),
        _ => Sight::Everything,
    }
}

pub fn any_listing(rng: &mut Rng) -> Listing {
    let mut criteria = Criteria { includes_short: rng.bool(), ..Criteria::default() };
    for _ in 0..pick(rng, &[0, 1, 1, 1, 2, 2, 3]) {
        let kind = rng.usize(..KINDS_OF_FILTER);
        narrow(rng, &mut criteria, kind);
    }
    let sort = Sort { key: mostly(rng, &keys()).unwrap_or_default(), is_ascending: rng.bool() };
    Listing {
        criteria,
        sort,
        limit: pick(rng, &[3, 17, 60]),
        after: None,
        folds_arrays: rng.bool(),
    }
}

pub const KINDS_OF_FILTER: usize = 21;

pub fn narrow(rng: &mut Rng, criteria: &mut Criteria, kind: usize) {
    let mut some = |known: &[&str]| -> Vec<Text> {
        let values = (0..rng.u8(1..3)).map(|_| mostly(rng, known).unwrap_or("absent").into());
        values.collect()
    };
    let between = |rng: &mut Rng, figures: &[f64]| {
        let figure = Some(pick(rng, figures));
        let (least, most) =
            pick(rng, &[(figure, None), (None, figure), (figure, Some(figures[1]))]);
        Bounds { least, most }
    };
    match kind {
        0 => criteria.ids = some(&["1", "2", "3_30", "11", "12"]),
        1 => criteria.clusters = some(&CLUSTERS),
        2 => criteria.users = some(&USERS),
        3 => criteria.projects = some(&PROJECTS),
        4 => criteria.partitions = some(&PARTITIONS),
        5 => criteria.names = some(&PATTERNS),
        6 => criteria.hosts = some(&["n1", "n2", "n4"]),
        7 => criteria.rules = some(&RULES),
        8 => criteria.tags = some(&TAGS),
        9 => criteria.states = vec![pick(rng, &State::ALL), pick(rng, &State::ALL)],
        10 => criteria.has_problem = true,
        11 => criteria.since = Some(at(time(rng))),
        12 => criteria.until = Some(at(time(rng))),
        13 => (criteria.since, criteria.until) = (Some(at(time(rng))), Some(at(time(rng)))),
        14 => criteria.elapsed_s = between(rng, &[30.0, 7200.0, 1e9]),
        15 => criteria.nodes = between(rng, &[1.0, 2.0]),
        16 => criteria.cpus = between(rng, &[1.0, 4.0, 2.5]),
        17 => criteria.gpus = between(rng, &[0.0, 1.0]),
        18 => criteria.cpu_efficiency = between(rng, &[0.1, 0.75]),
        19 => criteria.mem_efficiency = between(rng, &[0.0, 1.0]),
        _ => criteria.gpu_efficiency = between(rng, &[0.3, 0.5]),
    }
}
