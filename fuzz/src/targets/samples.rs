//! Samples on their way in, and as they are stored.

use std::path::Path;
use std::sync::LazyLock;

use jobgauge_clustercockpit::messages::{Event, NodeStates, Start, Stop, events};
use jobgauge_model::{Channel, Describes, Evidence, Job, Metric, Scope, Track};
use jobgauge_recording::line_protocol::{self, Defaults};
use jobgauge_recording::wire;
use jobgauge_store::{JobSeries, Selection, Store};

use super::files::{captured, fixture, scratch, start_of};
use super::{NOW, Target, records};

pub const LINE_PROTOCOL: Target = Target { name: "line-protocol", read: lines, seeds: collected };
pub const WIRE: Target = Target { name: "wire", read: deliveries, seeds: delivered };
pub const MESSAGES: Target = Target { name: "messages", read: messages, seeds: announced };
pub const PACK: Target = Target { name: "pack", read: pack, seeds: numbers };

fn lines(bytes: &[u8]) -> bool {
    let defaults = Defaults { cluster: "", precision: None, now: NOW.as_millisecond() };
    let Ok(deliveries) = line_protocol::parse(bytes, defaults) else { return false };
    for frame in deliveries.iter().flat_map(|delivery| &delivery.frames) {
        assert_eq!(frame.values.len(), frame.channels.len());
        assert!(frame.values.iter().all(|value| value.is_finite()));
    }
    true
}

fn deliveries(bytes: &[u8]) -> bool {
    let Ok(deliveries) = wire::decode(bytes) else { return false };
    for delivery in deliveries {
        let again = wire::decode(&wire::encode(&delivery)).expect("what it writes, it reads");
        assert_eq!(again[0].frames, delivery.frames);
    }
    true
}

/// As a REST body of each kind, and as a message on NATS.
fn messages(bytes: &[u8]) -> bool {
    let bodies = [
        Start::parse(bytes).map(|start| Event::Start(start.into())),
        Stop::parse(bytes).map(Event::Stop),
        NodeStates::parse(bytes).map(Event::NodeStates),
    ];
    let understood: Vec<_> = bodies.into_iter().chain(events(bytes)).flatten().collect();
    for event in &understood {
        if let Event::Start(start) = event {
            records::report(vec![Evidence { job: start.job(None), ..Evidence::default() }]);
        }
    }
    !understood.is_empty()
}

/// Any numbers come back as they were put. Each word is one, or a gap.
fn pack(bytes: &[u8]) -> bool {
    static STORE: LazyLock<Store> =
        LazyLock::new(|| Store::open(&scratch("store")).expect("a new folder"));
    let track = |(host, line): (usize, &str)| Track {
        host: host.to_string().into(),
        channel: Channel::of(&Metric::CpuBusy, Scope::Node, None),
        describes: Describes::Job,
        start: 1000,
        step: 500,
        values: (line.split(' ').map(|word| word.parse().ok().filter(|n: &f64| n.is_finite())))
            .collect(),
    };
    let tracks = String::from_utf8_lossy(bytes).lines().enumerate().map(track).collect();
    let (job, put) = (Job::default(), JobSeries { tracks, snapshots: Vec::new() });
    STORE.archives.put(&job, &put).expect("it is written");
    let got = STORE.archives.get(&job, &Selection::default()).expect("it is read");
    let points = |series: &JobSeries| -> Vec<_> {
        let points = series.tracks.iter().flat_map(Track::points);
        points.map(|(at, value)| (at, value.to_bits())).collect()
    };
    assert_eq!(got.as_ref().map(points), Some(points(&put)));
    !points(&put).is_empty()
}

fn collected(project: &Path) -> Vec<Vec<u8>> {
    let bodies = captured(project, "requests.jsonl", "body");
    let bodies = bodies.iter().filter(|body| body.contains(" value=")).take(3);
    let escaped = r#"a\ b,host=n1.x,type=core,type-id=3,stype=d\,e f=1u,g=t,h="\"",i=NaN,j=-1e-3"#;
    bodies.map(|body| start_of(body)).chain([escaped.into()]).collect()
}

fn delivered(project: &Path) -> Vec<Vec<u8>> {
    let lines = fixture(project, "deliveries/real-samples.jsonl.gz");
    lines.lines().step_by(7).take(10).map(Vec::from).collect()
}

fn announced(project: &Path) -> Vec<Vec<u8>> {
    let mut bodies = captured(project, "requests.jsonl", "body");
    bodies.extend(captured(project, "messages.jsonl", "payload"));
    bodies.retain(|body| body.starts_with('{') || body.contains(" event="));
    bodies.into_iter().map(Vec::from).collect()
}

fn numbers(_: &Path) -> Vec<Vec<u8>> {
    ["97.5 96.25 - 0 -0\n1 2 3", "0.6673597092694409 1e300 5e-324\n-9223372036854775808 9e18"]
        .map(Vec::from)
        .into()
}
