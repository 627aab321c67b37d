//! `jobgauge report`

use std::io;
use std::path::PathBuf;

use jobgauge_client::Client;
use jobgauge_model::{Scheduler, State, Verdict};
use jobgauge_prometheus::Url;
use jobgauge_schedulers::{Host, batch_system};
use jobgauge_site::{
    Config, Dialects, Filter, GatherError, Gathered, MOST_RUNS_WITH_SERIES, Order, QuotaReader,
    Reports, gather, gather_served, parse_time,
};

use crate::console::{complain, list_skipped};
use crate::host::this_host;
use crate::options::{Shared, one_of};
use crate::progress::Bar;
use crate::remote::Token;
use crate::show::show;

#[derive(clap::Args)]
pub struct Args {
    /// Jobs, arrays or array tasks, as the scheduler prints them
    #[arg(value_name = "JOBID", value_delimiter = ',')]
    ids: Vec<String>,

    /// Read this file, folder or - (standard input) instead of asking the scheduler; repeatable
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,

    /// The job's output, where the record does not name it
    #[arg(long, value_name = "FILE")]
    job_output: Option<PathBuf>,

    #[command(flatten)]
    shared: Shared,

    #[command(flatten)]
    filters: Filters,

    #[command(flatten)]
    server: Server,
}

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

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// These users' jobs [default: yours, when the scheduler is asked]
    #[arg(short, long, value_delimiter = ',')]
    user: Vec<String>,

    /// Everybody's jobs
    #[arg(short, long, conflicts_with = "user")]
    all_users: bool,

    /// These projects' (accounts') jobs
    #[arg(long, value_delimiter = ',')]
    pub project: Vec<String>,

    /// Jobs of this name, in which * stands for any text; repeatable
    #[arg(long)]
    name: Vec<String>,

    /// Jobs in these states
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = one_of(State::ALL.map(State::id), State::from_id))]
    state: Vec<State>,

    /// Jobs that these rules fire on; `jobgauge explain` lists them
    #[arg(long, value_delimiter = ',')]
    pub rule: Vec<String>,

    /// Jobs that ran at or after this time: 2026-03-01, 2026-03-01T08:00, today, or 30d for 30
    /// days ago [default: 7d, when the scheduler is asked]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Jobs that started before this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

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

pub fn main(Args { ids, from, job_output, shared, filters, server }: Args) -> Result<(), String> {
    let config = shared.site.config()?;
    let host = this_host(&config);
    let order = Order {
        allocation: shared.allocation(),
        job_output,
        ..filters.order(ids, from, &config, &host)?
    };
    let Gathered { runs, chosen, verdicts, skipped, .. } =
        find(&order, &server, shared.changes_verdicts(), &config, &host)?;
    let dialects = Dialects::new(&config, order.from.is_empty().then_some(&host));
    let mut reports = Reports::new(&runs, chosen, &config.policy)
        .with_verdicts(&verdicts)
        .in_dialects(dialects)
        .with_energy(&config.accounting)
        .with_quotas(QuotaReader::new(&config, host.clone()));
    reports.keep_rules(filters.rules(&config, &verdicts)?);
    if reports.jobs().len() == 0 {
        let is_recent = order.from.is_empty() && order.filter.since.is_none();
        complain(if is_recent {
            "no such jobs in 7 days; --since looks further back"
        } else {
            "no jobs match"
        });
    }
    let shown = show(io::stdout().lock(), &reports, &skipped, shared.look());
    // The process is about to end, and freeing a million runs one by one would only delay that.
    std::mem::forget(reports);
    std::mem::forget(runs);
    shown
}

/// From the files, the server or the scheduler. Says what was skipped or is missing.
pub fn find(
    order: &Order,
    server: &Server,
    judges_anew: bool,
    config: &Config,
    host: &Host,
) -> Result<Gathered, String> {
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

impl Filters {
    /// A server's verdicts may be of rules that the configuration here lacks.
    pub fn rules(&self, config: &Config, served: &[Verdict]) -> Result<&[String], String> {
        let is_known = |id: &str| {
            config.policy.rules().find(id).is_some()
                || served.iter().flat_map(|verdict| &verdict.findings).any(|it| it.rule == id)
        };
        match self.rule.iter().find(|id| !is_known(id)) {
            Some(id) => Err(format!("there is no rule {id:?}; `jobgauge explain` lists them")),
            None => Ok(&self.rule),
        }
    }

    pub fn order(
        &self,
        ids: Vec<String>,
        from: Vec<PathBuf>,
        config: &Config,
        host: &Host,
    ) -> Result<Order, String> {
        let time = |text: &Option<String>| {
            text.as_ref().map(|t| parse_time(t, host.now, &config.zone)).transpose()
        };
        let filter = Filter {
            ids,
            users: self.user.clone(),
            projects: self.project.clone(),
            names: self.name.clone(),
            states: self.state.clone(),
            since: time(&self.since)?,
            until: time(&self.until)?,
        };
        Ok(Order { from, filter, all_users: self.all_users, ..Order::default() })
    }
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
        let has_scheduler =
            || Scheduler::ALL.into_iter().any(|s| batch_system(s).is_installed(host));
        match ask(url) {
            // A job that was submitted a moment ago has not reached the server yet.
            Ok(served) if !served.missing.is_empty() && has_scheduler() => Ok(None),
            Err(error) if has_scheduler() => {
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
        let usual = host.var("JOBGAUGE_SERVER").or(config.server.url.as_deref());
        usual.filter(|_| !self.no_server && self.prometheus.is_none())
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
