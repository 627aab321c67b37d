//! What the whole node is doing: `/proc/stat`, `loadavg`, `uptime` and `pressure`.

use std::time::Duration;

use crate::Root;
use crate::fields::values;
use crate::stat::TICK_MS;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuTimes {
    pub node: CpuTime,
    /// Those that are online, by ascending id.
    pub hwthreads: Vec<(u32, CpuTime)>,
}

/// Waiting for I/O, and time that a hypervisor took, are not busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuTime {
    pub busy_us: u64,
    /// With interrupts.
    pub system_us: u64,
    /// In which a virtual machine's host ran something else.
    pub stolen_us: u64,
}

/// Microseconds in which at least one thread waited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stalls {
    pub cpu_us: Option<u64>,
    pub memory_us: Option<u64>,
    pub io_us: Option<u64>,
}

impl CpuTimes {
    pub fn read(root: &Root) -> Option<Self> {
        let text = root.read("proc/stat")?;
        let mut lines = text.lines().map_while(|line| line.strip_prefix("cpu")?.split_once(' '));
        let node = CpuTime::parse(lines.next()?.1)?;
        let hwthreads =
            lines.filter_map(|(id, ticks)| Some((id.parse().ok()?, CpuTime::parse(ticks)?)));
        Some(Self { node, hwthreads: hwthreads.collect() })
    }
}

impl CpuTime {
    fn parse(ticks: &str) -> Option<Self> {
        let mut ticks = ticks.split_ascii_whitespace();
        let mut next = || ticks.next()?.parse::<u64>().ok()?.checked_mul(TICK_MS * 1000);
        // A guest's time is in `user` already.
        let [user, nice, system, _idle, _iowait, irq, softirq, stolen] = [(); 8].map(|()| next());
        let system_us = system?.checked_add(irq?)?.checked_add(softirq?)?;
        let busy_us = system_us.checked_add(user?)?.checked_add(nice?)?;
        Some(Self { busy_us, system_us, stolen_us: stolen.unwrap_or(0) })
    }
}

impl Stalls {
    pub fn of_node(root: &Root) -> Self {
        Self::read(|resource| root.read(format!("proc/pressure/{resource}")))
    }

    pub(crate) fn read(file: impl Fn(&str) -> Option<String>) -> Self {
        let total = |resource| {
            values(&file(resource)?, "some ").next()?.split_once("total=")?.1.parse().ok()
        };
        Self { cpu_us: total("cpu"), memory_us: total("memory"), io_us: total("io") }
    }
}

/// Over the last minute.
pub fn load_average(root: &Root) -> Option<f64> {
    first_number(root, "proc/loadavg").filter(|load| load.is_finite())
}

/// Time spent suspended is in it, as it is in the start time of a process.
pub fn uptime(root: &Root) -> Option<Duration> {
    Duration::try_from_secs_f64(first_number(root, "proc/uptime")?).ok()
}

fn first_number(root: &Root, file: &str) -> Option<f64> {
    root.read(file)?.split(' ').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn waiting_stolen_and_guest_time_add_nothing() {
        let stat = "cpu  100 20 30 9000 500 4 6 70 80 0\ncpu0 1 0 2 9 9 0 0 9 1 0\n\
            cpu2 5 0 0 9 9 0 0\nintr 1 2 3\n";
        let times = CpuTimes::read(&tree(&[("proc/stat", stat)]).1).unwrap();
        assert_eq!(
            times.node,
            CpuTime { busy_us: 1_600_000, system_us: 400_000, stolen_us: 700_000 }
        );
        let each: Vec<_> = times.hwthreads.iter().map(|(id, time)| (*id, time.busy_us)).collect();
        assert_eq!(each, [(0, 30_000), (2, 50_000)]);
    }

    #[test]
    fn a_missing_pressure_file_is_unknown() {
        let io = "some avg10=0.00 avg60=0.00 avg300=0.00 total=77\nfull avg10=0.00 total=5\n";
        let stalls = Stalls::of_node(&tree(&[("proc/pressure/io", io)]).1);
        assert_eq!(stalls, Stalls { io_us: Some(77), ..Stalls::default() });
    }
}
