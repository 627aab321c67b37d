//! Takes in what ClusterCockpit's adapter says. Where the scheduler is followed too, its word
//! stands, and the adapter only adds which cores and GPUs a job has.

use jiff::{SignedDuration, Timestamp};
use jobgauge_clustercockpit::messages::{NodeStates, Start, Stop};
use jobgauge_clustercockpit::{number_of, threads_of};
use jobgauge_model::{Evidence, Job, NodeStatus, Reading, Scheduler, Seconds, State, Text, Update};
use jobgauge_schedulers::{Input, MOST_SCRIPT_BYTES, batch_system};
use jobgauge_store::{Annotation, Origin, Run, Sight};

use super::identity::{find, has_ended, presume_requeued};
use super::{ATTEMPTS, cluster_name, combine};
use crate::nodes::hosts_of;
use crate::{Error, Monitor, Result};

/// A follower that has been silent for longer is taken to be gone.
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_hours(1);
/// No clock is so wrong, and such a job would never be settled.
const MOST_AHEAD: SignedDuration = SignedDuration::from_hours(24);

pub enum Stopped {
    Now(Box<Job>),
    /// Or it is left to the scheduler that is followed.
    Already,
    Unknown,
}

impl Monitor {
    /// Says whether this start is news.
    pub fn start_job(&self, start: &Start, now: Timestamp) -> Result<bool> {
        self.watched(self.save_start(start, now))
    }

    fn save_start(&self, start: &Start, now: Timestamp) -> Result<bool> {
        let (catalogue, cluster, number) =
            (&self.store.catalogue, &start.cluster, start.extras.number);
        cluster_name(cluster)?;
        check_time("startTime", start.at, now)?;
        let mut job = start.job(self.description(cluster)?.as_ref());
        if let Some(shown) = start.slurm_info().and_then(|info| self.shown_by_slurm(info)) {
            add_request(&mut job, shown);
        }
        self.note_hosts(cluster, Vec::from_iter(hosts_of(&job)).iter())?;
        let script = start.extras.script.as_deref();
        if let Some(script) = script.filter(|script| script.len() <= MOST_SCRIPT_BYTES) {
            catalogue.save_scripts(&[(&job, script)])?;
        }
        let is_placed =
            catalogue.save_placement(cluster, number, start.at, &start.placement.to_json())?;
        // The follower will bring it under an id that cannot be told from here.
        let is_left =
            job.array.is_some_and(|task| task.index.is_none()) && self.is_followed(cluster, now)?;
        for _ in 0..ATTEMPTS {
            let mut runs = self.runs_numbered(&Sight::Everything, cluster, number)?;
            let found = find(runs.iter().map(|run| &run.record), &job);
            let is_news = is_placed || found.is_none() && !is_left;
            let changes = match found.map(|position| runs.swap_remove(position)) {
                _ if !is_news => Vec::new(),
                Some(run) if run.record.state != State::Pending => {
                    let mut record = run.record.clone();
                    record.request.exclusive = record.request.exclusive.or(job.request.exclusive);
                    self.with_overtaken(self.with_record(run, record, now), runs, now)
                }
                _ if is_left => Vec::new(),
                waiting => self.begun(waiting.unwrap_or_default(), &job, runs, now),
            };
            if catalogue.save(&changes, &[])?.is_empty() {
                self.add_tags(start, &job)?;
                return Ok(is_news);
            }
        }
        Err(kept_changing())
    }

    /// A start that comes after that of a later run is of one that is over.
    fn begun(&self, run: Run, job: &Job, others: Vec<Run>, now: Timestamp) -> Vec<Run> {
        let record = if run.saved.is_some() {
            combine(run.record.clone(), job.clone())
        } else {
            job.clone()
        };
        let later = others.iter().filter_map(|run| run.record.start);
        let record = match later.filter(|start| Some(*start) > job.start).min() {
            Some(next_start) => presume_requeued(record, next_start),
            None => record,
        };
        let run = self.with_record(Run { origin: Origin::Followed, ..run }, record, now);
        self.with_overtaken(run, others, now)
    }

    /// The run, and any earlier one of its number that nobody has stopped.
    fn with_overtaken(&self, run: Run, others: Vec<Run>, now: Timestamp) -> Vec<Run> {
        let start = run.record.start;
        let is_overtaken =
            |other: &Run| other.record.state == State::Running && other.record.start < start;
        let requeued = others.into_iter().filter(is_overtaken).map(|other| {
            let record = presume_requeued(other.record.clone(), start.unwrap_or(now));
            self.with_record(other, record, now)
        });
        requeued.chain([run]).collect()
    }

    /// A tag that we cannot hold is no reason to refuse the job.
    fn add_tags(&self, start: &Start, job: &Job) -> Result<()> {
        if start.extras.tags.is_empty() {
            return Ok(());
        }
        let runs = self.runs_numbered(&Sight::Everything, &start.cluster, start.extras.number)?;
        let saved =
            find(runs.iter().map(|run| &run.record), job).and_then(|found| runs[found].saved);
        let tags = start.extras.tags.clone();
        let annotation = saved.map(|saved| Annotation { run: saved.id, folder: None, tags });
        self.store.catalogue.annotate(annotation.as_slice()).map(drop)
    }

