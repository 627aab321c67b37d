//! The first page: the visitor's jobs at a glance and, for leads and staff, those in their care.

use askama::Template;
use axum::extract::State;
use axum::response::Html;
use jobgauge_model::{Finding, Safety, State as JobState, count, decimal};
use jobgauge_monitor::Monitor;
use jobgauge_render::html::without_flags;
use jobgauge_store::{Catalogue, Criteria, Listing, Principal, Row, Sight};

use super::clock::Clock;
use super::list::row::{RowView, in_state, total};
use super::trend::Trends;
use super::{Section, Shell};
use crate::query::Terms;
use crate::{App, Failure, Visitor};

const MOST_CONCERNS: usize = 5;
/// The newest jobs with a problem, from which the concerns are picked.
const CANDIDATES: usize = 50;

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage<'a> {
    shell: Shell,
    clock: Clock,
    principal: &'a Principal,
    own: Summary,
    wider: Option<Summary>,
}

/// Of one person's jobs, some projects' or a whole site's.
struct Summary {
    title: String,
    /// The filters that list the same jobs, short ones included as they are in the counts.
    terms: Terms,
    running: u64,
    waiting: u64,
    with_problem: u64,
    total: u64,
    has_simulated: bool,
    concerns: Vec<Row>,
    trends: Option<Trends>,
}

pub async fn show(State(app): State<App>, visitor: Visitor) -> Result<Html<String>, Failure> {
    Shell::around(&app, visitor, Section::Home, "Home", home).await
}

fn home(monitor: &Monitor, principal: &Principal, shell: Shell) -> Result<Html<String>, Failure> {
    let (catalogue, clock) = (&monitor.store.catalogue, Clock::of(monitor));
    let summary = |title: &str, sight: &Sight, terms: Terms| {
        Summary::new(catalogue, &shell, &clock, title, sight, terms.with("short", "true"))
    };
    let mine = Sight::Own { user: principal.name.clone(), projects: Vec::new() };
    let own = summary("Your jobs", &mine, Terms::default().with("user", &principal.name))?;
    let wider = match principal.sight() {
        sight if sight == mine => None,
        Sight::Everything => Some(summary("The whole site", &Sight::Everything, Terms::default())?),
        sight => {
            let title = format!("Yours and those of {}", principal.projects.join(", "));
            Some(summary(&title, &sight, Terms::default())?)
        }
    };
    Ok(Html(HomePage { shell, clock, principal, own, wider }.render()?))
}

impl HomePage<'_> {
    fn wider_total(&self) -> u64 {
        self.wider.as_ref().map_or(0, |wider| wider.total)
    }
}

impl Summary {
    fn new(
        catalogue: &Catalogue,
        shell: &Shell,
        clock: &Clock,
        title: &str,
        sight: &Sight,
        terms: Terms,
    ) -> Result<Self, Failure> {
        let counts = catalogue.counts(sight, None)?;
        let mut has_simulated = false;
        for cluster in shell.clusters.iter().filter(|cluster| cluster.is_simulated) {
            has_simulated |= total(&catalogue.counts(sight, Some(&cluster.name))?) > 0;
        }
        let criteria = Criteria { has_problem: true, includes_short: true, ..Criteria::default() };
        let newest =
            Listing { criteria, limit: CANDIDATES, folds_arrays: true, ..Listing::default() };
        Ok(Self {
            title: title.into(),
            terms,
            running: in_state(&counts, JobState::Running),
            waiting: in_state(&counts, JobState::Pending),
            with_problem: counts.with_problem,
            total: total(&counts),
            has_simulated,
            concerns: concerns(catalogue.list(sight, &newest)?.rows),
            trends: Trends::read(catalogue, sight, clock.now)?,
        })
    }

    /// Each one's label, number, tone and list.
    fn counts(&self) -> [(&'static str, String, &'static str, Terms); 4] {
        let tile = |label, jobs: u64, tone, terms| {
            (label, decimal(jobs as f64).to_string(), if jobs > 0 { tone } else { "plain" }, terms)
        };
        [
            tile("Running", self.running, "note", self.terms.with("state", "running")),
            tile("Waiting", self.waiting, "plain", self.terms.with("state", "pending")),
            tile(
                "With a problem",
                self.with_problem,
                "warning",
                self.terms.with("problem", "true"),
            ),
            tile("Total", self.total, "plain", self.terms.clone()),
        ]
    }
}

/// Running jobs come first, since they can still be helped. A fault that recurs is named once.
fn concerns(mut newest: Vec<Row>) -> Vec<Row> {
    newest.retain(|row| row.run.dismissed.is_empty() || gravest(row).is_some());
    newest.sort_by_key(|row| !row.run.evidence.job.state.is_active());
    let mut named = Vec::new();
    newest.retain(|row| {
        let job = &row.run.evidence.job;
        let fault = (job.user.clone(), job.name.clone(), gravest(row).map(|finding| finding.rule));
        let is_new = named.len() < MOST_CONCERNS && !named.contains(&fault);
        named.extend(is_new.then_some(fault));
        is_new
    });
    newest
}

fn gravest(row: &Row) -> Option<&Finding> {
    row.run.verdict.problems().find(|finding| !row.run.is_dismissed(finding.rule))
}

/// What to do about it, in a line.
fn remedy(row: &Row) -> Option<String> {
    let fix = &gravest(row)?.fix;
    let gpus = |gpus| if gpus == 0 { "no GPU".into() } else { count(gpus, "GPU").to_string() };
    let changes = [
        fix.request.nodes.map(|nodes| count(nodes, "node").to_string()),
        fix.request.cpus.map(|cpus| count(cpus, "core").to_string()),
        fix.request.gpus.map(gpus),
        fix.request.mem.map(|mem| format!("{mem} of memory")),
        fix.request.time_limit.map(|limit| format!("a time limit of {limit}")),
    ];
    let verb = if fix.safety == Safety::Safe { "Ask" } else { "Consider asking" };
    match changes.into_iter().flatten().collect::<Vec<_>>().join(", ") {
        request if request.is_empty() => {
            Some(without_flags(&fix.advice).into_owned()).filter(|a| !a.is_empty())
        }
        request => Some(format!("{verb} for {request}.")),
    }
}

#[test]
fn a_running_job_comes_first_and_a_recurring_fault_once() {
    let row = |(id, name, state): (&str, &str, JobState)| {
        let job = jobgauge_model::Job {
            id: id.into(),
            name: Some(name.into()),
            state,
            ..Default::default()
        };
        Row { run: jobgauge_store::Run { evidence: job.into(), ..Default::default() }, array: None }
    };
    let newest = [
        ("3", "md", JobState::Failed),
        ("2", "md", JobState::Failed),
        ("1", "fit", JobState::Running),
    ];
    let picked = concerns(newest.map(row).into());
    assert!(picked.iter().map(|row| &row.run.evidence.job.id).eq(["1", "3"]));
}
