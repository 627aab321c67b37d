//! Tables written out here are invented.

use jobgauge_model::{Bytes, Cause, Job, Seconds, Source, State};
use proptest::prelude::*;

use crate::slurm::tests::{find, survives_damage};
use crate::testing::{fixture, jobs, read, seeded};

fn captured(name: &str) -> String {
    fixture(&format!("captured/slurm-22.05/{name}"))
}

fn faults(text: &str) -> Vec<String> {
    let skipped = read(text).skipped.into_iter();
    skipped.map(|skipped| format!("{}: {}", skipped.line.unwrap(), skipped.reason)).collect()
}

#[test]
fn every_layout_tells_the_same_story() {
    let story = |job: Job| (job.id, job.state, job.ending, job.allocated.cpus, job.used.cpu);
    let [short, others @ ..] = ["short", "fixed", "noconvert", "units-g"].map(|name| {
        jobs(&captured(&format!("sacct-{name}.txt"))).into_iter().map(story).collect::<Vec<_>>()
    });
    assert_eq!(short.len(), 27);
    others.iter().for_each(|other| assert_eq!(*other, short));
}

#[test]
fn all_columns_with_pipes_and_line_breaks_in_them() {
    let jobs = jobs(&captured("sacct-all.txt"));
    assert_eq!(jobs.len(), 28);
    assert_eq!(find(&jobs, "47116").name.as_deref(), Some("fit a|b größe 測試"));
    assert_eq!(find(&jobs, "47117").used.mem_peak, Some(Bytes(67_141_632)));
    let mpi = &find(&jobs, "47105").used;
    assert_eq!((mpi.mem_peak, mpi.nodes_launched), (Some(Bytes(274_997_248)), Some(2)));
    assert_eq!((mpi.read, mpi.major_faults), (Some(Bytes(63_407)), Some(4)));
    assert_eq!(find(&jobs, "47104").used.nodes_launched, Some(1));
    assert_eq!(find(&jobs, "47109").ending.step_signal, Some(11));
    assert_eq!(find(&jobs, "47107").ending.step_signal, None);
    assert_eq!(find(&jobs, "47125").used, Default::default());
    assert!(!find(&jobs, "47114").has_run());
}

#[test]
fn a_file_saved_or_pasted_reads_like_a_clean_one() {
    let clean = captured("sacct-noconvert.txt");
    let (header, rows) = clean.split_once('\n').unwrap();
    let spreadsheet = |line: &str| {
        let cells = line.replace("a|b", "a\0b").replace('|', "\",\"").replace('\0', "|");
        format!("\"{cells}\"\n")
    };
    for text in [
        format!("My jobs\n$ sacct -P -o State,JobID,Elapsed | tee x\n{clean}\n\nalice@head:~$ "),
        format!(
            "{}\n{}",
            header.to_uppercase(),
            rows.replace("\n47105|", &format!("\n\n|||\n{header}\n47105|"))
        ),
        clean.replace('\n', "  \n"),
        clean.replace('|', "|#").replace("a|#b", "a|b"),
        clean.replace('|', ",").replace("a,b", "a|b"),
        clean.lines().map(spreadsheet).collect(),
    ] {
        assert_eq!(jobs(&text), jobs(&clean));
    }
}

#[test]
fn rows_may_come_in_any_order() {
    let clean = fixture("traps/slurm-requeued.txt");
    let mut lines: Vec<_> = clean.lines().collect();
    lines[1..].reverse();
    let mut reversed = jobs(&lines.join("\n"));
    reversed.reverse();
    assert_eq!(reversed, jobs(&clean));
}

#[test]
fn rows_above_the_header_are_read() {
    for name in ["sacct-noconvert.txt", "sacct-fixed.txt"] {
        let clean = captured(name);
        let mut lines: Vec<_> = clean.lines().collect();
        lines.sort_unstable();
        let sorted =
            format!("3 jobs failed\n47125 batch fit ann R 0:15 1 n1\n{}\n", lines.join("\n"));
        let [sorted, clean] = [sorted, clean].map(|text| {
            let mut figures: Vec<_> = jobs(&text)
                .into_iter()
                .map(|job| (job.id, job.used.mem_peak, job.used.cpu))
                .collect();
            figures.sort_by(|a, b| a.0.cmp(&b.0));
            figures
        });
        assert_eq!(sorted, clean, "{name}");
    }
}

