//! The grammar of one line: `measurement,tag=text,... field=value,... timestamp`.

use std::borrow::Cow;

/// Of a measurement with its tags, and of a field's name. Each field copies them.
pub const MOST_NAME_BYTES: usize = 1024;

pub type Word<'a> = Cow<'a, str>;

/// Filled anew for each line, so that its lists are allocated once.
#[derive(Default)]
pub struct Line<'a> {
    pub measurement: Word<'a>,
    pub tags: Vec<(Word<'a>, Word<'a>)>,
    /// The fields that are neither text nor NaN.
    pub numbers: Vec<(Word<'a>, f64)>,
    pub timestamp: Option<i64>,
}

impl<'a> Line<'a> {
    /// The text has no blanks around it.
    pub fn read(&mut self, text: &'a str) -> Result<(), String> {
        let mut rest = Rest(text);
        self.measurement = rest.word::<false>();
        if self.measurement.is_empty() {
            return Err("the metric has no name".into());
        }
        self.tags.clear();
        while rest.skip(',') {
            self.tags.push(rest.tag()?);
            check_length(text.len() - rest.0.len())?;
        }
        check_length(self.measurement.len())?;
        if !rest.skip_spaces() {
            return Err("there is no field, such as value=1.5, after a space".into());
        }
        self.numbers.clear();
        loop {
            let name = rest.key("field")?;
            check_length(name.len())?;
            if let Some(number) = rest.value(&name)? {
                self.numbers.push((name, number));
            }
            if !rest.skip(',') {
                break;
            }
        }
        self.timestamp = rest.timestamp()?;
        Ok(())
    }
}

fn check_length(bytes: usize) -> Result<(), String> {
    if bytes > MOST_NAME_BYTES {
        return Err(format!("its names and tags are longer than {MOST_NAME_BYTES} bytes"));
    }
    Ok(())
}

/// What is left of a line.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn tag(&mut self) -> Result<(Word<'a>, Word<'a>), String> {
        let (key, value) = (self.key("tag")?, self.word::<false>());
        // The grammar has no empty tags, but a metric may well have no unit.
        if value.is_empty() && key != "unit" {
            return Err(format!("the tag {} has no value", quoted(&key)));
        }
        Ok((key, value))
    }

    /// A name and its equals sign.
    fn key(&mut self, kind: &str) -> Result<Word<'a>, String> {
        let key = self.word::<true>();
        if key.is_empty() {
            Err(format!("a {kind} has no name"))
        } else if self.skip('=') {
            Ok(key)
        } else {
            Err(format!("{} is not a {kind} of the form name=value", quoted(&key)))
        }
    }

    fn value(&mut self, field: &str) -> Result<Option<f64>, String> {
        if self.skip('"') {
            let mut is_escaped = false;
            let is_last = |byte| {
                let is_last = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                is_last
            };
            let unclosed = || format!("the text of the field {} has no end", quoted(field));
            let last = self.0.bytes().position(is_last).ok_or_else(unclosed)?;
            self.0 = &self.0[last + 1..];
            return Ok(None);
        }
        let written = self.word::<false>();
        match number(&written) {
            Some(number) if number.is_nan() => Ok(None),
            Some(number) if number.is_finite() => Ok(Some(number)),
            _ => Err(format!(
                "the field {} is {}, which is not a finite number",
                quoted(field),
                quoted(&written)
            )),
        }
    }

    fn timestamp(&mut self) -> Result<Option<i64>, String> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let follows_space = self.skip_spaces();
        match self.0.parse() {
            Ok(timestamp) if follows_space => Ok(Some(timestamp)),
            _ => Err(format!("{} is not a timestamp, a whole number of 64 bits", quoted(self.0))),
        }
    }

    /// Up to the next comma or space, or in a key the next equals sign, that is not escaped.
    fn word<const IS_KEY: bool>(&mut self) -> Word<'a> {
        let mut unescaped = String::new();
        loop {
            let stops = |byte| matches!(byte, b',' | b' ' | b'\\') || (IS_KEY && byte == b'=');
            let length = self.0.bytes().position(stops).unwrap_or(self.0.len());
            let plain;
            (plain, self.0) = self.0.split_at(length);
            if !self.skip('\\') {
                return if unescaped.is_empty() {
                    plain.into()
                } else {
                    (unescaped + plain).into()
                };
            }
            let escaped = [',', ' ', '=', '\\'].into_iter().find(|special| self.skip(*special));
            unescaped.push_str(plain);
            unescaped.push(escaped.unwrap_or('\\'));
        }
    }

    fn skip(&mut self, mark: char) -> bool {
        self.0.strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn skip_spaces(&mut self) -> bool {
        let has_any = self.skip(' ');
        while self.skip(' ') {}
        has_any
    }
}

#[inline]
pub fn number(written: &str) -> Option<f64> {
    written.parse().ok().or_else(|| integer_or_boolean(written))
}

fn integer_or_boolean(written: &str) -> Option<f64> {
    if let Some(digits) = written.strip_suffix('i') {
        return digits.parse::<i64>().ok().map(|integer| integer as f64);
    }
    if let Some(digits) = written.strip_suffix('u') {
        return digits.parse::<u64>().ok().map(|integer| integer as f64);
    }
    match written {
        "t" | "T" | "true" | "True" | "TRUE" => Some(1.0),
        "f" | "F" | "false" | "False" | "FALSE" => Some(0.0),
        _ => None,
    }
}

/// Short, and safe in a log.
pub fn quoted(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(40)];
    format!("{start:?}{}", if start.len() < text.len() { "..." } else { "" })
}
