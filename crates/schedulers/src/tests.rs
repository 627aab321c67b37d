//! What holds for the formats of every scheduler. Records written out here are invented.

use jobgauge_model::{Bytes, Job, Reading};

use crate::formats;
use crate::testing::{fixture, jobs, read, read_as};

const QSTAT_F: &str = "Job Id: 7.head
    Job_Owner = ann@login
    job_state = C
    exit_status = 0
    start_time = Wed Jan  1 00:00:00 2025
    resources_used.mem = 3400kb
    Resource_List.walltime = 04:00:00
    Resource_List.mem = 16gb
";

fn slurm(name: &str) -> String {
    fixture(&format!("captured/slurm-22.05/{name}"))
}

fn grid_engine(name: &str) -> String {
    fixture(&format!("captured/gridengine-8.1.9/{name}"))
}

/// One or more of each format, with the ways in which people paste them.
fn samples() -> Vec<String> {
    let start = |text: String, lines| text.split_inclusive('\n').take(lines).collect::<String>();
    let qacct = grid_engine("qacct-j.txt");
    let qacct = qacct.split_inclusive('\n').skip(1).take_while(|line| !line.starts_with("=="));
    vec![
        start(slurm("sacct-noconvert.txt"), 5),
        start(slurm("sacct-fixed.txt"), 6),
        slurm("scontrol-show-job.txt").split_inclusive("\n\n").take(1).collect(),
        "{\n\"jobs\": [\n{\"allocation_nodes\": 1, \"job_id\": 48, \"state\": {\"current\": \"FAILED\"}, \"time\": {}}\n]}\n".into(),
        fixture("traps/pbs-negative-exit.log"),
        QSTAT_F.into(),
        r#"{"pbs_version":"23.06","Jobs":{"1.head":{"job_state":"Q"}}}"#.to_owned() + "\n",
        "<Data><Job><Job_Id>1.head</Job_Id><job_state>Q</job_state></Job></Data>\n".into(),
        fixture("traps/uge-milliseconds.acct"),
        qacct.collect(),
        fixture("gridengine-mails/killed-a.txt"),
        grid_engine("qstat-j.txt"),
        grid_engine("qstat-j.xml"),
    ]
}

fn jobs_of(reading: Reading) -> Vec<Job> {
    reading.runs.into_iter().map(|run| run.job).collect()
}

#[test]
fn each_reader_takes_only_its_own_part_of_a_ticket() {
    let samples = samples();
    let format_of = |text: &str| formats().find(|format| (format.recognises)(text)).unwrap();
    for own in &samples {
        let (format, alone) = (format_of(own), jobs(own));
        for other in samples.iter().filter(|other| format_of(other).name != format.name) {
            let names = (format.name, format_of(other).name);
            for ticket in [format!("{own}{other}"), format!("{other}{own}")] {
                assert!((format.recognises)(&ticket), "{names:?}");
                let reading = read_as(format, &ticket);
                assert_eq!(reading.skipped, [], "{names:?}");
                assert_eq!(jobs_of(reading), alone, "{names:?}");
            }
        }
    }
}

#[test]
fn a_missing_final_line_end_changes_nothing() {
    let tables =
        ["4096\n1.0|8192", "371331072", "371331072\n1.0|4096", "5M\n1.0|0", "1234567\n1.0|7654321"];
    let tables = tables.map(|peaks| format!("JobID|MaxRSS\n1|\n1.batch|{peaks}\n"));
    for text in samples().into_iter().chain(tables) {
        assert_eq!(jobs(text.trim_end()), jobs(&text), "{text}");
    }
}

#[test]
fn a_value_cut_by_the_end_of_the_file_is_listed_and_not_used() {
    let table =
        |column, above, last| format!("JobID|{column}\n1|\n1.batch|{above}\n2|\n2.0|{last}");
    let up_to = |text: String, end: &str| text[..text.find(end).unwrap() + end.len()].to_owned();
    let mail = || fixture("gridengine-mails/killed-a.txt");
    let accounting = grid_engine("accounting");
    let (to_maxvmem, _) =
        accounting.lines().find(|l| !l.starts_with('#')).unwrap().rsplit_once(":NONE:").unwrap();
    let qacct = "qname a.q\njobnumber 2\nexit_status 0\nmaxvmem";
    for (text, name) in [
        (table("MaxRSS", "", "6012"), "MaxRSS"),
        (table("MaxRSS", "", "60123456"), "MaxRSS"),
        (table("MaxRSS", "9000K", "2097152"), "MaxRSS"),
        (table("MaxRSS", "371331072", "37133107"), "MaxRSS"),
        (table("AveRSS", "", "4.3"), "AveRSS"),
        (table("TotalCPU", "", "04:59"), "TotalCPU"),
        (table("TRESUsageInTot", "", "cpu=00:01:17,mem=37133"), "TRESUsageInTot"),
        (table("TRESUsageInTot", "mem=5M,pages=0", "mem=37133107"), "TRESUsageInTot"),
        ("JobID|ReqMem\n2|64".into(), "ReqMem"),
        ("JobId=2 JobState=RUNNING\n NumCPUs=8".into(), "NumCPUs"),
        ("JobId=2 JobState=RUNNING\n NumCPUs=8 NumTasks=1\n TRES=cpu=8,mem=17".into(), "mem"),
        (up_to(QSTAT_F.into(), "mem = 34"), "resources_used.mem"),
        (up_to(QSTAT_F.into(), "mem = 16"), "mem"),
        (up_to(QSTAT_F.into(), "walltime = 04:00"), "walltime"),
        (up_to(fixture("traps/pbs-negative-exit.log"), "List.mem=16"), "mem"),
        (format!("{accounting}{to_maxvmem}:NONE:1891"), "maxvmem"),
        (format!("{qacct} 953"), "maxvmem"),
        (format!("{qacct} 5439488\nmaxrss 2482170"), "maxrss"),
        (format!("{qacct} 1G\ncategory -l h_vmem=3"), "h_vmem"),
        (up_to(mail(), "= 4.3"), "Max vmem"),
        (up_to(mail(), "= 11:58"), "CPU"),
        ("job_number: 2\nsubmission_time: 0\nusage 1: cpu=00:01:00, maxvmem=9.0".into(), "maxvmem"),
    ] {
        let reading = read(&text);
        let [skipped] = &reading.skipped[..] else { panic!("{text}: {:?}", reading.skipped) };
        assert!(skipped.reason.contains(name), "{text}: {}", skipped.reason);
        let mut peaks = jobs_of(reading).into_iter().filter_map(|job| job.used.mem_peak);
        assert!(peaks.all(|peak| peak > Bytes::MIB), "{text}");
    }
}

#[test]
fn an_empty_reply_is_a_format_with_no_jobs() {
    let pbs = r#"{"timestamp":1735689600, "pbs_version":"23.06", "pbs_server":"head""#;
    for text in [r#"{"meta":{},"jobs":[],"errors":[],"warnings":[]}"#, &format!("{pbs}\n}}")] {
        assert_eq!(jobs(text), []);
    }
    for text in [r#"{"jobs":[]}"#, &format!(r#"{pbs}, "nodes":{{"n1":{{}}}}}}"#)] {
        assert!(!formats().any(|format| (format.recognises)(text)), "{text}");
    }
}
