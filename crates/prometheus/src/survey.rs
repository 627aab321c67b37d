//! Which mappings find series at present, for `doctor`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jobgauge_model::{Seconds, Text};

use crate::mapping::Mapping;
use crate::promql::{Values, host_in};
use crate::reader::{PROBED_SPAN, Reader, USUAL_INTERVAL};
use crate::{Error, Prometheus};

/// What one mapping finds.
#[derive(Debug, Default)]
pub struct Coverage {
    pub mapping: Text,
    /// Sorted; none if its exporter is not there.
    pub hosts: Vec<Text>,
    pub interval: Seconds,
    /// Those that it gives for the first of the hosts.
    pub node_metrics: BTreeSet<Text>,
    /// Those that it will ask for each job. Their queries were tried with an id that no job has.
    pub job_metrics: BTreeSet<Text>,
    pub remarks: BTreeSet<String>,
}

impl Prometheus<'_> {
    pub fn survey(&self, cluster: Option<&str>, now: Timestamp) -> Result<Vec<Coverage>, Error> {
        let Some(url) = self.config.url_of(cluster) else { return Ok(Vec::new()) };
        let end = now.as_millisecond();
        let cover = |mapping| self.reader(url, cluster, end - PROBED_SPAN, end).coverage(mapping);
        self.config.mappings().map(cover).collect()
    }
}

impl Reader<'_> {
    fn coverage(mut self, mapping: &Mapping) -> Result<Coverage, Error> {
        let hosts = self.hosts_with(mapping).map(Some);
        let hosts = self.unless_bad(mapping, "probe", hosts)?.unwrap_or_default();
        let mut found = Coverage { mapping: mapping.name.clone(), ..Coverage::default() };
        // Without hosts, the queries are still tried for their syntax.
        let first = [hosts.first().cloned().unwrap_or_else(|| "none".into())];
        let mut reader = Reader { values: Values { hosts: &first, ..self.values }, ..self };
        let interval = reader.interval(mapping);
        let interval = reader.unless_bad(mapping, "probe", interval)?.unwrap_or(USUAL_INTERVAL);
        found.interval = Seconds(interval as f64 / 1e3);
        for mapped in &mapping.series {
            let query = mapped.query.fill(&reader.values).unwrap_or_default();
            let reply = reader.api.glance(reader.url, &query, reader.end).map(Some);
            let reply = reader.unless_bad(mapping, mapped.metric.id(), reply)?;
            let metrics = match reply.filter(|_| !hosts.is_empty()).map(|it| it.rows.len()) {
                Some(_) if mapped.query.names_job() => &mut found.job_metrics,
                Some(1..) => &mut found.node_metrics,
                _ => continue,
            };
            metrics.insert(mapped.metric.id().into());
        }
        let remarks = reader.remarks;
        Ok(Coverage { hosts, remarks, ..found })
    }

    /// Without a probe, those that Prometheus scrapes.
    fn hosts_with(&self, mapping: &Mapping) -> Result<Vec<Text>, Error> {
        let label = &self.values.host_label.0;
        let probe = mapping.probe.as_ref().and_then(|probe| probe.fill(&self.values));
        let probe = probe.as_deref().unwrap_or("up");
        let query = format!("count by ({label}) (count_over_time({probe}[{PROBED_SPAN}ms]))");
        let rows = self.api.glance(self.url, &query, self.end)?.rows;
        let hosts = rows.iter().filter_map(|row| Some(Text::from(host_in(row.labels.get(label)?))));
        Ok(hosts.collect::<BTreeSet<_>>().into_iter().collect())
    }
}
