//! `scontrol show partition`

use jobgauge_model::Bytes;

use super::field;
use super::listing::{records, value};
use crate::Partition;

/// `site_mem` is the cluster's `DefMemPerCPU`, for the partitions that have no default of their own.
pub fn parse(text: &str, site_mem: &str) -> Vec<Partition> {
    let partition = |record| {
        let size = |text| field::requested_size(text).and_then(Bytes::nonzero);
        let inherited = size(site_mem).filter(|_| size(value(record, "DefMemPerNode")).is_none());
        Partition {
            name: value(record, "PartitionName").into(),
            default_time: field::duration(value(record, "DefaultTime")),
            max_time: field::duration(value(record, "MaxTime")),
            default_mem_per_cpu: size(value(record, "DefMemPerCPU")).or(inherited),
        }
    };
    records(text, "PartitionName=").map(partition).collect()
}

#[test]
fn reads_the_labs_limits() {
    let text = crate::testing::fixture("captured/following/scontrol-show-partition.txt");
    let [batch, gpu] = &parse(&text, "500")[..] else { panic!() };
    let hours =
        [batch.default_time, batch.max_time, gpu.max_time].map(|time| time.unwrap().hours());
    assert_eq!((&*gpu.name, hours), ("gpu", [1.0, 48.0, 24.0]));
    assert_eq!(gpu.default_mem_per_cpu, Some(Bytes::MIB.times(500u32)));
}
