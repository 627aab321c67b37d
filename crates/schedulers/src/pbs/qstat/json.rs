//! PBS Pro's `qstat -f -F json`. Some releases leave quotes, backslashes and odd numbers in a
//! job's variables unescaped, so each job is parsed alone.

use serde_json::{Deserializer, Map, Value};

use super::{Entry, Sink};
use crate::Input;
use crate::line_counter::LineCounter;
use crate::pbs::job_id::JobId;

pub fn recognises(head: &str) -> bool {
    // A reply with no jobs has no `Jobs` either. Those about nodes and queues open another object.
    let is_empty = head.split_once("\"pbs_version\"").is_some_and(|(_, rest)| {
        rest.split_once('}')
            .is_some_and(|(rest, _)| rest.contains("\"pbs_server\"") && !rest.contains('{'))
    });
    is_empty
        || head.contains("\"Jobs\"")
            && (head.contains("\"pbs_version\"") || head.contains("\"Job_Owner\""))
}

pub fn split(input: &mut Input, sink: Sink) {
    let text = input.read_to_end();
    let mut lines = LineCounter::new(&text);
    let mut starts =
        text.match_indices('{').filter_map(|(at, _)| Some((at, job_id(&text, at)?))).peekable();
    while let Some((at, id)) = starts.next() {
        let object = &text[at..starts.peek().map_or(text.len(), |(next, _)| *next)];
        let attributes = strictly(object).or_else(|error| {
            line_by_line(object)
                .ok_or_else(|| format!("the JSON of job {id} is not valid: {error}"))
        });
        sink(lines.line_at(at), attributes.map(|attributes| Entry { id: id.into(), attributes }));
    }
}

/// The key of the object that opens at `brace`, if that object is a job.
fn job_id(text: &str, brace: usize) -> Option<&str> {
    let before = text[..brace].trim_end().strip_suffix(':')?.trim_end().strip_suffix('"')?;
    let (_, key) = before.rsplit_once('"')?;
    let is_job = text[brace + 1..].trim_start().starts_with("\"Job_Name\"")
        || JobId::parse(key).is_some_and(|id| !id.server.is_empty());
    is_job.then_some(key)
}

fn strictly(object: &str) -> serde_json::Result<Vec<(String, String)>> {
    let members = serde::Deserialize::deserialize(&mut Deserializer::from_str(object))?;
    let mut attributes = Vec::new();
    flatten(members, "", &mut attributes);
    Ok(attributes)
}

fn flatten(members: Map<String, Value>, prefix: &str, attributes: &mut Vec<(String, String)>) {
    for (key, value) in members {
        let name = format!("{prefix}{key}");
        match value {
            Value::Object(inner) => flatten(inner, &format!("{name}."), attributes),
            Value::String(text) => attributes.push((name, text)),
            Value::Null => {}
            other => attributes.push((name, other.to_string())),
        }
    }
}

/// `qstat` prints one member a line, which can be read whatever its value holds. `None` if the
/// object never closes.
fn line_by_line(object: &str) -> Option<Vec<(String, String)>> {
    let mut lines = object.lines().map(|line| line.trim().trim_end_matches(','));
    lines.next().filter(|first| *first == "{")?;
    let (mut attributes, mut inside) = (Vec::new(), None);
    for line in lines {
        if line == "}" && inside.take().is_none() {
            return Some(attributes);
        }
        let Some((key, value)) = line.strip_prefix('"').and_then(|line| line.split_once("\":"))
        else {
            continue;
        };
        match (value.trim_start(), inside) {
            ("{", None) => inside = Some(key),
            ("{", Some(_)) => return None,
            (value, _) => attributes.push((
                inside.map_or_else(|| key.into(), |outer| format!("{outer}.{key}")),
                serde_json::from_str(value).unwrap_or_else(|_| value.trim_matches('"').into()),
            )),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn an_invalid_job_is_mended_and_a_cut_one_is_listed() {
        let reading = read(
            r#"{
    "pbs_version":"19.1.3",
    "Jobs":{
        "1.head":{
            "Job_Name":"odd",
            "Variable_List":{
                "PS1":"\u@\h "$PWD"",
                "RUN":007,
                "PBS_O_WORKDIR":"/scratch"
            },
            "job_state":"Q"
        },
        "2.head":{ "job_state":"R", "Resource_List":{ "select":2, "place":"free" } },
        "3.head":{
            "Job_Name":"cut",
            "job_state":"R","#,
        );
        let [odd, plain] = &reading.runs[..] else { panic!("{reading:?}") };
        assert_eq!(odd.job.files.as_ref().unwrap().work_dir.as_deref(), Some("/scratch"));
        assert_eq!(plain.job.request.chunks, Some(2));
        assert_eq!(reading.skipped.iter().map(|s| s.line).collect::<Vec<_>>(), [Some(14)]);
    }
}
