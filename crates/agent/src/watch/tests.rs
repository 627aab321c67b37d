use std::fs;
use std::process::Command;

use jobgauge_model::{Bytes, Seconds, Tracking};

use super::surveyor::Surveyor;
use super::testing::{FakeNode, Process, Sample, eventually};
use super::{Settings, Stop};

const CGROUP: &str = "sys/fs/cgroup/system.slice/slurmstepd.scope/job_7";

/// The agent is running, and job 7 has just begun.
fn node_with_job() -> (FakeNode, Process) {
    let mut node = FakeNode::new();
    node.sample();
    let script = node.process(11, 10);
    node.put_all([node.daemon(10, "slurmstepd", "slurmstepd: [7.batch]"), script.clone()]);
    (node, script)
}

fn busy(node: &mut FakeNode) -> Option<f64> {
    node.sample().value("7", "cpu_busy")
}

#[test]
fn a_nodes_counter_that_falls_leaves_a_gap() {
    let mut node = FakeNode::new();
    node.write("sys/class/net/eth0/device", "");
    let mut sample = |ticks: u64, bytes: u64| {
        let cpu = |name, ticks| format!("{name} {ticks} 0 0 0 0 0 0\n");
        node.write("proc/stat", &[cpu("cpu ", ticks), cpu("cpu0", ticks), cpu("cpu1", 0)].concat());
        node.write("proc/net/dev", &format!("eth0: {bytes} 0 0 0 0 0 0 0 5 0\n"));
        let sample = node.sample();
        ["cpu_busy", "net_receive", "net_send"].map(|name| sample.value("", name))
    };
    assert_eq!(sample(5000, 9000), [None; 3]);
    assert_eq!(sample(5333, 10_000), [Some(0.33), Some(100.0), Some(0.0)]);
    assert_eq!(sample(10, 20), [None, None, Some(0.0)]);
    assert_eq!(sample(1010, 50), [Some(1.0), Some(3.0), Some(0.0)]);
}

#[test]
fn a_new_job_has_rates_at_its_first_sample() {
    let (mut node, script) = node_with_job();
    node.put(&Process { cpu: 10, mib: 200, ..script });
    let sample = node.sample();
    let values =
        ["cpu_busy", "cpu_load", "threads", "mem_used"].map(|name| sample.value("7", name));
    assert_eq!(values, [2.0, 1.0, 1.0, f64::from(200 << 20)].map(Some));
    assert_eq!(sample.job("7").processes[0].busy_cores, Some(2.0));
}

#[test]
fn a_restarted_agent_carries_on_without_a_spike() {
    let (mut node, script) = node_with_job();
    node.sample();
    node.restart_agent();
    node.put(&Process { cpu: 5000, reaped: 1000, ..script.clone() });
    assert_eq!(busy(&mut node), None);
    node.put(&Process { cpu: 5010, reaped: 1000, ..script });
    let sample = node.sample();
    assert_eq!(sample.value("7", "cpu_busy"), Some(1.0));
    assert_eq!(sample.job("7").user_cpu, Some(Seconds(6010.0)));
}

#[test]
fn ended_children_and_steps_are_counted_once_and_stay_listed() {
    let (mut node, script) = node_with_job();
    node.put_all([
        Process { cpu: 5, ..node.process(12, 11) },
        node.daemon(20, "slurmstepd", "slurmstepd: [7.0]"),
        Process { cpu: 5, name: "rank", ..node.process(21, 20) },
        Process { name: "sleep", ..node.process(22, 21) },
    ]);
    assert_eq!(busy(&mut node), Some(2.0));
    [12, 20, 21, 22].into_iter().for_each(|pid| node.end(pid));
    node.put(&Process { reaped: 15, ..script });
    assert_eq!([busy(&mut node), busy(&mut node)], [Some(1.0), Some(0.0)]);

    let job = node.sample().job("7").clone();
    let listed: Vec<_> = job.processes.iter().map(|process| (process.pid, process.state)).collect();
    assert_eq!(listed, [(12, None), (21, None), (11, Some('R'))]);
    assert_eq!(job.user_cpu, Some(Seconds(20.0)));
}

#[test]
fn an_old_process_that_joins_late_is_no_spike() {
    let (mut node, _) = node_with_job();
    node.put(&Process { started: 5, cpu: 900, ..node.process(12, 1) });
    node.sample();
    node.write(&format!("{CGROUP}/cgroup.procs"), "11\n12\n");
    assert_eq!([busy(&mut node), busy(&mut node)], [None, Some(0.0)]);
}

#[test]
fn a_requeued_job_starts_afresh_without_what_its_first_run_left() {
    let (mut node, _) = node_with_job();
    node.put(&Process { cpu: 4, ..node.process(12, 11) });
    let first = node.sample();
    [10, 11].into_iter().for_each(|pid| node.end(pid));
    node.put_all([node.daemon(30, "slurmstepd", "slurmstepd: [7.batch]"), node.process(31, 30)]);
    let second = node.sample();
    assert_eq!((second.jobs(), second.job("7").user_cpu), ("7: 31".into(), Some(Seconds(0.0))));
    assert!(second.job("7").since > first.job("7").since);
}

