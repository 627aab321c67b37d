//! `jobgauge serve`

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::SignedDuration;
use jobgauge_monitor::Monitor;
use jobgauge_prometheus::Prometheus;
use jobgauge_server::Server;
use jobgauge_site::Config;
use jobgauge_store::{LinkUse, Principal, Role};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::data_folder::Data;
use crate::doctor::folder::{MOVE_IT, network_file_system};
use crate::following::Following;
use crate::log::Log;
use crate::options::Site;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: Data,

    /// The address and port to listen on; port 0 takes a free one [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,

    /// The sub-path under which a reverse proxy shows it [default: the path of server.url]
    #[arg(long, value_name = "PATH")]
    base_path: Option<String>,

    /// Serve HTTPS with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,

    /// The certificate's private key, in a PEM file
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,

    #[command(flatten)]
    following: Following,

    #[command(flatten)]
    site: Site,

    #[command(flatten)]
    log: Log,
}

pub fn main(args: &Args) -> Result<(), String> {
    args.log.start();
    allow_many_connections();
    let monitor = Arc::new(args.data.open(args.config()?)?);
    if let Some(kind) = network_file_system(&monitor.store.folder) {
        tracing::warn!("the data folder is on {kind}, where it can be damaged; {MOVE_IT}");
    }
    let followers = args.following.followers(&monitor.config);
    let server = Server::start_following(Arc::clone(&monitor), followers)
        .map_err(|error| error.to_string())?;
    let (address, data) = (server.address(), monitor.store.folder.display().to_string());
    tracing::info!(%address, data, version = env!("CARGO_PKG_VERSION"), "listening");
    let config = &monitor.config.server;
    if !address.ip().is_loopback() && config.tls_cert.is_none() {
        tracing::warn!("passwords and tokens sent to this address cross the network unencrypted");
    }
    // A full disk must not keep the server from starting and saying so.
    let advice = how_to_log_in(&server, &monitor)
        .unwrap_or_else(|error| format!("Cannot make a login link: {error}"));
    let _ = writeln!(io::stdout(), "Listening on {}\n{advice}", server.local_url());
    server.wait().map_err(|error| error.to_string())
}

impl Args {
    fn config(&self) -> Result<Config, String> {
        let mut config = self.site.config()?;
        let server = &mut config.server;
        server.listen = self.listen.clone().or(server.listen.take());
        server.base_path = self.base_path.clone().or(server.base_path.take());
        server.tls_cert = self.tls_cert.clone().or(server.tls_cert.take());
        server.tls_key = self.tls_key.clone().or(server.tls_key.take());
        if config.prometheus.is_set() {
            Prometheus::new(&config.prometheus).map_err(|error| error.to_string())?;
        }
        Ok(config)
    }
}

fn how_to_log_in(server: &Server, monitor: &Monitor) -> jobgauge_store::Result<String> {
    if monitor.store.catalogue.has_accounts()? {
        return Ok(format!("Log in at {}/login", server.url()));
    }
    let admin = Principal { name: "admin".into(), role: Role::Admin, projects: vec![], host: None };
    let link = server.login_link(&admin, LinkUse::Once, SignedDuration::from_hours(1))?;
    Ok(format!(
        "\nThere is no account yet. This link logs in as administrator, once and within an hour:\n  \
         {link}\nOr add an account:\n  jobgauge user add NAME --role admin --data {:?}",
        monitor.store.folder
    ))
}

/// Each agent holds a connection, and the usual soft limit is 1,024 open files.
fn allow_many_connections() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(1 << 16);
    let current = current.map(|current| current.max(wanted));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}
