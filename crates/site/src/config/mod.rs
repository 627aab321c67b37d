//! The optional configuration file. docs/configuration.md describes its keys.

mod draft;
mod follow;
mod login;
mod server;
mod site_rules;
mod storage;
mod submit;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use jiff::tz::TimeZone;
use jobgauge_analysis::{
    Limits, Override, OwnRule, Policy, Program, Programs, Settings, Thresholds, Words,
};
use jobgauge_ledger::Accounting;
use jobgauge_ledger::quota::QuotaCommand;
use jobgauge_model::{Bytes, NodeSpec, Scheduler, Seconds, Text};
use jobgauge_notify::NotifyConfig;
use jobgauge_prometheus::PrometheusConfig;
use jobgauge_scripts::Submission;
use serde::Deserialize;
use toml::{Spanned, Table};

pub use draft::{Described, draft};
pub use follow::FollowConfig;
pub use login::{LdapConfig, LoginConfig, OidcConfig, ProjectPattern};
pub use server::ServerConfig;
use storage::StorageConfig;

const SECTIONS: [&str; 3] = ["rules", "limits", "node"];
const MOST_BYTES: u64 = 16 << 20;
const MOST_PROGRAMS: usize = 1000;

#[derive(Clone, Debug)]
pub struct Config {
    pub policy: Policy,
    pub accounting: Accounting,
    /// `None` leaves it to what is installed.
    pub quota: Option<Vec<QuotaCommand>>,
    pub scheduler: Option<Scheduler>,
    /// Of the times that schedulers write without one.
    pub zone: TimeZone,
    pub command_timeout: Duration,
    pub notify: NotifyConfig,
    pub server: ServerConfig,
    pub storage: StorageConfig,
    pub login: LoginConfig,
    pub follow: Vec<FollowConfig>,
    pub prometheus: PrometheusConfig,
    pub clustercockpit: jobgauge_clustercockpit::Config,
    /// The file as it was read, for [`Self::submission`].
    pub tables: Table,
}

#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", .path.display(), .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct ConfigError {
    path: PathBuf,
    line: Option<usize>,
    cause: String,
}

impl Default for Config {
    fn default() -> Self {
        let (policy, command_timeout) = (Policy::default(), Duration::from_secs(30));
        Self {
            policy,
            accounting: Accounting::default(),
            quota: None,
            scheduler: None,
            zone: TimeZone::system(),
            command_timeout,
            notify: NotifyConfig::default(),
            server: ServerConfig::default(),
            storage: StorageConfig::default(),
            login: LoginConfig::default(),
            follow: Vec::new(),
            prometheus: PrometheusConfig::default(),
            clustercockpit: Default::default(),
            tables: Table::new(),
        }
    }
}

impl Config {
    /// Reads `path` or, without one, the user's file or else the site's, if there is one.
    pub fn load(path: Option<&Path>) -> Result<Self, ConfigError> {
        let Some(path) = path.map(PathBuf::from).or_else(Self::usual_file) else {
            return Ok(Self::default());
        };
        let read = |file| io::read_to_string(io::Read::take(file, MOST_BYTES));
        match fs::File::open(&path).and_then(read) {
            Ok(text) => Self::parse(&text).map_err(|Fault { at, cause }| {
                let line = at.map(|at| text.bytes().take(at).filter(|b| *b == b'\n').count() + 1);
                ConfigError { path, line, cause }
            }),
            Err(error) => Err(ConfigError { path, line: None, cause: error.to_string() }),
        }
    }

    pub fn usual_file() -> Option<PathBuf> {
        let var =
            |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let own = var("XDG_CONFIG_HOME").or_else(|| Some(var("HOME")?.join(".config")));
        let folders = own.into_iter().chain([PathBuf::from("/etc")]);
        folders.map(|folder| folder.join("jobgauge/config.toml")).find(|path| path.is_file())
    }

