//! `jobgauge explain`

use std::io::{self, Write};

use jobgauge_analysis::{RULES, Rule};

use crate::options::one_of;
use crate::show::{terminal, unless_closed};

const WIDEST_PAGE: usize = 80;

#[derive(clap::Args)]
pub struct Args {
    /// The id in a finding's brackets, such as idle-cores
    #[arg(hide_possible_values = true, value_parser = one_of(RULES.iter().map(|rule| rule.id), Rule::find))]
    rule: Option<&'static Rule>,
}

pub fn main(args: &Args) -> Result<(), String> {
    let mut out = io::stdout();
    unless_closed(match args.rule {
        Some(Rule { id, title, manual, .. }) => {
            let width = terminal(&out, true).width.min(WIDEST_PAGE);
            let lines =
                textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
            writeln!(out, "{id}: {title}\n\n{}", textwrap::fill(manual, lines))
        }
        None => RULES.iter().try_for_each(|rule| writeln!(out, "{:<20}{}", rule.id, rule.title)),
    })
}
