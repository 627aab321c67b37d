//! Putting rows together into runs.
//!
//! A job's steps nearly always follow it, and are folded in at once. The others wait for the end:
//! those of sorted or filtered files, and those of running jobs, to which `sstat` may add.

use foldhash::HashMap;
use jobgauge_model::{Evidence, Job, Reading, Seconds, Text, text};

use super::columns::Column;
use super::row::Row;
use crate::slurm::field::BadField;
use crate::slurm::id::Id;
use crate::slurm::steps::{self, Kind, Step};

#[derive(Default)]
pub struct Runs {
    runs: Vec<Evidence>,
    /// The steps below the last run's row, while more may follow.
    open_steps: Option<Vec<Step>>,
    /// By job id.
    waiting: HashMap<Text, Waiting>,
    /// How often each id that a narrow column cut short has come.
    cut_ids: HashMap<Text, u32>,
}

#[derive(Default)]
struct Waiting {
    steps: Vec<Step>,
    /// The job, should its own row never come.
    stand_in: Option<Box<Job>>,
    /// Whether the stand-in comes from a step that lasted as long as the job.
    spans_job: bool,
}

impl Runs {
    /// Gives the job, if the row started one.
    pub fn add(&mut self, row: &Row) -> Result<Option<&mut Job>, BadField> {
        let id = row.id()?;
        let open = self.open_job().filter(|job| match id.job.strip_suffix('+') {
            Some(stem) => job.id.starts_with(stem) && row.is_step_of(job),
            None => job.id == id.job,
        });
        let (is_open, open_since) = (open.is_some(), open.and_then(|job| job.start));
        let job_nodes = open.and_then(|job| job.allocated.nodes);
        let name = match (id.step, row.text(Column::JobName)) {
            (None, _) if !(id.is_cut && is_open) => return self.add_job(row, id),
            (Some("+") | None, name @ ("batch" | "extern" | "interactive")) => name,
            (name, _) => name.unwrap_or("+"),
        };
        match (row.step(name, job_nodes), &mut self.open_steps) {
            // One that started before the job belongs to an earlier run.
            (Ok(step), Some(steps))
                if is_open && step.start.is_none_or(|s| Some(s) >= open_since) =>
            {
                steps.push(step);
            }
            (Ok(step), _) => self.add_stray(row, id, step)?,
            (Err(error), _) => {
                if let Some(run) = self.runs.last_mut().filter(|_| is_open) {
                    run.job.used.mem_peak_is_floor = true;
                }
                return Err(error);
            }
        }
        Ok(None)
    }

    pub fn finish(&mut self, reading: &mut Reading) {
        self.close();
        if !self.waiting.is_empty() {
            self.place_waiting();
        }
        // A million runs are moved, not copied.
        if reading.runs.is_empty() {
            std::mem::swap(&mut reading.runs, &mut self.runs);
        }
        reading.runs.append(&mut self.runs);
    }

    pub fn closed(&mut self) -> &mut Vec<Evidence> {
        self.close();
        &mut self.runs
    }

    /// Ends the last run, and gives its buffer of steps for the next.
    fn close(&mut self) -> Vec<Step> {
        let (Some(mut steps), Some(run)) = (self.open_steps.take(), self.runs.last_mut()) else {
            return Vec::new();
        };
        if run.job.state.is_active() && !steps.is_empty() && Id::parse(&run.job.id).is_some() {
            self.waiting.entry(run.job.id.clone()).or_default().steps.append(&mut steps);
        } else {
            steps::fold(&mut run.job, &mut steps);
        }
        steps.clear();
        steps
    }

    fn open_job(&self) -> Option<&Job> {
        self.open_steps.as_ref().and(self.runs.last()).map(|run| &run.job)
    }

    fn add_job(&mut self, row: &Row, id: Id) -> Result<Option<&mut Job>, BadField> {
        let mut job = row.job(id)?;
        let own_usage = row.has_own_usage().then(|| row.step("+", None)).transpose()?;
        if id.is_cut {
            let seen = self.cut_ids.entry(job.id.clone()).or_default();
            *seen += 1;
            if *seen > 1 {
                job.id = text!("{}#{seen}", job.id);
            }
        } else if self.open_job() == Some(&job) {
            return Ok(None);
        }
        if let Some(step) = own_usage {
            steps::fold(&mut job, &mut vec![Step { nodes: None, ..step }]);
        }
        self.open_steps = Some(self.close());
        self.runs.push(job.into());
        Ok(self.runs.last_mut().map(|run| &mut run.job))
    }

    fn add_stray(&mut self, row: &Row, id: Id, step: Step) -> Result<(), BadField> {
        let stand_in = row.stand_in_job(id)?;
        let waiting = self.waiting.entry(id.job.into()).or_default();
        if step.kind() == Kind::Script || !waiting.spans_job {
            waiting.spans_job = step.kind() != Kind::Launched;
            waiting.stand_in = Some(Box::new(stand_in));
        }
        waiting.steps.push(step);
        Ok(())
    }

    fn place_waiting(&mut self) {
        // `sstat` knows an array task by its plain number.
        let mut places: HashMap<Text, Vec<usize>> = HashMap::default();
        for (place, Evidence { job, .. }) in self.runs.iter().enumerate() {
            let ids = [job.id.clone()].into_iter().chain(job.raw_id.map(|raw| text!("{raw}")));
            for id in ids.filter(|id| self.waiting.contains_key(id)) {
                places.entry(id).or_default().push(place);
            }
        }
        let mut waiting: Vec<_> = self.waiting.drain().collect();
        waiting.sort_unstable_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
        let mut steps_of: HashMap<usize, Vec<Step>> = HashMap::default();
        for (id, waiting) in waiting {
            let Some(places) = places.get(&id) else {
                self.runs.extend(waiting.into_job().map(Evidence::from));
                continue;
            };
            for step in waiting.steps {
                steps_of.entry(self.run_of(&step, places)).or_default().push(step);
            }
        }
        for (place, mut steps) in steps_of {
            steps::fold(&mut self.runs[place].job, &mut steps);
        }
    }

    /// Of the runs with the step's id, the last that started before it.
    fn run_of(&self, step: &Step, places: &[usize]) -> usize {
        let start = |place: &usize| self.runs[*place].job.start;
        let earlier =
            places.iter().filter(|place| step.start.is_none_or(|at| start(place) <= Some(at)));
        *earlier.max_by_key(|place| start(place)).unwrap_or(&places[0])
    }
}

impl Waiting {
    fn into_job(mut self) -> Option<Job> {
        let mut job = *self.stand_in?;
        if self.steps.len() > 1 {
            // The script's row shows only the first node.
            let given = &mut job.allocated;
            let widest = self.steps.iter().max_by_key(|step| step.cpus)?;
            if widest.cpus > given.cpus {
                (given.cpus, given.nodes) = (widest.cpus, widest.nodes);
                (given.mem, given.gpus, job.hosts) = (None, None, widest.hosts.clone());
            }
            if !self.spans_job {
                job.start = self.steps.iter().filter_map(|step| step.start).min();
                job.end = self.steps.iter().filter_map(|step| step.end).max();
                job.elapsed =
                    job.start.zip(job.end).and_then(|(from, to)| Seconds::between(from, to));
            }
        }
        steps::fold(&mut job, &mut self.steps);
        // Other steps may be missing too.
        job.used.nodes_launched = None;
        Some(job)
    }
}
