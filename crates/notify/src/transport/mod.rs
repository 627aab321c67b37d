//! The ways by which a message leaves.

pub(crate) mod mail;
pub(crate) mod smtp;
pub(crate) mod webhook;

use serde::{Deserialize, Serialize};

/// Each is tried and retried on its own, so that one being down repeats nothing on the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Channel {
    Mail,
    Webhook,
}

impl Channel {
    pub fn id(self) -> &'static str {
        match self {
            Self::Mail => "mail",
            Self::Webhook => "webhook",
        }
    }

    pub fn from_id(id: &str) -> Option<Self> {
        [Self::Mail, Self::Webhook].into_iter().find(|channel| channel.id() == id)
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct SendError {
    pub retry: Retry,
    /// One line, without secrets.
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// No message can go this way now: it is down, or refuses our certificate check or password.
    ChannelDown,
    /// This message may go later.
    Later,
    Never,
}

impl Retry {
    pub fn because(self, cause: impl ToString) -> SendError {
        SendError { retry: self, cause: crate::item::plain(&cause.to_string()) }
    }
}
