use crate::{Sandbox, text, wait_until};

#[test]
fn the_recording_gives_the_verdict_of_the_run() {
    let sandbox = Sandbox::new();
    for format in ["json", "text"] {
        let output = sandbox.run(&format!(
            "jobgauge run --format {format} --report direct --output run.jsonl --cpus 8 --mem 16G \
                -- sh -c 'workload spike; sleep 0.3; exit 3'
             gzip < run.jsonl | jobgauge report --format {format} --from -"
        ));
        assert!(sandbox.read("direct").contains("failed"));
        assert!(!sandbox.read("direct").contains("--job-output"));
        assert_eq!(text(&output.stdout), sandbox.read("direct"));
    }
}

#[test]
fn the_recording_opens_after_sigkill() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.start("exec jobgauge run --output run.jsonl -- cat");
    wait_until(|| sandbox.read("run.jsonl").matches(r#"{"sample""#).count() >= 3);
    run.kill().and_then(|()| run.wait()).unwrap();

    let output = sandbox.run("jobgauge report --format json --from run.jsonl > report.json");
    assert_eq!(output.status.code(), Some(0));
    let job = sandbox.job("report.json");
    assert_eq!((job["name"].as_str(), job["state"].as_str()), (Some("cat"), Some("unknown")));
    assert!(job["used"]["mem_peak_bytes"].as_u64() > Some(0));
}

#[test]
fn a_recording_that_runs_out_of_room_harms_nothing_else() {
    // The limit on file size, in blocks of 512 bytes, also raises SIGXFSZ.
    let output = Sandbox::new().run(
        "ulimit -f 2; jobgauge run --output run.jsonl --interval 10ms -- sh -c '
            until [ $(wc -c < run.jsonl) -ge 1024 ]; do sleep 0.05; done
            sleep 0.2; echo done; exit 3'",
    );
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(3), "done\n".into()));
    let stderr = text(&output.stderr);
    assert!(stderr.contains("run.jsonl") && stderr.contains("failed after"), "{stderr}");
}
