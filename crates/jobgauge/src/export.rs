//! `jobgauge export`

use std::path::PathBuf;

use jiff::Timestamp;
use jobgauge_model::{Text, count};
use jobgauge_render::text::harmless;
use jobgauge_site::parse_time;
use jobgauge_store::Criteria;

use crate::console::print_line;
use crate::data_folder::Data;
use crate::options::Site;
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder for the archive
    #[arg(value_name = "FOLDER")]
    folder: PathBuf,

    /// Only the jobs of this cluster; repeat it for several
    #[arg(long = "cluster", value_name = "NAME")]
    clusters: Vec<Text>,

    /// Only the jobs that ran at or after this time: 2026-03-01, 7d
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Only the jobs that started before this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,

    #[command(flatten)]
    data: Data,

    #[command(flatten)]
    site: Site,
}

pub fn main(Args { folder, clusters, since, until, data, site }: &Args) -> Result<(), String> {
    let (config, now) = (site.config()?, Timestamp::now());
    let [since, until] = [since, until]
        .map(|it| it.as_ref().map(|text| parse_time(text, now, &config.zone)).transpose());
    let criteria = Criteria {
        clusters: clusters.clone(),
        since: since?,
        until: until?,
        ..Criteria::default()
    };
    let monitor = data.open_existing(config)?;
    let exported = monitor.export(folder, criteria, &Bar::new("Exporting"), now);
    let counts = exported.map_err(|error| error.to_string())?;
    if counts.is_empty() {
        return Err(format!("{} has no such job that has ended", monitor.store.folder.display()));
    }
    let clusters: Vec<_> = counts.keys().map(|cluster| harmless(cluster)).collect();
    let jobs = count(counts.values().sum::<u64>(), "job");
    print_line(format_args!("{jobs} of {} written to {}", clusters.join(", "), folder.display()))
}
