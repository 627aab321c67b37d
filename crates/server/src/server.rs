//! Starts the server, and ends it in good order.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum_server::Handle;
use jiff::{SignedDuration, Timestamp};
use jobgauge_monitor::Monitor;
use jobgauge_monitor::desk::{Desk, Reach};
use jobgauge_site::ServerConfig;
use jobgauge_site::follow::Follower;
use jobgauge_store::{LinkUse, Part, Principal, lock_folder};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinHandle;

use crate::auth::Sources;
use crate::background::Background;
use crate::duty::Duty;
use crate::limits::Door;
use crate::listening::{bind, serve, tls};
use crate::place::Place;
use crate::router::router;
use crate::{App, Stop};

const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";
/// What requests, and then the background threads, get to finish.
const GRACE: Duration = Duration::from_secs(3);

/// A running server. All its settings come from the monitor's configuration.
pub struct Server {
    app: App,
    address: SocketAddr,
    stop: Stop,
    handle: Handle<SocketAddr>,
    serving: JoinHandle<io::Result<()>>,
    background: Background,
    runtime: Runtime,
    _sole_use: (File, Option<Duty>),
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{0}")]
    Config(String),
    #[error("another jobgauge is serving {} already; stop it, or give another --data", .0.display())]
    Taken(PathBuf),
    #[error("cannot listen on {address}: {cause}; give another --listen, like {DEFAULT_ADDRESS}")]
    Listen { address: String, cause: io::Error },
    #[error("cannot use {} and {} for TLS: {cause}", .cert.display(), .key.display())]
    Tls { cert: PathBuf, key: PathBuf, cause: io::Error },
    #[error("cannot start: {0}")]
    System(#[from] io::Error),
}

impl Server {
    /// Returns once it answers. From here on, SIGTERM and SIGINT set [`Server::stop`].
    pub fn start(monitor: Arc<Monitor>) -> Result<Self, StartError> {
        Self::start_following(monitor, Vec::new())
    }

    /// As [`Server::start`], for a server that asks these schedulers itself.
    pub fn start_following(
        monitor: Arc<Monitor>,
        followers: Vec<Follower>,
    ) -> Result<Self, StartError> {
        let config = &monitor.config.server;
        let place = Place::new(config).map_err(StartError::Config)?;
        let folder = &monitor.store.folder;
        let locked = lock_folder(folder).map_err(io::Error::other)?;
        let locked = locked.ok_or_else(|| StartError::Taken(folder.clone()))?;
        let sources = Sources::new(&monitor.config.login)
            .map_err(|fault| StartError::Config(fault.to_string()))?;
        let runtime = Runtime::new()?;
        let tls = runtime.block_on(tls(config))?;
        let listener =
            runtime.block_on(bind(config.listen.as_deref().unwrap_or(DEFAULT_ADDRESS)))?;
        let address = listener.local_addr()?;
        let (stop, handle) = (Stop::default(), Handle::new());
        runtime.block_on(async { stop_on_signals(&stop) })?;
        let _sole_use = (locked, be_alone_if_need_be(&monitor, &stop)?);
        let (url, reaches) =
            (url(&place, address, config), followers.iter().map(Reach::of).collect());
        let desk = Desk::open(Arc::clone(&monitor), Some(&url), reaches);
        let desk = Arc::new(desk.map_err(|error| StartError::Config(error.to_string()))?);
        if let Err(error) = desk.begin(Timestamp::now()) {
            tracing::error!(cause = error.to_string(), "cannot prepare the outbox");
        }
        // A full disk must not keep the server from starting and saying so.
        if let Err(error) = crate::people::apply_config(&monitor) {
            tracing::error!(cause = error.to_string(), "cannot apply [login] to the accounts");
        }
        crate::following::start(followers, &monitor, &stop)?;
        let background = Background::start(&monitor, &desk, &stop)?;
        if let Some(directory) = &sources.directory {
            background.follow_directory(&monitor, Arc::clone(&directory.inner))?;
        }
        let app = runtime.block_on(async { App::new(monitor, place, desk, sources) });
        crate::cockpit::nats::start(&app, &runtime).map_err(StartError::Config)?;
        let door = Door::new(&app.monitor.config.server.trusted_proxies);
        let serving = runtime.spawn(serve(listener, door, tls, router(&app), handle.clone()));
        Ok(Self { app, address, stop, handle, serving, background, runtime, _sole_use })
    }

    /// Whether it could listen there, or at its default address.
    pub fn try_address(listen: Option<&str>) -> Result<(), StartError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        runtime.block_on(bind(listen.unwrap_or(DEFAULT_ADDRESS))).map(drop)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where this machine reaches it, with no slash at the end.
    pub fn local_url(&self) -> String {
        local_url(&self.app.place, self.address, &self.app.monitor.config.server)
    }

    /// Where users reach it.
    pub fn url(&self) -> String {
        url(&self.app.place, self.address, &self.app.monitor.config.server)
    }

    /// A URL that logs in as somebody, who needs no account.
    pub fn login_link(
        &self,
        who: &Principal,
        link_use: LinkUse,
        lifetime: SignedDuration,
    ) -> jobgauge_store::Result<String> {
        let catalogue = &self.app.monitor.store.catalogue;
        let code = catalogue.create_login_link(who, link_use, Timestamp::now() + lifetime)?;
        Ok(format!("{}/login?code={code}", self.url()))
    }

    /// For other threads to end with the server, or to end it.
    pub fn stop(&self) -> Stop {
        self.stop.clone()
    }

    /// Serves until it is stopped, and then lets the requests under way finish.
    pub fn wait(self) -> io::Result<()> {
        while !self.stop.sleep(Duration::from_secs(1)) && !self.serving.is_finished() {}
        tracing::info!("stopping");
        self.handle.graceful_shutdown(Some(GRACE));
        let served = self.runtime.block_on(self.serving);
        self.background.finish(GRACE);
        self.runtime.shutdown_timeout(Duration::from_secs(1));
        served?
    }
}

fn url(place: &Place, address: SocketAddr, config: &ServerConfig) -> String {
    let public = place.origin.as_ref().map(|origin| origin.clone() + &place.base);
    public.unwrap_or_else(|| local_url(place, address, config))
}

fn local_url(place: &Place, mut address: SocketAddr, config: &ServerConfig) -> String {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    let has_tls = config.tls_cert.is_some();
    format!("{}://{address}{}", if has_tls { "https" } else { "http" }, place.base)
}

/// With a catalogue that others can reach but samples or archives that they cannot, a second server
/// would see half of the site.
fn be_alone_if_need_be(monitor: &Monitor, stop: &Stop) -> Result<Option<Duty>, StartError> {
    let in_folder = Part::ALL.into_iter().find(|part| monitor.store.engine_of(*part).is_none());
    let Some(part) = in_folder.map(Part::id) else { return Ok(None) };
    let duty = Duty::claim(monitor, "serving from a data folder")?;
    if duty.is_free(stop) {
        return Ok(Some(duty));
    }
    Err(StartError::Config(format!(
        "another server uses this catalogue; several can only if storage.{part} is set too"
    )))
}

fn stop_on_signals(stop: &Stop) -> io::Result<()> {
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.set();
        });
    }
    Ok(())
}
