//! The optional configuration file. docs/configuration.md describes its keys.

mod draft;
mod file;
mod follow;
mod layers;
mod login;
mod node;
mod server;
mod site_rules;
mod storage;
mod submit;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;
use jobgauge_analysis::{Policy, Program, Programs, Settings};
use jobgauge_ledger::Accounting;
use jobgauge_ledger::quota::QuotaCommand;
use jobgauge_model::{Scheduler, Seconds};
use jobgauge_notify::NotifyConfig;
use jobgauge_prometheus::PrometheusConfig;
use toml::{Spanned, Table};

pub use draft::{Described, draft};
pub use follow::FollowConfig;
pub use login::{LdapConfig, LoginConfig, OidcConfig, ProjectPattern};
pub use server::ServerConfig;

use self::file::File;
use self::storage::StorageConfig;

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
        match fs::File::open(&path).and_then(jobgauge_model::read_settings) {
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
            policy: layers::policy(&raw, &common)?,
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
