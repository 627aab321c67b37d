//! Finds a job's script, and the command line that submitted it.

use std::fs::File;
use std::path::{Path, PathBuf};

use jobgauge_model::{DEFAULT_CLUSTER, Job, encoded};
use jobgauge_schedulers::{Host, Origin, batch_system};
use jobgauge_scripts::fix::SubmitLine;
use jobgauge_scripts::{ReadError, Script};
use jobgauge_site::{Config, user_name};

use super::Args;

pub struct Source {
    pub script: Script,
    /// For messages and the diff.
    pub name: String,
    /// A file that holds just this script.
    pub path: Option<PathBuf>,
    pub submit_line: Option<SubmitLine>,
    pub is_own: bool,
    pub remark: Option<String>,
}

impl Source {
    pub fn find(
        args: &Args,
        job: &Job,
        config: &Config,
        host: &Host,
    ) -> Result<Option<Self>, String> {
        // Its script describes all components, and a verdict is on one.
        if job.id.contains('+') {
            return Ok(None);
        }
        let is_own = job.user.is_none() || job.user.as_deref() == user_name(host).as_deref();
        let Origin { script: stored, arguments } = origin(args, job, host).unwrap_or_default();
        // Another user's options and paths are not to be used with our rights.
        let submit_line = arguments.filter(|_| is_own);
        let submit_line =
            submit_line.and_then(|line| SubmitLine::parse(&line, job, stored.as_deref()));
        let source = |script: Result<Script, ReadError>, name: String, path| {
            let script = script.map_err(|error| format!("{name}: {error}"))?;
            let submit_line = submit_line.clone();
            Ok::<_, String>(Self { script, name, path, submit_line, is_own, remark: None })
        };
        let read = |path: &Path| Script::read(File::open(path)?, job.scheduler);
        let in_file =
            |path: &Path| source(read(path), path.display().to_string(), Some(path.into()));
        if let Some(path) = &args.script {
            return in_file(path).map(Some);
        }

        let submitted = submit_line.as_ref().and_then(|line| submitted_file(job, line));
        let submitted = submitted.and_then(|path| in_file(&path).ok());
        match (stored.or_else(|| served(args, job, config, host)), submitted) {
            (Some(kept), Some(file)) if is_copy_of(&kept, file.script.bytes()) => Ok(Some(file)),
            (Some(kept), file) => {
                let name = format!("job-{}.sh", job.id);
                let remark = file.map(|file| {
                    format!(
                        "This is the script as it was submitted; {} has changed since.",
                        file.name
                    )
                });
                Ok(Some(Self { remark, ..source(Script::parse(kept, job.scheduler), name, None)? }))
            }
            (None, file) => Ok(file.map(|file| {
                let remark = Some(format!(
                    "The scheduler kept no script; this is {} as it is now.",
                    file.name
                ));
                Self { remark, ..file }
            })),
        }
    }
}

/// Slurm's database puts `?` for what its character set lacks.
fn is_copy_of(kept: &[u8], file: &[u8]) -> bool {
    let is_plain = |byte: &&u8| byte.is_ascii() && **byte != b'?';
    let is_damaged = kept.contains(&b'?') && !file.is_ascii();
    kept == file || (is_damaged && kept.iter().filter(is_plain).eq(file.iter().filter(is_plain)))
}

pub fn work_dir(job: &Job) -> Option<&Path> {
    job.files.as_ref()?.work_dir.as_deref().map(Path::new)
}

pub fn submitted_file(job: &Job, line: &SubmitLine) -> Option<PathBuf> {
    let path = work_dir(job).unwrap_or(Path::new("")).join(line.operands.first()?);
    (path.is_absolute() && path.is_file()).then_some(path)
}

/// A record from a file or a server may be another cluster's, where the same id means another job.
fn origin(args: &Args, job: &Job, host: &Host) -> Option<Origin> {
    let system = batch_system(job.scheduler.filter(|_| args.from.is_empty())?);
    let here = || system.watch().cluster_name(host).ok().flatten();
    let is_elsewhere = || job.cluster.as_ref().zip(here()).is_some_and(|(own, here)| *own != here);
    (system.is_installed(host) && !is_elsewhere()).then(|| system.origin(job, host))
}

fn served(args: &Args, job: &Job, config: &Config, host: &Host) -> Option<Vec<u8>> {
    let client = args.server.client(config, host).filter(|_| args.from.is_empty())?;
    let [cluster, id] = [job.cluster.as_deref().unwrap_or(DEFAULT_CLUSTER), &job.id].map(encoded);
    let start = job.start.or(job.submit).map(|at| ("start", at.as_second().to_string()));
    let path = format!("/api/v1/jobs/{cluster}/{id}/script");
    let script = String::from_utf8(client.get(&path, start.as_slice()).ok()?.body).ok()?;
    // A server keeps text, so this stands for a byte that is lost.
    (!script.contains(char::REPLACEMENT_CHARACTER)).then(|| script.into_bytes())
}
