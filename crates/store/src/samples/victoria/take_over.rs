//! Copies the day files into VictoriaMetrics, and reads every sample back.

use std::time::Duration;

use jobgauge_model::{Millis, Points};

use super::{Series, Victoria};
use crate::catalogue::Entries;
use crate::samples::{Day, DayFiles, Subject};
use crate::{Error, Result, Selection};

const SUBJECTS_AT_ONCE: usize = 8;
/// By then it has the last write on disk, and shows the last new series.
const PAUSE_BEFORE_READING: Duration = Duration::from_secs(12);

impl Victoria {
    /// What is there already is not sent again. Returns the number of samples.
    pub fn take_over(&self, files: &DayFiles, tell: &dyn Fn(&str)) -> Result<u64> {
        let days = files.days.within(Millis::MIN..=Millis::MAX)?;
        let mut has_sent = false;
        for day in &days {
            tell(&files.days.path(*day).display().to_string());
            self.take_snapshots(files, *day)?;
            self.compare(files, *day, |subject, series| {
                has_sent = true;
                self.take_series(subject, series)
            })?;
        }
        if has_sent {
            std::thread::sleep(PAUSE_BEFORE_READING);
        }
        let mut samples = 0;
        for day in days {
            samples += self.compare(files, day, |Subject { host, .. }, series| {
                let (path, name) = (files.days.path(day), &series[0].channel.name);
                let cause = format!(
                    "it does not give back {name:?} of {host:?} as {} has it; its -retentionPeriod \
                     must reach back that far, and -dedup.minScrapeInterval be at most 1ms",
                    path.display()
                );
                Err(Error::engine(self.name(), cause))
            })?;
        }
        Ok(samples)
    }

    /// Hands over each subject's series that it lacks. Returns the number of the day's samples.
    fn compare(
        &self,
        files: &DayFiles,
        day: Day,
        mut lacking: impl FnMut(Subject, Vec<Points>) -> Result<()>,
    ) -> Result<u64> {
        let whole =
            Selection { from: Some(day.start()), to: Some(day.end() - 1), ..Selection::default() };
        let mut samples = 0;
        for names in files.subjects(day)?.chunks(SUBJECTS_AT_ONCE) {
            let subjects: Vec<_> = names.iter().map(Subject::from_key).collect();
            let (ours, theirs) = (
                files.read_together(&subjects, &whole)?,
                self.exported(&subjects, &whole, &whole.times())?,
            );
            for ((subject, mut ours), theirs) in subjects.into_iter().zip(ours).zip(theirs) {
                samples += ours.iter().map(|series| series.points.len() as u64).sum::<u64>();
                let theirs = theirs.into_points();
                ours.retain(|ours| !theirs.iter().any(|theirs| holds(theirs, ours)));
                if !ours.is_empty() {
                    lacking(subject, ours)?;
                }
            }
        }
        Ok(samples)
    }

    fn take_series(&self, Subject { cluster, host, job }: Subject, all: Vec<Points>) -> Result<()> {
        let own = |Points { channel, points }| Series { job: job.map(Into::into), channel, points };
        let mut lines = Vec::new();
        self.api.add_lines(
            &mut lines,
            cluster,
            host,
            &all.into_iter().map(own).collect::<Vec<_>>(),
        );
        self.api.import(&lines)
    }

    fn take_snapshots(&self, files: &DayFiles, day: Day) -> Result<()> {
        let (latest, (nodes, jobs)) = (files.latest_of_hosts(day)?, files.snapshot_rows(day)?);
        self.catalogue.add_beside_samples(Entries {
            latest: latest.iter().map(|(cluster, host, at)| (cluster, host, *at)).collect(),
            nodes: nodes.iter().collect(),
            jobs: jobs.iter().collect(),
            parcels: None,
        })?;
        let differs =
            || Error::engine(self.catalogue.name(), "a snapshot differs from its original");
        for node in &nodes {
            let copies = self.catalogue.node_rows(day, &node.cluster, Some(&node.host))?;
            copies.contains(node).then_some(()).ok_or_else(differs)?;
        }
        for job in jobs {
            let copies =
                self.catalogue.job_rows(&job.cluster, &job.job, job.at, job.at.max(job.since))?;
            copies.contains(&(job.host, job.snapshot)).then_some(()).ok_or_else(differs)?;
        }
        Ok(())
    }
}

/// It keeps about twelve digits of a value, and fewer beside much larger ones.
fn holds(copy: &Points, original: &Points) -> bool {
    if copy.channel != original.channel {
        return false;
    }
    let largest = original.points.iter().fold(0.0, |most, (_, value)| value.abs().max(most));
    original.points.iter().all(|(at, value)| {
        let found = copy.points.binary_search_by_key(at, |(at, _)| *at);
        found.is_ok_and(|it| {
            (copy.points[it].1 - value).abs() <= 1e-10 * value.abs() + 1e-15 * largest
        })
    })
}
