//! `jobgauge explain`

use std::io::{self, Write};
use std::path::PathBuf;

use jobgauge_analysis::{About as Page, SiteRules, figures};
use jobgauge_render::text::harmless;
use jobgauge_scripts::check;
use jobgauge_site::Config;

use crate::console::{terminal, unless_closed};

const WIDEST_PAGE: usize = 80;

#[derive(clap::Args)]
pub struct Args {
    /// The id in a finding's brackets, such as idle-cores; or roofline, footprint or figures
    rule: Option<String>,

    /// Where the site's own rules and words are [default: ~/.config/jobgauge/config.toml, or else
    /// /etc/jobgauge/config.toml]
    #[arg(long, value_name = "FILE", env = "JOBGAUGE_CONFIG")]
    config: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<(), String> {
    let config = Config::load(args.config.as_deref()).map_err(|error| error.to_string())?;
    let (rules, mut out) = (config.policy.rules(), io::stdout());
    let Some(id) = &args.rule else { return unless_closed(list(&mut out, rules)) };
    let page = pages(rules).find(|page| page.id.eq_ignore_ascii_case(id)).ok_or_else(|| {
        let alike: Vec<_> = pages(rules).map(|it| it.id).filter(|it| it.contains(id)).collect();
        match alike.len() {
            1..=5 => format!("there is no rule {id:?}; try {}", alike.join(" or ")),
            _ => format!("there is no rule {id:?}; `jobgauge explain` lists them"),
        }
    })?;
    let width = terminal(&out, true).width.min(WIDEST_PAGE);
    unless_closed(show(&mut out, page, rules, width))
}

fn show(out: &mut impl Write, page: Page, rules: &SiteRules, width: usize) -> io::Result<()> {
    let lines = textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
    writeln!(out, "{}: {}\n", page.id, harmless(page.title))?;
    for paragraph in page.manual.lines() {
        writeln!(out, "{}", textwrap::fill(&harmless(paragraph), &lines))?;
    }
    if let Some(words) = rules.words.get(page.id) {
        let text = format!("At this site: {}", harmless(&words.text));
        writeln!(out, "\n{}", textwrap::fill(&text, &lines))?;
        for link in &words.links {
            writeln!(out, "  {}: {}", harmless(&link.title), link.url)?;
        }
    }
    if page.id == FIGURES.id {
        writeln!(out)?;
        figures().try_for_each(|(name, meaning)| writeln!(out, "{name:<26} {meaning}"))?;
    }
    Ok(())
}

fn list(out: &mut impl Write, rules: &SiteRules) -> io::Result<()> {
    for page in pages(rules) {
        if page.id == check::RULES[0].id {
            writeln!(out, "\nIn a job script, for `jobgauge check`:")?;
        }
        writeln!(out, "{:<20} {}", page.id, harmless(page.title))?;
    }
    Ok(())
}

fn pages(rules: &SiteRules) -> impl Iterator<Item = Page> {
    let checks = check::RULES.iter().map(|rule| Page {
        id: rule.id,
        title: rule.title,
        manual: rule.manual,
    });
    rules.all().chain([FOOTPRINT, ROOFLINE, ENERGY, FIGURES]).chain(checks)
}

const FIGURES: Page = Page {
    id: "figures",
    title: "What a site's own rules can ask about a job",
    manual: "\
These names can stand in the expressions of a [[rule]] in the configuration. Sizes are bytes, times \
are seconds and shares are fractions; write 16 * GiB, 2 * hours and 0.5. A rule that comes to a \
figure which is not known is listed as not checked.",
};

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
