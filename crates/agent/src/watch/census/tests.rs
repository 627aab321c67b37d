use crate::watch::testing::{BOB, FakeNode, Process};

#[test]
fn slurms_steps_are_one_job_and_its_daemons_are_none_of_it() {
    let mut node = FakeNode::new();
    node.put_all([
        node.daemon(10, "slurmstepd", "slurmstepd: [7.batch]"),
        node.process(11, 10),
        node.process(12, 11),
        Process { session: 9, ..node.process(13, 1) },
        node.daemon(20, "slurmstepd", "slurmstepd: [7.0]"),
        node.process(21, 20),
        node.daemon(30, "slurmstepd", "slurmstepd: [7.extern]"),
        Process { name: "sleep", user: 0, session: 29, ..node.process(31, 30) },
        node.daemon(40, "slurmstepd", "slurmstepd: [8.batch]"),
        Process { user: BOB, ..node.process(41, 40) },
        node.process(50, 1),
    ]);
    assert_eq!(node.sample().jobs(), "7: 11 12 13 21, 8: 41");
}

#[test]
fn nobody_can_talk_their_way_into_anothers_job() {
    let mut node = FakeNode::new();
    node.put_all([
        node.daemon(10, "slurmstepd", "slurmstepd: [7.batch]"),
        node.process(11, 10),
        Process { environment: "SLURM_JOB_ID=7", ..node.process(12, 1) },
        Process { user: BOB, ..node.daemon(20, "slurmstepd", "slurmstepd: [7.0]") },
        Process { user: BOB, ..node.process(21, 20) },
        Process { user: BOB, environment: "SLURM_JOB_ID=7", ..node.process(22, 1) },
        Process { environment: "SLURM_JOB_ID=9", ..node.process(23, 1) },
    ]);
    assert_eq!(node.sample().jobs(), "7: 11 12");
}

#[test]
fn a_session_that_somebody_else_leads_is_no_steps() {
    let mut node = FakeNode::new();
    node.put_all([
        Process { session: 9, ..node.process(9, 1) },
        node.daemon(10, "slurmstepd", "slurmstepd: [7.0]"),
        node.process(11, 10),
    ]);
    assert_eq!(node.sample().jobs(), "7: 11");
}

#[test]
fn a_daemons_child_is_the_jobs_once_it_runs_the_program() {
    let mut node = FakeNode::new();
    let child = Process { parent: 10, ..node.daemon(11, "slurmstepd", "slurmstepd: [7.0]") };
    node.put_all([node.daemon(10, "slurmstepd", "/usr/sbin/slurmstepd"), child.clone()]);
    assert_eq!(node.sample().jobs(), "");
    node.write("proc/10/cmdline", "slurmstepd: [7.0]\0\0\0");
    node.put(&Process { name: "md", ..child });
    assert_eq!(node.sample().jobs(), "7: 11");
}

#[test]
fn grid_engine_is_told_by_its_shepherds_folder_and_its_group() {
    let mut node = FakeNode::new();
    node.put_all([
        node.daemon(10, "sge_shepherd", ""),
        node.process(11, 10),
        Process { group: 65400, ..node.process(12, 1) },
        Process { group: 65400, started: 5, ..node.process(13, 1) },
        node.daemon(20, "sge_shepherd", ""),
        node.process(21, 20),
        node.daemon(30, "sge_shepherd", ""),
        Process { environment: "JOB_ID=9 SGE_TASK_ID=undefined", ..node.process(31, 30) },
    ]);
    node.work_in(10, "spool/active_jobs/7.3");
    node.write("spool/active_jobs/7.3/addgrpid", "65400\n");
    node.work_in(20, "spool/active_jobs/8.1/1.n1");
    assert_eq!(node.sample().jobs(), "7.3: 11 12, 8.1: 21, 9.1: 31");
}

#[test]
fn pbs_is_told_by_the_tasks_of_its_mom_and_their_sessions() {
    let mut node = FakeNode::new();
    let task = |pid, environment| Process { environment, session: pid, ..node.process(pid, 10) };
    node.put_all([
        node.daemon(10, "pbs_mom", ""),
        task(11, "PBS_JOBID=7[2].head.example.org"),
        Process { session: 11, ..node.process(12, 1) },
        Process { user: BOB, ..task(20, "PBS_JOBID=7[2].head.example.org") },
        Process { user: 0, ..task(30, "PBS_JOBID=8.head") },
        Process { user: BOB, ..task(31, "PBS_JOBID=8.head") },
    ]);
    assert_eq!(node.sample().jobs(), "7[2]: 11 12, 8: 31");
}

#[test]
fn a_claim_takes_a_tree_until_its_root_ends() {
    let mut node = FakeNode::new();
    let old = |pid, parent| Process { started: 5, ..node.process(pid, parent) };
    node.put_all([old(10, 1), old(11, 10), old(12, 11)]);
    assert_eq!(node.sample().jobs(), "");
    node.claims.insert(11, "demo".into());
    assert_eq!(node.sample().jobs(), "demo: 11 12");
    node.end(11);
    assert_eq!(node.sample().jobs(), "");
}

