//! The filters, tests and files that a template names. The engine looks each up only on reaching it.

pub(crate) struct Reference<'a> {
    /// `filter`, `test` or `template`
    pub kind: &'static str,
    pub name: &'a str,
    pub line: usize,
}

/// The source has been parsed without an error.
pub(crate) fn of(source: &str) -> Vec<Reference<'_>> {
    let (mut found, mut rest) = (Vec::new(), source);
    let (mut line, mut counted, mut is_raw) = (1, 0, false);
    while let Some((_, tag)) = rest.split_once('{') {
        rest = tag;
        if is_raw {
            let inside = tag.strip_prefix('%').unwrap_or_default();
            is_raw = !inside.trim_start_matches(['-', '+']).trim_start().starts_with("endraw");
        } else if let Some(comment) = tag.strip_prefix('#') {
            rest = comment.split_once("#}").unwrap_or_default().1;
        } else if let Some(inside) = tag.strip_prefix(['{', '%']) {
            let tokens;
            (tokens, rest) = tokens_of(inside, if tag.starts_with('%') { "%}" } else { "}}" });
            let mut words = Vec::new();
            for (word, left) in tokens {
                words.push(word);
                let Some((kind, name)) = last_named(&words) else { continue };
                let at = source.len() - left;
                (line, counted) = (line + source[counted..at].matches('\n').count(), at);
                let may_lack = kind == "template"
                    && source[at + word.len()..].trim_start().starts_with("ignore");
                found.extend((!may_lack).then_some(Reference { kind, name, line }));
            }
            is_raw = words == ["raw"] && tag.starts_with('%');
        }
    }
    found
}

/// What the last of a tag's tokens so far names.
fn last_named<'a>(words: &[&'a str]) -> Option<(&'static str, &'a str)> {
    let (last, before) = words.split_last()?;
    let Some(quoted) = last.strip_prefix(['\'', '"']) else {
        return match before {
            _ if *last == "not" || !last.starts_with(is_of_name) => None,
            ["filter"] | [.., "|"] => Some(("filter", *last)),
            [.., "is"] | [.., "is", "not"] => Some(("test", *last)),
            _ => None,
        };
    };
    let name = quoted.strip_suffix(['\'', '"'])?;
    match before {
        // Without an ending it may be the first part of a name.
        ["include" | "extends" | "import" | "from"]
            if name.contains('.') && !name.ends_with('.') =>
        {
            Some(("template", name))
        }
        [.., "|", "map", "("] => Some(("filter", name)),
        [.., "|", "select" | "reject", "("]
        | [.., "|", "selectattr" | "rejectattr", "(", _, ","] => Some(("test", name)),
        _ => None,
    }
}

/// Names, strings and signs, each with the length of the text from it on; and the text after the tag.
fn tokens_of<'a>(tag: &'a str, end: &str) -> (Vec<(&'a str, usize)>, &'a str) {
    let (mut tokens, mut rest, mut braces) = (Vec::new(), tag.trim_start(), 0);
    while let Some(first) = rest.chars().next().filter(|_| braces > 0 || !rest.starts_with(end)) {
        let mut is_escaped = false;
        let closes = |c: char| {
            let closes = c == first && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        };
        let length = match first {
            '\'' | '"' => rest[1..].find(closes).map_or(rest.len(), |inside| inside + 2),
            _ if is_of_name(first) => rest.find(|c| !is_of_name(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        braces += i32::from(first == '{') - i32::from(first == '}');
        // At a tag's ends these control white space.
        tokens.extend((!matches!(first, '-' | '+')).then_some((&rest[..length], rest.len())));
        rest = rest[length..].trim_start();
    }
    (tokens, rest)
}

fn is_of_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[test]
fn only_what_stands_in_a_tag_counts() {
    let source = "a|b is c {# {{ d|e }} #} {%- raw %}{{ f|g }}{% endraw %}
        {{ 'h|i \\' }}'|one is not two }} é {{ {1: {2: 3}}|map('three')|selectattr('j', 'four') }}
        {%- filter five %}{% include 'k.txt' ignore missing %}{% include 'six.txt' %}";
    let found =
        Vec::from_iter(of(source).iter().map(|it| format!("{} {} {}", it.line, it.kind, it.name)));
    let expected = "2 filter one, 2 test two, 2 filter map, 2 filter three, 2 filter selectattr, \
        2 test four, 3 filter five, 3 template six.txt";
    assert_eq!(found.join(", "), expected);
}
