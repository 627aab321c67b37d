//! Stores the samples of many senders together. A commit and a change of thread each cost as much
//! as the samples of a node.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jobgauge_model::{Delivery, Millis};
use jobgauge_monitor::{Error, Monitor};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use crate::Failure;
use crate::limits::Claim;
use crate::metrics::Metrics;

/// While writes overlap, each group waits this long for more. A lone sender is never kept waiting.
const GATHERING: Duration = Duration::from_millis(10);
/// A group grows while the one before it is stored, unless that hangs, as on a locked catalogue.
const LONGEST_HOLD_UP: Duration = Duration::from_secs(1);
/// A group is closed once its samples and snapshots take this much: about a hundred nodes' worth.
const GROUP_BYTES: usize = 500_000;
const SNAPSHOT_BYTES: usize = 1000;
const DAY: Millis = 86_400_000;

pub struct Intake {
    storage: Storage,
    /// The claims in it bound its memory.
    queue: UnboundedSender<Order>,
}

#[derive(Clone)]
struct Storage {
    monitor: Arc<Monitor>,
    metrics: Arc<Metrics>,
}

struct Order {
    deliveries: Vec<Delivery>,
    reply: oneshot::Sender<Result<(), Failure>>,
    _claim: Claim,
}

impl Intake {
    /// Within a runtime. Its task ends when it is dropped.
    pub fn start(monitor: Arc<Monitor>, metrics: Arc<Metrics>) -> Self {
        let (storage, (queue, orders)) = (Storage { monitor, metrics }, mpsc::unbounded_channel());
        tokio::spawn(gather(storage.clone(), orders));
        Self { storage, queue }
    }

    /// Returns once they are on disk.
    pub async fn store(&self, deliveries: Vec<Delivery>, claim: Claim) -> Result<(), Failure> {
        // An agent names its cores as ranges, so this can be far more than its body.
        claim.add(bytes_in(&deliveries))?;
        let (reply, outcome) = oneshot::channel();
        _ = self.queue.send(Order { deliveries, reply, _claim: claim });
        outcome.await.map_err(|_| Failure::internal("storing samples panicked"))?
    }

    /// For writes that have come together already. It blocks.
    pub fn store_each(&self, writes: &[Vec<Delivery>], now: Timestamp) -> Vec<Result<(), Failure>> {
        self.storage.store_each(writes, now)
    }
}

async fn gather(storage: Storage, mut queue: UnboundedReceiver<Order>) {
    let mut is_crowded = false;
    while let Some(first) = queue.recv().await {
        if is_crowded {
            sleep(GATHERING).await;
        }
        let (mut bytes, mut group) = (bytes_in(&first.deliveries), vec![first]);
        while bytes < GROUP_BYTES
            && let Ok(order) = queue.try_recv()
        {
            bytes += bytes_in(&order.deliveries);
            group.push(order);
        }
        is_crowded = group.len() > 1;
        let storage = storage.clone();
        let stored = tokio::task::spawn_blocking(move || storage.answer(group));
        _ = timeout(LONGEST_HOLD_UP, stored).await;
        is_crowded |= !queue.is_empty();
    }
}

impl Storage {
    fn answer(&self, mut group: Vec<Order>) {
        let take = |order: &mut Order| std::mem::take(&mut order.deliveries);
        let writes: Vec<_> = group.iter_mut().map(take).collect();
        for (order, outcome) in group.into_iter().zip(self.store_each(&writes, Timestamp::now())) {
            _ = order.reply.send(outcome);
        }
    }

    /// One sender's fault, or the damaged file of its day, must not cost the others their samples.
    /// So a group that fails is tried in halves; what is written twice counts once.
    fn store_each(&self, writes: &[Vec<Delivery>], now: Timestamp) -> Vec<Result<(), Failure>> {
        let all = writes.concat();
        let frames = || all.iter().flat_map(|delivery| &delivery.frames);
        let samples: usize = frames().map(|frame| frame.values.len()).sum();
        let days = frames().map(|frame| frame.at / DAY);
        let is_of_one_day = days.clone().min() == days.max();
        let outcome = self.monitor.ingest(all, now);
        let may_be_one_senders = match &outcome {
            Err(Error::Refused(_)) => true,
            Err(Error::File { .. } | Error::TooNew { .. }) => !is_of_one_day,
            _ => false,
        };
        if may_be_one_senders && writes.len() > 1 {
            let halves = writes.chunks(writes.len().div_ceil(2));
            return halves.flat_map(|half| self.store_each(half, now)).collect();
        }
        let count = |()| _ = self.metrics.samples_ingested.inc_by(samples as u64);
        vec![outcome.map(count).map_err(Failure::from); writes.len()]
    }
}

/// Roughly.
fn bytes_in(deliveries: &[Delivery]) -> usize {
    let of_one = |Delivery { frames, nodes, jobs, .. }: &Delivery| {
        let frames = frames.iter().map(|frame| size_of_val(frame) + size_of_val(&frame.values[..]));
        let nodes = nodes.iter().map(|node| SNAPSHOT_BYTES + size_of_val(&node.hwthreads[..]));
        let bindings = jobs.iter().map(|job| job.hwthreads.as_deref().unwrap_or_default());
        frames
            .chain(nodes)
            .chain(bindings.map(|all| SNAPSHOT_BYTES + size_of_val(all)))
            .sum::<usize>()
    };
    deliveries.iter().map(of_one).sum()
}

#[cfg(test)]
mod tests {
    use jobgauge_recording::line_protocol::{Defaults, parse};
    use jobgauge_site::Config;
    use jobgauge_store::{Selection, Store};

    use super::*;

    #[tokio::test]
    async fn a_refused_write_and_a_damaged_day_fail_only_their_senders() {
        let folder = tempfile::tempdir().unwrap();
        let monitor =
            Arc::new(Monitor::new(Store::open(folder.path()).unwrap(), Config::default()));
        std::fs::write(folder.path().join("samples/2025-06-16.sqlite"), [7; 4096]).unwrap();
        let metrics = Arc::<Metrics>::default();
        let intake = Intake::start(monitor.clone(), metrics.clone());
        let write = |host: &str, at: i64| {
            let line = format!("load,hostname={host} value=1 {at}");
            let defaults = Defaults { cluster: "c", precision: None, now: 0 };
            intake.store(parse(line.as_bytes(), defaults).unwrap(), Claim::default())
        };
        let (sound, damaged) = (1_750_000_000, 1_750_086_400);
        let outcomes = tokio::join!(
            write("n1", sound),
            write("unset-clock", 5),
            write("n2", sound),
            write("behind", damaged),
            write("n3", sound),
        );
        let status =
            |outcome: Result<(), Failure>| outcome.map_or_else(|it| it.status.as_u16(), |()| 200);
        assert_eq!(<[_; 5]>::from(outcomes).map(status), [200, 400, 200, 503, 200]);
        assert_eq!(metrics.samples_ingested.get(), 3);
        let day = Selection { to: Some(sound * 1000), ..Selection::default() };
        for host in ["n1", "n2", "n3"] {
            assert_eq!(monitor.node_series("c", host, &day).unwrap()[0].values, [Some(1.0)]);
        }
    }
}
