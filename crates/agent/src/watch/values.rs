//! Turns counters and levels into a frame.

use std::time::Duration;

use jobgauge_model::{Bytes, Channel, Frame, Metric, Millis, Scope, Text, Unit, text};
use jobgauge_probe::Stalls;

/// What is unknown is left out.
#[derive(Default)]
pub struct Values {
    channels: Vec<Channel>,
    values: Vec<f64>,
}

impl Values {
    pub fn add(&mut self, metric: Metric, value: Option<f64>) {
        self.add_at(&metric, Scope::Node, None, value);
    }

    pub fn add_size(&mut self, metric: Metric, size: Option<Bytes>) {
        self.add(metric, size.map(|size| size.0 as f64));
    }

    pub fn add_hwthread(&mut self, metric: Metric, id: u32, value: Option<f64>) {
        self.add_at(&metric, Scope::Hwthread, Some(text!("{id}")), value);
    }

    pub fn add_pressures(&mut self, before: Stalls, now: Stalls, span: Span) {
        let share = |before, now| span.cores(before, now).map(|share| share.min(1.0));
        self.add(Metric::CpuPressure, share(before.cpu_us, now.cpu_us));
        self.add(Metric::MemPressure, share(before.memory_us, now.memory_us));
        self.add(Metric::IoPressure, share(before.io_us, now.io_us));
    }

    pub fn extend(&mut self, more: Vec<(Channel, f64)>) {
        for (channel, value) in more {
            self.add_at(&channel.metric(), channel.scope, channel.id, Some(value));
        }
    }

    pub fn into_frame(self, host: &Text, job: Option<&Text>, at: Millis) -> Option<Frame> {
        let (Self { channels, values }, host, job) = (self, host.clone(), job.cloned());
        (!values.is_empty()).then(|| Frame { host, job, at, channels: channels.into(), values })
    }

    fn add_at(&mut self, metric: &Metric, scope: Scope, id: Option<Text>, value: Option<f64>) {
        if let Some(value) =
            value.map(|value| rounded(value, metric.unit())).filter(|v| v.is_finite())
        {
            self.channels.push(Channel::of(metric, scope, id));
            self.values.push(value);
        }
    }
}

/// The time between two readings.
#[derive(Clone, Copy)]
pub struct Span(pub Duration);

impl Span {
    /// A counter that fell was reset, and how far it had come is unknown.
    pub fn rate(self, before: Option<u64>, now: Option<u64>) -> Option<f64> {
        let gain = now?.checked_sub(before?)?;
        (!self.0.is_zero()).then(|| gain as f64 / self.0.as_secs_f64())
    }

    pub fn cores(self, before_us: Option<u64>, now_us: Option<u64>) -> Option<f64> {
        Some(self.rate(before_us, now_us)? / 1e6)
    }
}

/// Further digits would be the noise of clock ticks and of timing, and would not compress.
pub fn rounded(value: f64, unit: Unit) -> f64 {
    match unit {
        Unit::Fraction => (value * 1000.0).round() / 1000.0,
        Unit::Bytes => value.round(),
        Unit::BytesPerSecond | Unit::Flops | Unit::Hertz => {
            let step = 10_f64.powi((value.max(1.0).log10() as i32 - 2).max(0));
            (value / step).round() * step
        }
        _ => (value * 100.0).round() / 100.0,
    }
}

#[test]
fn rates_keep_three_digits() {
    let rates = [0.0, 0.4, 87.6, 1234.5, 987_654_321.0].map(|v| rounded(v, Unit::BytesPerSecond));
    assert_eq!(rates, [0.0, 0.0, 88.0, 1230.0, 988_000_000.0]);
}
