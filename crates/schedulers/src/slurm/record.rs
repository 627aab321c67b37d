//! What a job's own record means, whichever command printed it.

use jobgauge_model::{
    Cause, Ending, Files, Job, MemBasis, Resources, Scheduler, Seconds, State, Usage,
};

use super::field::{Exit, MemRequest};
use super::id::Id;
use super::output_path;
use super::submit_line::SubmitLine;
use super::tres::{Allocation, Gpus};

/// The parts of a record that need weighing against each other. The rest goes straight into a
/// [`Job`].
#[derive(Default)]
pub struct Record<'a> {
    pub exit: Option<Exit>,
    pub given: Option<Allocation>,
    pub asked: Option<Allocation>,
    pub mem_request: Option<MemRequest>,
    /// For the whole job, where the site does not track GPUs as TRES.
    pub gres: Option<Gpus>,
    pub has_no_nodes: bool,
    pub submit_line: &'a str,
    pub work_dir: &'a str,
    pub stdout: &'a str,
    pub stderr: &'a str,
}

/// A job that knows only who it is.
pub fn identified(id: Id, raw_id: Option<u64>) -> Job {
    Job {
        id: id.job.into(),
        raw_id: raw_id.filter(|raw| *raw != id.number || id.job.contains(['_', '+'])),
        array: id.array,
        scheduler: Some(Scheduler::Slurm),
        ..Job::default()
    }
}

impl Record<'_> {
    pub fn complete(self, job: &mut Job) {
        self.settle_times(job);
        self.settle_ending(job);
        self.settle_resources(job);
        let submitted = SubmitLine::parse(self.submit_line);
        if let Some(submitted) = &submitted {
            submitted.describe_request(job);
        }
        job.request.interactive |= job.name.as_deref().is_some_and(names_a_session);
        self.settle_files(job, submitted.as_ref());
    }

    /// Slurm fills in a start for jobs that never had one, and an end for those that have none yet.
    fn settle_times(&self, job: &mut Job) {
        if job.state.is_active() {
            job.end = None;
        }
        // Slurm's own figure leaves out the time spent suspended, so ours does too.
        job.elapsed = job.elapsed.or_else(|| {
            let span = Seconds::between(job.start?, job.end?)?;
            Some(span.saturating_sub(job.suspended.unwrap_or_default()))
        });
        let took_no_time = job.elapsed == Some(Seconds::ZERO);
        let was_withdrawn = job.state == State::Cancelled && took_no_time && job.hosts.is_none();
        let had_no_nodes = self.has_no_nodes && job.elapsed.and_then(Seconds::nonzero).is_none();
        if job.state == State::Pending || was_withdrawn || had_no_nodes {
            (job.start, job.hosts, job.used) = (None, None, Usage::default());
            job.elapsed = job.elapsed.map(|_| Seconds::ZERO);
            if job.state == State::Timeout {
                job.state = State::Cancelled;
                job.ending.remark = Some("its deadline passed while it waited".into());
            }
        }
    }

    fn settle_ending(&self, job: &mut Job) {
        /// The low bits of slurmd's code for "cannot open the output file".
        const OUTPUT_ERROR: u8 = 53;
        let never_ran = job.start.is_none() && job.elapsed == Some(Seconds::ZERO);
        let is_placeholder = job.state.is_active() || (never_ran && job.state == State::Cancelled);
        match self.exit.filter(|_| !is_placeholder) {
            Some(Exit { signal: Some(OUTPUT_ERROR), .. }) if job.state == State::Failed => {
                job.ending = Ending {
                    is_inferred: false,
                    exit_code: Some(0),
                    signal: Some(OUTPUT_ERROR),
                    step_signal: None,
                    cause: Some(Cause::NotLaunched),
                    remark: Some("exit 0:53: Slurm could not open the job's output file".into()),
                };
            }
            Some(exit) => {
                (job.ending.exit_code, job.ending.signal) = (Some(exit.code), exit.signal)
            }
            None => {}
        }
    }

    fn settle_resources(&self, job: &mut Job) {
        let (given, asked) = (self.given.as_ref(), self.asked.as_ref());
        let known = |count: Option<u32>| count.filter(|count| *count > 0);
        job.request.cpus = known(job.request.cpus).or(asked.and_then(|tres| tres.cpus));
        let cpus = known(job.allocated.cpus).or(given.and_then(|t| t.cpus)).or(job.request.cpus);
        let nodes = known(job.allocated.nodes)
            .or(given.and_then(|tres| tres.nodes))
            .or(job.hosts.as_ref().map(|hosts| hosts.count()))
            .or(asked.and_then(|tres| tres.nodes));

        let lists = [given.and_then(|t| t.gpus.as_ref()), asked.and_then(|t| t.gpus.as_ref())];
        let mut lists = lists.into_iter().chain([self.gres.as_ref()]).flatten();
        let gpus = lists.clone().find(|gpus| gpus.any()).or(lists.next());
        // A site that tracks models lists one for every job that ran, named or not.
        let named = asked.and_then(|tres| tres.gpus.as_ref()).filter(|gpus| gpus.any()).or(gpus);
        job.request.gpu_type = named.and_then(|gpus| gpus.model.clone());
        job.request.gpu_slices = gpus.is_some_and(|gpus| gpus.are_slices);
        // Shards are shares of an unknown number of cards.
        let gpus = gpus.filter(|gpus| gpus.count > 0 || !gpus.are_slices).map(|gpus| gpus.count);

        let request = self.mem_request.filter(|request| request.each.0 > 0);
        job.request.mem_basis = job.request.mem_basis.or(request.and_then(|mem| mem.basis));
        let requested_mem = request.and_then(|request| match request.basis {
            Some(MemBasis::Cpu) => Some(request.each.times(cpus?)),
            Some(MemBasis::Node) => Some(request.each.times(nodes?)),
            Some(MemBasis::Gpu) => Some(request.each.times(gpus?)),
            Some(MemBasis::Job) | None => Some(request.each),
        });
        let mem = given.and_then(|t| t.mem).or(requested_mem).or(asked.and_then(|t| t.mem));

        let time_limit = job.allocated.time_limit.and_then(Seconds::nonzero);
        job.allocated = Resources { nodes, cpus, gpus, mem, time_limit };
        let energy = job.used.energy_joules.or(given.and_then(|tres| tres.energy_joules));
        job.used.energy_joules = energy.filter(|joules| *joules > 0.0);
    }

    fn settle_files(&self, job: &mut Job, submitted: Option<&SubmitLine>) {
        if [self.work_dir, self.stdout, self.stderr, self.submit_line].iter().all(|s| s.is_empty())
        {
            return;
        }
        let work_dir = Some(self.work_dir).filter(|dir| output_path::is_whole_and_absolute(dir));
        let path = |recorded: &str, option| {
            let pattern = Some(recorded).filter(|pattern| !pattern.is_empty());
            let pattern = pattern.or_else(|| submitted?.path(option))?;
            output_path::expand(pattern, work_dir, job)
        };
        let files = Files {
            work_dir: work_dir.map(String::from),
            stdout: path(self.stdout, ("output", 'o')),
            stderr: path(self.stderr, ("error", 'e')),
        };
        job.files = (files != Files::default()).then(|| Box::new(files));
    }
}

/// The names that `salloc`, `srun --pty` and Open OnDemand give to a job.
fn names_a_session(name: &str) -> bool {
    matches!(name, "interactive" | "bash" | "zsh" | "tcsh")
        || ["sys/dashboard/", "ondemand/"].iter().any(|prefix| name.starts_with(prefix))
}
