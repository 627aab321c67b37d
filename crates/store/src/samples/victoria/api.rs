//! VictoriaMetrics' import and export of JSON lines, and the labels that our series have there.

use std::io::BufReader;
use std::ops::RangeInclusive;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;
use jobgauge_model::{Channel, Millis, Scope, Text, text};
use serde::{Deserialize, Serialize};
use ureq::http::{Request, request};
use url::form_urlencoded;

use super::Series;
use crate::engines::Http;
use crate::{Address, Error, Result, Selection, Subject};

/// Each name begins with the version of these labels.
const PREFIX: &str = "jobgauge_v1_";
const RECEIPT: &str = "jobgauge_receipt";
/// A cluster spreads series over its storage nodes, and any of them may be the one that crashes.
const RECEIPT_SERIES: usize = 16;
/// It skips a line of over 10 MB, and says so only in its log.
const MOST_POINTS_A_LINE: usize = 50_000;

pub struct Api {
    write: Endpoint,
    read: Endpoint,
    /// Keeps several installations apart in one VictoriaMetrics.
    site: Text,
}

struct Endpoint {
    http: Http,
    base: String,
    authorization: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    metric: Labels,
    /// Its "stale" marks are null.
    values: Vec<Option<f64>>,
    timestamps: Vec<Millis>,
}

/// To VictoriaMetrics, an empty label is an absent one.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Labels {
    #[serde(rename = "__name__")]
    name: Text,
    site: Text,
    cluster: Text,
    host: Text,
    job_id: Text,
    unit: Text,
    scope: Text,
    id: Text,
    part: Text,
}

impl Api {
    pub fn new(write: &Address, read: Option<&Address>) -> Result<Self> {
        let (read, _) = Endpoint::new(read.unwrap_or(write))?;
        let (write, site) = Endpoint::new(write)?;
        Ok(Self { write, read, site })
    }

    pub fn name(&self) -> &str {
        &self.write.http.name
    }

    pub fn check(&self) -> Result<()> {
        self.write.probe("import")?;
        self.read.probe(&format!("export?start=1&end=2&match%5B%5D={RECEIPT}"))
    }

    pub fn place(&self) -> String {
        format!("VictoriaMetrics with site={:?}", self.site)
    }

    pub fn add_lines(&self, lines: &mut Vec<u8>, cluster: &str, host: &str, series: &[Series]) {
        for Series { job, channel, points } in series {
            let metric = Labels {
                name: text!("{PREFIX}{}", channel.name),
                site: self.site.clone(),
                cluster: cluster.into(),
                host: host.into(),
                job_id: job.clone().unwrap_or_default(),
                unit: channel.unit.clone(),
                scope: channel.scope.id().into(),
                id: channel.id.clone().unwrap_or_default(),
                part: channel.part.clone().unwrap_or_default(),
            };
            points.chunks(MOST_POINTS_A_LINE).for_each(|points| add_line(lines, &metric, points));
        }
    }

    pub fn add_receipt(&self, lines: &mut Vec<u8>, receipt: i64, at: Millis) {
        for id in 0..RECEIPT_SERIES {
            let (name, site, id) = (RECEIPT.into(), self.site.clone(), text!("{id}"));
            let metric = Labels { name, site, id, ..Labels::default() };
            add_line(lines, &metric, &[(at, receipt as f64)]);
        }
    }

    pub fn import(&self, lines: &[u8]) -> Result<()> {
        self.write.post("import", "application/json", lines).map(drop)
    }

    /// Those of this time that all their series have.
    pub fn receipts(&self, times: &RangeInclusive<Millis>) -> Result<HashSet<i64>> {
        let mut found = HashSet::default();
        let selector = format!("{{__name__=\"{RECEIPT}\",site={}}}", quoted(&self.site));
        self.lines(&[selector], times, |Line { metric, values, .. }| {
            found.extend(values.into_iter().flatten().map(|it| (it as i64, metric.id.clone())));
            Ok(())
        })?;
        let mut found: Vec<_> = found.into_iter().map(|(receipt, _)| receipt).collect();
        found.sort_unstable();
        let whole = found.chunk_by(|a, b| a == b).filter(|all| all.len() == RECEIPT_SERIES);
        Ok(whole.map(|all| all[0]).collect())
    }

