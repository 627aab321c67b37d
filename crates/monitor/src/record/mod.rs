//! Takes in what a scheduler said.

mod announced;
mod cancelled_tasks;
mod check;
mod combine;
mod identity;
mod load;
mod plan;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashMapExt};
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Job, State, Text, Update};
use jobgauge_site::follow::LOOK_BACK;
use jobgauge_store::{Cluster, Origin, Run, RunId, Sight};

pub use self::announced::Stopped;
pub(crate) use self::check::{cluster_name, fault_of};
pub(crate) use self::combine::combine;
pub(crate) use self::identity::find;
pub use self::load::{Load, is_fresh};
use self::plan::Plan;
use crate::{Monitor, Result, lock};

/// How long accounting may take to tell of a job that has left the queue.
const GRACE: SignedDuration = SignedDuration::from_mins(5);
/// Keeps each transaction short enough not to hold up other writers.
const IDS_AT_ONCE: usize = 1000;
/// A save is lost only to a judge that saved the same run in between.
const ATTEMPTS: usize = 10;

/// For each cluster, its running jobs that the queue no longer lists. A restart forgets them,
/// which only lengthens their grace.
pub(crate) type Absences = HashMap<Text, HashMap<RunId, Absence>>;

#[derive(Clone, Copy)]
pub(crate) struct Absence {
    last_seen: Timestamp,
    missed: Timestamp,
}

impl Monitor {
    /// Returns once the update is on disk. A job that makes no sense is left out, and named as the
    /// cluster's problem.
    pub fn record(&self, update: Update) -> Result<()> {
        self.watched(self.save_update(update))
    }

    fn save_update(&self, mut update: Update) -> Result<()> {
        check::clean(&mut update)?;
        // Also makes updates take turns.
        let mut absences = lock(&self.absences);
        let catalogue = &self.store.catalogue;
        let is_answer = update.has_whole_queue
            || update.problem.is_none()
                && (update.cursor.is_some() || update.nodes.is_some() || !update.jobs.is_empty());
        if !is_answer && update.scheduler.is_none() && update.problem.is_none() {
            // A follower takes back what it said before it knew its cluster.
            return catalogue.withdraw_problem(&update.cluster);
        }
        let known = catalogue.cluster(&update.cluster)?;
        let known =
            known.unwrap_or_else(|| Cluster { name: update.cluster.clone(), ..Cluster::default() });
        // After the clocks were set back, it is what we heard last that is wrong.
        let is_stale =
            known.heard.is_some_and(|heard| update.at < heard && heard <= Timestamp::now());
        if is_stale {
            update.jobs.retain(|job| !job.state.is_active());
            (update.has_whole_queue, update.nodes) = (false, None);
        }
        let mut cluster = Cluster {
            scheduler: update.scheduler.or(known.scheduler),
            is_simulated: update.is_simulated || known.is_simulated,
            ..known.clone()
        };
        if cluster != known {
            catalogue.save_cluster(&cluster)?;
        }
        if let Some(nodes) = &update.nodes {
            catalogue.save_nodes(&update.cluster, nodes)?;
        }
        let load = self.load_of(&update)?;
        let script_of = |job: &Job| update.scripts.get(&job.id).map(String::as_str);
        let scripts: Vec<_> =
            update.jobs.iter().filter_map(|job| Some((job, script_of(job)?))).collect();
        if !scripts.is_empty() {
            catalogue.save_scripts(&scripts)?;
        }

        let (mut jobs, at) = (std::mem::take(&mut update.jobs), update.at);
        let mut open = cancelled_tasks::name_rows(catalogue, &cluster.name, &mut jobs)?;
        open.extend(catalogue.active(&cluster.name)?);
        let absent = absences.entry(cluster.name.clone()).or_default();
        let now = Absence { last_seen: known.heard.unwrap_or(at).min(at), missed: at };
        let mut plan = Plan::new(open, jobs, |id| absent.get(&id).unwrap_or(&now).last_seen);
        let is_complete = self.save_records(&cluster.name, &mut plan, at)?;
        if update.has_whole_queue {
            self.see_off(plan.into_unmentioned(), absent, now)?;
        }

        if let Some(earlier) = self.cursor_after_wrong_clock(cluster.cursor, at)? {
            tracing::warn!(cluster = %cluster.name, "the clock was ahead; asking for a week again");
            cluster.cursor = Some(earlier);
        } else if is_complete {
            cluster.cursor = cluster.cursor.max(update.cursor);
        }
        if !is_stale && (is_answer || update.problem.is_some()) {
            cluster.heard = is_answer.then_some(at).or(cluster.heard);
            cluster.problem = update.problem;
        }
        catalogue.save_cluster(&cluster)?;
        // One point of the cluster's plot is not worth holding up its jobs for.
        let _ = load.map(|load| self.watched(self.store.samples.write(vec![load])));
        Ok(())
    }

