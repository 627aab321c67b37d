//! One run as the rules see it, and the questions that several of them ask.

use jobgauge_model::{
    BlindSpot, Bytes, Evidence, Fact, Job, NodeSpec, Scheduler, Seconds, Source, State, Unit, Waste,
};

use crate::kill::{self, Kill};
use crate::lineage::Lineage;
use crate::policy::{Limits, Settings, Thresholds};
use crate::program::Programs;
use crate::siblings::Siblings;
use crate::site_rules::SiteRules;

/// Why a rule could not be checked, in the reader's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Missing(pub &'static str);

impl Missing {
    pub const STATE: Self = Self("the record does not say how the job ended");
    pub const ELAPSED: Self = Self("the record has no run time");
    pub const STILL_RUNNING: Self = Self("the job has not ended yet");
    pub const SIBLINGS: Self = Self("too few runs of the same job to compare");
    const UNWATCHED: Self = Self("the work was handed to a launcher and ran out of sight");
}

/// `format!`, unless nobody will read the words. Wording takes longer than judging.
macro_rules! words {
    ($case:expr, $($format:tt)+) => {
        if $case.is_worded { format!($($format)+) } else { String::new() }
    };
}
pub(crate) use words;

pub struct Case<'a> {
    pub evidence: &'a Evidence,
    pub job: &'a Job,
    pub thresholds: &'a Thresholds,
    pub limits: &'a Limits,
    pub programs: &'a Programs,
    pub site_rules: &'a SiteRules,
    /// This run and the others that should share its request.
    pub siblings: &'a Siblings,
    pub lineage: Option<&'a Lineage>,
    pub kill: Option<Kill>,
    /// False where only rules, costs and requests are wanted, as in a row of CSV.
    pub is_worded: bool,
    site_node: &'a NodeSpec,
}

impl<'a> Case<'a> {
    pub fn new(
        evidence: &'a Evidence,
        settings: &'a Settings,
        siblings: &'a Siblings,
        lineage: Option<&'a Lineage>,
        is_worded: bool,
    ) -> Self {
        Self {
            evidence,
            job: &evidence.job,
            thresholds: &settings.rules,
            limits: &settings.limits,
            programs: &settings.programs,
            site_rules: &settings.site_rules,
            siblings,
            lineage,
            kill: kill::explain(evidence, settings),
            is_worded,
            site_node: &settings.node,
        }
    }

    pub fn min_runtime(&self) -> Seconds {
        self.thresholds.min_runtime_of(self.job)
    }

    /// `usual`, unless `--min-runtime 0` asks for a small test to be judged by its proportions.
    pub fn floor<T>(&self, usual: T, lifted: T) -> T {
        if self.min_runtime() == Seconds::ZERO { lifted } else { usual }
    }

    /// Whether it ran for long enough to show how it uses its allocation.
    pub fn require_judgeable(&self) -> Result<(), Missing> {
        let job = self.job;
        let is_measured = job.used.cpu.is_some() || job.used.mem_peak.is_some();
        match job.elapsed {
            _ if job.state == State::Pending => Err(Missing("the job has not run")),
            Some(_) if !job.has_run() && !is_measured => Err(Missing("the job has not run")),
            Some(elapsed) if elapsed < self.min_runtime() => {
                Err(Missing("the run is too short to judge; see --min-runtime"))
            }
            _ => Ok(()),
        }
    }

    pub fn state(&self) -> Result<State, Missing> {
        Some(self.job.state).filter(|state| *state != State::Unknown).ok_or(Missing::STATE)
    }

    /// Whether it ran to its end. A run that was cut short says nothing about what it needs.
    pub fn is_complete(&self) -> Result<bool, Missing> {
        match self.state()? {
            state if state.is_active() => Err(Missing::STILL_RUNNING),
            state => Ok(state == State::Completed),
        }
    }

    /// Whether it and its siblings have shown all that they need, so that less can be advised.
    pub fn has_shown_its_need(&self) -> Result<bool, Missing> {
        match self.is_complete()? {
            true if self.siblings.is_under_way => Err(Missing("its siblings have not finished")),
            is_complete => Ok(is_complete),
        }
    }

    /// Whether its averages say more than how it started up.
    pub fn is_past_start_up(&self) -> Result<bool, Missing> {
        let needed = match self.job.state {
            State::Completed => Seconds::ZERO,
            State::Running | State::Suspended | State::Timeout | State::Unknown => {
                self.floor(self.thresholds.start_up, Seconds::ZERO)
            }
            // It may have died while loading its input, long before the parallel part.
            _ => self.thresholds.start_up.max(Seconds::HOUR),
        };
        Ok(self.elapsed()? >= needed)
    }

    pub fn elapsed(&self) -> Result<Seconds, Missing> {
        self.job.elapsed.ok_or(Missing::ELAPSED)
    }

    pub fn cpus(&self) -> Result<u32, Missing> {
        let cpus = self.job.allocated.cpus.filter(|cpus| *cpus > 0);
        cpus.ok_or(Missing("the number of cores is not known; give --cpus"))
    }

    pub fn nodes(&self) -> u32 {
        self.job.allocated.nodes.unwrap_or(1).max(1)
    }

    pub fn mem_request(&self) -> Result<Bytes, Missing> {
        let request = self.job.allocated.mem.and_then(Bytes::nonzero);
        request.ok_or(Missing("no memory request is known; give --mem"))
    }

