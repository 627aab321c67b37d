//! Which program a job ran, and advice in that program's own terms.

use std::sync::{Arc, LazyLock};

use jobgauge_model::{Evidence, Scheduler};
use serde::Deserialize;

use crate::case::Case;

impl<'a> Case<'a> {
    /// The most specific program that was recognised. `None` too where nobody reads the words.
    pub fn program(&self) -> Option<&'a Program> {
        self.recognised().first().copied()
    }

    /// A sentence of advice in the program's own terms, or else one that suits any program.
    pub fn tip(&self, subject: Subject) -> String {
        let general = || if self.is_worded { self.fill(subject.general()) } else { String::new() };
        self.own_tip(subject).unwrap_or_else(general)
    }

    /// The same, but only if a recognised program has words of its own for this.
    pub fn own_tip(&self, subject: Subject) -> Option<String> {
        self.recognised()
            .iter()
            .find_map(|program| program.words(subject))
            .map(|tip| self.fill(tip))
    }

    /// `advice`, followed by the program's own words if it has any.
    pub fn with_own_tip(&self, advice: impl Into<String>, subject: Subject) -> String {
        let advice = advice.into();
        match self.own_tip(subject) {
            Some(tip) => format!("{advice} {tip}"),
            None => advice,
        }
    }

    pub fn launcher(&self) -> &'static str {
        if self.job.scheduler == Some(Scheduler::Slurm) { "srun" } else { "mpirun" }
    }

    fn recognised(&self) -> Vec<&'a Program> {
        if self.is_worded { self.programs.recognise(self.evidence) } else { Vec::new() }
    }

    /// The cores of one node, for advice. `N` if they are not known.
    pub fn cores_in_words(&self) -> String {
        self.cores().map_or("N".into(), |all| all.div_ceil(self.nodes()).to_string())
    }

    fn fill(&self, tip: &str) -> String {
        tip.replace("{cores}", &self.cores_in_words()).replace("{launcher}", self.launcher())
    }
}

/// What a tip is about. Each is a key of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// How to make it use as many cores as it has, no more and no fewer.
    Threads,
    /// Why it starts more threads than it has cores.
    Culprit,
    Binding,
    /// How to make it use a GPU at all.
    Gpu,
    /// How to keep a GPU busy.
    Feeding,
    /// What it takes to span nodes.
    Nodes,
    Memory,
    Io,
    /// Vector operations, pre-allocation and storage order.
    Code,
    /// Unlike the others, a clause: "profile it with ...".
    Profiler,
}

impl Subject {
    fn general(self) -> &'static str {
        match self {
            Self::Threads => "For most programs, export OMP_NUM_THREADS={cores}.",
            Self::Culprit => {
                "MATLAB, BLAS (under NumPy and R), OpenMP and `make -j` all take every core of \
                 the node unless they are told otherwise."
            }
            Self::Binding => {
                "Remove any taskset or numactl that narrows it; for OpenMP export \
                 OMP_PLACES=cores, and for MPI use `mpirun --bind-to core` or \
                 `srun --cpu-bind=cores`."
            }
            Self::Gpu => "Check in a short test that the program sees the GPU.",
            Self::Feeding => "Give the GPU larger pieces of work, and prepare the next meanwhile.",
            Self::Nodes => "If it is an MPI program, start it with {launcher}.",
            Self::Memory => "Free what is no longer needed, or work on the data in pieces.",
            Self::Io => {
                "Read and write in fewer and larger pieces, in a binary format such as HDF5, and \
                 keep temporary files on node-local scratch ($TMPDIR)."
            }
            Self::Code => {
                "Use vector operations (for compiled code, -O3 -march=native), allocate arrays \
                 once, and walk through them in the order in which they are stored."
            }
            Self::Profiler => "profile it, for compiled code with `perf record -g`",
        }
    }
}

/// One `[[program]]` table. docs/configuration.md says what each key does.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    pub name: String,
    /// The entry of this name fills in what this one does not say.
    pub language: Option<String>,
    commands: Option<Vec<String>>,
    launchers: Option<Vec<String>>,
    libraries: Option<Vec<String>>,
    job_names: Option<Vec<String>>,
    threads: Option<String>,
    culprit: Option<String>,
    binding: Option<String>,
    gpu: Option<String>,
    feeding: Option<String>,
    nodes: Option<String>,
    memory: Option<String>,
    io: Option<String>,
    code: Option<String>,
    profiler: Option<String>,
}

impl Program {
    fn words(&self, subject: Subject) -> Option<&str> {
        let words = match subject {
            Subject::Threads => &self.threads,
            Subject::Culprit => &self.culprit,
            Subject::Binding => &self.binding,
            Subject::Gpu => &self.gpu,
            Subject::Feeding => &self.feeding,
            Subject::Nodes => &self.nodes,
            Subject::Memory => &self.memory,
            Subject::Io => &self.io,
            Subject::Code => &self.code,
            Subject::Profiler => &self.profiler,
        };
        words.as_deref().filter(|words| !words.is_empty())
    }

    fn or(self, other: Self) -> Self {
        Self {
            name: self.name,
            language: self.language.or(other.language),
            commands: self.commands.or(other.commands),
            launchers: self.launchers.or(other.launchers),
            libraries: self.libraries.or(other.libraries),
            job_names: self.job_names.or(other.job_names),
            threads: self.threads.or(other.threads),
            culprit: self.culprit.or(other.culprit),
            binding: self.binding.or(other.binding),
            gpu: self.gpu.or(other.gpu),
            feeding: self.feeding.or(other.feeding),
            nodes: self.nodes.or(other.nodes),
            memory: self.memory.or(other.memory),
            io: self.io.or(other.io),
            code: self.code.or(other.code),
            profiler: self.profiler.or(other.profiler),
        }
    }
}

