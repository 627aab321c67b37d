//! Rates from the counters of several devices, which come and go.

use std::collections::BTreeMap;
use std::time::Duration;

use jobgauge_model::{Channel, Metric, Scope, Text};
use jobgauge_probe::Traffic;

/// Each device has one counter for each metric.
#[derive(Clone)]
pub struct Rates<const N: usize> {
    metrics: [Metric; N],
    before: Option<(Duration, BTreeMap<Text, [u64; N]>)>,
}

impl<const N: usize> Rates<N> {
    pub fn of(metrics: [Metric; N]) -> Self {
        Self { metrics, before: None }
    }

    /// Summed over the devices. One that is new adds nothing, and a counter that fell leaves a gap.
    pub fn advance(&mut self, at: Duration, now: BTreeMap<Text, [u64; N]>) -> Vec<(Channel, f64)> {
        let (then, before) = self.before.take().unwrap_or_default();
        let span = at.saturating_sub(then).as_secs_f64();
        let rate = |(place, metric): (usize, &Metric)| {
            let gains = now.iter().filter_map(|(device, counters)| {
                Some(counters[place].checked_sub(before.get(device)?[place]))
            });
            let gain = gains.reduce(|sum, gain| sum?.checked_add(gain?))??;
            (span > 0.0).then(|| (Channel::of(metric, Scope::Node, None), gain as f64 / span))
        };
        let rates = self.metrics.iter().enumerate().filter_map(rate).collect();
        self.before = Some((at, now));
        rates
    }
}

impl Rates<2> {
    /// The metrics are of the way in and the way out.
    pub fn advance_traffic(
        &mut self,
        at: Duration,
        now: impl Iterator<Item = Traffic>,
    ) -> Vec<(Channel, f64)> {
        self.advance(at, now.map(|it| (it.device, [it.bytes_in, it.bytes_out])).collect())
    }
}

#[test]
fn neither_a_reset_nor_a_new_device_is_a_spike() {
    let mut rates = Rates::of([Metric::SharedRead]);
    let mut at = |second, devices: &[(&str, u64)]| {
        let now = devices.iter().map(|&(name, count)| (name.into(), [count])).collect();
        rates.advance(Duration::from_secs(second), now).first().map(|(_, rate)| *rate)
    };
    assert_eq!(at(0, &[("a", 100)]), None);
    assert_eq!(at(10, &[("a", 200), ("b", 1 << 50)]), Some(10.0));
    assert_eq!(at(20, &[("a", 300), ("b", 7)]), None);
    assert_eq!(at(30, &[("b", 57)]), Some(5.0));
}
