//! The commands of a shell script, as far as they can be told without running it.

mod command;
mod reader;

pub use command::Command;

use jobgauge_model::base_name;

use crate::Span;
use crate::directive::{after_line, line_at};

const SHELLS: [&str; 9] = ["sh", "bash", "dash", "ksh", "mksh", "zsh", "csh", "tcsh", "ash"];

#[derive(Clone, Debug, Default)]
pub struct Shell {
    pub commands: Vec<Command>,
    /// In order.
    pub comments: Vec<Span>,
    /// A quote or bracket that is still open at the end.
    pub unclosed: Option<Span>,
}

impl Shell {
    pub fn parse(text: &str, start: usize) -> Self {
        let interpreter = text[line_at(text, start)].strip_prefix("#!");
        let is_shell =
            |line: &str| line.split_whitespace().any(|word| SHELLS.contains(&base_name(word)));
        if interpreter.is_none_or(is_shell) {
            return reader::read(text, start);
        }
        // Of Python and the like, only whole lines of comment are known.
        let starts = std::iter::successors(Some(start), |at| {
            Some(after_line(text, *at)).filter(|next| *next < text.len())
        });
        let lines = starts.map(|start| line_at(text, start));
        let comments = lines.filter(|line| text[line.clone()].trim_start().starts_with('#'));
        Self { comments: comments.collect(), ..Self::default() }
    }

    pub fn is_comment(&self, at: usize) -> bool {
        let next = self.comments.partition_point(|comment| comment.end <= at);
        self.comments.get(next).is_some_and(|comment| comment.contains(&at))
    }
}
