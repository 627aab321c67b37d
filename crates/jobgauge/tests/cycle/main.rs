//! The commands around a job, from `check` to `compare`, driven as a user would.
// Clippy knows only the test functions themselves as tests, not what helps them.
#![allow(clippy::unwrap_used)]

mod check;
mod cluster;
#[path = "../common/mod.rs"]
mod common;
mod compare;
mod fixing;
mod interface;
mod mail_hook;
mod manual;
mod notify;
mod queue;
mod scale;
mod submit;
