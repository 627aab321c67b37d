//! `jobgauge explain`

use std::io::{self, Write};

use jobgauge_analysis::RULES;
use jobgauge_scripts::check;

use crate::options::one_of;
use crate::show::{terminal, unless_closed};

const WIDEST_PAGE: usize = 80;

#[derive(clap::Args)]
pub struct Args {
    /// The id in a finding's brackets, such as idle-cores; or roofline or footprint
    #[arg(hide_possible_values = true, value_parser = one_of(pages().map(|page| page.id), find))]
    rule: Option<Page>,
}

pub fn main(args: &Args) -> Result<(), String> {
    let mut out = io::stdout();
    unless_closed(match args.rule {
        Some(Page { id, title, manual }) => {
            let width = terminal(&out, true).width.min(WIDEST_PAGE);
            let lines =
                textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
            writeln!(out, "{id}: {title}\n\n{}", textwrap::fill(manual, lines))
        }
        None => list(&mut out),
    })
}

fn list(out: &mut impl Write) -> io::Result<()> {
    for page in pages() {
        if page.id == check::RULES[0].id {
            writeln!(out, "\nIn a job script, for `jobgauge check`:")?;
        }
        writeln!(out, "{:<21}{}", page.id, page.title)?;
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Page {
    id: &'static str,
    title: &'static str,
    manual: &'static str,
}

fn pages() -> impl Iterator<Item = Page> {
    let rules =
        RULES.iter().map(|rule| Page { id: rule.id, title: rule.title, manual: rule.manual });
    let checks = check::RULES.iter().map(|rule| Page {
        id: rule.id,
        title: rule.title,
        manual: rule.manual,
    });
    rules.chain([FOOTPRINT, ROOFLINE, ENERGY]).chain(checks)
}

fn find(id: &str) -> Option<Page> {
    pages().find(|page| page.id == id)
}

const FOOTPRINT: Page = Page {
    id: "footprint",
    title: "The plot of how much of a node it took",
    manual: "\
The radar plot on a job's page and in --format html. Its six axes are CPU load, memory, memory \
bandwidth, network, files and FLOP/s. Each shows the mean and the peak of one of the job's nodes, \
as a share of what such a node can do.

An axis that is nearly full is likely what limits the job. If all are short, the job mostly waits, \
or takes only a small part of the node.

It needs series that describe this job alone: from `jobgauge run`, the node agent or a \
ClusterCockpit archive. The limits come from the node itself, the archive or [node] in the \
configuration.",
};

const ROOFLINE: Page = Page {
    id: "roofline",
    title: "The plot of what limits its arithmetic",
    manual: "\
A plot on a job's page and in --format html. Each point is one node for a short time: the higher, \
the more floating-point operations a second; the further right, the more of them for each byte \
that it moves to or from memory.

The roof is the most that the node can do. A point close to its slope is limited by memory \
bandwidth, and only moving less data helps. Close to the lower flat roof it computes one number at \
a time, and vector operations help. Close to the upper one there is nothing to gain. Far below all \
of them it waits for something else, or does little floating-point work, as text and sequence \
tools do.

It needs FLOP/s and memory bandwidth that describe this job alone. They come from hardware counters \
or an archive. Without those, the program can append lines such as `flops 2e9` and `bytes 24e9`, \
for the work since the last, to the file that $JOBGAUGE_METRICS names.

The roof comes from a ClusterCockpit archive, or from [node] in the configuration, which \
`jobgauge calibrate` measures and prints. For a job on part of one node, the flat roofs are those \
of its own cores.",
};

const ENERGY: Page = Page {
    id: "energy",
    title: "The electricity that it used",
    manual: "\
The scheduler's figure, where it has one. Otherwise it is what the job's GPUs drew, plus its share \
of what the processors and memory of its nodes drew. Jobs on one node share that by their CPU time.

Disks, network, fans and cooling are left out, so the bill is higher. Where energy is listed as not \
checked, so are the processors, and any figure is that of the GPUs alone.

Where nothing was measured and the site has configured its watts, the figure is estimated from the \
job's CPU time, GPUs and memory, and says so. Cost and CO2e come from the site's factors.

The processors' counters (RAPL) can mostly be read only by root, and so by the node agent.",
};
