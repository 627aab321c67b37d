//! What an agent spools and sends: one JSON object a line, each a delivery with its version.
//!
//! Every line stands alone, so that any can be dropped. `docs/agent.md` lists the fields.

mod layout;
mod runs;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use jobgauge_model::{Channel, Delivery, Frame, Hwthread, JobSnapshot, Millis, NodeSnapshot, Text};
use serde::{Deserialize, Serialize, Serializer};

use self::layout::Layout;

/// Raised when an older server would misread a line. Snapshots gain fields without.
const VERSION: u32 = 1;
const LONGEST_NAME: usize = 255;
/// The end of the year 9998.
const LATEST: Millis = 253_370_764_799_999;
/// What the ranges of one body may expand to. A layout that is repeated counts once.
const MOST_CHANNELS: usize = 1 << 18;
const MOST_HWTHREADS: usize = 1 << 22;
/// Objects and lists in one body. Each takes its full size in memory, however empty it is.
const MOST_BRACKETS: usize = 2_000_000;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct WireError {
    pub line: usize,
    pub cause: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    version: u32,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    cluster: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    layouts: Vec<Layout>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    frames: Vec<Row<'a>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    nodes: Vec<Node>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    jobs: Cow<'a, [JobSnapshot]>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Row<'a> {
    host: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    job: Option<Text>,
    at: Millis,
    /// Its place among the line's.
    layout: usize,
    #[serde(serialize_with = "shortest")]
    values: Cow<'a, [f64]>,
}

/// Its topology is taken out of the snapshot, and written as three lists of equal length.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Node {
    snapshot: NodeSnapshot,
    hwthreads: String,
    cores: String,
    sockets: String,
}

/// One line. Lines may be joined into one body.
pub fn encode(delivery: &Delivery) -> Vec<u8> {
    let mut layouts: Vec<&Arc<[Channel]>> = Vec::new();
    let mut frames = Vec::with_capacity(delivery.frames.len());
    for Frame { host, job, at, channels, values } in &delivery.frames {
        let layout = layouts.iter().position(|known| *known == channels).unwrap_or_else(|| {
            layouts.push(channels);
            layouts.len() - 1
        });
        let (host, job) = (host.clone(), job.clone());
        frames.push(Row { host, job, at: *at, layout, values: values.into() });
    }
    let line = Line {
        version: VERSION,
        cluster: delivery.cluster.as_str().into(),
        layouts: layouts.into_iter().map(|channels| Layout::of(channels)).collect(),
        frames,
        nodes: delivery.nodes.iter().map(Node::of).collect(),
        jobs: delivery.jobs.as_slice().into(),
    };
    // Only a map with keys that are not text could fail.
    let mut line = serde_json::to_vec(&line).unwrap_or_default();
    line.push(b'\n');
    line
}

/// All of the body or nothing. Frames of the same layout share it.
pub fn decode(body: &[u8]) -> Result<Vec<Delivery>, WireError> {
    let mut decoder = Decoder {
        layouts: HashMap::new(),
        channel_room: MOST_CHANNELS,
        topology_room: 3 * MOST_HWTHREADS,
        bracket_room: MOST_BRACKETS,
    };
    let lines = body.split(|byte| *byte == b'\n').zip(1..);
    let lines = lines.filter(|(text, _)| !text.trim_ascii().is_empty());
    lines
        .map(|(text, line)| decoder.line(text).map_err(|cause| WireError { line, cause }))
        .collect()
}

struct Decoder {
    layouts: HashMap<Layout, Arc<[Channel]>>,
    channel_room: usize,
    topology_room: usize,
    bracket_room: usize,
}

impl Decoder {
    fn line(&mut self, text: &[u8]) -> Result<Delivery, String> {
        let brackets = text.iter().filter(|byte| matches!(byte, b'{' | b'[')).count();
        self.bracket_room = (self.bracket_room.checked_sub(brackets))
            .ok_or_else(|| format!("a body has {MOST_BRACKETS} objects and lists at most"))?;
        let line = parse(text)?;
        let layouts = line.layouts.into_iter().map(|layout| self.channels(layout));
        let layouts: Vec<_> = layouts.collect::<Result<_, _>>()?;
        let frames = line.frames.into_iter().map(|row| row.frame(&layouts));
        let nodes = line.nodes.into_iter().map(|node| node.snapshot(&mut self.topology_room));
        check_name("the cluster", &line.cluster)?;
        for job in line.jobs.iter() {
            check_subject(&job.host, Some(&job.job), job.at)?;
            check_time(job.since)?;
        }
        Ok(Delivery {
            cluster: line.cluster.into(),
            frames: frames.collect::<Result<_, _>>()?,
            nodes: nodes.collect::<Result<_, _>>()?,
            jobs: line.jobs.into_owned(),
        })
    }

