//! The table that quota-tools' `quota` and Lustre's `lfs quota` both print.
//!
//! A row is a file system, then used, soft, hard and grace for KiB, and the same for files. A long
//! name has a line of its own. `quota` leaves a grace blank where Lustre writes `-`.

use jiff::Timestamp;
use jobgauge_model::Bytes;

use super::{Allowance, Quota};

/// In lower case.
const REMARKS: [&str; 4] =
    ["disk quotas for", "is using default", "some errors happened", "total allocated"];

pub fn read(printed: &str, now: Timestamp) -> Result<Vec<Quota>, String> {
    let (mut quotas, mut above, mut is_table) = (Vec::new(), Vec::new(), printed.trim().is_empty());
    for (line, number) in printed.lines().zip(1..) {
        let lower = line.trim().to_lowercase();
        if lower.starts_with("filesystem") || REMARKS.iter().any(|words| lower.contains(words)) {
            is_table = true;
            continue;
        }
        let words: Vec<_> = line.split_whitespace().collect();
        let (name, figures) = words.split_at(start_of_figures(&words));
        if !name.is_empty() {
            above = name.to_vec();
        }
        // With -v, Lustre adds a row for each of its disks.
        if figures.is_empty() || above.first().is_some_and(|name| name.ends_with("_UUID")) {
            continue;
        }
        match row(&std::mem::take(&mut above), figures, now) {
            Some(quota) => quotas.push(quota),
            None if is_table => return Err(format!("line {number} is not a row of quotas")),
            None => {}
        }
    }
    if !is_table && quotas.is_empty() {
        return Err("it is neither a table of quotas nor JSON".into());
    }
    Ok(quotas)
}

/// A name can have spaces and numbers in it, so figures are the last four to eight words.
fn start_of_figures(words: &[&str]) -> usize {
    let mut starts = words.len().saturating_sub(8)..words.len().saturating_sub(3);
    starts.find(|&start| size(bare(words[start])).is_some()).unwrap_or(words.len())
}

fn row(name: &[&str], figures: &[&str], now: Timestamp) -> Option<Quota> {
    // The mount point, where the device stands before it.
    let mount = name.iter().rposition(|word| word.starts_with('/')).unwrap_or(0);
    let filesystem = Some(name[mount..].join(" ")).filter(|name| !name.is_empty())?;
    let (space, files) = figures.split_at(match figures.len() {
        6 => 3,
        7 if count(bare(figures[3])).is_some() => 3,
        7 | 8 => 4,
        _ => return None,
    });
    let allowance = |words: &[&str], read: fn(&str) -> Option<u64>| {
        let limit = |word: &str| if word == "-" { Some(0) } else { read(bare(word)) };
        let known = Allowance {
            used: read(bare(words[0]))?,
            soft: Some(limit(words[1])?),
            hard: Some(limit(words[2])?),
            grace_s: words.get(3).and_then(|word| grace(word, now)),
        };
        // What Lustre could not find out at all is a zero in brackets.
        Some((!words[0].starts_with('[') || known.used > 0).then_some(known))
    };
    Some(Quota {
        filesystem,
        bytes: allowance(space, size)?,
        files: allowance(files, count)?,
        incomplete: figures.iter().any(|word| word.starts_with('[')),
    })
}

/// Without the `*` of a figure over its limit, and the brackets of one in doubt.
fn bare(word: &str) -> &str {
    word.trim_matches(['*', '[', ']'])
}

fn size(word: &str) -> Option<u64> {
    let is_number = word.starts_with(|c: char| c.is_ascii_digit());
    Bytes::parse(word, Bytes::KIB).filter(|_| is_number).map(|size| size.0)
}

/// `quota -s` counts files in thousands.
fn count(word: &str) -> Option<u64> {
    let digits = word.trim_end_matches(['k', 'm', 'g', 't']);
    let power = ["", "k", "m", "g", "t"].iter().position(|unit| *unit == &word[digits.len()..])?;
    digits.parse::<u64>().ok()?.checked_mul(1000_u64.pow(power as u32))
}

/// `none` once it is over; `6days`, `23:59`, Lustre's `1w2d3h4m5s`, or with -p the time of its end.
fn grace(word: &str, now: Timestamp) -> Option<u64> {
    if ["none", "expired"].iter().any(|over| word.eq_ignore_ascii_case(over)) {
        return Some(0);
    }
    if let Ok(end) = word.parse::<i64>() {
        return (end > 0).then(|| end.saturating_sub(now.as_second()).max(0).unsigned_abs());
    }
    let spelt = match word.split_once(':') {
        Some((hours, minutes)) => format!("{hours}h{minutes}m"),
        None => word.replace("days", "d"),
    };
    let units = [('w', 604_800), ('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)];
    let seconds = spelt.split_inclusive(char::is_alphabetic).try_fold(0_u64, |sum, part| {
        let (number, unit) =
            units.iter().find_map(|&(letter, unit)| Some((part.strip_suffix(letter)?, unit)))?;
        sum.checked_add(number.parse::<u64>().ok()?.checked_mul(unit)?)
    });
    // `00:00` is its last half minute.
    seconds.map(|seconds| seconds.max(1))
}
