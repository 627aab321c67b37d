//! The node's traffic, where it has InfiniBand or its like: RDMA bypasses `/proc/net/dev`.

use jobgauge_model::{Metric, Obstacle, Sensor};
use jobgauge_probe::{Devices, FabricPort, Root, Traffic};

use super::rates::Rates;
use super::{Instrument, Kind, Readings, Scene, Watcher};

pub const KIND: Kind = Kind { sensors: &[Sensor::Interconnect], find, is_inherited: false };

const METRICS: [Metric; 2] = [Metric::NetReceive, Metric::NetSend];

struct Interconnect {
    root: Root,
    interfaces: Devices,
    rates: Rates<2>,
}

fn find(root: &Root, _: Watcher) -> Result<Box<dyn Instrument>, Obstacle> {
    ports(root)?;
    let rates = Rates::of(METRICS);
    Ok(Box::new(Interconnect { root: root.clone(), interfaces: Devices::default(), rates }))
}

impl Instrument for Interconnect {
    fn read(&mut self, scene: &Scene) -> Readings {
        let ports = match ports(&self.root) {
            Ok(ports) => ports,
            Err(obstacle) => return Readings::lacking(Sensor::Interconnect, obstacle),
        };
        let mut others = self.interfaces.interfaces(&self.root).unwrap_or_default();
        others.retain(|interface| !FabricPort::carries(&self.root, &interface.device));
        let node = self.rates.advance_traffic(scene.at, ports.into_iter().chain(others));
        Readings { node, supersedes: METRICS.into(), ..Readings::default() }
    }
}

/// Some adapters have no such counters at all. One whose counters fail spoils the sum.
fn ports(root: &Root) -> Result<Vec<Traffic>, Obstacle> {
    let all = FabricPort::active(root).into_iter().map(|port| port.traffic(root));
    let all: Vec<_> =
        all.filter(|port| *port != Err(Obstacle::Absent)).collect::<Result<_, _>>()?;
    if all.is_empty() { Err(Obstacle::Absent) } else { Ok(all) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instruments::bench::Bench;

    #[test]
    fn ports_and_ethernet_add_up_and_ip_over_infiniband_counts_once() {
        let bench = Bench::new();
        let count = |words: u64, bytes: u64| {
            bench.write("sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data", words);
            bench.write("sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", words * 2);
            let line = |name| format!("{name}: {bytes} 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n");
            bench.write("proc/net/dev", ["eth0", "ib0"].map(line).concat());
        };
        bench.write("sys/class/net/ib0/type", 32);
        count(0, 0);
        let mut instrument = bench.find(&KIND, Watcher::Agent).unwrap();
        instrument.read(&Bench::scene(0));
        count(1000, 50);
        let values = Bench::named(&instrument.read(&Bench::scene(10)).node);
        assert_eq!(values, ["net_receive 405", "net_send 800"]);
    }
}
