//! `jobgauge check`

mod cluster;
mod history;
mod json;
mod submitting;

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use jobgauge_model::{Safety, Scheduler, Severity, Skipped, count};
use jobgauge_render::text::harmless;
use jobgauge_schedulers::Host;
use jobgauge_scripts::check::{Folders, History, Outlook, Problem, Style, Surroundings};
use jobgauge_scripts::{Script, check, replace_file};
use jobgauge_site::Config;

pub use self::cluster::Clusters;
use self::history::Past;
pub use self::submitting::before_submitting;
use crate::console::{complain, terminal, unless_closed};
use crate::host::this_host;
use crate::lookup::Server;
use crate::options::{Site, TextOrJson};

pub const HAS_ERRORS: u8 = 1;
const STANDARD_INPUT: &str = "-";
/// What the scheduler says only refines a check, so nobody should wait long for it.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// Job scripts, or - for standard input
    #[arg(value_name = "SCRIPT", required = true)]
    scripts: Vec<PathBuf>,

    /// Apply the safe fixes; a script from standard input is printed
    #[arg(long)]
    fix: bool,

    /// How to show the problems
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,

    /// Draw with ASCII only [default: unless the locale is UTF-8]
    #[arg(long)]
    ascii: bool,

    /// Look for earlier runs in this file or folder, as `report --from` reads it; repeatable
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,

    /// Ask neither the scheduler nor a server
    #[arg(long, conflicts_with = "url")]
    offline: bool,

    #[command(flatten)]
    site: Site,

    #[command(flatten)]
    server: Server,
}

/// One script, as it is after any fixes.
struct Checked {
    name: String,
    script: Script,
    problems: Vec<Problem>,
    mended: Vec<Problem>,
    outlook: Option<Outlook>,
    history: Option<History>,
}

pub fn main(args: &Args) -> Result<ExitCode, String> {
    let config = args.site.config()?;
    let (host, mut skipped) = (hurried_host(&config), Vec::new());
    let mut skip = |path: &Path, reason: String| {
        complain(&format!("{}: {reason}", path.display()));
        skipped.push(Skipped { source: path.display().to_string().into(), line: None, reason });
    };
    let mut scripts = Vec::new();
    for path in &args.scripts {
        match read(path, config.scheduler) {
            Ok(script) => scripts.push((path.as_path(), script)),
            Err(reason) => skip(path, reason),
        }
    }
    let mut clusters = Clusters::new(&config, (!args.offline).then_some(&host));
    scripts.iter_mut().for_each(|(_, script)| clusters.settle(script));
    let past = Past::gather(&scripts, &args.from, Some(&args.server), &clusters)?;

    let (mut checked, mut piped) = (Vec::new(), None);
    for (path, script) in scripts {
        let surroundings = surroundings(path, &script, &clusters, &past, &host);
        let (mut script, mut mended) = (script, Vec::new());
        if args.fix {
            let (new, fixes) = check::mend(script.clone(), &surroundings);
            let written = match path == Path::new(STANDARD_INPUT) {
                true => piped.insert(Vec::new()).write_all(new.bytes()),
                false if fixes.is_empty() => Ok(()),
                false => replace_file(path, new.bytes()),
            };
            match written {
                Ok(()) => (script, mended) = (new, fixes),
                Err(error) => skip(path, format!("cannot write it, so it is unchanged: {error}")),
            }
        }
        // A mended directive can name another partition, or the job.
        let surroundings = self::surroundings(path, &script, &clusters, &past, &host);
        checked.push(Checked { mended, ..Checked::new(path, script, surroundings, &config) });
    }
    unless_closed(match piped {
        Some(script) => {
            io::stdout().write_all(&script).and(write(io::stderr(), &checked, &skipped, args))
        }
        None => write(io::stdout(), &checked, &skipped, args),
    })?;
    Ok(match checked.iter().any(Checked::has_errors) {
        _ if !skipped.is_empty() => crate::TROUBLE.into(),
        true => HAS_ERRORS.into(),
        false => ExitCode::SUCCESS,
    })
}

fn hurried_host(config: &Config) -> Host {
    Host { timeout: config.command_timeout.min(PATIENCE), ..this_host(config) }
}

