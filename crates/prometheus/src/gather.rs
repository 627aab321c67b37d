//! Gathers one run's series from the mappings that have any.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jobgauge_model::{Job, Metric, Millis, Scope, Series, Text, Timeline, short_host};

use crate::api::Api;
use crate::mapping::Mapped;
use crate::promql::Values;
use crate::reader::{PROBED_SPAN, Reader};
use crate::{Error, PrometheusConfig, Url};

pub struct Prometheus<'a> {
    pub(crate) config: &'a PrometheusConfig,
    api: Api,
}

#[derive(Debug, Default)]
pub struct Found {
    /// A node's figures come as `Describes::SharedNode`, whoever else was there.
    pub timelines: Vec<Timeline>,
    /// The hardware threads of all its nodes together, if each has told its own, or if the job
    /// has just as many as it would were the others like those that have.
    pub hwthreads: Option<u32>,
    /// What cost some series, or may have.
    pub remarks: BTreeSet<String>,
}

impl<'a> Prometheus<'a> {
    /// Reads the secrets and certificates, and asks nothing yet.
    pub fn new(config: &'a PrometheusConfig) -> Result<Self, Error> {
        Ok(Self { config, api: Api::new(config).map_err(Error::Setup)? })
    }

    /// All or nothing, since work that is missing from the series would look like idleness.
    pub fn series_of(&self, job: &Job, end: Timestamp) -> Result<Found, Error> {
        let names = job.hosts.iter().flat_map(|hosts| hosts.names());
        let hosts: BTreeSet<Text> = names.map(|host| short_host(&host).into()).collect();
        let (hosts, id) = (Vec::from_iter(hosts), job.id_on_node());
        let url = self.config.url_of(job.cluster.as_deref()).filter(|_| !hosts.is_empty());
        let Some((url, start)) = url.zip(job.start) else { return Ok(Found::default()) };
        let mut reader =
            self.reader(url, job.cluster.as_deref(), start.as_millisecond(), end.as_millisecond());
        (reader.values.hosts, reader.values.job) = (&hosts[..], id.as_str());
        let is_wanted = |it: &&Mapped| it.gpu_label.is_none() || job.allocated.gpus != Some(0);
        let mut wanted = Vec::new();
        for mapping in self.config.mappings() {
            let series: Vec<_> = mapping.series.iter().filter(is_wanted).collect();
            if !series.is_empty()
                && let Some(grid) = reader.grid_for(mapping)?
            {
                wanted.extend(series.into_iter().map(|mapped| (mapping, mapped, grid)));
            }
        }
        wanted.sort_by_key(|(_, mapped, _)| !mapped.query.names_job());

        let mut timelines = Vec::<Timeline>::new();
        for (mapping, mapped, grid) in wanted {
            if !timelines.iter().any(|it| it.metric == mapped.metric && it.scope == mapped.scope())
            {
                let read = reader.timeline(mapped, &grid);
                timelines.extend(reader.unless_bad(mapping, mapped.metric.id(), read)?);
            }
        }
        let sizes = timelines.extract_if(.., |it| it.metric == Metric::CpuTotal).last();
        let hwthreads = sizes.filter(|it| it.scope == Scope::Node).and_then(|sizes| {
            let told = sizes.series.iter().filter_map(Series::peak).sum::<f64>();
            let all = (told * hosts.len() as f64 / sizes.series.len() as f64) as u32;
            (sizes.series.len() == hosts.len() || job.allocated.cpus == Some(all)).then_some(all)
        });
        let has_series = |host: &&Text| {
            let is_in = |it: &Timeline| it.series.binary_search_by(|it| it.host.cmp(host)).is_ok();
            timelines.iter().any(is_in)
        };
        let unseen: Vec<_> = hosts.iter().filter(|host| !has_series(host)).collect();
        if let Some(first) = unseen.first().filter(|_| !timelines.is_empty()) {
            let more = (unseen.len() > 1).then(|| format!(" and {} more", unseen.len() - 1));
            let (more, id) = (more.unwrap_or_default(), &job.id);
            reader.remarks.insert(format!("there is nothing for {first}{more} of job {id}"));
        }
        timelines.sort_by(|a, b| (&a.metric, a.scope).cmp(&(&b.metric, b.scope)));
        Ok(Found { timelines, hwthreads, remarks: reader.remarks })
    }

    /// For any host and no job in particular.
    pub(crate) fn reader<'b>(
        &'b self,
        url: &'b Url,
        cluster: Option<&'b str>,
        start: Millis,
        end: Millis,
    ) -> Reader<'b> {
        let values = Values {
            host_label: &self.config.host_label,
            hosts: &[],
            cluster: self.config.cluster_label.as_ref().zip(cluster),
            job: "0",
            window: PROBED_SPAN,
            whole_step: PROBED_SPAN,
        };
        let (api, remarks, most_hosts, most_steps) =
            (&self.api, BTreeSet::new(), usize::MAX, usize::MAX);
        Reader { api, url, values, start, end, remarks, most_hosts, most_steps }
    }
}
