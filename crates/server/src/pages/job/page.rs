//! The job page: what the HTML file shows, and around it what only the server knows.

use std::mem;

use askama::Template;
use jiff::{SignedDuration, Timestamp};
use jobgauge_model::{Finding, HostList, Job, Report, Text, Timeline, short_host};
use jobgauge_monitor::desk::{Cancellation, Desk};
use jobgauge_monitor::{DAMAGED_TAG, Monitor, timelines};
use jobgauge_notify::IDLE_GPU;
use jobgauge_render::html::{Choices, Controls, JobView, NodeLink, Served};
use jobgauge_render::wording;
use jobgauge_store::{NoteOn, Origin, Principal, Run, Selection, with_damage};

use super::address::Address;
use super::neighbours::Neighbours;
use super::processes::Processes;
use crate::Failure;
use crate::pages::Shell;
use crate::pages::clock::Clock;
use crate::pages::dismissals::FindingFoot;
use crate::pages::notes::Notes;

const MOST_OTHER_RUNS: usize = 12;
const MOST_NODE_LINKS: usize = 4;
/// After its end, late samples and the scheduler's final record can still change the verdict.
const SETTLING: SignedDuration = SignedDuration::from_mins(30);

#[derive(Template)]
#[template(path = "job/page.html")]
struct JobPage<'a> {
    shell: &'a Shell,
    clock: Clock,
    address: &'a Address,
    run: &'a Run,
    job: &'a Job,
    view: JobView<'a>,
    others: &'a [Run],
    is_staff: bool,
    is_owner_or_staff: bool,
    script: Option<String>,
    processes: Option<Processes<'a>>,
    neighbours: Option<Neighbours>,
    notes: Option<Notes>,
    fetch_problem: Option<String>,
    cancellation: Option<Cancellation>,
    /// The form that spares it, where no finding has that form.
    reprieve: Option<String>,
    is_damaged: bool,
}

/// Why a job that has run has no charts.
#[derive(Clone, Copy)]
enum Unmeasured {
    NotYet,
    Expired,
    AccountingOnly,
}

pub fn render(
    (monitor, desk): (&Monitor, &Desk),
    principal: &Principal,
    mut shell: Shell,
    address: &Address,
    mut run: Run,
    others: &[Run],
) -> Result<String, Failure> {
    let clock = Clock::of(monitor);
    let (snapshots, damage) = with_damage(|| monitor.add_series(&mut run, clock.now));
    let snapshots = snapshots?;
    let closer = closer(monitor, &run, &address.view.choices, clock.now)?;
    if snapshots.iter().any(|snapshot| !snapshot.processes.is_empty()) {
        // The table of programs would repeat those of processes.
        run.evidence.processes.clear();
    }
    let mut verdict = mem::take(&mut run.verdict);
    if principal.is_owner_or_staff(&run.evidence.job) {
        monitor.quotas.explain(&run.evidence.job, &mut verdict);
    }
    let (job, report) = (&run.evidence.job, Report { evidence: &run.evidence, verdict });
    shell.title = wording::title(job);

    let link =
        |choices: &Choices| address.path(&shell.links) + &address.view.with(choices).to_string();
    let node_link = |host: &str| shell.links.node(&address.cluster, short_host(host));
    let dismissals = monitor.store.catalogue.dismissals_of(&run)?;
    let [dismiss, note] =
        ["dismissals", "notes"].map(|name| address.action(&shell.links, job, name));
    let foot_of = |rule: &str| {
        let action = principal.is_staff().then_some(dismiss.as_str());
        FindingFoot::new(monitor, &shell, (&run, &dismissals), rule, action).to_string()
    };
    let foot = |finding: &Finding| foot_of(finding.rule);
    let cancellation = desk.cancellation_of(&run)?;
    let needs_reprieve = matches!(cancellation, Some(Cancellation::Announced { .. }))
        && report.verdict.findings.iter().all(|finding| finding.rule != IDLE_GPU);
    let topic = run.saved.map(|saved| NoteOn::Run(saved.id));
    let notes = topic.map(|topic| Notes::read(monitor, principal, &shell, &topic, note));
    let served = Served {
        foot: &foot,
        controls: Controls { choices: &address.view.choices, link: &link },
        zone: &clock.zone,
        closer: &closer,
        node_link: principal.is_staff().then_some::<NodeLink>(&node_link),
        manual: &|rule| monitor.config.policy.rules().find(rule).map(|rule| rule.manual),
    };
    let is_owner_or_staff = principal.is_owner_or_staff(job);
    let script = is_owner_or_staff.then(|| monitor.store.catalogue.script(&run.record));
    let page = JobPage {
        shell: &shell,
        address,
        run: &run,
        job,
        view: JobView::served(&report, &served),
        others,
        is_staff: principal.is_staff(),
        is_owner_or_staff,
        script: script.transpose()?.flatten(),
        processes: Processes::new(&snapshots, &report, &clock),
        neighbours: Neighbours::find(monitor, principal, &run, &shell.links, &clock)?,
        notes: notes.transpose()?.flatten(),
        fetch_problem: monitor.fetch_problem(&run)?,
        cancellation,
        reprieve: needs_reprieve.then(|| foot_of(IDLE_GPU)),
        is_damaged: damage.is_some() || run.tags.iter().any(|tag| tag == DAMAGED_TAG),
        clock,
    };
    Ok(page.render()?)
}

