//! The hardware threads that the command's job is free to use.

use jobgauge_probe::{Environment, Identity, Root};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

use crate::inside::rank_in;

/// Our own, unless we are one rank of many, to which the launcher gave only a part.
pub fn allowed_hwthreads(root: &Root) -> Option<Vec<u32>> {
    let us = root.own_pid()?;
    match Environment::read(root, us).as_ref().and_then(rank_in) {
        Some(_) => std::thread::Builder::new().spawn(whole_cpuset).ok()?.join().ok()?,
        None => Some(Identity::read(root, us)?.hwthreads).filter(|own| !own.is_empty()),
    }
}

/// A thread that asks for every CPU is given those of its cpuset.
fn whole_cpuset() -> Option<Vec<u32>> {
    let (this_thread, mut all) = (Pid::from_raw(0), CpuSet::new());
    (0..CpuSet::count()).try_for_each(|cpu| all.set(cpu)).ok()?;
    sched_setaffinity(this_thread, &all).ok()?;
    let given = sched_getaffinity(this_thread).ok()?;
    let given = (0..CpuSet::count()).filter(|cpu| given.is_set(*cpu) == Ok(true));
    Some(given.map(|cpu| cpu as u32).collect())
}