fn read(path: &Path, scheduler: Option<Scheduler>) -> Result<Script, String> {
    let script = match path == Path::new(STANDARD_INPUT) {
        true => Script::read(io::stdin().lock(), scheduler),
        false => {
            File::open(path).map_err(Into::into).and_then(|file| Script::read(file, scheduler))
        }
    };
    match script.map_err(|error| error.to_string())? {
        script if script.text().trim().is_empty() => Err("it is empty".into()),
        script => Ok(script),
    }
}

fn surroundings(
    path: &Path,
    script: &Script,
    clusters: &Clusters,
    past: &Past,
    host: &Host,
) -> Surroundings {
    let folders = Folders {
        current: ".".into(),
        of_script: path.parent().unwrap_or(Path::new(".")).into(),
        is_submitted_here: false,
        home: host.var("HOME").map(PathBuf::from),
    };
    Surroundings {
        folders: Some(folders),
        history: past.of(path, script),
        ..clusters.around(script)
    }
}

fn style(to: &(impl AsFd + IsTerminal), ascii: bool) -> Style {
    let terminal = terminal(to, ascii);
    Style { width: terminal.width, colour: terminal.colour, unicode: terminal.unicode, harmless }
}

fn write(
    mut out: impl Write + AsFd + IsTerminal,
    checked: &[Checked],
    skipped: &[Skipped],
    args: &Args,
) -> io::Result<()> {
    if args.format == TextOrJson::Json {
        return json::write(&mut out, checked, skipped);
    }
    let style = style(&out, args.ascii);
    for one in checked {
        one.write_problems(&mut out, &style)?;
        let name = harmless(&one.name);
        one.summary().iter().try_for_each(|line| writeln!(out, "{name}: {}", harmless(line)))?;
    }
    let first = checked.iter().flat_map(|one| &one.problems).find(|p| p.severity != Severity::Note);
    first.map_or(Ok(()), |Problem { rule, .. }| {
        writeln!(
            out,
            "\n`jobgauge explain {rule}` says more. To silence it, put `# jobgauge: ignore {rule}` above its line."
        )
    })
}

impl Checked {
    fn new(path: &Path, script: Script, surroundings: Surroundings, config: &Config) -> Self {
        let (mut problems, request) = (check::check(&script, &surroundings), script.request());
        for problem in &mut problems {
            let Some(words) = config.policy.rules().words.get(problem.rule) else { continue };
            problem.advice += format!(" At this site: {}", words.text).trim_end();
            problem
                .advice
                .extend(words.links.iter().map(|it| format!(" {}: {}", it.title, it.url)));
        }
        let is_known = script.read_directives().next().is_some() && request.bad_values.is_empty();
        let outlook = is_known.then(|| Outlook::new(&request, &surroundings.site));
        let (name, history) = (path.display().to_string(), surroundings.history);
        Self { name, script, problems, mended: Vec::new(), outlook, history }
    }

    fn has_errors(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity == Severity::Error)
    }

    fn write_problems(&self, out: &mut impl Write, style: &Style) -> io::Result<()> {
        let mut shown =
            self.problems.iter().map(|p| check::show(p, &self.script, &self.name, style));
        shown.try_for_each(|text| writeln!(out, "{text}\n"))
    }

    fn summary(&self) -> Vec<String> {
        let fixed = |problem: &Problem| format!("fixed {}: {}", problem.rule, problem.summary);
        let mut lines: Vec<_> = self.mended.iter().map(fixed).collect();
        let tally = |severity: Severity| {
            let number = self.problems.iter().filter(|p| p.severity == severity).count();
            (number > 0).then(|| count(number as u64, severity.id()).to_string())
        };
        let tallies = [Severity::Error, Severity::Warning, Severity::Note].map(tally);
        let tallies = tallies.into_iter().flatten().collect::<Vec<_>>().join(", ");
        lines.push(match self.problems.iter().filter(|p| p.safety == Safety::Safe).count() {
            _ if self.problems.is_empty() && self.script.written_for().is_none() => {
                "it has no #SBATCH, #PBS or #$ lines, so it gets the site's defaults".into()
            }
            _ if self.problems.is_empty() => "no problems".into(),
            0 => tallies,
            safe => format!("{tallies}; --fix mends {safe}"),
        });
        lines.extend(self.history.as_ref().map(History::sentence));
        lines.extend(self.outlook.as_ref().map(Outlook::sentence));
        lines
    }
}
