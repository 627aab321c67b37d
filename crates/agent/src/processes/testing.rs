//! Invented processes for tests.

use std::time::Duration;

use jobgauge_probe::{Effort, Pid, Stat};

use super::Member;

pub fn member(pid: i32, parent: i32) -> Member {
    let stat = Stat {
        name: "md".into(),
        state: 'S',
        hwthread: None,
        parent: Pid(parent),
        session: Pid(1),
        is_kernel_thread: false,
        started: 1,
        threads: 1,
        is_leaderless: false,
        forked: false,
        ignores_children: false,
        minor_faults: 0,
        reaped_minor_faults: 0,
        own: Effort::default(),
        reaped: Effort::default(),
        io_delay: Duration::ZERO,
    };
    Member { pid: Pid(pid), live_thread: Pid(pid), stat, io: None }
}

impl Member {
    pub fn named(mut self, name: &str) -> Self {
        self.stat.name = name.into();
        self
    }

    pub fn forked(mut self) -> Self {
        self.stat.forked = true;
        self
    }

    pub fn ran(mut self, seconds: u64) -> Self {
        self.stat.own.user = Duration::from_secs(seconds);
        self
    }

    pub fn reaped(mut self, seconds: u64) -> Self {
        self.stat.reaped.user = Duration::from_secs(seconds);
        self
    }
}
