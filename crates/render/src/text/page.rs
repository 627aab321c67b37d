//! Lines on a terminal. All text passes through here, so none reaches it unchecked.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use jobgauge_model::{Edit, Severity, Text};
use jobgauge_study::Caution;
use unicode_width::UnicodeWidthStr;

use super::{Terminal, harmless};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Longer lines of prose are hard to read, however wide the window.
const WIDEST_PROSE: usize = 100;

pub fn colour_of(severity: Severity) -> Style {
    match severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Note => CYAN,
    }
}

pub struct Page<'a> {
    out: &'a mut dyn Write,
    pub terminal: Terminal,
}

impl<'a> Page<'a> {
    pub fn new(out: &'a mut dyn Write, terminal: Terminal) -> Self {
        Self { out, terminal }
    }

    pub fn line(&mut self, spans: &[(Style, &str)]) -> io::Result<()> {
        let visible =
            spans.iter().rposition(|(_, text)| !text.trim().is_empty()).map_or(0, |i| i + 1);
        for (position, (style, text)) in spans[..visible].iter().enumerate() {
            let text = harmless(if position + 1 == visible { text.trim_end() } else { text });
            match self.terminal.colour {
                true => write!(self.out, "{style}{text}{style:#}")?,
                false => write!(self.out, "{text}")?,
            }
        }
        writeln!(self.out)
    }

    pub fn blank(&mut self) -> io::Result<()> {
        self.line(&[])
    }

    /// Wraps `text` to the right of `lead`. Empty text gives no line.
    pub fn paragraph(
        &mut self,
        lead: (Style, &str),
        (style, text): (Style, &str),
    ) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let room = self.terminal.width.min(WIDEST_PROSE).saturating_sub(lead.1.width()).max(20);
        let whole_words = textwrap::WordSplitter::NoHyphenation;
        let options = textwrap::Options::new(room).word_splitter(whole_words).break_words(false);
        let indent = " ".repeat(lead.1.width());
        for (number, line) in textwrap::wrap(&harmless(text), options).iter().enumerate() {
            self.line(&[if number == 0 { lead } else { (PLAIN, &indent) }, (style, line)])?;
        }
        Ok(())
    }

    /// Each distinct text once and whole, after the names of all that it is said of.
    pub fn notes(
        &mut self,
        notes: impl Iterator<Item = (String, Text)>,
        list: fn(&[Text]) -> String,
    ) -> io::Result<()> {
        let mut by_text = BTreeMap::<_, (usize, Vec<_>)>::new();
        for (position, (text, name)) in notes.enumerate() {
            by_text.entry(text).or_insert((position, Vec::new())).1.push(name);
        }
        let mut in_order: Vec<_> = by_text.iter().collect();
        in_order.sort_by_key(|(_, (position, _))| *position);
        in_order.into_iter().try_for_each(|(text, (_, names))| {
            self.paragraph((PLAIN, "  "), (PLAIN, &format!("{}: {text}", list(names))))
        })
    }

    /// Directives as a diff, never wrapped, and then the advice.
    pub fn fix(&mut self, label: &str, edits: &[Edit], advice: &str) -> io::Result<()> {
        let indent = " ".repeat(label.width());
        let mut labels = std::iter::once(label).chain(std::iter::repeat(indent.as_str()));
        for edit in edits {
            for (style, sign, directive) in [(RED, "-", &edit.old), (GREEN, "+", &edit.new)] {
                if let Some(directive) = directive {
                    let label = labels.next().unwrap_or_default();
                    self.line(&[(DIM, label), (style, sign), (style, directive)])?;
                }
            }
        }
        self.paragraph((DIM, labels.next().unwrap_or_default()), (PLAIN, advice))
    }

    /// What the site adds to a fix.
    pub fn site_words(&mut self, label: &str, fix: &jobgauge_model::Fix) -> io::Result<()> {
        let Some(words) = &fix.site else { return Ok(()) };
        let indent = " ".repeat(label.width());
        self.paragraph((DIM, label), (PLAIN, &words.text))?;
        for (number, link) in words.links.iter().enumerate() {
            let lead = if number == 0 && words.text.is_empty() { label } else { &indent };
            // Wrapping would break an address at its slashes.
            self.line(&[(DIM, lead), (PLAIN, &link.title), (PLAIN, ": "), (CYAN, &link.url)])?;
        }
        Ok(())
    }

    pub fn cautions(&mut self, cautions: &[Caution]) -> io::Result<()> {
        if !cautions.is_empty() {
            self.blank()?;
        }
        let lead = (YELLOW.bold(), "warning: ");
        cautions.iter().try_for_each(|caution| self.paragraph(lead, (PLAIN, &caution.text)))
    }

    /// Joins the parts that are not empty with a dot.
    pub fn dotted(&self, parts: &[&str]) -> String {
        let parts: Vec<_> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
        parts.join(if self.terminal.unicode { " · " } else { " | " })
    }
}
