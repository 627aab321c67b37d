//! Following PBS: `qstat` for the queue, and the server's accounting log for what has ended.

mod logs;
#[cfg(test)]
mod tests;

use std::io;
use std::path::PathBuf;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Job, NodeStatus, Reading, State, Text, short_host};

use self::logs::Logs;
use super::ask::{self, Server};
use super::attributes::Attributes;
use super::job_id::JobId;
use super::{listing, nodes, qstat, queues};
use crate::follow::read_script;
use crate::host::read_file;
use crate::{AskError, Ended, Host, ScriptOf, Shortfall, Survey, Watch};

/// The server's clock may differ from ours.
const OVERLAP: SignedDuration = SignedDuration::from_mins(5);
const MOST_SCRIPTS: usize = 500;

#[derive(Default)]
pub struct PbsWatch {
    logs: Option<Logs>,
    has_history: bool,
}

impl Watch for PbsWatch {
    /// The server's name, from the files that its commands read where possible, since those also
    /// answer when it is down.
    fn cluster_name(&mut self, host: &Host) -> Result<Option<Text>, AskError> {
        let in_file = || read_file(private_folder(host)?.with_file_name("server_name")).ok();
        let named = host.var("PBS_DEFAULT").map(String::from);
        let server = match named.or_else(|| ask::setting("PBS_SERVER", host)).or_else(in_file) {
            Some(server) => Some(server),
            None => {
                let text = server_settings(host)?;
                text.lines().find_map(|line| line.strip_prefix("Server: ")).map(String::from)
            }
        };
        // Torque allows `first,second` and `host:port`.
        let name =
            server.as_deref().and_then(|server| server.trim().split([',', ':', '\n']).next());
        Ok(name.map(short_host).filter(|name| !name.is_empty()).map(Text::from))
    }

    fn queue(&mut self, host: &Host) -> Result<Reading, AskError> {
        let (host, mut reading) = (host.clone().in_utc(), Reading::default());
        let mut output = host.run("qstat", &["-f", "-t"])?;
        (qstat::TEXT.reader)(&host.zone).read(&mut output, &mut reading);
        output.whole()?;
        reading.runs.retain(|run| !is_stub(&run.job));
        Ok(reading)
    }

    fn nodes(&mut self, host: &Host) -> Result<Vec<NodeStatus>, AskError> {
        Ok(nodes::parse(&nodes::ask(host)?))
    }

    fn ended(&mut self, cursor: Timestamp, host: &Host) -> Result<Ended, AskError> {
        if self.logs.is_none() {
            let folder = private_folder(host).map(|folder| folder.join("accounting"));
            let readable = folder.filter(|folder| folder.read_dir().is_ok());
            self.logs = readable.map(|folder| Logs::new(folder, cursor, &host.zone));
        }
        match &mut self.logs {
            Some(logs) => logs.read(host),
            None => self.ask_history(cursor, host),
        }
    }

    fn scripts(&mut self, wanted: &[ScriptOf], host: &Host) -> Vec<Option<String>> {
        let files = private_folder(host).and_then(|folder| spooled(folder.join("jobs")).ok());
        let (files, mut left) = (files.unwrap_or_default(), MOST_SCRIPTS);
        let script = |job: &ScriptOf| match files.get(&job.key).filter(|_| job.is_in_queue) {
            Some(path) => {
                left = left.checked_sub(1)?;
                Some(read_script(path))
            }
            None => Some(None),
        };
        wanted.iter().map_while(script).collect()
    }

    fn survey(&mut self, host: &Host) -> Result<Survey, AskError> {
        let server = server_settings(host)?;
        let listed = host.run("qstat", &["-Q", "-f"])?.into_text()?;
        let partitions = queues::partitions(&listed, &server);
        let server = listing::blocks(&server).into_iter().next().map(|(_, server)| server);
        let is_private = server.as_ref().is_some_and(|server| !server.is_true("query_other_jobs"));
        let privacy = is_private.then(|| Shortfall {
            what: "without query_other_jobs, only operators and managers see other users' jobs".into(),
            remedy: "run as root on the server's host, or: qmgr -c 'set server operators += NAME@HOST'",
        });
        Ok(Survey { partitions, clock: None, privacy })
    }
}

impl PbsWatch {
    /// PBS Pro can remember finished jobs. Torque shows those that it keeps among the queue.
    fn ask_history(&mut self, cursor: Timestamp, host: &Host) -> Result<Ended, AskError> {
        // Without a history, `qselect -H` lists nothing and still ends well.
        if !self.has_history {
            let server = server_settings(host)?;
            let is_enabled =
                |(_, settings): &(_, Attributes)| settings.is_true("job_history_enable");
            self.has_history = listing::blocks(&server).iter().any(is_enabled);
        }
        if self.has_history {
            let host = host.clone().in_utc();
            let mut server = Server::new(&host, true);
            server.finished_since(cursor.saturating_sub(OVERLAP).unwrap_or(cursor))?;
            let mut reading = server.reading;
            reading.runs.retain(|run| !is_stub(&run.job));
            return Ok(Ended { reading, cursor: Some(host.now), ..Ended::default() });
        }
        let shortfall = Shortfall {
            what: "the server's accounting log cannot be read from here, so a job is only known to have ended while qstat still lists it".into(),
            remedy: "run as root on the server's host (`jobgauge push` sends its jobs elsewhere), or set PBS_HOME; failing that, set job_history_enable or Torque's keep_completed",
        };
        Ok(Ended { shortfall: Some(shortfall), ..Ended::default() })
    }
}

/// What PBS Pro keeps of a moved job or a finished array task would look like a job that never ran.
fn is_stub(job: &Job) -> bool {
    let is_finished_task = job.array.is_some() && !job.state.is_active();
    job.start.is_none() && (is_finished_task || job.state == State::Unknown)
}

fn server_settings(host: &Host) -> Result<String, AskError> {
    host.run("qstat", &["-B", "-f"])?.into_text()
}

fn private_folder(host: &Host) -> Option<PathBuf> {
    let home = ask::homes(host).into_iter().find(|home| home.is_dir())?;
    Some(home.join("server_priv"))
}

/// The script files by job number. Their names end in as much of the server's name as fits.
fn spooled(folder: PathBuf) -> io::Result<HashMap<Text, PathBuf>> {
    // With `use_jobs_subdirs`, Torque spreads them over ten folders.
    let more = (0..10).filter_map(|digit| folder.join(digit.to_string()).read_dir().ok());
    let entries = folder.read_dir()?.chain(more.flatten()).flatten();
    let scripts = entries.filter_map(|entry| {
        let id = JobId::parse(entry.file_name().to_str()?.strip_suffix(".SC")?)?;
        Some((id.number.to_string().into(), entry.path()))
    });
    Ok(scripts.collect())
}
