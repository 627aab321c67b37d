use std::collections::BTreeSet;

use jobgauge_model::Scheduler;

use super::{Case, Problem, Rule};
use crate::Word;
use crate::check::names::listed;
use crate::check::spelling::closest;

pub const RULE: Rule = Rule {
    id: "unknown-feature",
    title: "No node has a feature that it asks for",
    manual: "\
A feature picks nodes: a kind of processor, a model of GPU, a fast network. Slurm refuses a job \
whose feature no node has, while Torque and Grid Engine may let it wait for ever.

`jobgauge nodes` lists the features that can be asked for. They come from the node classes in \
[submit], or else from the scheduler.",
    check,
};

fn check(case: &Case) -> Vec<Problem> {
    let features = case.site.node_classes.iter().flat_map(|class| &class.features);
    let known: BTreeSet<_> =
        features.chain(case.site.features.iter().flatten()).map(String::as_str).collect();
    let mut problems = Vec::new();
    if !known.is_empty() || case.site.features.is_some() {
        let bare: Vec<_> = known.iter().copied().filter(|one| !one.contains('=')).collect();
        problems.extend(case.request.features.iter().filter_map(|word| unknown(word, "", &bare)));
    }
    let mut items: Vec<_> = case.script.resources().into_iter().cloned().collect();
    if let Some(select) = case.script.resource("select").filter(|_| case.is(Scheduler::Pbs)) {
        items.extend(select.chunks().into_iter().flat_map(|chunk| chunk.parts));
    }
    for item in &items {
        let prefix = format!("{}=", item.name.text);
        let values: Vec<_> = known.iter().filter_map(|one| one.strip_prefix(&prefix)).collect();
        // A number is a least amount, and true or false a switch.
        let is_name = |value: &&str| {
            value.starts_with(char::is_alphabetic) && value.to_lowercase().parse::<bool>().is_err()
        };
        if let Some(value) = item.value.as_ref().filter(|_| values.iter().any(is_name)) {
            problems.extend(unknown(value, &prefix, &values));
        }
    }
    problems
}

fn unknown(word: &Word, prefix: &str, known: &[&str]) -> Option<Problem> {
    let is_pattern = word.text.contains(['*', '?', '|', '!', '&', '[']);
    let is_known = known
        .iter()
        .flat_map(|list| list.split(','))
        .any(|one| one.eq_ignore_ascii_case(&word.text));
    if is_pattern || is_known {
        return None;
    }
    let problem =
        Problem::error(&word.span, format!("no node has the feature {prefix}{}", word.text)).why(
            match known {
                [] => "the nodes here have no features".into(),
                _ => format!("the nodes have {}", listed(known)),
            },
        );
    Some(match closest(&word.text, known.iter().copied()) {
        Some((meant, _)) => problem.advise(format!("you may mean {meant}")).write(meant),
        None => problem.advise("leave it out, or see `jobgauge nodes`"),
    })
}

#[test]
fn features_in_each_wording() {
    crate::check::testing::expect(
        "node = [{ features = ['ib', 'skylake', 'cpu=zen', 'speed=10'] }]",
        &[
            ("#SBATCH -C ib&skylak", "error unknown-feature 2"),
            ("#PBS -l nodes=1:ppn=1:eth", "error unknown-feature 2"),
            ("#$ -l cpu=zen9", "error unknown-feature 2"),
            ("#SBATCH -C '[(ib|skylake)*1]'", ""),
            ("#$ -l cpu=z*,speed=1", ""),
            ("#PBS -l nodes=node7:ppn=1:gpus=1:default", ""),
        ],
    );
}
