//! The flags that choose among past jobs.

use std::path::PathBuf;

use jobgauge_model::{State, Verdict};
use jobgauge_schedulers::Host;
use jobgauge_site::{Config, Filter, Order, parse_time};

use crate::options::one_of;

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
    rule: Vec<String>,

    /// Jobs that ran at or after this time: 2026-03-01, 2026-03-01T08:00, today, or 30d for 30
    /// days ago [default: 7d, when the scheduler is asked]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Jobs that started before this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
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
