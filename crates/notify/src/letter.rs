//! What a message says, before it is put into words. Templates and webhooks see these fields, so
//! add to them and rename none.

use jobgauge_model::Waste;
use serde::{Deserialize, Serialize};

use crate::item::Item;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Letter {
    pub kind: Kind,
    pub user: String,
    pub site_name: String,
    pub reply_to: Option<String>,
    /// The server's.
    pub url: Option<String>,
    /// The names of the policies that called for it.
    pub policies: Vec<String>,
    /// Their paragraphs.
    pub texts: Vec<String>,
    /// From the member of staff who sent it.
    pub note: Option<String>,
    pub job_count: usize,
    /// Those of them that only suffered from a node's fault.
    pub node_fault_count: usize,
    pub rules: Vec<String>,
    /// What the user could have saved.
    pub waste: Waste,
    /// `waste` in words. May be empty.
    pub cost: String,
    /// The costliest first.
    pub items: Vec<Item>,
    /// Those beyond `items`.
    pub more_jobs: usize,
    /// When a running job will be cancelled.
    pub cancel_at: Option<String>,
    /// All the jobs that will be, which may be more than `items` shows.
    pub cancel_ids: Vec<String>,
    pub grant: Option<GrantAlert>,
    /// Of all the runs that it tells of.
    #[serde(skip)]
    pub keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Digest,
    /// Sent by staff from a job's page.
    Job,
    /// About a job that still runs.
    Warning,
    Cancelled,
    Grant,
    /// The scheduler's own mail, with the verdict added.
    EndOfJob,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Digest, Self::Job, Self::Warning, Self::Cancelled, Self::Grant, Self::EndOfJob];

    /// Also the stem of its templates' names.
    pub fn id(self) -> &'static str {
        match self {
            Self::Digest => "digest",
            Self::Job => "job",
            Self::Warning => "warning",
            Self::Cancelled => "cancelled",
            Self::Grant => "grant",
            Self::EndOfJob => "end-of-job",
        }
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.id() == id)
    }
}

/// Amounts are service units, and like the dates already in words.
#[derive(Clone, Debug, Default, Serialize)]
pub struct GrantAlert {
    pub project: String,
    pub used_percent: u32,
    pub used: String,
    pub granted: String,
    pub left: String,
    pub ends: Option<String>,
    pub runs_out: Option<String>,
    pub url: Option<String>,
}
