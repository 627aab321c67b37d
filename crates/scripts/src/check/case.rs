//! One script and all that is known around it, as the rules see it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::OnceLock;

use jobgauge_model::Scheduler;

use super::History;
use super::launch::Launch;
use super::names::is_one_of;
use crate::request::figure;
use crate::{Command, Directive, Request, Script, Setting, Span, Splice, Submission, Word, marker};

const MOST_FILES_TRIED: usize = 50;
const MOST_BYTES_OF_A_FILE: u64 = 256 << 10;
const SOURCES: [&str; 11] =
    [".sh", ".bash", ".csh", ".py", ".R", ".r", ".m", ".jl", ".pl", ".do", ".env"];
/// They do none of a job's work, whatever their arguments say.
const CHORES: &str = "echo printf module ml which type date hostname pwd uname env printenv set \
    unset export setenv ulimit umask sleep exit true : [ [[ test fi done esac conda whoami id";
const QUESTIONS: &str = "--version -version -V --help";

#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub site: Submission,
    /// Without them no file is looked at.
    pub folders: Option<Folders>,
    /// Slurm makes a missing output folder from 23.02 on.
    pub makes_folders: bool,
    pub history: Option<History>,
}

#[derive(Clone, Debug, Default)]
pub struct Folders {
    pub current: PathBuf,
    pub of_script: PathBuf,
    /// Otherwise it may yet be submitted from the script's own folder.
    pub is_submitted_here: bool,
    pub home: Option<PathBuf>,
}

pub struct Case<'a> {
    pub script: &'a Script,
    pub request: Request,
    pub site: &'a Submission,
    pub surroundings: &'a Surroundings,
    pub launches: Vec<Launch<'a>>,
    /// Every value that the script gives each variable.
    pub variables: BTreeMap<&'a str, Vec<&'a Word>>,
    sources: OnceLock<String>,
}

impl<'a> Case<'a> {
    pub fn new(script: &'a Script, surroundings: &'a Surroundings) -> Self {
        let mut variables = BTreeMap::<_, Vec<_>>::new();
        for (name, value) in script.commands().iter().flat_map(|command| &command.assignments) {
            variables.entry(&**name).or_default().push(value);
        }
        let mut case = Self {
            script,
            request: script.request(),
            site: &surroundings.site,
            surroundings,
            launches: Vec::new(),
            variables,
            sources: OnceLock::new(),
        };
        case.launches = case.work().filter_map(Launch::of).collect();
        case
    }

    pub fn is(&self, scheduler: Scheduler) -> bool {
        self.script.scheduler == Some(scheduler)
    }

    /// The commands that may do some of the job's work.
    pub fn work(&self) -> impl Iterator<Item = &'a Command> + Clone + use<'a> {
        self.script.commands().iter().filter(|command| {
            let is_wrapper = command.program() == "env" && command.words.len() > 1;
            let is_question =
                matches!(command.arguments(), [only] if is_one_of(&only.text, QUESTIONS));
            let is_chore = command.words.is_empty() || is_one_of(command.program(), CHORES);
            is_wrapper || !(is_chore || is_question)
        })
    }

    /// Whether a command that works, or a variable's value, has this in it. An `echo` has not.
    pub fn uses(&self, needle: &str) -> bool {
        let words = self.work().flat_map(|command| command.words.iter().chain(&command.inputs));
        let values = self.variables.values().flatten().copied();
        words.chain(values).any(|word| word.text.contains(needle))
    }

    /// Whether one of these, set apart by spaces, is in the script's code or in a file that it runs.
    pub fn has_any(&self, needles: &str) -> bool {
        let mut needles = needles.split_whitespace();
        needles.any(|needle| self.script.mentions(needle) || self.sources().contains(needle))
    }

    /// The code of the programs and scripts that it names, as far as they are at hand.
    pub fn sources(&self) -> &str {
        self.sources.get_or_init(|| {
            let names = self.work().flat_map(source_names).take(MOST_FILES_TRIED);
            names.filter_map(|name| self.read(&name)).collect()
        })
    }