#[test]
fn every_layout_of_cgroups_is_found() {
    for (folder, id) in [
        ("cpu,cpuacct/slurm/uid_1001/job_7/step_0/task_0", "7"),
        ("freezer/slurm_n1/uid_1001/job_7/step_batch", "7"),
        ("system.slice/slurmstepd.scope/job_7/step_0/user/task_0", "7"),
        ("hpc.slice/hpc-batch.slice/n1_slurmstepd.scope/job_7/step_extern/user/task_special", "7"),
        ("memory/pbs_jobs.service/jobid/7.head", "7"),
        ("memory/site.service/jobid/7[2].head.example.org", "7[2]"),
        (r"cpuacct/pbspro.slice/pbspro-7\x5b2\x5d.head\x2d1.slice", "7[2]"),
        ("cpuset/torque/7-2.head", "7-2"),
        ("ocs6444.slice/ocs6444-jobs.slice/ocs6444.7.scope", "7.1"),
        ("ocs6444.slice/ocs6444-jobs.slice/ocs6444.7.2.scope", "7.2"),
        (
            "cpuacct/ocs6444.slice/ocs6444-jobs.slice/ocs6444-jobs-7.slice/ocs6444.7.1.n1.scope",
            "7.1",
        ),
    ] {
        let mut node = FakeNode::new();
        node.put_all([node.process(11, 1), node.process(12, 1)]);
        node.write(&format!("sys/fs/cgroup/{folder}/cgroup.procs"), "11\n");
        assert_eq!(node.sample().jobs(), format!("{id}: 11"), "{folder}");
    }
}

#[test]
fn cgroups_that_only_look_like_a_jobs_are_not() {
    for folder in [
        "user.slice/user-1002.slice/slurmstepd.scope/job_7",
        "system.slice/slurmstepd.scope/system",
        "system.slice/system-7.slice",
        "memory/slurm/uid_1001/job_7x",
        "memory/slurmd/uid_1001/job_7",
        "memory/pbs_jobs.service/jobid/7.head.orphan",
        "ocs6444.slice/ocs6444-shepherds.scope",
    ] {
        let mut node = FakeNode::new();
        node.put(&node.process(11, 1));
        node.write(&format!("sys/fs/cgroup/{folder}/cgroup.procs"), "11\n");
        assert_eq!(node.sample().jobs(), "", "{folder}");
    }
}

#[test]
fn a_sluid_is_named_by_the_daemon_in_it() {
    let mut node = FakeNode::new();
    node.put_all([
        node.daemon(10, "slurmstepd", "slurmstepd: [7.extern]"),
        Process { name: "sleep", user: 0, ..node.process(11, 10) },
        node.process(12, 1),
    ]);
    let step = "sys/fs/cgroup/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_extern";
    node.write(&format!("{step}/slurm/cgroup.procs"), "10\n");
    node.write(&format!("{step}/user/task_special/cgroup.procs"), "11\n12\n");
    assert_eq!(node.sample().jobs(), "7: 12");
}

/// It has many old daemons, and the agent has come to go by the ids that are given out.
fn crowded_node(last_pid: i32) -> FakeNode {
    let mut node = FakeNode::new();
    for pid in 100..200 {
        node.put(&Process { started: 1, ..node.process(pid, 1) });
    }
    node.tell_last_pid(last_pid);
    (0..3).for_each(|_| drop(node.sample()));
    node
}

#[test]
fn new_ids_give_the_processes_that_come_and_a_thread_is_none() {
    let mut node = crowded_node(500);
    node.put_all([node.daemon(501, "slurmstepd", "slurmstepd: [7.batch]"), node.process(502, 501)]);
    node.put(&node.process(503, 501));
    node.write("proc/503/status", "Tgid:\t502\n");
    node.tell_last_pid(504);
    assert_eq!(node.sample().jobs(), "7: 502");

    // It had its id at the last sample, but no folder yet.
    node.put(&node.process(504, 502));
    assert_eq!(node.sample().jobs(), "7: 502 504");
    node.end(504);
    assert_eq!([node.sample().jobs(), node.sample().jobs()], ["7: 502"; 2]);
    [501, 502].into_iter().for_each(|pid| node.end(pid));
    assert_eq!(node.sample().jobs(), "");
}

#[test]
fn a_job_is_found_at_once_where_ids_start_again_and_in_time_where_they_went_full_circle() {
    for (last_pid, samples) in [(11, 1), (500, 30)] {
        let mut node = crowded_node(500);
        node.put_all([
            node.daemon(10, "slurmstepd", "slurmstepd: [7.batch]"),
            node.process(11, 10),
        ]);
        node.tell_last_pid(last_pid);
        let seen: Vec<_> = (0..samples).map(|_| node.sample().jobs()).collect();
        assert_eq!((seen[0].is_empty(), &*seen[samples - 1]), (samples > 1, "7: 11"));
    }
}
