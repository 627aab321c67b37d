//! A sample in Prometheus's text format.

use std::collections::BTreeMap;

use jobgauge_model::{Bytes, Delivery, Frame, JobSnapshot, Metric, Scope, Unit};

/// By name: the help and the lines.
#[derive(Default)]
struct Families(BTreeMap<String, (String, String)>);

pub fn page(sample: &Delivery) -> String {
    let mut families = Families::default();
    let version = [("version", Some(env!("CARGO_PKG_VERSION")))];
    families.add("agent_info", "The agent's version.", &version, Some(1.0));
    let at = sample.nodes.first().map(|node| node.at as f64 / 1e3);
    families.add("agent_sample_timestamp_seconds", "When these were sampled.", &[], at);
    sample.frames.iter().for_each(|frame| families.add_frame(frame));
    sample.jobs.iter().for_each(|job| families.add_totals(job));
    let family = |(name, (help, lines)): (String, (String, String))| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{lines}")
    };
    families.0.into_iter().map(family).collect()
}

impl Families {
    /// Leaves out what would make many series: single cores, and names that programs choose.
    fn add_frame(&mut self, frame: &Frame) {
        let subject = if frame.job.is_some() { "job" } else { "node" };
        for (channel, value) in frame.channels.iter().zip(&frame.values) {
            let metric = channel.metric();
            let is_own_name = matches!(metric, Metric::Other { .. });
            if is_own_name || !matches!(channel.scope, Scope::Node | Scope::Accelerator) {
                continue;
            }
            // `job` is the label that Prometheus gives to its scrapes.
            let labels = [("jobid", &frame.job), ("gpu", &channel.id), ("device", &channel.part)];
            let labels = labels.map(|(name, value)| (name, value.as_deref()));
            let name = format!("{subject}_{}{}", metric.id(), suffix(metric.unit()));
            self.add(&name, metric.meaning(), &labels, Some(*value));
        }
    }

    fn add_totals(&mut self, job: &JobSnapshot) {
        let id = ("jobid", Some(job.job.as_str()));
        for (mode, time) in [("user", job.user_cpu), ("system", job.system_cpu)] {
            let (labels, time) = ([id, ("mode", Some(mode))], time.map(|time| time.0));
            self.add("job_cpu_seconds_total", "CPU time on this node.", &labels, time);
        }
        let size = |size: Option<Bytes>| size.map(|size| size.0);
        for (name, help, value) in [
            ("job_mem_peak_bytes", "The most memory so far, without cache.", size(job.mem_peak)),
            ("job_mem_limit_bytes", "Its memory limit on this node.", size(job.mem_limit)),
            ("job_read_bytes_total", "Data read.", size(job.read)),
            ("job_written_bytes_total", "Data written.", size(job.written)),
            ("job_oom_kills_total", "Processes killed for lack of memory.", job.oom_kills),
        ] {
            self.add(name, help, &[id], value.map(|value| value as f64));
        }
    }

    fn add(&mut self, name: &str, help: &str, labels: &[(&str, Option<&str>)], value: Option<f64>) {
        let Some(value) = value else { return };
        let label = |(name, value): &(&str, Option<&str>)| {
            let value = (*value)?.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            Some(format!("{name}=\"{value}\""))
        };
        let labels = labels.iter().filter_map(label).collect::<Vec<_>>().join(",");
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        let name = format!("jobgauge_{name}");
        let line = format!("{name}{labels} {value}\n");
        self.0.entry(name).or_insert_with(|| (help.into(), String::new())).1 += &line;
    }
}

fn suffix(unit: Unit) -> &'static str {
    match unit {
        Unit::Count => "",
        Unit::Fraction => "_ratio",
        Unit::Cores => "_cores",
        Unit::Seconds => "_seconds",
        Unit::Bytes => "_bytes",
        Unit::BytesPerSecond => "_bytes_per_second",
        Unit::PerSecond | Unit::Flops => "_per_second",
        Unit::Hertz => "_hertz",
        Unit::Watts => "_watts",
    }
}

#[test]
fn jobs_share_a_family_and_their_ids_stay_text() {
    let frame = |job: &str| {
        let mut values = crate::watch::values::Values::default();
        values.add(Metric::CpuBusy, Some(1.5));
        values.add_hwthread(Metric::CpuBusy, 0, Some(1.0));
        values.into_frame(&"n1".into(), Some(&job.into()), 0).unwrap()
    };
    let page =
        page(&Delivery { frames: vec![frame("7"), frame("a\"\\\n")], ..Delivery::default() });
    let expected = r#"# TYPE jobgauge_job_cpu_busy_cores gauge
jobgauge_job_cpu_busy_cores{jobid="7"} 1.5
jobgauge_job_cpu_busy_cores{jobid="a\"\\\n"} 1.5
"#;
    assert!(page.ends_with(expected), "{page}");
}
