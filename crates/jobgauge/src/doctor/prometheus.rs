//! Whether the site's Prometheus answers, and which mappings find series there.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use jiff::Timestamp;
use jobgauge_model::{Text, count};
use jobgauge_prometheus::{Coverage, Prometheus, PrometheusConfig};

use super::Checks;
use super::agents::list;

const CHECK: &str = "prometheus";
const MEND: &str = "correct [prometheus] in the configuration; until then jobs have no series";

pub fn check(config: &PrometheusConfig, checks: &mut Checks) {
    if !config.is_set() {
        return;
    }
    let prometheus = match Prometheus::new(config) {
        Ok(prometheus) => prometheus,
        Err(error) => return checks.fail(CHECK, error, MEND),
    };
    let survey = |cluster, checks: &mut Checks| match prometheus.survey(cluster, Timestamp::now()) {
        Ok(mappings) => check_mappings(&mappings, checks),
        Err(error) => checks.fail(CHECK, error, MEND),
    };
    survey(None, checks);
    for cluster in config.cluster_urls.keys() {
        checks.about(cluster, |checks| survey(Some(cluster.as_str()), checks));
    }
}

fn check_mappings(mappings: &[Coverage], checks: &mut Checks) {
    let mut absent: BTreeSet<_> = mappings.iter().map(|one| one.mapping.clone()).collect();
    let has_mappings = !absent.is_empty();
    let mut has_found = false;
    for Coverage { mapping, hosts, interval, node_metrics, job_metrics, remarks } in mappings {
        for remark in remarks {
            checks.warn(CHECK, remark, "correct its query in the configuration");
        }
        if node_metrics.is_empty() && job_metrics.is_empty() {
            continue;
        }
        absent.remove(mapping);
        has_found = true;
        let kinds = [("of nodes", node_metrics), ("of jobs, where they have any", job_metrics)];
        let kinds = kinds.into_iter().filter(|(_, metrics)| !metrics.is_empty());
        let kinds: Vec<_> = kinds.map(|(whose, all)| format!("{whose}: {}", joined(all))).collect();
        let (number, names) = (count(hosts.len() as u64, "host"), list(hosts));
        let summary = format!("{mapping} finds {number} ({names}), every {interval}");
        if hosts.iter().all(|host| host == "localhost" || host.parse::<Ipv4Addr>().is_ok()) {
            let remedy = "unless the scheduler calls its nodes that too, set host_label to a label \
                          that holds their names";
            checks.warn(CHECK, summary, remedy);
        } else {
            checks.pass(CHECK, format!("{summary}; {}", kinds.join("; ")));
        }
    }
    let summary = format!("nothing in the last 10 minutes for {}", joined(&absent));
    if has_mappings && !has_found {
        let remedy = "see that it scrapes one of these exporters, and check host_label";
        checks.warn(CHECK, format!("it answers, but has {summary}"), remedy);
    } else if !absent.is_empty() {
        checks.pass(CHECK, summary);
    }
}

fn joined(names: &BTreeSet<Text>) -> String {
    names.iter().map(Text::as_str).collect::<Vec<_>>().join(", ")
}
