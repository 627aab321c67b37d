//! Who belongs to each project, and on whose word.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Response;
use jiff::Timestamp;
use jobgauge_model::Text;
use jobgauge_store::{Member, Role};

use super::{Admin, Arrival, Frame};
use crate::pages::Shell;
use crate::{App, Failure};

const MOST_NAMES_SHOWN: usize = 30;

#[derive(Template)]
#[template(path = "admin/projects.html")]
struct Page {
    shell: Shell,
    frame: Frame,
    rows: Vec<(Text, Team)>,
    more: usize,
    rosters: Vec<(Text, Timestamp)>,
}

#[derive(Default)]
struct Team {
    leads: Names,
    members: Names,
    sources: Names,
}

#[derive(Default)]
struct Names(BTreeSet<Text>);

pub(super) async fn show(
    State(app): State<App>,
    admin: Admin,
    Query(arrival): Query<Arrival>,
) -> Result<Response, Failure> {
    let page = admin.page(&app, Frame::of("Projects", arrival), |monitor, shell, frame| {
        let catalogue = &monitor.store.catalogue;
        let mut all = catalogue.memberships(None)?;
        for who in catalogue.accounts()?.into_iter().map(|account| account.principal) {
            let is_lead = who.role == Role::Lead;
            let member = |project| Member { name: who.name.clone(), project, is_lead };
            all.extend(who.projects.iter().cloned().map(|it| (member(it), "account".to_owned())));
        }
        let mut teams = BTreeMap::<Text, Team>::new();
        for (Member { name, project, is_lead }, source) in all {
            let team = teams.entry(project).or_default();
            let names = if is_lead { &mut team.leads } else { &mut team.members };
            names.0.insert(name);
            team.sources.0.insert(source.into());
        }
        let (rows, more) = frame.narrow(Vec::from_iter(teams), |(project, team)| {
            let names = team.leads.0.iter().chain(&team.members.0);
            names.fold(project.to_string(), |words, name| words + " " + name.as_str())
        });
        Ok(Page { shell, frame, rows, more, rosters: catalogue.rosters()? })
    });
    page.await
}

impl Names {
    fn brief(&self) -> String {
        let shown =
            Vec::from_iter(self.0.iter().take(MOST_NAMES_SHOWN).map(Text::as_str)).join(", ");
        match self.0.len().saturating_sub(MOST_NAMES_SHOWN) {
            0 => shown,
            more => format!("{shown} and {more} more"),
        }
    }
}
