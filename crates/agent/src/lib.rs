//! Samples a command, or a node and its jobs.
//!
//! `command` stands in for the command towards whoever started us, `sampler` measures a tree, and
//! `run` joins the two. `watch` is the agent of a node.

mod command;
mod gauges;
mod inside;
mod instruments;
mod pace;
mod ranks;
mod run;
mod sampler;
mod watch;

pub use command::Signals;
pub use ranks::{Gathered, Meeting, Seat};
pub use run::{Outcome, Plan, RunError, run};
pub use watch::{Claims, LoginPolicy, Settings, Stop, WatchError, sample_once, watch};
