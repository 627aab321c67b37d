//! Samples a node and each job on it, and delivers the samples to a server.

mod census;
mod job;
mod login;
mod moment;
mod node;
mod once;
mod problems;
mod readings;
mod scrape;
mod sender;
mod spool;
mod stop;
mod survey;
mod surveyor;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod ticks;
mod top;
mod values;
mod watchdog;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jobgauge_client::Client;
use jobgauge_model::{Bytes, Delivery, Seconds, Text};
use tracing::info;

pub use self::login::LoginPolicy;
pub use self::once::sample_once;
use self::scrape::Endpoint;
use self::sender::Sender;
use self::spool::Spool;
pub use self::stop::Stop;
use self::surveyor::Surveyor;
use self::ticks::{Ticks, wall_clock};
use crate::footprint::{let_go_of_code, share_one_heap};

pub struct Settings {
    /// Empty leaves it to the server.
    pub cluster: Text,
    /// `None` is the node's own name.
    pub host: Option<Text>,
    /// The folder that holds `proc` and `sys`.
    pub root: PathBuf,
    pub interval: Duration,
    /// `None` keeps unsent samples in memory.
    pub spool: Option<PathBuf>,
    pub spool_limit: Bytes,
    pub claims: Claims,
    /// The address and port at which Prometheus may scrape it.
    pub listen: Option<String>,
    /// Only for a login node.
    pub login: Option<LoginPolicy>,
}

/// Jobs that no scheduler started: each process id, with all that descends from it, is that job.
/// Take an id out when its process has been reaped.
pub type Claims = Arc<Mutex<HashMap<u32, Text>>>;

#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    #[error("another agent is using the spool {}; stop it, or give this one its own --spool", .0.display())]
    SpoolInUse(PathBuf),
    #[error("cannot listen on {0}: {1}")]
    Listen(String, io::Error),
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
    #[error("{} cannot be sampled", .0.display())]
    Unreadable(PathBuf),
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cluster: Text::default(),
            host: None,
            root: "/".into(),
            interval: Duration::from_secs(15),
            spool: None,
            spool_limit: Bytes::MIB.times(256_u32),
            claims: Claims::default(),
            listen: None,
            login: None,
        }
    }
}

/// Returns once `stop` is set and what was sampled has been sent or spooled.
pub fn watch(settings: Settings, client: Option<Client>, stop: &Stop) -> Result<(), WatchError> {
    share_one_heap();
    let endpoint = settings.listen.as_ref().map(|address| {
        let started = Endpoint::start(address, settings.interval);
        started.map_err(|cause| WatchError::Listen(address.clone(), cause))
    });
    let sender = client.map(|client| {
        let spool = Spool::open(settings.spool.as_deref(), settings.spool_limit)?;
        Sender::start(client, spool, stop).map_err(WatchError::Thread)
    });
    let (endpoint, sender) = (endpoint.transpose()?, sender.transpose()?);
    let deliver = |delivery: &Delivery| {
        endpoint.iter().for_each(|endpoint| endpoint.show(delivery));
        sender.iter().for_each(|sender| sender.send(delivery));
    };
    let mut surveyor = Surveyor::new(&settings, stop);
    let mut ticks = Ticks::every(settings.interval);

    // There are no rates yet, but the server learns of the node, and we of a wrong token.
    if let Some(mut first) = surveyor.sample(wall_clock(), None) {
        let host = first.nodes.first().map_or("", |node| node.host.as_str());
        let every = Seconds(settings.interval.as_secs_f64());
        info!(%host, %every, jobs = first.jobs.len(), "sampling");
        first.frames.clear();
        deliver(&first);
    }
    stop.wait(surveyor.shortest_span());
    let started = std::sync::Once::new();
    loop {
        let left = ticks.left(wall_clock());
        let pause = surveyor.pause_before_glance().filter(|pause| pause.mul_f32(1.5) < left);
        if stop.wait(pause.unwrap_or(left)) {
            break;
        }
        if pause.is_some() {
            surveyor.glance(wall_clock());
        } else if let Some(at) = ticks.strike(wall_clock())
            && let Some(delivery) =
                surveyor.sample(at, sender.as_ref().and_then(Sender::clock_offset))
        {
            // By now the first delivery has made the connection.
            started.call_once(let_go_of_code);
            deliver(&delivery);
            tracing::debug!("handed over");
        }
    }
    if let Some(sender) = sender {
        sender.finish();
    }
    Ok(())
}
