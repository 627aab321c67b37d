//! What keeps any caller from using up the server. `docs/limits.md` states these.

mod connections;
mod memory;
mod pace;
mod rates;
mod turns;

use std::time::Duration;

pub use connections::Door;
pub use memory::Claim;
pub use pace::{Pace, network};
pub use rates::{Caller, Rates};
pub use turns::{Turn, Turns};

/// The request line and the headers: four times the longest query.
pub const MOST_HEAD_BYTES: u32 = 128 << 10;
/// For the routes that state no limit of their own, all of which take forms.
pub const MOST_FORM_BYTES: usize = 64 << 10;
/// Of one connection of HTTP/2.
pub const MOST_STREAMS: u32 = 100;
/// Of one person, which leaves threads for the others.
pub const MOST_REQUESTS_AT_ONCE: usize = 64;

/// For a request's head, and between requests. Longer than nginx keeps an idle connection.
pub const LONGEST_WAIT_FOR_HEAD: Duration = Duration::from_secs(75);
pub const LONGEST_PAUSE_IN_BODY: Duration = Duration::from_secs(30);
pub const LONGEST_REQUEST: Duration = Duration::from_secs(300);
/// Ends what the others miss: a client that does not read its answer, or idles on HTTP/2.
const LONGEST_STANDSTILL: Duration = Duration::from_secs(330);
