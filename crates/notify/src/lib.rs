//! Decides who is told what, and writes and sends the message.
//!
//! Policies choose findings, which are folded into a [`Letter`]. Templates make that a [`Message`],
//! which can be stored, and is sent on each [`Channel`].

mod address;
mod call;
pub mod command;
mod config;
mod duration;
mod item;
mod journal;
mod letter;
mod lists;
mod message;
mod notifier;
mod outbox;
mod policy;
mod references;
mod sample;
mod setup;
mod templates;
mod transport;
mod watch;

pub use call::Call;
pub use config::{Fault, NotifyConfig};
pub use journal::{Journal, Lock};
pub use letter::{GrantAlert, Kind, Letter};
pub use lists::fits;
pub use message::Message;
pub use notifier::Notifier;
pub use outbox::{Outbox, Parcel};
pub use setup::SetupError;
pub use templates::BUILT_IN as TEMPLATES;
pub use transport::{Channel, Retry, SendError};
pub use watch::{CancelMode, IDLE_GPU, Running};
