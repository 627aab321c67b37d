//! Disk quotas, as the site's commands print them. See docs/quotas.md.

mod command;
mod table;
#[cfg(test)]
mod tests;
mod words;

use jiff::Timestamp;
use jobgauge_model::Text;
use serde::{Deserialize, Serialize};

pub use self::command::QuotaCommand;
pub use self::words::{Line, explain_failed_write};

const SCHEMA: u32 = 1;
const MOST_QUOTAS: usize = 1000;
/// From this share on, a quota is nearly full.
const NEARLY_FULL: f64 = 0.9;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holder {
    User(Text),
    Project(Text),
}

/// One holder's, on one file system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quota {
    pub filesystem: String,
    #[serde(default)]
    pub bytes: Option<Allowance>,
    #[serde(default)]
    pub files: Option<Allowance>,
    /// Some of the file system's servers did not answer, so more may be in use.
    #[serde(default)]
    pub incomplete: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    pub used: u64,
    /// It may be exceeded until the grace is over.
    pub soft: Option<u64>,
    pub hard: Option<u64>,
    /// The seconds of grace that are left; 0 when it is over.
    pub grace_s: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Within,
    NearlyFull,
    /// Over the soft limit, and not known to be out of grace.
    Over,
    /// Writes fail.
    Full,
}

/// All that the commands said of some holders.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Quotas {
    pub held: Vec<(Holder, Quota)>,
    /// Why some may be missing.
    pub problems: Vec<String>,
}

/// Reads the table of `quota` or `lfs quota`, or a site's JSON.
pub fn read(printed: &str, now: Timestamp) -> Result<Vec<Quota>, String> {
    #[derive(Deserialize)]
    struct Document {
        schema: u32,
        quotas: Vec<Quota>,
    }
    let printed = printed.trim_start_matches('\u{feff}');
    let mut quotas = if printed.trim_start().starts_with('{') {
        let document: Document = serde_json::from_str(printed).map_err(|e| e.to_string())?;
        if document.schema != SCHEMA {
            return Err(format!("its schema is {}, and not {SCHEMA}", document.schema));
        }
        document.quotas
    } else {
        table::read(printed, now)?
    };
    if quotas.len() > MOST_QUOTAS {
        return Err(format!("it lists more than {MOST_QUOTAS} quotas"));
    }
    // Every quota system writes 0 for "no limit".
    for it in quotas.iter_mut().flat_map(|quota| quota.bytes.iter_mut().chain(&mut quota.files)) {
        [it.soft, it.hard] = [it.soft, it.hard].map(|limit| limit.filter(|limit| *limit > 0));
    }
    Ok(quotas)
}

impl Holder {
    pub fn name(&self) -> &str {
        let (Self::User(name) | Self::Project(name)) = self;
        name
    }
}

impl std::fmt::Display for Holder {
    fn fmt(&self, to: &mut std::fmt::Formatter) -> std::fmt::Result {
        let kind = if matches!(self, Self::User(_)) { "user" } else { "project" };
        write!(to, "{kind} {}", self.name())
    }
}

impl Quota {
    /// The worse of its two.
    pub fn standing(&self) -> Standing {
        let both = self.bytes.iter().chain(&self.files);
        both.map(Allowance::standing).max().unwrap_or(Standing::Within)
    }
}

impl Allowance {
    /// The one to stay under.
    pub fn limit(&self) -> Option<u64> {
        self.soft.into_iter().chain(self.hard).min()
    }

    pub fn share(&self) -> Option<f64> {
        Some(self.used as f64 / self.limit()? as f64)
    }

    pub fn standing(&self) -> Standing {
        let is_over = self.soft.is_some_and(|soft| self.used > soft);
        if self.hard.is_some_and(|hard| self.used >= hard) || (is_over && self.grace_s == Some(0)) {
            Standing::Full
        } else if is_over {
            Standing::Over
        } else if self.share() >= Some(NEARLY_FULL) {
            Standing::NearlyFull
        } else {
            Standing::Within
        }
    }
}

impl Quotas {
    pub fn is_empty(&self) -> bool {
        self.held.is_empty() && self.problems.is_empty()
    }

    pub fn extend(&mut self, other: Self) {
        self.held.extend(other.held);
        self.problems.extend(other.problems);
    }

    /// The entries of `quotas` in our own JSON.
    pub fn json(&self) -> serde_json::Value {
        let entry = |(holder, quota): &(Holder, Quota)| {
            let mut entry = serde_json::json!(quota);
            entry["user"] = matches!(holder, Holder::User(_)).then_some(holder.name()).into();
            entry["project"] = matches!(holder, Holder::Project(_)).then_some(holder.name()).into();
            entry["standing"] = serde_json::json!(quota.standing());
            entry
        };
        self.held.iter().map(entry).collect()
    }
}
