//! Asking the server: `qstat` first, then the accounting folder for what it has forgotten.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use jobgauge_model::{Job, Reading, State, Text};

use super::accounting::Log;
use super::job_id::{JobId, Part};
use super::waiting::Outlook;
use super::{Dialect, qstat};
use crate::host::read_file;
use crate::{AskError, Host, Input, Query, Reader};

/// Keeps a command line far below the kernel's limit.
const IDS_AT_ONCE: usize = 500;
/// How far back the accounting folder is read when the query does not say.
const DAYS_OF_LOGS: i32 = 31;
const NO_HISTORY: &str = "not configured to maintain job history";
const NO_SUCH_JOB: [&str; 3] =
    ["Unknown Job Id", "Job has finished", "illegally formed job identifier"];

/// PBS Pro prints its version on stdout and Torque on stderr. Grid Engine's `qstat` and Slurm's
/// wrapper refuse the option, or name themselves.
pub fn installed_dialect(host: &Host) -> Option<Dialect> {
    let printed = host.run("qstat", &["--version"]).ok()?;
    match printed.head().trim().to_ascii_lowercase() {
        version if version.starts_with("pbs_version") => Some(Dialect::Pro),
        version if version.is_empty() || version.starts_with("version:") => Some(Dialect::Torque),
        _ => None,
    }
}

pub fn ask(query: &Query, host: &Host) -> Result<Reading, AskError> {
    // What parses starts with a digit, so it cannot be taken for an option.
    let ids: Vec<_> =
        query.ids.iter().filter_map(|id| Some((JobId::parse(id)?, id.as_str()))).collect();
    if ids.is_empty() && !query.ids.is_empty() {
        return Ok(Reading::default());
    }
    // To Torque, `-x` means XML.
    let mut server = Server::new(host, installed_dialect(host) == Some(Dialect::Pro));
    let answer =
        if ids.is_empty() { server.jobs_of(&query.users) } else { server.jobs_by_id(&ids) };
    let mut reading = server.reading;
    let missing: Vec<_> = ids.iter().map(|(id, _)| id).filter(|id| !has(&reading, id)).collect();
    if !ids.is_empty() && missing.is_empty() {
        return Ok(reading);
    }
    let wanted = missing.iter().map(|id| id.number).collect();
    let Some(mut logged) = read_logs(host, query, wanted) else { return answer.map(|()| reading) };
    let known: HashSet<_> = reading.runs.iter().map(|run| run.job.key()).collect();
    // The queue knows better what is still under way.
    let is_stale = |state: State| answer.is_ok() && state.is_active();
    logged.runs.retain(|run| !is_stale(run.job.state) && !known.contains(&run.job.key()));
    reading.runs.append(&mut logged.runs);
    reading.skipped.append(&mut logged.skipped);
    if reading.runs.is_empty() { answer.map(|()| reading) } else { Ok(reading) }
}

/// What followed `qsub`, while the server remembers the job.
pub fn arguments(job: &Job, host: &Host) -> Option<String> {
    let id = job.array.map_or_else(|| job.id.to_string(), |task| format!("{}[]", task.parent));
    JobId::parse(&id)?;
    let mut server = Server::new(host, installed_dialect(host) == Some(Dialect::Pro));
    qstat::submit_arguments(&mut server.run("qstat", &["-f", &id]).ok()?)
}

fn has(reading: &Reading, id: &JobId) -> bool {
    reading.runs.iter().any(|run| match run.job.array {
        Some(task) if !matches!(id.part, Part::Task(_)) => task.parent == id.number,
        _ => run.job.id == id.short,
    })
}

pub struct Server<'a> {
    host: &'a Host,
    /// Whether to ask for finished jobs with `-x`.
    has_history: bool,
    pub reading: Reading,
    /// Of the jobs that wait, by id.
    pub outlooks: HashMap<Text, Outlook>,
}

impl<'a> Server<'a> {
    pub fn new(host: &'a Host, has_history: bool) -> Self {
        Self { host, has_history, reading: Reading::default(), outlooks: HashMap::new() }
    }

    /// `qstat -u` prints a table in place of the full form, so `qselect` finds the ids.
    pub fn jobs_of(&mut self, users: &[String]) -> Result<(), AskError> {
        let is_name = |user: &String| !user.starts_with('-') && !user.contains([',', '@']);
        if users.is_empty() || !users.iter().all(is_name) || self.host.find("qselect").is_none() {
            return self.status(&[]);
        }
        let listed = self.run("qselect", &["-u", &users.join(",")])?.read_to_end();
        self.status_of_listed(&listed)
    }

