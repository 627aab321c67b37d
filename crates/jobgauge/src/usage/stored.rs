//! Usage straight from a data folder.

use jiff::Timestamp;
use jobgauge_ledger::{Question, Statement};
use jobgauge_model::count;
use jobgauge_site::Config;
use jobgauge_store::{Principal, Role};

use crate::console::complain;
use crate::data_folder::Data;

#[derive(clap::Args)]
#[group(id = "stored")]
#[command(mut_arg("data", |data| data.help("Read this data folder, where its server runs")))]
pub struct Args {
    #[command(flatten)]
    data: Data,

    /// First charge the data folder's jobs of the period anew, by the configuration as it is
    /// now; for putting a wrong rate or class right
    #[arg(long, conflicts_with_all = ["from", "server", "no_server", "user", "project", "cluster"])]
    recharge: bool,
}

impl Args {
    pub fn statement(
        &self,
        all: &super::Args,
        question: &Question,
        config: &Config,
        now: Timestamp,
    ) -> Result<Option<Statement>, String> {
        let has_other_source = !all.from.is_empty() || all.server.is_some() || all.no_server;
        if has_other_source || !(self.data.is_given() || self.recharge) {
            return Ok(None);
        }
        let monitor = self.data.open_existing(config.clone())?;
        let catalogue = &monitor.store.catalogue;
        if self.recharge {
            let jobs = catalogue.recharge(question.period).map_err(|error| error.to_string())?;
            complain(&format!("charged {} anew", count(jobs, "job")));
        }
        let (name, projects, host) = Default::default();
        let admin = Principal { name, role: Role::Admin, projects, host };
        catalogue.usage_for(&admin, question, now).map(Some).map_err(|error| error.to_string())
    }
}
