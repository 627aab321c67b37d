//! Takes in samples, from collectors as line protocol and from agents in their own format.

use axum::extract::{Query, Request, State};
use jiff::Timestamp;
use jobgauge_model::Delivery;
use jobgauge_recording::line_protocol::{self, Defaults, Precision};
use jobgauge_recording::wire;
use jobgauge_store::Principal;
use serde::Deserialize;
use utoipa::IntoParams;

use super::body::{Packed, refuse};
use crate::{App, Failure, Visitor};

/// About 700,000 lines of a collector's.
const MOST_BODY_BYTES: usize = 64 << 20;
/// So many are read in a fraction of a millisecond, which is not worth a change of thread.
const QUICK_LINE_BYTES: usize = 128 << 10;

/// Others, such as InfluxDB's `db` and `bucket`, are passed over.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct LineOptions {
    /// For the lines that have no `cluster` tag.
    cluster: Option<String>,
    /// `s`, `ms`, `us` or `ns`. Without it, each timestamp's magnitude tells.
    precision: Option<String>,
}

/// Write samples in InfluxDB's line protocol
///
/// For the roles node and admin. New clusters, hosts and metrics need no set-up, and sending a
/// body again is harmless. The body may be gzipped.
#[utoipa::path(post, path = "/api/write", tag = "samples", params(LineOptions),
    request_body(content = Option<String>, content_type = "text/plain",
        example = "mem_used,hostname=n001,type=node,unit=GB value=42.5 1750000020"),
    responses(
        (status = 200, description = "They are on disk"),
        (status = 400, description = "A line is malformed, and none was stored"),
        (status = 413, description = "The body is over 64 MiB, packed or unpacked"),
        (status = 503, description = "The storage fails; send it again later")))]
pub async fn lines(
    State(app): State<App>,
    visitor: Visitor,
    Query(options): Query<LineOptions>,
    request: Request,
) -> Result<(), Failure> {
    take_in(app, visitor.principal, request, QUICK_LINE_BYTES, move |body, now| {
        let unknown = || Failure::bad_request("parameter precision: it is not s, ms, us or ns");
        let precision = options.precision.filter(|id| !id.is_empty());
        let precision = precision.map(|id| Precision::from_id(&id).ok_or_else(unknown));
        let defaults = Defaults {
            cluster: options.cluster.as_deref().unwrap_or_default(),
            precision: precision.transpose()?,
            now: now.as_millisecond(),
        };
        line_protocol::parse(body, defaults)
            .map_err(|error| Failure::bad_request(error.to_string()))
    })
    .await
}

/// Write what an agent has measured
///
/// For `jobgauge agent`: one versioned delivery a line. It answers as `/api/write` does.
#[utoipa::path(post, path = "/api/v1/samples", tag = "samples",
    request_body(content = Option<String>, content_type = "application/x-ndjson"),
    responses((status = 200, description = "They are on disk")))]
pub async fn deliveries(
    State(app): State<App>,
    visitor: Visitor,
    request: Request,
) -> Result<(), Failure> {
    // Its ranges can make a small body slow to read.
    take_in(app, visitor.principal, request, 0, |body, _| {
        wire::decode(body).map_err(|error| Failure::bad_request(error.to_string()))
    })
    .await
}

async fn take_in(
    app: App,
    sender: Principal,
    request: Request,
    quick_bytes: usize,
    parse: impl FnOnce(&[u8], Timestamp) -> Result<Vec<Delivery>, Failure> + Send + 'static,
) -> Result<(), Failure> {
    if !sender.may_write_samples(sender.host.as_deref().unwrap_or_default()) {
        let failure = Failure::forbidden("samples are written by the roles node and admin");
        return Err(refuse(request.into_body(), failure).await);
    }
    let body = Packed::read(request, MOST_BODY_BYTES).await?;
    let is_quick = body.is_plain_and_within(quick_bytes);
    let read = move || {
        let deliveries = parse(&body.unpack()?, Timestamp::now())?;
        deliveries.iter().try_for_each(|delivery| check_hosts(&sender, delivery))?;
        Ok((deliveries, body.into_claim()))
    };
    let (deliveries, claim) = if is_quick { read() } else { app.blocking(|_| read()).await }?;
    app.intake.store(deliveries, claim).await
}

fn check_hosts(sender: &Principal, delivery: &Delivery) -> Result<(), Failure> {
    let frames = delivery.frames.iter().map(|frame| &frame.host);
    let nodes = delivery.nodes.iter().map(|node| &node.host);
    for host in frames.chain(nodes).chain(delivery.jobs.iter().map(|job| &job.host)) {
        // That would be the figures of a whole cluster, which the server works out itself.
        if host.is_empty() {
            return Err(Failure::bad_request("a frame or snapshot names no host"));
        }
        if !sender.may_write_samples(host) {
            let own = sender.host.as_deref().unwrap_or_default();
            let cause = format!("this token writes for the host {own} alone, not for {host:.255}");
            return Err(Failure::forbidden(cause));
        }
    }
    Ok(())
}
