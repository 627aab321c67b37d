//! Following Grid Engine: `qstat` for the queue, and the cell's accounting file for what has ended.

mod journal;
mod queue;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use jiff::Timestamp;
use jobgauge_model::{NodeStatus, Reading, Seconds, Text};

use self::journal::Journal;
use self::queue::Queue;
use super::command::{run, setting};
use super::{cell, deletions, nodes};
use crate::follow::read_script;
use crate::host::read_file;
use crate::{AskError, Ended, Host, Partition, ScriptOf, Survey, Watch};

const MOST_SCRIPTS: usize = 500;
/// `qconf` describes one queue a call.
const MOST_QUEUES_SURVEYED: usize = 200;

#[derive(Default)]
pub struct GridEngineWatch {
    queue: Queue,
    journal: Journal,
}

impl Watch for GridEngineWatch {
    /// The name that it was given at its installation, or else its cell's.
    fn cluster_name(&mut self, host: &Host) -> Result<Option<Text>, AskError> {
        let common = cell::common_folder(host);
        if !common.join("act_qmaster").exists() {
            // Either there is no cell, or the commands are wrappers that know where it is.
            run("qhost", &["-xml"], host)
                .err()
                .filter(AskError::is_not_set_up)
                .map_or(Ok(()), Err)?;
        }
        let in_file = read_file(common.join("cluster_name")).ok();
        let name = in_file.as_deref().map(str::trim).filter(|name| !name.is_empty());
        Ok(name.or(host.var("SGE_CELL")).map(Text::from))
    }

    fn queue(&mut self, host: &Host) -> Result<Reading, AskError> {
        self.queue.read(&host.clone().in_utc())
    }

    fn nodes(&mut self, host: &Host) -> Result<Vec<NodeStatus>, AskError> {
        let xml = run("qhost", &["-q", "-xml"], host)?;
        nodes::parse(&xml).map_err(|error| AskError::unreadable("the answer of qhost", error))
    }

    fn ended(&mut self, cursor: Timestamp, host: &Host) -> Result<Ended, AskError> {
        let mut ended = self.journal.read(cursor, host)?;
        deletions::mark_cancelled(&mut ended.reading.runs, host);
        Ok(ended)
    }

    fn scripts(&mut self, wanted: &[ScriptOf], host: &Host) -> Vec<Option<String>> {
        let (folder, mut left) = (script_folder(host), MOST_SCRIPTS);
        let script = |job: &ScriptOf| match (&folder, job.key.parse::<u64>()) {
            (Some(folder), Ok(number)) if job.is_in_queue => {
                left = left.checked_sub(1)?;
                Some(read_script(&folder.join(number.to_string())))
            }
            _ => Some(None),
        };
        wanted.iter().map_while(script).collect()
    }

    fn survey(&mut self, host: &Host) -> Result<Survey, AskError> {
        let names = run("qconf", &["-sql"], host)?;
        let names = names.lines().filter(|name| !name.starts_with('-')).take(MOST_QUEUES_SURVEYED);
        let partitions = names.map(|name| {
            let settings = run("qconf", &["-sq", name], host)?;
            // One with exceptions for some hosts does not parse, and is left out.
            let max_time = setting(&settings, "h_rt").and_then(Seconds::parse_clock);
            Ok(Partition {
                name: name.into(),
                default_time: max_time,
                max_time,
                ..Partition::default()
            })
        });
        Ok(Survey { partitions: partitions.collect::<Result<_, _>>()?, ..Survey::default() })
    }
}

/// With classic spooling, the master keeps each script there until its job has ended.
fn script_folder(host: &Host) -> Option<PathBuf> {
    let bootstrap = read_file(cell::common_folder(host).join("bootstrap")).ok()?;
    Some(PathBuf::from(setting(&bootstrap, "qmaster_spool_dir")?).join("job_scripts"))
}
