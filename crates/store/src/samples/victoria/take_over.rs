//! Copies the day files into VictoriaMetrics, and reads every sample back.

use std::time::Duration;

use jobgauge_model::{Millis, Points, count};

use super::{Series, Victoria};
use crate::catalogue::Entries;
use crate::samples::{Day, DayFiles, Subject};
use crate::{Error, Result, Selection};

const SUBJECTS_AT_ONCE: usize = 8;
/// By then it has the last write on disk, and shows the last new series.
const PAUSE_BEFORE_READING: Duration = Duration::from_secs(12);

impl Victoria {
    /// What is there already is not sent again. Returns the number of samples, and of those lost.
    pub fn take_over(
        &self,
        files: &DayFiles,
        accepts_loss: bool,
        tell: &dyn Fn(&str),
    ) -> Result<(u64, u64)> {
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
        let (mut samples, mut lost, mut first) = (0, 0, None);
        for day in days {
            samples += self.compare(files, day, |Subject { host, .. }, series| {
                lost += series.iter().map(|series| series.points.len() as u64).sum::<u64>();
                let (path, name) = (files.days.path(day), &series[0].channel.name);
                first.get_or_insert_with(|| format!("{name:?} of {host:?} in {}", path.display()));
                Ok(())
            })?;
        }
        let Some(first) = first.filter(|_| !accepts_loss) else { return Ok((samples, lost)) };
        let cause = format!(
            "of {}, it does not give back {lost} as they are, beginning with {first}. It drops those \
             older than its -retentionPeriod or over two days ahead, thins them by \
             -dedup.minScrapeInterval, and rounds small values beside huge ones. Mend that and \
             migrate again, or add --accept-loss",
            count(samples, "sample")
        );
        Err(Error::engine(self.name(), cause))
    }

    /// Hands over each subject's samples that it lacks. Returns the number of the day's samples.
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
                for ours in &mut ours {
                    let copy = theirs.iter().find(|theirs| theirs.channel == ours.channel);
                    drop_those_in(copy.map_or(&[], |copy| &copy.points), &mut ours.points);
                }
                ours.retain(|ours| !ours.points.is_empty());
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

/// It keeps about twelve digits of a value, and fewer beside much larger ones. That may cost a
/// value which is next to nothing, and no other.
fn drop_those_in(copy: &[(Millis, f64)], original: &mut Vec<(Millis, f64)>) {
    let largest = original.iter().fold(0.0, |most, (_, value)| value.abs().max(most));
    let next_to_nothing = (1e-15 * largest).min(1e-3);
    original.retain(|(at, value)| {
        let found = copy.binary_search_by_key(at, |(at, _)| *at);
        !found.is_ok_and(|it| (copy[it].1 - value).abs() <= 1e-10 * value.abs() + next_to_nothing)
    });
}

#[test]
fn a_value_that_a_huge_one_has_rounded_away_is_not_verified() {
    let mut original = vec![(1, 7.53), (2, 1.8e19), (3, 1.0 / 3.0), (4, 1e-9), (5, 1.0)];
    drop_those_in(&[(1, 0.0), (2, 1.8e19), (3, 0.333_333_333_333), (4, 0.0)], &mut original);
    assert_eq!(original, [(1, 7.53), (5, 1.0)]);
}
