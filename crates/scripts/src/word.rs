//! Pieces of a script that know where they were written.

use std::ops::Range;

use jobgauge_model::{Scheduler, base_name};

/// Byte offsets into a script.
pub type Span = Range<usize>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    /// Without quotes and escapes.
    pub text: String,
    /// Inside any quotes for a name or a value, so that replacing it keeps them.
    pub span: Span,
    /// Where each byte of `text` was written. Empty if they follow each other from `span.start`.
    offsets: Vec<usize>,
}

impl Word {
    pub(crate) fn new(text: impl Into<String>, span: Span) -> Self {
        Self { text: text.into(), span, offsets: Vec::new() }
    }

    /// A part of `text`, with its own span.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let at = |index: usize| match self.offsets.last() {
            Some(last) => self.offsets.get(index).copied().unwrap_or(last + 1),
            None => self.span.start + index,
        };
        let start = at(range.start);
        Self {
            text: self.text.get(range.clone()).unwrap_or_default().into(),
            span: start..if range.is_empty() { start } else { at(range.end - 1) + 1 },
            offsets: self.offsets.get(range).unwrap_or_default().to_vec(),
        }
    }

    /// Of a path.
    pub(crate) fn base_name(&self) -> &str {
        base_name(&self.text)
    }

    pub(crate) fn tail(&self, start: usize) -> Self {
        self.slice(start..self.text.len())
    }

    /// Its parts between these ASCII characters, but for the empty ones.
    pub fn split(&self, separators: &[char]) -> Vec<Self> {
        let mut start = 0;
        let parts = self.text.split(separators).map(|part| {
            let range = start..start + part.len();
            start = range.end + 1;
            range
        });
        parts.filter(|range| !range.is_empty()).map(|range| self.slice(range)).collect()
    }
}

/// The words of a directive, split as its scheduler does.
#[derive(Default)]
pub(crate) struct Words {
    /// Their spans include their quotes.
    pub words: Vec<Word>,
    pub unclosed_quote: Option<Span>,
}

impl Words {
    pub fn of(text: &str, span: Span, scheduler: Scheduler) -> Self {
        let (mut words, mut open) = (Vec::new(), None::<Word>);
        let (mut quote, mut is_escaped) = (None::<(char, usize)>, false);
        for (at, c) in text[span.clone()].char_indices().map(|(at, c)| (span.start + at, c)) {
            let is_bare = quote.is_none() && !is_escaped;
            let starts_comment = c == '#'
                && match scheduler {
                    Scheduler::Slurm => is_bare,
                    // Torque's `nodes=2#excl` has one inside a word.
                    Scheduler::Pbs => is_bare && open.is_none(),
                    Scheduler::GridEngine => !is_escaped,
                };
            if starts_comment {
                quote = None;
                break;
            }
            if is_bare && c.is_ascii_whitespace() {
                words.extend(open.take());
                continue;
            }
            // PBS joins a line that ends in a backslash to the next.
            if matches!(c, '\\' | '\r' | '\n')
                && scheduler == Scheduler::Pbs
                && text[at..span.end].trim_start_matches(['\\', '\r']).starts_with('\n')
            {
                is_escaped = c != '\n';
                continue;
            }
            let word = open.get_or_insert_with(|| Word::new("", at..at));
            word.span.end = at + c.len_utf8();
            match (c, quote) {
                ('\\', _) if !is_escaped => is_escaped = true,
                ('"' | '\'', None) if !is_escaped => quote = Some((c, at)),
                (_, Some((closing, _))) if c == closing && !is_escaped => quote = None,
                _ => {
                    word.text.push(c);
                    word.offsets.extend(at..word.span.end);
                    is_escaped = false;
                }
            }
        }
        words.extend(open);
        Self { words, unclosed_quote: quote.map(|(_, at)| at..at + 1) }
    }
}
