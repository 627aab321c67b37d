//! Decides who is told what, and writes and sends the message.
//!
//! Policies choose findings, which are folded into a [`Letter`]. Templates make that a [`Message`],
//! which can be stored, and is sent on each [`Channel`].

mod address;
pub mod command;
mod config;
mod item;
mod letter;
mod message;
mod notifier;
mod policy;
mod sample;
mod setup;
mod templates;
mod transport;

pub use config::{Fault, NotifyConfig};
pub use letter::{GrantAlert, Kind, Letter};
pub use message::Message;
pub use notifier::Notifier;
pub use setup::SetupError;
pub use templates::BUILT_IN as TEMPLATES;
pub use transport::{Channel, Retry, SendError};
