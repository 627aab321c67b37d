//! The partitions as somebody sees them who is about to submit.

use super::listing::{records, value};
use super::{field, follow};
use crate::{AskError, Host, Menu, QueueLimits};

/// The first version that makes the folder for a job's output.
const MAKES_FOLDERS: u32 = 23;

pub fn ask(host: &Host) -> Result<Menu, AskError> {
    let queues = queues(&follow::show("partition", host)?.into_text()?);
    let version = host.run("scontrol", &["--version"]).ok().and_then(|mut printed| {
        printed.read_to_end().split_whitespace().nth(1)?.split('.').next()?.parse().ok()
    });
    Ok(Menu { queues, makes_folders: version >= Some(MAKES_FOLDERS), ..Menu::default() })
}

fn queues(text: &str) -> Vec<QueueLimits> {
    let queue = |record| {
        let max_time = field::duration(value(record, "MaxTime"));
        QueueLimits {
            name: value(record, "PartitionName").into(),
            is_default: value(record, "Default") == "YES",
            default_time: field::duration(value(record, "DefaultTime")).or(max_time),
            max_time,
            max_nodes: value(record, "MaxNodes").parse().ok(),
            max_cpus: None,
        }
    };
    records(text, "PartitionName=").map(queue).collect()
}

#[test]
fn reads_the_labs_partitions() {
    let text = crate::testing::fixture("captured/following/scontrol-show-partition.txt");
    let seen =
        |queue: QueueLimits| (queue.is_default, queue.max_time.unwrap().hours(), queue.max_nodes);
    let seen: Vec<_> = queues(&text).into_iter().map(seen).collect();
    assert_eq!(seen, [(true, 48.0, None), (false, 24.0, None)]);
}
