//! A job script, read as its scheduler and its shell would.

use std::io::{self, Read};

use jobgauge_model::Scheduler;

use crate::directive::{self, Directive, Item, Setting, Standing, after_line};
use crate::shell::{Command, Shell};
use crate::word::{Span, Words};
use crate::{Request, Splice};

/// As much as Slurm takes unless a site allows more.
pub const MOST_BYTES: usize = 4 << 20;
const MOST_DIRECTIVE_BYTES: usize = 64 << 10;
pub(crate) const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Debug)]
pub struct Script {
    /// The one that it was read for, or else the one that most of its directives are for.
    pub scheduler: Option<Scheduler>,
    /// Also those for other schedulers, and those that are not read.
    pub directives: Vec<Directive>,
    bytes: Vec<u8>,
    text: String,
    line_starts: Vec<usize>,
    pub(crate) shell: Shell,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is over {} MiB, which is too large for a job script", MOST_BYTES >> 20)]
    TooLarge,
    #[error("its directives add up to over {} KiB", MOST_DIRECTIVE_BYTES >> 10)]
    TooManyDirectives,
    #[error("it is saved as UTF-16, which no shell reads; save it as UTF-8")]
    Utf16,
    #[error("it is a binary file, not a job script")]
    Binary,
}

impl Script {
    pub fn read(from: impl Read, scheduler: Option<Scheduler>) -> Result<Self, ReadError> {
        let mut bytes = Vec::new();
        from.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Self::parse(bytes, scheduler)
    }

    pub fn parse(bytes: Vec<u8>, scheduler: Option<Scheduler>) -> Result<Self, ReadError> {
        // A self-extracting script has its data further down.
        let has_binary_head = bytes.iter().take(256).any(|byte| *byte == 0);
        match bytes[..] {
            _ if bytes.len() > MOST_BYTES => return Err(ReadError::TooLarge),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return Err(ReadError::Utf16),
            _ if has_binary_head => return Err(ReadError::Binary),
            _ => {}
        }
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        let is_marked = |line: &&str| {
            Scheduler::ALL.iter().any(|s| line.trim_start().starts_with(directive::marker(*s)))
        };
        if text.lines().filter(is_marked).map(str::len).sum::<usize>() > MOST_DIRECTIVE_BYTES {
            return Err(ReadError::TooManyDirectives);
        }
        let start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let (directives, shell) = (directive::scan(&text, start), Shell::parse(&text, start));
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = [0].into_iter().chain(breaks).collect();
        let mut script = Self { scheduler, directives, bytes, text, line_starts, shell };
        script.scheduler = scheduler.or_else(|| script.written_for());
        Ok(script)
    }

    /// The scheduler that most of its directives are for.
    pub fn written_for(&self) -> Option<Scheduler> {
        let weight = |scheduler: Scheduler| {
            let own = self.directives.iter().filter(|directive| {
                let is_comment = scheduler == Scheduler::GridEngine && !directive.has_option();
                directive.scheduler == scheduler
                    && !is_comment
                    && self.shell.is_comment(self.line(directive.line.start).end - 1)
            });
            (own.clone().filter(|directive| directive.is_read()).count(), own.count())
        };
        let used = Scheduler::ALL.into_iter().rev().filter(|scheduler| weight(*scheduler).1 > 0);
        used.max_by_key(|scheduler| weight(*scheduler))
    }

    /// Adds options of the submit command, which override the script's. Their spans lie past the
    /// end of [`Self::bytes`].
    pub fn add_options(&mut self, options: &[String]) {
        let Some(scheduler) = self.scheduler.filter(|_| !options.is_empty()) else { return };
        self.text.push('\n');
        let start = self.text.len();
        self.line_starts.push(start);
        for c in options.join("\0").chars() {
            match c {
                '\0' => self.text.push(' '),
                _ if c.is_control() => self.text.push('?'),
                ' ' | '#' | '\\' | '"' | '\'' => self.text.extend(['\\', c]),
                _ => self.text.push(c),
            }
        }
        let line = start..self.text.len();
        let words = Words::of(&self.text, line.clone(), scheduler);
        self.directives.push(Directive::new(scheduler, line, Standing::CommandLine, words));
    }

