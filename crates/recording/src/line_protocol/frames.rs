//! Sorts samples into frames, whose channels are in one order however the lines came.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jobgauge_model::{Delivery, Frame, Millis, Text};

use super::known::{Known, Layout, Number};

/// It bounds the memory that one body can take.
const MOST_SAMPLES: usize = 2_000_000;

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
                self.frames.push(Unsorted { cluster, host, at, values: Vec::new() });
                self.frames.len() - 1
            });
        }
        self.current
    }

    pub fn add(&mut self, frame: usize, channel: Number, value: f64) -> Result<(), String> {
        self.frames[frame].values.push((channel, value));
        self.samples += 1;
        if self.samples > MOST_SAMPLES {
            return Err(format!("there are more than {MOST_SAMPLES} samples; send them in parts"));
        }
        Ok(())
    }

    pub fn into_deliveries(self, known: &mut Known) -> Vec<Delivery> {
        let mut latest = vec![0.0; known.channel_count()];
        let mut clusters = BTreeMap::<Text, Vec<Frame>>::new();
        for Unsorted { cluster, host, at, values } in self.frames {
            values.iter().for_each(|&(number, value)| latest[number as usize] = value);
            let mut numbers: Vec<_> = values.iter().map(|(number, _)| *number).collect();
            numbers.sort_unstable();
            numbers.dedup();
            let Layout { channels, numbers } = known.layout(numbers);
            let values = numbers.iter().map(|number| latest[*number as usize]).collect();
            let frame = Frame { host, job: None, at, channels: channels.clone(), values };
            clusters.entry(cluster).or_default().push(frame);
        }
        let delivery = |(cluster, frames)| Delivery { cluster, frames, ..Delivery::default() };
        clusters.into_iter().map(delivery).collect()
    }
}
