//! One run, or one folded array, in words. The home page and the queue show it too.

use jiff::Timestamp;
use jobgauge_analysis::SiteRules;
use jobgauge_model::{Finding, Job, Resources, Seconds, State, count, decimal};
use jobgauge_render::html::{state_tone, without_flags};
use jobgauge_render::wording;
use jobgauge_store::{Row, StateCounts};

use crate::pages::Shell;
use crate::query::Terms;

pub struct RowView<'a> {
    pub row: &'a Row,
    pub job: &'a Job,
    /// The job's page or, for an array, the list of its tasks.
    pub link: String,
    pub id: String,
    pub is_simulated: bool,
    pub remark: Remark,
}

/// A verdict in two lines.
pub struct Remark {
    pub tone: &'static str,
    pub headline: String,
    pub detail: String,
    /// The other errors and warnings.
    pub others: Vec<&'static str>,
}

impl<'a> RowView<'a> {
    /// An array opens with the filters in `terms`.
    pub fn new(row: &'a Row, shell: &Shell, terms: &Terms) -> Self {
        let job = &row.run.evidence.job;
        let cluster = job.cluster.as_deref().unwrap_or_default();
        let (id, link, remark) = match row.array.as_ref().zip(job.array) {
            Some((tasks, task)) => {
                let id = task.parent.to_string();
                let link = shell.links.jobs(&terms.with("cluster", cluster).with("id", &id));
                (id, link, Remark::of_array(tasks, row, &shell.rules))
            }
            None => (job.id.to_string(), shell.links.job(job), Remark::of_run(row, &shell.rules)),
        };
        Self { row, job, link, id, is_simulated: shell.is_simulated(cluster), remark }
    }

    pub fn name(&self) -> &str {
        self.job.name.as_deref().filter(|name| !name.trim().is_empty()).unwrap_or(&self.id)
    }

    /// `200 tasks`, for an array.
    pub fn tasks(&self) -> Option<String> {
        Some(count(total(self.row.array.as_ref()?), "task").to_string())
    }

    pub fn waiting_tasks(&self) -> Option<String> {
        let tasks = self.row.array.as_ref()?;
        let waiting = decimal(in_state(tasks, State::Pending) as f64);
        Some(format!("{waiting} of {}", self.tasks()?))
    }

    /// An array's states, each with its tone and its number of tasks.
    pub fn states(&self) -> Vec<(&'static str, &'static str, u64)> {
        let states = self.row.array.iter().flat_map(|tasks| &tasks.by_state);
        states.map(|(state, tasks)| (state_name(*state), state_tone(*state), *tasks)).collect()
    }

    /// An array is under way for as long as any of its tasks is.
    pub fn state(&self) -> (&'static str, &'static str) {
        let states = self.row.array.as_ref().map_or(&[][..], |tasks| &tasks.by_state);
        let occurs = |wanted: &State| states.iter().any(|(state, _)| state == wanted);
        let state =
            match [State::Running, State::Suspended, State::Pending].into_iter().find(occurs) {
                Some(active) => active,
                None if states.len() > 1 => return ("Ended", "plain"),
                None => self.job.state,
            };
        (state_name(state), state_tone(state))
    }

    /// Its start or, until then, its submission.
    pub fn began(&self) -> Option<Timestamp> {
        self.job.start.or(self.job.submit)
    }

    pub fn elapsed(&self) -> Option<Seconds> {
        self.job.elapsed.filter(|_| self.job.has_run())
    }

    /// What goes under the run time.
    pub fn time_limit(&self) -> String {
        match (self.job.allocated.time_limit, self.elapsed()) {
            (_, Some(_)) if self.row.array.is_some() => "one task".into(),
            (Some(limit), Some(_)) => format!("of {limit}"),
            (Some(limit), None) => format!("up to {limit}"),
            (None, _) => String::new(),
        }
    }

    pub fn cores(&self) -> Option<String> {
        Some(count(self.job.allocated.cpus?, "core").to_string())
    }

    /// `2 nodes, 8 GPUs`
    pub fn nodes_and_gpus(&self) -> String {
        let (nodes, gpus) = (self.job.allocated.nodes, self.job.allocated.gpus.filter(|n| *n > 0));
        wording::resources(&Resources { nodes, gpus, ..Resources::default() })
    }

    /// `2 nodes, 64 cores, 128 GiB, 6h`
    pub fn request(&self) -> String {
        let gpus = self.job.allocated.gpus.filter(|gpus| *gpus > 0);
        wording::resources(&Resources { gpus, ..self.job.allocated })
    }

    pub fn wasted_core_hours(&self) -> Option<String> {
        let hours = self.row.run.verdict.waste.core_hours?;
        let is_little = hours > 0.0 && hours < 0.1;
        Some(if is_little { "<0.1".into() } else { decimal(hours).to_string() })
    }
}

