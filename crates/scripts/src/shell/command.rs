//! One simple command.

use jobgauge_model::base_name;

use crate::{Span, Word};

/// After these, the command proper follows.
const KEYWORDS: [&str; 10] = ["if", "then", "elif", "else", "while", "until", "do", "!", "{", "}"];
const SETTERS: [&str; 6] = ["export", "declare", "typeset", "local", "readonly", "env"];
const WRAPPERS: [&str; 9] =
    ["time", "srun", "mpirun", "mpiexec", "env", "nohup", "exec", "xvfb-run", "nice"];

#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The program and its arguments, without quotes, redirections and leading keywords. Variables
    /// and substitutions are as written, and the spans include the quotes.
    pub words: Vec<Word>,
    /// The variables that it sets, by name: `A=1 program`, `export A=1` or `setenv A 1`.
    pub assignments: Vec<(String, Word)>,
    /// The files that it reads with `<`.
    pub inputs: Vec<Word>,
    pub is_background: bool,
    pub span: Span,
}

impl Command {
    /// Without its folder. Empty if it only sets variables.
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| base_name(&word.text))
    }

    /// The program and, if that is a wrapper such as `time` or `srun`, all that it may start.
    pub(crate) fn programs(&self) -> impl Iterator<Item = &Word> {
        self.words.iter().take(if WRAPPERS.contains(&self.program()) { usize::MAX } else { 1 })
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    pub(super) fn push(&mut self, word: Word) {
        let is_first = self.words.is_empty() && self.assignments.is_empty();
        if is_first && KEYWORDS.contains(&&*word.text) {
            return;
        }
        self.span = if is_first { word.span.start } else { self.span.start }..word.span.end;
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
        };
        let can_set = self.words.is_empty() || SETTERS.contains(&self.program());
        match (word.text.split_once('='), &self.words[..]) {
            (Some((name, value)), _) if can_set && is_name(name) => {
                let span = word.span.start + name.len() + 1..word.span.end;
                self.assignments.push((name.into(), Word::new(value, span)));
            }
            (_, [setenv, name]) if setenv.text == "setenv" => {
                self.assignments.push((name.text.clone(), word));
            }
            _ => self.words.push(word),
        }
    }
}
