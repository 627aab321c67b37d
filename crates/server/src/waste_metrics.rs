//! Waste and efficiency from the daily roll-ups, for a site's own dashboards.
//!
//! They are gauges over the last days, not counters: a run that is judged again can lower a sum.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

use jobgauge_model::Text;
use jobgauge_store::{Catalogue, DayUsage, Grouping, Result, Sight, Slice};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

/// The site's days, the last of which is today.
const SPANS: [i64; 3] = [1, 7, 30];
/// Of a cluster's projects, and of its partitions: those that held the most.
const MOST_NAMES: usize = 50;
const HOUR_S: f64 = 3600.0;

type Labels = Vec<(&'static str, String)>;

struct Gauges<'a> {
    registry: &'a mut Registry,
    families: BTreeMap<String, Family<Labels, Gauge<f64, AtomicU64>>>,
}

pub fn add(registry: &mut Registry, catalogue: &Catalogue, today: i64) -> Result<()> {
    let mut gauges = Gauges { registry, families: BTreeMap::new() };
    let sight = &Sight::Everything;
    for cluster in catalogue.clusters()? {
        for days in SPANS {
            let labels = vec![("cluster", cluster.name.to_string()), ("days", days.to_string())];
            let (cluster, first_day) = (Some(cluster.name.clone()), today - days + 1);
            let slice = Slice { cluster, first_day, last_day: today, ..Slice::default() };
            for usage in catalogue.usage_over_time(sight, &slice, days)? {
                gauges.set_usage("cluster", &labels, &usage);
            }
            let partitions = catalogue.usage_by_partition(sight, &slice)?;
            gauges.set_largest("partition", &labels, partitions);
            let projects = catalogue.usage_of_each(sight, &slice, Grouping::Project)?;
            gauges.set_largest("project", &labels, projects);
            for (_, of) in catalogue.waste_over_time(sight, &slice, days)? {
                let labels = [&labels[..], &[("cause", of.cause.to_string())]].concat();
                let [cores, gpus] = [of.waste.core_hours, of.waste.gpu_hours].map(seconds);
                for (name, help, value) in [
                    ("cause_runs", "Runs that ended with this cause", Some(of.findings as f64)),
                    ("cause_wasted_core_seconds", "Core time wasted for this cause", cores),
                    ("cause_wasted_gpu_seconds", "GPU time wasted for this cause", gpus),
                ] {
                    gauges.set(name.into(), help, &labels, value);
                }
            }
        }
    }
    Ok(())
}

impl Gauges<'_> {
    fn set_largest(
        &mut self,
        label: &'static str,
        labels: &Labels,
        mut each: Vec<(Option<Text>, DayUsage)>,
    ) {
        each.retain(|(_, usage)| usage.core_hours > 0.0);
        each.sort_by(|(_, a), (_, b)| b.core_hours.total_cmp(&a.core_hours));
        for (name, usage) in each.into_iter().take(MOST_NAMES) {
            let labels = [&labels[..], &[(label, name.unwrap_or_default().into())]].concat();
            self.set_usage(label, &labels, &usage);
        }
    }

    fn set_usage(&mut self, subject: &str, labels: &Labels, usage: &DayUsage) {
        for (name, help, value) in [
            ("ended_runs", "Runs that ended", Some(usage.jobs as f64)),
            ("failed_runs", "Runs that died", Some(usage.failures as f64)),
            ("allocated_core_seconds", "Core time that they held", seconds(Some(usage.core_hours))),
            ("allocated_gpu_seconds", "GPU time that they held", seconds(Some(usage.gpu_hours))),
            ("wasted_core_seconds", "Core time wasted", seconds(usage.wasted_core_hours)),
            ("cpu_efficiency_ratio", "The share of their cores used", usage.cpu_efficiency),
            ("memory_efficiency_ratio", "The share of their memory used", usage.mem_efficiency),
            ("gpu_efficiency_ratio", "The share of their GPUs used", usage.gpu_efficiency),
        ] {
            self.set(format!("{subject}_{name}"), help, labels, value);
        }
    }

    /// What is unknown is left out.
    fn set(&mut self, name: String, help: &str, labels: &Labels, value: Option<f64>) {
        let Some(value) = value else { return };
        let family = self.families.entry(name).or_insert_with_key(|name| {
            let family = Family::default();
            self.registry.register(name, format!("{help}, in the last days"), family.clone());
            family
        });
        family.get_or_create(labels).set(value);
    }
}

fn seconds(hours: Option<f64>) -> Option<f64> {
    hours.map(|hours| (hours * HOUR_S).round())
}
