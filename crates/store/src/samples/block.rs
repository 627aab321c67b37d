//! One period of several subjects, packed together because short series compress badly alone.

use std::io::{self, Cursor};
use std::iter::repeat_n;
use std::path::Path;

use jobgauge_model::{Channel, Millis, Points};
use serde::{Deserialize, Serialize};

use crate::pack::{self, Column};
use crate::{Result, Selection};

/// Whose a series is, and when it was sampled.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Clock {
    pub subject: i64,
    /// Each time less the one before, with how often in a row that is so.
    distances: Vec<(Millis, usize)>,
}

impl Clock {
    fn new(subject: i64, times: impl Iterator<Item = Millis>) -> Self {
        let (mut distances, mut before) = (Vec::new(), 0);
        for at in times {
            let distance = at - std::mem::replace(&mut before, at);
            match distances.last_mut() {
                Some((last, count)) if *last == distance => *count += 1,
                _ => distances.push((distance, 1)),
            }
        }
        Self { subject, distances }
    }

    pub fn times(&self) -> impl Iterator<Item = Millis> {
        let each = self.distances.iter().flat_map(|&(distance, count)| repeat_n(distance, count));
        each.scan(0, |at: &mut Millis, distance| {
            *at = at.wrapping_add(distance);
            Some(*at)
        })
    }
}

/// Packs the series of each subject.
pub fn pack(subjects: impl Iterator<Item = (i64, Vec<Points>)>) -> io::Result<Vec<u8>> {
    let column = |subject, Points { channel, points }| {
        let shape = Clock::new(subject, points.iter().map(|(at, _)| *at));
        Column { shape, channel, values: points.iter().map(|(_, value)| *value).collect() }
    };
    let columns = subjects
        .flat_map(|(subject, series)| series.into_iter().map(move |one| column(subject, one)));
    pack::pack(columns, ())
}

/// What is damaged is logged and left out.
pub fn unpack(
    bytes: &[u8],
    path: &Path,
    selection: &Selection,
    take: impl FnMut(&Clock, Channel, &[f64]),
) {
    let unpacked: Result<()> = pack::unpack(Cursor::new(bytes), path, selection, take);
    if let Err(error) = unpacked {
        crate::damage::report(format_args!("a block of {error}"));
    }
}