/// A wide job's series are thinned to a length, so those of a stretch can have more detail.
fn closer(
    monitor: &Monitor,
    run: &Run,
    choices: &Choices,
    now: Timestamp,
) -> Result<Vec<Timeline>, Failure> {
    let Some(((from, to), start)) = choices.zoom.zip(run.record.start) else { return Ok(vec![]) };
    // The samples that cover its two ends may lie outside it.
    let steps = run.evidence.timelines.iter().map(|timeline| timeline.step.0);
    let margin = (steps.fold(0.0, f64::max) * 1000.0) as i64;
    let (from, to) = ((from * 1000).saturating_sub(margin), (to * 1000).saturating_add(margin));
    let selection = Selection { from: Some(from), to: Some(to), ..Selection::default() };
    Ok(timelines(&monitor.job_series(run, &selection, now)?.tracks, start.as_millisecond()))
}

impl JobPage<'_> {
    /// The seconds between updates, for as long as the page can change.
    fn refresh(&self) -> Option<u32> {
        let has_just_ended = |end| self.clock.now.duration_since(end) < SETTLING;
        let is_settling = self.run.due.is_some() && self.job.end.is_none_or(has_just_ended);
        let can_change = self.job.state.is_active() || is_settling;
        // Drawing it costs the server in proportion to its nodes and its run time.
        let node_hours = self.job.elapsed.unwrap_or_default().hours()
            * f64::from(self.job.allocated.nodes.unwrap_or(1));
        let seconds = (5.0 + node_hours / 10.0).min(60.0) as u32;
        (can_change && self.run.origin == Origin::Followed).then_some(seconds)
    }

    fn unmeasured(&self) -> Option<Unmeasured> {
        let is_followed = self.run.origin == Origin::Followed;
        let is_unexplained =
            !self.view.has_charts() && self.fetch_problem.is_none() && !self.is_damaged;
        (self.job.has_run() && is_unexplained).then_some(match &self.run.sparks[..] {
            [] if self.job.state.is_active() && is_followed => Unmeasured::NotYet,
            [] => Unmeasured::AccountingOnly,
            _ => Unmeasured::Expired,
        })
    }

    /// Their ids and titles.
    fn sections(&self) -> Vec<(&'static str, &'static str)> {
        let own = [
            self.processes.as_ref().and(Some(("processes", "Processes"))),
            self.script.as_ref().and(Some(("script", "Script"))),
            self.neighbours.as_ref().and(Some(("neighbours", "Shared nodes"))),
            self.notes.as_ref().and(Some(("notes", "Notes"))),
        ];
        self.view.sections().into_iter().chain(own.into_iter().flatten()).collect()
    }

    /// What it belongs to, each with its name and its page.
    fn facets(&self) -> Vec<(&'static str, &str, String)> {
        let Job { user, project, partition, .. } = self.job;
        let links = &self.shell.links;
        let facets = [
            user.as_deref().map(|name| ("user", name, links.user(name))),
            project.as_deref().map(|name| ("project", name, links.project(name))),
            partition
                .as_deref()
                .map(|name| ("partition", name, links.jobs_with("partition", name))),
        ];
        facets.into_iter().flatten().collect()
    }

    /// Those of a wide job are linked from its table of nodes.
    fn linked_hosts(&self) -> Vec<Text> {
        let is_few = |hosts: &&HostList| hosts.count() as usize <= MOST_NODE_LINKS;
        let hosts = self.job.hosts.iter().filter(is_few).filter(|_| self.is_staff);
        hosts.flat_map(|hosts| hosts.names()).map(|host| short_host(&host).into()).collect()
    }

    fn action(&self, name: &str) -> String {
        self.address.action(&self.shell.links, self.job, name)
    }

    /// A script's lines, and whether each speaks to the scheduler.
    fn lines(script: &str) -> impl Iterator<Item = (&str, bool)> {
        let is_directive =
            |line: &str| ["#SBATCH", "#PBS", "#$"].iter().any(|one| line.starts_with(one));
        script.split_inclusive('\n').map(move |line| (line, is_directive(line)))
    }
}
