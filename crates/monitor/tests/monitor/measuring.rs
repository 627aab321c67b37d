//! What the nodes' samples add to a verdict.

use jobgauge_model::{Describes, MemKind, MemLimit, Source};

use super::*;

const END: i64 = 2 * HOUR;

#[test]
fn jobs_that_share_a_node_get_their_own_series_and_verdicts() {
    let site = Site::new();
    site.send(END, agent("n1", 1..=120, 8.8, &[("1", 7.8), ("2", 1.0)]));
    site.poll(END, &[completed("1", "n1"), completed("2", "n1.example.org")]);
    assert_eq!((site.rules("1"), site.rules("2")), (vec![], vec!["idle-cores"]));
    let run = site.run("2");
    assert_eq!((run.verdict.efficiency.cpu, run.verdict.efficiency.mem), (Some(0.125), Some(0.75)));
    assert_eq!(run.evidence.job.used.source, Some(Source::Agent));
    assert!(
        run.has_archive
            && run.sparks.iter().any(|spark| spark.metric == Metric::CpuBusy && spark.mean == 1.0)
    );
    let [own] = &site.tracks("2", &Metric::CpuBusy, Scope::Node)[..] else { panic!() };
    assert_eq!((own.describes, &own.values), (Describes::Job, &vec![Some(1.0); 120]));
    assert_eq!(site.tracks("2", &Metric::NetSend, Scope::Node)[0].describes, Describes::SharedNode);
}

#[test]
fn a_bound_job_sees_only_its_own_cores() {
    let site = Site::new();
    let mut delivery = agent("n1", 1..=120, 8.0, &[("1", 7.8)]);
    delivery.jobs[0].hwthreads = Some(vec![1, 3]);
    site.send(END, delivery);
    site.poll(END, &[completed("1", "n1")]);
    for (scope, id) in [(Scope::Core, "1"), (Scope::Socket, "0")] {
        let [track] = &site.tracks("1", &Metric::CpuBusy, scope)[..] else { panic!() };
        assert_eq!((track.channel.id.as_deref(), track.describes), (Some(id), Describes::Job));
        assert_eq!(track.values[0], Some(0.5));
    }
}

#[test]
fn a_quiet_node_with_no_process_of_the_job_was_idle() {
    let site = Site::new();
    site.send(END, agent("n1", 1..=120, 8.0, &[("1", 7.9)]));
    site.send(END, agent("n2", 1..=120, 0.02, &[]));
    site.poll(END, &[completed("1", "n[1-2]")]);
    let finding = site.run("1").verdict.findings.remove(0);
    assert_eq!(finding.summary, "n2 did nothing");
    assert_eq!(finding.place.unwrap().hosts, ["n2"]);
}

#[test]
fn a_node_that_was_busy_with_unknown_work_or_not_watched_is_not_called_idle() {
    for second in [Some(agent("n2", 1..=120, 8.0, &[])), None] {
        let site = Site::new();
        site.send(END, agent("n1", 1..=120, 8.0, &[("1", 7.9)]));
        second.into_iter().for_each(|delivery| site.send(END, delivery));
        site.poll(END, &[completed("1", "n[1-2]")]);
        assert_eq!((site.rules("1"), site.run("1").verdict.efficiency.cpu), (vec![], None));
    }
}

#[test]
fn a_node_whose_agent_dies_is_not_called_idle() {
    let site = Site::new();
    site.send(END, agent("n1", 1..=120, 8.0, &[("1", 7.9)]));
    site.send(END, agent("n2", 1..=40, 8.0, &[("1", 7.9)]));
    let mut job = completed("1", "n[1-2]");
    (job.used.cpu, job.used.nodes_launched) = (job.elapsed.map(|ran| ran * 7.9), Some(1));
    site.poll(END, &[job]);
    assert_eq!((site.rules("1"), site.run("1").verdict.efficiency.cpu), (vec![], None));
}

#[test]
fn memory_that_accounting_missed_is_a_floor_while_a_node_is_unseen() {
    for second in [Some(agent("n2", 1..=40, 8.0, &[("1", 7.9)])), None] {
        let site = Site::new();
        site.send(END, agent("n1", 1..=120, 8.0, &[("1", 7.9)]));
        let seen = Bytes::GIB.times(if second.is_some() { 12_u32 } else { 6 });
        second.into_iter().for_each(|delivery| site.send(END, delivery));
        let mut job = completed("1", "n[1-2]");
        job.used.mem_peak = Some(Bytes::GIB);
        site.poll(END, &[job]);
        let used = site.run("1").evidence.job.used;
        assert_eq!((used.mem_peak, used.mem_peak_is_floor), (Some(seen), true));
    }
}

