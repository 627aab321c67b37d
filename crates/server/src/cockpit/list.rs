//! The job list in ClusterCockpit's form, from which its adapter learns what it has sent.

use axum::Json;
use axum::extract::{Query, State};
use jiff::Timestamp;
use jobgauge_clustercockpit::listed;
use jobgauge_model::State as JobState;
use jobgauge_store::{Criteria, Listing, Run};
use serde_json::{Value, json};

use crate::{App, Failure, Visitor};

const USUAL_PAGE: usize = 25;
/// Pages are counted from the newest job, so all those before one are read for it.
const MOST_READ: usize = 200_000;
const BATCH: usize = 1000;

struct Wanted {
    criteria: Criteria,
    /// In Unix seconds, both included.
    started: (i64, i64),
    page: usize,
    items: usize,
}

/// List jobs, as in ClusterCockpit
///
/// The newest first. A job that still runs is listed only if `start_job` has announced it.
#[utoipa::path(get, path = "/api/jobs", tag = "clustercockpit", operation_id = "list_as_clustercockpit",
    params(
        ("state" = Option<String>, Query, description = "Such as `running`; it may be repeated"),
        ("cluster" = Option<String>, Query),
        ("project" = Option<String>, Query),
        ("start-time" = Option<String>, Query, description = "`from-to`, in Unix seconds"),
        ("page" = Option<u32>, Query, description = "From 1"),
        ("items-per-page" = Option<u32>, Query, description = "25 by default")),
    responses((status = 200, description = "`jobs`, `items` and `page`", body = Object)))]
pub async fn jobs(
    State(app): State<App>,
    visitor: Visitor,
    Query(terms): Query<Vec<(String, String)>>,
) -> Result<Json<Value>, Failure> {
    let Wanted { criteria, started, page, items } = Wanted::of(&terms)?;
    app.blocking(move |monitor| {
        let (sight, wanted) = (visitor.principal.sight(), page.saturating_mul(items));
        let mut listing = Listing { criteria, limit: wanted.min(BATCH), ..Listing::default() };
        let (mut jobs, mut found, mut read) = (Vec::new(), 0, 0);
        loop {
            let batch = monitor.store.catalogue.list(&sight, &listing)?;
            read += batch.rows.len();
            for Run { evidence, .. } in batch.rows.into_iter().map(|row| row.run) {
                let job = &evidence.job;
                let is_within =
                    |start: Timestamp| (started.0..=started.1).contains(&start.as_second());
                // The adapter ends if Slurm does not know one, and sends no start for one that is here.
                if !job.start.is_some_and(is_within)
                    || job.state.is_active() && monitor.placement(job)?.is_none()
                {
                    continue;
                }
                found += 1;
                if found > wanted - items && found <= wanted {
                    let kind = evidence.node.as_ref().and_then(|node| node.name.as_deref());
                    jobs.push(listed(job, kind.unwrap_or_default()));
                }
            }
            listing.after = batch.next;
            if found >= wanted || listing.after.is_none() {
                return Ok(Json(json!({ "jobs": jobs, "items": items, "page": page })));
            }
            if read >= MOST_READ {
                let cause = format!("this list ends after {MOST_READ} jobs; use /api/v1/jobs");
                return Err(Failure::bad_request(cause));
            }
        }
    })
    .await
}

impl Wanted {
    fn of(terms: &[(String, String)]) -> Result<Self, Failure> {
        let criteria = Criteria { includes_short: true, ..Criteria::default() };
        let mut wanted = Self { criteria, started: (0, i64::MAX), page: 1, items: USUAL_PAGE };
        for (name, value) in terms {
            let refusal = || {
                Failure::bad_request(format!(
                    "parameter {name:.40}: it is unknown, or its value is"
                ))
            };
            wanted.take(name, value).ok_or_else(refusal)?;
        }
        Ok(wanted)
    }

    fn take(&mut self, name: &str, value: &str) -> Option<()> {
        let count = || value.parse::<u32>().ok().filter(|count| *count > 0).map(|it| it as usize);
        let criteria = &mut self.criteria;
        match name {
            "state" => {
                let state = JobState::from_id(&value.replace('_', "-"))?;
                criteria.states.extend((!criteria.states.contains(&state)).then_some(state));
            }
            "cluster" => criteria.clusters = vec![value.into()],
            "project" => criteria.projects = vec![value.into()],
            "start-time" => {
                let (from, to) = value.split_once('-')?;
                self.started = (from.parse().ok()?, to.parse().ok()?);
                criteria.since = Timestamp::from_second(self.started.0).ok();
                criteria.until = Timestamp::from_second(self.started.1.saturating_add(1)).ok();
            }
            "page" => self.page = count()?,
            "items-per-page" => self.items = count()?,
            "with-metadata" => {}
            _ => return None,
        }
        Some(())
    }
}
