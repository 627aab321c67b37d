//! One row's cells as a job or a step.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::{Bytes, Job, Seconds, Source, State};

use super::cells::Cells;
use super::columns::Column::{self, *};
use super::header::Header;
use crate::slurm::field::{self, BadField, Exit, MemRequest};
use crate::slurm::id::Id;
use crate::slurm::record::{self, Record};
use crate::slurm::steps::{self, Kind, Step};
use crate::slurm::tres::{Allocation, Consumption, Gpus};

pub struct Row<'a> {
    pub header: &'a Header,
    pub cells: &'a Cells,
    pub zone: &'a TimeZone,
}

type Field<T> = Result<Option<T>, BadField>;

impl<'a> Row<'a> {
    pub fn id(&self) -> Result<Id<'a>, BadField> {
        let column = self.header.id_column();
        Id::parse(self.text(column)).ok_or_else(|| BadField::new(column.name(), self.text(column)))
    }

    pub fn job(&self, id: Id) -> Result<Job, BadField> {
        let raw_id = self.read(JobIDRaw, Id::parse)?.filter(|raw| !raw.is_cut);
        let mut job = record::identified(id, raw_id.map(|raw| raw.number));
        job.cluster = field::words(self.text(Cluster));
        job.name = field::words(self.text(JobName));
        job.user = field::words(self.text(User));
        job.group = field::words(self.text(Group));
        job.project = field::words(self.text(Account));
        job.partition = field::words(self.text(Partition));
        job.comment = field::words(self.text(Comment));
        job.state = self.read(Column::State, field::state)?.unwrap_or_default();
        (job.submit, job.start, job.end) = (self.time(Submit)?, self.time(Start)?, self.time(End)?);
        job.elapsed = self.elapsed()?;
        job.suspended = self.read(Suspended, field::duration)?;
        job.hosts = field::hosts(NodeList.name(), self.text(NodeList))?;
        job.allocated.nodes = self.nodes()?;
        job.allocated.cpus = self.cpus(job.elapsed)?;
        job.allocated.time_limit =
            self.either((Timelimit, field::duration), (TimelimitRaw, field::minutes))?;
        job.request.cpus = self.read(ReqCPUS, field::count)?;
        job.request.exclusive = self.read(Exclusive, |sharing| Some(sharing == "NODE"))?;
        // Without steps to add up, as with `sacct -X`, these are zero.
        let [cpu, user_cpu, system_cpu] = self.cpu_times()?;
        if let Some(cpu) = cpu.and_then(Seconds::nonzero) {
            (job.used.cpu, job.used.user_cpu, job.used.system_cpu) =
                (Some(cpu), user_cpu, system_cpu);
        }
        job.used.energy_joules = self.energy()?;

        let mut asked = self.read(ReqTRES, Allocation::parse)?;
        if let Some(nodes) = self.read(ReqNodes, field::count)?.filter(|nodes| *nodes > 0) {
            asked.get_or_insert_default().nodes.get_or_insert(nodes);
        }
        let record = Record {
            exit: self.read(ExitCode, Exit::parse)?,
            given: self.read(AllocTRES, Allocation::parse)?,
            asked,
            mem_request: self.read(ReqMem, MemRequest::parse)?,
            gres: self.gres(&job)?,
            has_no_nodes: self.text(NodeList) == field::NO_HOSTS,
            submit_line: self.text(SubmitLine),
            work_dir: self.text(WorkDir),
            stdout: self.text(StdOut),
            stderr: self.text(StdErr),
        };
        record.complete(&mut job);
        if let Some(signal) = self.read(DerivedExitCode, Exit::parse)?.and_then(|exit| exit.signal)
        {
            steps::note_step_signal(&mut job, signal);
        }
        Ok(job)
    }

    /// What a step's row says of a job whose own row is missing.
    pub fn stand_in_job(&self, id: Id) -> Result<Job, BadField> {
        let mut job = self.job(id)?;
        (job.name, job.files) = (None, None);
        (job.request, job.used) = Default::default();
        if self.header.is_from_sstat() {
            (job.state, job.source) = (State::Running, Source::Queue);
        }
        Ok(job)
    }

    /// `job_nodes` is its job's node count, where that is known.
    pub fn step(&self, name: &str, job_nodes: Option<u32>) -> Result<Step, BadField> {
        let elapsed = self.elapsed()?;
        let only_node = job_nodes.filter(|nodes| *nodes == 1);
        let (mut nodes, mut cpus) = (self.nodes()?.or(only_node), self.cpus(elapsed)?);
        if (nodes.is_none() || cpus.is_none())
            && let Some(given) = self.read(AllocTRES, Allocation::parse)?
        {
            (nodes, cpus) = (nodes.or(given.nodes), cpus.or(given.cpus));
        }
        let unstated = || if self.header.is_from_sstat() { State::Running } else { State::Unknown };
        let [cpu, user_cpu, system_cpu] = self.cpu_times()?;
        let mut step = Step {
            name: name.into(),
            state: self.read(Column::State, field::state)?.unwrap_or_else(unstated),
            signal: self.read(ExitCode, Exit::parse)?.and_then(|exit| exit.signal),
            start: self.time(Start)?,
            end: if Kind::of(name) == Kind::Launched { self.time(End)? } else { None },
            elapsed,
            hosts: if job_nodes == Some(1) {
                None
            } else {
                field::hosts(NodeList.name(), self.text(NodeList))?
            },
            nodes,
            cpus,
            tasks: self.read(NTasks, field::count)?.filter(|tasks| *tasks > 0),
            cpu,
            user_cpu,
            system_cpu,
            total: self.consumption(TRESUsageInTot)?,
            written: self.consumption(TRESUsageOutTot)?.disk,
            mean_task: self.one_task(TRESUsageInAve, [AveRSS, AveDiskRead, AvePages])?,
            largest_task: self.one_task(TRESUsageInMax, [MaxRSS, MaxDiskRead, MaxPages])?,
            energy_joules: self.energy()?,
        };
        step.mean_task.cpu = step.mean_task.cpu.or(self.read(AveCPU, field::duration)?);
        // The largest task stands in for the mean one, which errs on the high side.
        step.mean_task.disk = step.mean_task.disk.or(step.largest_task.disk);
        step.fill_in_totals(self.either((AveDiskWrite, field::size), (MaxDiskWrite, field::size))?);
        Ok(step)
    }

    /// Tells a step from a job where the id is cut before its dot, by the columns that only one of
    /// them fills. Failing those, an array's next task has the name of the one before.
    pub fn is_step_of(&self, job: &Job) -> bool {
        let is_filled = |column: &Column| !self.text(*column).is_empty();
        let name = self.text(JobName);
        if let Some(raw) = Id::parse(self.text(JobIDRaw)).filter(|raw| !raw.is_cut) {
            return raw.step.is_some();
        }
        match [User, Partition, Group].iter().find(|column| self.header.has(**column)) {
            Some(column) => !is_filled(column),
            None if self.header.has(NTasks) => is_filled(&NTasks),
            None => is_filled(&MaxRSS) || job.name.as_deref().is_some_and(|own| own != name),
        }
    }

    /// Whether a job's row carries a step's figures, as it did before Slurm listed `batch`.
    pub fn has_own_usage(&self) -> bool {
        !self.text(MaxRSS).is_empty()
    }

    #[inline(always)]
    pub fn text(&self, column: Column) -> &'a str {
        self.header.place(column).map_or("", |place| self.cells.get(place))
    }

    /// Inlined, so that the many columns that a table lacks cost one comparison each.
    #[inline(always)]
    fn read<T>(&self, column: Column, parse: impl FnOnce(&'a str) -> Option<T>) -> Field<T> {
        field::read(column.name(), self.text(column), parse)
    }

    #[inline(always)]
    fn either<T>(
        &self,
        first: (Column, impl FnOnce(&'a str) -> Option<T>),
        second: (Column, impl FnOnce(&'a str) -> Option<T>),
    ) -> Field<T> {
        match self.read(first.0, first.1)? {
            None => self.read(second.0, second.1),
            value => Ok(value),
        }
    }

    fn time(&self, column: Column) -> Field<Timestamp> {
        field::date(column.name(), self.text(column), self.zone)
    }

    fn elapsed(&self) -> Field<Seconds> {
        self.either((ElapsedRaw, field::seconds), (Elapsed, field::duration))
    }

    fn nodes(&self) -> Field<u32> {
        self.either((NNodes, field::count), (AllocNodes, field::count))
    }

    /// `CPUTime` is not time used, but CPUs times elapsed.
    fn cpus(&self, elapsed: Option<Seconds>) -> Field<u32> {
        if let cpus @ Some(_) = self.either((AllocCPUS, field::count), (NCpus, field::count))? {
            return Ok(cpus);
        }
        let held = self.either((CPUTimeRAW, field::seconds), (CPUTime, field::duration))?;
        Ok(held
            .zip(elapsed.and_then(Seconds::nonzero))
            .map(|(held, ran)| (held / ran).round() as u32))
    }

    /// Total, user and system.
    fn cpu_times(&self) -> Result<[Option<Seconds>; 3], BadField> {
        let user = self.read(UserCPU, field::duration)?;
        let system = self.read(SystemCPU, field::duration)?;
        let parts = user.zip(system).map(|(user, system)| user + system);
        Ok([self.read(TotalCPU, field::duration)?.or(parts), user, system])
    }

    fn energy(&self) -> Field<f64> {
        self.either((ConsumedEnergyRaw, field::joules), (ConsumedEnergy, field::joules))
    }

    /// `AllocGRES` is for the job, but `ReqGRES` for each node.
    fn gres(&self, job: &Job) -> Field<Gpus> {
        let given = self.read(AllocGRES, Gpus::parse_gres)?.filter(Gpus::any);
        let asked = self.read(ReqGRES, Gpus::parse_gres)?.zip(job.allocated.nodes);
        Ok(given.or(asked.map(|(gpus, n)| Gpus { count: gpus.count.saturating_mul(n), ..gpus })))
    }

    #[inline(always)]
    fn consumption(&self, column: Column) -> Result<Consumption, BadField> {
        Ok(self.read(column, Consumption::parse)?.unwrap_or_default())
    }

    #[inline(always)]
    fn one_task(&self, list: Column, sizes: [Column; 3]) -> Result<Consumption, BadField> {
        let [mem, disk, pages] = sizes;
        let mut used = self.consumption(list)?;
        used.mem = used.mem.or(self.read(mem, field::size)?);
        used.disk = used.disk.or(self.read(disk, field::size)?);
        used.major_faults =
            used.major_faults.or(self.read(pages, field::size)?.map(|Bytes(count)| count));
        Ok(used)
    }
}
