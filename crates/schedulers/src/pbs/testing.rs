//! Invented records for the tests, and the properties that all formats share.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::{Bytes, Job, Reading, Seconds, State};
use proptest::prelude::*;

use super::Pbs;
use crate::testing::{jobs, seeded};
use crate::{BatchSystem, Input};

/// 2025-01-01T00:00:00Z
pub const EPOCH: i64 = 1_735_689_600;

/// An accounting record, `at` seconds after the epoch, from a server five hours behind UTC.
pub fn line(at: i64, kind: char, id: &str, message: &str) -> String {
    let stamp =
        Timestamp::from_second(EPOCH + at - 5 * 3600).unwrap().strftime("%m/%d/%Y %H:%M:%S");
    format!("{stamp};{kind};{id}.head;{message}\n")
}

/// Of a job of `ann`'s with a walltime of one hour.
pub fn start(at: i64, id: &str) -> String {
    line(at, 'S', id, &format!("user=ann start={} Resource_List.walltime=01:00:00", EPOCH + at))
}

/// Of such a job that started at 0.
pub fn end(at: i64, id: &str, more: &str) -> String {
    let times = format!("start={EPOCH} end={}", EPOCH + at);
    line(at, 'E', id, &format!("user=ann {times} Resource_List.walltime=01:00:00 {more}"))
}

pub fn the_job(text: &str) -> Job {
    let [job] = jobs(text).try_into().unwrap();
    job
}

/// A finished job with resources such as `nodes=2:ppn=4 pmem=1gb`.
pub fn asking(resources: &str) -> Job {
    let list: String = resources.split(' ').map(|one| format!(" Resource_List.{one}")).collect();
    the_job(&end(60, "1", &format!("Exit_status=0{list}")))
}

/// A job as `qstat -f` prints it, from lines such as `job_state = R`.
pub fn status(id: &str, attributes: &[&str]) -> String {
    let lines: String = attributes.iter().map(|line| format!("    {line}\n")).collect();
    format!("Job Id: {id}.head\n{lines}\n")
}

/// One finished job as a log and as `qstat`'s text, XML and JSON.
fn in_every_format(nodes: u32, ppn: u32, cput: u32, kib: u32) -> [String; 4] {
    let hosts: Vec<_> = (0..nodes).map(|node| format!("n{node}/0-{}", ppn - 1)).collect();
    let hosts = hosts.join("+");
    let folded: Vec<_> = hosts.as_bytes().chunks(60).map(String::from_utf8_lossy).collect();
    let used = format!("resources_used.cput={cput} resources_used.mem={kib}kb");
    [
        end(60, "1", &format!("Exit_status=0 exec_host={hosts} {used}")),
        status(
            "1",
            &[
                "job_state = C",
                &format!("exec_host = {}", folded.join("\n\t")),
                &format!("resources_used.cput = {cput}"),
                &format!("resources_used.mem = {kib}kb"),
                "start_time = Wed Jan  1 00:00:00 2025",
                "exit_status = 0",
            ],
        ),
        format!(
            "<Data><Job><Job_Id>1.head</Job_Id><job_state>C</job_state><exec_host>{hosts}</exec_host>\
             <resources_used><cput>{cput}</cput><mem>{kib}kb</mem></resources_used>\
             <start_time>{EPOCH}</start_time><exit_status>0</exit_status></Job></Data>"
        ),
        format!(
            r#"{{"pbs_version":"23.06","Jobs":{{"1.head":{{"job_state":"F","exec_host":"{hosts}",
            "resources_used":{{"cput":{cput},"mem":"{kib}kb"}},
            "stime":"Wed Jan  1 00:00:00 2025","Exit_status":0}}}}}}"#
        ),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_format_tells_the_same_job(nodes in 1..40u32, ppn in 1..129u32, cput: u32, kib in 1u32..) {
        for text in in_every_format(nodes, ppn, cput, kib) {
            let job = the_job(&text);
            prop_assert_eq!((&*job.id, job.state), ("1", State::Completed));
            prop_assert_eq!(job.start.map(|start| start.as_second()), Some(EPOCH));
            prop_assert_eq!((job.allocated.nodes, job.allocated.cpus), (Some(nodes), Some(nodes * ppn)));
            prop_assert_eq!(job.used.cpu, Some(Seconds(cput.into())));
            prop_assert_eq!(job.used.mem_peak, Some(Bytes::KIB.times(kib)));
        }
    }

    #[test]
    fn a_damaged_record_leaves_the_one_before_it(
        at: prop::sample::Index,
        junk in r#"[é"'=;:+*{}<>\[\]9 \t\n-]{0,4}|9{25}"#,
        is_cut: bool,
    ) {
        for (format, whole) in Pbs.formats().iter().zip(in_every_format(9, 4, 100, 100)) {
            let second = whole.replace("1.head", "2.head");
            let (before, after) = second.split_at(at.index(second.len()));
            let text = [whole.as_str(), "\n", before, &junk, if is_cut { "" } else { after }].concat();
            let (mut reader, mut reading) = ((format.reader)(&TimeZone::UTC), Reading::default());
            reader.read(&mut Input::from_bytes("test", text), &mut reading);
            reader.finish(&mut reading);
            prop_assert!(reading.runs.iter().any(|run| run.job == the_job(&whole)), "{}", format.name);
        }
    }
}
