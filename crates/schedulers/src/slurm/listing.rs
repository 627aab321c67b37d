//! `scontrol show node` and `partition`: records of `Key=value` words.

/// The parts of a listing that begin with a line that starts with `key`.
pub fn records<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let starts_line = |at: &usize| {
        text[..*at].trim_end_matches(' ').chars().next_back().is_none_or(|c| c == '\n')
    };
    let starts: Vec<_> = text.match_indices(key).map(|(at, _)| at).filter(starts_line).collect();
    let ends: Vec<_> = starts.iter().skip(1).copied().chain([text.len()]).collect();
    starts.into_iter().zip(ends).map(|(from, to)| &text[from..to])
}

/// A value without spaces. Free text comes last in a record, so it cannot hide the real key.
pub fn value<'a>(record: &'a str, key: &str) -> &'a str {
    let mut values =
        record.split_whitespace().filter_map(|word| word.strip_prefix(key)?.strip_prefix('='));
    values.next().unwrap_or_default()
}
