//! Slurm's file name patterns, such as `logs/%x-%A_%3a.out`.

use jobgauge_model::{Job, Text, text};

use super::field;
use super::id::Id;

/// The absolute path, or `None` if the record lacks something that the pattern needs.
pub fn expand(pattern: &str, work_dir: Option<&str>, job: &Job) -> Option<String> {
    if field::is_placeholder(pattern) {
        return None;
    }
    let mut path = match pattern.starts_with('/') {
        true => String::new(),
        false => format!("{}/", work_dir?.trim_end_matches('/')),
    };
    // A backslash anywhere turns the symbols off.
    if pattern.contains('\\') {
        return Some(path + &pattern.replace('\\', ""));
    }
    let mut rest = pattern;
    while let Some((literal, after)) = rest.split_once('%') {
        let (width, after) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        let (symbol, after) = after.split_at_checked(1)?;
        path.extend([literal, &replacement(symbol, width.parse().unwrap_or(0), job)?]);
        rest = after;
    }
    Some(path + rest)
}

/// Where `sbatch` writes unless it is told otherwise.
pub fn default_pattern(job: &Job) -> &'static str {
    if job.array.is_some() { "slurm-%A_%a.out" } else { "slurm-%j.out" }
}

pub fn is_whole_and_absolute(path: &str) -> bool {
    path.starts_with('/') && !field::is_cut(path)
}

/// As for the batch script, which is task 0 on the job's first node.
fn replacement(symbol: &str, width: usize, job: &Job) -> Option<Text> {
    const NO_INDEX: u32 = u32::MAX - 1;
    let own_number = || job.raw_id.or(job.id.parse().ok());
    let index = || job.array.map_or(Some(NO_INDEX), |task| task.index).map(u64::from);
    let number = match symbol {
        "%" => return Some("%".into()),
        "s" => return Some("batch".into()),
        "x" => return job.name.clone(),
        "u" => return job.user.clone(),
        "N" => return job.hosts.as_ref()?.names().next(),
        "j" | "J" => own_number()?,
        "A" if job.array.is_some() => Id::parse(&job.id)?.number,
        "A" => own_number()?,
        "a" => index()?,
        "b" => index()? % 10,
        "n" | "t" => 0,
        _ => return None,
    };
    Some(text!("{number:0width$}", width = width.min(10)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::slurm::record::identified;

    #[test]
    fn symbols_are_filled_in() {
        let mut job = identified(Id::parse("40_7").unwrap(), Some(48));
        job.name = Some("fit".into());
        let path = |pattern| expand(pattern, Some("/scratch/"), &job);
        assert_eq!(path("logs/%x-%A_%3a.out").unwrap(), "/scratch/logs/fit-40_007.out");
        assert_eq!(path("/tmp/100%%-%j").unwrap(), "/tmp/100%-48");
        assert_eq!(path(default_pattern(&job)).unwrap(), "/scratch/slurm-40_7.out");
        assert_eq!(["%u.out", "%é", "a%"].map(path), [None, None, None]);
    }
}