#[test]
fn on_another_node_the_totals_outlast_a_pause_between_steps() {
    let mut node = FakeNode::new();
    node.sample();
    for pid in [20, 30] {
        node.put(&node.daemon(pid, "slurmstepd", "slurmstepd: [7.0]"));
        node.put(&Process { cpu: 5, ..node.process(pid + 1, pid) });
        assert_eq!(node.sample().job("7").user_cpu, Some(Seconds(f64::from(pid - 10) / 2.0)));
        [pid, pid + 1].into_iter().for_each(|pid| node.end(pid));
        assert_eq!(node.sample().jobs(), "");
    }
}

#[test]
fn a_cgroups_figures_come_before_those_of_its_processes() {
    let (mut node, script) = node_with_job();
    node.put(&Process { mib: 9, ..script });
    let files = |node: &FakeNode, seconds: u64| {
        let us = seconds * 1_000_000;
        for (name, text) in [
            ("step_batch/user/task_0/cgroup.procs", "11\n".into()),
            ("cpu.stat", format!("usage_usec {us}\nsystem_usec {}\n", us / 4)),
            ("cpu.pressure", format!("some avg10=0.00 total={}\n", us / 8)),
            ("memory.stat", "anon 4000\nfile 90000\nshmem 96\n".into()),
            ("memory.max", "8192\n".into()),
            ("memory.events", "oom_kill 1\n".into()),
            ("cpuset.cpus.effective", "1,41\n".into()),
        ] {
            node.write(&format!("{CGROUP}/{name}"), &text);
        }
    };
    files(&node, 20);
    assert_eq!(busy(&mut node), Some(4.0));
    files(&node, 60);
    let sample = node.sample();
    let names = ["cpu_busy", "cpu_system", "cpu_pressure", "mem_used"];
    assert_eq!(names.map(|name| sample.value("7", name)), [4.0, 1.0, 0.5, 4096.0].map(Some));

    fs::remove_dir_all(node.path(CGROUP)).unwrap();
    let last = node.sample();
    let job = last.job("7");
    assert_eq!((last.value("7", "cpu_busy"), job.user_cpu), (None, Some(Seconds(45.0))));
    assert_eq!(
        (job.tracking, job.mem_limit, job.oom_kills),
        (Tracking::Cgroup, Some(Bytes(8192)), Some(1))
    );
    assert_eq!(sample.job("7").hwthreads, Some(vec![1, 41]));
}

#[test]
fn a_process_that_does_not_answer_for_a_while_is_not_counted_again() {
    let (mut node, script) = node_with_job();
    let script = Process { cpu: 5, ..script };
    node.put(&script);
    node.sample();
    fs::remove_file(node.path("proc/11/stat")).unwrap();
    node.sample();
    node.sample();
    node.put(&script);
    assert_eq!(node.sample().job("7").user_cpu, Some(Seconds(5.0)));
}

#[test]
fn hung_files_cost_only_themselves_and_a_few_threads() {
    let (node, _) = node_with_job();
    node.write("proc/loadavg", "1.50 1 1 1/1 1\n");
    let mut pipes = vec![node.path("proc/meminfo")];
    for pid in 20..40 {
        node.put(&node.process(pid, 1));
        pipes.push(node.path(&format!("proc/{pid}/environ")));
        fs::remove_file(pipes.last().unwrap()).unwrap();
    }
    assert!(Command::new("mkfifo").args(&pipes).status().unwrap().success());
    let settings = Settings { root: node.path(""), ..Settings::default() };
    let mut surveyor = Surveyor::new(&settings, &Stop::default());
    let mut sample = || Sample(surveyor.sample(0, None).unwrap());
    let hung = |sample: &Sample| -> Vec<_> {
        let hung = sample.0.nodes[0].problems.iter().filter(|it| it.problem.contains("not answer"));
        hung.map(|problem| problem.source.to_string()).collect()
    };

    // On a busy machine a sound read can be taken for hung, until the next sample.
    eventually(|| {
        let sample = sample();
        (sample.value("", "cpu_load"), sample.jobs(), hung(&sample).len())
            == (Some(1.5), "7: 11".into(), 5)
    });
    assert!(hung(&sample()).contains(&"/proc/meminfo".into()));

    let pipe = fs::File::create(&pipes[0]).unwrap();
    fs::remove_file(&pipes[0]).unwrap();
    node.write("proc/meminfo", "MemTotal: 3 kB\nMemAvailable: 2 kB\n");
    drop(pipe);
    eventually(|| sample().value("", "mem_used") == Some(1024.0));
}
