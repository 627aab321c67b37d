//! The queues and their limits, from `qstat -Q -f` and the server's `qstat -B -f`.

use super::attributes::Attributes;
use super::listing;
use crate::{AskError, Host, Menu, Partition, QueueLimits};

pub fn menu(host: &Host) -> Result<Menu, AskError> {
    let queues = host.run("qstat", &["-Q", "-f"])?.into_text()?;
    let server = host.run("qstat", &["-B", "-f"]).and_then(|printed| printed.into_text());
    let queues = parse(&queues, &server.unwrap_or_default()).into_iter().map(|queue| queue.limits);
    Ok(Menu { queues: queues.collect(), ..Menu::default() })
}

/// The queues that run jobs.
pub fn partitions(queues: &str, server: &str) -> Vec<Partition> {
    let partition = |Queue { limits, .. }| {
        let QueueLimits { name, default_time, max_time, .. } = limits;
        Partition { name, default_time, max_time, default_mem_per_cpu: None }
    };
    parse(queues, server).into_iter().filter(|queue| !queue.is_route).map(partition).collect()
}

struct Queue {
    limits: QueueLimits,
    is_route: bool,
}

fn parse(queues: &str, server: &str) -> Vec<Queue> {
    let server = listing::blocks(server).into_iter().next().map(|(_, server)| server);
    let queue = |(heading, queue): (&str, Attributes)| {
        let name = heading.strip_prefix("Queue: ")?;
        // The queue that a job is routed to may allow more than the server does.
        let is_route = queue.get("queue_type").is_some_and(|kind| kind.starts_with(['R', 'r']));
        let layers = || [Some(&queue), server.as_ref().filter(|_| !is_route)].into_iter().flatten();
        let time = |key| layers().find_map(|layer| layer.duration(key).ok()?);
        let count = |key| layers().find_map(|layer| layer.count(key).ok()?);
        let limits = QueueLimits {
            name: name.into(),
            is_default: server.as_ref().and_then(|server| server.get("default_queue"))
                == Some(name),
            default_time: time("resources_default.walltime"),
            max_time: time("resources_max.walltime"),
            max_nodes: count("resources_max.nodect"),
            max_cpus: count("resources_max.ncpus"),
        };
        Some(Queue { limits, is_route })
    };
    listing::blocks(queues).into_iter().filter_map(queue).collect()
}

#[test]
fn a_queue_without_a_limit_has_the_servers() {
    let invented = "Queue: a\n    resources_max.nodect = 4\nQueue: b\n    queue_type = Route\n";
    let server = "Server: head\n    default_queue = b\n    resources_max.walltime = 02:00:00\n";
    let seen = |Queue { limits: queue, .. }| {
        (queue.is_default, queue.max_time.map(|t| t.hours()), queue.max_nodes)
    };
    let seen: Vec<_> = parse(invented, server).into_iter().map(seen).collect();
    assert_eq!(seen, [(false, Some(2.0), Some(4)), (true, None, None)]);
}
