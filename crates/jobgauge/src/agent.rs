//! `jobgauge agent`: samples this node and its jobs for a server.

use std::path::PathBuf;
use std::time::Duration;

use jobgauge_agent::{LoginPolicy, Settings, Stop};
use jobgauge_model::{Bytes, Seconds, Text, short_host};

use crate::console::print_line;
use crate::folders;
use crate::host::is_root;
use crate::log::Log;
use crate::remote::Token;

/// A server that is this slow is tried again, which is harmless.
const TIMEOUT: Duration = Duration::from_secs(30);
const SMALLEST_SPOOL: Bytes = Bytes(16 << 10);

#[derive(clap::Args)]
pub struct Args {
    /// The server's address, such as https://gauge.example.org
    #[arg(long, value_name = "URL", env = "JOBGAUGE_SERVER", required_unless_present_any = ["once", "listen"])]
    server: Option<String>,

    /// Let Prometheus scrape /metrics at this address and port, such as :9307
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,

    #[command(flatten)]
    token: Token,

    /// The cluster that this node is in [default: the one whose scheduler lists it]
    #[arg(long, value_name = "NAME", value_parser = name)]
    cluster: Option<Text>,

    /// This node's name, as the scheduler has it [default: its host name]
    #[arg(long, value_name = "NAME", value_parser = name)]
    host: Option<Text>,

    /// Time between samples, from 100ms to 1h
    #[arg(long, value_name = "DURATION", value_parser = interval, default_value = "15s")]
    interval: Duration,

    /// Where samples wait until the server has them [default: /var/spool/jobgauge/HOST for root, or
    /// else ~/.local/state/jobgauge/spool/HOST]
    #[arg(long, value_name = "DIR")]
    spool: Option<PathBuf>,

    /// Beyond this, the oldest samples in the spool are dropped
    #[arg(long, value_name = "SIZE", value_parser = spool_limit, default_value = "256M")]
    spool_limit: Bytes,

    /// Read the proc and sys that are in this folder
    #[arg(long, value_name = "DIR", default_value = "/")]
    root: PathBuf,

    /// Print one sample as JSON, and send nothing
    #[arg(long)]
    once: bool,

    #[command(flatten)]
    log: Log,

    #[command(flatten)]
    login: Login,
}

#[derive(clap::Args)]
#[command(next_help_heading = "On a login node")]
struct Login {
    /// Report each process that has used more CPU time than this, such as 15m; none is ever ended
    #[arg(long, value_name = "DURATION", value_parser = cpu_limit)]
    login_cpu_limit: Option<Seconds>,

    /// Programs that may use more, such as rsync,sshd
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "login_cpu_limit")]
    exempt_programs: Vec<String>,

    /// Users who may use more
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "login_cpu_limit")]
    exempt_users: Vec<String>,

    /// Lower user ids are the system's, and exempt
    #[arg(long, value_name = "UID", default_value_t = 1000, requires = "login_cpu_limit")]
    first_uid: u32,
}

pub fn main(args: Args) -> Result<(), String> {
    if !["proc", "sys"].iter().any(|name| args.root.join(name).is_dir()) {
        return Err(format!("{} has neither a proc nor a sys folder", args.root.display()));
    }
    let host = args.host.as_deref().map(|host| Text::from(short_host(host)));
    let settings = Settings {
        cluster: args.cluster.unwrap_or_default(),
        spool: args.spool.or_else(|| usual_spool(host.as_deref())),
        host,
        root: args.root,
        listen: args.listen,
        interval: args.interval,
        spool_limit: args.spool_limit,
        login: args.login.login_cpu_limit.map(|cpu_limit| LoginPolicy {
            cpu_limit,
            first_user_id: args.login.first_uid,
            exempt_programs: args.login.exempt_programs,
            exempt_users: args.login.exempt_users,
        }),
        ..Settings::default()
    };
    args.log.start();
    if !is_root() {
        tracing::warn!("not running as root, so other users' jobs are seen in part or not at all");
    }
    if args.once {
        let sample = jobgauge_agent::sample_once(&settings).map_err(|error| error.to_string())?;
        return print_line(sample);
    }
    let client = args.server.map(|server| args.token.client(&server, TIMEOUT)).transpose()?;
    let stop = Stop::on_signals().map_err(|error| format!("cannot take signals: {error}"))?;
    jobgauge_agent::watch(settings, client, &stop).map_err(|error| error.to_string())
}

/// One for each host, because nodes may share the file system.
fn usual_spool(host: Option<&str>) -> Option<PathBuf> {
    let folder = match is_root() {
        true => "/var/spool/jobgauge".into(),
        false => folders::own_state()?.join("spool"),
    };
    let system = rustix::system::uname();
    Some(folder.join(host.unwrap_or(short_host(&system.nodename().to_string_lossy()))))
}

fn name(text: &str) -> Result<Text, String> {
    let is_fit = (1..=255).contains(&text.len())
        && !text.contains(|c: char| c == '/' || c.is_control())
        && !text.starts_with('.');
    let rule = "a name has 1 to 255 bytes, no slash or control character, and no dot in front";
    is_fit.then(|| text.into()).ok_or_else(|| rule.into())
}

fn interval(text: &str) -> Result<Duration, String> {
    let seconds = text.parse::<Seconds>().map_err(|error| error.to_string())?;
    let interval = Duration::from_millis((seconds.0 * 1000.0).round() as u64);
    (0.1..=3600.0)
        .contains(&seconds.0)
        .then_some(interval)
        .ok_or("it must be from 100ms to 1h".into())
}

fn cpu_limit(text: &str) -> Result<Seconds, String> {
    let limit = text.parse::<Seconds>().map_err(|error| error.to_string())?;
    let is_fit = limit > Seconds::ZERO && limit <= Seconds::DAY * 365.0;
    is_fit.then_some(limit).ok_or("it must be more than 0, and at most 365d".into())
}

fn spool_limit(text: &str) -> Result<Bytes, String> {
    let limit = text.parse::<Bytes>().map_err(|error| error.to_string())?;
    (limit >= SMALLEST_SPOOL)
        .then_some(limit)
        .ok_or(format!("it must be at least {SMALLEST_SPOOL}"))
}
