//! A letter in words, ready to be stored and sent.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Kind;

/// It is kept as JSON in outboxes, and is the body of a webhook.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub version: u32,
    /// The same in every attempt, so that a receiver can drop repeats.
    pub id: String,
    pub kind: Kind,
    pub created: Timestamp,
    pub user: String,
    /// What is already known of the user's address, as from their login.
    pub address: Option<String>,
    pub subject: String,
    pub text: String,
    pub html: Option<String>,
    /// The letter's fields.
    pub data: serde_json::Value,
}

impl Message {
    /// Of text alone.
    pub fn new(kind: Kind, user: &str, subject: &str, text: String, now: Timestamp) -> Self {
        const LONGEST_SUBJECT: usize = 250;
        let subject = crate::item::plain(subject.trim()).chars().take(LONGEST_SUBJECT).collect();
        Self {
            version: 1,
            id: format!("{:x}-{:016x}", now.as_second(), fastrand::u64(..)),
            kind,
            created: now,
            user: user.into(),
            address: None,
            subject,
            text,
            html: None,
            data: serde_json::Value::Null,
        }
    }
}
