//! Slurm: `sacct` as text and JSON, `sstat`, `scontrol show job` and Jobstats' summaries.

mod ask;
mod enclosing;
mod field;
mod follow;
mod id;
mod inspect;
mod jobstats;
mod json;
mod listing;
mod memory;
mod menu;
mod nodes;
mod origin;
mod output_path;
mod page_cache;
mod partitions;
mod record;
mod roster;
mod sacct;
mod scontrol;
mod settings;
mod spell;
mod steps;
mod submit;
mod submit_line;
#[cfg(test)]
mod tests;
mod tres;
mod waiting;

use jobgauge_model::{Edit, Job, Reading, Resources};

use crate::{AskError, BatchSystem, EnclosingJob, Format, Host, Origin, Query, Watch, task_list};

pub struct Slurm;

const FORMATS: &[Format] = &[
    Format {
        name: "sacct",
        recognises: sacct::recognises,
        starts_part: sacct::recognises,
        reader: |zone| Box::new(sacct::TableReader::new(zone)),
    },
    Format {
        name: "sacct --json",
        recognises: json::recognises,
        starts_part: json::starts_reply,
        reader: |_| Box::new(json::JsonReader),
    },
    Format {
        name: "scontrol show job",
        recognises: scontrol::recognises,
        starts_part: scontrol::starts_job,
        reader: |zone| Box::new(scontrol::ShowJobReader::new(zone)),
    },
    Format {
        name: "Jobstats",
        // A summary names no job, so beside the job's own record it would count twice.
        recognises: |head| {
            let richer = [sacct::recognises, json::recognises, scontrol::recognises];
            jobstats::recognises(head) && !richer.iter().any(|recognises| recognises(head))
        },
        starts_part: jobstats::recognises,
        reader: |_| Box::<jobstats::SummaryReader>::default(),
    },
];

impl BatchSystem for Slurm {
    fn formats(&self) -> &'static [Format] {
        FORMATS
    }

    fn is_installed(&self, host: &Host) -> bool {
        ["sacct", "scontrol"].iter().any(|program| host.find(program).is_some())
    }

    fn ask(&self, query: &Query, host: &Host) -> Result<Reading, AskError> {
        ask::ask(query, host)
    }

    fn watch(&self) -> Box<dyn Watch> {
        Box::<follow::SlurmWatch>::default()
    }

    fn menu(&self, _wanted: &[&str], host: &Host) -> Result<crate::Menu, AskError> {
        menu::ask(host)
    }

    fn roster(&self, host: &Host) -> Result<crate::Roster, AskError> {
        roster::ask(host)
    }

    fn enclosing_job(&self, host: &Host) -> Option<EnclosingJob> {
        enclosing::enclosing_job(host)
    }

    fn origin(&self, job: &Job, host: &Host) -> Origin {
        origin::origin(job, host)
    }

    fn spell(&self, job: &Job, change: &Resources) -> Vec<Edit> {
        spell::spell(job, change)
    }

    fn array_options(&self, _: &Job, tasks: &[u32]) -> Vec<String> {
        match task_list::ranges(tasks).collect::<Vec<_>>().join(",") {
            list if list.is_empty() => Vec::new(),
            list => vec![format!("--array={list}")],
        }
    }
}
