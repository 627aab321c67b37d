//! Verdicts for a terminal.

mod bar;
mod comparison;
mod many;
mod map;
mod nodes;
mod one;
mod page;
mod plot;
mod queue;
mod scaling;
mod table;
mod usage;

use std::borrow::Cow;

pub use comparison::write as write_comparison;
pub use many::write as write_many;
pub use map::write as write_map;
pub use nodes::write as write_nodes;
pub use one::write as write_one;
pub use queue::write as write_queue;
pub use scaling::write as write_scalings;
pub use usage::write as write_usage;

/// What the terminal can show.
#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    pub width: usize,
    pub colour: bool,
    pub unicode: bool,
}

/// Users' text with nothing left in it that a terminal would act on: no escape sequence, no line
/// break, and no change of writing direction.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_active) {
        return text.into();
    }
    let inert = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        _ if is_active(c) => '?',
        _ => c,
    };
    text.chars().map(inert).collect()
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    assert_eq!(harmless("a\x1b]0;x\x07\u{9b}2J\nb\u{202e}größe"), "a?]0;x??2J b?größe");
}
