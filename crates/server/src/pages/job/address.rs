//! The address of a job's page.

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use jobgauge_model::Job;
use jobgauge_monitor::Monitor;
use jobgauge_store::{Principal, Run};

use crate::pages::links::Links;
use crate::pages::view::View;
use crate::runs::end_of_key;
use crate::{App, Failure};

/// The run that a URL names, and the view of it.
pub struct Address {
    pub cluster: String,
    pub id: String,
    /// `None` for the latest run.
    pub end_of_key: Option<String>,
    pub view: View,
}

impl Address {
    /// The run, and the other runs with its id.
    pub fn find(
        &self,
        monitor: &Monitor,
        principal: &Principal,
    ) -> Result<Option<(Run, Vec<Run>)>, Failure> {
        let mut runs =
            monitor.store.catalogue.runs_of(&principal.sight(), &self.cluster, &self.id)?;
        let ending = self.end_of_key.as_deref().unwrap_or_default();
        let position = runs.iter().position(|run| run.record.key().ends_with(ending));
        Ok(position.map(|position| (runs.remove(position), runs)))
    }

    /// For this very run, even if the job is requeued meanwhile.
    pub fn action(&self, links: &Links, job: &Job, name: &str) -> String {
        let mut view = self.view.clone();
        view.value = job.start.map(|start| start.as_second().to_string()).or(view.value);
        format!("{}/{name}{view}", self.path(links))
    }

    pub fn path(&self, links: &Links) -> String {
        links.latest_run(&self.cluster, &self.id)
    }
}

impl FromRequestParts<App> for Address {
    type Rejection = Failure;

    async fn from_request_parts(head: &mut Parts, app: &App) -> Result<Self, Failure> {
        let path = Path::<(String, String)>::from_request_parts(head, app).await;
        let Path((cluster, id)) = path.map_err(|fault| Failure::bad_request(fault.body_text()))?;
        let view = View::parse(head.uri.query(), "start")?;
        let end_of_key = view.value.as_deref().map(end_of_key).transpose()?;
        Ok(Self { cluster, id, end_of_key, view })
    }
}
