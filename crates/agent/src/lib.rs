//! Samples a command, or a node and its jobs.
//!
//! `run` measures one command, for which `command` stands in towards whoever started us, and `ranks`
//! joins many such runs. `watch` is the agent of a node. Both measure with `processes`, `inside`
//! and `instruments`.

mod command;
mod cost;
mod footprint;
mod inside;
mod instruments;
mod processes;
mod ranks;
mod run;
mod watch;

pub use command::Signals;
pub use ranks::{Gathered, Meeting, Seat};
pub use run::{Outcome, Plan, RunError, run};
pub use watch::{Claims, LoginPolicy, Settings, Stop, WatchError, sample_once, watch};
