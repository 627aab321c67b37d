//! The machine that we ask the scheduler on: its environment and its commands.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::Input;

/// Tests pass in a host of their own, with stand-in commands on its `PATH`.
#[derive(Clone, Debug)]
pub struct Host {
    /// The whole environment, also of the commands that are run.
    pub env: BTreeMap<String, String>,
    pub name: String,
    pub zone: TimeZone,
    pub now: Timestamp,
    /// For each command.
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
}

impl Host {
    /// A variable that is set and not empty.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        let mut paths = std::env::split_paths(self.var("PATH")?).map(|dir| dir.join(program));
        paths.find(|path| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        })
    }

    /// Runs a command, never through a shell, and gives what it printed.
    pub fn run(&self, program: &str, args: &[impl AsRef<OsStr>]) -> Result<Input, AskError> {
        let cannot_run = |error| AskError::Start { program: program.into(), error };
        let path = self.find(program).ok_or_else(|| cannot_run(io::ErrorKind::NotFound.into()))?;
        let mut child = Command::new(path)
            .args(args)
            .env_clear()
            .envs(&self.env)
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(cannot_run)?;
        let deadline = Instant::now() + self.timeout;
        let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
        let in_time = |pipe: mpsc::Receiver<_>| {
            pipe.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
        };
        let printed = in_time(stdout).zip(in_time(stderr));
        let status = loop {
            match child.try_wait().map_err(cannot_run)? {
                None if Instant::now() < deadline => thread::sleep(Duration::from_millis(1)),
                status => break status,
            }
        };
        let Some(((output, message), status)) = printed.zip(status) else {
            // It may have ended by itself meanwhile, so neither call's failure matters.
            let _ = child.kill().and_then(|()| child.wait());
            return Err(AskError::Timeout { program: program.into(), after: self.timeout });
        };
        if status.success() {
            return Ok(Input::from_bytes(program, output));
        }
        let message = match String::from_utf8_lossy(&message).trim() {
            "" => status.to_string(),
            message => message.into(),
        };
        Err(AskError::Refused { program: program.into(), message, output })
    }
}

/// Reads a pipe on a thread of its own, so that neither pipe can block the other.
fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if pipe.is_none_or(|mut pipe| pipe.read_to_end(&mut bytes).is_ok()) {
            // Nobody listens after a time-out.
            let _ = sender.send(bytes);
        }
    });
    receiver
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
}