    /// While a clock is ahead, the scheduler is asked for times that it has not reached, and the
    /// cursor passes over the jobs that end meanwhile.
    fn cursor_after_wrong_clock(
        &self,
        cursor: Option<Timestamp>,
        asked: Timestamp,
    ) -> Result<Option<Timestamp>> {
        let now = Timestamp::now();
        let Some(cursor) = cursor.filter(|cursor| *cursor > asked.max(now) + GRACE) else {
            return Ok(None);
        };
        // It may be now that the clock is wrong.
        let now = self.believed_time(now)?.max(now);
        Ok((cursor > now + GRACE).then(|| now - LOOK_BACK))
    }

    /// Says whether all of them were saved.
    fn save_records(&self, cluster: &str, plan: &mut Plan, at: Timestamp) -> Result<bool> {
        let mut waiting = plan.take_news();
        for _ in 0..ATTEMPTS {
            let mut lost = Vec::new();
            for batch in waiting.chunks(IDS_AT_ONCE) {
                let (mut runs, mut owners) = (Vec::new(), Vec::new());
                for (owner, (id, records)) in batch.iter().enumerate() {
                    let stored = self.store.catalogue.runs_of(&Sight::Everything, cluster, id)?;
                    for (mut run, record) in plan.changes(stored, records, at, &self.config.zone) {
                        if run.record.state.is_active() {
                            run.origin = Origin::Followed;
                        }
                        runs.push(self.with_record(run, record, at));
                        owners.push(owner);
                    }
                }
                let left_out = self.store.catalogue.save(&runs, &[])?;
                let mut again: Vec<_> = left_out.into_iter().map(|run| owners[run]).collect();
                again.sort_unstable();
                again.dedup();
                lost.extend(again.into_iter().map(|owner| batch[owner].clone()));
            }
            waiting = lost;
            if waiting.is_empty() {
                return Ok(true);
            }
        }
        tracing::warn!(cluster, jobs = waiting.len(), "some jobs kept changing and were not saved");
        Ok(false)
    }

    /// Deals with the runs that have left the queue without a word from accounting. What `save`
    /// leaves out is still unmentioned at the next poll.
    fn see_off(
        &self,
        gone: Vec<Run>,
        absent: &mut HashMap<RunId, Absence>,
        now: Absence,
    ) -> Result<()> {
        let (mut ended, mut removed, mut still_absent) = (Vec::new(), Vec::new(), HashMap::new());
        for run in gone {
            let Some(id) = run.saved.map(|saved| saved.id) else { continue };
            if run.record.state == State::Pending {
                removed.push(id);
                continue;
            }
            let absence = absent.get(&id).copied().unwrap_or(now);
            still_absent.insert(id, absence);
            if now.missed.duration_since(absence.missed) >= GRACE {
                let record = identity::presume_ended(run.record.clone(), absence.last_seen);
                ended.push(self.with_record(run, record, now.missed));
            }
        }
        *absent = still_absent;
        if !(ended.is_empty() && removed.is_empty()) {
            self.store.catalogue.save(&ended, &removed)?;
        }
        Ok(())
    }
}
