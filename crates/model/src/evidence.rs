//! All that is known of one run, and what comes of reading an input.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Bytes, Detail, Job, Metric, NodeSpec, Scope, Seconds, Text, Timeline};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    pub job: Job,
    /// The kind of node that it ran on.
    pub node: Option<Arc<NodeSpec>>,
    pub timelines: Vec<Timeline>,
    /// The programs that used most CPU time, the busiest first.
    pub processes: Vec<Process>,
    pub output: Option<Box<JobOutput>>,
    pub detail: Option<Box<Detail>>,
}

impl Evidence {
    pub fn timeline(&self, metric: &Metric, scope: Scope) -> Option<&Timeline> {
        self.timelines.iter().find(|line| line.metric == *metric && line.scope == scope)
    }
}

impl From<Job> for Evidence {
    fn from(job: Job) -> Self {
        Self { job, ..Self::default() }
    }
}

/// The processes of one program, taken together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    pub program: Text,
    pub cpu: Seconds,
    pub mem_peak: Option<Bytes>,
    /// The most threads at one time.
    pub threads: Option<u32>,
}

/// The end of what a job printed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobOutput {
    pub tail: String,
}

const MOST_SKIPPED: usize = 100_000;
const MOST_REASON_BYTES: usize = 1000;

/// The runs in an input, and the records that could not be read.
#[derive(Debug, Default)]
pub struct Reading {
    pub runs: Vec<Evidence>,
    pub skipped: Vec<Skipped>,
}

impl Reading {
    pub fn push(&mut self, run: impl Into<Evidence>) {
        self.runs.push(run.into());
    }

    pub fn skip(&mut self, source: &str, line: impl Into<Option<u64>>, reason: impl ToString) {
        let mut reason = match self.skipped.len() {
            ..MOST_SKIPPED => reason.to_string(),
            MOST_SKIPPED => format!("over {MOST_SKIPPED} records are bad; no more are listed"),
            _ => return,
        };
        reason.truncate(reason.floor_char_boundary(MOST_REASON_BYTES));
        reason.shrink_to_fit();
        self.skipped.push(Skipped { source: source.into(), line: line.into(), reason });
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    pub source: Text,
    /// Counted from 1; `None` where a whole file is meant.
    pub line: Option<u64>,
    pub reason: String,
}
