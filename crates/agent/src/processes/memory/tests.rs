use std::fs;

use tempfile::TempDir;

use super::*;
use crate::processes::testing::member;

/// An invented `/proc`, with sizes in MiB.
struct Node {
    folder: TempDir,
    memory: Memory,
    written: Bytes,
}

const TOO_SOON_FOR_SHARES: Duration = Duration::ZERO;
const LATER: Duration = Duration::from_secs(3600);
/// The node's shared memory at the start.
const NEIGHBOURS: u64 = 1000;

fn meminfo(shared: u64) -> String {
    format!("Shmem: {} kB\n", shared << 10)
}

impl Node {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("proc")).unwrap();
        fs::write(folder.path().join("proc/meminfo"), meminfo(NEIGHBOURS)).unwrap();
        Self { memory: Memory::new(&Root::new(folder.path())), folder, written: Bytes(0) }
    }

    /// Of one process of 10 MiB with a shared mapping, of which its ended children touched a part:
    /// the peak and whether it is a floor, after the node's shared memory has had these sizes.
    fn peak_after(mut self, [mapped, touched]: [u64; 2], sizes: &[u64]) -> (u64, bool) {
        let mut parent = [member(2, 1)];
        parent[0].stat.reaped_minor_faults = touched << 8;
        self.status(2, [10, 0, 5, 15]);
        let maps = format!("0-{:x} rw-s 00000000 00:01 7  /dev/zero (deleted)\n", mapped << 20);
        fs::write(self.folder.path().join("proc/2/maps"), maps).unwrap();
        for (step, &size) in (1..).zip(sizes) {
            fs::write(self.folder.path().join("proc/meminfo"), meminfo(size)).unwrap();
            self.highest(&parent, LATER * step);
        }
        (self.memory.peak().0 >> 20, self.memory.peak_is_floor())
    }

    fn write(&self, pid: i32, file: &str, sizes: &[(&str, u64)]) {
        let folder = self.folder.path().join(format!("proc/{pid}"));
        let lines = sizes.iter().map(|(label, mib)| format!("{label}:\t{} kB\n", mib << 10));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(file), lines.collect::<String>()).unwrap();
    }

    fn status(&self, pid: i32, [anonymous, shared, files, high_water]: [u64; 4]) {
        let sizes = [
            ("RssAnon", anonymous),
            ("RssShmem", shared),
            ("RssFile", files),
            ("VmHWM", high_water),
        ];
        self.write(pid, "status", &sizes);
    }

    fn shares(&self, pid: i32, [anonymous, own_anonymous, own_shared]: [u64; 3]) {
        let sizes = [
            ("Pss", own_anonymous + own_shared),
            ("Anonymous", anonymous),
            ("Pss_Anon", own_anonymous),
            ("Pss_Shmem", own_shared),
        ];
        self.write(pid, "smaps_rollup", &sizes);
    }

    fn highest(&mut self, members: &[Member], now: Duration) -> u64 {
        let shared = jobgauge_probe::node_shared_memory(&Root::new(self.folder.path()));
        self.memory.measure(members, self.written, shared, now).highest.0 >> 20
    }
}

#[test]
fn forked_pages_count_once_before_and_after_shares_are_read() {
    let (mut node, members) = (Node::new(), [member(2, 1), member(3, 2).forked()]);
    node.status(2, [1000, 0, 5, 1005]);
    node.status(3, [1000, 0, 1, 1001]);
    assert_eq!(node.highest(&members, TOO_SOON_FOR_SHARES), 1000);

    node.status(3, [1100, 0, 1, 1101]);
    assert_eq!(node.highest(&members, TOO_SOON_FOR_SHARES), 1100);

    // The child has written to 400 MiB of what it inherited.
    node.shares(2, [1000, 700, 0]);
    node.shares(3, [1100, 800, 0]);
    assert_eq!(node.highest(&members, LATER), 1500);
    assert_eq!(node.highest(&members[..1], LATER), 1000);
}

#[test]
fn a_segment_that_ranks_map_counts_once() {
    let (mut node, members) = (Node::new(), [member(2, 1), member(3, 1)]);
    for pid in [2, 3] {
        node.status(pid, [100, 800, 5, 905]);
        node.shares(pid, [100, 100, 400]);
    }
    assert_eq!(node.highest(&members[..1], TOO_SOON_FOR_SHARES), 900);
    assert_eq!(node.highest(&members, TOO_SOON_FOR_SHARES), 1000);
    assert_eq!(node.highest(&members, LATER), 1000);
}

#[test]
fn a_child_in_its_parents_address_space_adds_nothing() {
    let (mut node, members) = (Node::new(), [member(2, 1), member(3, 2).forked()]);
    for pid in [2, 3] {
        node.status(pid, [1000, 0, 5, 1005]);
        node.shares(pid, [1000, 1000, 0]);
    }
    assert_eq!(node.highest(&members, LATER), 1000);
}

#[test]
fn a_spike_between_samples_is_added_to_the_others_once() {
    let (mut node, members) = (Node::new(), [member(2, 1), member(3, 2)]);
    node.status(2, [300, 0, 5, 305]);
    node.status(3, [10, 0, 5, 15]);
    assert_eq!(node.highest(&members, LATER), 310);
    node.status(3, [10, 0, 5, 905]);
    assert_eq!(node.highest(&members, LATER), 1200);
    assert_eq!(node.highest(&members, LATER), 310);
}

#[test]
fn the_mark_of_an_ended_process_counts_unless_it_was_mapping_data() {
    for (files, peak) in [(5, 1995), (500, 10)] {
        let mut node = Node::new();
        node.status(2, [10, 0, files, 10 + files]);
        node.highest(&[member(2, 1)], LATER);
        node.memory.count_high_water(Bytes(2000 << 20));
        assert_eq!(node.memory.peak(), Bytes(peak << 20));
    }
}

#[test]
fn shared_pages_count_after_those_who_touched_them_have_ended() {
    assert_eq!(Node::new().peak_after([400, 400], &[1100, 1400]), (410, false));
    assert_eq!(Node::new().peak_after([9000, 400], &[1100, 1400]), (410, false));
}

#[test]
fn neither_a_reservation_nor_a_neighbours_shared_memory_counts() {
    assert_eq!(Node::new().peak_after([9000, 0], &[NEIGHBOURS]), (10, false));
    assert_eq!(Node::new().peak_after([0, 400], &[5000]), (10, false));
    assert_eq!(Node::new().peak_after([400, 900], &[5000]), (410, false));
    // With huge pages, a few faults could have filled it.
    assert_eq!(Node::new().peak_after([9000, 0], &[5000]), (10, true));
}

#[test]
fn the_peak_is_a_floor_if_a_neighbour_may_hide_some_of_it() {
    assert_eq!(Node::new().peak_after([400, 400], &[1200, 900, 1100]), (210, true));
}

#[test]
fn the_peak_is_a_floor_if_unseen_files_may_be_in_memory() {
    let writer = || Node { written: Bytes::GIB, ..Node::new() };
    assert_eq!(writer().peak_after([0, 0], &[1400]), (10, true));
    assert_eq!(writer().peak_after([0, 0], &[NEIGHBOURS]), (10, false));
}
