//! The ports of InfiniBand, Omni-Path and RoCE adapters: `/sys/class/infiniband`.

use jobgauge_model::Obstacle;

use crate::{Root, Traffic};

const FOLDER: &str = "sys/class/infiniband";
/// The counters are in words, whatever the link's width.
const WORD: u64 = 4;
/// A 32-bit counter does not wrap: it stays here.
const STUCK: u64 = u32::MAX as u64;
/// `ARPHRD_INFINIBAND`
const INTERFACE_TYPE: u32 = 32;

/// One whose link is up.
#[derive(Clone, Debug)]
pub struct FabricPort(String);

impl FabricPort {
    pub fn active(root: &Root) -> Vec<Self> {
        let ports = root.names_in(FOLDER).flat_map(|adapter| {
            let ports = format!("{FOLDER}/{adapter}/ports");
            root.names_in(ports.clone()).map(move |port| format!("{ports}/{port}"))
        });
        let is_up = |port: &String| {
            root.read(format!("{port}/state")).is_none_or(|state| state.contains("ACTIVE"))
        };
        ports.filter(is_up).map(Self).collect()
    }

    /// What all of them together carry each way, in bytes a second.
    pub fn total_rate(root: &Root) -> Option<f64> {
        let rate = |port: &Self| {
            let text = root.read(format!("{}/rate", port.0))?;
            let gigabits: f64 = text.split_once(" Gb/sec")?.0.parse().ok()?;
            gigabits.is_normal().then_some(gigabits * 1e9 / 8.0)
        };
        Self::active(root).iter().filter_map(rate).reduce(|sum, rate| sum + rate)
    }

    /// Whether this network interface's traffic is part of a port's.
    pub fn carries(root: &Root, interface: &str) -> bool {
        root.attribute(&format!("sys/class/net/{interface}/type")) == Ok(INTERFACE_TYPE)
    }

    pub fn traffic(&self, root: &Root) -> Result<Traffic, Obstacle> {
        let bytes = |way: &str| {
            // Old drivers keep their 64-bit counters apart.
            let words: u64 = root
                .attribute(&format!("{}/counters_ext/port_{way}_data_64", self.0))
                .or_else(|_| root.attribute(&format!("{}/counters/port_{way}_data", self.0)))?;
            words.checked_mul(WORD).filter(|_| words != STUCK).ok_or(Obstacle::Unsupported)
        };
        let device = self.0.as_str().into();
        Ok(Traffic { device, bytes_in: bytes("rcv")?, bytes_out: bytes("xmit")? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{captured_tree, tree};

    fn received(root: &Root) -> Vec<Result<u64, Obstacle>> {
        let ports = FabricPort::active(root);
        let mut all: Vec<_> = ports.iter().map(|port| Ok(port.traffic(root)?.bytes_in)).collect();
        all.sort();
        all
    }

    #[test]
    fn captured_counters_are_in_words_of_four_bytes() {
        let Some((_folder, root)) = captured_tree("infiniband") else { return };
        let words = [2221223609_u64, 2460436784, 18126345378, 345091702026];
        assert_eq!(received(&root), words.map(|words| Ok(words * 4)));
        assert_eq!(FabricPort::total_rate(&root), Some(205e9 / 8.0));
    }

    #[test]
    fn a_stuck_counter_is_missing_unless_there_is_a_wider_one() {
        let (_folder, root) = tree(&[
            ("sys/class/infiniband/a/ports/1/counters/port_rcv_data", "4294967295\n"),
            ("sys/class/infiniband/b/ports/1/counters/port_rcv_data", "4294967295\n"),
            ("sys/class/infiniband/b/ports/1/counters_ext/port_rcv_data_64", "10\n"),
            ("sys/class/infiniband/b/ports/1/counters_ext/port_xmit_data_64", "20\n"),
            ("sys/class/infiniband/b/ports/2/state", "1: DOWN\n"),
        ]);
        assert_eq!(received(&root), [Ok(40), Err(Obstacle::Unsupported)]);
    }
}
