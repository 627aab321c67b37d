//! Whether a server answers, and what it knows of its clusters.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use jobgauge_client::Client;
use jobgauge_model::encoded;
use jobgauge_site::follow::{ClusterList, ClusterStatus};

use super::{Checks, MOST_CLOCK_OFFSET_S, SET_CLOCKS, clock_offset};
use crate::remote::Token;

const TIMEOUT: Duration = Duration::from_secs(20);

/// Gives its clusters, if there is a token that may see them.
pub fn check(url: &str, token: &Token, checks: &mut Checks) -> Option<Vec<ClusterStatus>> {
    let remedy = "give a file that this user can read";
    let token = token.find().map_err(|error| checks.fail("server", error, remedy)).ok().flatten();
    let client = Client::new(url, token.as_deref().unwrap_or("none"), TIMEOUT);
    let reached = client.and_then(|client| Ok((client.get("/healthz", &[])?, client)));
    let remedy = "start `jobgauge serve` there with a --listen that this host can reach, or correct the address";
    let (reply, client) = reached.map_err(|error| checks.fail("server", error, remedy)).ok()?;
    checks.pass("server", format!("{url} answers"));
    let clock = reply.date.and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
    let offset = clock.map(|clock| clock.duration_since(Timestamp::now()).as_secs_f64());
    if let Some(offset) = offset.filter(|offset| offset.abs() > MOST_CLOCK_OFFSET_S) {
        checks.warn("clock", format!("the server's clock is {}", clock_offset(offset)), SET_CLOCKS);
    }
    token?;
    let remedy = "to check its clusters and agents too: jobgauge token create NAME --role support";
    clusters(&client).map_err(|error| checks.warn("server", error, remedy)).ok()
}

fn clusters(client: &Client) -> Result<Vec<ClusterStatus>, String> {
    let get = |path: &str| {
        ClusterList::parse(&client.get(path, &[]).map_err(|error| error.to_string())?.body)
    };
    let mut clusters = Vec::new();
    for cluster in get("/api/v1/clusters")? {
        clusters.extend(get(&format!("/api/v1/clusters/{}", encoded(&cluster.name)))?);
    }
    Ok(clusters)
}
