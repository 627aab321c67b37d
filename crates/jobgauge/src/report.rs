//! `jobgauge report`

use std::io;
use std::path::PathBuf;

use jobgauge_site::{Dialects, Gathered, Order, QuotaReader, Reports};

use crate::console::complain;
use crate::filters::Filters;
use crate::host::this_host;
use crate::lookup::{Server, find};
use crate::options::Shared;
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
