//! Work on many jobs at once.

use std::num::NonZero;
use std::sync::{Mutex, mpsc};
use std::thread;

use crate::lock;

/// Each thread holds one job's series in memory.
const MOST_THREADS: usize = 8;

/// For the commands that have the machine to themselves.
pub fn threads() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS)
}

/// The results in the items' order. `on_each` is called on this thread as they come. The first
/// failure leaves the further items undone.
pub fn map<Item: Send, Done: Send, Fault: Send>(
    threads: usize,
    items: Vec<Item>,
    work: impl Fn(Item) -> Result<Done, Fault> + Sync,
    on_each: impl Fn(),
) -> Result<Vec<Done>, Fault> {
    let waiting = Mutex::new(items.into_iter().enumerate());
    let next = || lock(&waiting).next();
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for _ in 0..threads {
            let (sender, next, work) = (sender.clone(), &next, &work);
            scope.spawn(move || {
                while let Some((position, item)) = next()
                    && sender.send(work(item).map(|done| (position, done))).is_ok()
                {
                }
            });
        }
        drop(sender);
        let mut done = results.into_iter().inspect(|_| on_each()).collect::<Result<Vec<_>, _>>()?;
        done.sort_unstable_by_key(|(position, _)| *position);
        Ok(done.into_iter().map(|(_, done)| done).collect())
    })
}