#[test]
fn relative_dates_cost_only_themselves() {
    let table = "JobID|JobName|Start|Elapsed\n1|a|b|Ystday 12:32|01:00:00\n";
    let job = jobs(table).remove(0);
    assert_eq!((job.start, job.elapsed, job.has_run()), (None, Some(Seconds::HOUR), true));
}

#[test]
fn repeated_rows_count_once() {
    let table = "JobID|TotalCPU\n1|00:00\n1|00:00\n1.batch|00:10\n1.0|01:00\n1.batch|00:10";
    let cpu: Vec<_> = jobs(table).iter().map(|job| job.used.cpu).collect();
    assert_eq!(cpu, [Some(Seconds(70.0))]);
}

#[test]
fn a_bad_row_costs_only_itself() {
    let table = "JobID|JobName|State|Elapsed\n1|a|FAILED|0x:10\n2|b|WHAT|00:10\n#3|c|FAILED|00:10\n\
        4|cut\n5|e|FAILED|00:10\n6|f|FAI";
    assert_eq!(read(table).runs.len(), 1);
    assert_eq!(
        faults(table),
        [
            r#"2: cannot read Elapsed "0x:10""#,
            r#"3: cannot read State "WHAT""#,
            r##"4: cannot read JobID "#3""##,
            "5: the row has 2 fields, but the header 4",
            "7: the row has 3 fields, but the header 4",
        ]
    );
}

#[test]
fn a_lost_job_takes_its_steps_along() {
    let clean = fixture("traps/slurm-requeued.txt");
    for (good, bad) in [("|01:10:00|06", "|01:1x:00|06"), ("|01:10:00|06", "|06")] {
        let reading = read(&clean.replacen(good, bad, 1));
        let kept: Vec<_> = reading.runs.into_iter().map(|run| run.job).collect();
        assert_eq!(kept, [0, 2].map(|run| jobs(&clean).remove(run)));
        assert_eq!(reading.skipped.len(), 1);
    }
}

#[test]
fn overlapping_dumps_leave_the_finished_run_as_it_is() {
    let header = "JobID|State|Start|TotalCPU|MaxRSS";
    let running = "1|RUNNING|1750000000|00:00|\n1.batch|RUNNING|1750000000|00:00|";
    let finished = "1|FAILED|1750000000|50:00|\n1.batch|FAILED|1750000000|50:00|1G";
    let both = jobs(&[header, running, header, finished].join("\n"));
    assert_eq!(both[1..], jobs(&[header, finished].join("\n")));
}

#[test]
fn a_lost_step_makes_the_peak_a_floor() {
    let reading = read("JobID|MaxRSS\n1|\n1.batch|5M\n1.0|9?G");
    assert!(reading.runs[0].job.used.mem_peak_is_floor);
}

#[test]
fn cpu_time_that_no_step_explains_shows_that_steps_are_missing() {
    let table = "JobID|NNodes|TotalCPU|MaxRSS\n1|8|90:00:00|\n1.batch|1|00:00.300|5M";
    let used = jobs(table).remove(0).used;
    assert_eq!((used.mem_peak_is_floor, used.nodes_launched), (true, None));
}

#[test]
fn fixed_width_with_cut_ids_and_overlong_durations() {
    let table = "\
JobID           JobName    Elapsed     MaxRSS
------------ ---------- ---------- ----------
12345678_10+        fit 10-13:27:06
12345678_10+      batch 10-13:27:06       100M
12345678_10+        fit   00:00:05
12345678_10+      batch   00:00:05         7M
12345678_10+        fit   00:0";
    let reading = read(table);
    let figures = |job: &Job| {
        (job.id.to_string(), job.elapsed.unwrap().0, job.used.mem_peak.unwrap().0 >> 20)
    };
    let read: Vec<_> = reading.runs.iter().map(|run| figures(&run.job)).collect();
    assert_eq!(read, [("12345678_10+".into(), 912_426.0, 100), ("12345678_10+#2".into(), 5.0, 7)]);
    assert_eq!(reading.skipped.len(), 1);
}

