//! What the user reads, and what scripts parse.

use insta::assert_snapshot;

use crate::{Run, each, fixture, items, report};

const LAB: [&str; 4] = ["--from", "captured/slurm-22.05/sacct-all.txt", "--min-runtime", "0"];
const HOSTILE: &str = "JobID|JobName|State|Elapsed\n\
    1|=cmd()<script>\x1b[2J\"x\"|COMPLETED|01:00:00\n\
    2|plain|COMPLETED|01:00:00\n";

#[test]
fn one_job_in_the_terminal() {
    assert_snapshot!(report(&["--from", "traps/slurm-first-node-only.txt"]).ran().text());
}

#[test]
fn many_jobs_in_the_terminal() {
    assert_snapshot!(report(&LAB).ran().text());
}

#[test]
fn one_job_as_json() {
    assert_snapshot!(report(&LAB).args(["47104", "--format", "json"]).ran().text());
}

#[test]
fn the_table_fits_any_width() {
    for width in [40, 60, 80] {
        let text = report(&LAB).env("COLUMNS", width.to_string()).ran().text();
        let table: Vec<_> = text.lines().take_while(|line| !line.is_empty()).collect();
        assert!(table.len() > 20 && table.iter().all(|row| row.chars().count() <= width), "{text}");
    }
}

#[test]
fn without_a_utf8_locale_it_draws_in_ascii() {
    let text = report(&LAB).arg("47104").env("LANG", "C").ran().text();
    assert!(text.is_ascii() && text.contains("######......"), "{text}");
}

#[test]
fn csv_has_one_row_a_run_with_the_values_of_the_json() {
    let json = report(&LAB).args(["--format", "json"]).ran().json();
    let text = report(&LAB).args(["--format", "csv"]).ran().text();
    let mut csv = csv::Reader::from_reader(text.as_bytes());
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv.deserialize().flatten().collect();
    assert_eq!(rows.len(), items(&json["jobs"]).len());
    for (row, job) in rows.iter().zip(items(&json["jobs"])) {
        assert_eq!(row["findings"], each(&job["findings"], "rule").join(";"));
        for (column, cell) in row.iter().filter(|(column, _)| *column != "findings") {
            let nested = column.replacen('_', "/", 1);
            let places =
                [column, &format!("allocated/{column}"), &format!("used/{column}"), &nested];
            let value = places.iter().find_map(|place| job.pointer(&format!("/{place}"))).unwrap();
            let shown = value.as_str().map_or(value.to_string().replace("null", ""), String::from);
            assert_eq!(*cell, shown, "{column}");
        }
    }
}

#[test]
fn seff_format_has_the_lines_of_the_real_seff() {
    let real = fixture("captured/slurm-22.05/seff.txt");
    for (id, number) in [("47101", 47101), ("47107", 47107), ("47109", 47109), ("47119_3", 47122)] {
        let block =
            real.split("\n\n").find(|block| block.starts_with(&format!("Job ID: {number}")));
        let ours = report(&LAB).args([id, "--format", "seff"]).ran().text();
        assert_eq!(ours.trim(), block.unwrap().trim());
    }
}

#[test]
fn a_job_name_stays_text() {
    let shown = |args: &[&str]| report(&["--from", "-"]).args(args).given(HOSTILE).text();
    for text in [shown(&[]), shown(&["1"]), shown(&["--format", "csv"])] {
        assert!(text.contains("<script>") && !text.contains('\x1b'), "{text}");
    }
    assert!(shown(&["--format", "csv"]).contains("\"'=cmd()"));
    assert!(!shown(&["--format", "html"]).contains("<script>"));
}

#[test]
fn filters_choose_the_runs() {
    let ids = |filter: &str| {
        let json = report(&LAB).args(["--format", "json"]).args(filter.split(' ')).ran().json();
        each(&json["jobs"], "id").join(" ")
    };
    assert_eq!(ids("--state timeout,cancelled"), "47107 47113 47114");
    assert_eq!(ids("--rule idle-cores"), "47103 47124");
    assert_eq!(ids("--name segv* -u alice"), "47109");
    assert_eq!(ids("--name segv* --project biology"), "47110");
    assert_eq!(ids("47119 --state failed"), "47119_3");
    assert_eq!(ids("--until 2026-01-01"), "");
}

#[test]
fn the_jobs_output_names_the_cause() {
    let output = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&output, "writing\nout.h5: Disk quota exceeded\n").unwrap();
    let text = report(&LAB).args(["47112", "--job-output"]).arg(output.path()).ran().text();
    assert!(text.contains("error[disk-full]") && text.contains("out.h5"), "{text}");
}
