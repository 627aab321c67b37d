//! Started under the name `workload`, the test binary is a small program to be measured.
//!
//! It takes over before `main`, because forking is only safe while there is one thread.
#![allow(clippy::unwrap_used)]

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::process::{Command, exit};
use std::thread::sleep;
use std::time::Duration;

use nix::libc;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::mman::{MapFlags, ProtFlags, mmap, mmap_anonymous};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{SigHandler, SigSet, Signal, signal};
use nix::sys::time::TimeValLike;
use nix::sys::wait::wait;
use nix::unistd::{self, ForkResult, setsid};

pub const BLOCK: usize = 64 << 20;
/// Long enough for several samples.
const HOLD: Duration = Duration::from_secs(1);

// SAFETY: the C library calls it once before `main`, and it needs nothing of the runtime.
#[allow(unsafe_code)]
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = become_workload;

extern "C" fn become_workload() {
    let line = fs::read_to_string("/proc/self/cmdline").unwrap();
    if let ["workload", name, arguments @ ..] = &line.split_terminator('\0').collect::<Vec<_>>()[..]
    {
        work(name, arguments);
        exit(0);
    }
}

fn work(name: &str, arguments: &[&str]) {
    match name {
        "short-children" => {
            for _ in 0..200 {
                in_children(1, || burn(Duration::from_millis(4)));
            }
            print_cpu_time();
        }
        "daemons" => {
            let (mut done, working) = std::io::pipe().unwrap();
            in_children(2, || {
                setsid().unwrap();
                fork(burn_and_print);
            });
            drop(working);
            done.read_to_end(&mut Vec::new()).unwrap();
            print_cpu_time();
        }
        "ignored-children" => {
            ignore(Signal::SIGCHLD);
            in_children(2, || {
                burn_and_print();
                sleep(HOLD);
            });
            print_cpu_time();
        }
        "private" => in_children(3, || hold(fill(MapFlags::MAP_PRIVATE))),
        "forked" => {
            let block = fill(MapFlags::MAP_PRIVATE);
            in_children(3, || hold(block));
        }
        "copied" => {
            let block = fill(MapFlags::MAP_PRIVATE);
            in_children(2, || hold(touch(block)));
        }
        "shared" => {
            let block = fill(MapFlags::MAP_SHARED);
            in_children(3, || hold(touch(block)));
        }
        "reserved-and-cached" => {
            let block = fill(MapFlags::MAP_PRIVATE);
            black_box(map(4 * BLOCK, MapFlags::MAP_PRIVATE));
            read_mapped(&File::open(arguments[0]).unwrap());
            hold(block);
        }
        "in-memory-file" => {
            let file = memfd_create("block", MFdFlags::empty()).unwrap();
            fill_and_hold(File::from(file));
        }
        "leaderless" => in_children(2, || {
            std::thread::spawn(|| {
                hold(fill(MapFlags::MAP_PRIVATE));
                exit(0);
            });
            end_this_thread();
        }),
        "spike" => drop(black_box(vec![1_u8; BLOCK])),
        "print-signals" => print_signals(),
        "with-usr1-blocked-and-children-ignored" => {
            SigSet::from(Signal::SIGUSR1).thread_block().unwrap();
            ignore(Signal::SIGCHLD);
            exec(arguments);
        }
        "at-terminal" => {
            // The first terminal that a session's leader opens becomes its own.
            setsid().unwrap();
            File::open("/dev/stdin").unwrap();
            exec(arguments);
        }
        _ => panic!("no workload {name}"),
    }
}

fn exec(command: &[&str]) {
    panic!("{}", Command::new(command[0]).args(&command[1..]).exec());
}

#[allow(unsafe_code)]
fn fork(work: impl FnOnce()) {
    // SAFETY: there is one thread.
    if let ForkResult::Child = unsafe { unistd::fork() }.unwrap() {
        work();
        exit(0);
    }
}

fn in_children(count: usize, mut work: impl FnMut()) {
    (0..count).for_each(|_| fork(&mut work));
    while wait().is_ok() {}
}

#[allow(unsafe_code)]
fn ignore(ignored: Signal) {
    // SAFETY: no handler runs.
    unsafe { signal(ignored, SigHandler::SigIgn) }.unwrap();
}

#[allow(unsafe_code)]
fn end_this_thread() {
    // SAFETY: nothing is unwound, and no other thread borrows from this one.
    unsafe { libc::syscall(libc::SYS_exit, 0) };
}

fn cpu_time(of: UsageWho) -> Duration {
    let usage = getrusage(of).unwrap();
    Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64)
}

fn burn(time: Duration) {
    while cpu_time(UsageWho::RUSAGE_SELF) < time {
        black_box((0..10_000_u64).map(black_box).sum::<u64>());
    }
}

fn burn_and_print() {
    burn(Duration::from_millis(500));
    print_cpu_time();
}

/// The kernel's figure for this process and those that it waited for, in seconds.
fn print_cpu_time() {
    let time = cpu_time(UsageWho::RUSAGE_SELF) + cpu_time(UsageWho::RUSAGE_CHILDREN);
    std::io::stdout().write_all(format!("{}\n", time.as_secs_f64()).as_bytes()).unwrap();
}

#[allow(unsafe_code)]
fn map(length: usize, flags: MapFlags) -> &'static mut [u8] {
    let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
    // SAFETY: the mapping is new and stays for good. Processes that share it only write to it.
    unsafe {
        let start = mmap_anonymous(None, NonZeroUsize::new(length).unwrap(), access, flags);
        std::slice::from_raw_parts_mut(start.unwrap().as_ptr().cast(), length)
    }
}

#[allow(unsafe_code)]
fn read_mapped(file: &File) {
    let length = NonZeroUsize::new(file.metadata().unwrap().len() as usize).unwrap();
    let flags = MapFlags::MAP_SHARED | MapFlags::MAP_POPULATE;
    // SAFETY: the mapping is new, and nothing points into it.
    unsafe { mmap(None, length, ProtFlags::PROT_READ, flags, file, 0) }.unwrap();
}

fn fill(flags: MapFlags) -> &'static mut [u8] {
    touch(map(BLOCK, flags))
}

fn touch(block: &mut [u8]) -> &mut [u8] {
    block.fill(1);
    black_box(block)
}

fn hold(block: &[u8]) {
    sleep(HOLD);
    black_box(block);
}

/// One block of a sparse file, which is never mapped.
fn fill_and_hold(mut file: File) {
    file.set_len(4 * BLOCK as u64).unwrap();
    for _ in 0..BLOCK / 4096 {
        file.write_all(&[1; 4096]).unwrap();
    }
    sleep(HOLD);
}

/// One line for each, until SIGTERM.
fn print_signals() {
    use Signal::*;
    let awaited = SigSet::from_iter([SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM]);
    awaited.thread_block().unwrap();
    println!("ready");
    loop {
        match awaited.wait().unwrap() {
            SIGTERM => exit(7),
            signal => println!("{signal}"),
        }
    }
}