#[test]
fn a_table_lined_up_by_column() {
    let table = "JobID    ReqMem  MaxRSS  State\n1        4G              CANCELLED by 7\n1.batch          1G      CANCELLED";
    let job = jobs(table).remove(0);
    assert_eq!((job.state, job.used.mem_peak), (State::Cancelled, Some(Bytes::GIB)));
}

#[test]
fn allocations_alone_have_no_usage() {
    let job =
        jobs("JobID|State|TotalCPU|MaxRSS|ConsumedEnergyRaw\n1|COMPLETED|00:00:00||0").remove(0);
    assert_eq!(job.used, Default::default());
}

#[test]
fn a_step_killed_for_memory_marks_its_job() {
    let job = jobs("JobID|State|ExitCode\n1|FAILED|1:0\n1.0|OUT_OF_MEMORY|0:125").remove(0);
    assert_eq!((job.ending.cause, job.ending.step_signal), (Some(Cause::OomKill), None));
}

#[test]
fn samples_stand_in_for_cpu_time_that_was_lost() {
    let table = "JobID|TotalCPU|AveCPU\n1|00:00.020|\n1.batch|00:00.020|09:00:00";
    assert_eq!(jobs(table)[0].used.cpu, Some(Seconds::HOUR * 9.0));
}

#[test]
fn no_cpu_time_is_a_figure_only_if_the_job_was_sampled() {
    let cpu =
        |max_rss| jobs(&format!("JobID|AveCPU|MaxRSS\n1.batch|00:00:00|{max_rss}"))[0].used.cpu;
    assert_eq!([cpu("9M"), cpu("0")], [Some(Seconds::ZERO), None]);
}

#[test]
fn gpu_use_is_averaged_over_whole_cards_only() {
    let jobs = jobs(&fixture("traps/slurm-gpu-counts.txt"));
    assert_eq!((jobs[0].used.gpu_busy, jobs[1].used.gpu_busy), (Some(0.97), None));
    assert!(jobs[1].request.gpu_slices);
}

#[test]
fn steps_alone_stand_for_their_job() {
    let job = jobs(&captured("sstat.txt")).remove(0);
    assert_eq!((job.id.as_str(), job.state, job.source), ("47125", State::Running, Source::Queue));
    assert_eq!(
        (job.used.cpu, job.used.mem_peak),
        (Some(Seconds(15.0)), Some(Bytes(124_104 << 10)))
    );
}

/// With no delimiter just before a line break, where a row could end as it stands.
const USERS_TEXT: &str = "[a-z]([a-zé=\n ]{1,4}|[|,][a-z]){0,3}[a-z]";

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn users_text_reads_back(
        rows in prop::collection::vec((USERS_TEXT, USERS_TEXT, 0u32..99_999), 1..6),
        delimiter in prop::sample::select(vec!["|", "|#", "\u{1f}", ",", "\t"]),
    ) {
        let mut table = "JobID,JobName,State,ExitCode,MaxRSS,SubmitLine,ElapsedRaw".replace(',', delimiter);
        for (id, (name, command, seconds)) in rows.iter().enumerate() {
            let row = [&id.to_string(), name, "FAILED", "1:0", "", command, &seconds.to_string()];
            table += &format!("\n{}", row.join(delimiter));
        }
        let read = jobs(&table).into_iter().map(|job| (job.name.unwrap().into(), job.elapsed.unwrap().0 as u32));
        let written = rows.into_iter().map(|(name, _, seconds)| (name, seconds));
        prop_assert_eq!(read.collect::<Vec<(String, _)>>(), written.collect::<Vec<_>>());
    }
}

#[test]
fn damage_never_panics() {
    survives_damage(&fixture("captured/slurm-22.05-shapes/sacct.txt"));
    survives_damage(&captured("sacct-default.txt"));
}

/// Slurm 22.05 prints this now and then for a job that ended within a second.
#[test]
fn an_unset_memory_request_is_unknown() {
    let jobs = jobs("JobID|State|ReqMem\n1|FAILED|18446744073709551616.00M\n");
    assert_eq!((jobs[0].state, jobs[0].allocated.mem), (State::Failed, None));
}
