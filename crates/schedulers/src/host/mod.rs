//! The machine that we ask the scheduler on: its environment and its commands.

mod answer;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub(crate) use self::answer::Answer;
use crate::Input;

const LONG_ANSWER: usize = 4 << 20;

/// Tests pass in a host of their own, with stand-in commands on its `PATH`.
#[derive(Clone, Debug)]
pub struct Host {
    /// The whole environment, also of the commands that are run.
    pub env: BTreeMap<String, String>,
    pub name: String,
    pub zone: TimeZone,
    pub now: Timestamp,
    /// How long to wait for each command. The time that we take to read its answer is not counted.
    pub timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum AskError {
    #[error("cannot run {program}: {error}")]
    Start { program: String, error: io::Error },
    #[error("{program} gave no answer within {}s; the scheduler may be busy or down", .after.as_secs_f64())]
    Timeout { program: String, after: Duration },
    /// `output` is what it printed all the same: `qstat` fails if one id of many is unknown.
    #[error("{program} failed: {message}")]
    Refused { program: String, message: String, output: Vec<u8> },
    /// Its commands are installed, but belong to no cluster.
    #[error("{program} finds no cluster: {message}")]
    NotSetUp { program: String, message: String },
    #[error("cannot read {what}: {cause}")]
    Unreadable { what: String, cause: String },
}

impl AskError {
    pub fn is_not_set_up(&self) -> bool {
        matches!(self, Self::NotSetUp { .. })
    }

    pub(crate) fn not_set_up_if(self, signs: &[&str]) -> Self {
        let Self::Refused { program, message, .. } = &self else { return self };
        match message.lines().find(|line| signs.iter().any(|sign| line.contains(sign))) {
            Some(line) => Self::NotSetUp { program: program.clone(), message: line.into() },
            None => self,
        }
    }

    pub(crate) fn unreadable(what: impl ToString, cause: impl ToString) -> Self {
        Self::Unreadable { what: what.to_string(), cause: cause.to_string() }
    }
}

impl Host {
    /// A variable that is set and not empty.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Whom the environment takes the user for.
    pub fn login_name(&self) -> Option<&str> {
        self.var("USER").or(self.var("LOGNAME"))
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        // An absolute path stays as it is, and needs no PATH.
        let folders = self.var("PATH").or(program.starts_with('/').then_some("/"))?;
        let mut paths = std::env::split_paths(folders).map(|dir| dir.join(program));
        paths.find(|path| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        })
    }

    /// Runs a command, never through a shell, and gives what it printed.
    ///
    /// A long answer is read as it comes. If the command fails after that much, its error ends the
    /// `Input` instead.
    pub fn run(&self, program: &str, args: &[impl AsRef<OsStr>]) -> Result<Input, AskError> {
        let mut answer = self.start(program, args)?;
        let mut start = Vec::new();
        while start.len() < LONG_ANSWER {
            match answer.next_chunk() {
                Ok(Some(chunk)) => start.extend(chunk),
                Ok(None) => return Ok(Input::from_bytes(program, start)),
                Err(AskError::Refused { program, message, .. }) => {
                    return Err(AskError::Refused { program, message, output: start });
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Input::new(program, io::Cursor::new(start).chain(answer)))
    }

    /// As [`Self::run`], for text in which every byte counts.
    pub(crate) fn run_verbatim(
        &self,
        program: &str,
        args: &[&str],
        most_bytes: usize,
    ) -> Result<String, AskError> {
        Ok(String::from_utf8_lossy(&self.run_bytes(program, args, most_bytes)?).into_owned())
    }

    /// As [`Self::run`], for an answer that is held whole.
    pub fn run_bytes(
        &self,
        program: &str,
        args: &[&str],
        most_bytes: usize,
    ) -> Result<Vec<u8>, AskError> {
        let (mut answer, mut bytes) = (self.start(program, args)?, Vec::new());
        loop {
            match answer.next_chunk() {
                Ok(Some(chunk)) => bytes.extend(chunk),
                Ok(None) => return Ok(bytes),
                Err(AskError::Refused { program, message, .. }) => {
                    return Err(AskError::Refused { program, message, output: bytes });
                }
                Err(error) => return Err(error),
            }
            if bytes.len() > most_bytes {
                let cause = format_args!("it is over {} MiB", most_bytes >> 20);
                return Err(AskError::unreadable(format_args!("the answer of {program}"), cause));
            }
        }
    }

    /// Commands then read and print times that are unambiguous when the clocks go back.
    pub(crate) fn in_utc(mut self) -> Self {
        self.env.insert("TZ".into(), "UTC0".into());
        Self { zone: TimeZone::UTC, ..self }
    }

    fn start(&self, program: &str, args: &[impl AsRef<OsStr>]) -> Result<Answer, AskError> {
        let mut command = self.command(program)?;
        command.args(args).env("LC_ALL", "C");
        Answer::start(program, command, None, self.timeout)
            .map_err(|error| AskError::Start { program: program.into(), error })
    }

    pub(crate) fn command(&self, program: &str) -> Result<Command, AskError> {
        // It may be run in another folder.
        let absent = || io::Error::new(io::ErrorKind::NotFound, "it is not on the PATH");
        let path = self.find(program).ok_or_else(absent).and_then(path::absolute);
        let path = path.map_err(|error| AskError::Start { program: program.into(), error })?;
        let mut command = Command::new(path);
        command.env_clear().envs(&self.env);
        Ok(command)
    }
}

/// One of a scheduler's own, up to the limit for settings.
pub(crate) fn read_file(path: impl AsRef<Path>) -> io::Result<String> {
    std::fs::File::open(path).and_then(jobgauge_model::read_settings)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::FakeHost;

    #[test]
    fn arguments_reach_the_command_untouched() {
        let fake = FakeHost::new().command("sacct", r#"printf '%s\n' "$@""#);
        let mut printed = fake.host.run("sacct", &["-j", "1; rm $HOME"]).unwrap();
        assert_eq!(printed.read_to_end(), "-j\n1; rm $HOME\n");
    }

    #[test]
    fn a_refusal_has_the_commands_own_words() {
        let fake = FakeHost::new().command("sacct", "echo storage is disabled >&2; exit 1");
        let error = fake.host.run("sacct", &["-j"]).err().unwrap();
        assert_eq!(error.to_string(), "sacct failed: storage is disabled");
    }

    #[test]
    fn a_hanging_command_is_ended() {
        let mut fake = FakeHost::new().command("sacct", "exec sleep 60");
        fake.host.timeout = Duration::from_millis(50);
        assert!(matches!(fake.host.run("sacct", &["-j"]), Err(AskError::Timeout { .. })));
    }

    #[test]
    fn a_long_answer_is_kept_up_to_a_late_failure() {
        let fake =
            FakeHost::new().command("sacct", "seq 1000000; echo connection lost >&2; exit 1");
        let (mut input, mut reading) =
            (fake.host.run("sacct", &["-a"]).unwrap(), Default::default());
        assert!(input.read_to_end().ends_with("\n999999\n1000000\n"));
        input.close(&mut reading);
        assert_eq!(reading.skipped[0].reason, "stopped reading: sacct failed: connection lost");
    }
}
