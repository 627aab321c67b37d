//! `jobgauge push`

use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use jobgauge_client::{Client, ClientError};
use jobgauge_model::{Text, Update};
use jobgauge_site::FollowConfig;
use jobgauge_site::follow::{ClusterList, SentRoster, Sink, follow, wire};

use crate::following::Following;
use crate::log::Log;
use crate::options::Site;
use crate::remote::Token;

/// The server answers once a day's jobs are on its disk.
const TIMEOUT: Duration = Duration::from_secs(300);
const CLUSTERS: &str = "/api/v1/clusters";

#[derive(clap::Args)]
pub struct Args {
    /// The server's address [default: server.url in the configuration]
    #[arg(long, value_name = "URL", env = "JOBGAUGE_SERVER")]
    server: Option<String>,

    #[command(flatten)]
    token: Token,

    /// The cluster's name on the server [default: what its scheduler calls it]
    #[arg(long, value_name = "NAME", value_parser = FollowConfig::checked_cluster)]
    cluster: Option<Text>,

    #[command(flatten)]
    following: Following,

    #[command(flatten)]
    site: Site,

    #[command(flatten)]
    log: Log,
}

/// Runs until a signal ends it. It keeps nothing, so that loses nothing.
pub fn main(args: &Args) -> Result<(), String> {
    args.log.start();
    let config = args.site.config()?;
    let url = args.server.as_ref().or(config.server.url.as_ref());
    let url = url.ok_or("no server: give --server URL, or set server.url in the configuration")?;
    let server = Remote(args.token.client(url, TIMEOUT)?);
    let mut followers = args.following.followers(&config);
    followers.retain_mut(|follower| follower.is_installed() && follower.is_set_up());
    match (&mut followers[..], &args.cluster) {
        ([], _) => return Err(NO_SCHEDULER.into()),
        ([only], Some(name)) => only.cluster = Some(name.clone()),
        (_, Some(_)) => return Err("--cluster names one cluster, and there are several; give --scheduler, or name each in its [[follow]] table".into()),
        (_, None) => {}
    }
    // A server that is down may come back, but a wrong token stays wrong.
    if let Err(error @ ClientError::Refused { status: 401 | 403, .. }) = server.0.get(CLUSTERS, &[])
    {
        return Err(format!(
            "{error}\nMake a token there with: jobgauge token create NAME --role scheduler"
        ));
    }
    tracing::info!(server = url, "pushing");
    thread::scope(|scope| {
        for follower in &mut followers {
            scope.spawn(|| {
                follow(follower, &server, |pause| {
                    thread::sleep(pause);
                    false
                });
            });
        }
    });
    Ok(())
}

const NO_SCHEDULER: &str = "found no scheduler; run this on its host, and put its commands on PATH or into a [[follow]] table's env";

struct Remote(Client);

impl Sink for Remote {
    fn cursor(&self, cluster: &str) -> Result<Option<Timestamp>, String> {
        let reply = self.0.get(CLUSTERS, &[]).map_err(|error| error.to_string())?;
        let clusters = ClusterList::parse(&reply.body)?;
        Ok(clusters.iter().find(|known| known.name == cluster).and_then(|known| known.cursor))
    }

    fn enrol(&self, roster: SentRoster) -> Result<(), String> {
        let body = serde_json::to_vec(&roster).map_err(|error| error.to_string())?;
        self.0.post("/api/v1/rosters", &body).map(drop).map_err(|error| error.to_string())
    }

    fn record(&self, update: &Update) -> Result<(), String> {
        for body in wire::encode(update).map_err(|error| error.to_string())? {
            self.0.post("/api/v1/updates", &body).map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}
