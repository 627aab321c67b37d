//! `jobgauge usage`

#[cfg(feature = "server")]
mod stored;

use std::path::PathBuf;

use jobgauge_ledger::{By, Period, Question, Statement};
use jobgauge_model::Text;
use jobgauge_render::{csv, html, json, text};
use jobgauge_schedulers::Host;
use jobgauge_site::{
    Config, GatherError, PeriodWords, QuotaReader, ServedUsage, Usage, gather_usage, user_name,
};

use crate::console::{complain, list_skipped, print};
use crate::host::this_host;
use crate::lookup::with_remedy;
use crate::options::{Study, StudyFormat, one_of};
use crate::progress::Bar;
use crate::remote::{Token, usual_server};
use crate::scheduler::is_any_installed;

const SOURCES: &str = "Where the usage comes from";
const FILTERS: &str = "Filters";

#[derive(clap::Args)]
pub struct Args {
    /// today, yesterday, this or last week, month, quarter or year, last 30 days, 2026, 2026-Q1,
    /// 2026-03, 2026-03-01 or all [default: all, and this month when the scheduler is asked]
    #[arg(value_name = "PERIOD")]
    period: Vec<String>,

    /// What each row stands for; several give a row for each combination [default: project, and
    /// user with --project]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = one_of(By::ALL.map(By::id), By::from_id))]
    by: Vec<By>,

    #[command(flatten)]
    shown: Study,

    /// These users' jobs [default: yours when the scheduler is asked, and otherwise all that you
    /// may see]
    #[arg(short, long, value_delimiter = ',', help_heading = FILTERS)]
    user: Vec<Text>,

    /// Everybody's jobs
    #[arg(short, long, conflicts_with = "user", help_heading = FILTERS)]
    all_users: bool,

    /// These projects' (accounts') jobs and balances
    #[arg(long, value_delimiter = ',', help_heading = FILTERS)]
    project: Vec<Text>,

    /// These clusters' jobs
    #[arg(long, value_delimiter = ',', help_heading = FILTERS)]
    cluster: Vec<Text>,

    /// Usage from this time on: 2026-03-01, 2026-03-01T08:00, 30d for 30 days ago, or the beginning
    /// of a period such as "last month"
    #[arg(long, value_name = "TIME", help_heading = FILTERS)]
    since: Option<String>,

    /// Usage before this time
    #[arg(long, value_name = "TIME", help_heading = FILTERS)]
    until: Option<String>,

    /// Read this file, folder or - (standard input) instead of asking the scheduler; repeatable
    #[arg(long, value_name = "PATH", help_heading = SOURCES)]
    from: Vec<PathBuf>,

    /// Ask this server and not the scheduler [default: JOBGAUGE_SERVER or server.url in the
    /// configuration, if you have a token]
    #[arg(long, value_name = "URL", conflicts_with = "from", help_heading = SOURCES)]
    server: Option<String>,

    /// Ask the scheduler, whatever server is configured
    #[arg(long, conflicts_with = "server", help_heading = SOURCES)]
    no_server: bool,

    #[command(flatten, next_help_heading = SOURCES)]
    token: Token,

    #[cfg(feature = "server")]
    #[command(flatten)]
    stored: stored::Args,
}

