//! What the schedulers' commands print of the queue, the nodes and the site. Stand-ins print it, so
//! this target is the slowest.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::tz::TimeZone;
use jobgauge_model::Scheduler;
use jobgauge_render::text;
use jobgauge_schedulers::{Host, batch_system};

use super::files::{fixture, put, scratch};
use super::{NOW, TERMINAL, Target};

pub const ANSWERS: Target = Target { name: "answers", read, seeds };

const COMMANDS: &str = "sacct sacctmgr scontrol squeue pbsnodes qstat showq qconf qhost";

static HOST: LazyLock<Host> = LazyLock::new(|| {
    let script = format!(
        "#!/bin/sh\ncd '{}'\ncase \"$0 $*\" in *qstat*' -j '*) exec /bin/cat details;; esac\n\
         exec /bin/cat answer\n",
        scratch("").display()
    );
    for command in COMMANDS.split(' ') {
        let path = put(&format!("bin/{command}"), script.as_bytes());
        fs::set_permissions(path, Permissions::from_mode(0o700)).expect("our own file");
    }
    Host {
        env: [("PATH".into(), scratch("bin").display().to_string())].into(),
        name: "head".into(),
        zone: TimeZone::UTC,
        now: NOW,
        timeout: Duration::from_secs(60),
    }
});

/// A digit for the scheduler, a letter for the question, and the answer. After a NUL comes that of
/// `qstat -j`, which Grid Engine is asked beside its list.
fn read(bytes: &[u8]) -> bool {
    let [scheduler, question, answer @ ..] = bytes else { return false };
    let system = batch_system(Scheduler::ALL[usize::from(*scheduler) % Scheduler::ALL.len()]);
    let mut parts = answer.split(|byte| *byte == 0);
    for name in ["answer", "details"] {
        put(name, parts.next().unwrap_or_default());
    }
    match question {
        b'n' => system.nodes(&HOST).is_ok_and(|nodes| {
            text::write_nodes(&mut io::sink(), &nodes, TERMINAL).expect("they can be shown");
            !nodes.is_empty()
        }),
        b'q' => system.queue(&[], &HOST).is_ok_and(|queue| !queue.jobs.is_empty()),
        b'w' => system.watch().queue(&HOST).is_ok_and(|queue| !queue.runs.is_empty()),
        b's' => system.watch().survey(&HOST).is_ok(),
        b'm' => system.menu(&[], &HOST).is_ok(),
        b'r' => system.roster(&HOST).is_ok(),
        _ => false,
    }
}

fn seeds(project: &Path) -> Vec<Vec<u8>> {
    let captured = [
        ("0n", "scontrol-show-node.txt"),
        ("0w", "scontrol-show-job.txt"),
        ("0s", "scontrol-show-partition.txt"),
        ("0m", "scontrol-show-partition.txt"),
        ("2n", "qhost-q.xml"),
    ];
    let seed = |(question, name): (&str, &str)| {
        [question, &fixture(project, &format!("captured/following/{name}"))].concat().into()
    };
    let [list, details] = ["qstat-f.xml", "qstat-j.txt"]
        .map(|name| fixture(project, &format!("captured/following/{name}")));
    let grid_engine = format!("2w{list}\0{details}");
    let torque = "1nn1\n     state = free\n     np = 8\n     properties = fat\n     gpus = 2\n     \
        jobs = 0-3/7.head,5/8.head\n     status = physmem=64gb,ncpus=8,loadave=1.5\n";
    let pro = "1nn1\n     state = job-busy\n     resources_available.ncpus = 8\n     \
        resources_available.mem = 64gb\n     resources_assigned.ncpus = 8\n";
    captured.into_iter().map(seed).chain([grid_engine.into(), torque.into(), pro.into()]).collect()
}
