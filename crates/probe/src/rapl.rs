//! The energy counters of processors and memory: `/sys/class/powercap`.

use std::collections::BTreeMap;

use jobgauge_model::Obstacle;

use crate::Root;

const FOLDER: &str = "sys/class/powercap";

#[derive(Clone, Debug)]
pub struct RaplZone {
    counter: String,
    /// Where its counter starts again.
    pub range_uj: Option<u64>,
}

impl RaplZone {
    /// Packages and memory, which do not overlap. `core` lies within a package, `psys` covers
    /// both, and `intel-rapl-mmio` repeats them. AMD's processors use Intel's names.
    pub fn all(root: &Root) -> Vec<Self> {
        let zones_in = |folder: String| {
            let names = root.names_in(&folder).filter(|name| name.starts_with("intel-rapl:"));
            names.map(|name| (name.clone(), format!("{folder}/{name}"))).collect::<Vec<_>>()
        };
        // A zone shows beside its parent, and again inside it.
        let outer = zones_in(FOLDER.into());
        let inner: Vec<_> = outer.iter().flat_map(|(_, folder)| zones_in(folder.clone())).collect();
        let folders: BTreeMap<_, _> = inner.into_iter().chain(outer).collect();
        let zone = |folder: String| {
            let name: String = root.attribute(&format!("{folder}/name")).ok()?;
            (name.starts_with("package-") || name == "dram").then(|| Self {
                counter: format!("{folder}/energy_uj"),
                range_uj: root.attribute(&format!("{folder}/max_energy_range_uj")).ok(),
            })
        };
        folders.into_values().filter_map(zone).collect()
    }

    pub fn energy_uj(&self, root: &Root) -> Result<u64, Obstacle> {
        root.attribute(&self.counter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{captured_tree, tree};

    fn energies(root: &Root) -> Vec<u64> {
        RaplZone::all(root).iter().map(|zone| zone.energy_uj(root).unwrap()).collect()
    }

    #[test]
    fn each_captured_zone_counts_once() {
        let Some((_folder, root)) = captured_tree("rapl") else { return };
        assert_eq!(energies(&root), [258218293244, 24468409791, 130570505826, 64930394974]);
        assert_eq!(RaplZone::all(&root)[0].range_uj, Some(262143328850));
    }

    #[test]
    fn zones_that_overlap_a_package_are_left_out() {
        let (_folder, root) = tree(&[
            ("sys/class/powercap/intel-rapl:0/name", "package-0\n"),
            ("sys/class/powercap/intel-rapl:0/energy_uj", "5\n"),
            ("sys/class/powercap/intel-rapl:0:0/name", "core\n"),
            ("sys/class/powercap/intel-rapl:1/name", "psys\n"),
            ("sys/class/powercap/intel-rapl-mmio:0/name", "package-0\n"),
        ]);
        assert_eq!(energies(&root), [5]);
    }
}
