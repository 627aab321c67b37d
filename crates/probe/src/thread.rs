//! `/proc/PID/task`: each thread's time on a core and waiting for one, and where it may run.

use std::time::Duration;

use crate::fields::{cpu_list, values};
use crate::{Pid, Root, Stat};

/// Parts of the names of the kernel's functions that wait for a child to start, or for the lock on
/// a process's memory map.
const OTHER_WAITS: [&str; 9] =
    ["clone", "fork", "exec", "do_wait", "mmap", "munmap", "lock_mm", "madvise", "mprotect"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Task {
    pub process: Pid,
    pub thread: Pid,
}

/// Both die with the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub ran: Duration,
    /// Ready to run, but without a core. A wait counts once it is over.
    pub waited: Duration,
}

impl Task {
    pub fn all_of(root: &Root, process: Pid) -> impl Iterator<Item = Self> {
        root.threads_of(process).map(move |thread| Self { process, thread })
    }

    pub fn stat(self, root: &Root) -> Option<Stat> {
        Stat::parse(&self.read(root, "stat")?)
    }

    /// `None` too where the kernel keeps no count and shows zeros.
    pub fn schedule(self, root: &Root) -> Option<Schedule> {
        let text = self.read(root, "schedstat")?;
        let mut fields = text.split_ascii_whitespace().map(|field| field.parse::<u64>().ok());
        let [ran, waited, slices] = [fields.next()??, fields.next()??, fields.next()??];
        let [ran, waited] = [ran, waited].map(Duration::from_nanos);
        (slices > 0).then_some(Schedule { ran, waited })
    }

    /// For one that cannot be interrupted. `None` if it has woken, or the kernel hides why.
    pub fn may_wait_for_storage(self, root: &Root) -> Option<bool> {
        let function = self.read(root, "wchan").filter(|function| function != "0")?;
        Some(!OTHER_WAITS.iter().any(|part| function.contains(part)))
    }

    pub fn allowed_hwthreads(self, root: &Root) -> Option<Vec<u32>> {
        cpu_list(values(&self.read(root, "status")?, "Cpus_allowed_list:").next()?)
    }

    fn read(self, root: &Root, file: &str) -> Option<String> {
        root.read_record(format!("proc/{}/task/{}/{file}", self.process, self.thread))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn waiting_for_a_child_to_start_is_not_for_storage() {
        let may_be = |function| {
            let (_folder, root) = tree(&[("proc/7/task/7/wchan", function)]);
            Task { process: Pid(7), thread: Pid(7) }.may_wait_for_storage(&root)
        };
        assert_eq!(
            ["kernel_clone", "jbd2_log_wait_commit", "0"].map(may_be),
            [Some(false), Some(true), None]
        );
    }

    #[test]
    fn a_kernel_that_shows_zeros_keeps_no_count() {
        let (_folder, root) = tree(&[
            ("proc/7/task/8/schedstat", "2000000000 500000000 31\n"),
            ("proc/7/task/8/status", "Cpus_allowed:\t6\nCpus_allowed_list:\t1-2\n"),
            ("proc/7/task/9/schedstat", "0 0 0\n"),
        ]);
        let [counted, zeros] = [8, 9].map(|id| Task { process: Pid(7), thread: Pid(id) });
        let [ran, waited] = [2000, 500].map(Duration::from_millis);
        assert_eq!(counted.schedule(&root), Some(Schedule { ran, waited }));
        assert_eq!(counted.allowed_hwthreads(&root), Some(vec![1, 2]));
        assert_eq!(zeros.schedule(&root), None);
    }
}
