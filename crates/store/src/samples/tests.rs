use std::collections::BTreeMap;
use std::{fs, thread};

use jobgauge_model::{Channel, Frame, Hwthread, JobSnapshot, NodeSnapshot, Scope, text};
use rusqlite::Connection;
use tempfile::TempDir;

use super::*;
use crate::{Error, Selection, with_damage};

/// 2025-06-15, 00:00 UTC.
const START: Millis = 1_749_945_600_000;
const MINUTE: Millis = 60_000;
const DAY: Millis = Day::LENGTH;

fn samples() -> (TempDir, Samples) {
    let folder = TempDir::new().unwrap();
    let samples = Samples::open(folder.path()).unwrap();
    (folder, samples)
}

/// For what must hold on both engines.
fn either_engine() -> (TempDir, Samples) {
    let folder = TempDir::new().unwrap();
    let samples = reopen(&folder);
    (folder, samples)
}

fn reopen(folder: &TempDir) -> Samples {
    let Some(address) = crate::testing::victoria_for(folder.path()) else {
        return Samples::open(folder.path()).unwrap();
    };
    let catalogue = Catalogue::open(&folder.path().join("db")).unwrap();
    Samples::connect(&address, &Engines::default(), catalogue).unwrap()
}

fn node(host: &str) -> Subject<'_> {
    Subject { cluster: "alpha", host, job: None }
}

fn channel(name: &str) -> Channel {
    Channel { name: name.into(), unit: "W".into(), scope: Scope::Node, id: None, part: None }
}

fn frame(host: &str, at: Millis, values: &[(&str, f64)]) -> Frame {
    let channels = values.iter().map(|(name, _)| channel(name)).collect();
    let values = values.iter().map(|(_, value)| *value).collect();
    Frame { host: host.into(), job: None, at, channels, values }
}

fn wide_frame(host: &str, at: Millis, ids: std::ops::Range<usize>) -> Frame {
    let values = ids.clone().map(|id| id as f64).collect();
    let channels = ids.map(|id| Channel { id: Some(text!("{id}")), ..channel("a") }).collect();
    Frame { host: host.into(), job: None, at, channels, values }
}

fn delivery(frames: Vec<Frame>) -> Vec<Delivery> {
    vec![Delivery { cluster: "alpha".into(), frames, ..Delivery::default() }]
}

fn read(samples: &Samples, subject: Subject, selection: &Selection) -> Vec<(String, Millis, f64)> {
    let mut all = Vec::new();
    for series in samples.read(subject, selection).unwrap() {
        let name = series.channel.name.as_str();
        all.extend(series.points.iter().map(|&(at, value)| (name.to_owned(), at, value)));
    }
    all
}

fn count(samples: &Samples, host: &str) -> usize {
    read(samples, node(host), &Selection::default()).len()
}

fn compact_all(samples: &Samples) {
    while samples.compact(START + 10 * DAY).unwrap() {}
}

fn first_day(folder: &TempDir) -> Connection {
    Connection::open(folder.path().join("2025-06-15.sqlite")).unwrap()
}

fn rows_in(day: &Connection, table: &str) -> i64 {
    day.query_row(&format!("SELECT count(*) FROM {table}"), (), |row| row.get(0)).unwrap()
}

#[test]
fn the_later_value_stands_through_any_order_of_writes_compactions_and_restarts() {
    let mut random = fastrand::Rng::with_seed(1);
    let (folder, mut samples) = either_engine();
    let subjects = [node("n1"), node("n2"), Subject { job: Some("7"), ..node("n1") }];
    let mut truth = BTreeMap::new();
    let instant = |random: &mut fastrand::Rng| START + random.i64(-8..8) * PERIOD / 4;
    for _ in 0..120 {
        let mut frames = Vec::new();
        for _ in 0..random.usize(1..5) {
            let (subject, at) = (subjects[random.usize(..3)], instant(&mut random));
            let values: Vec<_> = (0..random.usize(..4))
                .map(|_| (["a", "b", "c"][random.usize(..3)], random.f64()))
                .collect();
            truth.extend(values.iter().map(|&(name, value)| ((subject, name, at), value)));
            let job = subject.job.map(Into::into);
            frames.push(Frame { job, ..frame(subject.host, at, &values) });
        }
        samples.write(delivery(frames)).unwrap();
        match random.u8(..12) {
            0 => samples = reopen(&folder),
            1 => compact_all(&samples),
            2 | 3 => _ = samples.compact(START + PERIOD * 3 / 2).unwrap(),
            _ => {}
        }

        let (from, to) = (Some(instant(&mut random)), random.bool().then(|| instant(&mut random)));
        let names = if random.bool() { vec!["b".into()] } else { Vec::new() };
        let selection = Selection { names, from, to, ..Selection::default() };
        let subject = subjects[random.usize(..3)];
        let expected: Vec<_> = (truth.iter())
            .filter(|((of, name, _), _)| *of == subject && selection.includes(&channel(name)))
            .filter(|((.., at), _)| selection.times().contains(at))
            .map(|(&(_, name, at), &value)| (name.to_owned(), at, value))
            .collect();
        assert_eq!(read(&samples, subject, &selection), expected);
    }
}