impl Remark {
    fn of_run(Row { run, .. }: &Row, rules: &SiteRules) -> Self {
        let title = |finding: &Finding| rules.title(finding.rule);
        let job = &run.evidence.job;
        if let Some(gravest) = run.verdict.problems().next() {
            return Self {
                tone: gravest.severity.id(),
                headline: title(gravest).into(),
                detail: without_flags(&gravest.summary).into(),
                others: run.verdict.problems().skip(1).map(title).collect(),
            };
        }
        let (tone, headline, detail) = match run.verdict.findings.first() {
            _ if job.state == State::Pending => ("waiting", "Waiting to start", why_it_waits(job)),
            _ if !job.has_run() => ("plain", "Never ran", wording::outcome(job)),
            // Its verdict comes within moments, and until then all is not known to be well.
            _ if run.verdict == Default::default() => ("waiting", "Not judged yet", String::new()),
            Some(note) => ("note", title(note), without_flags(&note.summary).into()),
            None if job.used.cpu.is_none() => {
                ("plain", "Too little to go on", "its CPU use is not known".into())
            }
            None if job.state.is_active() => ("good", "No problems so far", String::new()),
            None => ("good", "No problems found", String::new()),
        };
        Self { tone, headline: headline.into(), detail, others: Vec::new() }
    }

    fn of_array(tasks: &StateCounts, row: &Row, rules: &SiteRules) -> Self {
        let first = Self::of_run(row, rules);
        let all = count(total(tasks), "task");
        if tasks.with_problem == 0 {
            let has_run = tasks.by_state.iter().any(|(state, _)| *state == State::Completed);
            let goes_on = tasks.by_state.iter().any(|(state, _)| state.is_active());
            if has_run && goes_on {
                let headline = "No problems so far".into();
                return Self { tone: "good", headline, detail: String::new(), ..first };
            }
            return first;
        }
        let has_failures = tasks.by_state.iter().any(|(state, _)| state.is_failure());
        let example = row.run.verdict.problems().next();
        Self {
            tone: if has_failures { "error" } else { "warning" },
            headline: format!("Problems in {} of {all}", decimal(tasks.with_problem as f64)),
            detail: example.map_or(String::new(), |finding| {
                format!("{}: {}", row.run.evidence.job.id, without_flags(&finding.summary))
            }),
            others: Vec::new(),
        }
    }
}

pub fn why_it_waits(job: &Job) -> String {
    job.ending.remark.as_deref().unwrap_or("the scheduler gives no reason").into()
}

pub fn in_state(counts: &StateCounts, state: State) -> u64 {
    counts.by_state.iter().find(|own| own.0 == state).map_or(0, |own| own.1)
}

pub fn total(counts: &StateCounts) -> u64 {
    counts.by_state.iter().map(|(_, runs)| runs).sum()
}

pub fn state_name(state: State) -> &'static str {
    match state {
        State::Pending => "Waiting",
        State::Running => "Running",
        State::Suspended => "Suspended",
        State::Completed => "Completed",
        State::Failed => "Failed",
        State::Timeout => "Timed out",
        State::OutOfMemory => "Out of memory",
        State::Cancelled => "Cancelled",
        State::Preempted => "Preempted",
        State::Requeued => "Requeued",
        State::NodeFail => "Node failed",
        State::Unknown => "Unknown",
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::{ArrayTask, Usage};
    use jobgauge_store::Run;

    use super::*;

    fn row(state: State, cpu: Option<Seconds>) -> Row {
        let used = Usage { cpu, ..Usage::default() };
        let array = Some(ArrayTask { parent: 47, index: Some(3) });
        let (id, cluster, elapsed) = ("47_3".into(), Some("alpha".into()), Some(Seconds::HOUR));
        let job = Job { id, cluster, state, used, elapsed, array, ..Job::default() };
        let mut run = Run { evidence: job.into(), ..Run::default() };
        run.verdict.efficiency.time = Some(0.5);
        Row { run, array: None }
    }

    #[test]
    fn only_a_measured_run_is_called_good() {
        let tone = |state, cpu| Remark::of_run(&row(state, cpu), &SiteRules::default()).tone;
        assert_eq!(tone(State::Completed, Some(Seconds::HOUR)), "good");
        assert_eq!(tone(State::Completed, None), "plain");
        assert_eq!(tone(State::Pending, None), "waiting");
    }

    #[test]
    fn an_array_speaks_for_all_of_its_tasks_and_opens_with_the_filters() {
        let by_state = vec![(State::Running, 2), (State::Completed, 7), (State::Timeout, 1)];
        let array = Some(StateCounts { by_state, short: 0, with_problem: 1 });
        let row = Row { array, ..row(State::Completed, Some(Seconds::HOUR)) };
        let terms = Terms::default().with("user", "ann");
        let view = RowView::new(&row, &Shell::anonymous("", ""), &terms);
        assert_eq!((view.remark.tone, view.state().0), ("error", "Running"));
        assert_eq!(view.remark.headline, "Problems in 1 of 10 tasks");
        assert_eq!(view.link, "/jobs?user=ann&cluster=alpha&id=47");
    }
}