    pub fn busy_cores(&self) -> Result<f64, Missing> {
        self.require_watched()?;
        self.job.used.cpu.ok_or_else(|| match self.lacks_a_node() {
            true => Missing::SILENT_NODES,
            false => Missing("the record has no CPU time"),
        })?;
        let busy = self.job.busy_cores().ok_or(Missing::ELAPSED)?;
        // sacct's manual warns that a step ended by a signal can lose its children's CPU time.
        let may_be_lost = self.job.scheduler == Some(Scheduler::Slurm)
            && self.usage_source() == Source::Accounting
            && !matches!(self.job.state, State::Completed | State::Failed | State::Running);
        if may_be_lost && busy < 0.05 {
            return Err(Missing("Slurm can lose the CPU time of a job that it kills"));
        }
        Ok(busy)
    }

    pub fn mem_peak(&self) -> Result<Bytes, Missing> {
        self.require_watched()?;
        self.job.used.mem_peak.ok_or(Missing("the record has no memory use"))
    }

    pub fn require_watched(&self) -> Result<(), Missing> {
        match self.job.used.blind_spot {
            Some(BlindSpot::Launcher(_)) => Err(Missing::UNWATCHED),
            _ => Ok(()),
        }
    }

    /// A figure of the nodes that the scheduler shares out. A recording knows its machine, but
    /// not how much of it is on offer, so it has no say.
    pub fn node<T>(&self, figure: impl Fn(&NodeSpec) -> Option<T>) -> Option<T> {
        let own = self.evidence.node.as_deref().filter(|_| self.job.source != Source::Recording);
        own.and_then(&figure).or_else(|| figure(self.site_node))
    }

    /// The part of its one node that it had, if that was only a part.
    pub fn share_of_cores(&self) -> Option<f64> {
        crate::ceilings::share_of_cores(self.evidence, self.site_node)
    }

    /// How many of the allocated CPUs make one core, where SMT is known.
    pub fn threads_per_core(&self) -> Option<u32> {
        let job = self.job;
        let is_doubled = job.request.cpus.is_some_and(|n| n.checked_mul(2) == job.allocated.cpus);
        // Slurm counts hardware threads as CPUs; the other schedulers' slots are mostly cores.
        let seen = self.evidence.node.as_ref().filter(|_| job.scheduler == Some(Scheduler::Slurm));
        let known = self.node(|node| node.threads_per_core);
        known.or(is_doubled.then_some(2)).or(seen.and_then(|node| node.threads_per_core))
    }

    /// How many threads it takes to use the allocation well: one for each physical core.
    pub fn cores(&self) -> Result<u32, Missing> {
        Ok(self.cpus()?.div_ceil(self.threads_per_core().unwrap_or(1).max(1)))
    }

    /// Allocated and not used, in the CPUs that the scheduler charges for.
    pub fn idle_core_hours(&self) -> Result<f64, Missing> {
        let idle_share = (1.0 - self.busy_cores()? / f64::from(self.cores()?)).max(0.0);
        Ok(idle_share * f64::from(self.cpus()?) * self.elapsed()?.hours())
    }

    pub fn unused_gib_hours(&self) -> Result<f64, Missing> {
        Ok(self.mem_request()?.saturating_sub(self.mem_peak()?).gib() * self.elapsed()?.hours())
    }

    /// Whether this waste, repeated by every sibling, is worth somebody's attention.
    pub fn is_worth_saying(&self, core_hours: f64) -> bool {
        let floor = self.floor(self.thresholds.min_wasted_core_hours, 0.0);
        core_hours * f64::from(self.siblings.runs.max(1)) >= floor
    }

    /// The cost of a run that died: all that it held.
    pub fn whole_run(&self) -> Waste {
        let gpu_hours = self.job.gpu_hours().filter(|hours| *hours > 0.0);
        Waste { core_hours: self.job.core_hours(), gpu_hours, gib_hours: None }
    }

    pub fn output(&self) -> Option<&'a str> {
        self.evidence.output.as_ref().map(|output| output.tail.as_str())
    }

    pub fn usage_source(&self) -> Source {
        self.job.used.source.unwrap_or(self.job.source)
    }

    /// The known ones of these figures, as a finding's evidence.
    pub fn facts(&self, figures: &[Figure]) -> Vec<Fact> {
        let (job, usage) = (self.job, self.usage_source());
        let (allocated, own) = (&job.allocated, job.source);
        let (size, span) = (|size: Bytes| size.0 as f64, |span: Seconds| span.0);
        let fact = |figure: &Figure| {
            use Figure::*;
            let (label, value, unit, source) = match figure {
                RunTime => ("Run time", job.elapsed.map(span), Unit::Seconds, own),
                TimeLimit => ("Time limit", allocated.time_limit.map(span), Unit::Seconds, own),
                BusyCores => ("Busy on average", job.busy_cores(), Unit::Cores, usage),
                Cpus => ("Allocated", allocated.cpus.map(f64::from), Unit::Cores, own),
                Nodes => ("Nodes", allocated.nodes.map(f64::from), Unit::Count, own),
                MemPeak => ("Peak memory", job.used.mem_peak.map(size), Unit::Bytes, usage),
                MemRequest => ("Memory requested", allocated.mem.map(size), Unit::Bytes, own),
                ExitCode => ("Exit code", job.ending.exit_code.map(f64::from), Unit::Count, own),
                Signal => ("Signal", kill::signal(job).map(f64::from), Unit::Count, own),
                Other(label, value, unit) => (*label, *value, *unit, usage),
            };
            Some(Fact { label: label.into(), value: value?, unit, source })
        };
        figures.iter().filter(|_| self.is_worded).filter_map(fact).collect()
    }
}

#[derive(Clone, Copy)]
pub enum Figure {
    RunTime,
    TimeLimit,
    BusyCores,
    Cpus,
    Nodes,
    MemPeak,
    MemRequest,
    ExitCode,
    Signal,
    Other(&'static str, Option<f64>, Unit),
}
