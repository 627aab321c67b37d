//! Service units that a project may use in a period.

use jiff::civil::Date;
use jobgauge_model::Text;
use serde::{Deserialize, Serialize};

use crate::Ownership;
use crate::checked::{self, Check, MOST_AMOUNT};

const MOST_NAME_BYTES: usize = 255;
const MOST_NOTE_BYTES: usize = 1000;
const YEARS: std::ops::Range<i16> = 1970..2200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub project: Text,
    pub service_units: f64,
    #[serde(deserialize_with = "checked::day")]
    pub from: Date,
    /// Its last day.
    #[serde(deserialize_with = "checked::day")]
    pub to: Date,
    /// `None` for all of them.
    pub cluster: Option<Text>,
    #[serde(default)]
    pub covers: Covers,
    pub note: Option<Text>,
}

/// The nodes whose use is drawn from a grant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Covers {
    #[default]
    Shared,
    BuyIn,
    All,
}

impl Covers {
    pub const ALL: [Self; 3] = [Self::Shared, Self::BuyIn, Self::All];

    pub fn id(self) -> &'static str {
        match self {
            Self::Shared => "shared",
            Self::BuyIn => "buy-in",
            Self::All => "all",
        }
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|covers| covers.id() == id)
    }
}

impl Grant {
    /// Why it makes no sense, if it does not.
    pub fn fault(&self) -> Option<String> {
        let is_name = |name: &Text| !name.trim().is_empty() && name.len() <= MOST_NAME_BYTES;
        Some(if !is_name(&self.project) || !self.cluster.iter().all(is_name) {
            format!("a grant's project and cluster have names of 1 to {MOST_NAME_BYTES} bytes")
        } else if !(self.service_units > 0.0 && self.service_units <= MOST_AMOUNT) {
            format!("a grant has more than 0 and at most {MOST_AMOUNT:e} service units")
        } else if self.to < self.from {
            format!("the grant ends on {}, before it begins on {}", self.to, self.from)
        } else if !(YEARS.contains(&self.from.year()) && YEARS.contains(&self.to.year())) {
            format!("a grant lies in the years from {} to {}", YEARS.start, YEARS.end - 1)
        } else if self.note.as_ref().is_some_and(|note| note.len() > MOST_NOTE_BYTES) {
            format!("a grant's note has at most {MOST_NOTE_BYTES} bytes")
        } else {
            return None;
        })
    }

    pub(crate) fn is_for(&self, cluster: Option<&str>, ownership: Ownership) -> bool {
        let is_covered = match self.covers {
            Covers::Shared => ownership == Ownership::Shared,
            Covers::BuyIn => ownership == Ownership::BuyIn,
            Covers::All => true,
        };
        is_covered && (self.cluster.is_none() || self.cluster.as_deref() == cluster)
    }
}

impl Check for Grant {
    const MOST: usize = 100_000;

    fn check(&self) -> Result<(), String> {
        self.fault().map_or(Ok(()), Err)
    }
}
