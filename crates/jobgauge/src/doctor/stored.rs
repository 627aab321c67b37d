//! What the site's data says of its outbox and its clusters.

use jiff::Timestamp;
use jobgauge_model::count;
use jobgauge_monitor::Monitor;
use jobgauge_site::Config;
use jobgauge_site::follow::ClusterStatus;
use jobgauge_store::{Backlog, Inspection};

use super::Checks;

pub(super) fn clusters(
    found: Inspection,
    config: Config,
    checks: &mut Checks,
) -> Option<Vec<ClusterStatus>> {
    let monitor = Monitor::new(found.store, config);
    if let Ok(backlog) = monitor.store.catalogue.backlog() {
        outbox(&backlog, monitor.config.notify.is_on(), checks);
    }
    let read = monitor.cluster_statuses().and_then(|mut clusters| {
        for cluster in &mut clusters {
            cluster.nodes = Some(monitor.nodes_with_agents(&cluster.name, Timestamp::now())?);
        }
        Ok(clusters)
    });
    read.map_err(|error| checks.fail("data", error, "restore it if it is damaged")).ok()
}

fn outbox(backlog: &Backlog, is_on: bool, checks: &mut Checks) {
    let [waiting, refused] = [backlog.waiting, backlog.refused].map(|rows| count(rows, "message"));
    let cause = backlog.problem.as_deref().or((!is_on).then_some("notifications are off"));
    match cause.filter(|_| backlog.waiting > 0) {
        Some(cause) => {
            let remedy = "mend that; nothing is lost, and the server keeps trying";
            checks.warn("outbox", format!("{waiting} cannot be sent: {cause}"), remedy);
        }
        None if is_on => checks.pass("outbox", format!("{waiting} waiting")),
        None => {}
    }
    if backlog.refused > 0 {
        checks.warn("outbox", format!("{refused} refused"), "see why on the server's page /desk");
    }
}
