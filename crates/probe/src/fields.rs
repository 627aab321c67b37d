//! The forms of text that many of the kernel's files share.

use jobgauge_model::Bytes;

/// The most that Linux can be built for.
const MOST_CPUS: usize = 8192;

/// What follows `label` on each line that starts with it.
pub fn values<'a>(text: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.strip_prefix(label)?.trim()))
}

pub fn number(text: &str, label: &str) -> Option<u64> {
    values(text, label).next()?.parse().ok()
}

/// Such as `12 kB`, which means KiB.
pub fn sizes<'a>(text: &'a str, label: &'a str) -> impl Iterator<Item = Bytes> {
    let kib = values(text, label).filter_map(|it| it.strip_suffix(" kB")?.parse::<u64>().ok());
    kib.map(|kib| Bytes::KIB.times(kib))
}

pub fn size(text: &str, label: &str) -> Option<Bytes> {
    sizes(text, label).next()
}

/// A list of CPUs such as `0-3,8`.
pub fn cpu_list(text: &str) -> Option<Vec<u32>> {
    let mut cpus = Vec::new();
    for range in text.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend((first.parse::<u32>().ok()?..=last.parse().ok()?).take(MOST_CPUS - cpus.len()));
    }
    Some(cpus)
}

#[test]
fn a_list_of_cpus_cannot_be_endless() {
    assert_eq!(cpu_list("0-4000000000,0-4000000000").unwrap().len(), MOST_CPUS);
    assert_eq!(cpu_list("\n"), None);
}