pub fn main(args: &Args) -> Result<(), String> {
    let config = args.shown.site.config()?;
    let host = this_host(&config);
    let mut question = args.question(&config, &host)?;
    let (mut statement, skipped, place) = match args.kept(&question, &config, &host)? {
        Some((statement, place)) => (statement, Vec::new(), place),
        None => {
            if args.from.is_empty() {
                args.narrow(&mut question, &config, &host)?;
            }
            let Usage { statement, skipped, trouble } =
                gather_usage(args.from.clone(), &question, &config, &host, &Bar::new("Reading"))
                    .map_err(|error| with_remedy(error).replace("report --from", "usage --from"))?;
            list_skipped(&skipped);
            if let Some(trouble) = trouble {
                complain(&format!("no balances, which take everybody's jobs: {trouble}"));
            }
            (statement, skipped, if args.from.is_empty() { "the scheduler" } else { "the input" })
        }
    };
    // A file may be of any cluster, so the quotas of this one take a configuration that names them.
    let is_of_here = args.from.is_empty() || config.quota.is_some();
    if statement.quotas.held.is_empty()
        && is_of_here
        && !matches!(args.shown.format, StudyFormat::Csv)
    {
        let here = QuotaReader::new(&config, host.clone()).beside(&statement, &question);
        if !here.is_empty() {
            statement.quotas = here;
        }
    }
    let whose = [&question.users[..], &question.projects, &question.clusters].concat().join(", ");
    let source = format!("{whose}{}from {place}", if whose.is_empty() { "" } else { ", " });
    print(args.shown.ascii, |out, terminal| match args.shown.format {
        StudyFormat::Text => text::write_usage(out, &source, &statement, terminal),
        StudyFormat::Json => json::write_usage(out, &json::Usage::new(&statement, &skipped)),
        StudyFormat::Csv => csv::write_usage(out, &statement),
        StudyFormat::Html => html::write_usage(out, &source, &statement, &skipped),
    })
}

impl Args {
    fn question(&self, config: &Config, host: &Host) -> Result<Question, String> {
        let name = self.period_name();
        let (since, until) = (self.since.as_deref(), self.until.as_deref());
        let period =
            PeriodWords { name: name.as_deref(), since, until }.read(host.now, &config.zone)?;
        let (users, projects, clusters) =
            (self.user.clone(), self.project.clone(), self.cluster.clone());
        Ok(Question { by: Vec::new(), period, users, projects, clusters }.by(&self.by))
    }

    fn period_name(&self) -> Option<String> {
        (!self.period.is_empty()).then(|| self.period.join(" "))
    }

    /// A scheduler is not asked for everybody's whole history unless the user says so.
    fn narrow(&self, question: &mut Question, config: &Config, host: &Host) -> Result<(), String> {
        if self.user.is_empty() && self.project.is_empty() && !self.all_users {
            let me = user_name(host).ok_or_else(|| GatherError::UnknownUser.to_string())?;
            question.users.push(me.into());
        }
        if self.period.is_empty() && question.period == Period::default() {
            question.period = Period::named("this month", host.now, &config.zone)?;
        }
        Ok(())
    }

    /// What a data folder or a server has. Only a server that was named must answer.
    fn kept(
        &self,
        question: &Question,
        config: &Config,
        host: &Host,
    ) -> Result<Option<(Statement, &'static str)>, String> {
        let ask = |url| self.ask(url, question, config).map(|kept| Some((kept, "the server")));
        #[cfg(feature = "server")]
        if let Some(kept) = self.stored.statement(self, question, config, host.now)? {
            return Ok(Some((kept, "the data folder")));
        }
        if let Some(url) = &self.server {
            return ask(url.as_str());
        }
        let usual = usual_server(config, host);
        let Some(url) = usual.filter(|_| self.from.is_empty() && !self.no_server) else {
            return Ok(None);
        };
        if self.token.find()?.is_none() {
            let site = url.trim_end_matches('/');
            complain(&format!(
                "for the server's charges and grants, make a token at {site}/account"
            ));
            return Ok(None);
        }
        ask(url).or_else(|error| {
            if !is_any_installed(host) {
                return Err(error);
            }
            complain(&format!("{error}; asking the scheduler instead"));
            Ok(None)
        })
    }

    /// The period goes in words, since its days are the server's.
    fn ask(&self, url: &str, question: &Question, config: &Config) -> Result<Statement, String> {
        let mut query = vec![("format", String::from("statement"))];
        query.extend(question.by.iter().map(|by| ("by", by.id().into())));
        for (name, values) in
            [("user", &self.user), ("project", &self.project), ("cluster", &self.cluster)]
        {
            query.extend(values.iter().map(|value| (name, value.to_string())));
        }
        let period = [
            ("period", self.period_name()),
            ("since", self.since.clone()),
            ("until", self.until.clone()),
        ];
        query.extend(period.into_iter().filter_map(|(name, words)| Some((name, words?))));
        let reply = self.token.client(url, config.command_timeout)?.get("/api/v1/usage", &query);
        ServedUsage::read(&reply.map_err(|error| error.to_string())?.body)
    }
}
