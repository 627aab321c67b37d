//! `[rules]`, `[limits]` and `[node]`, which each cluster and partition can override key by key.

use jobgauge_analysis::{Override, Policy, Settings, Thresholds};
use jobgauge_model::Text;
use toml::Table;

use super::Fault;
use super::node::Node;

const SECTIONS: [&str; 3] = ["rules", "limits", "node"];
/// Each cluster has one for each of the site's partitions.
const MOST_OVERRIDES: usize = 10_000;

/// The site's tables, overlaid by the partition's, the cluster's, and that cluster's partition's.
pub(super) fn policy(site: &Table, common: &Settings) -> Result<Policy, Fault> {
    let mut overrides = Vec::new();
    let mut add = |cluster: Option<&str>, partition: Option<&str>, layers: &[Option<&Table>]| {
        if overrides.len() == MOST_OVERRIDES {
            let cause = format!("its clusters and partitions make over {MOST_OVERRIDES} pairs");
            return Err(Fault { at: None, cause });
        }
        let (cluster, partition) = (cluster.map(Text::from), partition.map(Text::from));
        settings(layers, common)
            .map(|settings| overrides.push(Override { cluster, partition, settings }))
    };
    for (cluster, own) in children(site, "cluster") {
        for (partition, _) in children(own, "partition").chain(children(site, "partition")) {
            let [shared, its] =
                [site, own].map(|table| table.get("partition")?.get(partition)?.as_table());
            add(Some(cluster), Some(partition), &[Some(site), Some(own), shared, its])?;
        }
        add(Some(cluster), None, &[Some(site), Some(own)])?;
    }
    for (partition, own) in children(site, "partition") {
        add(None, Some(partition), &[Some(site), Some(own)])?;
    }
    Ok(Policy { site: settings(&[Some(site)], common)?, overrides })
}

pub(super) fn children<'a>(
    table: &'a Table,
    key: &str,
) -> impl Iterator<Item = (&'a str, &'a Table)> {
    let children = table.get(key).and_then(toml::Value::as_table).into_iter().flatten();
    children.filter_map(|(name, child)| Some((name.as_str(), child.as_table()?)))
}

fn settings(layers: &[Option<&Table>], common: &Settings) -> Result<Settings, Fault> {
    let [rules, limits, node] = SECTIONS.map(|section| {
        let tables = layers.iter().filter_map(|layer| (*layer)?.get(section)?.as_table());
        tables.flat_map(Table::clone).collect::<Table>()
    });
    let rules: Thresholds = rules.try_into()?;
    let (limits, node) = (limits.try_into()?, node.try_into::<Node>()?.into());
    Ok(Settings { rules, limits, node, ..common.clone() })
}
