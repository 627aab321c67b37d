//! AMD's GPUs: `/sys/class/drm`, with `/sys/class/kfd` for their order and their processes.

use jobgauge_model::{Bytes, Obstacle, text};

use super::{Gpu, GpuName};
use crate::fields::{number, values};
use crate::{Pid, Root};

const CARDS: &str = "sys/class/drm";
const COMPUTE_NODES: &str = "sys/class/kfd/kfd/topology/nodes";
const PROCESSES: &str = "sys/class/kfd/kfd/proc";
/// Of `/dev/dri/renderDN`.
const MAJOR: u32 = 226;

struct Amd {
    name: GpuName,
    root: Root,
    folder: String,
    compute: Option<ComputeNode>,
}

/// A GPU as ROCm sees it.
#[derive(Clone, Copy)]
struct ComputeNode {
    place: u32,
    id: u64,
}

pub fn all(root: &Root) -> Result<Vec<Box<dyn Gpu>>, Obstacle> {
    let number = |name: String| name.strip_prefix("card")?.parse::<u32>().ok();
    let mut cards: Vec<_> = root.names_in(CARDS).filter_map(number).collect();
    let folder = |card: &u32| format!("{CARDS}/card{card}/device");
    cards.retain(|card| root.has(format!("{}/gpu_busy_percent", folder(card))));
    cards.sort_by_cached_key(|card| {
        let events = root.read(format!("{}/uevent", folder(card))).unwrap_or_default();
        let address = values(&events, "PCI_SLOT_NAME=").next().map(str::to_owned);
        (address, *card)
    });
    let cards = cards.iter().zip(0..).map(|(card, index)| Amd::new(root, folder(card), index));
    let mut cards: Vec<_> = cards.collect();
    cards.sort_by_key(|card| card.compute.map_or(u32::MAX, |node| node.place));
    if cards.is_empty() {
        return Err(Obstacle::Absent);
    }
    Ok(cards.into_iter().map(|card| Box::new(card) as Box<dyn Gpu>).collect())
}

impl Amd {
    fn new(root: &Root, folder: String, index: u32) -> Self {
        let mut files = root.names_in(format!("{folder}/drm"));
        let minor = files.find_map(|name| name.strip_prefix("renderD")?.parse::<u32>().ok());
        let id = root.attribute::<String>(&format!("{folder}/unique_id")).ok();
        let (uuid, device) = (id.map(|id| text!("GPU-{id}")), minor.map(|minor| (MAJOR, minor)));
        Self {
            name: GpuName { index, uuid, device, is_slice: false },
            root: root.clone(),
            folder,
            compute: minor.and_then(|minor| ComputeNode::of(root, minor)),
        }
    }

    fn figure(&self, file: &str) -> Result<u64, Obstacle> {
        self.root.attribute(&format!("{}/{file}", self.folder))
    }
}

impl ComputeNode {
    fn of(root: &Root, minor: u32) -> Option<Self> {
        root.names_in(COMPUTE_NODES).find_map(|node| {
            let properties = root.read(format!("{COMPUTE_NODES}/{node}/properties"))?;
            number(&properties, "drm_render_minor ").filter(|its| *its == u64::from(minor))?;
            let id = root.attribute(&format!("{COMPUTE_NODES}/{node}/gpu_id")).ok()?;
            Some(Self { place: node.parse().ok()?, id })
        })
    }
}

impl Gpu for Amd {
    fn name(&self) -> &GpuName {
        &self.name
    }

    fn busy(&self) -> Result<f64, Obstacle> {
        let percent = self.figure("gpu_busy_percent")?;
        (percent <= 100).then_some(percent as f64 / 100.0).ok_or(Obstacle::Unsupported)
    }

    fn memory_used(&self) -> Option<Bytes> {
        self.figure("mem_info_vram_used").ok().map(Bytes)
    }

    fn watts(&self) -> Option<f64> {
        let sensor = self.root.names_in(format!("{}/hwmon", self.folder)).next()?;
        let microwatts = |file| self.figure(&format!("hwmon/{sensor}/{file}")).ok();
        Some(microwatts("power1_average").or_else(|| microwatts("power1_input"))? as f64 / 1e6)
    }

    /// A process has a file for each GPU that it could use, and memory in those that it does.
    fn processes(&self) -> Vec<Pid> {
        let user = |pid: String| {
            let file = format!("{PROCESSES}/{pid}/vram_{}", self.compute?.id);
            self.root.attribute::<u64>(&file).ok().filter(|held| *held > 0)?;
            pid.parse().ok()
        };
        self.root.names_in(PROCESSES).filter_map(user).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn a_card_is_read_and_other_makers_are_passed_over() {
        let (_folder, root) = tree(&[
            ("sys/class/drm/card0/device/uevent", "DRIVER=ast\n"),
            ("sys/class/drm/card1-DP-1/device/gpu_busy_percent", "37\n"),
            ("sys/class/drm/card1/device/gpu_busy_percent", "37\n"),
            ("sys/class/drm/card1/device/mem_info_vram_used", "4096\n"),
            ("sys/class/drm/card1/device/unique_id", "8f3c55aa01d2e4b7\n"),
            ("sys/class/drm/card1/device/hwmon/hwmon3/power1_input", "91000000\n"),
        ]);
        let [gpu] = &all(&root).unwrap()[..] else { panic!() };
        assert_eq!(gpu.name().label(), "0 (GPU-8f3c55aa01d2e4b7)");
        assert_eq!(
            (gpu.busy(), gpu.memory_used(), gpu.watts()),
            (Ok(0.37), Some(Bytes(4096)), Some(91.0))
        );
    }

    #[test]
    fn cards_are_numbered_by_the_bus_and_listed_as_rocm_lists_them() {
        let (_folder, root) = tree(&[
            ("sys/class/drm/card0/device/gpu_busy_percent", "0\n"),
            ("sys/class/drm/card0/device/uevent", "PCI_SLOT_NAME=0000:c1:00.0\n"),
            ("sys/class/drm/card0/device/drm/renderD128/dev", "226:128\n"),
            ("sys/class/drm/card1/device/gpu_busy_percent", "0\n"),
            ("sys/class/drm/card1/device/uevent", "PCI_SLOT_NAME=0000:03:00.0\n"),
            ("sys/class/drm/card1/device/drm/renderD129/dev", "226:129\n"),
            ("sys/class/kfd/kfd/topology/nodes/2/properties", "drm_render_minor 128\n"),
            ("sys/class/kfd/kfd/topology/nodes/2/gpu_id", "4001\n"),
            ("sys/class/kfd/kfd/topology/nodes/3/properties", "drm_render_minor 129\n"),
            ("sys/class/kfd/kfd/topology/nodes/3/gpu_id", "4002\n"),
            ("sys/class/kfd/kfd/proc/77/vram_4001", "0\n"),
            ("sys/class/kfd/kfd/proc/77/vram_4002", "8192\n"),
        ]);
        let gpus = all(&root).unwrap();
        let each: Vec<_> = gpus.iter().map(|gpu| (gpu.name().index, gpu.processes())).collect();
        assert_eq!(each, [(1, vec![]), (0, vec![Pid(77)])]);
    }
}