#[test]
fn any_name_comes_back_once_its_write_has_settled_and_is_taken_literally() {
    let (_folder, samples) = either_engine();
    let odd = ["a.b", "a|b", "axb", "\"}\\", "é =\n,", "(", ".*"];
    let subject = |name| Subject { cluster: "alpha", host: name, job: Some(name) };
    let values = odd.map(|name| (name, 0.25));
    let frames =
        odd.map(|name| Frame { job: Some(name.into()), ..frame(name, START + 1, &values) });
    samples.write(delivery(frames.into())).unwrap();
    let cluster_wide = frame("", START, &[("a.b", 1e12 + 1.0)]);
    samples.write(delivery(vec![cluster_wide])).unwrap();
    settle(&samples);
    for name in odd {
        let selection = Selection { names: vec![name.into()], ..Selection::default() };
        assert_eq!(read(&samples, subject(name), &selection), [(name.into(), START + 1, 0.25)]);
        assert_eq!(count(&samples, name), 0);
    }
    assert_eq!(
        read(&samples, node(""), &Selection::default()),
        [("a.b".into(), START, 1e12 + 1.0)]
    );
    let later = Selection { from: Some(START + 2), ..Selection::default() };
    assert_eq!(read(&samples, subject("("), &later), []);
}

/// Until only the engine's final form has them.
fn settle(samples: &Samples) {
    let Some(victoria) = samples.victoria() else { return compact_all(samples) };
    victoria.settle_at_once();
}

#[test]
fn compaction_packs_nodes_together_and_returns_the_space() {
    let (folder, samples) = samples();
    let frames = |n| (0..120).map(move |i| wide_frame(&text!("n{n}"), START + i * MINUTE, 0..20));
    samples.write(delivery((0..40).flat_map(frames).collect())).unwrap();
    let some = || {
        let (nodes, all) = (["n7", "absent", "n39"].map(node), Selection::default());
        samples.read_each(nodes.into_iter(), &all).map(Result::unwrap).collect::<Vec<_>>()
    };
    let before = some();
    assert_eq!((before[1].len(), before[2][10].channel.id.as_deref()), (0, Some("10")));

    assert!(!samples.compact(START + PERIOD).unwrap(), "stragglers are waited for");
    compact_all(&samples);
    let size: u64 =
        folder.path().read_dir().unwrap().map(|f| f.unwrap().metadata().unwrap().len()).sum();
    assert!(size < 40 * 120 * 20, "{size} bytes");
    assert_eq!(some(), before);
    let day = first_day(&folder);
    assert_eq!(["frames", "layouts", "blocks"].map(|table| rows_in(&day, table)), [0, 1, 2]);
}

