//! The server's own metrics: what it counts as it goes, and what it looks up when asked.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use jiff::Timestamp;
use jobgauge_model::State;
use jobgauge_monitor::{Monitor, is_fresh};
use jobgauge_store::Sight;
use prometheus_client::encoding::text::encode_registry;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use crate::{Failure, waste_metrics};

type Labels = Vec<(&'static str, String)>;
type Gauges = Family<Labels, Gauge>;

/// To count something more, add a field here and a line to `counters`.
#[derive(Default)]
pub struct Metrics {
    pub samples_ingested: Counter,
    pub failed_logins: Counter,
    requests: Family<Labels, Counter>,
    request_seconds: Family<Labels, Counter<f64, AtomicU64>>,
}

impl Metrics {
    /// By the route's pattern, never its path, so that no client can make up series.
    pub fn count_request(&self, route: Option<&str>, status: u16, took: Duration) {
        let labels =
            vec![("route", route.unwrap_or("none").into()), ("status", status.to_string())];
        self.requests.get_or_create(&labels).inc();
        self.request_seconds.get_or_create(&labels).inc_by(took.as_secs_f64());
    }

    pub fn text(&self, monitor: &Monitor, now: Timestamp) -> Result<String, Failure> {
        let mut registry = Registry::with_prefix("jobgauge");
        self.counters(&mut registry);
        let today = jobgauge_store::day_of(now, &monitor.config.zone);
        // What is wrong with the storage must show even when nothing can be read from it.
        let unreadable = clusters(&mut registry, monitor, now)
            .and_then(|()| waste_metrics::add(&mut registry, &monitor.store.catalogue, today))
            .err();
        if let Some(error) = &unreadable {
            tracing::error!(cause = error.to_string(), "cannot read the clusters' metrics");
        }
        outbox(&mut registry, monitor, now);
        storage(&mut registry, monitor, unreadable.is_some());
        fetches(&mut registry, monitor, now);
        let mut text = String::new();
        encode_registry(&mut text, &registry).map_err(Failure::internal)?;
        Ok(classic(&text))
    }

    fn counters(&self, all: &mut Registry) {
        all.register("http_requests", "Requests answered", self.requests.clone());
        all.register("http_request_seconds", "Time spent on them", self.request_seconds.clone());
        all.register("samples_ingested", "Values written", self.samples_ingested.clone());
        all.register("failed_logins", "Wrong names or passwords", self.failed_logins.clone());
    }
}

/// The library writes OpenMetrics, which declares a counter without the `_total` of its samples.
/// More tools read Prometheus's own format, which declares it with.
fn classic(text: &str) -> String {
    let counters =
        text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.strip_suffix(" counter"));
    counters.fold(text.into(), |text, name| {
        text.replace(&format!(" {name} "), &format!(" {name}_total "))
    })
}

fn storage(all: &mut Registry, monitor: &Monitor, is_unreadable: bool) {
    let problem = i64::from(is_unreadable || monitor.storage_problem().is_some());
    all.register("storage_problem", "1 while the storage fails", ConstGauge::new(problem));
    let damage = ConstGauge::new(jobgauge_store::damage_count() as i64);
    all.register("storage_damage", "Damaged parts of the store met since the start", damage);
    let engines = Gauges::default();
    for (part, problem) in monitor.engine_problems() {
        engines.get_or_create(&vec![("part", part.id().into())]).set(problem.is_none().into());
    }
    all.register("storage_engine_up", "1 if the engine answered when last asked", engines);
    if let Ok(disk) = rustix::fs::statvfs(&monitor.store.folder) {
        let free = ConstGauge::new(disk.f_bavail as f64 * disk.f_frsize as f64);
        all.register("storage_free_bytes", "Space left for the data folder", free);
    }
}

fn fetches(all: &mut Registry, monitor: &Monitor, now: Timestamp) {
    if monitor.config.prometheus.is_set()
        && let Ok((due, failing)) = monitor.store.catalogue.fetch_counts(now)
    {
        let [due, failing] = [due, failing].map(|count| ConstGauge::new(count.cast_signed()));
        all.register("fetches_due", "Runs whose series are to be read from Prometheus now", due);
        all.register("fetches_failing", "Runs for which that failed, and is tried again", failing);
    }
}

fn outbox(all: &mut Registry, monitor: &Monitor, now: Timestamp) {
    let Ok(backlog) = monitor.store.catalogue.backlog() else { return };
    let age = backlog.oldest.map_or(0, |oldest| now.duration_since(oldest).as_secs().max(0));
    let [waiting, refused] = [backlog.waiting, backlog.refused].map(u64::cast_signed);
    all.register("outbox_waiting", "Messages that wait to be sent", ConstGauge::new(waiting));
    all.register("outbox_refused", "Messages that were refused", ConstGauge::new(refused));
    all.register(
        "outbox_oldest_age_seconds",
        "How long the oldest has waited",
        ConstGauge::new(age),
    );
}

fn clusters(all: &mut Registry, monitor: &Monitor, now: Timestamp) -> jobgauge_store::Result<()> {
    let mut family = |name, help| {
        let gauges = Gauges::default();
        all.register(name, help, gauges.clone());
        gauges
    };
    let jobs = family("jobs", "Runs in the catalogue");
    let up = family("scheduler_up", "1 if the scheduler answered when last asked");
    let age = family("scheduler_answer_age_seconds", "Time since it last answered");
    let agents = family("agents_reporting", "Agents heard from lately");
    let store = &monitor.store;
    for cluster in store.catalogue.clusters()? {
        let labels = vec![("cluster", cluster.name.to_string())];
        let counts = store.catalogue.counts(&Sight::Everything, Some(&cluster.name))?.by_state;
        for state in State::ALL {
            let count = counts.iter().find(|(of, _)| *of == state).map_or(0, |(_, count)| *count);
            let labels = [&labels[..], &[("state", state.id().into())]].concat();
            jobs.get_or_create(&labels).set(count.cast_signed());
        }
        if cluster.heard.is_some() || cluster.problem.is_some() {
            up.get_or_create(&labels).set(cluster.problem.is_none().into());
        }
        if let Some(heard) = cluster.heard {
            age.get_or_create(&labels).set(now.duration_since(heard).as_secs().max(0));
        }
        let nodes = store.samples.node_snapshots(&cluster.name, now.as_millisecond())?;
        let reporting = nodes.iter().filter(|node| is_fresh(node, now.as_millisecond())).count();
        agents.get_or_create(&labels).set(reporting as i64);
    }
    Ok(())
}