    fn parse(text: &str) -> Result<Self, Fault> {
        // Once with types, for errors that know their line; once without, to lay tables over
        // each other.
        let (file, raw): (File, Table) = (toml::from_str(text)?, toml::from_str(text)?);
        let common = Settings {
            programs: programs(file.program)?,
            site_rules: site_rules::read(text, file.rule, file.words)?.into(),
            ..Settings::default()
        };
        let mut config = Self {
            policy: policy(&raw, &common)?,
            quota: file.quota,
            notify: file.notify,
            accounting: file.accounting,
            server: file.server,
            storage: file.storage,
            login: file.login,
            follow: file.follow,
            prometheus: file.prometheus,
            clustercockpit: file.clustercockpit,
            tables: raw,
            ..Self::default()
        };
        if let Some(name) = file.scheduler {
            let cause = "the scheduler is one of slurm, pbs and gridengine";
            config.scheduler =
                Some(Scheduler::from_id(name.as_ref()).ok_or(Fault::at(&name, cause))?);
        }
        let is_rule = |pattern: &str| {
            common.site_rules.all().any(|rule| jobgauge_notify::fits(pattern, rule.id))
        };
        config.notify.check(&is_rule).map_err(|f| Fault { at: Some(f.at), cause: f.cause })?;
        if let Some(name) = file.timezone {
            config.zone = TimeZone::get(name.as_ref()).map_err(|error| Fault::at(&name, error))?;
        }
        if let Some(timeout) = file.command_timeout {
            config.command_timeout = Duration::from_secs_f64(timeout.min(Seconds::DAY).0);
        }
        Ok(config)
    }
}

/// The site's tables, overlaid by the partition's, the cluster's, and that cluster's partition's.
fn policy(site: &Table, common: &Settings) -> Result<Policy, Fault> {
    let mut overrides = Vec::new();
    let mut add = |cluster: Option<&str>, partition: Option<&str>, layers: &[Option<&Table>]| {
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

fn children<'a>(table: &'a Table, key: &str) -> impl Iterator<Item = (&'a str, &'a Table)> {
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

/// The built-in table with the site's entries. Each goes in front, so the last is added first.
fn programs(own: Vec<Spanned<Program>>) -> Result<Programs, Fault> {
    if let Some(excess) = own.get(MOST_PROGRAMS) {
        return Err(Fault::at(excess, format!("there can be at most {MOST_PROGRAMS} programs")));
    }
    own.iter().rev().try_fold(Programs::default(), |table, entry| {
        table.with(entry.as_ref().clone()).map_err(|cause| Fault::at(entry, cause))
    })
}

struct Fault {
    /// A byte offset into the file.
    at: Option<usize>,
    cause: String,
}

impl Fault {
    fn at<T>(value: &Spanned<T>, cause: impl ToString) -> Self {
        Self { at: Some(value.span().start), cause: cause.to_string() }
    }
}

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        Self { at: error.span().map(|span| span.start), cause: error.message().into() }
    }
}

/// The fields that begin with `_` are only checked here; `policy` reads them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    scheduler: Option<Spanned<String>>,
    timezone: Option<Spanned<String>>,
    command_timeout: Option<Seconds>,
    #[serde(default)]
    notify: NotifyConfig,
    #[serde(default)]
    accounting: Accounting,
    #[serde(default)]
    server: ServerConfig,
    #[serde(default)]
    storage: StorageConfig,
    #[serde(default)]
    login: LoginConfig,
    #[serde(default)]
    follow: Vec<FollowConfig>,
    #[serde(default)]
    prometheus: PrometheusConfig,
    #[serde(default)]
    clustercockpit: jobgauge_clustercockpit::Config,
    #[serde(default)]
    program: Vec<Spanned<Program>>,
    #[serde(default)]
    rule: Vec<Spanned<OwnRule>>,
    #[serde(default)]
    words: BTreeMap<Spanned<String>, Words>,
    quota: Option<Vec<QuotaCommand>>,
    #[serde(default, rename = "rules")]
    _rules: Thresholds,
    #[serde(default, rename = "limits")]
    _limits: Limits,
    #[serde(default, rename = "node")]
    _node: Node,
    #[serde(default, rename = "submit")]
    _submit: Submission,
    #[serde(default, rename = "partition")]
    _partitions: BTreeMap<String, Layer<Nothing>>,
    #[serde(default, rename = "cluster")]
    _clusters: BTreeMap<String, Layer<BTreeMap<String, Layer<Nothing>>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Layer<Partitions: Default> {
    #[serde(rename = "rules")]
    _rules: Thresholds,
    #[serde(rename = "limits")]
    _limits: Limits,
    #[serde(rename = "node")]
    _node: Node,
    #[serde(rename = "submit")]
    _submit: Submission,
    #[serde(rename = "partition")]
    _partitions: Partitions,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Nothing {}

/// The `[node]` table, in the units of a data sheet.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Node {
    cores: Option<u32>,
    threads_per_core: Option<u32>,
    memory: Option<Bytes>,
    gpus: Option<u32>,
    mem_bandwidth_gb_s: Option<f64>,
    interconnect_gbit_s: Option<f64>,
    file_system_gbit_s: Option<f64>,
    scalar_gflop_s: Option<f64>,
    simd_gflop_s: Option<f64>,
}

