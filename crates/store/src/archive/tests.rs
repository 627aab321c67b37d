use jobgauge_model::{Channel, Describes, Metric, Scope};
use tempfile::TempDir;

use super::*;

fn archives() -> (TempDir, Archives) {
    let folder = TempDir::new().unwrap();
    let archives = match crate::testing::bucket_for(folder.path()) {
        Some(address) => Archives::connect(&address),
        None => Archives::open(folder.path()),
    };
    (folder, archives.unwrap())
}

fn job(id: &str) -> Job {
    Job { id: id.into(), cluster: Some("alpha".into()), ..Job::default() }
}

fn track(host: &str, metric: Metric, scope: Scope, values: &[Option<f64>]) -> Track {
    let channel = Channel::of(&metric, scope, (scope != Scope::Node).then(|| "3".into()));
    let describes = if host == "n2" { Describes::SharedNode } else { Describes::Job };
    Track { host: host.into(), channel, describes, start: 1000, step: 500, values: values.into() }
}

fn series() -> JobSeries {
    let tracks = vec![
        track("n1", Metric::CpuBusy, Scope::Node, &[Some(0.1), None, None, Some(-2.5), None]),
        track("n2", Metric::CpuBusy, Scope::Node, &[None, Some(1.0 / 3.0)]),
        track("n1", Metric::CpuBusy, Scope::Core, &[Some(1.0), Some(0.5)]),
        track("n1", Metric::MemUsed, Scope::Node, &[Some(1e12), Some(3.0), Some(4.0)]),
    ];
    JobSeries { tracks, snapshots: vec![JobSnapshot { at: 7, ..JobSnapshot::default() }] }
}

#[test]
fn an_object_comes_back_with_its_gaps_until_it_is_replaced_or_removed() {
    let (_folder, archives) = archives();
    let (job, all) = (job("../../4711[3]\0"), Selection::default());
    assert_eq!(archives.get(&job, &all).unwrap(), None);
    for series in [series(), JobSeries::default()] {
        archives.put(&job, &series).unwrap();
        assert_eq!(archives.get(&job, &all).unwrap(), Some(series));
    }
    archives.remove(&job).unwrap();
    archives.remove(&job).unwrap();
    assert_eq!(archives.get(&job, &all).unwrap(), None);
}

#[test]
fn a_read_selects_by_name_scope_and_time() {
    let (_folder, archives) = archives();
    archives.put(&job("1"), &series()).unwrap();
    let (names, scopes) = (vec!["cpu_busy".into()], vec![Scope::Node]);
    let selection = Selection { names, scopes, from: Some(2000), to: Some(2500) };
    let tracks = archives.get(&job("1"), &selection).unwrap().unwrap().tracks;
    let values = vec![None, Some(-2.5)];
    assert_eq!(tracks, [Track { start: 2000, values, ..series().tracks[0].clone() }]);
}

#[test]
fn damage_anywhere_never_yields_a_wrong_value() {
    let (_folder, archives) = archives();
    let (job, whole) = (job("1"), series());
    let bytes = pack::pack(whole.tracks.iter().map(Grid::column), &whole.snapshots).unwrap();
    let read = |damaged: &[u8]| {
        archives.put_bytes(&name_of(&job), damaged).unwrap();
        archives.get(&job, &Selection::default()).ok().flatten().unwrap_or_default().tracks
    };
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        for tracks in [read(&flipped), read(&bytes[..at])] {
            assert!(tracks.iter().all(|track| whole.tracks.contains(track)), "byte {at}");
        }
    }
    assert_eq!(read(&bytes[..bytes.len() - 1]), whole.tracks[..3], "only the last metric is lost");
}

#[test]
fn an_object_of_an_unknown_version_is_reported_and_left_out() {
    let (_folder, archives) = archives();
    archives.put_bytes(&name_of(&job("1")), b"jgpk\x02\0\0\0\0\0\0\0").unwrap();
    let (read, damage) = crate::with_damage(|| archives.get(&job("1"), &Selection::default()));
    assert_eq!(read.unwrap(), None);
    assert!(damage.unwrap().contains(".series"));
}
