//! Works out what an update changes in the stored runs. No I/O.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt, HashSet};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Job, State, Text};
use jobgauge_site::starts_alike;
use jobgauge_store::{Origin, Run, RunId};

use super::combine::{combine, is_news, uncounted_time};
use super::identity::{self, ROUNDING, are_within, has_ended};

pub struct Plan {
    /// The runs that were waiting or running, until the update mentions them.
    unmentioned: HashMap<RunId, Run>,
    /// By array, its rows of waiting tasks whose id is not in the update. The id lists the tasks,
    /// so it changes whenever one starts.
    renamed: HashMap<u64, Vec<RunId>>,
    news: BTreeMap<Text, Vec<Job>>,
    /// When the queue last listed each of the runs that may have changed.
    last_seen: HashMap<RunId, Timestamp>,
}

impl Plan {
    /// `open` are the runs that wait or run, and any other rows whose id may still change.
    pub fn new(open: Vec<Run>, jobs: Vec<Job>, last_seen: impl Fn(RunId) -> Timestamp) -> Self {
        let mut news = BTreeMap::<Text, Vec<Job>>::new();
        for job in jobs {
            news.entry(job.id.clone()).or_default().push(job);
        }
        let (mut unmentioned, mut renamed) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        let mut unchanged = HashSet::default();
        for run in open {
            let (Some(saved), stored) = (run.saved, &run.record) else { continue };
            match news.get(&stored.id).map(Vec::as_slice) {
                // Most of a poll ends here, without a look at the id's other runs.
                Some([record]) if is_repetition(stored, record) => {
                    unchanged.insert(stored.id.clone());
                    continue;
                }
                None => {
                    if let Some(array) = array_of_row(stored) {
                        renamed.entry(array).or_default().push(saved.id);
                    }
                }
                Some(_) => {}
            }
            unmentioned.insert(saved.id, run);
        }
        news.retain(|id, _| !unchanged.contains(id));
        let last_seen = unmentioned.keys().map(|id| (*id, last_seen(*id))).collect();
        Self { unmentioned, renamed, news, last_seen }
    }

    /// The records that may change something, by id, each id's in the order of events.
    pub fn take_news(&mut self) -> Vec<(Text, Vec<Job>)> {
        let mut news: Vec<_> = std::mem::take(&mut self.news).into_iter().collect();
        for (_, records) in &mut news {
            records.sort_by_key(|job| (job.state.is_active(), job.start.is_none(), job.start));
        }
        news
    }

    /// Those of one id's runs that its records change or add, each with its new record.
    pub fn changes(
        &mut self,
        stored: Vec<Run>,
        records: &[Job],
        at: Timestamp,
        zone: &TimeZone,
    ) -> Vec<(Run, Job)> {
        let with_record = |run: Run| (run.record.clone(), run);
        let mut runs: Vec<_> = stored.into_iter().map(with_record).collect();
        for record in records {
            if is_bare_requeue(record) {
                if let Some(position) = requeued_run(&runs, records) {
                    self.presume(identity::presume_requeued, &mut runs[position], at);
                }
                continue;
            }
            let jobs = || runs.iter().map(|(job, _)| job);
            if jobs().any(|job| has_overtaken(job, record, at)) {
                continue;
            }
            // A file in local time cannot say which of a repeated hour it means.
            let is_twin = |(job, run): &(Job, Run)| {
                run.origin == Origin::Imported && starts_alike(job, record, zone)
            };
            let known = identity::find(jobs(), record).or_else(|| runs.iter().position(is_twin));
            let position = known.or_else(|| {
                runs.push(with_record(self.take_renamed(record)?));
                Some(runs.len() - 1)
            });
            match position.map(|position| &mut runs[position]) {
                Some((job, run)) => {
                    let was_suspended = job.state == State::Suspended;
                    *job = combine(std::mem::take(job), record.clone());
                    if was_suspended && job.state == State::Running {
                        job.suspended = record.suspended.or_else(|| uncounted_time(job, at));
                    }
                    if run.has_archive {
                        // The archive is filed under the start.
                        job.start = run.record.start;
                    }
                    if let Some(saved) = run.saved {
                        self.unmentioned.remove(&saved.id);
                    }
                }
                // PBS logs a deletion with no more than the job's id.
                None if record.user.is_none() && record.start.or(record.submit).is_none() => {}
                None => runs.push((record.clone(), Run::default())),
            }
            for run in runs.iter_mut().filter(|(job, _)| is_superseded(job, record, records)) {
                let is_rerun = identity::is_same_user(&run.0, record);
                let end =
                    if is_rerun { identity::presume_requeued } else { identity::presume_ended };
                self.presume(end, run, record.start.map_or(at, |start| start.min(at)));
            }
        }
        keep_keys_apart(&mut runs);
        runs.retain(|(job, run)| run.saved.is_none() || is_news(&run.record, job));
        runs.into_iter().map(|(job, run)| (run, job)).collect()
    }

