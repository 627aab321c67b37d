//! Every key that the file may have.

use std::collections::BTreeMap;

use jobgauge_analysis::{Limits, OwnRule, Program, Thresholds, Words};
use jobgauge_ledger::Accounting;
use jobgauge_ledger::quota::QuotaCommand;
use jobgauge_model::Seconds;
use jobgauge_notify::NotifyConfig;
use jobgauge_prometheus::PrometheusConfig;
use jobgauge_scripts::Submission;
use serde::Deserialize;
use toml::Spanned;

use super::node::Node;
use super::storage::StorageConfig;
use super::{FollowConfig, LoginConfig, ServerConfig};

/// The fields that begin with `_` are only checked here; they are read in layers.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub scheduler: Option<Spanned<String>>,
    pub timezone: Option<Spanned<String>>,
    pub command_timeout: Option<Seconds>,
    #[serde(default)]
    pub notify: NotifyConfig,
    #[serde(default)]
    pub accounting: Accounting,
    #[serde(default)]
    pub server: ServerConfig,
    #[serde(default)]
    pub storage: StorageConfig,
    #[serde(default)]
    pub login: LoginConfig,
    #[serde(default)]
    pub follow: Vec<FollowConfig>,
    #[serde(default)]
    pub prometheus: PrometheusConfig,
    #[serde(default)]
    pub clustercockpit: jobgauge_clustercockpit::Config,
    #[serde(default)]
    pub program: Vec<Spanned<Program>>,
    #[serde(default)]
    pub rule: Vec<Spanned<OwnRule>>,
    #[serde(default)]
    pub words: BTreeMap<Spanned<String>, Words>,
    pub quota: Option<Vec<QuotaCommand>>,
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
