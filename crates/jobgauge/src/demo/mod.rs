//! `jobgauge demo`

mod accounting;
mod local;
mod simulated;

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use jiff::{SignedDuration, Timestamp};
use jobgauge_analysis::{Override, Settings};
use jobgauge_client::Client;
use jobgauge_demo::{ADMIN, LOCAL_CLUSTER, PLAIN_USER, SIMULATED_CLUSTER};
use jobgauge_model::Seconds;
use jobgauge_monitor::Monitor;
use jobgauge_server::{Server, StartError};
use jobgauge_site::Config;
use jobgauge_store::{LinkUse, Principal, Role, Store, new_secret};

pub use local::WorkloadArgs;

const LINK_LIFETIME: SignedDuration = SignedDuration::from_hours(30 * 24);
const PASSWORD_LENGTH: usize = 12;

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(clap::Args)]
pub struct Args {
    /// The address and port to listen on [default: 127.0.0.1:8080, or a free port if that is taken]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,

    /// Keep the data in this new or empty folder [default: a temporary one, removed at exit]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<(), String> {
    crate::log::warnings_only();
    let shown = match &args.data {
        Some(folder) => require_empty(folder).and_then(|()| show(folder, args)),
        None => (tempfile::Builder::new().prefix("jobgauge-demo-").tempdir())
            .map_err(|error| format!("cannot make a temporary folder: {error}; give --data").into())
            .and_then(|folder| show(folder.path(), args)),
    };
    shown.map_err(|error| error.to_string())
}

/// Made-up jobs and an administrator's link must never get into a real site's data.
fn require_empty(folder: &Path) -> Outcome {
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        let folder = folder.display();
        return Err(format!("{folder} is not empty; give the demo a new folder").into());
    }
    Ok(())
}

fn show(folder: &Path, args: &Args) -> Outcome {
    let (monitor, server) = start(folder, address(args.listen.as_deref())?)?;
    let (catalogue, now) = (&monitor.store.catalogue, Timestamp::now());
    let person =
        |name: &str, role| Principal { name: name.into(), role, projects: vec![], host: None };
    let password: String =
        new_secret()?.chars().filter(char::is_ascii_alphanumeric).take(PASSWORD_LENGTH).collect();
    catalogue.add_account(&person(PLAIN_USER, Role::User), &password, now)?;
    let link =
        server.login_link(&person(ADMIN, Role::Admin), LinkUse::UntilExpiry, LINK_LIFETIME)?;
    let token =
        catalogue.create_token(&person("agent", Role::Node), "the demo's agent", None, now)?;
    let client = Client::new(&server.local_url(), &token, monitor.config.command_timeout)?;
    say(&welcome(&link, &server.url(), &password));

    let stop = server.stop();
    let to_the_end = |outcome: Outcome| {
        stop.set();
        outcome
    };
    thread::scope(|scope| {
        let simulated = scope.spawn(|| to_the_end(simulated::play(&monitor, &stop)));
        // The server stays until the agent has sent its last samples.
        let local = to_the_end(local::run(&monitor, client, &stop));
        let simulated = simulated.join().unwrap_or_else(|_| Err("the simulation failed".into()));
        server.wait()?;
        local.and(simulated)
    })
}

/// Tried before the folder is filled, which would keep the next attempt from using it.
fn address(listen: Option<&str>) -> Result<Option<String>, StartError> {
    match Server::try_address(listen) {
        Err(_) if listen.is_none() => Ok(Some("127.0.0.1:0".into())),
        tried => tried.map(|()| listen.map(String::from)),
    }
}

fn start(folder: &Path, listen: Option<String>) -> Outcome<(Arc<Monitor>, Server)> {
    let mut config = Config::default();
    config.server.listen = listen;
    accounting::add_to(&mut config)?;
    // The real jobs take seconds, so they are judged by their proportions.
    let mut settings = Settings::default();
    settings.rules.min_runtime = Some(Seconds::ZERO);
    let cluster = Some(LOCAL_CLUSTER.into());
    config.policy.overrides.push(Override { cluster, partition: None, settings });
    let monitor = Arc::new(Monitor::new(Store::open(folder)?, config));
    Ok((Arc::clone(&monitor), Server::start(monitor)?))
}

fn welcome(link: &str, url: &str, password: &str) -> String {
    let places = [
        (format!("jobs?cluster={LOCAL_CLUSTER}"), "real jobs, starting now on this machine"),
        (format!("clusters/{SIMULATED_CLUSTER}"), "a simulated cluster, its nodes and its queue"),
        ("jobs?name=cluster_frames".into(), "a leak that ran out of memory"),
        ("jobs?name=train_potential".into(), "one of four GPUs idle"),
        ("jobs?name=hurricane_1km".into(), "32 nodes, with a heat map and a roofline"),
    ];
    let lines = places.map(|(path, what)| format!("  {url}/{path:27} {what}\n")).concat();
    format!(
        "Open this link. It logs you in as {ADMIN}, an administrator:\n\n  {link}\n\n\
         Then look at:\n{lines}\n\
         For a plain user's view, log in as {PLAIN_USER} with the password {password}\n\
         Ctrl-C ends the demo.\n"
    )
}

/// The demo goes on if nobody reads any more.
fn say(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}
