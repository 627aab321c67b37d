//! Sorts samples into frames, whose channels are in one order however the lines came.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jobgauge_model::{Delivery, Frame, Millis, Text};

use super::known::{Known, Layout, Number};

// These bound the memory that one body can take.
const MOST_SAMPLES: usize = 2_000_000;
const MOST_FRAMES: usize = 200_000;
const MOST_NEW_LAYOUT_BYTES: usize = 64 << 20;

const USUAL_WIDTH: usize = 1024;

#[derive(Default)]
pub struct Frames {
    positions: HashMap<(Text, Text, Millis), usize>,
    frames: Vec<Unsorted>,
    /// The frame that the line before went to, as most lines will.
    current: usize,
    samples: usize,
}

struct Unsorted {
    cluster: Text,
    host: Text,
    at: Millis,
    values: Vec<(Number, f64)>,
}

impl Frames {
    /// The position of this frame, which is begun if need be.
    pub fn frame(&mut self, cluster: &str, host: &str, at: Millis) -> usize {
        let is_it = |it: &Unsorted| it.at == at && it.host == host && it.cluster == cluster;
        if !self.frames.get(self.current).is_some_and(is_it) {
            let key = (cluster.into(), host.into(), at);
            self.current = *self.positions.entry(key).or_insert_with(|| {
                let (cluster, host) = (cluster.into(), host.into());
                // Most bodies have one frame. Room for each of many would add up.
                let values =
                    Vec::with_capacity(if self.frames.is_empty() { USUAL_WIDTH } else { 0 });
                self.frames.push(Unsorted { cluster, host, at, values });
                self.frames.len() - 1
            });
        }
        self.current
    }

    #[inline]
    pub fn add(&mut self, frame: usize, channel: Number, value: f64) -> Result<(), String> {
        self.frames[frame].values.push((channel, value));
        self.samples += 1;
        if self.samples > MOST_SAMPLES {
            return Err(format!("there are more than {MOST_SAMPLES} samples; send them in parts"));
        }
        if frame >= MOST_FRAMES {
            return Err(format!(
                "there are more than {MOST_FRAMES} pairs of host and time; send them in parts"
            ));
        }
        Ok(())
    }

    pub fn into_deliveries(self, known: &mut Known) -> Result<Vec<Delivery>, String> {
        let most_bytes = known.bytes() + MOST_NEW_LAYOUT_BYTES;
        let mut latest = vec![0.0; known.channel_count()];
        let mut present = vec![0; latest.len().div_ceil(64)];
        let mut clusters = BTreeMap::<Text, Vec<Frame>>::new();
        for Unsorted { cluster, host, at, values } in self.frames {
            for (number, value) in values {
                latest[number as usize] = value;
                present[number as usize / 64] |= 1 << (number % 64);
            }
            let Layout { channels, numbers } = known.layout(take_set_bits(&mut present));
            let values = numbers.iter().map(|number| latest[*number as usize]).collect();
            let frame = Frame { host, job: None, at, channels: channels.clone(), values };
            clusters.entry(cluster).or_default().push(frame);
            if known.bytes() > most_bytes {
                let most = MOST_NEW_LAYOUT_BYTES >> 20;
                return Err(format!(
                    "its different sets of series take over {most} MiB; send it in parts"
                ));
            }
        }
        let delivery = |(cluster, frames)| Delivery { cluster, frames, ..Delivery::default() };
        Ok(clusters.into_iter().map(delivery).collect())
    }
}

/// Their positions, ascending. That is quicker than sorting the numbers.
fn take_set_bits(words: &mut [u64]) -> Vec<Number> {
    let mut positions =
        Vec::with_capacity(words.iter().map(|word| word.count_ones() as usize).sum());
    for (word, first) in words.iter_mut().zip((0..).step_by(64)) {
        while *word != 0 {
            positions.push(first + word.trailing_zeros());
            *word &= *word - 1;
        }
    }
    positions
}
