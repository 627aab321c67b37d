//! A node as the subject of charts.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Metric, Scope, Timeline};
use jobgauge_monitor::{Monitor, timelines};
use jobgauge_render::chart::{Limit, Mark};
use jobgauge_render::html::{self, Tone};
use jobgauge_render::wording;
use jobgauge_store::{Result, Selection, Subject};

use super::facts::Facts;
use crate::pages::stay::Stay;

/// Longer stretches leave out the series by core, which are most of a node's samples.
const LONGEST_BY_CORE: SignedDuration = SignedDuration::from_hours(25);
const MOST_MARKS: usize = 32;
const HUES: [Tone; 4] = ["hue-1", "hue-3", "hue-4", "hue-2"];

pub struct NodeSeries<'a> {
    timelines: Vec<Timeline>,
    facts: &'a Facts,
    marks: Vec<Mark>,
}

impl<'a> NodeSeries<'a> {
    pub fn read(
        monitor: &Monitor,
        node: Subject,
        (from, to): (Timestamp, Timestamp),
        facts: &'a Facts,
        jobs: &[Stay],
    ) -> Result<Self> {
        let is_long = to.duration_since(from) > LONGEST_BY_CORE;
        let selection = Selection {
            scopes: if is_long { vec![Scope::Node, Scope::Accelerator] } else { Vec::new() },
            from: Some(from.as_millisecond()),
            to: Some(to.as_millisecond()),
            ..Selection::default()
        };
        let tracks = monitor.node_series(node.cluster, node.host, &selection)?;

        let mut longest: Vec<_> = jobs.iter().collect();
        longest
            .sort_by_key(|stay| Reverse(stay.span.1.min(to).duration_since(stay.span.0.max(from))));
        let mark = |Stay { job, span, link, .. }: &Stay| {
            let user = job.user.as_deref().unwrap_or("an unknown user");
            Mark {
                from: span.0.duration_since(from).as_secs_f64(),
                to: span.1.duration_since(from).as_secs_f64(),
                label: format!("{} · {user}", job.id),
                detail: format!("{} of {user}, {}", wording::title(job), wording::outcome(job)),
                // By its id, so that a job keeps its colour from one update to the next.
                tone: HUES[job.id.bytes().map(usize::from).sum::<usize>() % HUES.len()],
                link: link.clone(),
                is_shaded: false,
            }
        };
        let marks = longest.into_iter().take(MOST_MARKS).map(mark).collect();
        let mut timelines = timelines(&tracks, from.as_millisecond());
        monitor.convert_collected(&mut timelines, (node.cluster, node.host), facts.cpus())?;
        Ok(Self { timelines, facts, marks })
    }
}

impl html::Subject for NodeSeries<'_> {
    fn timelines(&self) -> &[Timeline] {
        &self.timelines
    }

    fn limit(&self, timeline: &Timeline) -> Option<Limit> {
        let value = match (&timeline.metric, timeline.scope) {
            (Metric::CpuBusy | Metric::CpuLoad, Scope::Node) => self.facts.cpus().map(f64::from),
            (Metric::MemUsed, Scope::Node) => self.facts.memory().map(|size| size.0 as f64),
            _ => None,
        };
        Limit::new("the node has", value)
    }

    fn marks(&self, _: &Metric) -> Vec<Mark> {
        self.marks.clone()
    }

    fn whose(&self, _: &Timeline) -> (Tone, &'static str) {
        ("", "whole node")
    }
}
