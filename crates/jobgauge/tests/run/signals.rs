//! Signals and the terminal.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Child;

use nix::pty::openpty;
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{kill, killpg};
use nix::unistd::Pid;

use crate::{Sandbox, lines, wait_until};

/// `jobgauge run` in a process group of its own, over a command that prints its signals.
struct Listener {
    run: Child,
    printed: Box<dyn Iterator<Item = String>>,
    _sandbox: Sandbox,
}

impl Listener {
    fn start() -> Self {
        let sandbox = Sandbox::new();
        let mut shell = sandbox.shell("exec jobgauge run -- workload print-signals");
        let mut run = shell.process_group(0).spawn().expect("a shell");
        let printed = Box::new(lines(run.stdout.take().expect("a pipe")));
        let mut listener = Self { run, printed, _sandbox: sandbox };
        assert_eq!(listener.printed.next().as_deref(), Some("ready"));
        // Its first signal has made the round trip once jobgauge is wholly set up.
        listener.pass_on(SIGALRM);
        listener
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.run.id().cast_signed())
    }

    /// Sends it to jobgauge alone, and expects it to be the next that the command gets.
    #[track_caller]
    fn pass_on(&mut self, signal: Signal) {
        kill(self.pid(), signal).expect("a live process");
        assert_eq!(self.printed.next().as_deref(), Some(signal.as_str()));
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = self.run.kill().and_then(|()| self.run.wait());
    }
}

#[test]
fn signals_for_us_are_passed_on() {
    let mut listener = Listener::start();
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGUSR1] {
        listener.pass_on(signal);
    }
    kill(listener.pid(), SIGTERM).unwrap();
    assert_eq!(listener.run.wait().unwrap().code(), Some(7));
}

#[test]
fn a_signal_for_the_whole_group_arrives_once() {
    let mut listener = Listener::start();
    for _ in 0..3 {
        killpg(listener.pid(), SIGUSR1).unwrap();
        assert_eq!(listener.printed.next().unwrap(), "SIGUSR1");
        listener.pass_on(SIGALRM);
    }
    listener.pass_on(SIGUSR1);
}

#[test]
fn we_stop_and_continue_with_the_command() {
    let mut listener = Listener::start();
    let stat = format!("/proc/{}/stat", listener.pid());
    kill(listener.pid(), SIGTSTP).unwrap();
    wait_until(|| fs::read_to_string(&stat).unwrap().contains(") T "));
    kill(listener.pid(), SIGCONT).unwrap();
    listener.pass_on(SIGUSR1);
}

#[test]
fn killing_us_kills_the_command() {
    let mut listener = Listener::start();
    listener.run.kill().unwrap();
    assert_eq!(listener.printed.next(), None);
}

#[test]
fn a_shells_job_control_works_through_us() {
    let (sandbox, terminal) = (Sandbox::new(), openpty(None, None).unwrap());
    let script = "jobgauge run --report verdict -- workload print-signals
        echo stopped $?; fg > /dev/null; echo ended $?";
    let mut shell = sandbox.shell(r#"exec workload at-terminal sh -mc "$SCRIPT""#);
    shell.env("SCRIPT", script).stdin(terminal.slave.try_clone().unwrap()).stderr(terminal.slave);
    let mut shell = shell.spawn().unwrap();
    let mut printed = lines(shell.stdout.take().unwrap());
    let mut keyboard = File::from(terminal.master);
    let mut expect = |line: &str| assert_eq!(printed.next().as_deref(), Some(line));

    expect("ready");
    let job = nix::unistd::tcgetpgrp(&keyboard).unwrap();
    kill(job, SIGALRM).unwrap();
    expect("SIGALRM");
    keyboard.write_all(b"\x03").unwrap();
    expect("SIGINT");
    keyboard.write_all(b"\x1a").unwrap();
    expect("stopped 148");
    kill(job, SIGTERM).unwrap();
    expect("ended 7");
    shell.wait().unwrap();
}
