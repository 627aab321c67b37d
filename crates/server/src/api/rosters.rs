//! Takes in what `jobgauge push` has learnt of a cluster's people.

use axum::extract::{Request, State};
use jobgauge_site::FollowConfig;
use jobgauge_site::follow::SentRoster;

use super::body::Packed;
use crate::{App, Failure, Visitor, people};

/// About three million memberships.
const MOST_BODY_BYTES: usize = 64 << 20;

/// Write a cluster's users and projects
///
/// With the role scheduler or admin. It replaces what the cluster said before. The body may be
/// gzipped. Where `is_open` is true, all but those named may submit jobs.
#[utoipa::path(post, path = "/api/v1/rosters", tag = "clusters",
    request_body(content_type = "application/json", content = Object,
        example = json!({"version": 1, "cluster": "alpha", "roster": {
            "submitters": {"is_open": false, "names": ["ann"]},
            "projects": {"chem": {"members": ["ann"], "leads": []}}}})),
    responses(
        (status = 200, description = "It is on disk"),
        (status = 400, description = "The body is malformed, and nothing was stored"),
        (status = 413, description = "The body is over 64 MiB, packed or unpacked")))]
pub async fn write(
    State(app): State<App>,
    visitor: Visitor,
    request: Request,
) -> Result<(), Failure> {
    let sender = &visitor.principal;
    let body = Packed::read_from_scheduler(sender, "rosters", request, MOST_BODY_BYTES).await?;
    app.blocking(move |monitor| {
        let sent: SentRoster = serde_json::from_slice(&body.unpack()?)
            .map_err(|error| Failure::bad_request(format!("the body is no roster: {error}")))?;
        if sent.version != SentRoster::VERSION {
            let (found, known) = (sent.version, SentRoster::VERSION);
            let cause = format!("version: it is {found}, and this server reads {known}");
            return Err(Failure::bad_request(cause));
        }
        FollowConfig::checked_cluster(&sent.cluster).map_err(Failure::bad_request)?;
        Ok(people::enrol(monitor, sent)?)
    })
    .await
}
