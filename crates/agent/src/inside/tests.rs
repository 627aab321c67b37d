//! Each test is one process on an invented node of two NUMA domains with two cores each.

use std::fs;

use jobgauge_model::{Bytes, Seconds};
use jobgauge_probe::Io;
use tempfile::TempDir;

use super::*;
use crate::processes::testing::member;

struct Node {
    folder: TempDir,
    inside: Inside,
    process: Member,
    age: u64,
}

impl Node {
    fn new() -> Self {
        let (folder, inside) = (TempDir::new().unwrap(), Inside::default());
        Self { folder, inside, process: member(7, 1), age: 0 }
    }

    fn root(&self) -> Root {
        Root::new(self.folder.path())
    }

    fn write(&self, below: &str, text: &str) {
        let path = self.folder.path().join(below);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Times are in seconds. It may run on `cpus`, and is on the first of them.
    fn thread(&self, id: u32, state: char, ran: u64, waited: u64, cpus: &str) {
        let (task, on) = (format!("proc/7/task/{id}"), &cpus[..1]);
        let stat = format!("{id} (md) {state}{} 1{} {on} 0 0 0", " 0".repeat(18), " 0".repeat(16));
        self.write(&format!("{task}/stat"), &stat);
        self.write(&format!("{task}/schedstat"), &format!("{ran}000000000 {waited}000000000 9"));
        self.write(&format!("{task}/status"), &format!("Cpus_allowed_list:\t{cpus}\n"));
    }

    fn open(&self, pid: u32, number: u32, target: &str, position: u64) {
        self.write(
            &format!("proc/{pid}/fdinfo/{number}"),
            &format!("pos:\t{position}\nflags:\t02\n"),
        );
        let folder = self.folder.path().join(format!("proc/{pid}/fd"));
        fs::create_dir_all(&folder).unwrap();
        if fs::read_link(folder.join(number.to_string())).is_err() {
            std::os::unix::fs::symlink(target, folder.join(number.to_string())).unwrap();
        }
    }

    /// Ten seconds after the last, when the process has so many threads and so much CPU time.
    fn look(&mut self, threads: u32, cpu: u64) -> Counters {
        self.age += 10;
        self.process = self.process.clone().ran(cpu);
        self.process.stat.threads = threads;
        let members = std::slice::from_ref(&self.process);
        self.inside.look(&self.root(), members, Duration::from_secs(self.age))
    }

    /// The tiny calls that are counted after so many more reads of `size` bytes.
    fn reads(&mut self, calls: u64, size: u64) -> u64 {
        let io = self.process.io.get_or_insert(Io::default());
        (io.read_calls, io.read) = (io.read_calls + calls, io.read + Bytes(calls * size));
        self.look(1, 0).tiny_calls.unwrap()
    }

    fn detail(&self) -> Detail {
        self.inside.detail("n1", &topology(), None)
    }
}

fn topology() -> Topology {
    let domain = |id| MemoryDomain { id, hwthreads: vec![2 * id, 2 * id + 1], held: None };
    let hwthreads = (0..4).map(|id| Hwthread { id, core: id, socket: id / 2 }).collect();
    Topology { hwthreads, domains: vec![domain(0), domain(1)] }
}

#[test]
fn threads_are_listed_with_their_rank_and_binding_also_once_they_have_ended() {
    let mut node = Node::new();
    node.write("proc/7/environ", "SLURM_PROCID=0\0PMIX_RANK=3\0");
    node.write("proc/7/maps", "0-1 r-xp 0 0:0 1 /lib/libmpi.so.40\n");
    node.thread(7, 'R', 4, 6, "2");
    node.thread(8, 'R', 5, 5, "0-3");
    node.thread(9, 'S', 0, 0, "0-3");
    assert_eq!(node.look(3, 9).waited_us, Some(11_000_000));
    node.inside.look(&node.root(), &[], Duration::from_secs(20));

    let detail = node.detail();
    let [free, bound] = &detail.placements[0].threads[..] else { panic!("{detail:?}") };
    assert_eq!((free.tid, free.rank, &free.bound_to), (8, Some(3), &None));
    assert_eq!((&bound.bound_to, &bound.ran_on), (&Some(vec![2]), &vec![(2, 1.0)]));
    assert_eq!((bound.cpu, bound.last_seen), (Seconds(4.0), Seconds(10.0)));
    assert_eq!((detail.libraries, detail.unmeasured), (vec!["libmpi".into()], vec![]));
}

#[test]
fn time_off_the_cores_is_blocked_only_for_a_thread_that_was_found_so() {
    let mut node = Node::new();
    let blocked = [('S', 1), ('D', 2), ('R', 4), ('S', 5)].map(|(state, ran)| {
        node.thread(7, state, ran, 0, "0-3");
        node.thread(8, 'S', 0, 0, "0-3");
        node.look(2, ran).blocked_us.unwrap() / 1_000_000
    });
    assert_eq!(blocked, [0, 9, 17, 17]);
}

#[test]
fn one_of_many_sleepers_is_found_as_soon_as_it_works() {
    let mut node = Node::new();
    (7..207).for_each(|id| node.thread(id, 'S', 0, 0, "0-3"));
    node.look(200, 0);
    for id in [20, 150, 206] {
        node.thread(id, 'R', 5, 2, "1");
    }
    assert_eq!(node.look(200, 15).waited_us, Some(6_000_000));
    assert_eq!(node.inside.runnable().len(), 3);
}

#[test]
fn the_waits_of_threads_that_mostly_sleep_do_not_count() {
    let mut node = Node::new();
    let waited = [('R', 2), ('S', 4)].map(|(state, waited)| {
        (7..107).for_each(|id| node.thread(id, state, 0, waited, "0-3"));
        node.look(100, 0).waited_us
    });
    assert_eq!(waited, [Some(0); 2]);
}

#[test]
fn a_kernel_without_a_count_of_waits_is_named() {
    let mut node = Node::new();
    assert_eq!(node.look(1, 5).waited_us, None);
    let absent = Unmeasured { sensor: Sensor::RunQueue, obstacle: Obstacle::Absent };
    assert_eq!(node.detail().unmeasured, [absent]);
}

#[test]
fn tiny_calls_count_where_a_file_moves_with_them() {
    let mut node = Node::new();
    node.open(7, 4, "socket:[9]", 0);
    node.open(7, 3, "/data/in", 50_000);
    assert_eq!(node.reads(50_000, 1), 50_000);
    node.open(7, 3, "/data/in", 500_000_000);
    assert_eq!(node.reads(50_000, 8192), 50_000);
}

#[test]
fn tiny_calls_count_where_they_have_nowhere_else_to_go() {
    let mut node = Node::new();
    node.open(1, 0, "pipe:[5]", 0);
    node.open(7, 0, "pipe:[5]", 0);
    node.open(7, 3, "/data/in", 0);
    assert_eq!(node.reads(50_000, 8), 50_000);
}

#[test]
fn tiny_calls_to_a_pipe_or_by_reaped_children_do_not_count() {
    let mut piped = Node::new();
    piped.open(7, 0, "pipe:[5]", 0);
    piped.open(7, 255, "/home/alice/job.sh", 300);
    assert_eq!(piped.reads(50_000, 1), 0);

    let mut shell = Node::new();
    shell.open(7, 255, "/home/alice/job.sh", 300);
    shell.process.stat.reaped_minor_faults = 9000;
    assert_eq!(shell.reads(50_000, 800), 0);
}

#[test]
fn memory_is_located_when_it_is_largest() {
    let mut node = Node::new();
    for (near, far) in [(10, 0), (100, 900), (950, 0), (5, 5)] {
        let memory = Whereabouts::Cgroup([(0, Bytes(near)), (1, Bytes(far))].into());
        node.inside.locate_memory(&node.root(), &topology(), memory);
    }
    let held: Vec<_> = node.detail().placements[0].domains.iter().map(|it| it.held).collect();
    assert_eq!(held, [Some(Bytes(950)), Some(Bytes(0))]);
}

#[test]
fn neighbours_count_only_on_the_cores_of_the_job() {
    let mut node = Node::new();
    for (age, ticks, own_us) in [(0, 0, 0), (10, 1000, 15_000_000)] {
        let line = |name| format!("{name} {ticks} 0 0 0 0 0 0\n");
        node.write("proc/stat", &["cpu ", "cpu0", "cpu1", "cpu2"].map(line).concat());
        let times = CpuTimes::read(&node.root()).unwrap();
        node.inside.count_neighbours(times, own_us, Duration::from_secs(age));
    }
    let detail = node.inside.detail("n1", &topology(), Some(&[0, 1]));
    assert_eq!(detail.placements[0].used_by_others, Some(0.5));
}
