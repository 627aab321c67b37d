//! `jobgauge fix`

mod reasons;
mod resubmit;
mod source;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use jobgauge_analysis::{Consent, RULES, Remedy, Rule};
use jobgauge_model::Job;
use jobgauge_render::text::harmless;
use jobgauge_schedulers::{Host, quoted};
use jobgauge_scripts::fix::{self, Corrected, Correction, Tasks};
use jobgauge_scripts::{Submission, replace_file};
use jobgauge_site::{Config, Dialects, Filter, Gathered, Order, Patient};

use self::reasons::say;
use self::source::Source;
use crate::check::Clusters;
use crate::console::unless_closed;
use crate::host::this_host;
use crate::lookup::{Server, find};
use crate::options::{Allocation, Site, one_of};

#[derive(clap::Args)]
pub struct Args {
    /// A job, an array or one of its tasks, as the scheduler prints it
    #[arg(value_name = "JOBID")]
    id: String,

    /// Read its record from this file, folder or - instead of asking the scheduler; repeatable
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,

    /// Its script [default: as the scheduler or the server keeps it]
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,

    /// Print only what changes, as a unified diff
    #[arg(long)]
    diff: bool,

    /// Change the script's file
    #[arg(long)]
    write: bool,

    /// Submit the corrected script from the job's own folder, and print the new job's id
    #[arg(long)]
    submit: bool,

    /// Of an array, run only the tasks that did not complete
    #[arg(long)]
    failed: bool,

    /// Also make these rules' changes, which are for review
    #[arg(long, value_name = "RULE", value_delimiter = ',', hide_possible_values = true, value_parser = one_of(RULES.iter().map(|rule| rule.id), |id| Some(Rule::find(id)?.id)))]
    apply: Vec<&'static str>,

    /// The job's output, where the record does not name it
    #[arg(long, value_name = "FILE")]
    job_output: Option<PathBuf>,

    #[command(flatten)]
    site: Site,

    #[command(flatten)]
    allocation: Allocation,

    #[command(flatten)]
    server: Server,
}

pub fn main(args: &Args) -> Result<(), String> {
    let config = args.site.config()?;
    let host = this_host(&config);
    let gathered = args.gather(&config, &host)?;
    let patient = Patient::find(&gathered, &args.id, &config.policy)?;
    let (job, tasks) = (patient.job, args.tasks(&patient)?);
    let consent = Consent { rules: &args.apply, keeps_size: false };
    let mut remedy = patient.remedy(consent);
    let scheduler_host = args.from.is_empty().then_some(&host);
    let mut site = (*Dialects::new(&config, scheduler_host).rules(job, &remedy.change)).clone();

    if let Some((kind, step)) = &patient.step {
        args.require_no_script("its workflow manager writes its scripts, and reruns it")?;
        reasons::give(&patient, &remedy, None, &site);
        if remedy.change.is_empty() {
            return Ok(());
        }
        say(reasons::where_to_put(*kind));
        return print(fix::workflow_block(*kind, step, &remedy.change).as_bytes());
    }
    let Some(source) = Source::find(args, job, &config, &host)? else {
        let has_work = !remedy.change.is_empty() || args.failed;
        if has_work {
            args.require_no_script("its script was not found; name it with --script FILE")?;
        }
        reasons::give(&patient, &remedy, None, &site);
        return if has_work { print_flags(job, &remedy, &site, tasks) } else { Ok(()) };
    };

    let objection = fix::size_objection(&source.script, job, &remedy.change, &site);
    if objection.is_some() {
        remedy = patient.remedy(Consent { keeps_size: true, ..consent });
    }
    let (change, had) = (remedy.change, job.allocated);
    if scheduler_host.is_some() && (change.mem > had.mem || change.time_limit > had.time_limit) {
        add_own_limits(&mut site, &source, Clusters::new(&config, scheduler_host));
    }
    let submit_line = source.submit_line.as_ref();
    let corrected =
        fix::correct(&source.script, Correction { job, change, site: &site, submit_line, tasks })
            .map_err(|error| format!("{}: {error}", source.name))?;
    reasons::give(&patient, &remedy, objection.as_deref(), &site);
    source.remark.iter().chain(&corrected.remarks).for_each(|remark| say(remark));

    args.show_or_write(&source, &corrected)?;
    match (args.submit, args.failed || !corrected.change.is_empty()) {
        (true, true) => return resubmit::submit(args, job, &source, &corrected, &host),
        (true, false) => say("Nothing was submitted."),
        (false, true) => reasons::name_options(&corrected.submissions),
        (false, false) => {}
    }
    Ok(())
}

