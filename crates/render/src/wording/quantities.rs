//! Figures with their units.

use jobgauge_model::{Bytes, Seconds, Unit, decimal, percent};

/// A value in one of the model's units: `46 GiB`, `48 %`, `225 GFLOP/s`.
pub fn quantity(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Count => decimal(value).to_string(),
        Unit::Fraction => percent(value).to_string(),
        Unit::Cores => match decimal(value).to_string() {
            one if one == "1" => "1 core".into(),
            number => number + " cores",
        },
        Unit::PerSecond => format!("{}/s", decimal(value)),
        Unit::Seconds => Seconds(value).to_string(),
        Unit::Bytes => Bytes(value.round() as u64).to_string(),
        Unit::BytesPerSecond | Unit::Flops | Unit::Hertz | Unit::Watts => {
            prefixed(value, unit.id())
        }
    }
}

/// `172 core-hours`, `12 core-minutes` or `24 core-seconds`.
pub fn hours(amount: f64, of: &str) -> String {
    let (amount, unit) = match amount * 60.0 {
        ..1.0 => (amount * 3600.0, "seconds"),
        minutes @ ..60.0 => (minutes, "minutes"),
        _ => (amount, "hours"),
    };
    let amount = decimal(amount).to_string();
    format!("{amount} {of}-{}", if amount == "1" { unit.trim_end_matches('s') } else { unit })
}

/// To three digits, for short times that are to be told apart: `52.3ms`, `1.25s`, `5m 3s`.
pub(super) fn fine_time(time: Seconds) -> String {
    match time.0 {
        ..0.9995 => format!("{}ms", three_digits(time.0 * 1000.0)),
        ..59.95 => format!("{}s", three_digits(time.0)),
        _ => time.to_string(),
    }
}

/// `0.0123`, `1.20`, `1,234`
pub(super) fn three_digits(value: f64) -> String {
    match value {
        1e-9..99.95 => format!("{value:.*}", (2.0 - (value * 1.0005).log10().floor()) as usize),
        _ => decimal(value).to_string(),
    }
}

pub(super) fn energy(joules: f64) -> String {
    match joules / Seconds::HOUR.0 {
        ..1.0 => prefixed(joules, "J"),
        watt_hours => prefixed(watt_hours, "Wh"),
    }
}

fn prefixed(value: f64, unit: &str) -> String {
    const PREFIXES: [&str; 6] = ["", "k", "M", "G", "T", "P"];
    let power = ((value.abs().max(1.0).log10() / 3.0) as usize).min(PREFIXES.len() - 1);
    format!("{} {}{unit}", decimal(value / 1000f64.powi(power as i32)), PREFIXES[power])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_costs_get_small_units() {
        let costs = [171.6, 0.2, 24.0 / 3600.0].map(|amount| hours(amount, "core"));
        assert_eq!(costs, ["172 core-hours", "12 core-minutes", "24 core-seconds"]);
    }

    #[test]
    fn rates_get_decimal_prefixes_and_sizes_binary_ones() {
        assert_eq!(quantity(225.59e9, Unit::Flops), "226 GFLOP/s");
        assert_eq!(quantity(0.0, Unit::BytesPerSecond), "0 B/s");
        assert_eq!(quantity(3.0 * 1024.0 * 1024.0, Unit::Bytes), "3 MiB");
    }
}