    pub fn into_unmentioned(self) -> Vec<Run> {
        self.unmentioned.into_values().filter(|run| run.record.state.is_active()).collect()
    }

    /// Ends a run when it was last seen, and at the `latest`.
    fn presume(
        &mut self,
        end: fn(Job, Timestamp) -> Job,
        (job, run): &mut (Job, Run),
        latest: Timestamp,
    ) {
        let last_seen = run.saved.and_then(|saved| {
            self.unmentioned.remove(&saved.id);
            self.last_seen.get(&saved.id)
        });
        *job = end(std::mem::take(job), last_seen.map_or(latest, |seen| latest.min(*seen)));
    }

    fn take_renamed(&mut self, record: &Job) -> Option<Run> {
        let id = self.renamed.get_mut(&array_of_row(record)?)?.pop()?;
        self.unmentioned.remove(&id)
    }
}

fn is_repetition(stored: &Job, record: &Job) -> bool {
    record.state == stored.state
        && (record.start, record.submit) == (stored.start, stored.submit)
        && !is_news(stored, &combine(stored.clone(), record.clone()))
}

/// Grid Engine's record of a rescheduled run has no times, so it does not say which run it means.
fn is_bare_requeue(record: &Job) -> bool {
    record.state == State::Requeued && record.start.or(record.end).is_none()
}

/// The run that such a record means. Once one has been requeued, the record may be a repeat, so
/// it ends another only if that has a successor.
fn requeued_run(runs: &[(Job, Run)], records: &[Job]) -> Option<usize> {
    let jobs = || runs.iter().map(|(job, _)| job);
    let may_be_repeat = jobs().any(|job| job.state == State::Requeued);
    jobs().position(|job| {
        let is_open = job.start.is_some() && !has_ended(job) && job.state != State::Requeued;
        let has_successor = jobs().any(|other| other.start > job.start);
        is_open && !is_listed(job, records) && (has_successor || !may_be_repeat)
    })
}

/// An id runs only once at a time, so a run is over when the queue shows it waiting or running anew.
fn is_superseded(run: &Job, record: &Job, records: &[Job]) -> bool {
    let is_anew = record.state == State::Pending || record.start > run.start;
    let is_under_way = run.state.is_active() && run.start.is_some();
    record.state.is_active()
        && is_anew
        && is_under_way
        && !is_listed(run, records)
        && identity::find([run].into_iter(), record).is_none()
}

/// Whether the queue still shows this run.
fn is_listed(run: &Job, records: &[Job]) -> bool {
    let mut started = records.iter().filter(|job| job.state.is_active() && job.start.is_some());
    started.any(|record| are_within(run.start, record.start, ROUNDING))
}

/// For a row that stands for several tasks of an array.
pub fn array_of_row(job: &Job) -> Option<u64> {
    job.array.filter(|task| task.index.is_none() && job.start.is_none()).map(|task| task.parent)
}

/// The queue is asked before accounting, so a job can wait in one and have run in the other.
fn has_overtaken(run: &Job, record: &Job, asked: Timestamp) -> bool {
    let is_since_asked = |start: Timestamp| asked.duration_since(start) <= ROUNDING;
    record.state == State::Pending
        && identity::is_same_submission(run, record)
        && run.start.is_some_and(is_since_asked)
}

/// A run that has not started is keyed by its submission, which can be the very second in which
/// another run of the job started.
fn keep_keys_apart(runs: &mut [(Job, Run)]) {
    let (started, others): (Vec<_>, Vec<_>) =
        runs.iter_mut().map(|(job, _)| job).partition(|job| job.start.is_some());
    if others.is_empty() {
        return;
    }
    let mut taken: HashSet<_> =
        started.iter().filter_map(|job| Some(job.start?.as_second())).collect();
    for job in others {
        while let Some(submit) = job.submit
            && !taken.insert(submit.as_second())
        {
            job.submit = submit.checked_add(SignedDuration::from_secs(1)).ok();
        }
    }
}
