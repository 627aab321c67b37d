//! Which processes there are, mostly without listing them all.
//!
//! A listing costs microseconds for each of a node's hundreds of daemons and kernel threads, which
//! is more than all else in a sample. But a new process has one of the ids given out meanwhile.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use jobgauge_probe::{Pid, Root};

/// The ids may have gone full circle between two calls.
const LIST_EVERY: Duration = Duration::from_secs(300);
/// Trying an id costs as much as listing this many.
const COST_OF_A_TRY: usize = 3;

#[derive(Clone, Default)]
pub struct Roll {
    /// At the last two calls. A process has its id a moment before it has a folder.
    last_pids: [Option<Pid>; 2],
    listed_at: Duration,
    listed: usize,
}

pub struct Present {
    /// With the inode of each one's folder.
    pub folders: Vec<(Pid, u64)>,
    /// Otherwise they are only the new ones, and those that were asked for.
    pub are_all: bool,
}

impl Roll {
    pub fn call(
        &mut self,
        root: &Root,
        wanted: impl Iterator<Item = Pid>,
        now: Duration,
    ) -> Present {
        let Some(new) = self.new_ids(root).filter(|_| now < self.listed_at + LIST_EVERY) else {
            let folders = root.process_folders();
            (self.listed_at, self.listed) = (now, folders.len());
            return Present { folders, are_all: true };
        };
        let new = new.map(Pid).filter(|&pid| root.is_main_thread(pid));
        let pids: BTreeSet<_> = wanted.chain(new).collect();
        let folders = pids.into_iter().filter_map(|pid| Some((pid, root.process_folder(pid)?)));
        Present { folders: folders.collect(), are_all: false }
    }

    /// `None` if they are unknown, or so many that a listing is cheaper.
    fn new_ids(&mut self, root: &Root) -> Option<RangeInclusive<i32>> {
        let [earlier, before] = self.last_pids;
        // One that we pass over because its file hangs would not be asked for again.
        let last = root.last_pid().filter(|_| !root.is_leaving_out_files());
        self.last_pids = [before, last];
        let [earlier, before, last] = [earlier?.0, before?.0, last?.0];
        let is_few = [earlier, before, last].is_sorted()
            && last.abs_diff(earlier) as usize * COST_OF_A_TRY < self.listed;
        is_few.then_some(earlier.checked_add(1)?..=last)
    }
}