    pub fn stop_job(&self, stop: &Stop, now: Timestamp) -> Result<Stopped> {
        self.watched(self.save_stop(stop, now))
    }

    fn save_stop(&self, stop: &Stop, now: Timestamp) -> Result<Stopped> {
        check_time("stopTime", stop.at, now)?;
        let catalogue = &self.store.catalogue;
        let clusters: Vec<Text> = match &stop.cluster {
            Some(cluster) => vec![cluster.clone()],
            None => catalogue.clusters()?.into_iter().map(|cluster| cluster.name).collect(),
        };
        for _ in 0..ATTEMPTS {
            let (mut runs, mut is_announced) = (Vec::new(), false);
            for cluster in &clusters {
                runs.extend(self.runs_numbered(&Sight::Everything, cluster, stop.number)?);
                is_announced |= catalogue.placement(cluster, stop.number, stop.start)?.is_some();
            }
            let second = |run: &Run| run.record.start.map(Timestamp::as_second);
            runs.retain(|run| {
                stop.start.is_none_or(|start| second(run) == Some(start.as_second()))
            });
            if runs.is_empty() && !is_announced {
                return Ok(Stopped::Unknown);
            }
            runs.retain(|run| run.record.has_run() && second(run) <= Some(stop.at.as_second()));
            let latest = runs.into_iter().max_by_key(second);
            let Some(run) = latest.filter(|run| !has_ended(&run.record)) else {
                return Ok(Stopped::Already);
            };
            let mut record = Job { state: stop.state, end: Some(stop.at), ..run.record.clone() };
            let span = record.start.and_then(|start| Seconds::between(start, stop.at));
            record.elapsed =
                span.map(|span| span.saturating_sub(record.suspended.unwrap_or_default()));
            // What the scheduler had counted belongs to a shorter run.
            (record.used, record.ending.remark) = (Default::default(), None);
            if catalogue.save(&[self.with_record(run, record.clone(), now)], &[])?.is_empty() {
                return Ok(Stopped::Now(Box::new(record)));
            }
        }
        Err(kept_changing())
    }

    pub fn set_node_states(&self, states: NodeStates, now: Timestamp) -> Result<()> {
        let NodeStates { cluster, mut nodes } = states;
        if self.is_followed(&cluster, now)? {
            return Ok(());
        }
        let description = self.description(&cluster)?;
        let of_cluster = Job { cluster: Some(cluster.clone()), ..Job::default() };
        let configured = &self.config.policy.settings(&of_cluster).node;
        for NodeStatus { host, cpus, threads_per_core, memory, gpus, .. } in &mut nodes {
            let spec = description.as_ref().and_then(|it| it.spec_of(host)).unwrap_or(configured);
            (*cpus, *threads_per_core) = (threads_of(spec), spec.threads_per_core);
            (*memory, *gpus) = (spec.memory, spec.gpus);
        }
        self.record(Update { cluster, at: now, nodes: Some(nodes), ..Update::default() })
    }

    /// The runs that a scheduler's adapter knows by this number, the latest first.
    pub fn runs_numbered(&self, sight: &Sight, cluster: &str, number: u64) -> Result<Vec<Run>> {
        let mut runs = self.store.catalogue.runs_numbered(sight, cluster, number)?;
        runs.retain(|run| number_of(&run.record) == Some(number));
        Ok(runs)
    }

    /// Only a follower moves a cluster's cursor.
    pub(crate) fn is_followed(&self, cluster: &str, now: Timestamp) -> Result<bool> {
        let cursor = self.store.catalogue.cluster(cluster)?.and_then(|known| known.cursor);
        Ok(cursor.is_some_and(|at| now.duration_since(at) < LONGEST_SILENCE))
    }

    fn shown_by_slurm(&self, info: &str) -> Option<Job> {
        let format =
            batch_system(Scheduler::Slurm).formats().iter().find(|it| (it.recognises)(info))?;
        let (mut reader, mut reading) = ((format.reader)(&self.config.zone), Reading::default());
        reader.read(&mut Input::from_bytes("slurmInfo", format!("{info}\n")), &mut reading);
        reader.finish(&mut reading);
        reading.runs.into_iter().next().map(|Evidence { job, .. }| job)
    }
}

/// The adapter sends neither a task's index nor the memory, but `scontrol` shows both.
fn add_request(job: &mut Job, shown: Job) {
    if number_of(&shown) != number_of(job) || super::fault_of(&shown).is_some() {
        return;
    }
    let exclusive = job.request.exclusive;
    (job.id, job.raw_id, job.array) = (shown.id, shown.raw_id, shown.array);
    (job.group, job.comment, job.files) = (shown.group, shown.comment, shown.files);
    (job.allocated, job.request) = (job.allocated.or(shown.allocated), shown.request);
    job.request.exclusive = exclusive;
}

fn check_time(field: &str, at: Timestamp, now: Timestamp) -> Result<()> {
    match at.duration_since(now) > MOST_AHEAD {
        true => {
            Err(Error::Refused(format!("{field}: it is over a day ahead of the server's clock")))
        }
        false => Ok(()),
    }
}

fn kept_changing() -> Error {
    Error::Refused("the job kept changing meanwhile; send it again".into())
}
