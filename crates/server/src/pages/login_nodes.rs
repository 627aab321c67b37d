//! The login nodes, each with its processes over the CPU-time limit.

use askama::Template;
use axum::extract::State;
use axum::response::Html;
use jobgauge_model::decimal;
use jobgauge_render::html::or_dash;

use super::clock::Clock;
use super::{Section, Shell};
use crate::login_nodes::{Watched, all};
use crate::{App, Failure, Visitor};

#[derive(Template)]
#[template(path = "login_nodes/page.html")]
struct Page {
    shell: Shell,
    is_staff: bool,
    nodes: Vec<Processes>,
}

/// Those of one node. Its own page shows them too.
#[derive(Template)]
#[template(path = "login_nodes/processes.html")]
pub struct Processes {
    node: Watched,
    seen: String,
}

pub async fn show(State(app): State<App>, visitor: Visitor) -> Result<Html<String>, Failure> {
    Shell::around(&app, visitor, Section::Clusters, "Login nodes", |monitor, principal, shell| {
        let clock = Clock::of(monitor);
        let nodes = all(monitor, principal)?.into_iter().map(|node| Processes::new(node, &clock));
        Ok(Html(Page { shell, is_staff: principal.is_staff(), nodes: nodes.collect() }.render()?))
    })
    .await
}

impl Processes {
    pub fn new(node: Watched, clock: &Clock) -> Self {
        Self { seen: clock.ago(node.seen), node }
    }

    /// The user and the program, and then the figures.
    fn rows(&self) -> impl Iterator<Item = (&str, &str, [String; 6])> {
        self.node.login.over_limit.iter().map(|over| {
            let process = &over.process;
            let figures = [
                process.cpu.to_string(),
                or_dash(process.busy_cores.map(decimal)),
                or_dash(over.age),
                process.threads.to_string(),
                or_dash(process.mem),
                process.pid.to_string(),
            ];
            (over.user.as_str(), process.program.as_str(), figures)
        })
    }
}
