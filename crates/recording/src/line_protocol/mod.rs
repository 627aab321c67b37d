//! InfluxDB's line protocol, with the tags that cc-metric-collector gives it.
//!
//! `cpu_user,hostname=n001,type=hwthread,type-id=3,unit=Percent value=97.5 1750000020`

mod affix;
mod frames;
mod known;
mod plain;
mod syntax;
mod tags;
#[cfg(test)]
mod tests;

use jobgauge_model::{Delivery, Millis, Text};
use memchr::memchr_iter;

use self::frames::Frames;
use self::known::{Known, Meaning};
use self::plain::Plain;
use self::syntax::Line;
use self::tags::Tags;

/// It bounds the memory that one body can take. Hosts that are alike share their channels.
const MOST_NEW_CHANNELS: usize = 200_000;

/// What holds for lines that do not say.
#[derive(Clone, Copy, Debug)]
pub struct Defaults<'a> {
    pub cluster: &'a str,
    /// `None` tells it by each timestamp's magnitude: collectors do not announce theirs.
    pub precision: Option<Precision>,
    pub now: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct LineError {
    pub line: usize,
    pub cause: String,
}

/// One delivery for each cluster, with one frame for each host and instant. Text fields, and so
/// events, are passed over. Of two values of one series and instant, the later stands.
pub fn parse(body: &[u8], defaults: Defaults) -> Result<Vec<Delivery>, LineError> {
    let text = str::from_utf8(body).map_err(|error| LineError {
        line: 1 + body[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count(),
        cause: "it is not UTF-8 text".into(),
    })?;
    Known::with(|known| {
        let most_channels = known.channel_count() + MOST_NEW_CHANNELS;
        let (line, frames) = Default::default();
        let mut body = Body { defaults, known, most_channels, line, frames, last: None };
        let mut start = 0;
        for (end, line) in memchr_iter(b'\n', text.as_bytes()).chain([text.len()]).zip(1..) {
            body.add(&text[start..end]).map_err(|cause| LineError { line, cause })?;
            start = end + 1;
        }
        let at_the_end = |cause| LineError { line: text.lines().count(), cause };
        body.frames.into_deliveries(body.known).map_err(at_the_end)
    })
}

/// One that is being read.
struct Body<'a> {
    defaults: Defaults<'a>,
    known: &'a mut Known,
    most_channels: usize,
    line: Line<'a>,
    frames: Frames,
    last: Option<Added<'a>>,
}

/// A line whose meaning was known, with its own cluster and the position of its frame.
struct Added<'a> {
    line: Plain<'a>,
    cluster: Option<Text>,
    frame: usize,
}

impl<'a> Body<'a> {
    fn add(&mut self, text: &'a str) -> Result<(), String> {
        // Files that were joined can each begin with a byte order mark.
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).trim_ascii();
        if text.is_empty() || text.starts_with('#') {
            return Ok(());
        }
        if let Some(last) = &self.last
            && let Some(line) = last.line.followed_by(text)
            && let Some(meaning) = self.known.meaning(&line)
            && meaning.cluster == last.cluster
        {
            return self.frames.add(last.frame, meaning.channel, line.value);
        }
        let plain = Plain::of(text);
        let known = plain.and_then(|line| Some((line, self.known.meaning(&line)?)));
        let Some((line, Meaning { cluster, channel })) = known else {
            return self.add_by_grammar(text, plain.as_ref());
        };
        let of_frame = cluster.as_deref().unwrap_or(self.defaults.cluster);
        let frame = self.frames.frame(of_frame, line.host, self.defaults.at(line.timestamp));
        self.last = Some(Added { line, cluster: cluster.clone(), frame });
        self.frames.add(frame, *channel, line.value)
    }

    fn add_by_grammar(&mut self, text: &'a str, plain: Option<&Plain>) -> Result<(), String> {
        let Self { defaults, known, most_channels, line, frames, .. } = self;
        line.read(text)?;
        if line.numbers.is_empty() {
            return Ok(());
        }
        let tags = Tags::of(&line.tags)?;
        let at = line.timestamp.map_or(defaults.now, |timestamp| defaults.at(timestamp));
        let frame = frames.frame(tags.cluster.unwrap_or(defaults.cluster), tags.host, at);
        for (field, value) in &line.numbers {
            let channel = known.number(tags.channel(&line.measurement, field));
            if known.channel_count() > *most_channels {
                return Err(format!(
                    "there are more than {MOST_NEW_CHANNELS} different series, hosts aside"
                ));
            }
            frames.add(frame, channel, *value)?;
            if let Some(plain) = plain {
                known.learn(plain, Meaning { cluster: tags.cluster.map(Text::from), channel });
            }
        }
        Ok(())
    }
}

impl Defaults<'_> {
    fn at(self, timestamp: i64) -> Millis {
        self.precision.unwrap_or_else(|| Precision::of(timestamp)).to_millis(timestamp)
    }
}

impl Precision {
    /// As the versions of InfluxDB spell them.
    pub fn from_id(id: &str) -> Option<Self> {
        match id {
            "s" => Some(Self::Seconds),
            "ms" => Some(Self::Milliseconds),
            "us" | "u" => Some(Self::Microseconds),
            "ns" | "n" => Some(Self::Nanoseconds),
            _ => None,
        }
    }

    /// Right for any time from 1974 to the year 5000.
    fn of(timestamp: i64) -> Self {
        match timestamp.checked_ilog10() {
            None | Some(..11) => Self::Seconds,
            Some(11..14) => Self::Milliseconds,
            Some(14..17) => Self::Microseconds,
            Some(17..) => Self::Nanoseconds,
        }
    }

    fn to_millis(self, timestamp: i64) -> Millis {
        match self {
            Self::Seconds => timestamp.saturating_mul(1000),
            Self::Milliseconds => timestamp,
            Self::Microseconds => timestamp / 1000,
            Self::Nanoseconds => timestamp / 1_000_000,
        }
    }
}
