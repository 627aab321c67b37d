//! The nodes' samples, in day files or in VictoriaMetrics.

mod batch;
mod block;
mod checksums;
mod compact;
mod days;
mod files;
mod gathered;
mod layout;
mod limits;
mod read;
mod snapshots;
#[cfg(test)]
mod tests;
mod victoria;

use std::path::Path;

use jiff::Timestamp;
use jobgauge_model::{Delivery, JobSnapshot, Millis, NodeSnapshot, Points, Text};

use self::batch::Batch;
pub(crate) use self::checksums::verify_day;
pub(crate) use self::days::Day;
use self::files::{DayFiles, PERIOD};
use self::layout::Digests;
pub(crate) use self::snapshots::{JobRow, NodeRow};
use self::victoria::Victoria;
use crate::{Address, Catalogue, Engines, Result, Selection};

const SAMPLES_TOGETHER: usize = 4_000_000;
const MOST_TOGETHER: usize = 64;

/// A node, one job on it or, with an empty host, a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject<'a> {
    pub cluster: &'a str,
    pub host: &'a str,
    pub job: Option<&'a str>,
}

impl<'a> Subject<'a> {
    /// As the `subjects` table has it.
    fn key(self) -> (&'a str, &'a str, &'a str) {
        (self.cluster, self.job.unwrap_or_default(), self.host)
    }

    fn from_key([cluster, job, host]: &'a [Text; 3]) -> Self {
        Self { cluster, host, job: Some(job.as_str()).filter(|job| !job.is_empty()) }
    }
}

pub struct Samples {
    engine: Engine,
    digests: Digests,
}

enum Engine {
    Files(DayFiles),
    Victoria(Box<Victoria>),
}

