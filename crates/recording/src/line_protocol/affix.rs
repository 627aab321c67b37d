//! `strip_prefix` and `strip_suffix` for short texts, where the call of `memcmp` costs more than
//! the comparison. Each line takes four, and reading it a tenth longer with those of `str`.

#[inline(always)]
pub fn after<'a>(prefix: &str, text: &'a str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    are_equal(start, prefix).then_some(rest)
}

#[inline(always)]
pub fn before<'a>(suffix: &str, text: &'a str) -> Option<&'a str> {
    let (rest, end) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    are_equal(end, suffix).then_some(rest)
}

#[inline(always)]
pub fn are_equal(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    match a.len() {
        length if length != b.len() => false,
        8..16 => have_equal_ends::<8>(a, b),
        16..32 => have_equal_ends::<16>(a, b),
        32..64 => have_equal_ends::<32>(a, b),
        _ => a == b,
    }
}

/// Together, the two ends cover a text of up to twice their length.
#[inline(always)]
fn have_equal_ends<const BYTES: usize>(a: &[u8], b: &[u8]) -> bool {
    (a.first_chunk::<BYTES>() == b.first_chunk()) & (a.last_chunk::<BYTES>() == b.last_chunk())
}

#[test]
fn one_byte_tells_texts_apart_wherever_it_is() {
    for length in 0..80 {
        let text = "a".repeat(length);
        assert_eq!(after(&text, &format!("{text}é")), Some("é"));
        assert_eq!(before(&text, &format!("é{text}")), Some("é"));
        assert!(!are_equal(&text, &format!("{text}a")));
        for at in 0..length {
            let other = format!("{}b{}", &text[..at], &text[at + 1..]);
            assert_eq!((after(&text, &other), before(&text, &other)), (None, None));
        }
    }
}
