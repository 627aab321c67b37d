//! What a running command prints, within a time limit.

use std::io::{self, Cursor, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::AskError;
use crate::input::MOST_INPUT_BYTES;

const CHUNK_BYTES: usize = 64 << 10;
const MOST_MESSAGE_BYTES: u64 = 64 << 10;
/// How long to wait for a pipe that a daemon of the command's may have inherited.
const LINGERING: Duration = Duration::from_secs(5);

/// Dropping it ends the command, and all that descends from it.
pub struct Answer {
    program: String,
    child: Child,
    chunks: Receiver<Vec<u8>>,
    message: Receiver<Vec<u8>>,
    remarks: Option<String>,
    unread: Cursor<Vec<u8>>,
    timeout: Duration,
    waited: Duration,
    printed: u64,
}

impl Answer {
    /// Each pipe is read on a thread of its own, so that neither can block the other, or us.
    pub fn start(
        program: &str,
        mut command: Command,
        input: Option<Vec<u8>>,
        timeout: Duration,
    ) -> io::Result<Self> {
        let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
        let mut child =
            command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
            // A command that stops reading says why itself.
            thread::Builder::new().spawn(move || stdin.write_all(&input))?;
        }
        let (mut stdout, mut stderr) =
            child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (to_chunks, chunks) = mpsc::sync_channel(16);
        thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; CHUNK_BYTES];
            while let Ok(length @ 1..) = stdout.read(&mut buffer)
                && to_chunks.send(buffer[..length].to_vec()).is_ok()
            {}
        })?;
        let (to_message, message) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let mut start = Vec::new();
            // A failure here only shortens the message, and nobody listens after a time-out.
            let _ = stderr.by_ref().take(MOST_MESSAGE_BYTES).read_to_end(&mut start);
            let _ = io::copy(&mut stderr, &mut io::sink());
            let _ = to_message.send(start);
        })?;
        let (program, unread, waited) = (program.into(), Cursor::default(), Duration::ZERO);
        Ok(Self {
            program,
            child,
            chunks,
            message,
            remarks: None,
            unread,
            timeout,
            waited,
            printed: 0,
        })
    }

    /// `None` once the command has ended well.
    pub fn next_chunk(&mut self) -> Result<Option<Vec<u8>>, AskError> {
        let (began, patience) = (Instant::now(), self.timeout.saturating_sub(self.waited));
        let received = self.chunks.recv_timeout(patience);
        self.waited += began.elapsed();
        match received {
            // The time limit does not end a command that prints for ever.
            Ok(_) if self.printed > MOST_INPUT_BYTES => Err(AskError::unreadable(
                format_args!("the answer of {}", self.program),
                format_args!("it is over {} GiB", MOST_INPUT_BYTES >> 30),
            )),
            Ok(chunk) => {
                self.printed += chunk.len() as u64;
                Ok(Some(chunk))
            }
            Err(RecvTimeoutError::Disconnected) => self.await_end(began + patience).map(|()| None),
            Err(RecvTimeoutError::Timeout) => Err(self.timed_out()),
        }
    }

    /// What it printed on standard error, once it has ended.
    pub fn remarks(&mut self) -> &str {
        self.remarks_within(LINGERING)
    }

    fn remarks_within(&mut self, patience: Duration) -> &str {
        self.remarks.get_or_insert_with(|| {
            let message = self.message.recv_timeout(patience).unwrap_or_default();
            String::from_utf8_lossy(&message).trim().into()
        })
    }

    fn await_end(&mut self, deadline: Instant) -> Result<(), AskError> {
        let status = loop {
            match self.child.try_wait() {
                Ok(Some(status)) => break status,
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(1)),
                Ok(None) => return Err(self.timed_out()),
                Err(error) => return Err(AskError::Start { program: self.program.clone(), error }),
            }
        };
        if status.success() {
            return Ok(());
        }
        let patience = deadline.saturating_duration_since(Instant::now());
        let message = match self.remarks_within(patience) {
            "" => status.to_string(),
            message => message.into(),
        };
        Err(AskError::Refused { program: self.program.clone(), message, output: Vec::new() })
    }

    fn timed_out(&self) -> AskError {
        AskError::Timeout { program: self.program.clone(), after: self.timeout }
    }
}

impl Read for Answer {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            self.unread =
                Cursor::new(self.next_chunk().map_err(io::Error::other)?.unwrap_or_default());
        }
        self.unread.read(buffer)
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            kill_family(Pid::from_child(&self.child));
            // One that is another user's by now cannot be ended, and is not waited for.
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }
}

/// A site's wrapper would leave its hung child behind, and one more with each poll. A process group
/// would do, but would cut the command off from the terminal and its Ctrl-C.
fn kill_family(parent: Pid) {
    // So that it neither starts nor reaps a child meanwhile.
    let _ = kill_process(parent, Signal::STOP);
    let threads = fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero()));
    for thread in threads.into_iter().flatten().flatten() {
        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        let children = children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?));
        children.for_each(kill_family);
    }
    let _ = kill_process(parent, Signal::KILL);
}

#[test]
fn a_command_that_prints_for_ever_is_ended() {
    let mut answer =
        Answer::start("yes", Command::new("yes"), None, Duration::from_secs(600)).unwrap();
    answer.printed = MOST_INPUT_BYTES - 1_000_000;
    let error = io::copy(&mut answer, &mut io::sink()).unwrap_err();
    assert_eq!(error.to_string(), "cannot read the answer of yes: it is over 16 GiB");
}
