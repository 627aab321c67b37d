//! `jobgauge import`

use std::path::PathBuf;

use jiff::Timestamp;
use jobgauge_model::count;
use jobgauge_monitor::{Error, ImportError, Imported};
use jobgauge_render::text::harmless;
use jobgauge_store::OldId;

use crate::console::{complain, list_skipped, print_line};
use crate::data_folder::Data;
use crate::lookup::with_remedy;
use crate::options::Site;
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders or - (standard input): whatever `report --from` reads
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// The cluster of the records that name none [default: the one that is followed with their
    /// scheduler, or else "default"]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// ClusterCockpit's job.db, so that its links to jobs lead to the same jobs here
    #[arg(long, value_name = "FILE")]
    links_from: Option<PathBuf>,

    #[command(flatten)]
    data: Data,

    #[command(flatten)]
    site: Site,
}

pub fn main(Args { paths, cluster, links_from, data, site }: &Args) -> Result<(), String> {
    let monitor = data.open(site.config()?)?;
    if let Some(database) = links_from {
        let save = |ids: Vec<OldId>| monitor.store.catalogue.save_old_ids(&ids, true);
        OldId::read_all(database).and_then(save).map_err(|error| error.to_string())?;
    }
    let bars = [Bar::new("Reading"), Bar::new("Saving")];
    let imported =
        monitor.import(paths, cluster.as_deref(), [&bars[0], &bars[1]], Timestamp::now());
    drop(bars);
    let imported = imported.map_err(|error| match error {
        ImportError::Input(error) => with_remedy(error),
        ImportError::Store(Error::Refused(cause)) => cause,
        ImportError::Store(error) => {
            format!("{error}\nWhat was saved stays; repeat the import to finish it.")
        }
    })?;
    list_skipped(&imported.skipped);
    if let Some(other) = &imported.also_in {
        complain(&format!("the cluster {other} seems to have these jobs too, so they count twice"));
    }
    print_line(summary(&imported))
}

fn summary(imported: &Imported) -> String {
    let Imported {
        new, updated, unchanged, short, clusters, described, private_tags, skipped, ..
    } = imported;
    let clusters = if clusters.is_empty() { described } else { clusters };
    let clusters: Vec<_> = clusters.iter().map(|cluster| harmless(cluster)).collect();
    let of = if clusters.is_empty() { "" } else { " of " };
    let mut text = format!(
        "{}{of}{}: {new} new, {updated} updated, {unchanged} already there",
        count(new + updated + unchanged, "job"),
        clusters.join(", ")
    );
    if !skipped.is_empty() {
        text += &format!("; {} skipped", count(skipped.len() as u64, "record"));
    }
    if *short > 0 {
        text += &format!(
            "\n{} will be hidden from lists, and still counted; see --min-runtime",
            count(*short, "short job")
        );
    }
    if !described.is_empty() {
        text +=
            &format!("\nKept the nodes and units of {}", count(described.len() as u64, "cluster"));
    }
    if *private_tags > 0 {
        let tags = count(*private_tags, "private tag");
        text += &format!("\nLeft out {tags}: here, whoever sees a job sees its tags");
    }
    text
}
