//! Input past the limits of docs/limits.md, given to commands that have little memory and time.
#![allow(clippy::unwrap_used)]

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::thread;

use flate2::write::GzEncoder;

use crate::cap::capped;
use crate::{Run, items, jobgauge, report};

const MEMORY_MIB: u32 = 256;
const HEADER: &str = "JobID|State|Elapsed|NodeList|NNodes\n";

#[track_caller]
fn assert_refused(command: &Command, stdin: impl AsRef<[u8]>, cause: &str) {
    let ran = capped(command, MEMORY_MIB).given(stdin);
    assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{cause}: {:.500}", ran.stderr);
    assert!(ran.stderr.len() < 4000, "the refusal repeats the input");
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::default());
    packed.write_all(text.as_bytes()).unwrap();
    packed.finish().unwrap()
}

/// It unpacks to `start` and 4 GiB of blanks, in lines of 1 MiB.
fn swelling(start: &str) -> Vec<u8> {
    [gzipped(start), gzipped(&(" ".repeat(1 << 20) + "\n")).repeat(4096)].concat()
}

fn nested(open: &str, close: &str) -> String {
    open.repeat(50_000) + &close.repeat(50_000)
}

#[test]
fn records_that_are_too_long_too_deep_or_too_many() {
    let on_hosts = |hosts: &str| format!("{HEADER}1|COMPLETED|01:00:00|{hosts}|1\n");
    let deep_json = nested(r#"{"a":["#, "]}");
    let deep_xml = nested(r#"<a b="/>">"#, "</a>");
    let header = crate::fixture("traps/slurm-requeued.txt").lines().next().unwrap().to_owned();
    for (text, cause) in [
        (format!("{header}\n{}", "x".repeat(17 << 20)), "16 MiB for a line"),
        (on_hosts("a[1-1000]b[1-1001]"), "more than 1000000 hosts"),
        (on_hosts(&format!("{}[1-1000000]", "n".repeat(50_000))), "host of over 255 bytes"),
        (format!(r#"{{"pbs_version":"23","Jobs":{{"1.a":{deep_json}}}}}"#), "recursion limit"),
        (format!(r#"{{"jobId":1,"numNodes":1,"metaData":{deep_json}}}"#), "recursion limit"),
        (format!("<Data><Job><Job_Id>1.a</Job_Id>{deep_xml}</Job></Data>"), "nested over 16"),
        (format!("{{\"jobgauge_recording\":1{}}}\n", " ".repeat(1 << 20)), "over 1 MiB"),
    ] {
        assert_refused(&report(&["--from", "-"]), text, cause);
    }
}

#[test]
fn a_file_that_is_too_long_is_refused_unread() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    writeln!(file, "{HEADER}1|COMPLETED|01:00:00|n1|1").unwrap();
    file.as_file().set_len(17 << 30).unwrap();
    assert_refused(report(&["--from"]).arg(file.path()), "", "16 GiB or 100 million lines");
}

#[test]
fn a_small_file_that_unpacks_to_a_huge_one() {
    let start = r#"{"pbs_version":"23","Jobs":{"#;
    assert_refused(&report(&["--from", "-"]), swelling(start), "over 500 times its size");
}

#[test]
fn an_archives_series_that_are_too_large_cost_only_themselves() {
    let folder = tempfile::tempdir().unwrap();
    let meta = r#"{"jobId": 7, "numNodes": 1, "jobState": "completed", "duration": 600}"#;
    fs::write(folder.path().join("meta.json"), meta).unwrap();
    let skipped = || {
        let mut command = report(&["--format", "json", "--from"]);
        let json = capped(command.arg(folder.path()), MEMORY_MIB).ran().json();
        assert_eq!(json["jobs"][0]["id"], "7");
        json["skipped"][0]["reason"].clone()
    };
    File::create(folder.path().join("data.json")).unwrap().set_len(2 << 30).unwrap();
    assert_eq!(skipped(), "it is over the limit of 1 GiB");
    fs::write(folder.path().join("data.json.gz"), gzipped(&" ".repeat(1 << 20)).repeat(99))
        .unwrap();
    assert_eq!(skipped(), "it is over the limit of 64 MiB");
}

#[test]
fn a_flood_of_bad_records_is_listed_in_part() {
    let text = format!("JobID|Elapsed\n{}2|01:00\n", "1|x\n".repeat(100_100));
    let command = report(&["--from", "-", "--format", "json"]);
    let json = capped(&command, MEMORY_MIB).given(text).json();
    let (jobs, skipped) = (items(&json["jobs"]), items(&json["skipped"]));
    assert_eq!((jobs.len(), skipped.len()), (1, 100_001));
    assert_eq!(skipped[100_000]["reason"], "over 100000 records are bad; no more are listed");
}

#[test]
fn the_largest_host_lists_are_not_spelt_out() {
    let step = |step| format!("1.{step}|COMPLETED|01:00:00|s{step}n[1-999999]|999999\n");
    let steps: String = (0..200).map(step).collect();
    let text = format!("{HEADER}1|COMPLETED|01:00:00|n[1-1000000]|1000000\n{steps}");
    let page = capped(&report(&["--from", "-", "--format", "html"]), MEMORY_MIB).given(text).text();
    assert!(page.contains("n[1-1000000]"));
}

#[test]
fn scripts_tables_and_ranges_of_tasks() {
    let directives = format!("#!/bin/sh\n{}", "#SBATCH -n1\n".repeat(10_000));
    let sizes: String = (1..5000).map(|size| format!("{size},5\n")).collect();
    let table = |rows: &str| format!("cpus,elapsed_s\n{rows}");
    for (line, stdin, cause) in [
        ("check /dev/zero", String::new(), "over 4 MiB"),
        ("check /dev/stdin", directives, "over 64 KiB"),
        ("scale --from -", table(&"1,x\n".repeat(1_000_000)), "1000000 lines"),
        ("scale --from -", table(&(" ".repeat(1 << 20) + "\n").repeat(33)), "32 MiB"),
        ("scale --from -", table(&sizes), "2000 is the limit"),
        ("submit --scheduler slurm --dry-run --array 1-4000001 -- true", String::new(), "4000000"),
        (
            "submit --scheduler slurm --dry-run --after 1_[1-4000000] -- true",
            String::new(),
            "100000 tasks",
        ),
        ("cancel --scheduler pbs --dry-run 1[1-99999,1-99999]", String::new(), "100000 tasks"),
    ] {
        let words: Vec<_> = line.split(' ').collect();
        assert_refused(&jobgauge(words[0], &words[1..]), stdin, cause);
    }
}

#[test]
fn the_configuration_and_the_files_that_it_names() {
    let pairs = (0..3000).map(|n| format!("[cluster.c{n}]\n[partition.p{n}]\n")).collect();
    let rule = |when: &str| format!("[[rule]]\nid='a'\ntitle='a'\nsummary='a'\nwhen='{when}'");
    let mut command = report(&["--from", "traps/slurm-requeued.txt"]);
    for (text, cause) in [
        ("#".repeat(17 << 20), "over the limit of 16 MiB"),
        (format!("a = {}", nested("[", "]")), "recursion depth"),
        (pairs, "over 10000 pairs"),
        (rule(&format!("{}cpus > 1", "1 + ".repeat(600))), "longer than 2000 bytes"),
        (rule(&format!("{}cpus > 1{}", "(".repeat(500), ")".repeat(500))), "recursion limits"),
    ] {
        assert_refused(command.env("JOBGAUGE_CONFIG", "/dev/stdin"), text, cause);
    }
    let command = report(&["--server", &endless_server(), "--token-file", "/dev/zero"]);
    assert_refused(&command, "", "/dev/zero: it is over the limit of 16 MiB");
}

#[test]
fn a_scheduler_that_prints_for_ever() {
    let folder = tempfile::tempdir().unwrap();
    // Written by a child: a file that we held open while another test forked could not be run.
    let install = r#"printf '#!/bin/sh\necho "JobID|State"; exec /bin/cat /dev/zero\n' >sacct && chmod +x sacct"#;
    assert!(
        Command::new("sh").args(["-c", install]).current_dir(&folder).status().unwrap().success()
    );
    assert_refused(report(&["1"]).env("PATH", folder.path()), "", "16 MiB for a line");
}

#[test]
fn a_prometheus_that_answers_for_ever() {
    let text = "JobID|State|Start|End|NodeList|NNodes\n\
                1|COMPLETED|2025-06-01T10:00:00|2025-06-01T11:00:00|n1|1\n";
    let command = report(&["--from", "-", "--prometheus", &endless_server()]);
    let ran = capped(&command, MEMORY_MIB).given(text);
    assert!(ran.code == Some(0) && ran.stderr.contains("over 32 MiB"), "{}", ran.stderr);
}

/// Its URL.
fn endless_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let head = stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n");
            _ = head.and_then(|()| io::copy(&mut io::repeat(b' '), &mut stream));
        }
    });
    url
}
