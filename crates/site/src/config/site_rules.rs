//! `[[rule]]` and `[words.RULE]`, and the other places that name a rule.

use std::collections::BTreeMap;
use std::sync::Arc;

use jobgauge_analysis::{OwnRule, SiteRules, Words};
use jobgauge_scripts::check;
use serde::Deserialize;
use toml::Spanned;

use super::Fault;

const MOST_RULES: usize = 200;
/// The other pages of `explain`.
const RESERVED: [&str; 4] = ["footprint", "roofline", "energy", "figures"];

/// `text` is the whole file.
pub fn read(
    text: &str,
    own: Vec<Spanned<OwnRule>>,
    words: BTreeMap<Spanned<String>, Words>,
) -> Result<SiteRules, Fault> {
    if let Some(excess) = own.get(MOST_RULES) {
        return Err(Fault::at(excess, format!("there can be at most {MOST_RULES} rules")));
    }
    let is_of_scripts = |id: &str| check::RULES.iter().any(|rule| rule.id == id);
    let mut rules = SiteRules::default();
    for rule in own {
        let id = rule.get_ref().about.id;
        if rules.find(id).is_some() || is_of_scripts(id) || RESERVED.contains(&id) {
            let cause = format!("the id {id:?} is taken; to add to that rule, write [words.{id}]");
            return Err(Fault::at(&rule, cause));
        }
        rules.own.push(rule.into_inner());
    }
    for (id, words) in words {
        if !is_of_scripts(id.get_ref()) {
            require_known(&id, &rules)?;
        }
        rules.words.insert(id.into_inner(), Arc::new(words.into()));
    }
    toml::from_str::<Layer>(text)?.check(&rules)?;
    Ok(rules)
}

fn require_known(id: &Spanned<String>, rules: &SiteRules) -> Result<(), Fault> {
    let cause = || format!("there is no rule {:?}; see `jobgauge explain`", id.get_ref());
    rules.find(id.get_ref()).map(drop).ok_or_else(|| Fault::at(id, cause()))
}

/// The site, a cluster or a partition, as far as it switches rules off.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Layer {
    rules: Switches,
    partition: BTreeMap<String, Layer>,
    cluster: BTreeMap<String, Layer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Switches {
    disabled: Vec<Spanned<String>>,
}

impl Layer {
    fn check(&self, rules: &SiteRules) -> Result<(), Fault> {
        self.rules.disabled.iter().try_for_each(|id| require_known(id, rules))?;
        let mut below = self.partition.values().chain(self.cluster.values());
        below.try_for_each(|layer| layer.check(rules))
    }
}
