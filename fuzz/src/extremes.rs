//! Puts numbers at the edges of their types into a text, which random bytes seldom do.

const EXTREMES: &str = "0 -1 9999 65536 2147483647 -2147483648 4294967295 253402207200 \
    9223372036854775807 -9223372036854775808 18446744073709551615 1e308 1e-308 inf NaN null";

/// Up to four of its numbers are replaced. `None` if it has none.
pub fn with_extremes(text: &[u8], mut chance: usize) -> Option<Vec<u8>> {
    let mut below = |count: usize| {
        chance = chance.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (chance >> 33).checked_rem(count)
    };
    let extremes: Vec<_> = EXTREMES.split_whitespace().collect();
    let mut parts: Vec<_> =
        text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).collect();
    let numbers: Vec<_> = (0..parts.len()).filter(|at| parts[*at][0].is_ascii_digit()).collect();
    for _ in 0..=below(4)? {
        parts[numbers[below(numbers.len())?]] = extremes[below(extremes.len())?].as_bytes();
    }
    Some(parts.concat())
}