/// The scheduler's, where the configuration is silent.
fn add_own_limits(site: &mut Submission, source: &Source, mut clusters: Clusters) {
    let mut script = source.script.clone();
    if let Some((line, scheduler)) = source.submit_line.as_ref().zip(script.scheduler) {
        script.add_options(&line.option_words(scheduler));
    }
    clusters.settle(&mut script);
    let own = clusters.around(&script).site;
    site.max_time = site.max_time.or(own.max_time);
    if site.node_classes.is_empty() {
        site.node_classes = own.node_classes;
    }
}

impl Args {
    fn gather(&self, config: &Config, host: &Host) -> Result<Gathered, String> {
        let order = |id: String| Order {
            from: self.from.clone(),
            filter: Filter { ids: vec![id], ..Filter::default() },
            all_users: false,
            allocation: self.allocation.resources(),
            job_output: self.job_output.clone(),
        };
        let judges_anew = self.site.changes_verdicts() || !self.allocation.resources().is_empty();
        let find = |order: Order| find(&order, &self.server, judges_anew, config, host);
        let found = find(order(self.id.clone()))?;
        // A server sends only what was asked for, and one task's array is needed whole.
        match found.runs.last().and_then(|run| run.job.array).filter(|_| self.from.is_empty()) {
            Some(task) if found.runs.iter().all(|run| run.job.array == Some(task)) => {
                find(Order { job_output: None, ..order(task.parent.to_string()) })
            }
            _ => Ok(found),
        }
    }

    fn tasks<'a>(&self, patient: &'a Patient) -> Result<Tasks<'a>, String> {
        match (self.failed, &patient.own_task) {
            (true, _) if patient.job.array.is_none() => {
                Err(format!("--failed is for arrays, and job {} is none", patient.id))
            }
            (true, _) if patient.failed_tasks.is_empty() => {
                Err(format!("no task of array {} has failed", patient.id))
            }
            (true, _) => Ok(Tasks::Only(&patient.failed_tasks)),
            (false, Some(task)) if self.submit => Ok(Tasks::OnceOnly(std::slice::from_ref(task))),
            (false, _) => Ok(Tasks::All(&patient.tasks)),
        }
    }

    fn show_or_write(&self, source: &Source, corrected: &Corrected) -> Result<(), String> {
        let (old, new) = (source.script.bytes(), &*corrected.script);
        if !corrected.change.is_empty() && old == new {
            say("The script is left as it is.");
        }
        if self.diff {
            print(&fix::diff(&source.name, old, new))?;
        } else if self.write || self.submit {
            reasons::list_changes(&fix::diff(&source.name, old, new));
        } else {
            print(new)?;
        }
        if self.write && old != new {
            let path = source.path.as_ref().ok_or("name the file to change with --script FILE")?;
            replace_file(path, new).map_err(|error| format!("{}: {error}", path.display()))?;
            say(&format!("Changed {}.", path.display()));
        }
        Ok(())
    }

    fn require_no_script(&self, why: &str) -> Result<(), String> {
        match self {
            Self { submit: true, .. } => Err(format!("cannot submit job {} again: {why}", self.id)),
            Self { write: true, .. } | Self { diff: true, .. } => {
                Err(format!("cannot change the script of job {}: {why}", self.id))
            }
            _ => Ok(()),
        }
    }
}

fn print_flags(job: &Job, remedy: &Remedy, site: &Submission, tasks: Tasks) -> Result<(), String> {
    let flags = fix::flags(job, &remedy.change, site, tasks).map_err(|error| error.to_string())?;
    say("With no script at hand, these are the options to submit it with; --script names one.");
    flags.remarks.iter().for_each(|remark| say(remark));
    let lines = flags
        .submissions
        .iter()
        .filter(|words| !words.is_empty())
        .map(|words| format!("{}\n", harmless(&as_line(words))));
    print(lines.collect::<String>().as_bytes())
}

fn as_line(words: &[String]) -> String {
    words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
}

/// Every byte for a file or a pipe. A script may be another user's, so a terminal gets it harmless.
fn print(bytes: &[u8]) -> Result<(), String> {
    let mut out = io::stdout().lock();
    if !out.is_terminal() {
        return unless_closed(out.write_all(bytes).and_then(|()| out.flush()));
    }
    let mut line = |line: &str| {
        writeln!(out, "{}", line.split('\t').map(harmless).collect::<Vec<_>>().join("\t"))
    };
    unless_closed(String::from_utf8_lossy(bytes).lines().try_for_each(&mut line))
}
