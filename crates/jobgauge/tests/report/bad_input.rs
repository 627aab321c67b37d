//! Files as people save them, damaged records, and input that is no input.

use std::io::Write;

use flate2::write::GzEncoder;

use crate::{Run, each, fixture, items, report};

const SAMPLES: [&str; 7] = [
    "traps/slurm-requeued.txt",
    "captured/slurm-22.05/scontrol-show-job.txt",
    "captured/slurm-22.05/sacct.json",
    "traps/torque-core-ranges.log",
    "traps/uge-milliseconds.acct",
    "captured/gridengine-8.1.9/qacct-j.txt",
    "gridengine-mails/killed-a.txt",
];
const STDIN: [&str; 4] = ["--from", "-", "--format", "json"];

#[test]
fn a_saved_or_pasted_file_reads_like_a_clean_one() {
    for sample in SAMPLES {
        let clean = fixture(sample);
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(clean.as_bytes()).unwrap();
        let variants: [(&str, Vec<u8>); 6] = [
            ("UTF-16", windows.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            ("BOM and CRLF", windows.into()),
            ("CR", clean.replace('\n', "\r").into()),
            ("gzip", gzip.finish().unwrap()),
            (
                "prompt",
                format!("\n\x1b[32m[alice@login1 ~]$\x1b[0m cat job\n{clean}\n[alice@login1 ~]$ ")
                    .into(),
            ),
            (
                "quoted",
                clean.lines().flat_map(|line| ["> ", line, "\n"]).collect::<String>().into(),
            ),
        ];
        let expected = report(&STDIN).given(&clean).json();
        for (name, bytes) in variants {
            assert!(report(&STDIN).given(bytes).json() == expected, "{sample}, {name}");
        }
    }
}

#[test]
fn one_bad_record_costs_only_itself() {
    let text = "JobID|State|Elapsed\n1|COMPLETED|01:00:00\n2|COMPLETED|soon\n3|FAILED|00:10:00\n";
    let ran = report(&STDIN).given(text);
    assert!(
        ran.stderr.contains("standard input:3:") && ran.stderr.contains("soon"),
        "{}",
        ran.stderr
    );
    let json = ran.json();
    assert_eq!(each(&json["jobs"], "id"), ["1", "3"]);
    assert_eq!(json["skipped"][0]["line"], 3);
}

#[test]
fn missing_columns_give_nulls_and_not_checked() {
    let json = report(&STDIN).given("JobID|State|Elapsed\n1|COMPLETED|01:00:00\n").json();
    let job = &json["jobs"][0];
    assert!(job["used"]["cpu_s"].is_null() && job["efficiency"]["mem"].is_null());
    assert!(each(&job["not_checked"], "rule").contains(&"idle-cores"));
}

#[test]
fn nothing_readable_says_what_was_expected() {
    for (from, stdin, cause) in [
        ("-", &b"Dear support,\nmy job is slow.\n"[..], "not in a format"),
        ("-", b"", "empty"),
        ("-", b"\x1f\x8b\x08damaged", "stopped reading"),
        ("no-such-file", b"", "no-such-file: No such file"),
    ] {
        let ran = report(&["--from", from]).given(stdin);
        assert_eq!((ran.code, &*ran.stdout), (Some(2), ""));
        assert!(ran.stderr.contains(cause) && ran.stderr.contains("sacct -P"), "{}", ran.stderr);
    }
}

#[test]
fn an_unknown_job_is_an_error() {
    let ran = report(&["999", "--from", SAMPLES[0]]).ran();
    assert_eq!(
        (ran.code, &*ran.stderr),
        (Some(2), "jobgauge: the input has no record of job 999\n")
    );
}

#[test]
fn a_path_is_not_taken_for_an_id() {
    let ran = report(&["/dev/null"]).ran();
    assert!(ran.code == Some(2) && ran.stderr.contains("write --from /dev/null"));
}

#[test]
fn a_folder_of_overlapping_files_gives_each_run_once() {
    let keys = |from| {
        let json = report(&["--format", "json", "--from", from]).ran().json();
        let mut ids: Vec<_> = each(&json["jobs"], "key").into_iter().map(String::from).collect();
        ids.sort();
        ids
    };
    let twice = tempfile::tempdir().unwrap();
    for name in ["a.txt", "b.txt"] {
        std::fs::write(twice.path().join(name), fixture(SAMPLES[0])).unwrap();
    }
    std::fs::write(twice.path().join("notes.md"), "# Why is it slow?").unwrap();
    assert_eq!(keys(twice.path().to_str().unwrap()), keys(SAMPLES[0]));
}

#[test]
fn every_capture_of_one_moment_together_gives_each_run_once() {
    let count =
        |from| items(&report(&["--format", "json", "--from", from]).ran().json()["jobs"]).len();
    assert_eq!(count("captured/slurm-22.05"), count("captured/slurm-22.05/sacct-all.txt"));
}

#[test]
fn a_meta_json_reads_alone_and_hides_nothing_beside_it() {
    let meta = r#"{"jobId": 7, "numNodes": 1, "jobState": "completed", "duration": 600}"#;
    assert_eq!(each(&report(&STDIN).given(meta).json()["jobs"], "id"), ["7"]);
    for (meta, ids) in [(meta, &["7", "90277"][..]), (r#"{"of": "another program"}"#, &["90277"])] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("meta.json"), meta).unwrap();
        std::fs::write(folder.path().join("jobs"), fixture("traps/slurm-first-node-only.txt"))
            .unwrap();
        let json = report(&["--format", "json", "--from"]).arg(folder.path()).ran().json();
        assert_eq!(each(&json["jobs"], "id"), ids);
    }
}

#[test]
fn a_table_with_no_rows_says_so() {
    let ran = report(&STDIN).given("JobID|State|Elapsed\n");
    assert!(ran.code == Some(2) && ran.stderr.contains("holds no jobs"), "{}", ran.stderr);
}