    fn channels(&mut self, layout: Layout) -> Result<Arc<[Channel]>, String> {
        if let Some(channels) = self.layouts.get(&layout) {
            return Ok(channels.clone());
        }
        let channels = layout.channels(&mut self.channel_room)?;
        self.layouts.insert(layout, channels.clone());
        Ok(channels)
    }
}

/// Another version explains whatever else is wrong with a line.
fn parse(text: &[u8]) -> Result<Line<'static>, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let line = serde_json::from_slice::<Line>(text);
    let version = match &line {
        Ok(line) => line.version,
        Err(_) => serde_json::from_slice(text).map_or(VERSION, |line: Versioned| line.version),
    };
    if version != VERSION {
        return Err(format!("unknown version {version}; this jobgauge reads version {VERSION}"));
    }
    line.map_err(|error| error.to_string().replace("at line 1 column", "at column"))
}

impl Row<'_> {
    fn frame(self, layouts: &[Arc<[Channel]>]) -> Result<Frame, String> {
        let Self { host, job, at, layout, values } = self;
        check_subject(&host, job.as_deref(), at)?;
        let channels = layouts.get(layout).ok_or_else(|| format!("there is no layout {layout}"))?;
        if values.len() != channels.len() {
            return Err(format!("{} values for a layout of {}", values.len(), channels.len()));
        }
        Ok(Frame { host, job, at, channels: channels.clone(), values: values.into_owned() })
    }
}

impl Node {
    fn of(snapshot: &NodeSnapshot) -> Self {
        let mut snapshot = snapshot.clone();
        let topology = std::mem::take(&mut snapshot.hwthreads);
        let list =
            |of: fn(&Hwthread) -> u32| runs::write(&topology.iter().map(of).collect::<Vec<_>>());
        Self {
            snapshot,
            hwthreads: list(|hwthread| hwthread.id),
            cores: list(|hwthread| hwthread.core),
            sockets: list(|hwthread| hwthread.socket),
        }
    }

    fn snapshot(self, room: &mut usize) -> Result<NodeSnapshot, String> {
        check_subject(&self.snapshot.host, None, self.snapshot.at)?;
        let mut list = |text| runs::read(text, room);
        let (ids, cores, sockets) =
            (list(&self.hwthreads)?, list(&self.cores)?, list(&self.sockets)?);
        if [cores.len(), sockets.len()] != [ids.len(); 2] {
            return Err("`hwthreads`, `cores` and `sockets` differ in length".into());
        }
        let places = ids.into_iter().zip(cores).zip(sockets);
        let hwthreads = places.map(|((id, core), socket)| Hwthread { id, core, socket }).collect();
        Ok(NodeSnapshot { hwthreads, ..self.snapshot })
    }
}

fn check_subject(host: &str, job: Option<&str>, at: Millis) -> Result<(), String> {
    if job.is_some_and(str::is_empty) {
        return Err("a job needs an id".into());
    }
    check_name("a host", host)?;
    check_name("a job's id", job.unwrap_or_default())?;
    check_time(at)
}

fn check_time(at: Millis) -> Result<(), String> {
    let is_fit = (0..=LATEST).contains(&at);
    is_fit.then_some(()).ok_or_else(|| format!("{at} is no time in milliseconds since 1970"))
}

fn check_name(what: &str, name: &str) -> Result<(), String> {
    let is_fit = name.len() <= LONGEST_NAME && !name.contains(char::is_control);
    let cause = || format!("{what} has a control character or more than {LONGEST_NAME} bytes");
    is_fit.then_some(()).ok_or_else(cause)
}

/// `3` for `3.0`.
fn shortest<S: Serializer>(values: &[f64], to: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Number {
        Whole(i64),
        Other(f64),
    }
    to.collect_seq(values.iter().map(|&value| match value as i64 {
        whole if whole as f64 == value => Number::Whole(whole),
        _ => Number::Other(value),
    }))
}