#[test]
fn a_refused_write_stores_nothing_and_fails_nobody_else() {
    let (_folder, samples) = samples();
    samples.write(delivery(vec![wide_frame("full", START, 0..limits::MOST_SERIES)])).unwrap();
    let samples = &samples;
    thread::scope(|scope| {
        for host in ["n1", "n2", "n3"] {
            let write =
                move |i| samples.write(delivery(vec![frame(host, START + i, &[("a", 1.0)])]));
            scope.spawn(move || (0..20).try_for_each(write).unwrap());
        }
        let frames = ["early", "full"].map(|host| frame(host, START, &[("one more", 1.0)]));
        let refusal = samples.write(delivery(frames.into())).unwrap_err();
        assert_eq!(refusal.to_string(), r#"host "full": more than 100000 series in one day"#);
    });
    assert_eq!(["n1", "n2", "n3", "early"].map(|host| count(samples, host)), [20, 20, 20, 0]);
    samples.write(delivery(vec![wide_frame("full", START + 1, 5..9)])).unwrap();
}

#[test]
fn each_limit_is_named() {
    let (_folder, samples) = either_engine();
    let (one, long) = ([("a", 1.0)], "é".repeat(128));
    let cases = [
        (vec![frame("n1", 5, &one)], "1970-01-01T00:00:00.005Z is before 1990"),
        (vec![frame("n1", Millis::MAX, &one)], "over a year ahead"),
        (vec![frame("n1", START, &[("a", f64::NAN)])], "a is NaN"),
        (vec![frame("n1", START, &[("", 1.0)])], "a metric has no name"),
        (vec![frame("n1", START, &[(&long, 1.0)])], "longer than 255 bytes"),
        (vec![frame(&long, START, &one)], "the host that begins"),
        (vec![Frame { values: Vec::new(), ..frame("n1", START, &one) }], "0 values for 1 channels"),
        ((0..101).map(|day| frame("n1", START - day * DAY, &one)).collect(), "more than 100 days"),
    ];
    for (frames, cause) in cases {
        let error = samples.write(delivery(frames)).unwrap_err();
        assert!(matches!(&error, Error::Refused(said) if said.contains(cause)), "{error}");
    }
    assert_eq!(samples.span().unwrap(), None);
}

#[test]
fn a_day_expires_whole_and_can_be_written_again() {
    let (folder, samples) = either_engine();
    let other_process = reopen(&folder);
    let days = vec![frame("n1", START, &[("old", 1.0)]), frame("n1", START + DAY, &[("new", 2.0)])];
    samples.write(delivery(days.clone())).unwrap();
    assert_eq!(samples.span().unwrap(), Some((START, START + 2 * DAY - 1)));
    let old = Selection { names: vec!["old".into()], ..Selection::default() };
    assert_eq!(samples.latest(node("n1"), &old).unwrap(), Some(START));
    assert_eq!(samples.latest(node("n1"), &Selection::default()).unwrap(), Some(START + DAY));

    other_process.expire(START + DAY - 1).unwrap();
    other_process.expire_untouched(START + DAY).unwrap();
    assert_eq!(count(&other_process, "n1"), 2);
    other_process.expire(START + DAY).unwrap();
    assert_eq!((count(&samples, "n1"), samples.latest(node("n1"), &old).unwrap()), (1, None));
    samples.write(delivery(days)).unwrap();
    drop(samples);
    assert_eq!(count(&other_process, "n1"), 2);
}

#[test]
fn damage_costs_only_its_block_or_day() {
    let (folder, samples) = samples();
    let frames = [0, PERIOD, DAY, 2 * DAY].map(|at| frame("n1", START + at, &[("a", 1.0)]));
    samples.write(delivery(frames.into())).unwrap();
    compact_all(&samples);
    first_day(&folder).execute("UPDATE blocks SET series = x'00' WHERE id = 1", ()).unwrap();
    fs::write(folder.path().join("2025-06-16.sqlite"), [7; 5000]).unwrap();
    let left = read(&samples, node("n1"), &Selection::default());
    assert_eq!(left, [PERIOD, 2 * DAY].map(|at| ("a".to_owned(), START + at, 1.0)));
}

#[test]
fn a_damaged_row_costs_only_itself_and_enters_no_block() {
    let (folder, samples) = samples();
    let frames = [0, 1, 2, 3].map(|at| frame("n1", START + at, &[("a", 1.0)]));
    samples.write(delivery(frames.into())).unwrap();
    let damage = "UPDATE frames SET numbers = x'000000000000f03e' WHERE id = 1;
                  UPDATE frames SET at = at + 8 WHERE id = 2;
                  UPDATE frames SET layout = 'x' WHERE id = 4";
    first_day(&folder).execute_batch(damage).unwrap();
    let verify = || verify_day(&first_day(&folder), folder.path()).unwrap();
    assert!(with_damage(verify).1.is_some());
    assert!(with_damage(|| count(&samples, "n1")).1.unwrap().contains("2025-06-15.sqlite"));
    for _ in ["as rows", "as a block"] {
        let left = read(&samples, node("n1"), &Selection::default());
        assert_eq!(left, [("a".to_owned(), START + 2, 1.0)]);
        compact_all(&samples);
    }
    assert_eq!(rows_in(&first_day(&folder), "frames"), 0);
}

#[test]
fn a_write_mends_its_damaged_layout_and_so_the_rows_before_it() {
    let (folder, samples) = samples();
    let write = |at| samples.write(delivery(vec![frame("n1", at, &[("a", 1.0)])])).unwrap();
    let is_damaged =
        || with_damage(|| verify_day(&first_day(&folder), folder.path()).unwrap()).1.is_some();
    write(START);
    first_day(&folder).execute_batch("UPDATE layouts SET channels = substr(channels, 2)").unwrap();
    assert_eq!((is_damaged(), count(&samples, "n1")), (true, 0));
    write(START + 1);
    assert_eq!((is_damaged(), count(&samples, "n1")), (false, 2));
}

#[test]
fn a_small_day_shrinks_once_nobody_has_it_open_and_still_takes_writes() {
    let (folder, samples) = samples();
    let write = |at| samples.write(delivery(vec![frame("n1", at, &[("a", 1.0)])])).unwrap();
    let size = || folder.path().join("2025-06-15.sqlite").metadata().unwrap().len();
    write(START);
    let reader = first_day(&folder);
    assert_eq!(rows_in(&reader, "frames"), 1);
    compact_all(&samples);
    assert_eq!(rows_in(&reader, "blocks"), 1);
    drop(reader);
    assert!(size() > 60_000, "{} bytes", size());

    for written in 2..4 {
        write(START + written as Millis);
        compact_all(&samples);
        assert!(size() < 20_000, "{} bytes", size());
        assert_eq!(count(&samples, "n1"), written);
    }
    let mode = first_day(&folder).pragma_query_value(None, "journal_mode", |row| row.get(0));
    assert_eq!(mode, Ok("wal".to_owned()));
}

#[test]
fn a_day_of_a_later_version_is_refused() {
    let (folder, samples) = samples();
    first_day(&folder).pragma_update(None, "user_version", 2).unwrap();
    let error = samples.read(node("n1"), &Selection::default()).unwrap_err();
    assert!(matches!(error, Error::TooNew { found: 2, .. }), "{error}");
}

#[test]
fn the_latest_snapshot_stands_whatever_the_order_of_arrival() {
    let (_folder, samples) = either_engine();
    let hwthreads = vec![Hwthread { id: 1, core: 0, socket: 0 }];
    let node = |host: &str, at| NodeSnapshot { host: host.into(), at, ..NodeSnapshot::default() };
    let job = |host: &str, since, at| JobSnapshot {
        host: host.into(),
        job: "7".into(),
        since,
        at,
        ..JobSnapshot::default()
    };
    let latest = NodeSnapshot { hwthreads, ..node("n1", START + 9) };
    let mut nodes = vec![latest.clone(), node("n1", START + 5), node("n1", START - 1)];
    nodes.extend([node("n2", START - 1), node("gone", START - DAY - 1)]);
    let runs =
        [job("n1", 1, START + 9), job("n1", START + 50, START + 99), job("n2", 1, START - 1)];
    let jobs = [&runs[..], &[job("n1", 1, START + 5), job("n1", 1, START - 1)]].concat();
    let cluster = "alpha".into();
    samples.write(vec![Delivery { cluster, nodes, jobs, frames: Vec::new() }]).unwrap();

    let nodes = samples.node_snapshots("alpha", START).unwrap();
    assert_eq!(nodes, [node("n1", START + 9), node("n2", START - 1)]);
    assert_eq!(samples.node_snapshot("alpha", "n1", START).unwrap(), Some(latest));
    assert_eq!(samples.node_snapshot("beta", "n1", START).unwrap(), None);
    let first_run = samples.job_snapshots("alpha", "7", START - 10, START + 8).unwrap();
    assert_eq!(first_run, [runs[0].clone(), runs[2].clone()]);
}
