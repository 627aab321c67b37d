//! The processors' caches.

use std::collections::BTreeMap;

use jobgauge_model::Bytes;

use crate::Root;

/// All the cache that these hardware threads can fill together. Every level counts, because on
/// many processors a lower one holds no copy of a higher.
pub fn cache_size(root: &Root, hwthreads: &[u32]) -> Option<Bytes> {
    let mut caches = BTreeMap::new();
    for id in hwthreads {
        let folder = format!("sys/devices/system/cpu/cpu{id}/cache");
        for index in root.names_in(&folder) {
            let file = |name| root.read(format!("{folder}/{index}/{name}"));
            let size = file("size").and_then(|size| Bytes::parse(&size, Bytes::BYTE));
            if let Some((size, sharers)) = size.zip(file("shared_cpu_list")) {
                caches.insert((index, sharers), size);
            }
        }
    }
    caches.into_values().sum::<Bytes>().nonzero()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::tree;

    #[test]
    fn a_shared_cache_counts_once() {
        let (_folder, root) = tree(&[
            ("sys/devices/system/cpu/cpu0/cache/index2/size", "1024K\n"),
            ("sys/devices/system/cpu/cpu0/cache/index2/shared_cpu_list", "0\n"),
            ("sys/devices/system/cpu/cpu0/cache/index3/size", "32768K\n"),
            ("sys/devices/system/cpu/cpu0/cache/index3/shared_cpu_list", "0-1\n"),
            ("sys/devices/system/cpu/cpu1/cache/index2/size", "1024K\n"),
            ("sys/devices/system/cpu/cpu1/cache/index2/shared_cpu_list", "1\n"),
            ("sys/devices/system/cpu/cpu1/cache/index3/size", "32768K\n"),
            ("sys/devices/system/cpu/cpu1/cache/index3/shared_cpu_list", "0-1\n"),
        ]);
        assert_eq!(cache_size(&root, &[0, 1]), Some(Bytes(34 << 20)));
        assert_eq!(cache_size(&root, &[1]), Some(Bytes(33 << 20)));
        assert_eq!(cache_size(&root, &[2]), None);
    }
}
