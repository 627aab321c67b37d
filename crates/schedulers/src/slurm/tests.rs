//! What holds for all of Slurm's formats, and what their tests share.

use jiff::tz::TimeZone;
use jobgauge_model::{Job, MemBasis, Reading, Seconds};
use proptest::prelude::*;
use proptest::sample::Index;

use super::FORMATS;
use crate::Input;
use crate::testing::{fixture, jobs, seeded};

pub fn find<'a>(jobs: &'a [Job], id: &str) -> &'a Job {
    jobs.iter().find(|job| job.id == id).unwrap()
}

/// Reads `text` with pieces overwritten and its end cut off.
pub fn survives_damage(text: &str) {
    let format = FORMATS.iter().find(|format| (format.recognises)(text)).unwrap();
    let patch = (any::<Index>(), r#"[-|+._:=,"{}\[\]% é\n0-9]{1,3}|9{20}"#);
    proptest!(seeded(), |(patches in prop::collection::vec(patch, 0..12), end: Index)| {
        let mut bytes = text.as_bytes().to_vec();
        for (at, patch) in patches {
            let at = at.index(bytes.len());
            bytes.splice(at..=at, patch.bytes());
        }
        bytes.truncate(bytes.len() - end.index(bytes.len()) / 2);
        let (mut reader, mut reading) = ((format.reader)(&TimeZone::UTC), Reading::default());
        reader.read(&mut Input::from_bytes("damaged", bytes), &mut reading);
        reader.finish(&mut reading);
        prop_assert!(reading.runs.iter().all(|run| !run.job.id.is_empty()));
    });
}

fn shapes(name: &str) -> Vec<Job> {
    jobs(&fixture(&format!("captured/slurm-22.05-shapes/{name}")))
}

#[test]
fn every_format_knows_components_and_suspension() {
    for name in ["sacct.txt", "sacct.json", "scontrol-oneliner.txt"] {
        let jobs = shapes(name);
        let second = find(&jobs, "1+1");
        assert_eq!(
            (second.raw_id, second.allocated.mem.unwrap().0),
            (Some(2), 300 << 20),
            "{name}"
        );
        assert_eq!(find(&jobs, "3").elapsed, Some(Seconds(11.0)), "{name}");
        let held = jobs.iter().find(|job| job.id.starts_with("6_[1")).unwrap();
        assert_eq!((held.array.unwrap().index, held.has_run()), (None, false), "{name}");
    }
}

#[test]
fn steps_side_by_side_add_up() {
    for name in ["sacct.txt", "sacct.json"] {
        let used = find(&shapes(name), "4").used.clone();
        assert_eq!((used.mem_peak.unwrap().0 >> 20, used.nodes_launched), (302, Some(2)), "{name}");
    }
}

#[test]
fn scontrol_keeps_the_requests_wording() {
    let jobs = shapes("scontrol-oneliner.txt");
    let paused = find(&jobs, "3");
    assert_eq!(paused.request.mem_basis, Some(MemBasis::Cpu));
    assert_eq!(paused.comment.as_deref(), Some("rule_a|b"));
    let stdout = paused.files.as_ref().unwrap().stdout.as_deref();
    assert_eq!(stdout, Some("/home/alice/logs paused-00003.out"));
    let session = find(&jobs, "7");
    assert_eq!((session.allocated.gpus, session.request.interactive), (Some(1), true));
}

#[test]
fn scontrol_and_sacct_agree() {
    let [live, recorded] = ["scontrol-show-job.txt", "sacct-all.txt"]
        .map(|name| jobs(&fixture(&format!("captured/slurm-22.05/{name}"))));
    assert_eq!(live.len(), 27);
    for job in &live {
        let record = recorded.iter().rfind(|record| record.id == job.id).unwrap();
        let story =
            |job: &Job| (job.name.clone(), job.state, job.start, job.raw_id, job.allocated.mem);
        assert_eq!(story(job), story(record));
    }
}

#[test]
fn damage_to_scontrols_output_never_panics() {
    survives_damage(&fixture("captured/slurm-22.05-shapes/scontrol-oneliner.txt")[..3000]);
}

#[test]
fn queue_and_node_listings_are_not_claimed() {
    for name in ["squeue", "squeue-all", "sinfo", "sinfo-nodes", "scontrol-show-node", "seff"] {
        let text = fixture(&format!("captured/slurm-22.05/{name}.txt"));
        assert!(!FORMATS.iter().any(|format| (format.recognises)(&text)), "{name}");
    }
}
