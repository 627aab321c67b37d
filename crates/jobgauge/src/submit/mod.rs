//! `jobgauge submit`

mod args;
mod companions;
mod measure;
mod template;
mod wait;
pub mod wording;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitCode;

use jobgauge_model::Scheduler;
use jobgauge_schedulers::{Dependency, Host, JobRef, Submission, Work, batch_system};
use jobgauge_scripts::{ReadError, Script};
use jobgauge_site::Config;

pub use self::args::Args;
use crate::check::{HAS_ERRORS, before_submitting};
use crate::console::{complain, print_line};
use crate::host::this_host;
use crate::queued::{as_known, named};
use crate::scheduler::choose;

const STANDARD_INPUT: &str = "<stdin>";

pub fn main(args: &Args) -> Result<ExitCode, String> {
    let config = args.site.config()?;
    let host = this_host(&config);
    if let Some(kind) = args.template {
        let scheduler = choose(&config, &host, None)?;
        let script = template::script(kind, args.options()?, scheduler, &config, &host)?;
        return print_line(script).map(|()| ExitCode::SUCCESS);
    }
    let (work, mut script) = find_work(args, &host)?;
    let scheduler = choose(&config, &host, script.as_ref().and_then(Script::written_for))?;
    if let Some(script) = &mut script {
        script.scheduler = Some(scheduler);
    }
    let mut submission = Submission { options: args.options()?, ..Submission::new(work) };
    submission.options.after = dependencies(&args.job.after, scheduler, &host)?;
    submission.options.after_ok = dependencies(&args.job.after_ok, scheduler, &host)?;
    wording::adopt(&mut submission, script.as_ref(), scheduler, &config)?;

    let is_sound = args.no_check || check(&submission, script.as_ref(), scheduler, &config, &host)?;
    if args.measure {
        measure::wrap(&mut submission, script.as_ref(), scheduler)?;
    }
    let system = batch_system(scheduler);
    let native = || system.submission(&submission, &host).map_err(|error| error.to_string());
    if args.dry_run {
        print_line(native()?)?;
    }
    if !is_sound {
        complain("the check found errors, so nothing is submitted; --no-check overrides that");
        return Ok(HAS_ERRORS.into());
    }
    if args.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    if args.interactive {
        let native = native()?;
        let error = native.command(&host).map_err(|error| error.to_string())?.exec();
        return Err(format!("cannot run {}: {error}", native.program));
    }
    // Before the job exists, so that its verdict has somewhere to go.
    let report = args.report.as_deref().map(crate::show::create).transpose()?;
    let submitted = system.submit(&submission, &host).map_err(|error| error.to_string())?;
    if !submitted.remarks.is_empty() {
        complain(&submitted.remarks);
    }
    print_line(&submitted.id)?;
    if !args.wait {
        return Ok(ExitCode::SUCCESS);
    }
    let config = Config { scheduler: Some(scheduler), ..config };
    wait::until_verdict(&submitted.id, scheduler, report, args, &config)
}

/// A first word that names no text file is a program.
fn find_work(args: &Args, host: &Host) -> Result<(Work, Option<Script>), String> {
    let words = args.work_words();
    let (path, arguments) = match &words[..] {
        _ if args.interactive => return Ok((Work::Interactive(words), None)),
        [_, ..] if args.words.is_empty() => return command(words, host),
        [path, arguments @ ..] => (path.as_str(), arguments),
        [] if io::stdin().is_terminal() => {
            return Err("name a script, or a command after --; see jobgauge submit --help".into());
        }
        [] => ("-", &[][..]),
    };
    let read = match path {
        "-" => Script::read(io::stdin().lock(), None),
        path => File::open(path).map_err(ReadError::from).and_then(|file| Script::read(file, None)),
    };
    let name = if path == "-" { STANDARD_INPUT } else { path };
    let script = match read {
        Ok(script) if script.text().trim().is_empty() => return Err(format!("{name} is empty")),
        Ok(script) => script,
        Err(ReadError::Binary | ReadError::TooLarge | ReadError::Io(_))
            if is_program(path, host) =>
        {
            return command(words, host);
        }
        Err(error) => return Err(format!("{name}: {error}")),
    };
    let work = match arguments {
        _ if path != "-" && Path::new(path).is_file() => {
            Work::File { path: path.into(), args: arguments.into() }
        }
        // A pipe cannot be read a second time.
        [] => Work::Text(script.bytes().into()),
        _ => return Err(format!("{name} is no file, so it takes no arguments; use --env")),
    };
    Ok((work, Some(script)))
}

fn is_program(word: &str, host: &Host) -> bool {
    match word.contains('/') {
        true => {
            rustix::fs::access(word, rustix::fs::Access::EXEC_OK).is_ok()
                && Path::new(word).is_file()
        }
        false => host.find(word).is_some(),
    }
}

fn command(words: Vec<String>, host: &Host) -> Result<(Work, Option<Script>), String> {
    match &words[..] {
        [line] if line.contains(' ') && !is_program(line, host) => Err(format!(
            "there is no program {line:?}; give its words one by one, or for a shell: -- bash -c '...'"
        )),
        _ => Ok((Work::Command(words), None)),
    }
}

fn dependencies(
    words: &[String],
    scheduler: Scheduler,
    host: &Host,
) -> Result<Vec<Dependency>, String> {
    let (mut jobs, mut names) = (Vec::new(), Vec::new());
    for word in words {
        match JobRef::parse_for(word, scheduler) {
            Some(job) => jobs.push(Dependency::Job(as_known(job, scheduler, host))),
            // Such as from `$(jobgauge submit ...)` that failed.
            None if word.is_empty() => return Err("a job to wait for is named by nothing".into()),
            None if scheduler == Scheduler::GridEngine => {
                jobs.push(Dependency::Named(word.clone()))
            }
            None => names.push(word.as_str()),
        }
    }
    let found = named(&names, batch_system(scheduler), host)?;
    jobs.extend(found.into_iter().map(|(job, _)| Dependency::Job(job)));
    Ok(jobs)
}

/// The script as the options leave it or, for a bare command, the script that is made for it.
fn check(
    submission: &Submission,
    script: Option<&Script>,
    scheduler: Scheduler,
    config: &Config,
    host: &Host,
) -> Result<bool, String> {
    let (name, work) = match (&submission.work, script) {
        (Work::File { path, .. }, Some(script)) => (&**path, Work::Text(script.bytes().into())),
        (work @ Work::Command(_), _) => ("<command>", work.clone()),
        (work, _) => (STANDARD_INPUT, work.clone()),
    };
    let piped = Submission { work, ..submission.clone() };
    let native = batch_system(scheduler).submission(&piped, host);
    let mut native = native.map_err(|error| error.to_string())?;
    native.args.retain(|word| word != "/dev/stdin");
    let Some(bytes) = native.input else { return Ok(true) };
    before_submitting(name, &bytes, scheduler, &native.args, config)
}
