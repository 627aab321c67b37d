//! Looks jobs up in files, on a site's server or with the scheduler.

use std::path::Path;

use jobgauge_client::Client;
use jobgauge_prometheus::Url;
use jobgauge_schedulers::Host;
use jobgauge_site::{
    Config, GatherError, Gathered, MOST_RUNS_WITH_SERIES, Order, gather, gather_served,
};

use crate::console::{complain, list_skipped};
use crate::progress::Bar;
use crate::remote::{Token, usual_server};
use crate::scheduler::is_any_installed;

const WITHOUT_A_SCHEDULER: &str = "
To measure a command on this machine:  jobgauge run -- COMMAND
To read records from a cluster:        jobgauge report --from FILE";

const EXPECTED_INPUT: &str = "
Expected one of these, gzipped or not:
  Slurm           sacct -P -D -o ALL -j JOBID > job.txt   (keep its header line)
                  sacct --json, or scontrol show job
  PBS, Torque     an accounting log, or qstat -f as text, XML or JSON
  Grid Engine     the accounting file, qacct -j JOBID, or an end-of-job mail
  ClusterCockpit  a job's folder, or a whole archive
  jobgauge        a recording from jobgauge run --output FILE";

#[derive(clap::Args)]
#[command(next_help_heading = "A site's server or Prometheus, which add what the nodes measured")]
pub struct Server {
    /// Ask this server and not the scheduler [default: JOBGAUGE_SERVER or server.url in the
    /// configuration, if you have a token]
    #[arg(long = "server", value_name = "URL", conflicts_with = "from")]
    url: Option<String>,

    /// Ask the scheduler, whatever server is configured
    #[arg(long, conflicts_with = "url")]
    no_server: bool,

    /// Read the jobs' series from this Prometheus or VictoriaMetrics, and ask no server [default:
    /// prometheus.url in the configuration]
    #[arg(long, value_name = "URL", conflicts_with = "url")]
    prometheus: Option<String>,

    /// Leave out the Prometheus of the configuration
    #[arg(long, conflicts_with = "prometheus")]
    no_prometheus: bool,

    #[command(flatten)]
    token: Token,
}

/// From the files, the server or the scheduler. Says what was skipped or is missing.
pub fn find(
    order: &Order,
    server: &Server,
    judges_anew: bool,
    config: &Config,
    host: &Host,
) -> Result<Gathered, String> {
    let is_no_id = |id: &&String| !id.starts_with(|c: char| c.is_ascii_digit());
    let is_path = |id: &&String| order.from.is_empty() && is_no_id(id) && Path::new(id).exists();
    if let Some(path) = order.filter.ids.iter().find(is_path) {
        return Err(format!("{path} is not a job's id; to read it, write --from {path}"));
    }
    let (gathered, place) = match server.gather(order, config, host)? {
        Some(mut served) => {
            if judges_anew {
                served.verdicts.clear();
            }
            (served, "the server has")
        }
        None => {
            let mut gathered =
                gather(order, config, host, &Bar::new("Reading")).map_err(with_remedy)?;
            server.add_scraped_series(&mut gathered, order, config, host)?;
            (gathered, if order.from.is_empty() { "the scheduler has" } else { "the input has" })
        }
    };
    list_skipped(&gathered.skipped);
    if !gathered.missing.is_empty() {
        let message = format!("{place} no record of job {}", gathered.missing.join(", "));
        if gathered.missing.len() == order.filter.ids.len() {
            return Err(message);
        }
        complain(&message);
    }
    Ok(gathered)
}

impl Server {
    pub fn is_named(&self) -> bool {
        self.url.is_some()
    }

    /// `None` where the scheduler is to be asked. Only a server that was named must answer.
    pub fn gather(
        &self,
        order: &Order,
        config: &Config,
        host: &Host,
    ) -> Result<Option<Gathered>, String> {
        let ask = |url: &str| {
            let client = self.token.client(url, config.command_timeout)?;
            let fetch = |query: &[(&str, String)]| {
                let reply = client.get("/api/v1/evidence", query);
                reply.map(|reply| reply.body).map_err(|error| error.to_string())
            };
            gather_served(order, config, host, &fetch).map_err(|error| error.to_string())
        };
        if let Some(url) = &self.url {
            return ask(url).map(Some);
        }
        let usual = self.usual_url(config, host).filter(|_| order.from.is_empty());
        let Some(url) = usual else { return Ok(None) };
        if self.token.find()?.is_none() {
            complain(&format!(
                "for what the nodes measured, make a token at {}/account",
                url.trim_end_matches('/')
            ));
            return Ok(None);
        }
        match ask(url) {
            // A job that was submitted a moment ago has not reached the server yet.
            Ok(served) if !served.missing.is_empty() && is_any_installed(host) => Ok(None),
            Err(error) if is_any_installed(host) => {
                complain(&format!("{error}; asking the scheduler instead"));
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }

    /// Unasked, a long list is not made to wait for Prometheus.
    fn add_scraped_series(
        &self,
        gathered: &mut Gathered,
        order: &Order,
        config: &Config,
        host: &Host,
    ) -> Result<(), String> {
        let is_few = gathered.chosen.len() <= MOST_RUNS_WITH_SERIES || !order.filter.ids.is_empty();
        let notes = match &self.prometheus {
            // Parsed here, because clap would repeat a password in it.
            Some(url) => {
                let url = url.parse::<Url>().map_err(|cause| format!("--prometheus: {cause}"))?;
                let config = Config { prometheus: config.prometheus.at(url), ..config.clone() };
                let mut jobs = gathered.chosen.iter().map(|run| &gathered.runs[*run].job);
                if jobs.any(|job| job.has_run() && (job.hosts.is_none() || job.start.is_none())) {
                    complain(
                        "Prometheus is not asked about records that lack their nodes or start",
                    );
                }
                gathered.add_scraped_series(&config, host.now)
            }
            None if is_few && !self.no_prometheus => gathered.add_scraped_series(config, host.now),
            None => Vec::new(),
        };
        notes.iter().for_each(|note| complain(note));
        Ok(())
    }

    /// `None` without a server or without a token.
    pub fn client(&self, config: &Config, host: &Host) -> Option<Client> {
        let url = self.url.as_deref().or(self.usual_url(config, host))?;
        self.token.client(url, config.command_timeout).ok()
    }

    fn usual_url<'a>(&self, config: &'a Config, host: &'a Host) -> Option<&'a str> {
        usual_server(config, host).filter(|_| !self.no_server && self.prometheus.is_none())
    }
}

pub fn with_remedy(error: GatherError) -> String {
    match &error {
        GatherError::NoScheduler | GatherError::Ask(_) => format!("{error}{WITHOUT_A_SCHEDULER}"),
        GatherError::NothingReadable(skipped) => {
            list_skipped(skipped);
            format!("{error}{EXPECTED_INPUT}")
        }
        _ => error.to_string(),
    }
}
