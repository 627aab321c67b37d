//! `qacct -j`: a block of `name  value` lines for each record.

use std::sync::Arc;

use jobgauge_model::Reading;

use super::fields::{AT_RISK_OF_A_CUT, BadRecord, Fields, is_digits};
use super::parallel::Runs;
use crate::{Format, Input, Reader, cut, starts_any_part};

pub const FORMAT: Format = Format {
    name: "qacct -j",
    recognises,
    starts_part,
    reader: |zone| Box::new(Qacct(Runs::new(zone))),
};

fn recognises(head: &str) -> bool {
    let mut pairs = head.lines().filter_map(name_and_value);
    pairs.clone().any(|(name, value)| name == "jobnumber" && is_digits(value))
        && pairs.any(|(name, _)| matches!(name, "qname" | "exit_status" | "ru_wallclock"))
}

fn starts_part(line: &str) -> bool {
    name_and_value(line)
        .is_some_and(|(name, value)| matches!(name, "qname" | "jobnumber") && !value.contains(' '))
}

struct Qacct(Runs);

#[derive(Default)]
struct Block {
    first_line: u64,
    fields: Fields<'static>,
}

impl Reader for Qacct {
    fn read(&mut self, input: &mut Input, reading: &mut Reading) {
        let (source, mut block) = (input.name(), Block::default());
        let mut is_in_other_part = false;
        while let Some(line) = input.next_line() {
            let pair = name_and_value(line.text);
            let is_rule = line.text.trim_start().starts_with("=====");
            if is_in_other_part && !is_rule && !starts_part(line.text) {
                continue;
            }
            is_in_other_part = pair.is_none() && starts_any_part(line.text);
            // The rule above a record is often left out of a paste.
            let starts_again = pair.is_some_and(|(name, _)| {
                matches!(name, "qname" | "jobnumber") && block.fields.has(name)
            });
            if starts_again || is_rule || is_in_other_part {
                self.add(std::mem::take(&mut block), &source, reading);
            }
            if let Some((name, value)) = pair {
                if block.fields.is_empty() {
                    block.first_line = line.number;
                }
                block.fields.add(name.to_owned(), value.to_owned());
                if let Err(cut) = cut::check(line, &AT_RISK_OF_A_CUT) {
                    return reading.skip(&source, block.first_line, cut);
                }
            }
        }
        self.add(block, &source, reading);
    }

    fn finish(&mut self, reading: &mut Reading) {
        self.0.finish(reading);
    }
}

impl Qacct {
    fn add(
        &mut self,
        Block { first_line, fields }: Block,
        source: &Arc<str>,
        reading: &mut Reading,
    ) {
        // Prompts, and the totals that follow the last record.
        if !["qname", "jobnumber", "exit_status"].iter().any(|name| fields.has(name)) {
            return;
        }
        // Whoever picks lines with grep drops the department, so this record was whole once.
        if fields.has("department") && !fields.has("maxvmem") {
            return reading.skip(source, first_line, BadRecord::Missing("maxvmem"));
        }
        self.0.add(&fields, source, first_line, reading);
    }
}

fn name_and_value(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let (name, value) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_name = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    (is_name && !name.is_empty()).then(|| (name, value.trim_start()))
}
