//! Sentences that name a command between backticks.

use std::fmt::Display;

use askama::filters::{Html, escape};

/// Markup in which all of the text is escaped. A backtick without a partner stays.
pub fn with_code(text: impl Display) -> String {
    let Ok(escaped) = escape(text, Html);
    let escaped = escaped.to_string();
    let (mut markup, mut rest) = (String::new(), escaped.as_str());
    while let Some((before, inside)) = rest.split_once('`')
        && let Some((code, after)) = inside.split_once('`')
    {
        markup.extend([before, "<code>", code, "</code>"]);
        rest = after;
    }
    markup + rest
}

#[test]
fn code_is_set_apart_and_stays_text() {
    assert_eq!(with_code("Run `a <b>`, not `c"), "Run <code>a &#60;b&#62;</code>, not `c");
}
