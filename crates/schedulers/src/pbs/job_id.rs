//! Job identifiers: `4711.server`, `4711[3].server`, `4711[]`, and `4711-3` before Torque 2.5.

use jobgauge_model::{ArrayTask, Text};

/// Sorts an array's parent just before its tasks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobId {
    /// Without its domain, which one server's records do not always carry.
    pub server: Text,
    pub number: u64,
    pub part: Part,
    /// As printed, without the server.
    pub short: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    WholeArray,
    /// Several tasks, as `qdel` may name them: `4711[2-5]`.
    TaskRange,
    Task(u32),
    Plain,
}

impl JobId {
    pub fn parse(text: &str) -> Option<Self> {
        let (short, server) = text.split_at(text.find(['.', '@']).unwrap_or(text.len()));
        let (number, rest) = short.split_at(short.bytes().take_while(u8::is_ascii_digit).count());
        let in_brackets = rest.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let part = match in_brackets {
            None if rest.is_empty() => Part::Plain,
            None => Part::Task(rest.strip_prefix('-')?.parse().ok()?),
            Some("") => Part::WholeArray,
            Some(range) if range.contains(['-', ',']) => Part::TaskRange,
            Some(index) => Part::Task(index.parse().ok()?),
        };
        let server = server.split(['.', '@']).nth(1).unwrap_or_default().into();
        let is_one_word = !text.contains(|c: char| c.is_whitespace() || c.is_control());
        is_one_word.then_some(Self {
            server,
            number: number.parse().ok()?,
            part,
            short: short.into(),
        })
    }

    /// False for what stands for several tasks, which have records of their own.
    pub fn is_one_job(&self) -> bool {
        matches!(self.part, Part::Task(_) | Part::Plain)
    }

    pub fn array_task(&self) -> Option<ArrayTask> {
        match self.part {
            Part::Task(index) => Some(ArrayTask { parent: self.number, index: Some(index) }),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_is_no_part_of_the_short_id() {
        for (text, short, part) in [
            ("4711", "4711", Part::Plain),
            ("4711.head.example.org@other", "4711", Part::Plain),
            ("4711[0].head", "4711[0]", Part::Task(0)),
            ("4711-3.head-1", "4711-3", Part::Task(3)),
            ("4711[].head", "4711[]", Part::WholeArray),
            ("4711[2-5].head", "4711[2-5]", Part::TaskRange),
        ] {
            let id = JobId::parse(text).unwrap();
            assert_eq!((id.number, id.short.as_str(), id.part), (4711, short, part));
        }
    }

    #[test]
    fn refuses_what_is_no_job() {
        for text in ["", "license", "R12.head", "-x", "4711[", "4711[a]", "47x1", "1.head -x"] {
            assert_eq!(JobId::parse(text), None, "{text}");
        }
    }
}
