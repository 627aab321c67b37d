//! The accounting file's layouts. All records here are invented.

use jobgauge_model::{Bytes, MemKind, Seconds, State};
use proptest::prelude::*;

use crate::BatchSystem;
use crate::gridengine::GridEngine;
use crate::testing::{fixture, jobs, read, seeded};

/// A record of 45 fields, for a job that ran 100 s on 4 slots.
pub fn line(name: &str, number: u32, end: u64, category: &str) -> String {
    let (start, rusage) = (end - 100, ["0"; 15].join(":"));
    format!(
        "all.q:n1:chem:rosa:{name}:{number}:sge:0:{start}:{start}:{end}:0:0:100:390.5:1.5:{rusage}\
         :NONE:dept:smp:4:0:392.0:1.0:0.1:{category}:0.0:NONE:1073741824.0:0:0\n"
    )
}

fn plain(number: u32) -> String {
    line("fit", number, 1_700_000_000, "NONE")
}

#[test]
fn univa_counts_milliseconds_and_resident_memory() {
    let [job] = &jobs(&fixture("traps/uge-milliseconds.acct"))[..] else { panic!() };
    assert_eq!(job.start.unwrap().to_string(), "2017-05-16T10:00:00.506Z");
    assert_eq!(
        (job.elapsed, job.allocated.mem.map(Bytes::gib)),
        (Some(Seconds(9000.0)), Some(16.0))
    );
    assert_eq!(
        (job.used.mem_peak, job.used.mem_kind),
        (Some(Bytes(11_469_148_160)), MemKind::Resident)
    );
}

#[test]
fn json_lines_of_both_releases() {
    for group in ["usage", "eusage"] {
        let record = r#"{"job_number":10,"task_number":2,"start_time":1730532913429415,
            "end_time":1730532973979016,"owner":"rosa","qname":"all.q","hostname":"n1","slots":1,
            "job_name":"a:b","category":"-scope global -hard -l h_rt=600,h_rss=2G","failed":0,
            "exit_status":3,"usage":{"rusage":{"ru_wallclock":60,"ru_utime":58.0,"ru_stime":5e-7},
            "GROUP":{"cpu":59.5,"maxvmem":4.0e9,"maxrss":1073741824.0},"site":{"cpu":1}}}"#;
        let [job] = &jobs(&record.replace('\n', "").replace("GROUP", group))[..] else { panic!() };
        assert_eq!(
            (job.id.as_str(), job.name.as_deref(), job.state),
            ("10.2", Some("a:b"), State::Failed)
        );
        assert_eq!(job.start.unwrap().as_second(), 1_730_532_913);
        assert_eq!((job.used.cpu, job.used.mem_peak), (Some(Seconds(59.5)), Some(Bytes::GIB)));
        assert_eq!(job.allocated.time_limit, Some(Seconds(600.0)));
    }
}

#[test]
fn a_json_line_with_no_category_has_the_command_lines_requests() {
    let record = r#"{"job_number":1,"qname":"a.q","slots":2,"submit_cmd_line":"qsub -l h_vmem=2G a.sh",
        "exit_status":0,"usage":{"rusage":{"ru_wallclock":60}}}"#;
    assert_eq!(jobs(&record.replace('\n', ""))[0].allocated.mem.map(Bytes::gib), Some(4.0));
}

#[test]
fn a_bad_record_costs_only_itself() {
    let lost_colon = plain(4).replace(":392.0:", ":392.0");
    let text =
        [plain(1).replace(":392.0:", ":39x:"), plain(2), "oops\n".into(), lost_colon, plain(5)];
    let reading = read(&text.concat());
    assert_eq!(reading.runs.iter().map(|run| &run.job.id).collect::<Vec<_>>(), ["2", "5"]);
    let skipped: Vec<_> = reading.skipped.iter().map(|s| (s.line.unwrap(), &*s.reason)).collect();
    assert_eq!(
        skipped[..2],
        [(1, r#"cpu is "39x", not a time span"#), (3, "not an accounting record")]
    );
    assert_eq!((skipped.len(), skipped[2].0), (3, 4));
}

#[test]
fn the_reporting_file_is_not_accounting() {
    let text = format!("1700000000:acct:{}", plain(1));
    assert!(GridEngine.formats().iter().all(|format| !(format.recognises)(&text)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn colons_in_the_name_and_the_category_move_nothing(
        name in "[a-z][a-z0-9:é]{0,20}",
        number in 1u32..10_000_000,
        (hours, minutes) in (1u32..999, 0u32..60),
        rest in "(,h_vmem=1G)?( -binding linear:2:0,0)?",
    ) {
        let category = format!("-l h_rt={hours}:{minutes}:00{rest}");
        let [job] = &jobs(&line(&name, number, 1_700_000_000, &category))[..] else { panic!() };
        prop_assert_eq!((job.id.parse(), job.name.as_deref()), (Ok(number), Some(&*name)));
        prop_assert_eq!(job.allocated.time_limit, Some(Seconds::MINUTE * f64::from(hours * 60 + minutes)));
        prop_assert_eq!((job.used.cpu, job.used.mem_peak), (Some(Seconds(392.0)), Some(Bytes::GIB)));
    }
}
