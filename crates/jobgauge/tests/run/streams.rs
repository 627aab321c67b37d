//! What the command inherits, and the status that comes back.

use crate::{Sandbox, rules, text};

#[test]
fn the_streams_are_the_commands_and_the_verdict_is_on_stderr() {
    let output = Sandbox::new().run("echo in | jobgauge run -- sh -c 'cat; echo err >&2'");
    assert_eq!(text(&output.stdout), "in\n");
    assert!(
        text(&output.stderr).starts_with("err\n") && text(&output.stderr).contains("completed")
    );
}

#[test]
fn with_a_report_file_nothing_is_printed() {
    let sandbox = Sandbox::new();
    let output = sandbox.run("jobgauge run --report verdict -- true");
    assert_eq!((text(&output.stdout), text(&output.stderr)), (String::new(), String::new()));
    assert!(sandbox.read("verdict").contains("completed"));
}

#[test]
fn the_command_starts_as_it_would_without_us() {
    let sandbox = Sandbox::new();
    // From 32 on they are the C library's, which takes one for itself when a thread starts.
    let signals = r"sed -En 's/^SigIgn:.{10}//p; /^SigBlk/p' /proc/self/status";
    for line in [
        format!("RUN {signals}"),
        format!("trap '' HUP PIPE; RUN {signals}"),
        format!("workload with-usr1-blocked-and-children-ignored RUN {signals}"),
        "RUN ls /proc/self/fd/ 7< /dev/null <&-".into(),
        "RUN env | grep -v ^JOBGAUGE_METRICS= | sort".into(),
        r#"RUN printf '[%s]' '' 'a b' --help -- "$(printf '\377')""#.into(),
    ] {
        let printed = |run| sandbox.run(&line.replace("RUN", run)).stdout;
        let bare = printed("env");
        assert!(!bare.is_empty(), "{line}");
        assert_eq!(printed("jobgauge run --output run.jsonl --report verdict --"), bare, "{line}");
    }
}

#[test]
fn the_status_is_the_commands() {
    let sandbox = Sandbox::new();
    sandbox.run("touch not-executable");
    for (command, status, rule) in [
        ("true", 0, None),
        ("sh -c 'exit 42'", 42, Some("failed")),
        ("sh -c 'ulimit -c 0; kill -SEGV $$'", 139, Some("crashed")),
        ("./not-executable", 126, Some("launch-failed")),
        ("no-such-program", 127, Some("launch-failed")),
    ] {
        let output =
            sandbox.run(&format!("jobgauge run --format json --report r.json -- {command}"));
        assert_eq!(output.status.code(), Some(status), "{command}");
        assert_eq!(rules(&sandbox.job("r.json")).first().copied(), rule, "{command}");
    }
}

#[test]
fn our_own_errors_are_125_and_nothing_runs() {
    let sandbox = Sandbox::new();
    for (arguments, complaint) in [
        ("", "CMD"),
        ("--no-such-flag -- touch ran", "--no-such-flag"),
        ("--interval 0 -- touch ran", "--interval"),
        ("--mem lots -- touch ran", "lots"),
        ("--time 60 -- touch ran", "give a unit"),
        ("--time 9999d -- touch ran", "3650d at most"),
        ("--report same --output missing/run.jsonl -- touch ran", "missing/run.jsonl"),
        ("--output /dev/full -- touch ran", "No space"),
        ("--report missing/verdict -- touch ran", "missing/verdict"),
        ("--report same --output ./same -- touch ran", "same file"),
        ("--config missing.toml -- touch ran", "missing.toml"),
    ] {
        std::fs::write(sandbox.path("same"), "precious").unwrap();
        let output = sandbox.run(&format!("jobgauge run {arguments}"));
        assert_eq!(output.status.code(), Some(125), "{arguments}");
        assert_eq!(std::fs::read(sandbox.path("same")).unwrap(), b"precious", "{arguments}");
        assert!(text(&output.stderr).contains(complaint), "{}", text(&output.stderr));
        assert!(!sandbox.path("ran").exists(), "{arguments}");
    }
}

#[test]
fn a_verdict_that_cannot_be_written_leaves_the_status_alone() {
    for line in ["jobgauge run --report /dev/full -- false", "jobgauge run -- false 2> /dev/full"] {
        assert_eq!(Sandbox::new().run(line).status.code(), Some(1), "{line}");
    }
}

#[test]
fn it_returns_while_a_daemon_lives_on() {
    let sandbox = Sandbox::new();
    // The daemon ends when this test closes its input.
    let mut run = sandbox.start("exec 3<&0; jobgauge run -- sh -c '(cat <&3 > heard &); exit 3'");
    let mut input = run.stdin.take().unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(3));
    std::io::Write::write_all(&mut input, b"alive").unwrap();
    crate::wait_until(|| sandbox.read("heard") == "alive");
}
