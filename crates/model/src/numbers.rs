//! Numbers as a reader wants them: few digits, grouped in thousands, or many as their mean.

use std::fmt::{self, Display};

/// `0.04`, `1.7`, `31`, `12,288`
pub fn decimal(value: f64) -> impl Display {
    fmt::from_fn(move |f| {
        let hundredths = (value.abs() * 100.0).round() as u64;
        let tenths = (value.abs() * 10.0).round() as u64;
        if value < 0.0 && hundredths > 0 {
            f.write_str("-")?;
        }
        match (hundredths, tenths) {
            (1..100, _) if !hundredths.is_multiple_of(10) => write!(f, "0.{hundredths:02}"),
            (_, 1..100) if !tenths.is_multiple_of(10) => {
                write!(f, "{}.{}", tenths / 10, tenths % 10)
            }
            _ => write_grouped(f, value.abs().round() as u64),
        }
    })
}

/// `48 %`. A little is not shown as nothing.
pub fn percent(share: f64) -> impl Display {
    fmt::from_fn(move |f| match (share * 100.0).round() as u64 {
        0 if share > 0.0 => f.write_str("<1 %"),
        whole => write!(f, "{} %", decimal(whole as f64)),
    })
}

/// `0-3,8`, as `taskset` takes it. A long list ends in `...`.
pub fn id_list(ids: &[u32]) -> String {
    const MOST_RANGES: usize = 6;
    let mut ids = ids.to_vec();
    ids.sort_unstable();
    ids.dedup();
    let range = |row: &[u32]| match row {
        [first, .., last] => format!("{first}-{last}"),
        _ => row[0].to_string(),
    };
    let mut ranges: Vec<_> = ids.chunk_by(|a, b| b - a == 1).map(range).collect();
    if ranges.len() > MOST_RANGES {
        ranges.splice(MOST_RANGES.., ["...".into()]);
    }
    ranges.join(",")
}

/// `1 core`, `64 cores`
pub fn count(number: impl Into<u64>, noun: &str) -> impl Display {
    let number = number.into();
    fmt::from_fn(move |f| {
        write_grouped(f, number)?;
        write!(f, " {noun}{}", if number == 1 { "" } else { "s" })
    })
}

/// `None` if there are no values.
pub fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

fn write_grouped(f: &mut fmt::Formatter<'_>, number: u64) -> fmt::Result {
    if number < 1000 {
        return write!(f, "{number}");
    }
    write_grouped(f, number / 1000)?;
    write!(f, ",{:03}", number % 1000)
}

#[test]
fn few_digits_and_no_false_zero() {
    let shown = [0.0, 0.04, 0.5, 0.999, 1.67, 9.96, 30.98, 1_012_288.0, -2.5]
        .map(|v| decimal(v).to_string());
    assert_eq!(shown, ["0", "0.04", "0.5", "1", "1.7", "10", "31", "1,012,288", "-2.5"]);
    assert_eq!(
        [0.0, 0.002, 0.484].map(|share| percent(share).to_string()),
        ["0 %", "<1 %", "48 %"]
    );
    assert_eq!([1u32, 2].map(|n| count(n, "core").to_string()), ["1 core", "2 cores"]);
}
