//! Bytes through disks and network interfaces, each counted once: `/proc/diskstats` and
//! `/proc/net/dev`, with `/sys` to tell hardware from what is stacked on it.

use jobgauge_model::Text;

use crate::Root;

/// In `diskstats`, whatever the disk's own.
const SECTOR: u64 = 512;

/// Remembers which devices count, until one comes or goes.
#[derive(Clone, Debug, Default)]
pub struct Devices {
    all: Vec<Text>,
    counted: Vec<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Traffic {
    pub device: Text,
    /// Read or received.
    pub bytes_in: u64,
    pub bytes_out: u64,
}

impl Devices {
    /// Not partitions, RAID, device mapper or loop devices, nor the single paths to an NVMe disk.
    pub fn disks(&mut self, root: &Root) -> Option<Vec<Traffic>> {
        let is_whole_disk = |name: &Text| {
            let folder = format!("sys/block/{}", name.replace('/', "!"));
            root.has(format!("{folder}/device"))
                && root.read(format!("{folder}/hidden")).is_none_or(|hidden| hidden.trim() != "1")
        };
        let all = root.read("proc/diskstats")?.lines().filter_map(disk).collect();
        Some(self.counted(all, |names| names.iter().map(is_whole_disk).collect()))
    }

    /// Not the loopback, bonds, bridges or VLANs. Other virtual ones count only where there is no
    /// hardware, as in a container.
    pub fn interfaces(&mut self, root: &Root) -> Option<Vec<Traffic>> {
        let is_hardware = |name: &Text| root.has(format!("sys/class/net/{name}/device"));
        let is_lowest = |name: &Text| {
            let mut files = root.names_in(format!("sys/class/net/{name}"));
            name != "lo" && !files.any(|file| file.starts_with("lower_"))
        };
        let all = root.read("proc/net/dev")?.lines().filter_map(interface).collect();
        Some(self.counted(all, |names| {
            let has_hardware = names.iter().any(is_hardware);
            names.iter().map(|name| is_lowest(name) && is_hardware(name) == has_hardware).collect()
        }))
    }

    fn counted(
        &mut self,
        all: Vec<Traffic>,
        choose: impl FnOnce(&[Text]) -> Vec<bool>,
    ) -> Vec<Traffic> {
        let names = all.iter().map(|traffic| &traffic.device);
        if !names.clone().eq(&self.all) {
            self.all = names.cloned().collect();
            self.counted = choose(&self.all);
        }
        let all = all.into_iter().zip(&self.counted);
        all.filter_map(|(traffic, counts)| counts.then_some(traffic)).collect()
    }
}

fn disk(line: &str) -> Option<Traffic> {
    let mut fields = line.split_ascii_whitespace();
    let device = fields.nth(2)?.into();
    let mut bytes = |skipped| fields.nth(skipped)?.parse::<u64>().ok()?.checked_mul(SECTOR);
    Some(Traffic { device, bytes_in: bytes(2)?, bytes_out: bytes(3)? })
}

fn interface(line: &str) -> Option<Traffic> {
    let (name, fields) = line.rsplit_once(':')?;
    let mut fields = fields.split_ascii_whitespace();
    let mut bytes = |skipped| fields.nth(skipped)?.parse().ok();
    Some(Traffic { device: name.trim().into(), bytes_in: bytes(0)?, bytes_out: bytes(7)? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    fn traffic(device: &str, bytes_in: u64, bytes_out: u64) -> Traffic {
        Traffic { device: device.into(), bytes_in, bytes_out }
    }

    fn interfaces(names: &[&str], sys: &[&str]) -> Vec<Traffic> {
        let lines =
            names.iter().map(|name| format!("{name:>7}:11 1 0 0 0 0 0 0 22 2 0 0 0 0 0 0\n"));
        let dev = format!("Inter-| Receive\n face |bytes\n{}", lines.collect::<String>());
        let sys: Vec<_> = sys.iter().map(|file| format!("sys/class/net/{file}")).collect();
        let mut files: Vec<_> = sys.iter().map(|file| (file.as_str(), "")).collect();
        files.push(("proc/net/dev", &dev));
        Devices::default().interfaces(&tree(&files).1).unwrap()
    }

    #[test]
    fn a_disk_counts_once_whatever_is_built_on_it() {
        let line = |name| format!(" 8 0 {name} 9 9 2 9 9 9 4 9 0 9 9\n");
        let stats = ["sda", "sda1", "dm-0", "loop0", "nvme0c0n1", "nvme0n1"].map(line).concat();
        let (_folder, root) = tree(&[
            ("proc/diskstats", &stats),
            ("sys/block/sda/device", ""),
            ("sys/block/dm-0/hidden", "0\n"),
            ("sys/block/nvme0c0n1/device", ""),
            ("sys/block/nvme0c0n1/hidden", "1\n"),
            ("sys/block/nvme0n1/device", ""),
            ("sys/block/nvme0n1/hidden", "0\n"),
        ]);
        let expected = [traffic("sda", 1024, 2048), traffic("nvme0n1", 1024, 2048)];
        assert_eq!(Devices::default().disks(&root).unwrap(), expected);
    }

    #[test]
    fn bonds_vlans_and_tunnels_do_not_repeat_the_hardware() {
        let names = ["lo", "eth0", "eth1", "bond0", "bond0.7", "tun0"];
        let sys = ["eth0/device", "eth1/device", "bond0/lower_eth0", "bond0.7/lower_bond0"];
        assert_eq!(interfaces(&names, &sys), [traffic("eth0", 11, 22), traffic("eth1", 11, 22)]);
    }

    #[test]
    fn a_container_counts_its_virtual_interface() {
        assert_eq!(
            interfaces(&["lo", "eth0", "br0"], &["br0/lower_eth0"]),
            [traffic("eth0", 11, 22)]
        );
    }
}
