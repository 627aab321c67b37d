//! Distinguished names, as RFC 4514 writes them.

/// `ann` of `uid=ann,ou=people`.
pub fn first_value(dn: &str) -> Option<String> {
    unescaped(components(dn).first()?.split_once('=')?.1)
}

pub fn is_below(dn: &str, base: &str) -> bool {
    comparable(dn).ends_with(&comparable(base))
}

pub fn is_same(one: &str, other: &str) -> bool {
    comparable(one) == comparable(other)
}

/// Case, escapes and the spaces after commas make no difference.
fn comparable(dn: &str) -> Vec<String> {
    let plain = |component: &str| unescaped(component).unwrap_or(component.into()).to_lowercase();
    components(dn).into_iter().map(plain).collect()
}

fn components(dn: &str) -> Vec<&str> {
    let mut is_escaped = false;
    let is_separator = |c: char| {
        let is_separator = c == ',' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_separator
    };
    dn.split(is_separator).map(str::trim).collect()
}

fn unescaped(text: &str) -> Option<String> {
    let (mut rest, mut value) = (text.as_bytes(), Vec::new());
    while let [byte, after @ ..] = rest {
        let hex = |digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        let (byte, skipped) = match (*byte, after.get(..2).and_then(hex)) {
            (b'\\', Some(coded)) => (coded, 2),
            (b'\\', None) => (*after.first()?, 1),
            (plain, _) => (plain, 0),
        };
        value.push(byte);
        rest = &after[skipped..];
    }
    String::from_utf8(value).ok()
}

#[test]
fn a_comma_in_a_name_is_no_step_in_the_tree() {
    for dn in [r"cn=admins\,ou=groups,dc=a", r"cn=admins\2Cou=groups,dc=a"] {
        assert_eq!(first_value(dn).unwrap(), "admins,ou=groups");
        assert!(is_below(dn, "DC=a") && !is_below(dn, "ou=groups,dc=a"));
    }
    assert_eq!([first_value("plain"), first_value("cn=cut\\")], [None, None]);
}
