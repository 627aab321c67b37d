//! The `[submit]` tables, laid over each other like the others.

use jobgauge_model::{Job, Seconds, Text};
use jobgauge_scripts::{NodeClass, Submission};
use toml::Table;

use super::Config;
use super::layers::children;

impl Config {
    /// What a job may ask for there. Without a partition it is the default one's or, if the site
    /// names none, whatever some partition allows.
    pub fn submission(&self, cluster: Option<&str>, partition: Option<&str>) -> Submission {
        let cluster = cluster.or_else(|| self.only_cluster());
        let mut site = self.layered(cluster, None);
        if let Some(partition) = partition.or(site.default_partition.as_deref()) {
            return self.layered(cluster, Some(partition));
        }
        let tables = [Some(&self.tables), self.cluster_table(cluster)].into_iter().flatten();
        for (name, _) in tables.flat_map(|table| children(table, "partition")) {
            let own = self.layered(cluster, Some(name));
            site.max_time = site.max_time.zip(own.max_time).map(|(a, b)| Seconds::max(a, b));
            // Where the site as a whole is not described, other nodes may be larger.
            if !site.node_classes.is_empty() {
                let known = site.node_classes.clone();
                let others = own.node_classes.into_iter().filter(|class| !known.contains(class));
                site.node_classes.extend(others);
            }
        }
        site
    }

    fn only_cluster(&self) -> Option<&str> {
        let mut names = children(&self.tables, "cluster").map(|(name, _)| name);
        names.next().filter(|_| names.next().is_none())
    }

    fn cluster_table(&self, cluster: Option<&str>) -> Option<&Table> {
        self.tables.get("cluster")?.get(cluster?)?.as_table()
    }

    fn layered(&self, cluster: Option<&str>, partition: Option<&str>) -> Submission {
        let wholes = [Some(&self.tables), self.cluster_table(cluster)];
        let parts = wholes.map(|table| table?.get("partition")?.get(partition?)?.as_table());
        let layers = wholes.into_iter().chain(parts);
        let tables = layers.filter_map(|layer| layer?.get("submit")?.as_table());
        // Each table was checked when the file was read.
        let merged: Table = tables.flat_map(Table::clone).collect();
        let mut submission: Submission = merged.try_into().unwrap_or_default();

        let (cluster, partition) = (cluster.map(Text::from), partition.map(Text::from));
        let settings = self.policy.settings(&Job { cluster, partition, ..Job::default() });
        let (limits, node) = (&settings.limits, &settings.node);
        (submission.default_time, submission.max_time) = (limits.default_time, limits.max_time);
        submission.kills_oversubscribed = limits.kills_oversubscribed == Some(true);
        let uniform = NodeClass {
            cores: node.cores,
            threads_per_core: node.threads_per_core,
            memory: node.memory,
            gpus: node.gpus,
            ..NodeClass::default()
        };
        if submission.node_classes.is_empty() && uniform != NodeClass::default() {
            submission.node_classes.push(uniform);
        }
        submission
    }
}

#[test]
fn a_partition_has_its_own_rules_and_a_job_without_one_may_go_anywhere() {
    let text = "node.cores = 8
        limits.max_time = '1h'
        submit.threads_env = 'omp'
        partition.big = { node.cores = 64, limits.max_time = '2h', submit.requires_project = true }";
    let config = Config::parse(text).ok().unwrap();
    let seen = |partition| {
        let rules = config.submission(None, partition);
        assert_eq!(rules.threads_env.as_deref(), Some("omp"));
        let cores: Vec<_> = rules.node_classes.iter().filter_map(|class| class.cores).collect();
        (cores, rules.max_time.unwrap().hours(), rules.requires_project)
    };
    assert_eq!(seen(Some("small")), (vec![8], 1.0, false));
    assert_eq!(seen(Some("big")), (vec![64], 2.0, true));
    assert_eq!(seen(None), (vec![8, 64], 2.0, false));
}