    /// Forgets the added options that only repeat the script's, so that a problem with one is shown
    /// on the script's line, where it can be mended or silenced.
    pub fn drop_repeated_options(&mut self) {
        let texts = |setting: &Setting| {
            [&setting.value, &setting.second].map(|word| word.as_ref().map(|it| it.text.clone()))
        };
        let (settings, end) = (self.settings(), self.bytes.len());
        let mut repeats = Vec::new();
        for (at, &added) in settings.iter().enumerate() {
            if added.span.start > end
                && !added.key.is_empty()
                && let Some(&own) = settings[..at].iter().rfind(|own| own.key == added.key)
                && own.span.start < end
                && texts(own) == texts(added)
            {
                repeats.push(added.name.span.clone());
            }
        }
        for directive in &mut self.directives {
            directive.settings.retain(|setting| !repeats.contains(&setting.name.span));
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The same bytes at the same offsets, but with `?` for each that is not UTF-8.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The directives that its scheduler reads.
    pub fn read_directives(&self) -> impl DoubleEndedIterator<Item = &Directive> {
        self.directives.iter().filter(|d| Some(d.scheduler) == self.scheduler && d.is_read())
    }

    /// The options that count, in the order in which they override each other. Of a heterogeneous
    /// job these are its first component's.
    pub fn settings(&self) -> Vec<&Setting> {
        let (mut settings, mut is_first_component) = (Vec::new(), true);
        for directive in self.read_directives() {
            is_first_component &= !directive.starts_component;
            if is_first_component || directive.standing == Standing::CommandLine {
                settings.extend(directive.settings.iter().filter(|setting| !setting.is_soft));
            }
        }
        let cleared = settings.iter().rposition(|setting| setting.key == "clear");
        settings.split_off(cleared.unwrap_or(0))
    }

    /// The last one with this [`Setting::key`], which is the one that counts.
    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings().into_iter().rfind(|setting| setting.key == key)
    }

    /// All that `-l` asks for, in order.
    pub fn resources(&self) -> Vec<&Item> {
        let lists = self.settings().into_iter().filter(|setting| setting.key == "l");
        lists.flat_map(|list| &list.items).collect()
    }

    /// The last `-l` item of this name, which is the one that counts.
    pub fn resource(&self, name: &str) -> Option<&Item> {
        self.resources().into_iter().rfind(|item| item.name.text.eq_ignore_ascii_case(name))
    }

    pub fn request(&self) -> Request {
        Request::of(self)
    }

    /// In the order in which they end. None if it is not for a shell.
    pub fn commands(&self) -> &[Command] {
        &self.shell.commands
    }

    /// Whether this occurs outside comments.
    pub fn mentions(&self, needle: &str) -> bool {
        let mut places = self.text[..self.bytes.len()].match_indices(needle);
        places.any(|(at, _)| !self.shell.is_comment(at))
    }

    /// Counted from 1.
    pub fn line_number(&self, at: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= at)
    }

    /// The line that holds this byte, without its line break.
    pub fn line(&self, at: usize) -> Span {
        let number = self.line_number(at);
        let start = self.line_starts[number - 1];
        let end = self.line_starts.get(number).map_or(self.text.len(), |next| next - 1);
        start..start + self.text[start..end].trim_end_matches('\r').len()
    }

    /// Adds a line after the last directive that is read, or else after `#!`, with the script's
    /// own kind of line break.
    pub fn add_directive(&self, line: &str) -> Splice {
        let text = &self.text[..self.bytes.len()];
        let first_command = self.commands().first().map_or(text.len(), |first| first.span.start);
        let in_head = self
            .read_directives()
            .take_while(|directive| !directive.starts_component)
            .filter(|directive| directive.line.end <= first_command);
        let has_interpreter = text.trim_start_matches(BYTE_ORDER_MARK).starts_with("#!");
        let before = in_head.last().map(|last| last.line.end).or(has_interpreter.then_some(0));
        let top = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
        let at = before.map_or(top, |end| after_line(text, end));
        let newline = if text[..after_line(text, 0)].ends_with("\r\n") { "\r\n" } else { "\n" };
        let lead = if at > top && !text[..at].ends_with('\n') { newline } else { "" };
        Splice::new(at..at, format!("{lead}{line}{newline}"))
    }

    /// Drops these lines with their line break.
    pub fn remove_line(&self, line: &Span) -> Splice {
        Splice::new(line.start..after_line(&self.text[..self.bytes.len()], line.end), "")
    }
}
