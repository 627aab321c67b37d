//! Where the pages are. Every link begins with the server's sub-path.

use jiff::Timestamp;
use jobgauge_model::Job;
pub use jobgauge_model::encoded;
use jobgauge_monitor::DEFAULT_CLUSTER;

use crate::assets;
use crate::query::Terms;

#[derive(Clone, Debug)]
pub struct Links {
    /// Empty, or `/sub/path`.
    pub base: String,
}

impl Links {
    pub fn asset(&self, name: &str) -> String {
        format!("{}{}", self.base, assets::path(name))
    }

    pub fn jobs(&self, terms: &Terms) -> String {
        format!("{}/jobs{terms}", self.base)
    }

    /// The list with one filter, such as `user`.
    pub fn jobs_with(&self, parameter: &'static str, value: &str) -> String {
        self.jobs(&Terms::default().with(parameter, value))
    }

    /// Whichever run of this id is the latest.
    pub fn latest_run(&self, cluster: &str, id: &str) -> String {
        format!("{}/jobs/{}/{}", self.base, encoded(cluster), encoded(id))
    }

    /// This very run, even after its id has come round again.
    pub fn job(&self, job: &Job) -> String {
        let cluster = job.cluster.as_deref().unwrap_or(DEFAULT_CLUSTER);
        let start = job.start.map(|start| format!("?start={}", start.as_second()));
        format!("{}{}", self.latest_run(cluster, &job.id), start.unwrap_or_default())
    }

    /// The same, by the parts of its key.
    pub fn run(&self, cluster: &str, id: &str, key_second: i64) -> String {
        let start = Timestamp::from_second(key_second).map(|_| format!("?start={key_second}"));
        format!("{}{}", self.latest_run(cluster, id), start.unwrap_or_default())
    }

    pub fn analysis(&self, terms: &Terms) -> String {
        format!("{}/analysis{terms}", self.base)
    }

    pub fn user(&self, name: &str) -> String {
        format!("{}/users/{}", self.base, encoded(name))
    }

    pub fn project(&self, name: &str) -> String {
        format!("{}/projects/{}", self.base, encoded(name))
    }

    /// Each side is runs' keys or ids, with commas between. An empty one is yet to be picked.
    pub fn compare(&self, baseline: &str, change: &str) -> String {
        format!("{}/compare?baseline={}&change={}", self.base, encoded(baseline), encoded(change))
    }

    pub fn cluster(&self, cluster: &str) -> String {
        format!("{}/clusters/{}", self.base, encoded(cluster))
    }

    pub fn node(&self, cluster: &str, host: &str) -> String {
        format!("{}/nodes/{}/{}", self.base, encoded(cluster), encoded(host))
    }
}

#[test]
fn a_job_link_names_its_run_whatever_the_id() {
    let start = "2025-06-15T15:06:40Z".parse().ok();
    let job = Job { id: "4711[3]".into(), cluster: Some("a/b c".into()), start, ..Job::default() };
    let link = Links { base: "/hpc".into() }.job(&job);
    assert_eq!(link, "/hpc/jobs/a%2Fb%20c/4711%5B3%5D?start=1750000000");
}