impl Samples {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        Ok(Self { engine: Engine::Files(DayFiles::open(folder)?), digests: Digests::default() })
    }

    pub(crate) fn connect(
        write: &Address,
        engines: &Engines,
        catalogue: Catalogue,
    ) -> Result<Self> {
        let victoria = Victoria::new(write, engines.samples_read.as_ref(), catalogue)?;
        Ok(Self { engine: Engine::Victoria(victoria.into()), digests: Digests::default() })
    }

    /// Returns once they are on disk. Of two values of one series and instant, the later written
    /// stands. Each day is written whole or not at all.
    pub fn write(&self, deliveries: Vec<Delivery>) -> Result<()> {
        let now = Timestamp::now().as_millisecond();
        let batch = Batch::new(deliveries, &self.digests, now)?;
        match &self.engine {
            Engine::Files(files) => files.write(&batch),
            Engine::Victoria(victoria) => victoria.write(&batch, now),
        }
    }

    /// By name, scope and id. What is damaged is logged and left out.
    pub fn read(&self, subject: Subject, selection: &Selection) -> Result<Vec<Points>> {
        Ok(self.read_together(&[subject], selection)?.pop().unwrap_or_default())
    }

    /// As above, for each of some distinct subjects, up to the first error. Neighbours share
    /// blocks, so this is much quicker than reading one by one.
    pub fn read_each<'a>(
        &self,
        mut subjects: impl Iterator<Item = Subject<'a>>,
        selection: &Selection,
    ) -> impl Iterator<Item = Result<Vec<Points>>> {
        // Those before tell how many fit into memory together.
        let mut together = 1;
        let read_some = move || {
            let some: Vec<_> = subjects.by_ref().take(together).collect();
            if some.is_empty() {
                return None;
            }
            let read = match self.read_together(&some, selection) {
                Ok(read) => read,
                Err(error) => {
                    together = 0;
                    return Some(vec![Err(error)]);
                }
            };
            let samples: usize = read.iter().flatten().map(|series| series.points.len()).sum();
            together = (SAMPLES_TOGETHER * some.len() / samples.max(1)).clamp(1, MOST_TOGETHER);
            Some(read.into_iter().map(Ok).collect())
        };
        std::iter::from_fn(read_some).flatten()
    }

    /// When the last of the selected samples was taken, whatever the selection's times.
    pub fn latest(&self, subject: Subject, selection: &Selection) -> Result<Option<Millis>> {
        match &self.engine {
            Engine::Files(files) => files.latest(subject, selection),
            Engine::Victoria(victoria) => victoria.latest(subject, selection),
        }
    }

    /// The first and last instant of the days that hold anything.
    pub fn span(&self) -> Result<Option<(Millis, Millis)>> {
        match &self.engine {
            Engine::Files(files) => files.span(),
            Engine::Victoria(victoria) => victoria.span(),
        }
    }

    /// The latest snapshot of each of the cluster's nodes from the day of `at` and the day before,
    /// by host. Their `hwthreads` are left empty, for speed.
    pub fn node_snapshots(&self, cluster: &str, at: Millis) -> Result<Vec<NodeSnapshot>> {
        match &self.engine {
            Engine::Files(files) => files.node_snapshots(cluster, at),
            Engine::Victoria(victoria) => victoria.node_snapshots(cluster, None, at),
        }
    }

    /// As above, for one node, with its `hwthreads`.
    pub fn node_snapshot(
        &self,
        cluster: &str,
        host: &str,
        at: Millis,
    ) -> Result<Option<NodeSnapshot>> {
        match &self.engine {
            Engine::Files(files) => files.node_snapshot(cluster, host, at),
            Engine::Victoria(victoria) => {
                Ok(victoria.node_snapshots(cluster, Some(host), at)?.pop())
            }
        }
    }

    /// For each host, the latest snapshot of the run of this job that it saw between `from` and
    /// `to`. It can be from after `to`, since only the last of each run and day is kept.
    pub fn job_snapshots(
        &self,
        cluster: &str,
        job: &str,
        from: Millis,
        to: Millis,
    ) -> Result<Vec<JobSnapshot>> {
        match &self.engine {
            Engine::Files(files) => files.job_snapshots(cluster, job, from, to),
            Engine::Victoria(victoria) => victoria.job_snapshots(cluster, job, from, to),
        }
    }

    /// Does some of what follows a write later on. Says whether there is more.
    pub fn compact(&self, now: Millis) -> Result<bool> {
        match &self.engine {
            Engine::Files(files) => files.compact(now),
            Engine::Victoria(victoria) => victoria.settle(now),
        }
    }

    /// Removes the days that ended before this.
    pub fn expire(&self, before: Millis) -> Result<()> {
        match &self.engine {
            Engine::Files(files) => files.expire(before, false),
            Engine::Victoria(victoria) => victoria.expire(before, false),
        }
    }

    /// As above, but for those that were written since: history that somebody has filled in.
    pub fn expire_untouched(&self, before: Millis) -> Result<()> {
        match &self.engine {
            Engine::Files(files) => files.expire(before, true),
            Engine::Victoria(victoria) => victoria.expire(before, true),
        }
    }

    pub(crate) fn engine(&self) -> Option<&str> {
        self.victoria().map(Victoria::name)
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.victoria().map_or(Ok(()), Victoria::check)
    }

    pub(crate) fn place(&self) -> Option<String> {
        self.victoria().map(Victoria::place)
    }

    /// Copies a folder's day files. Returns the engine's name, the number of samples, and how many
    /// of them it has not kept.
    pub(crate) fn take_over(
        &self,
        folder: &Path,
        accepts_loss: bool,
        tell: &dyn Fn(&str),
    ) -> Result<(String, u64, u64)> {
        let Some(victoria) = self.victoria() else { return Ok(Default::default()) };
        let (samples, lost) = victoria.take_over(&DayFiles::open(folder)?, accepts_loss, tell)?;
        Ok((victoria.name().into(), samples, lost))
    }

    fn read_together(
        &self,
        subjects: &[Subject],
        selection: &Selection,
    ) -> Result<Vec<Vec<Points>>> {
        match &self.engine {
            Engine::Files(files) => files.read_together(subjects, selection),
            Engine::Victoria(victoria) => victoria.read_together(subjects, selection),
        }
    }

    fn victoria(&self) -> Option<&Victoria> {
        if let Engine::Victoria(victoria) = &self.engine { Some(victoria) } else { None }
    }
}
