//! Whole runs, read from a simulated query API. tests/system/prometheus has the real ones.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use jobgauge_model::{Describes, HostList, Job, Metric, Seconds, Timeline};
use serde_json::{Value, json};

use crate::{Error, Fault, Found, Prometheus, PrometheusConfig};

const START: i64 = 1_700_000_000;

/// The fields of its form, and its headers in lower case.
#[derive(Clone)]
struct Request(BTreeMap<String, String>);

impl Request {
    fn read(stream: &TcpStream) -> Self {
        let (mut stream, mut fields) = (BufReader::new(stream), BTreeMap::new());
        for line in stream.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()) {
            fields.extend(line.split_once(": ").map(|(a, b)| (a.to_lowercase(), b.to_owned())));
        }
        let mut body = String::new();
        stream.take(fields["content-length"].parse().unwrap()).read_to_string(&mut body).unwrap();
        let decode = |text: &str| {
            let text = text.replace('+', " ");
            let (plain, escapes) = text.split_once('%').unwrap_or((&text, ""));
            let escapes = escapes.split('%').filter(|piece| !piece.is_empty());
            escapes.fold(plain.to_owned(), |all, piece| {
                format!(
                    "{all}{}{}",
                    u8::from_str_radix(&piece[..2], 16).unwrap() as char,
                    &piece[2..]
                )
            })
        };
        let pairs = body.split('&').filter_map(|pair| pair.split_once('='));
        fields.extend(pairs.map(|(name, value)| (name.to_owned(), decode(value))));
        Self(fields)
    }

    fn hosts(&self) -> Vec<&str> {
        self.0["query"]
            .split("=~\"(?i)(")
            .nth(1)
            .unwrap()
            .split(')')
            .next()
            .unwrap()
            .split('|')
            .collect()
    }

    /// For a probe, a few scrapes that are 30 s apart.
    fn instants(&self) -> Vec<f64> {
        let number = |name: &str| self.0.get(name).map(|it| it.parse::<f64>().unwrap());
        let Some(step) = number("step") else { return vec![0.0, 30.01, 60.0, 120.0, 150.0] };
        let all = (0..).map(|index| number("start").unwrap() + f64::from(index) * step);
        all.take_while(|at| Some(*at) <= number("end")).collect()
    }

    /// The level of the first metric that the query names, at each instant on each host.
    fn answer(&self, levels: &[(&str, f64)]) -> Value {
        let level = levels.iter().find(|(name, _)| self.0["query"].contains(name));
        let row = |(host, (_, level)): (&str, &(_, f64))| {
            let values: Vec<_> =
                self.instants().iter().map(|at| json!([at, level.to_string()])).collect();
            json!({"metric": {"instance": format!("{host}.example.org:9100")}, "values": values})
        };
        let rows: Vec<_> =
            self.hosts().into_iter().filter_map(|it| Some((it, level?))).map(row).collect();
        json!({"status": "success", "data": {"resultType": "matrix", "result": rows}})
    }
}

/// Reads a job of so many nodes and seconds. Also returns the requests.
fn read(
    (nodes, seconds): (u32, i64),
    config: &str,
    answer: impl Fn(&Request) -> Value + Send + 'static,
) -> (Result<Found, Error>, Vec<Request>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!("url = 'http://{}'\n{config}", listener.local_addr().unwrap());
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&requests);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request = Request::read(&stream);
            let body = answer(&request);
            log.lock().unwrap().push(request);
            let status = if body["status"] == "error" { 422 } else { 200 };
            let reply = format!("HTTP/1.1 {status} -\r\nConnection: close\r\n\r\n{body}");
            let _ = stream.write_all(reply.as_bytes());
        }
    });
    let config: PrometheusConfig = toml::from_str(&config).unwrap();
    let job = Job {
        id: "40_2".into(),
        raw_id: Some(42),
        cluster: Some("alpha".into()),
        hosts: HostList::parse(&format!("n[1-{nodes}]")).ok(),
        start: Timestamp::from_second(START).ok(),
        ..Job::default()
    };
    let end = Timestamp::from_second(START + seconds).unwrap();
    let found = Prometheus::new(&config).unwrap().series_of(&job, end);
    (found, requests.lock().unwrap().clone())
}

fn timeline(found: &Found, metric: Metric) -> &Timeline {
    found.timelines.iter().find(|timeline| timeline.metric == metric).unwrap()
}

fn refusal(error: &str) -> Value {
    json!({"status": "error", "errorType": "execution", "error": error})
}

