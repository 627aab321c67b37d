//! Series from a simulated Prometheus, and the metrics that a real one can scrape from us.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::{Site, Visitor, eventually};

/// A job that has just held two nodes of eight cores for three hours, and used the first.
struct Scraped {
    record: String,
    url: String,
    is_partial: Arc<Mutex<bool>>,
}

impl Scraped {
    fn start(cpus: u32) -> Self {
        Self::with_second_node(cpus, 0.01, 180)
    }

    /// It has so many busy cores, and is scraped for so many minutes.
    fn with_second_node(cpus: u32, busy: f64, minutes: usize) -> Self {
        let end = jiff::Timestamp::now().as_second() - 70;
        let start = end - 3 * 3600;
        let record = format!(
            "JobID|Cluster|User|Account|Partition|State|Start|End|NNodes|AllocCPUS|NodeList\n\
             7|alpha|alice|a\"b\\c|batch|COMPLETED|{start}|{end}|2|{cpus}|n[1-2]\n"
        );
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let is_partial = Arc::new(Mutex::new(false));
        let is_partial_now = Arc::clone(&is_partial);
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let mut request = Vec::new();
                while !String::from_utf8_lossy(&request).contains("nocache") {
                    let mut piece = [0; 4096];
                    let Ok(count @ 1..) = client.read(&mut piece) else { break };
                    request.extend(&piece[..count]);
                }
                let asks_for = |word| String::from_utf8_lossy(&request).contains(word);
                let levels = match () {
                    () if asks_for("node_load1") || asks_for("nice") => &[7.9, busy][..],
                    () if asks_for("idle") => &[8.0, 8.0],
                    () => &[],
                };
                let row = |(level, node): (&f64, u32)| {
                    let values = (start..=end).step_by(60).map(|at| json!([at, level.to_string()]));
                    let values = values.take(if node == 2 { minutes } else { usize::MAX });
                    let instance = format!("n{node}.example.org:9100");
                    json!({"metric": {"instance": instance}, "values": Value::from_iter(values)})
                };
                let data = json!({"result": Value::from_iter(levels.iter().zip(1..).map(row))});
                let is_partial = *is_partial_now.lock().unwrap();
                let body = json!({"status": "success", "isPartial": is_partial, "data": data});
                let body = body.to_string();
                let head = format!("Connection: close\r\nContent-Length: {}", body.len());
                let _ =
                    client.write_all(format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\n{body}").as_bytes());
                let _ = io::copy(&mut client, &mut io::sink());
            }
        });
        Self { record, url, is_partial }
    }

    fn set_partial(&self, is_partial: bool) {
        *self.is_partial.lock().unwrap() = is_partial;
    }

    /// The job's JSON, and what was said on stderr.
    fn report(&self) -> (Value, String) {
        let (json, stderr) = self.report_as("json");
        (serde_json::from_str::<Value>(&json).unwrap()["jobs"][0].take(), stderr)
    }

    fn report_as(&self, format: &str) -> (String, String) {
        let args = ["report", "--from", "-", "--format", format, "--prometheus", &self.url];
        let ran = Site::new().run(&args, &self.record);
        let stderr = ran.stderr.clone();
        (ran.text(), stderr)
    }

    /// Accounting has seen the first node's work, in the batch step.
    fn with_accounting(mut self) -> Self {
        let (head, job) = self.record.trim_end().split_once('\n').unwrap();
        let step = job.replacen('7', "7.batch", 1).replace("|2|16|n[1-2]", "|1|8|n1");
        self.record = format!("{head}|TotalCPU\n{job}|23:42:00\n{step}|23:42:00\n");
        self
    }
}

#[test]
fn report_judges_on_the_nodes_series_only_where_they_are_the_jobs_and_whole() {
    let whole = Scraped::start(16);
    let (job, stderr) = whole.report();
    let finding = &job["findings"][0];
    assert_eq!((&finding["summary"], &*stderr), (&json!("n2 did nothing"), ""));
    assert_eq!(finding["evidence"][0]["source"], "prometheus");

    let (shared, _) = Scraped::start(4).report();
    assert_eq!((&shared["findings"], &shared["efficiency"]["cpu"]), (&json!([]), &Value::Null));

    whole.set_partial(true);
    let (job, stderr) = whole.report();
    assert_eq!(job["findings"], json!([]));
    assert!(stderr.contains("only part of the data"), "{stderr}");
}

#[test]
fn a_node_whose_exporter_dies_is_not_idle() {
    let prometheus = Scraped::with_second_node(16, 8.0, 25).with_accounting();
    let (job, _) = prometheus.report();
    assert_eq!((&job["findings"], &job["efficiency"]["cpu"]), (&json!([]), &Value::Null));
    for format in ["text", "html"] {
        let (report, _) = prometheus.report_as(format);
        assert!(report.contains("m of 3h for n2") && !report.contains("--nodes=1"), "{report}");
    }

    // Where accounting saw it all, the sparkline stops with the series.
    let mut prometheus = prometheus;
    prometheus.record = prometheus.record.replace("23:42:00", "1-23:00:00");
    prometheus.record =
        prometheus.record.replace("7.batch", "7.0").replace("|1|8|n1", "|2|16|n[1-2]");
    let (report, _) = prometheus.report_as("text");
    let cpu = report.lines().find(|line| line.contains("of 16 cores")).unwrap();
    let sparkline = cpu.split("cores").nth(1).unwrap().trim();
    assert!(!sparkline.is_empty() && sparkline.chars().all(|it| "█#".contains(it)), "{report}");
}

