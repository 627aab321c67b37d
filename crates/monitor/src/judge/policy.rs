//! Tells whether a verdict was given under today's thresholds.

use jobgauge_analysis::RULES;
use jobgauge_site::Config;

/// The policy of a run whose record is newer than its verdict.
pub const UNJUDGED: i64 = 0;
/// That of one which is to be judged again when there is time. A fingerprint is odd.
pub const OUTDATED: i64 = 2;

/// Changes with anything that can change a verdict.
pub fn fingerprint(config: &Config) -> i64 {
    let rules: Vec<_> = RULES.iter().map(|rule| rule.id).collect();
    let version = env!("CARGO_PKG_VERSION");
    // Judging a run is also what has its series fetched.
    let fetched = config.prometheus.is_set().then_some(config.prometheus.retention);
    let names = &config.clustercockpit.metrics;
    stable_hash(&format!("{version} {rules:?} {fetched:?} {names:?} {:?}", config.policy)) | 1
}

/// FNV-1a. The hashers of maps may change from one version to the next.
pub fn stable_hash(text: &str) -> i64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, mix) as i64
}
