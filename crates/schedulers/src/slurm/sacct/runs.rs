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
    lost: Option<Lost>,
}

/// The id of a job whose row was skipped. The steps below it go with it: they would make a wrong
/// job of their own, or add to another run of the same one.
struct Lost(Option<Text>);

impl Lost {
    fn owns(&mut self, step: Id) -> bool {
        *self.0.get_or_insert_with(|| step.job.into()) == step.job
    }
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
        let step = row.step(name, job_nodes)?;
        // One that started before the job belongs to an earlier run.
        let is_of_open_run = is_open && step.start.is_none_or(|start| Some(start) >= open_since);
        match &mut self.open_steps {
            Some(steps) if is_of_open_run => steps.push(step),
            _ if self.lost.as_mut().is_some_and(|lost| lost.owns(id)) => {}
            _ => self.add_stray(row, id, step)?,
        }
        Ok(None)
    }

    /// Notes a row that was skipped, given its id as far as that can be read.
    pub fn lose_row(&mut self, id: &str) {
        match Id::parse(id) {
            Some(id) if id.step.is_some() => {
                if let Some(run) = self.runs.last_mut().filter(|run| run.job.id == id.job) {
                    run.job.used.mem_peak_is_floor = true;
                }
            }
            Some(id) => {
                self.close();
                self.lost = Some(Lost(Some(id.job.into())));
            }
            None => self.lost = Some(Lost(None)),
        }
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
        self.lost = None;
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
                if let Some(place) = self.run_of(&step, places) {
                    steps_of.entry(place).or_default().push(step);
                }
            }
        }
        for (place, mut steps) in steps_of {
            steps::fold(&mut self.runs[place].job, &mut steps);
        }
    }

    /// Of the runs with the step's id, the last that started before it. A node's clock may lag, but
    /// a step that was over before any of them belongs to a run that is not here.
    fn run_of(&self, step: &Step, places: &[usize]) -> Option<usize> {
        let job = |place: &usize| &self.runs[*place].job;
        let has_started = |place: &usize| step.start.is_none_or(|at| job(place).start <= Some(at));
        let fit = |place: &usize| {
            (job(place).start, job(place).state.is_active() == step.state.is_active())
        };
        places.iter().copied().filter(has_started).max_by_key(fit).or_else(|| {
            let first = places.iter().copied().min_by_key(|place| job(place).start)?;
            let head_start = Seconds::between(step.start?, job(&first).start?)?;
            (head_start < step.elapsed.unwrap_or(Seconds::MINUTE)).then_some(first)
        })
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