#[test]
fn a_node_without_an_exporter_is_named() {
    let prometheus = Scraped::with_second_node(16, 8.0, 0);
    for format in ["text", "html"] {
        let (report, stderr) = prometheus.report_as(format);
        assert!(report.contains("nothing for n2") && !report.contains("other jobs"), "{report}");
        assert!(stderr.contains("there is nothing for n2 of job 7"), "{stderr}");
    }
}

#[test]
fn a_host_in_capitals_has_its_series() {
    let mut prometheus = Scraped::start(16);
    prometheus.record = prometheus.record.replace("n[1-2]", "N[1-2]");
    assert_eq!(prometheus.report().0["findings"][0]["summary"], "N2 did nothing");
}

#[test]
fn the_server_tries_again_then_keeps_the_series_and_exports_the_waste() {
    let (prometheus, mut site) = (Scraped::start(16), Site::new());
    prometheus.set_partial(true);
    // The job is there before the address is.
    site.import(&prometheus.record);
    site.configure(&format!("prometheus.url = '{}'", prometheus.url));
    site.start(&[]);
    let staff = site.visitor("sam", "support");
    let page = || staff.get("/jobs/alpha/7").expect(200).text;
    eventually("the page to say why", || page().contains("only part of the data").then_some(()));
    assert!(staff.get("/metrics").text.contains("jobgauge_fetches_failing 1\n"));

    prometheus.set_partial(false);
    eventually("the verdict", || page().contains("n2 did nothing").then_some(()));
    site.stop();
    site.configure("");
    site.start(&[]);
    let series = staff.get("/api/v1/jobs/alpha/7/series?metric=cpu_busy").json();
    assert_eq!(series["series"][0]["values"][5], 7.9);

    let metrics = staff.get("/metrics").text;
    let value = |name: &str, label: &str| {
        let start = format!("jobgauge_{name}{{cluster=\"alpha\",days=\"7\"{label}}} ");
        let value = metrics.lines().find_map(|line| line.strip_prefix(&start));
        value.unwrap_or_else(|| panic!("no {start} in {metrics}")).parse::<f64>().unwrap()
    };
    assert_eq!(value("cluster_allocated_core_seconds", ""), 16.0 * 3.0 * 3600.0);
    for wasted in [
        value("partition_wasted_core_seconds", r#",partition="batch""#),
        value("project_wasted_core_seconds", r#",project="a\"b\\c""#),
        value("cause_wasted_core_seconds", r#",cause="idle-nodes""#),
    ] {
        assert!((wasted - (16.0 - 7.91) * 3.0 * 3600.0).abs() < 2.0, "{wasted}");
    }
}

#[test]
fn history_that_is_imported_later_gets_its_series_too() {
    let (prometheus, mut site) = (Scraped::start(16), Site::new());
    site.configure(&format!("prometheus.url = '{}'", prometheus.url));
    site.start(&[]);
    site.import(&prometheus.record);
    let alice = site.visitor("alice", "user");
    let is_judged = || alice.get("/jobs/alpha/7").text.contains("n2 did nothing");
    eventually("the verdict", || is_judged().then_some(()));
}

#[test]
fn what_is_imported_with_the_address_set_is_fetched_once_the_server_starts() {
    let (prometheus, mut site) = (Scraped::with_second_node(16, 8.0, 25), Site::new());
    let prometheus = prometheus.with_accounting();
    site.configure(&format!("prometheus.url = '{}'", prometheus.url));
    site.import(&prometheus.record);
    site.start(&[]);
    let alice = site.visitor("alice", "user");
    let is_judged = |page: String| page.contains("m of 3h for n2") && !page.contains("likely only");
    eventually("the verdict", || is_judged(alice.get("/jobs/alpha/7").text).then_some(()));
}

#[test]
fn an_agent_with_no_server_can_be_scraped() {
    let site = Site::new();
    let mut agent = site.command(&["agent", "--listen", "127.0.0.1:0", "--interval", "100ms"]);
    let _agent =
        crate::agent::Agent(agent.stderr(File::create(site.path("log")).unwrap()).spawn().unwrap());
    let scraper = eventually("its address", || {
        let log = fs::read_to_string(site.path("log")).unwrap();
        let (port, _) = log.split_once("127.0.0.1:")?.1.split_once(char::is_whitespace)?;
        Some(Visitor::new(&format!("http://127.0.0.1:{port}")))
    });
    let has_memory = || scraper.get("/metrics").text.contains("\njobgauge_node_mem_used_bytes ");
    eventually("a sample", || has_memory().then_some(()));
    scraper.get("/").expect(404);
}
