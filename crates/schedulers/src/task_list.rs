//! Array task numbers as ranges.

/// Ascending tasks as `3` and `7-9`.
pub fn ranges(tasks: &[u32]) -> impl Iterator<Item = String> {
    tasks.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    })
}

#[test]
fn neighbours_become_ranges() {
    assert_eq!(ranges(&[0, 3, 4, 5, 9, 10]).collect::<Vec<_>>(), ["0", "3-5", "9-10"]);
}
