//! The one thread that writes samples. All that arrives during one commit shares the next.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rusqlite::Connection;

use super::batch::{Batch, DayBatch};
use super::days::{Day, Days};
use crate::{Error, Result};

/// A commit costs as much CPU time as several writes. So while writes overlap, each commit waits
/// this long for more; a lone sender is never kept waiting.
const GATHERING: Duration = Duration::from_millis(10);

pub struct Writer {
    days: Arc<Days>,
    /// `None` tells the thread to end.
    queue: Sender<Option<Order>>,
    thread: Option<JoinHandle<()>>,
}

struct Order {
    batch: Batch,
    outcome: Result<()>,
    reply: Sender<Result<()>>,
}

impl Writer {
    pub fn start(days: Arc<Days>) -> Result<Self> {
        let ((queue, orders), theirs) = (mpsc::channel(), days.clone());
        let thread = thread::Builder::new().name("samples".into());
        let thread = thread.spawn(move || serve(&theirs, &orders));
        let thread = thread.map_err(Error::at(&days.folder))?;
        Ok(Self { days, queue, thread: Some(thread) })
    }

    pub fn write(&self, batch: Batch) -> Result<()> {
        let (reply, answer) = mpsc::channel();
        _ = self.queue.send(Some(Order { batch, outcome: Ok(()), reply }));
        answer.recv().unwrap_or_else(|_| {
            let cause = io::Error::other("the thread that writes samples has ended");
            Err(Error::File { path: self.days.folder.clone(), cause })
        })
    }
}

impl Drop for Writer {
    /// Waits for the thread, so that the files are closed in good order.
    fn drop(&mut self) {
        _ = self.queue.send(None);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn serve(days: &Days, queue: &Receiver<Option<Order>>) {
    let mut is_crowded = false;
    while let Ok(Some(first)) = queue.recv() {
        if is_crowded {
            thread::sleep(GATHERING);
        }
        // Nobody can drop the writer while waiting for it, so no `None` is among these.
        let mut orders: Vec<_> = [first].into_iter().chain(queue.try_iter().flatten()).collect();
        is_crowded = orders.len() > 1;
        let touched: BTreeSet<_> =
            orders.iter().flat_map(|order| order.batch.days.keys().copied()).collect();
        for day in touched {
            commit(days, day, &mut orders);
        }
        for Order { outcome, reply, .. } in orders {
            _ = reply.send(outcome);
        }
    }
}

fn commit(days: &Days, day: Day, orders: &mut [Order]) {
    let mut parts: Vec<_> = (orders.iter_mut().filter(|order| order.outcome.is_ok()))
        .filter_map(|order| Some((order.batch.days.get(&day)?, &mut order.outcome)))
        .collect();
    if parts.is_empty() {
        return;
    }
    let committed = days.write(day, |connection| {
        for (batch, outcome) in &mut parts {
            **outcome = insert_or_undo(connection, batch)?;
        }
        Ok(())
    });
    let Err(error) = committed else { return };
    let cause = match error {
        Error::File { cause, .. } => cause.to_string(),
        Error::Database(cause) => cause.to_string(),
        error => error.to_string(),
    };
    for (_, outcome) in parts {
        *outcome =
            Err(Error::File { path: days.path(day), cause: io::Error::other(cause.clone()) });
    }
}

/// The inner error is a refusal, which concerns this batch alone.
fn insert_or_undo(day: &Connection, batch: &DayBatch) -> Result<Result<()>> {
    let run = |statement| day.prepare_cached(statement)?.execute(());
    run("SAVEPOINT batch")?;
    let outcome = match batch.insert(day) {
        Err(refusal @ Error::Refused(_)) => {
            run("ROLLBACK TO batch")?;
            Err(refusal)
        }
        inserted => Ok(inserted?),
    };
    run("RELEASE batch")?;
    Ok(outcome)
}