/// The table of programs, the most specific first. The default is the built-in one.
#[derive(Clone, Debug)]
pub struct Programs(Arc<[Program]>);

impl Default for Programs {
    fn default() -> Self {
        #[derive(Deserialize)]
        struct File {
            program: Vec<Program>,
        }
        static BUILT_IN: LazyLock<Programs> = LazyLock::new(|| {
            let file: File = toml::from_str(include_str!("programs.toml")).expect("it is tested");
            Programs(file.program.into())
        });
        BUILT_IN.clone()
    }
}

impl Programs {
    /// Adds a site's entry in front, or lays it over the one of the same name, key by key.
    pub fn with(self, own: Program) -> Result<Self, String> {
        let mut table = self.0.to_vec();
        let signs = [&own.commands, &own.launchers, &own.libraries, &own.job_names];
        match table.iter_mut().find(|known| known.name.eq_ignore_ascii_case(&own.name)) {
            Some(known) => *known = own.or(known.clone()),
            None if signs.into_iter().flatten().all(Vec::is_empty) => {
                let name = own.name;
                return Err(format!("{name:?} needs commands, launchers, libraries or job_names"));
            }
            None => table.insert(0, own),
        }
        Ok(Self(table.into()))
    }

    fn recognise(&self, evidence: &Evidence) -> Vec<&Program> {
        let processes = || evidence.processes.iter();
        let most = processes().next().map_or(0.0, |busiest| busiest.cpu.0);
        // A helper that did little of the work, such as the Python that started it, has no say.
        let main = (processes().filter(|process| process.cpu.0 >= most / 2.0))
            .find(|process| self.0.iter().any(|known| fits(&known.commands, &process.program)));
        let libraries = evidence.detail.as_ref().map_or(&[][..], |detail| &detail.libraries);
        let was_seen = |known: &&Program| {
            main.is_some_and(|process| fits(&known.commands, &process.program))
                || processes().any(|process| fits(&known.launchers, &process.program))
                || libraries.iter().any(|library| fits(&known.libraries, library))
        };
        let mut found: Vec<_> = self.0.iter().filter(was_seen).collect();
        if let (true, Some(name)) = (found.is_empty(), &evidence.job.name) {
            let words = || name.split(|c: char| !c.is_alphanumeric()).chain([name.as_str()]);
            found.extend(self.0.iter().find(|known| words().any(|w| fits(&known.job_names, w))));
        }
        if let Some(language) = found.first().and_then(|first| first.language.as_ref()) {
            found.extend(self.0.iter().find(|known| known.name.eq_ignore_ascii_case(language)));
        }
        found
    }
}

/// Whatever the case. A pattern may begin or end with `*`.
fn fits(patterns: &Option<Vec<String>>, name: &str) -> bool {
    let is =
        |part: Option<&str>, wanted| part.is_some_and(|part| part.eq_ignore_ascii_case(wanted));
    patterns.iter().flatten().any(|pattern| {
        match (pattern.strip_suffix('*'), pattern.strip_prefix('*')) {
            (Some(start), _) => is(name.get(..start.len()), start),
            (_, Some(end)) => is(name.get(name.len().saturating_sub(end.len())..), end),
            _ => name.eq_ignore_ascii_case(pattern),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Run, run};

    fn names(run: &Run) -> Vec<&str> {
        let found = run.settings.programs.recognise(&run.evidence);
        found.iter().map(|program| program.name.as_str()).collect()
    }

    fn advice(run: Run) -> String {
        run.busy(1.0).finding("idle-cores").fix.advice.into()
    }

    fn with_entry(run: Run, entry: &str) -> Run {
        let programs = Programs::default().with(toml::from_str(entry).unwrap()).unwrap();
        run.site(|site| site.programs = programs)
    }

    #[test]
    fn a_library_tells_more_than_the_interpreter() {
        let run = run().running("python3.12").loading("libgomp").loading("libtorch_cpu");
        assert_eq!(names(&run)[..3], ["PyTorch", "Python", "OpenMP"]);
    }

    #[test]
    fn an_idle_helper_has_no_say_but_an_idle_launcher_has() {
        let run = run().running("solver").running("python3").running("srun");
        assert_eq!(names(&run), ["srun"]);
    }

    #[test]
    fn the_name_of_the_job_is_the_last_resort() {
        assert_eq!(names(&run().named("Run_MATLAB.sh"))[0], "MATLAB");
        assert_eq!(names(&run().named("fit.R"))[0], "R");
        assert_eq!(names(&run().named("matlab").running("java"))[0], "Java");
        assert_eq!(names(&run().named("sample_r_1 é")), [""; 0]);
    }

    #[test]
    fn advice_names_the_flag_with_the_cores_of_the_job() {
        assert!(advice(run().running("bwa")).ends_with("Give `bwa mem` -t 16."));
    }

    #[test]
    fn a_site_adds_a_program_that_falls_back_on_its_language() {
        let entry = "name = 'Fit'\nlanguage = 'Julia'\ncommands = ['fit*']";
        assert!(advice(with_entry(run().running("fitter"), entry)).contains("--threads=16"));
    }

    #[test]
    fn a_site_replaces_one_key_and_keeps_the_rest() {
        let entry = "name = 'gromacs'\nthreads = 'Use gmx-here {cores}.'";
        assert!(advice(with_entry(run().running("gmx_mpi"), entry)).ends_with("gmx-here 16."));
    }
}
