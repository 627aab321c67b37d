//! Runs a site's program, without a shell and for a bounded time.

use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

pub struct Finished {
    pub status: ExitStatus,
    pub output: String,
    pub complaint: String,
}

/// Files stand in for pipes, which a child's own children could hold open for ever.
pub fn run(command: &mut Command, input: &[u8], timeout: Duration) -> io::Result<Finished> {
    let (mut stdin, stdout, stderr) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    let mut child =
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let deadline = Instant::now() + timeout;
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
            None => {
                child.kill().and_then(|()| child.wait())?;
                let cause = format!("no answer within {}s", timeout.as_secs_f64());
                return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
            }
        }
    };
    let start = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.take(4096).read_to_end(&mut bytes)?;
        io::Result::Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
    };
    Ok(Finished { status, output: start(stdout)?, complaint: start(stderr)? })
}

impl Finished {
    pub fn failure(&self) -> String {
        format!("{} {}", self.status, self.complaint).trim_end().into()
    }
}

#[test]
fn a_hanging_program_is_ended() {
    let hung = run(Command::new("sleep").arg("600"), b"", Duration::from_millis(20));
    assert_eq!(hung.err().map(|error| error.kind()), Some(io::ErrorKind::TimedOut));
}
