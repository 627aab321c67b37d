//! `jobgauge compare`

mod commands;
mod operand;

use std::path::PathBuf;

use jobgauge_render::{csv, html, json, text, wording};
use jobgauge_site::{Config, Filter, Gathered, Order, Reports};
use jobgauge_study::comparison::{Comparison, Side, Trial, compare};

use self::operand::Operand;
use crate::bench::{self, MOST_RUNS};
use crate::console::print;
use crate::host::this_host;
use crate::lookup::{Server, find};
use crate::options::{Study, StudyFormat};

const EXAMPLES: &str = "Examples:
  jobgauge compare './md-old in.tpr' './md-new in.tpr'
  jobgauge compare before.rec after.rec
  jobgauge compare 4711,4712,4713 4720,4721,4722";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A command for the shell; or recordings, a folder of them, or job ids, with commas between
    baseline: String,

    /// The same for the change
    change: String,

    /// How often each command runs [default: as often as fits in 30s, from 10 to 30 times]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MOST_RUNS))]
    runs: Option<u32>,

    #[command(flatten)]
    bench: bench::Flags,

    /// The cores that the commands are meant to use, for the findings
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cpus: Option<u32>,

    /// Look the jobs up in this file or folder instead of asking the scheduler; repeatable
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,

    #[command(flatten)]
    study: Study,

    #[command(flatten)]
    server: Server,
}

pub fn main(args: &Args) -> Result<(), String> {
    let config = args.study.site.config()?;
    let comparison = match operand::both(&args.baseline, &args.change, !args.from.is_empty())? {
        None => commands::measure(args, &config)?,
        Some(operands) => of_records(args, operands, &config)?,
    };
    print(args.study.ascii, |out, terminal| match args.study.format {
        StudyFormat::Text => text::write_comparison(out, &comparison, terminal),
        StudyFormat::Json => json::write_comparison(out, &comparison),
        StudyFormat::Csv => csv::write_comparison(out, &comparison),
        StudyFormat::Html => html::write_comparison(out, &comparison),
    })
}

fn of_records(
    args: &Args,
    [baseline, change]: [Operand; 2],
    config: &Config,
) -> Result<Comparison, String> {
    if args
        .from
        .iter()
        .any(|path| path.as_os_str() == "-" || (path.exists() && !path.is_file() && !path.is_dir()))
    {
        return Err(
            "--from is read once for each side, so it cannot be a pipe; save it to a file".into()
        );
    }
    let host = this_host(config);
    let side = |word: &str, operand| {
        let mut order = match operand {
            Operand::Files(from) => Order { from, ..Order::default() },
            Operand::Jobs(ids) => Order {
                from: args.from.clone(),
                filter: Filter { ids, ..Filter::default() },
                ..Order::default()
            },
        };
        order.allocation.cpus = args.cpus;
        let judges_anew = args.study.site.changes_verdicts() || args.cpus.is_some();
        let Gathered { runs, chosen, verdicts, .. } =
            find(&order, &args.server, judges_anew, config, &host)?;
        let reports = Reports::new(&runs, chosen, &config.policy).with_verdicts(&verdicts);
        let started = reports.iter().filter(|report| report.evidence.job.has_run());
        let trials: Vec<_> = started.map(|report| Trial::from(&report)).collect();
        let label = match reports.jobs().next() {
            Some(job) if !trials.is_empty() => wording::comparison::label(word, job),
            _ => return Err(format!("{word} has not run yet")),
        };
        Ok(Side { label, trials })
    };
    Ok(compare(&side(&args.baseline, baseline)?, &side(&args.change, change)?, None))
}
