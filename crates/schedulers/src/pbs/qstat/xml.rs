//! Torque's `qstat -x`. Each `<Job>` is parsed alone, so that a bad one spoils no other.

use roxmltree::{Document, Node};

use super::{Entry, Sink};
use crate::Input;
use crate::line_counter::LineCounter;

const OPEN: &str = "<Job>";
const CLOSE: &str = "</Job>";
/// Far more than a job has, and few enough that nesting cannot exhaust the stack.
const MOST_DEPTH: usize = 16;

pub fn recognises(head: &str) -> bool {
    head.contains(OPEN) && head.contains("<Job_Id>")
}

pub fn split(input: &mut Input, sink: Sink) {
    let text = input.read_to_end();
    let mut lines = LineCounter::new(&text);
    let starts: Vec<_> = text.match_indices(OPEN).map(|(at, _)| at).chain([text.len()]).collect();
    for bounds in starts.windows(2) {
        sink(lines.line_at(bounds[0]), entry(&text[bounds[0]..bounds[1]]));
    }
}

fn entry(from_open: &str) -> Result<Entry, String> {
    let end = from_open.find(CLOSE).ok_or("the job has no </Job>; it may be cut short")?;
    let element = &from_open[..end + CLOSE.len()];
    let document =
        Document::parse(element).map_err(|error| format!("the job's XML is not valid: {error}"))?;
    if document.descendants().any(|node| node.ancestors().nth(MOST_DEPTH + 1).is_some()) {
        return Err(format!("the job's XML is nested over {MOST_DEPTH} deep"));
    }
    let mut entry = Entry::default();
    flatten(document.root_element(), "", &mut entry);
    Ok(entry)
}

fn flatten(parent: Node, prefix: &str, entry: &mut Entry) {
    for element in parent.children().filter(Node::is_element) {
        let name = format!("{prefix}{}", element.tag_name().name());
        let value = element.text().unwrap_or_default().trim();
        if element.first_element_child().is_some() {
            flatten(element, &format!("{name}."), entry);
        } else if name == "Job_Id" {
            entry.id = value.into();
        } else {
            entry.attributes.push((name, value.into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_bad_job_spoils_no_other() {
        let job = |id, name: &str| {
            format!(
                "<Job><Job_Id>{id}</Job_Id><Job_Name>{name}</Job_Name><job_state>Q</job_state></Job>\n"
            )
        };
        let jobs = [job(1, "a & b"), job(2, &"<a>".repeat(50_000)), job(3, "a &amp; b")];
        let reading = read(&format!("$ qstat -x\n<Data>{}</Data>", jobs.concat()));
        let names: Vec<_> = reading.runs.iter().map(|run| run.job.name.as_deref()).collect();
        assert_eq!(names, [Some("a & b")]);
        let lines: Vec<_> = reading.skipped.iter().map(|skipped| skipped.line).collect();
        assert_eq!(lines, [Some(2), Some(3)]);
    }
}