    /// Reads the jobs that PBS Pro has finished since then.
    pub fn finished_since(&mut self, since: Timestamp) -> Result<(), AskError> {
        let since = self.host.zone.to_datetime(since).strftime("-tm.ge.%Y%m%d%H%M.%S").to_string();
        self.status_of_listed(&self.host.run("qselect", &["-H", &since])?.into_text()?)
    }

    fn status_of_listed(&mut self, listed: &str) -> Result<(), AskError> {
        let ids: Vec<_> =
            listed.split_whitespace().filter(|id| JobId::parse(id).is_some()).collect();
        ids.chunks(IDS_AT_ONCE).try_for_each(|ids| self.status(ids))
    }

    /// An array answers only to `4711[]`, also when it was named `4711` or by one of its tasks.
    pub fn jobs_by_id(&mut self, ids: &[(JobId, &str)]) -> Result<(), AskError> {
        let plain = ids.iter().filter(|(id, _)| !id.short.contains('['));
        let plain: Vec<_> = plain.map(|(_, written)| *written).collect();
        plain.chunks(IDS_AT_ONCE).try_for_each(|ids| self.status(ids))?;
        let mut arrays: Vec<_> = (ids.iter().filter(|(id, _)| !has(&self.reading, id)))
            .map(|(id, written)| format!("{}[]{}", id.number, &written[id.short.len()..]))
            .collect();
        arrays.sort();
        arrays.dedup();
        let arrays: Vec<_> = arrays.iter().map(String::as_str).collect();
        arrays.chunks(IDS_AT_ONCE).try_for_each(|ids| self.status(ids))
    }

    /// Reads these jobs, or all. The text form is the only one that every release has.
    pub fn status(&mut self, ids: &[&str]) -> Result<(), AskError> {
        let mut printed = self.run("qstat", &[&["-f", "-t"], ids].concat())?;
        let zone = &self.host.zone;
        qstat::read_text(&mut printed, zone, &mut self.reading, &mut |job, attributes| {
            if job.state == State::Pending {
                self.outlooks.insert(job.id.clone(), Outlook::read(attributes, zone));
            }
        });
        printed.close(&mut self.reading);
        Ok(())
    }

    fn run(&mut self, program: &str, args: &[&str]) -> Result<Input, AskError> {
        let history: &[&str] = if self.has_history { &["-x"] } else { &[] };
        match self.host.run(program, &[history, args].concat()) {
            Err(AskError::Refused { message, .. })
                if self.has_history && message.contains(NO_HISTORY) =>
            {
                self.has_history = false;
                self.run(program, args)
            }
            Err(AskError::Refused { message, output, .. })
                if NO_SUCH_JOB.iter().any(|words| message.contains(words)) =>
            {
                Ok(Input::from_bytes(program, output))
            }
            answer => answer,
        }
    }
}

/// `None` where the folder cannot be read, as on most hosts and for most users.
fn read_logs(host: &Host, query: &Query, wanted: Vec<u64>) -> Option<Reading> {
    let day = |at: Timestamp| host.zone.to_datetime(at).date();
    let since = query.since.filter(|_| wanted.is_empty());
    let last = query.until.filter(|_| wanted.is_empty()).unwrap_or(host.now);
    let first = since.map_or_else(|| day(last).saturating_sub(DAYS_OF_LOGS.days()), day);
    let entries = homes(host)
        .into_iter()
        .find_map(|home| home.join("server_priv/accounting").read_dir().ok())?;
    let (mut log, mut reading) = (Log::new(&host.zone, wanted), Reading::default());
    for path in entries.flatten().map(|entry| entry.path()) {
        let date = path.file_stem().and_then(|stem| Date::strptime("%Y%m%d", stem.to_str()?).ok());
        // Later files count too: they hold the ends of jobs that ran in the period.
        if date.is_some_and(|date| date >= first) {
            match Input::open(&path) {
                Ok(mut input) => {
                    log.read(&mut input, &mut reading);
                    input.close(&mut reading);
                }
                Err(error) => reading.skip(&path.to_string_lossy(), None, error),
            }
        }
    }
    log.finish(&mut reading);
    Some(reading)
}

/// Where the server may keep its files.
pub fn homes(host: &Host) -> Vec<PathBuf> {
    match setting("PBS_HOME", host) {
        Some(home) => vec![home.into()],
        None => vec!["/var/spool/torque".into(), "/var/spool/pbs".into()],
    }
}