impl From<Node> for NodeSpec {
    fn from(node: Node) -> Self {
        let giga =
            |rate: Option<f64>| rate.map(|rate| rate * 1e9).filter(|r| r.is_normal() && *r > 0.0);
        let bytes = |bits: f64| bits / 8.0;
        Self {
            cores: node.cores,
            threads_per_core: node.threads_per_core,
            memory: node.memory,
            gpus: node.gpus,
            mem_bandwidth: giga(node.mem_bandwidth_gb_s),
            interconnect: giga(node.interconnect_gbit_s).map(bytes),
            file_system: giga(node.file_system_gbit_s).map(bytes),
            flops_scalar: giga(node.scalar_gflop_s),
            flops_simd: giga(node.simd_gflop_s),
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use jobgauge_model::Job;

    use super::*;

    fn load(text: &str) -> Result<Config, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        let path = file.path().to_str().unwrap();
        Config::load(Some(file.path())).map_err(|error| error.to_string().replace(path, "FILE"))
    }

    #[test]
    fn the_most_specific_table_wins_key_by_key() {
        let config = load(
            "node = { cores = 1, gpus = 1, threads_per_core = 1 }
            partition.gpu.node = { gpus = 4 }
            cluster.alpha.node = { cores = 2, gpus = 2 }
            cluster.alpha.partition.gpu.node = { threads_per_core = 8 }",
        );
        let policy = config.unwrap().policy;
        let node = |cluster: &str, partition: &str| {
            let job = Job {
                cluster: Some(cluster.into()),
                partition: Some(partition.into()),
                ..Job::default()
            };
            let node = &policy.settings(&job).node;
            [node.cores, node.gpus, node.threads_per_core].map(Option::unwrap)
        };
        assert_eq!(node("beta", "batch"), [1, 1, 1]);
        assert_eq!(node("beta", "gpu"), [1, 4, 1]);
        assert_eq!(node("alpha", "batch"), [2, 2, 1]);
        assert_eq!(node("alpha", "gpu"), [2, 4, 8]);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, expected) in [
            ("\n[cluster.a.rules]\nidle_core = 0.5", "FILE:3: unknown field `idle_core`"),
            ("[node]\nmemory = \"lots\"", "FILE:2: \"lots\" is not a size"),
            ("[rules]\ndisabled = [\"idle\"]", "FILE:2: there is no rule \"idle\""),
            ("[rules]\nidle_cores_below = 60", "FILE:2: 60 is not a fraction"),
            ("[rules]\nmemory_headroom = 0.2", "FILE:2: 0.2 is not a factor"),
            ("[[program]]\nname = 'R'\nthread = ''", "FILE:3: unknown field `thread`"),
            ("\n[[program]]\nname = 'Ours'", "FILE:2: \"Ours\" needs commands"),
            ("[[notify.policy]]\nrules = [\n'idle']", "FILE:3: there is no rule \"idle\""),
            ("[[notify.policy]]\nmin_gpu_hours = -1", "FILE:2: -1 is not a number of hours"),
            ("[notify]\nreply_to = 'a@x.org, b@x.org'", "FILE:2: \"a@x.org, b@x.org\" is not an"),
            ("\n[notify.smtp]\nhost = 'mail'", "FILE:2: mail needs a sender"),
            ("[storage]\ncatalogue = 'mysql://db'", "FILE:2: write this URL like postgres://"),
            ("[login.ldap]\nurl = 'ldap.example'", "FILE:2: write the url like"),
            ("\n[login.ldap]\nurl = 'ldaps://a'", "FILE:2: [login.ldap] needs user_base"),
            ("[login.ldap]\nuser_filter = '(uid=a)'", "FILE:2: \"(uid=a)\" needs {user}"),
            ("[login.groups]\nlead = ['pi']", "FILE:2: \"pi\" needs {project}"),
            ("\nscheduler = \"lsf\"", "FILE:2: the scheduler is one of"),
        ] {
            let error = load(text).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads() {
        let config = load("\u{feff}[node]\r\ninterconnect_gbit_s = 100\r\n").unwrap();
        assert_eq!(config.policy.site.node.interconnect, Some(12.5e9));
    }
}
