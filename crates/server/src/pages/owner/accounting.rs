//! The service units, energy and grants of a user or a project.

use askama::Template;
use jiff::Timestamp;
use jobgauge_ledger::{By, Period, Question, Statement};
use jobgauge_monitor::Monitor;
use jobgauge_render::html::UsageView;
use jobgauge_store::Principal;

use super::subject::{Owner, Subject};
use crate::Failure;
use crate::pages::links::{Links, encoded};
use crate::query::listed;

#[derive(Template)]
#[template(path = "owner/accounting.html")]
pub struct AccountingSection {
    /// By a project's users or a user's projects, and with the balances.
    statement: Statement,
    by_class: Statement,
    zone: String,
    csv: String,
}

impl AccountingSection {
    pub fn read(
        monitor: &Monitor,
        principal: &Principal,
        subject: &Subject,
        links: &Links,
    ) -> Result<Self, Failure> {
        let Subject { owner, name, sight, slice, span: days, .. } = subject;
        let (catalogue, zone, now) =
            (&monitor.store.catalogue, &monitor.config.zone, Timestamp::now());
        let question = |by: &[By], period| Question {
            by: by.into(),
            period,
            users: Vec::from_iter(slice.user.clone()),
            projects: Vec::from_iter(slice.project.clone()),
            clusters: Vec::from_iter(slice.cluster.clone()),
        };
        let part = if *owner == Owner::User { By::Project } else { By::User };
        let mut statement = catalogue.statement(sight, &question(&[part], *days), now)?;
        // What is left now is of interest whichever days are shown.
        let onwards = Period { since: days.since.min(Some(now)), until: None };
        statement.balances = catalogue.balances_for(principal, &question(&[], onwards), now)?;
        statement.quotas = crate::quotas::of(monitor, principal, &question(&[], onwards))?;

        let mut csv = format!(
            "{}/api/v1/usage?format=csv&{}={}",
            links.base,
            owner.noun(),
            encoded(&listed(name))
        );
        csv += &format!("&by={},cluster,class", part.id());
        let bounds = [("since", days.since), ("until", days.until)];
        csv.extend(bounds.into_iter().filter_map(|(key, at)| Some(format!("&{key}={}", at?))));
        csv.extend(slice.cluster.iter().map(|cluster| format!("&cluster={}", encoded(cluster))));
        Ok(Self {
            statement,
            by_class: catalogue.statement(
                sight,
                &question(&[By::Cluster, By::Class], *days),
                now,
            )?,
            zone: zone.iana_name().unwrap_or("the server's time").into(),
            csv,
        })
    }

    fn view(&self) -> UsageView<'_> {
        UsageView::new(&self.statement).with(&self.by_class)
    }
}
