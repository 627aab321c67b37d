//! Takes in samples, jobs and node states from a NATS server. NATS keeps nothing, so what is
//! published while no jobgauge listens is lost.

mod connection;

use std::time::Duration;

use async_nats::{Client, Message};
use futures_util::{FutureExt, StreamExt};
use jiff::Timestamp;
use jobgauge_clustercockpit::messages::{Event, events};
use jobgauge_model::Text;
use jobgauge_monitor::{Monitor, Stopped};
use jobgauge_recording::line_protocol::{self, Defaults};
use tokio::runtime::Runtime;

use crate::App;
use crate::complaint::Complaint;

/// Those that wait share one commit.
const MOST_AT_ONCE: usize = 1000;
const REPEAT_COMPLAINT_AFTER: Duration = Duration::from_secs(60);

/// What a subject is trusted with: a node that may publish samples must not start jobs.
#[derive(Clone)]
enum Content {
    /// With the cluster of the lines that name none.
    Samples(Text),
    Jobs,
    NodeStates,
}

/// Fails only on a file that cannot be read. A server that is away is tried again and again.
pub fn start(app: &App, runtime: &Runtime) -> Result<(), String> {
    let Some(config) = app.monitor.config.clustercockpit.nats.clone() else { return Ok(()) };
    let (options, app) = (connection::options(&config)?, app.clone());
    runtime.spawn(async move {
        let client = match options.connect(&config.url).await {
            Ok(client) => client,
            Err(error) => return tracing::error!(cause = error.to_string(), "cannot use NATS"),
        };
        let samples =
            config.metrics.into_iter().map(|it| (it.subject, Content::Samples(it.cluster)));
        let jobs = config.jobs.map(|subject| (subject, Content::Jobs));
        let nodes = config.node_states.map(|subject| (subject, Content::NodeStates));
        let group = config.group.unwrap_or_else(|| "jobgauge".into());
        for (subject, content) in samples.chain(jobs).chain(nodes) {
            // One subject may carry several kinds, and a group gets each message only once.
            let group = format!("{group}.{}", content.name());
            tokio::spawn(listen(app.clone(), client.clone(), (subject, group), content));
        }
    });
    Ok(())
}

async fn listen(app: App, client: Client, (subject, group): (String, String), content: Content) {
    let mut messages = match client.queue_subscribe(subject.clone(), group).await {
        Ok(messages) => messages,
        Err(error) => {
            return tracing::error!(subject, cause = error.to_string(), "cannot subscribe");
        }
    };
    let (mut complaint, mut lost) = (Complaint::repeated_after(REPEAT_COMPLAINT_AFTER), 0);
    while let Some(first) = messages.next().await {
        let waiting = std::iter::from_fn(|| messages.next().now_or_never().flatten());
        let batch: Vec<_> = [first].into_iter().chain(waiting).take(MOST_AT_ONCE).collect();
        let (content, inner) = (content.clone(), app.clone());
        let faults = app.blocking(move |_| Ok(content.take_in(&inner, &batch))).await;
        let faults = faults.unwrap_or_else(|failure| vec![failure.message]);
        lost += faults.len();
        if let Some(cause) = faults.last()
            && complaint.take_turn()
        {
            tracing::warn!(subject, lost, cause, "messages from NATS were not taken in");
            lost = 0;
        }
    }
}

impl Content {
    fn name(&self) -> &'static str {
        match self {
            Self::Samples(_) => "samples",
            Self::Jobs => "jobs",
            Self::NodeStates => "nodes",
        }
    }

    /// Returns why each message that was lost was lost.
    fn take_in(&self, app: &App, batch: &[Message]) -> Vec<String> {
        if let Self::Samples(cluster) = self {
            return take_samples(app, cluster, batch);
        }
        let all = batch.iter().flat_map(|message| events(&message.payload));
        all.filter_map(|event| event.and_then(|it| self.take_event(&app.monitor, it)).err())
            .collect()
    }

    fn take_event(&self, monitor: &Monitor, event: Event) -> Result<(), String> {
        let now = Timestamp::now();
        let done = match (self, event) {
            (Self::Jobs, Event::Start(start)) => monitor.start_job(&start, now).map(drop),
            (Self::Jobs, Event::Stop(stop)) => match monitor.stop_job(&stop, now) {
                Ok(Stopped::Unknown) => {
                    return Err(format!("job {} was never started", stop.number));
                }
                other => other.map(drop),
            },
            (Self::NodeStates, Event::NodeStates(states)) => monitor.set_node_states(states, now),
            _ => Ok(()),
        };
        done.map_err(|error| error.to_string())
    }
}

fn take_samples(app: &App, cluster: &str, batch: &[Message]) -> Vec<String> {
    let (now, mut faults) = (Timestamp::now(), Vec::new());
    let defaults = Defaults { cluster, precision: None, now: now.as_millisecond() };
    let parse = |message: &Message| {
        line_protocol::parse(&message.payload, defaults)
            .map_err(|it| faults.push(it.to_string()))
            .ok()
    };
    let parsed: Vec<_> = batch.iter().filter_map(parse).collect();
    let outcomes = app.intake.store_each(&parsed, now);
    faults.extend(outcomes.into_iter().filter_map(|outcome| Some(outcome.err()?.message)));
    faults
}