    /// Hands over each series, or a part of it, with the position of its subject.
    pub fn export(
        &self,
        subjects: &[Subject],
        selection: &Selection,
        times: &RangeInclusive<Millis>,
        mut take: impl FnMut(usize, Channel, Vec<(Millis, f64)>) -> Result<()>,
    ) -> Result<()> {
        let selectors: Vec<_> = subjects.iter().map(|it| self.selector(*it, selection)).collect();
        self.lines(&selectors, times, |Line { metric, values, timestamps }| {
            let given = |label: Text| Some(label).filter(|label| !label.is_empty());
            let Labels { name, cluster, host, job_id, unit, scope, id, part, .. } = metric;
            let job = given(job_id);
            let own = Subject { cluster: &cluster, host: &host, job: job.as_deref() };
            let position = subjects.iter().position(|subject| *subject == own);
            let scope = Scope::ALL.into_iter().find(|known| known.id() == scope);
            let (Some(position), Some(scope), Some(name)) =
                (position, scope, name.strip_prefix(PREFIX))
            else {
                return Ok(());
            };
            let channel =
                Channel { name: name.into(), unit, scope, id: given(id), part: given(part) };
            let points = timestamps.into_iter().zip(values).filter_map(|(at, it)| Some((at, it?)));
            take(position, channel, points.collect())
        })
    }

    fn selector(&self, Subject { cluster, host, job }: Subject, selection: &Selection) -> String {
        let [site, cluster, host, job] =
            [self.site.as_str(), cluster, host, job.unwrap_or_default()].map(quoted);
        let scopes = if selection.scopes.is_empty() { &Scope::ALL[..] } else { &selection.scopes };
        let scopes = any_of(scopes.iter().map(|scope| scope.id().into()));
        let names = match &selection.names[..] {
            [] => String::new(),
            names => format!(",__name__=~{}", any_of(names.iter().map(|it| [PREFIX, it].concat()))),
        };
        format!("{{site={site},cluster={cluster},host={host},job_id={job},scope=~{scopes}{names}}}")
    }

    /// May hold samples from a second before and after the times.
    fn lines(
        &self,
        selectors: &[String],
        times: &RangeInclusive<Millis>,
        mut take: impl FnMut(Line) -> Result<()>,
    ) -> Result<()> {
        if times.is_empty() {
            return Ok(());
        }
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(selectors.iter().map(|selector| ("match[]", selector)));
        form.append_pair("start", &(times.start() / 1000).to_string());
        form.append_pair("end", &(times.end() / 1000 + 1).to_string());
        // A gap would be archived, and judged, as if the nodes had sent nothing.
        form.append_pair("deny_partial_response", "1");
        let kind = "application/x-www-form-urlencoded";
        let body = self.read.post("export", kind, form.finish().as_bytes())?;
        let lines = serde_json::Deserializer::from_reader(BufReader::new(body.into_reader()));
        lines.into_iter().try_for_each(|line| take(line.map_err(|it| self.read.http.error(it))?))
    }
}

impl Endpoint {
    /// With the site that its URL names.
    fn new(address: &Address) -> Result<(Self, Text)> {
        const KEY: &str = "storage.samples";
        let (mut url, user, password) = address.split(KEY)?;
        let mut site = Text::default();
        for (name, value) in url.query_pairs() {
            if name != "site" {
                return Err(Error::engine(KEY, "its URL takes the parameter site only"));
            }
            site = (*value).into();
        }
        url.set_query(None);
        let authorization = match (user, password) {
            (None, token) => token.map(|token| format!("Bearer {token}")),
            (Some(user), password) => {
                let pair = format!("{user}:{}", password.unwrap_or_default());
                Some(format!("Basic {}", STANDARD.encode(pair)))
            }
        };
        let base = url.as_str().trim_end_matches('/').to_owned();
        let http = Http::new(format!("VictoriaMetrics at {base}"), &url);
        Ok((Self { http, base, authorization }, site))
    }

    fn post(&self, route: &str, kind: &str, body: &[u8]) -> Result<ureq::Body> {
        self.http.successful(self.http.send(self.head(route).header("Content-Type", kind), body)?)
    }

    fn probe(&self, route: &str) -> Result<()> {
        self.http.successful(self.http.probe(self.head(route), "")?).map(drop)
    }

    fn head(&self, route: &str) -> request::Builder {
        let head = Request::post(format!("{}/api/v1/{route}", self.base));
        self.authorization.iter().fold(head, |head, value| head.header("Authorization", value))
    }
}

fn add_line(lines: &mut Vec<u8>, metric: &Labels, points: &[(Millis, f64)]) {
    let (timestamps, values) = points.iter().map(|&(at, value)| (at, Some(value))).unzip();
    // Text and finite numbers are always written.
    _ = serde_json::to_writer(&mut *lines, &Line { metric: metric.clone(), values, timestamps });
    lines.push(b'\n');
}

/// Its strings take every escape that JSON's have.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A quoted regular expression that takes each of them literally.
fn any_of(texts: impl Iterator<Item = String>) -> String {
    let escape = |c: char| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]);
    let literals: Vec<String> = texts.map(|text| text.chars().flat_map(escape).collect()).collect();
    quoted(&literals.join("|"))
}
