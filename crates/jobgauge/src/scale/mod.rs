//! `jobgauge scale`

mod batch;
mod command;
mod jobs;
mod tables;

use std::collections::HashMap;
use std::path::PathBuf;

use jobgauge_model::Skipped;
use jobgauge_render::{csv, html, json, text};
use jobgauge_study::Caution;
use jobgauge_study::scaling::{Question, Run, Scaling, SizeUnit};

use crate::console::print;
use crate::filters::Filters;
use crate::lookup::Server;
use crate::options::{Study, StudyFormat};

const MOST_GROUPS: usize = 200;
const MOST_SIZES_A_STUDY: usize = 2000;

const EXAMPLES: &str = "Examples:
  jobgauge scale --cpus 1,2,4,8 -- ./md -nt {cpus} in.tpr
  jobgauge scale --submit --cpus 8,16,32 --time 1h -- ./md in.tpr
  jobgauge scale --from times.csv --size-column nodes --time-column wall_s --by system
  jobgauge scale --name 'md_*' --since 30d";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Args {
    /// Past jobs that did the same work at different sizes
    #[arg(value_name = "JOBID", value_delimiter = ',')]
    ids: Vec<String>,

    /// Read this table, or these jobs' records or recordings; - is standard input; repeatable
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,

    /// The table's column with the size; for jobs, cpus, nodes or gpus [default: cpus]
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    size_column: Option<String>,

    /// The table's column with the run time [default: elapsed_s]
    #[arg(long, value_name = "NAME", requires = "from")]
    time_column: Option<String>,

    /// Make one study for each value of these columns; for jobs, name, user, project, partition or
    /// cluster
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "command")]
    by: Vec<String>,

    /// The work grows in step with the size
    #[arg(long)]
    weak: bool,

    /// The efficiency that the recommended size must reach, such as 0.8 or 80% [default:
    /// rules.scaling_efficiency_below, which is 0.5]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_efficiency: Option<f64>,

    #[command(flatten)]
    study: Study,

    #[command(flatten)]
    running: command::Flags,

    #[command(flatten)]
    batch: batch::Flags,

    #[command(flatten)]
    filters: Filters,

    #[command(flatten)]
    server: Server,
}

/// The runs, wherever they come from.
#[derive(Default)]
struct Found {
    source: String,
    unit: SizeUnit,
    /// Each with its values for `--by`.
    runs: Vec<(Vec<String>, Run)>,
    skipped: Vec<Skipped>,
    cautions: Vec<Caution>,
}

pub fn main(args: &Args) -> Result<(), String> {
    let config = args.study.site.config()?;
    let source = args.running.command.join(" ");
    let found = match args.running.command.is_empty() {
        false if args.batch.dry_run => return batch::rehearse(args, &config),
        false if args.batch.submit => Found { source, ..batch::measure(args, &config)? },
        false => Found { source, ..command::measure(args)? },
        true => {
            let inputs = tables::Inputs::open(&args.from)?;
            inputs.read(args)?.map_or_else(|| jobs::past(args, inputs.paths(), &config), Ok)?
        }
    };
    let least_efficiency =
        args.min_efficiency.unwrap_or(config.policy.site.rules.scaling_efficiency_below);
    let scalings = studies(
        &found,
        &args.by,
        Question { is_weak: args.weak, unit: found.unit, least_efficiency },
    )?;
    print(args.study.ascii, |out, terminal| match args.study.format {
        StudyFormat::Text => text::write_scalings(out, &found.source, &scalings, terminal),
        StudyFormat::Json => json::write_scalings(out, &scalings, &found.skipped),
        StudyFormat::Csv => csv::write_scalings(out, &scalings),
        StudyFormat::Html => html::write_scalings(out, &found.source, &scalings, &found.skipped),
    })
}

/// At least one, in the order in which the groups first appear.
fn studies(found: &Found, by: &[String], question: Question) -> Result<Vec<Scaling>, String> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<(_, Vec<Run>)>::new());
    for (values, run) in &found.runs {
        let place = *places.entry(values).or_insert(groups.len());
        if place == groups.len() {
            groups.push((values, Vec::new()));
        }
        groups[place].1.push(*run);
    }
    if groups.len() > MOST_GROUPS {
        return Err(format!("--by makes {} studies, and {MOST_GROUPS} is the limit", groups.len()));
    }
    let study = |(values, runs): &(&Vec<String>, Vec<Run>)| {
        let mut scaling =
            Scaling::new(by.iter().cloned().zip(values.iter().cloned()).collect(), runs, question)?;
        scaling.cautions.extend_from_slice(&found.cautions);
        Some(scaling)
    };
    let scalings: Vec<_> = groups.iter().filter_map(study).collect();
    match scalings.iter().map(|scaling| scaling.points.len()).max() {
        None => Err("there is no completed run with a size and a run time".into()),
        Some(sizes) if sizes > MOST_SIZES_A_STUDY => {
            Err(format!("there are {sizes} different sizes, and {MOST_SIZES_A_STUDY} is the limit"))
        }
        Some(_) => Ok(scalings),
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.trim().parse().ok().map(|number: f64| number / whole);
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or("write it like 0.8 or 80%")
}
