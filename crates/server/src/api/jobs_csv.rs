//! The job list as a CSV file, sent page by page so that any number of jobs fits in memory.

use std::io;

use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use jobgauge_model::Report;
use jobgauge_render::csv;
use jobgauge_store::{Listing, Sight};

use crate::download::csv_file;
use crate::query::ListQuery;
use crate::{App, Failure, Visitor};

const ROWS_AT_A_TIME: usize = 2000;

/// All the jobs of a list, as CSV
///
/// What `report --format csv` prints. There is no limit unless `limit` gives one.
#[utoipa::path(get, path = "/jobs.csv", tag = "jobs", operation_id = "download_jobs",
    params(ListQuery),
    responses((status = 200, description = "A row a run", body = String, content_type = "text/csv")))]
pub async fn download(
    State(app): State<App>,
    visitor: Visitor,
    RawQuery(query): RawQuery,
) -> Result<Response, Failure> {
    let ListQuery { mut listing, terms } =
        ListQuery::of_request(&query.unwrap_or_default(), &app.monitor)?;
    let is_limited = terms.get("limit").is_some();
    if !is_limited {
        listing.limit = ROWS_AT_A_TIME;
    }
    let first = Part { app, sight: visitor.principal.sight(), listing, has_header: true };
    // Before the answer begins, while a failure can still have its status.
    let (first, next) = first.write().await?;
    let rest = stream::try_unfold(next.filter(|_| !is_limited), |part| async {
        let Some(part) = part else { return Ok(None) };
        // This breaks the connection, so that half a file does not pass for a whole one.
        part.write().await.map(Some).map_err(|failure| io::Error::other(failure.message))
    });
    Ok(csv_file("jobs", Body::from_stream(stream::iter([Ok(first)]).chain(rest))))
}

struct Part {
    app: App,
    sight: Sight,
    listing: Listing,
    has_header: bool,
}

impl Part {
    /// Returns its text, and the part after it.
    async fn write(mut self) -> Result<(Vec<u8>, Option<Self>), Failure> {
        let app = self.app.clone();
        app.blocking(move |monitor| {
            let page = monitor.store.catalogue.list(&self.sight, &self.listing)?;
            let reports = (page.rows.iter()).map(|row| Report {
                evidence: &row.run.evidence,
                verdict: row.run.verdict.clone(),
            });
            let mut text = Vec::new();
            let write = if self.has_header { csv::write } else { csv::write_rows };
            write(&mut text, reports).map_err(Failure::internal)?;
            (self.listing.after, self.has_header) = (page.next, false);
            Ok((text, self.listing.after.is_some().then_some(self)))
        })
        .await
    }
}