    /// Without its lines of comment, and without an end if it is long.
    pub fn read(&self, name: &str) -> Option<String> {
        let Folders { current, of_script, .. } = self.surroundings.folders.as_ref()?;
        let folders = [current, of_script];
        let path = folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file())?;
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(MOST_BYTES_OF_A_FILE).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let is_code = |line: &&str| !line.trim_start().starts_with(['#', '%']);
        Some(text.split_inclusive('\n').filter(is_code).collect())
    }

    /// A number, a variable that is only ever given one, or the scheduler's count of cores.
    pub fn number(&self, text: &str) -> Option<u32> {
        let Some(name) = text.strip_prefix('$') else { return text.parse().ok() };
        match name.trim_matches(['{', '}']) {
            name if self.variables.contains_key(name) => match self.variables[name][..] {
                [only] => only.text.parse().ok(),
                _ => None,
            },
            "NSLOTS" | "PBS_NP" => figure(&self.request.cpus),
            "SLURM_CPUS_PER_TASK" => figure(&self.request.cpus_per_task),
            "SLURM_NTASKS" | "SLURM_NPROCS" => figure(&self.request.tasks),
            _ => None,
        }
    }

    /// Its cores in all, unless it gets whole nodes or leaves their number to the site.
    pub fn cpus(&self) -> Option<u32> {
        let request = &self.request;
        let is_stated = match self.script.scheduler? {
            Scheduler::Slurm => request.tasks.is_some() || request.cpus_per_task.is_some(),
            _ => request.cpus.is_some(),
        };
        let is_default = request.nodes.is_none() && request.parallel_env.is_none();
        let is_sure = !request.may_get_more && request.bad_values.is_empty();
        ((is_stated || is_default) && is_sure).then(|| figure(&request.cpus).unwrap_or(1))
    }

    /// Where to report what the directives lack: at the first of them.
    pub fn head(&self) -> Span {
        let first = self.script.read_directives().next();
        first.map_or_else(|| self.script.line(0), |directive| directive.line.clone())
    }

    pub fn add_directive(&self, options: &str) -> Option<Splice> {
        Some(self.script.add_directive(&format!("{} {options}", marker(self.script.scheduler?))))
    }

    /// Adds lines above the command with this byte, indented alike.
    pub fn add_lines_above(&self, at: usize, new: &[String]) -> Splice {
        let (text, mut line) = (self.script.text(), self.script.line(at));
        while let Some(above) = line.start.checked_sub(1).map(|end| self.script.line(end))
            && ["\\", "|", "&&"].iter().any(|end| text[above.clone()].ends_with(end))
            && !self.script.shell.is_comment(above.end - 1)
        {
            line = above;
        }
        let written = &text[line.clone()];
        let indent = &written[..written.len() - written.trim_start().len()];
        let lines: String = new.iter().map(|new| format!("{indent}{new}\n")).collect();
        Splice::new(line.start..line.start, lines)
    }

    /// The command that sets a variable, in the script's own shell.
    pub fn export(&self, name: &str, value: &str) -> String {
        match self.is_c_shell() {
            true => format!("setenv {name} {value}"),
            false => format!("export {name}={value}"),
        }
    }

    fn is_c_shell(&self) -> bool {
        let chosen = self.script.setting("S").and_then(|shell| shell.value.as_ref());
        let first = &self.script.text()[self.script.line(0)];
        let shell = chosen.map(|shell| &*shell.text).or(first.strip_prefix("#!"));
        shell.is_some_and(|shell| shell.split_whitespace().any(|word| word.ends_with("csh")))
    }

    /// The scheduler's variable that holds this many cores, or else the number.
    pub fn cores_text(&self, cores: u32) -> String {
        let request = &self.request;
        let holds = |stated| figure(stated) == Some(cores);
        let variable = match self.script.scheduler {
            Some(Scheduler::Slurm) if holds(&request.cpus_per_task) => "$SLURM_CPUS_PER_TASK",
            Some(Scheduler::Pbs) if holds(&request.cpus_per_node) => {
                if self.script.resource("select").is_some() { "$NCPUS" } else { "$PBS_NUM_PPN" }
            }
            Some(Scheduler::GridEngine) if self.cpus() == Some(cores) => "$NSLOTS",
            _ => return cores.to_string(),
        };
        variable.into()
    }

    /// Whether no command stands before this byte.
    pub fn is_in_head(&self, at: usize) -> bool {
        self.script.commands().first().is_none_or(|first| at < first.span.start)
    }

    /// Where an `exit` outside any block ends the script. Below it, people keep notes.
    pub fn end(&self) -> usize {
        let (text, commands) = (self.script.text(), self.script.commands());
        let closers = commands.iter().filter(|c| is_one_of(c.program(), "fi done esac endif end"));
        let blocks_end = closers.map(|closer| closer.span.start).chain(text.rfind("\n}")).max();
        let exit = commands.iter().find(|command| {
            let at = command.span.start;
            command.program() == "exit" && text[..at].ends_with('\n') && Some(at) > blocks_end
        });
        exit.map_or(text.len(), |exit| exit.span.start)
    }

    /// Whether another line, in force or not, sets something that this one does.
    pub fn is_contested(&self, directive: &Directive) -> bool {
        let others = self.script.directives.iter().filter(|other| {
            other.scheduler == directive.scheduler
                && other.line != directive.line
                && (other.is_read() || self.script.shell.is_comment(other.line.end - 1))
        });
        let mut theirs = others.flat_map(|other| &other.settings);
        theirs.any(|theirs| directive.settings.iter().any(|ours| overlap(ours, theirs)))
    }
}

fn overlap(a: &Setting, b: &Setting) -> bool {
    let is_memory = |key| matches!(key, "mem" | "mem-per-cpu" | "mem-per-gpu");
    match a.key {
        "" => false,
        "l" => a.items.iter().any(|a| b.items.iter().any(|b| a.name.text == b.name.text)),
        key => key == b.key || (is_memory(key) && is_memory(b.key)),
    }
}

fn source_names(command: &Command) -> impl Iterator<Item = String> {
    let is_matlab = command.programs().any(|word| word.base_name() == "matlab");
    command.words.iter().chain(&command.inputs).filter_map(move |Word { text: name, .. }| {
        if name.starts_with("./") || SOURCES.iter().any(|ending| name.ends_with(ending)) {
            return Some(name.clone());
        }
        // MATLAB is given a function's name, or a call of it.
        let function = name.split(['(', ';', ',']).next().filter(|_| is_matlab)?;
        let is_name = function.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| format!("{function}.m"))
    })
}
