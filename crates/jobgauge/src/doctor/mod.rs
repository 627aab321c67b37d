//! `jobgauge doctor`

mod agents;
#[cfg(feature = "server")]
mod engines;
#[cfg(feature = "server")]
pub mod folder;
#[cfg(feature = "server")]
mod login;
mod notify;
mod prometheus;
mod schedulers;
mod server;
#[cfg(feature = "server")]
mod stored;

use std::io::{self, Write};
use std::process::ExitCode;

use jobgauge_model::count;
use jobgauge_render::text::harmless;
use serde::Serialize;

use crate::console::{terminal, unless_closed};
use crate::options::{Site, TextOrJson};
use crate::remote::Token;

#[derive(clap::Args)]
pub struct Args {
    /// How to show the checks
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,

    #[cfg(feature = "server")]
    #[command(flatten)]
    data: crate::data_folder::Data,

    /// A server to check; with a support or admin token, also its agents [default: server.url in
    /// the configuration]
    #[arg(long, value_name = "URL", env = "JOBGAUGE_SERVER")]
    server: Option<String>,

    #[command(flatten)]
    token: Token,

    #[command(flatten)]
    site: Site,
}

#[derive(Debug, Serialize)]
struct Check {
    /// Such as `queue` or `disk`.
    check: &'static str,
    cluster: Option<String>,
    status: Status,
    summary: String,
    remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Warning,
    Failure,
}

/// The checks so far, and the cluster that the next ones are about.
#[derive(Default)]
struct Checks {
    done: Vec<Check>,
    cluster: Option<String>,
    /// Prometheus stands in for them.
    needs_no_agents: bool,
}

/// Ends with status 1 if a check failed.
pub fn main(args: &Args) -> Result<ExitCode, String> {
    let mut checks = Checks::default();
    examine(args, &mut checks);
    let out = &mut io::stdout().lock();
    unless_closed(match args.format {
        TextOrJson::Text => write_text(out, &checks),
        TextOrJson::Json => write_json(out, &checks),
    })?;
    Ok(ExitCode::from(u8::from(checks.count(Status::Failure) > 0)))
}

fn examine(args: &Args, checks: &mut Checks) {
    let config = match args.site.config() {
        Ok(config) => config,
        Err(error) => {
            let remedy = "correct it, or write a new one with `jobgauge init`; the other checks depend on it";
            return checks.fail("config", error, remedy);
        }
    };
    match args.site.file().map(Into::into).or_else(jobgauge_site::Config::usual_file) {
        Some(path) => checks.pass("config", format!("{} is valid", path.display())),
        None => checks.pass("config", "there is no file, so the defaults hold"),
    }
    schedulers::check(&config, checks);
    notify::check(&config, checks);
    prometheus::check(&config.prometheus, checks);
    checks.needs_no_agents = config.prometheus.is_set();
    let url = args.server.as_ref().or(config.server.url.as_ref());
    let clusters = url.and_then(|url| server::check(url, &args.token, checks));
    #[cfg(feature = "server")]
    let clusters = {
        let folder = args.data.folder(&config);
        // Where the server is elsewhere, this machine needs no data folder.
        let is_ours = url.is_none() || folder.exists() || args.data.is_given();
        if is_ours {
            login::check(&config.login, checks);
        }
        let is_sound = is_ours && folder::check(&folder, checks);
        let store = is_sound.then(|| engines::open(&folder, &config, checks)).flatten();
        clusters.or(store.and_then(|store| stored::clusters(store, config, checks)))
    };
    for cluster in clusters.unwrap_or_default() {
        agents::check(&cluster, jiff::Timestamp::now(), checks);
    }
}

impl Checks {
    fn pass(&mut self, check: &'static str, summary: impl ToString) {
        self.add(check, Status::Ok, summary, None);
    }

    fn warn(&mut self, check: &'static str, summary: impl ToString, remedy: &str) {
        self.add(check, Status::Warning, summary, Some(remedy));
    }

    fn fail(&mut self, check: &'static str, summary: impl ToString, remedy: &str) {
        self.add(check, Status::Failure, summary, Some(remedy));
    }

    fn add(
        &mut self,
        check: &'static str,
        status: Status,
        summary: impl ToString,
        remedy: Option<&str>,
    ) {
        let (cluster, summary) = (self.cluster.clone(), summary.to_string());
        self.done.push(Check { check, cluster, status, summary, remedy: remedy.map(String::from) });
    }

    /// Runs checks that are about one cluster.
    fn about(&mut self, cluster: &str, check: impl FnOnce(&mut Self)) {
        self.cluster = Some(cluster.into());
        check(self);
        self.cluster = None;
    }

    fn count(&self, status: Status) -> u64 {
        self.done.iter().filter(|check| check.status == status).count() as u64
    }
}

fn write_text(out: &mut impl Write, checks: &Checks) -> io::Result<()> {
    const INDENT: &str = "                     ";
    let options = textwrap::Options::new(terminal(&io::stdout(), false).width.max(60));
    // A path or a command in one piece can be copied.
    let options = options
        .subsequent_indent(INDENT)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    for Check { check, cluster, status, summary, remedy } in &checks.done {
        let status = match status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Failure => "FAILURE",
        };
        let about = cluster.as_ref().map(|cluster| format!("{cluster}: ")).unwrap_or_default();
        let summary = summary.lines().collect::<Vec<_>>().join("; ");
        let line = format!("{status:<9}{check:<12}{about}{summary}");
        for line in
            [line].into_iter().chain(remedy.iter().map(|remedy| format!("{INDENT}fix: {remedy}")))
        {
            writeln!(out, "{}", textwrap::fill(&harmless(&line), &options))?;
        }
    }
    let [failures, warnings] =
        [Status::Failure, Status::Warning].map(|status| checks.count(status));
    writeln!(out, "\n{}, {}", count(failures, "failure"), count(warnings, "warning"))
}

fn write_json(out: &mut impl Write, checks: &Checks) -> io::Result<()> {
    let is_ok = checks.count(Status::Failure) == 0;
    writeln!(out, "{:#}", serde_json::json!({ "schema": 1, "ok": is_ok, "checks": checks.done }))
}

/// Samples are matched to jobs by time, and an agent may sample every few seconds.
const MOST_CLOCK_OFFSET_S: f64 = 5.0;
const SET_CLOCKS: &str = "run chrony or another NTP client on every host";

/// Such as `12s ahead`.
fn clock_offset(seconds: f64) -> String {
    let direction = if seconds > 0.0 { "ahead" } else { "behind" };
    format!("{} {direction}", jobgauge_model::Seconds(seconds.abs().round()))
}
