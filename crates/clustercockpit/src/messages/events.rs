//! The adapter's messages on NATS: line protocol, with a REST body in the text field `event`.

use super::{NodeStates, Start, Stop};

pub enum Event {
    Start(Box<Start>),
    Stop(Stop),
    NodeStates(NodeStates),
}

/// One for each line that is such an event. Other lines are passed over.
pub fn events(message: &[u8]) -> Vec<Result<Event, String>> {
    let text = String::from_utf8_lossy(message);
    let (mut rest, mut events) = (text.trim_start_matches('\u{feff}').trim_start(), Vec::new());
    while !rest.is_empty() {
        let (head, body, after) = first_line(rest);
        events.extend(event(head, body));
        rest = after.trim_start();
    }
    events
}

fn event(head: &str, body: Option<String>) -> Option<Result<Event, String>> {
    let mut words = head.split([',', ' ']);
    let measurement = words.next()?;
    let function = words.find_map(|tag| tag.strip_prefix("function="));
    let parse: fn(&[u8]) -> Result<Event, String> = match (measurement, function) {
        ("job", Some("start_job")) => |body| Start::parse(body).map(Box::new).map(Event::Start),
        ("job", Some("stop_job")) => |body| Stop::parse(body).map(Event::Stop),
        ("nodestate", _) => |body| NodeStates::parse(body).map(Event::NodeStates),
        _ => return None,
    };
    let body = body.ok_or_else(|| "it has no whole text field `event`".to_owned());
    Some(body.and_then(|body| parse(body.as_bytes())))
}

/// What stands before the field `event`, that field, and the further lines. It can hold line breaks.
fn first_line(text: &str) -> (&str, Option<String>, &str) {
    fn split_line(text: &str) -> (&str, &str) {
        text.split_once('\n').unwrap_or((text, ""))
    }
    const FIELD: &str = "event=\"";
    let (line, after) = split_line(text);
    let Some((head, _)) = line.split_once(FIELD) else { return (line, None, after) };
    let (mut letters, mut body) = (text[head.len() + FIELD.len()..].chars(), String::new());
    while let Some(letter) = letters.next() {
        match letter {
            '"' => return (head, Some(body), split_line(letters.as_str()).1),
            '\\' => match letters.next() {
                Some(plain @ ('"' | '\\')) => body.push(plain),
                Some('n') => body.push('\n'),
                Some('r') => body.push('\r'),
                Some('t') => body.push('\t'),
                other => body.extend(['\\'].into_iter().chain(other)),
            },
            _ => body.push(letter),
        }
    }
    (head, None, "")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn any_script_comes_through_both_layers_of_escapes(script in "[a\"\\\\\n é=]{1,20}") {
            let body = json!({
                "jobId": 1, "cluster": "a", "startTime": 9, "metaData": {"jobScript": script},
            });
            let field = format!("{body:#}").replace('\\', "\\\\").replace('"', "\\\"");
            let line = format!("job,function=start_job,type=node event=\"{field}\" 9000000000\r\n");
            let read = events(format!("{line}load,hostname=n1 value=1\n{line}").as_bytes());
            prop_assert_eq!(read.len(), 2);
            for event in read {
                let Ok(Event::Start(start)) = event else { panic!() };
                prop_assert_eq!(start.extras.script.as_ref(), Some(&script));
            }
        }

        #[test]
        fn a_cut_message_is_a_fault_and_no_event(kept in 22usize..70) {
            let line = r#"job,function=stop_job event="{\"jobId\":1,\"stopTime\":9,\"cluster\":\"é\"}" 1"#;
            prop_assert!(matches!(events(&line.as_bytes()[..kept])[..], [Err(_)]));
        }
    }
}