#[test]
fn the_time_after_a_step_has_left_a_node_counts_as_idle_but_an_outage_does_not() {
    for (rest, busy) in [(Some(agent("n1", 81..=120, 0.0, &[])), 5.42), (None, 8.0)] {
        let site = Site::new();
        site.send(END, agent("n1", 1..=80, 8.0, &[("1", 8.0)]));
        rest.into_iter().for_each(|delivery| site.send(END, delivery));
        site.poll(END, &[completed("1", "n1")]);
        let job = site.run("1").evidence.job;
        assert!((job.busy_cores().unwrap() - busy).abs() < 0.01, "{:?}", job.busy_cores());
        assert_eq!(job.used.mem_peak_is_floor, busy == 8.0);
    }
}

#[test]
fn accounting_stands_unless_it_lost_cpu_time() {
    for (recorded, expected) in [(7.5, 7.5), (0.01, 7.0)] {
        let site = Site::new();
        site.send(END, agent("n1", 1..=120, 8.0, &[("1", 7.0)]));
        let mut job = completed("1", "n1");
        job.used.cpu = job.elapsed.map(|ran| ran * recorded);
        site.poll(END, &[job]);
        assert_eq!(site.run("1").evidence.job.busy_cores(), Some(expected));
    }
}

#[test]
fn measured_memory_replaces_cache_but_not_a_higher_peak_or_an_enforced_address_space() {
    let cases = [
        (MemKind::WithCache, MemLimit::Resident, 6),
        (MemKind::Resident, MemLimit::Resident, 8),
        (MemKind::Virtual, MemLimit::Advisory, 6),
        (MemKind::Virtual, MemLimit::Virtual, 8),
    ];
    for (kind, limit, gib) in cases {
        let site = Site::new();
        site.send(END, agent("n1", 1..=120, 8.0, &[("1", 8.0)]));
        let mut job = completed("1", "n1");
        (job.used.mem_peak, job.used.mem_kind, job.request.mem_limit) =
            (job.allocated.mem, kind, limit);
        site.poll(END, &[job]);
        assert_eq!(site.run("1").verdict.efficiency.mem, Some(f64::from(gib) / 8.0), "{kind:?}");
    }
}

#[test]
fn a_kill_that_the_kernel_counted_is_the_cause_of_death() {
    let site = Site::new();
    let mut delivery = agent("n1", 1..=120, 8.0, &[("1", 8.0)]);
    delivery.jobs[0].oom_kills = Some(1);
    site.send(END, delivery);
    site.poll(END, &[Job { state: State::Failed, ..completed("1", "n1") }]);
    assert_eq!(site.rules("1"), ["out-of-memory"]);
}

#[test]
fn a_job_has_its_own_gpus_and_energy_and_not_its_nodes() {
    let of_gpu = |metric, id: u32| Channel::of(&metric, Scope::Accelerator, Some(text!("{id}")));
    let gpu =
        |id, busy| [(of_gpu(Metric::GpuBusy, id), busy), (of_gpu(Metric::GpuPower, id), 100.0)];
    let (site, mut delivery) = (Site::new(), agent("n1", 1..=120, 8.0, &[("1", 7.8)]));
    for frame in &mut delivery.frames {
        let (watts, others) =
            if frame.job.is_some() { (50.0, None) } else { (400.0, Some(gpu(2, 0.0))) };
        let power = (Channel::of(&Metric::Power, Scope::Node, None), watts);
        let added = [gpu(0, 1.0), gpu(1, 0.0)].into_iter().chain(others).flatten().chain([power]);
        let all = frame.channels.iter().cloned().zip(frame.values.clone()).chain(added);
        let (channels, values): (Vec<_>, _) = all.unzip();
        (frame.channels, frame.values) = (channels.into(), values);
    }
    site.send(END, delivery);
    let mut job = completed("1", "n1");
    job.allocated.gpus = Some(2);
    site.poll(END, &[job]);

    let Run { verdict, evidence, .. } = site.run("1");
    assert_eq!(site.rules("1"), ["idle-gpu"]);
    assert_eq!(verdict.findings[0].summary, "1 of 2 GPUs did nothing: GPU 1 on n1");
    assert_eq!(verdict.efficiency.gpu, Some(0.5));
    assert_eq!(evidence.job.used.energy_joules, Some(250.0 * END as f64));
}
