//! The figures of the whole node.

use std::time::Duration;

use jobgauge_model::{Bytes, Metric, NodeSnapshot, NodeSpec, SourceProblem, Unit};
use jobgauge_probe::{CpuTime, CpuTimes, Devices, FabricPort, NodeMemory, Root, Stalls, Traffic};
use jobgauge_probe::{load_average, node_spec};

use super::values::{Span, Values, rounded};
use crate::inside::Topology;
use crate::instruments::Rates;

#[derive(Clone)]
pub struct Node {
    spec: NodeSpec,
    topology: Topology,
    disks: Devices,
    interfaces: Devices,
    disk_rates: Rates<2>,
    net_rates: Rates<2>,
    latest: Reading,
}

#[derive(Clone, Default)]
struct Reading {
    at: Duration,
    cpu: Option<CpuTimes>,
    stalls: Stalls,
    memory: Option<NodeMemory>,
    disks: Option<Vec<Traffic>>,
    network: Option<Vec<Traffic>>,
}

impl Node {
    pub fn new() -> Self {
        Self {
            spec: NodeSpec::default(),
            topology: Topology::default(),
            disks: Devices::default(),
            interfaces: Devices::default(),
            disk_rates: Rates::of([Metric::DiskRead, Metric::DiskWrite]),
            net_rates: Rates::of([Metric::NetReceive, Metric::NetSend]),
            latest: Reading::default(),
        }
    }

    pub fn hwthread_count(&self) -> usize {
        self.topology.hwthreads.len()
    }

    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// As last measured.
    pub fn cpu_times(&self) -> Option<&CpuTimes> {
        self.latest.cpu.as_ref()
    }

    /// As last measured.
    pub fn shared_memory(&self) -> Option<Bytes> {
        self.latest.memory?.shared
    }

    /// The snapshot lacks what only the agent as a whole knows.
    pub fn measure(&mut self, root: &Root, at: Duration) -> (Values, NodeSnapshot) {
        let reading = Reading {
            at,
            cpu: CpuTimes::read(root),
            stalls: Stalls::of_node(root),
            memory: NodeMemory::read(root),
            disks: self.disks.disks(root),
            network: self.interfaces.interfaces(root),
        };
        let (memory, load) = (reading.memory, load_average(root));
        let before = std::mem::replace(&mut self.latest, reading);
        let (now, span) = (&self.latest, Span(at.saturating_sub(before.at)));
        let online = |reading: &Reading| reading.cpu.as_ref().map(|cpu| cpu.hwthreads.len());
        if self.topology.hwthreads.is_empty() || online(now) != online(&before) {
            (self.spec, self.topology) = (node_spec(root), Topology::read(root));
            self.spec.interconnect = FabricPort::total_rate(root);
        }

        let mut values = Values::default();
        let cpus = before.cpu.as_ref().zip(now.cpu.as_ref());
        let cores = |part: fn(CpuTime) -> u64| {
            let (before, now) = cpus?;
            let cores = span.cores(Some(part(before.node)), Some(part(now.node)))?;
            // Ticks are coarse, and can add up to a little more than there was time.
            Some(cores.min(now.hwthreads.len().max(1) as f64))
        };
        let busy_cores = cores(|time| time.busy_us);
        values.add(Metric::CpuBusy, busy_cores);
        values.add(Metric::CpuSystem, cores(|time| time.system_us));
        values.add(Metric::CpuLoad, load);
        values.add_size(Metric::MemUsed, memory.map(|memory| memory.used));
        values.add_size(Metric::SwapUsed, memory.and_then(|memory| memory.swap_used));
        values.add_pressures(before.stalls, now.stalls, span);
        for (rates, devices) in
            [(&mut self.disk_rates, &now.disks), (&mut self.net_rates, &now.network)]
        {
            values.extend(rates.advance_traffic(at, devices.iter().flatten().cloned()));
        }
        if let Some((before, now)) = cpus {
            add_hwthreads(&mut values, before, now, span);
        }

        let snapshot = NodeSnapshot {
            spec: self.spec.clone(),
            hwthreads: self.topology.hwthreads.clone(),
            busy_cores: busy_cores.map(|cores| rounded(cores, Unit::Cores)),
            mem_used: memory.map(|memory| memory.used),
            problems: self.missing(memory.is_some(), load.is_some()),
            ..NodeSnapshot::default()
        };
        (values, snapshot)
    }

    fn missing(&self, has_memory: bool, has_load: bool) -> Vec<SourceProblem> {
        const UNREADABLE: &str = "it cannot be read";
        let Reading { cpu, stalls, disks, network, .. } = &self.latest;
        let sources = [
            ("/proc/stat", cpu.is_some(), UNREADABLE),
            ("/proc/meminfo", has_memory, UNREADABLE),
            ("/proc/loadavg", has_load, UNREADABLE),
            ("/proc/diskstats", disks.is_some(), UNREADABLE),
            ("/proc/net/dev", network.is_some(), UNREADABLE),
            ("/sys/devices/system/cpu", self.hwthread_count() > 0, UNREADABLE),
            (
                "/proc/pressure",
                stalls.cpu_us.is_some(),
                "it needs Linux 4.20, and on some systems the boot option psi=1",
            ),
        ];
        let missing = sources.into_iter().filter(|(_, is_there, _)| !is_there);
        missing
            .map(|(source, _, why)| SourceProblem { source: source.into(), problem: why.into() })
            .collect()
    }
}

fn add_hwthreads(values: &mut Values, before: &CpuTimes, now: &CpuTimes, span: Span) {
    for (id, time) in &now.hwthreads {
        let place = before.hwthreads.binary_search_by_key(id, |(id, _)| *id).ok();
        let busy =
            span.cores(place.map(|place| before.hwthreads[place].1.busy_us), Some(time.busy_us));
        values.add_hwthread(Metric::CpuBusy, *id, busy.map(|busy| busy.min(1.0)));
    }
}
