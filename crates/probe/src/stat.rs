//! `/proc/PID/stat`: who a process is, and its CPU time.

use std::time::Duration;

use jobgauge_model::Text;

use crate::{Pid, Root};

/// `USER_HZ` is 100 on every architecture but Alpha.
pub(crate) const TICK_MS: u64 = 10;
/// Of those after the name.
const FIELDS_USED: usize = 40;
/// `PF_FORKNOEXEC` in the kernel's task flags.
const FORKED_WITHOUT_EXEC: u64 = 0x40;
/// `PF_KTHREAD`
const KERNEL_THREAD: u64 = 0x20_0000;

#[derive(Clone, Debug, PartialEq)]
pub struct Stat {
    /// The first 15 bytes of the program's or script's name.
    pub name: Text,
    /// Of its main thread: `R`, `S`, `D` and so on.
    pub state: char,
    /// Where that thread ran last.
    pub hwthread: Option<u32>,
    pub parent: Pid,
    pub session: Pid,
    pub is_kernel_thread: bool,
    /// In ticks since boot. It tells apart processes that had the same id.
    pub started: u64,
    pub threads: u32,
    /// Its main thread has ended, but others go on.
    pub is_leaderless: bool,
    /// It still runs its parent's program, and so may share its parent's pages.
    pub forked: bool,
    /// Its children vanish at their end, and their time is added to nobody's.
    pub ignores_children: bool,
    pub minor_faults: u64,
    pub reaped_minor_faults: u64,
    /// Of all its threads, ended ones included.
    pub own: Effort,
    /// Of the descendants that it has waited for.
    pub reaped: Effort,
    /// Of its main thread, for block devices. Zero unless delay accounting is switched on.
    pub io_delay: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effort {
    pub user: Duration,
    pub system: Duration,
    pub major_faults: u64,
}

impl Effort {
    pub fn cpu(self) -> Duration {
        self.user + self.system
    }
}

impl Stat {
    pub fn read(root: &Root, pid: Pid) -> Option<Self> {
        Self::parse(&root.read_record(format!("proc/{pid}/stat"))?)
    }

    /// A time such as [`Self::started`], in the terms of [`crate::uptime`].
    pub fn since_boot(ticks: u64) -> Duration {
        Duration::from_millis(ticks.saturating_mul(TICK_MS))
    }

    /// The id under which `proc` has the memory, files and I/O of this process, which is `pid`.
    pub fn live_thread(&self, root: &Root, pid: Pid) -> Pid {
        let other = || root.threads_of(pid).find(|&thread| thread != pid);
        self.is_leaderless.then(other).flatten().unwrap_or(pid)
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        // The name may hold spaces and brackets itself.
        let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
        let mut fields = Vec::with_capacity(FIELDS_USED);
        fields.extend(rest.split_ascii_whitespace().take(FIELDS_USED));
        // Numbered as in proc_pid_stat(5), where the name is the second.
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let time = |number| Some(Duration::from_millis(field(number)?.checked_mul(TICK_MS)?));
        let threads = field(20)?.try_into().ok()?;
        // The state is that of the main thread, which stays in the count until the last has ended.
        let has_leader = fields.first() != Some(&"Z");
        let is_zombie = !has_leader && threads <= 1;
        Some(Self {
            name: name.into(),
            state: fields.first()?.chars().next()?,
            hwthread: field(39).and_then(|cpu| cpu.try_into().ok()),
            parent: Pid(field(4)?.try_into().ok()?),
            // It is -1 while a process is being removed.
            session: fields.get(6 - 3)?.parse().ok()?,
            is_kernel_thread: field(9)? & KERNEL_THREAD != 0,
            started: field(22)?,
            threads,
            is_leaderless: !has_leader && !is_zombie,
            forked: field(9)? & FORKED_WITHOUT_EXEC != 0,
            ignores_children: field(33)? & (1 << (libc::SIGCHLD - 1)) != 0 && !is_zombie,
            minor_faults: field(10)?,
            reaped_minor_faults: field(11)?,
            own: Effort { user: time(14)?, system: time(15)?, major_faults: field(12)? },
            reaped: Effort { user: time(16)?, system: time(17)?, major_faults: field(13)? },
            io_delay: time(42).unwrap_or_default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const AFTER_NAME: &str = "S 6809 6810 6810 0 -1 4194624 2410 83990 7 28 2 3 91 57 20 0 4 0 \
        79516 5128192 963 18446744073709551615 94742757031936 94742757821341 140731607785120 0 0 0 \
        0 65540 1132560123 1 0 0 17 1 0 0 0 0 0";

    #[test]
    fn fields_are_found_behind_an_awkward_name() {
        let stat = Stat::parse(&format!("6810 (a) R 1 (b) {AFTER_NAME}\n")).unwrap();
        let effort = |user, system, major_faults| Effort {
            user: Duration::from_millis(user),
            system: Duration::from_millis(system),
            major_faults,
        };
        assert_eq!((&*stat.name, stat.parent, stat.started), ("a) R 1 (b", Pid(6809), 79516));
        assert_eq!((stat.state, stat.session, stat.hwthread), ('S', Pid(6810), Some(1)));
        assert_eq!((stat.threads, stat.forked, stat.ignores_children), (4, true, true));
        assert_eq!((stat.own, stat.reaped), (effort(20, 30, 7), effort(910, 570, 28)));
    }

    #[test]
    fn a_process_outlives_its_main_thread() {
        let (_folder, root) =
            crate::testing::tree(&[("proc/7/task/7/stat", ""), ("proc/7/task/9/stat", "")]);
        let leaderless = format!("7 (md) {}", AFTER_NAME.replace('S', "Z"));
        let seen = |text: &str| {
            let stat = Stat::parse(text).unwrap();
            (stat.live_thread(&root, Pid(7)), stat.ignores_children)
        };
        assert_eq!(seen(&leaderless), (Pid(9), true));
        assert_eq!(seen(&leaderless.replace(" 20 0 4 ", " 20 0 1 ")), (Pid(7), false));
    }

    #[test]
    fn this_kernel_is_understood() {
        let root = Root::new("/");
        let stat = Stat::read(&root, root.own_pid().unwrap()).unwrap();
        assert!(stat.name.starts_with("jobgauge_probe") && !stat.forked && stat.minor_faults > 0);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_name_reads_back_and_a_cut_line_is_unknown(name in "(?s)[() 0-9]*.*", cut in 0..150usize) {
            let whole = Stat::parse(&format!("1 ({name}) {AFTER_NAME}"));
            prop_assert_eq!(whole.unwrap().name, &name);
            prop_assert_eq!(Stat::parse(&format!("1 ({name}) {}", &AFTER_NAME[..cut])), None);
        }
    }
}
