//! The support desk's tables: the outbox, what has been told, and whether it helped.

mod effect;
mod outbox;
mod settings;
mod told;

pub use effect::{Habits, Notified};
pub use outbox::{Attempt, Backlog, Outgoing, OutgoingState};
pub use told::{Letter, Posting, Topic, Untold};