#[test]
fn the_jobs_own_figures_are_preferred_to_its_nodes() {
    let levels = [
        ("cgroup_cpus", 8.0),
        (
            r#"cgroup_cpu_total_seconds{instance=~"(?i)(n1|n2)([.:].*)?", site="alpha", jobid="42""#,
            3.0,
        ),
        ("node_", 64.0),
    ];
    let found = read((2, 3600), "cluster_label = 'site'", move |it| it.answer(&levels)).0.unwrap();
    let busy = timeline(&found, Metric::CpuBusy);
    assert_eq!((busy.describes, busy.step), (Describes::Job, Seconds(30.0)));
    assert_eq!((&*busy.series[1].host, &busy.series[1].values), ("n2", &vec![Some(3.0); 118]));
    assert_eq!(timeline(&found, Metric::CpuLoad).describes, Describes::SharedNode);
    assert_eq!(found.hwthreads, Some(128));
}

#[test]
fn a_host_is_found_whatever_its_case() {
    let shout = |it: &Request| {
        let reply = it.answer(&[("node_load1", 2.0)]).to_string();
        serde_json::from_str(&reply.replace("n1.example", "N1.example")).unwrap()
    };
    let found = read((1, 3600), "", shout).0.unwrap();
    assert_eq!(timeline(&found, Metric::CpuLoad).series[0].host, "n1");
}

#[test]
fn a_thousand_nodes_for_thirty_days_stay_within_the_limits() {
    let (found, requests) = read((1000, 30 * 86_400), "", |it| it.answer(&[("node_load1", 2.0)]));
    let found = found.unwrap();
    let load = timeline(&found, Metric::CpuLoad);
    assert!(load.series.len() == 1000 && load.step * 500.0 >= Seconds::DAY * 30.0);
    assert!(load.series.iter().all(|series| series.known().count() == 499));
    for request in requests {
        assert!(request.0["query"].len() < 16 << 10);
        assert!(request.hosts().len() * request.instants().len() <= 25_000);
    }
}

#[test]
fn what_is_too_large_is_asked_for_in_parts() {
    let (found, _) = read((3, 3600), "", |it| match it.hosts().len() * it.instants().len() {
        51.. => refusal("query processing would load too many samples into memory"),
        _ => it.answer(&[("node_load1", 2.0)]),
    });
    let found = found.unwrap();
    let known = timeline(&found, Metric::CpuLoad).series.iter().map(|it| it.known().count());
    assert_eq!(known.collect::<Vec<_>>(), [118; 3]);
}

#[test]
fn a_limit_is_learnt_once_and_one_on_points_splits_only_the_time() {
    let (found, requests) = read((40, 3600), "", |it| match it.instants().len() {
        100.. => refusal("too many points for the given step"),
        _ => it.answer(&[("node_load1", 2.0)]),
    });
    assert_eq!(timeline(&found.unwrap(), Metric::CpuLoad).series[39].known().count(), 118);
    let ranges = || requests.iter().filter(|it| it.0.contains_key("step"));
    assert_eq!(ranges().filter(|it| it.instants().len() >= 100).count(), 1);
    assert!(ranges().all(|it| it.hosts().len() == 40));
}

#[test]
fn a_refused_query_costs_its_series_and_a_partial_reply_all() {
    let with = |reply: Value| {
        let answer = move |it: &Request| match it.0["query"].contains("MemTotal") {
            true => reply.clone(),
            false => it.answer(&[("node_load1", 2.0)]),
        };
        read((1, 3600), "", answer).0
    };
    let found = with(refusal("no")).unwrap();
    assert_eq!(found.timelines.len(), 1);
    assert!(found.remarks.contains("mem_used of the mapping node_exporter is left out: no"));
    let partial = with(json!({"status": "success", "isPartial": true, "data": {"result": []}}));
    assert!(matches!(partial, Err(Error::Reply { fault: Fault::Partial(_), .. })));
}

#[test]
fn secrets_come_from_files() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}sesame\r\n").unwrap();
    let sent = |keys: &str| {
        let (_, requests) =
            read((1, 60), &format!("{keys} = {:?}", file.path()), |it| it.answer(&[]));
        requests[0].0["authorization"].clone()
    };
    assert_eq!(sent("token_file"), "Bearer sesame");
    assert_eq!(sent("username = 'ann'\npassword_file"), "Basic YW5uOnNlc2FtZQ==");
}
