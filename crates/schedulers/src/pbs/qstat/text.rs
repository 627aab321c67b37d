//! `qstat -f`: `Job Id: 4711.server`, then `name = value` lines, folded in mid-word.

use super::{Entry, Sink};
use crate::pbs::attributes::AT_RISK_OF_A_CUT;
use crate::{Input, cut, starts_any_part};

/// `qstat` folds at 78 columns, so no shorter line is cut in mid-word.
const FOLDED_LENGTH: usize = 68;

pub fn recognises(head: &str) -> bool {
    let mut from_first_job = head.lines().skip_while(|line| heading(line).is_none());
    let is_telling =
        |name: &str| ["job_state", "Job_Owner"].iter().any(|n| n.eq_ignore_ascii_case(name));
    from_first_job.any(|line| attribute(line).is_some_and(|(name, _)| is_telling(name)))
}

pub fn split(input: &mut Input, sink: Sink) {
    let mut open: Option<Block> = None;
    while let Some(line) = input.next_line() {
        let id = heading(line.text);
        let starts_other_listing = ["Queue: ", "Server: "].iter().any(|s| line.text.starts_with(s));
        let is_fold = line.text.starts_with('\t');
        if id.is_some() || starts_other_listing || (!is_fold && starts_any_part(line.text)) {
            let next = id.map(|id| Block::new(id, line.number));
            if let Some(block) = std::mem::replace(&mut open, next) {
                sink(block.line, Ok(block.entry));
            }
        } else if let Some(block) = &mut open {
            block.add(line.text.trim_end());
            if let Err(cut) = cut::check(line, &AT_RISK_OF_A_CUT)
                && block
                    .entry
                    .attributes
                    .last()
                    .is_some_and(|(name, _)| name.starts_with("Resource_List."))
            {
                return sink(block.line, Err(cut.to_string()));
            }
        }
    }
    if let Some(block) = open {
        sink(block.line, Ok(block.entry));
    }
}

struct Block {
    entry: Entry,
    line: u64,
    /// That of the attributes. Pasting turns a fold's tab into spaces, or drops all indentation.
    indent: Option<usize>,
    last_line_was_full: bool,
    /// Text after a blank line is a fold only if the line before was full.
    after_blank: bool,
}

impl Block {
    fn new(id: &str, line: u64) -> Self {
        let entry = Entry { id: id.into(), attributes: Vec::new() };
        Self { entry, line, indent: None, last_line_was_full: false, after_blank: false }
    }

    /// Lines that are neither attribute nor fold are prompts, or the rest of a variable that
    /// holds a line break.
    fn add(&mut self, line: &str) {
        if line.is_empty() {
            self.after_blank = true;
            return;
        }
        let words = line.trim_start();
        let margin = line[..line.len() - words.len()].chars();
        let indent = margin.map(|blank| if blank == '\t' { 8 } else { 1 }).sum();
        let is_deeper = self.indent.is_some_and(|own| indent > own);
        let is_bare_fold = self.indent == Some(0) && !self.after_blank && self.last_line_was_full;
        match (attribute(line), self.entry.attributes.last_mut()) {
            (Some((name, value)), _) if !is_deeper => {
                self.indent.get_or_insert(indent);
                self.entry.attributes.push((name.into(), value.into()));
            }
            (_, Some((_, value)))
                if is_bare_fold
                    || (is_deeper && (self.last_line_was_full || !self.after_blank)) =>
            {
                value.push_str(line.strip_prefix('\t').unwrap_or(words));
            }
            _ => {}
        }
        self.last_line_was_full = line.len() >= FOLDED_LENGTH || line.ends_with(',');
        self.after_blank = false;
    }
}

pub fn heading(line: &str) -> Option<&str> {
    let (label, id) = line.split_once(':')?;
    label.trim().eq_ignore_ascii_case("Job Id").then(|| id.trim())
}

fn attribute(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim_start().split_once(" =")?;
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    is_name.then(|| (name, value.trim_start()))
}

#[cfg(test)]
mod tests {
    use crate::pbs::testing::{status, the_job};
    use crate::testing::read;

    #[test]
    fn folds_are_undone_however_they_were_pasted() {
        let hosts = "exec_host = node001/0-7+node002/0-7+node003/0-7+node004/0-7+node005/0-7+nod\n\te006/0-7";
        let clean = status("1", &["job_state = R", hosts, "queue = batch"]);
        assert_eq!(the_job(&clean).allocated.cpus, Some(48));
        for pasted in [
            clean.replace('\t', "        "),
            clean.replace('\t', "").replace("    ", ""),
            clean.replace('\n', "  \n\n"),
            format!("$ qstat -f\n{clean}$ \n"),
        ] {
            assert_eq!(the_job(&pasted), the_job(&clean), "{pasted}");
        }
    }

    #[test]
    fn a_line_break_in_a_variable_does_not_end_the_job() {
        let variables = "Variable_List = A=() {  eval x\n}\n\n,PBS_O_HOST=login";
        let job = the_job(&status("1", &["job_state = R", variables, "euser = ann"]));
        assert_eq!(job.user.as_deref(), Some("ann"));
    }

    #[test]
    fn a_job_cut_short_is_listed() {
        let reading = read(&(status("1", &["job_state = R"]) + "Job Id: 2.head\n    Job_Na"));
        assert_eq!((reading.runs.len(), reading.skipped[0].line), (1, Some(4)));
    }
}
