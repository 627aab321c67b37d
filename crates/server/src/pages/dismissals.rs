//! Dismissing a finding and undoing that: the forms, and what the pages say of it.

use askama::Template;
use jiff::Timestamp;
use jobgauge_monitor::Monitor;
use jobgauge_notify::IDLE_GPU;
use jobgauge_render::csv::Table;
use jobgauge_store::{Dismissal, Extent, MOST_NOTE_CHARACTERS, Principal, Run, Sight, Slice};
use serde::Deserialize;

use super::Shell;
use super::clock::Clock;
use crate::Failure;
use crate::ranking::title_of;

const MOST_LISTED: usize = 50;

#[derive(Deserialize)]
pub struct DismissalForm {
    rule: Option<String>,
    reason: Option<String>,
    /// `job`, the default, or `recurring`.
    extent: Option<String>,
    undo: Option<i64>,
}

/// Under a finding on its job's page.
#[derive(Template)]
#[template(path = "job/dismissal.html")]
pub struct FindingFoot<'a> {
    rule: &'a str,
    dismissals: Vec<DismissalView>,
    /// `None` for anybody but staff.
    action: Option<&'a str>,
    csrf: &'a str,
    /// Names the recurring job, if the run belongs to one.
    recurring: Option<String>,
    most_characters: usize,
}

#[derive(Template)]
#[template(path = "ranking/dismissals.html")]
pub struct DismissalList {
    dismissals: Vec<DismissalView>,
    has_more: bool,
    action: String,
    csrf: String,
}

struct DismissalView {
    it: Dismissal,
    title: String,
    extent: String,
    when: String,
    link: String,
}

impl DismissalForm {
    /// Without a run, it can only undo.
    pub fn carry_out(
        self,
        monitor: &Monitor,
        principal: &Principal,
        run: Option<&Run>,
    ) -> Result<(), Failure> {
        if !principal.is_staff() {
            return Err(Failure::forbidden(
                "only support staff and administrators dismiss findings",
            ));
        }
        let (catalogue, now) = (&monitor.store.catalogue, Timestamp::now());
        let extent = match self.extent.as_deref() {
            None | Some("job") => Extent::OneRun,
            Some("recurring") => Extent::Recurring,
            Some(_) => return Err(Failure::bad_request("the field extent is job or recurring")),
        };
        match (self.undo, self.rule, run.and_then(|run| run.saved)) {
            (Some(id), None, _) => catalogue.undo_dismissal(id, &principal.name, now)?,
            (None, Some(rule), Some(saved)) => {
                let mut found = run.iter().flat_map(|run| &run.verdict.findings);
                if rule != IDLE_GPU && !found.any(|finding| finding.rule == rule) {
                    return Err(Failure::bad_request("the job has no such finding"));
                }
                let reason = self.reason.unwrap_or_default();
                catalogue.dismiss((saved.id, &rule), extent, (&principal.name, &reason), now)?;
            }
            _ => return Err(Failure::bad_request("the form must name a rule, or what to undo")),
        }
        Ok(())
    }
}

impl<'a> FindingFoot<'a> {
    /// `dismissals` are those of the whole run.
    pub fn new(
        monitor: &Monitor,
        shell: &'a Shell,
        (run, dismissals): (&Run, &[Dismissal]),
        rule: &'a str,
        action: Option<&'a str>,
    ) -> Self {
        let own = dismissals.iter().filter(|dismissal| dismissal.rule == rule);
        let job = &run.record;
        Self {
            rule,
            dismissals: own.map(|it| DismissalView::new(monitor, shell, it.clone())).collect(),
            action,
            csrf: shell.csrf(),
            recurring: run.kin.map(|_| runs_like(job.user.as_deref(), job.name.as_deref())),
            most_characters: MOST_NOTE_CHARACTERS,
        }
    }
}

impl DismissalList {
    pub fn latest(
        monitor: &Monitor,
        shell: &Shell,
        (sight, slice): (&Sight, &Slice),
        action: String,
    ) -> Result<Option<Self>, Failure> {
        let all = monitor.store.catalogue.dismissals(sight, slice, MOST_LISTED + 1)?;
        let has_more = all.len() > MOST_LISTED;
        let view = |it| DismissalView::new(monitor, shell, it);
        let dismissals: Vec<_> = all.into_iter().take(MOST_LISTED).map(view).collect();
        let list = Self { dismissals, has_more, action, csrf: shell.csrf().into() };
        Ok(Some(list).filter(|list| !list.dismissals.is_empty()))
    }
}

impl DismissalView {
    fn new(monitor: &Monitor, shell: &Shell, it: Dismissal) -> Self {
        Self {
            title: title_of(&monitor.config.policy, &it.rule).into(),
            extent: match it.extent {
                Extent::OneRun => format!("job {}", it.job_id),
                Extent::Recurring => runs_like(it.user.as_deref(), it.job_name.as_deref()),
            },
            when: Clock::of(monitor).brief(it.at),
            link: shell.links.run(&it.cluster, &it.job_id, it.key_second),
            it,
        }
    }
}

fn runs_like(user: Option<&str>, name: Option<&str>) -> String {
    format!("all of {}'s runs like {}", user.unwrap_or("this user"), name.unwrap_or("this one"))
}

pub fn table(dismissals: &[Dismissal]) -> Table {
    let mut table = Table::new("rule,extent,user,name,cluster,id,author,at,reason");
    for it in dismissals {
        let extent = if it.extent == Extent::OneRun { "job" } else { "recurring" };
        let at = it.at.strftime("%FT%TZ").to_string();
        let names =
            [Some(it.rule.as_str()), Some(extent), it.user.as_deref(), it.job_name.as_deref()];
        let rest = [it.cluster.as_str(), &it.job_id, &it.author, &at, &it.reason].map(Some);
        table.add(&[&names[..], &rest[..]].concat(), &[]);
    }
    table
}
