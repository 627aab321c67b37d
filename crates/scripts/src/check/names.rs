//! Lists of names: those that the rules look in, and those that they show.

/// `names` are set apart by spaces.
pub fn is_one_of(name: &str, names: &str) -> bool {
    names.contains(name) && names.split_ascii_whitespace().any(|known| known == name)
}

/// `a, b and c`, cut short if they are many.
pub fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    const MOST: usize = 12;
    let mut names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    if names.len() > MOST {
        let more = names.drain(MOST - 1..).count();
        names.push(format!("{more} more"));
    }
    match &names[..] {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => names.concat(),
    }
}
