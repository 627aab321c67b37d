use jobgauge_model::{Bytes, Channel, Delivery, Frame, Metric, Scope};

use super::*;

const GIB: f64 = (1_u64 << 30) as f64;

/// Three hours old, with one core, 16 GiB and a day to run. `at` gives each minute's busy cores
/// and GiB.
fn started(site: &Site, user: &str, id: &str, at: fn(f64) -> [f64; 2]) -> Job {
    let start = this_second() - HOUR * 3;
    let mut job = Job { state: State::Running, end: None, ..wasteful(user, id, start + HOUR * 10) };
    (job.elapsed, job.used.cpu) = (Some(Seconds::HOUR * 3.0), None);
    (job.allocated.cpus, job.allocated.mem) = (Some(1), Some(Bytes(16 << 30)));
    job.allocated.time_limit = Some(Seconds::DAY);
    let frame = |minute: i32| {
        let [cores, gib] = at(minute.into());
        Frame {
            host: "n1".into(),
            job: Some(id.into()),
            at: start.as_millisecond() + i64::from(minute) * 60_000,
            channels: [Metric::CpuBusy, Metric::MemUsed]
                .iter()
                .map(|it| Channel::of(it, Scope::Node, None))
                .collect(),
            values: vec![cores, gib * GIB],
        }
    };
    let delivery = Delivery {
        cluster: "alpha".into(),
        frames: (1..=180).map(frame).collect(),
        ..Delivery::default()
    };
    monitor(site).ingest(vec![delivery], Timestamp::now()).unwrap();
    job
}

#[test]
fn a_stall_and_a_deadly_leak_are_told_once_and_those_that_need_no_action_never() {
    let mut site = mailing_site("[notify.running]\ncool_down = '0s'\nexempt_users = ['eve']");
    let stalls = |minute| [f64::from(minute < 60.0), 1.0];
    let jobs = vec![
        started(&site, "ann", "1", stalls),
        started(&site, "ann", "2", stalls),
        started(&site, "bob", "3", |minute| [1.0, 1.0 + minute / 20.0]),
        started(&site, "cyd", "4", |minute| [f64::from(!(30.0..140.0).contains(&minute)), 1.0]),
        started(&site, "eve", "5", stalls),
    ];
    let mut ends_first = started(&site, "dan", "6", |minute| [1.0, 1.0 + minute / 20.0]);
    ends_first.allocated.time_limit = Some(Seconds::HOUR * 4.0);
    record(&site, [jobs, vec![ends_first]].concat());
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    let [ann, bob] = &await_messages(&staff, "state=sent", 2)[..] else { panic!() };
    assert!(ids_in(ann) == ["1", "2"] && says(ann, "done nothing for the last"), "{ann}");
    assert!(ids_in(bob) == ["3"] && says(bob, "will reach the limit of 16 GiB"), "{bob}");
    assert_eq!(staff.get("/api/v1/jobs?rule=stalled,memory-leak").json()["total"], 6);

    site.stop();
    record(&site, vec![started(&site, "zoe", "7", stalls)]);
    site.start(&[]);
    await_messages(&staff, "user=zoe", 1);
    assert_eq!(outbox(&staff, "").len(), 3);
}