/// From the environment, or else from PBS Pro's `pbs.conf`.
pub fn setting(name: &str, host: &Host) -> Option<String> {
    host.var(name).map(String::from).or_else(|| {
        let settings = read_file(host.var("PBS_CONF_FILE").unwrap_or("/etc/pbs.conf")).ok()?;
        let mut values = settings.lines().filter_map(|line| line.trim().strip_prefix(name));
        values.find_map(|rest| rest.strip_prefix('=')).map(String::from)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pbs::testing::{end, start};
    use crate::testing::FakeHost;

    const PRO: &str = "echo 'pbs_version = 23.06.06'";
    const TORQUE: &str = "echo 'Version: 6.1.3' >&2";

    /// A server that has job 1 and the array 7, and notes how it was asked.
    fn server(version: &str, before: &str) -> FakeHost {
        let script = format!(
            r#"[ "$1" = --version ] && {{ {version}; exit; }}
            echo "$*" >>"$PBS_HOME/calls"
            {before}
            job() {{ printf 'Job Id: %s.head\n    job_state = R\n\n' "$@"; }}
            for id; do case $id in
                -*) ;;
                1|1.head) job 1 ;;
                '7[]'*) job '7[]' '7[1]' '7[2]' ;;
                *) echo "qstat: Unknown Job Id $id" >&2; failed=153 ;;
            esac; done
            exit $failed"#
        );
        let fake = FakeHost::new().command("qstat", &script);
        let home = fake.folder.path().to_str().unwrap().to_owned();
        fake.var("PBS_HOME", &home)
    }

    fn by_id(ids: &[&str]) -> Query {
        Query { ids: ids.iter().map(|id| id.to_string()).collect(), ..Query::default() }
    }

    fn found(query: &Query, fake: &FakeHost) -> Vec<String> {
        ask(query, &fake.host).unwrap().runs.into_iter().map(|run| run.job.id.into()).collect()
    }

    fn calls(fake: &FakeHost) -> String {
        std::fs::read_to_string(fake.folder.path().join("calls")).unwrap_or_default()
    }

    #[test]
    fn other_schedulers_qstat_is_not_pbs() {
        let grid_engine = "echo 'SGE 8.1.9'; echo 'error: invalid option' >&2; exit 2";
        let dialects = [PRO, TORQUE, grid_engine, "echo 'slurm 23.11'"]
            .map(|version| installed_dialect(&server(version, "").host));
        assert_eq!(dialects, [Some(Dialect::Pro), Some(Dialect::Torque), None, None]);
    }

    #[test]
    fn only_pbs_pro_is_asked_for_history() {
        for (version, expected) in [(PRO, "-x -f -t 1\n"), (TORQUE, "-f -t 1\n")] {
            let fake = server(version, "");
            assert_eq!(found(&by_id(&["1"]), &fake), ["1"]);
            assert_eq!(calls(&fake), expected);
        }
    }

    #[test]
    fn a_server_without_history_still_tells_of_its_queue() {
        let refusal =
            format!(r#"[ "$1" = -x ] && {{ echo 'qstat: PBS is {NO_HISTORY}' >&2; exit 1; }}"#);
        assert_eq!(found(&by_id(&["1"]), &server(PRO, &refusal)), ["1"]);
    }

    #[test]
    fn an_array_is_found_by_its_number_or_a_task() {
        for id in ["7", "7[]", "7[2].head"] {
            assert_eq!(found(&by_id(&["99", id]), &server(TORQUE, "")), ["7[1]", "7[2]"], "{id}");
        }
    }

    #[test]
    fn an_option_is_not_passed_on_as_an_id() {
        let fake = server(PRO, "");
        assert_eq!((found(&by_id(&["-B"]), &fake), calls(&fake)), (vec![], String::new()));
    }

    #[test]
    fn a_users_jobs_are_selected_first() {
        let fake = server(PRO, "").command("qselect", r#"[ "$*" = '-x -u ann' ] && echo 1.head"#);
        assert_eq!(found(&Query { users: vec!["ann".into()], ..Query::default() }, &fake), ["1"]);
    }

    #[test]
    fn the_log_has_what_the_queue_forgot_or_cannot_say() {
        for before in ["", "echo 'cannot connect to server' >&2; exit 1"] {
            let fake = server(TORQUE, before);
            assert_eq!(ask(&by_id(&["2"]), &fake.host).is_err(), !before.is_empty());
            let folder = fake.folder.path().join("server_priv/accounting");
            std::fs::create_dir_all(&folder).unwrap();
            let log = [start(0, "2"), end(60, "2", "Exit_status=0"), end(60, "3", "Exit_status=0")];
            std::fs::write(folder.join("20261220"), log.concat()).unwrap();
            assert_eq!(found(&by_id(&["2"]), &fake), ["2"]);
        }
    }
}
