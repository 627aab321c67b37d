//! The replies of the query API.

use std::collections::BTreeMap;

use jobgauge_model::{Millis, Text};
use serde::Deserialize;

use crate::Fault;

const MOST_CHARS_QUOTED: usize = 300;
/// What Prometheus, VictoriaMetrics and Mimir say of their limits.
const SIGNS_OF_A_LIMIT: [&str; 4] = ["too many", "too long", "exceed", "-search.max"];

#[derive(Debug, Default)]
pub struct Reply {
    pub rows: Vec<Row>,
    /// On the query itself, and no reason to doubt the rows.
    pub remarks: Vec<String>,
}

/// One series.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Row {
    #[serde(rename = "metric")]
    pub labels: BTreeMap<Text, Text>,
    values: Vec<(f64, Text)>,
}

#[derive(Deserialize)]
struct Envelope {
    status: Text,
    data: Option<Data>,
    #[serde(rename = "errorType")]
    error_type: Option<Text>,
    error: Option<String>,
    warnings: Option<Vec<String>>,
    #[serde(default, rename = "isPartial")]
    is_partial: bool,
}

#[derive(Deserialize)]
struct Data {
    result: Option<Vec<Row>>,
}

impl Reply {
    pub fn parse(status: u16, body: &[u8]) -> Result<Self, Fault> {
        let envelope = match serde_json::from_slice::<Envelope>(body) {
            Ok(envelope) => envelope,
            Err(_) => return Err(of_status(status)),
        };
        if envelope.status != "success" || status != 200 {
            return Err(refusal(status, envelope));
        }
        if envelope.is_partial {
            return Err(Fault::Partial("some of its storage nodes did not answer".into()));
        }
        // Any other warning is about the storage, such as a remote one that could not be read.
        let mut remarks = envelope.warnings.unwrap_or_default();
        if let Some(warning) = remarks.iter().find(|warning| !warning.starts_with("PromQL ")) {
            return Err(Fault::Partial(quoted(warning)));
        }
        remarks.retain(|remark| !remark.starts_with("PromQL info"));
        let rows = envelope.data.and_then(|data| data.result).unwrap_or_default();
        Ok(Self { rows, remarks: remarks.iter().map(|remark| quoted(remark)).collect() })
    }
}

impl Row {
    /// NaN, which also marks a stale series, and infinities are gaps.
    pub fn points(&self) -> impl Iterator<Item = (Millis, f32)> {
        self.values.iter().filter_map(|(at, value)| {
            let value = value.parse().ok().filter(|value: &f32| value.is_finite())?;
            Some(((at * 1e3).round() as Millis, value))
        })
    }
}

fn refusal(status: u16, Envelope { error, error_type, .. }: Envelope) -> Fault {
    let Some(error) = error else { return of_status(status) };
    let cause = quoted(&error);
    let is_slow = error_type.as_deref() == Some("timeout") || error.contains("timeout exceeded");
    match status {
        _ if is_slow => Fault::TooSlow(cause),
        400 | 422 if SIGNS_OF_A_LIMIT.iter().any(|sign| error.contains(sign)) => {
            Fault::TooLarge(cause)
        }
        // It has 422 for every failure, also that of a storage node.
        400 | 422 if error.contains("vmstorage") => Fault::Partial(cause),
        400 | 422 => Fault::BadQuery(cause),
        _ => Fault::Other { status, cause },
    }
}

fn of_status(status: u16) -> Fault {
    let cause = match status {
        413 => return Fault::TooLarge("status 413".into()),
        504 => return Fault::TooSlow("status 504".into()),
        401 | 403 => "it wants a token or a password, or refused the one that it got",
        300..=399 => "it is somewhere else; give the address that it redirects to",
        500.. => "it is not ready, or failed",
        _ => {
            "that is not the query API; for a VictoriaMetrics cluster the address ends in \
             /select/0/prometheus"
        }
    };
    Fault::Other { status, cause: cause.into() }
}

/// Its start and its end: VictoriaMetrics repeats the query before it gives the cause.
fn quoted(text: &str) -> String {
    let chars: Vec<_> = text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    if chars.len() <= MOST_CHARS_QUOTED {
        return chars.into_iter().collect();
    }
    let (start, end) = (MOST_CHARS_QUOTED / 4, chars.len() - MOST_CHARS_QUOTED * 3 / 4);
    chars[..start].iter().chain(&['.'; 3]).chain(&chars[end..]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn success(more: &str) -> Result<Reply, Fault> {
        let values = r#"[[1.5,"2"],[2,"NaN"],[3,"+Inf"],[4,"1e300"],[5,"-0.25"]]"#;
        let data = format!(r#"{{"result":[{{"metric":{{}},"values":{values}}}]}}"#);
        Reply::parse(200, format!(r#"{{"status":"success","data":{data}{more}}}"#).as_bytes())
    }

    #[test]
    fn what_is_no_number_is_a_gap() {
        let points: Vec<_> = success("").unwrap().rows[0].points().collect();
        assert_eq!(points, [(1500, 2.0), (5000, -0.25)]);
    }

    #[test]
    fn only_a_whole_reply_is_taken() {
        for more in [r#","isPartial":true"#, r#","warnings":["remote_read: refused"]"#] {
            assert!(matches!(success(more), Err(Fault::Partial(_))));
        }
        let remarks = r#","isPartial":false,"warnings":["PromQL info: a","PromQL warning: b"]"#;
        assert_eq!(success(remarks).unwrap().remarks, ["PromQL warning: b"]);
    }

    #[test]
    fn a_limit_is_told_from_a_mistake() {
        let fault = |status, error: &str| {
            let body = format!(r#"{{"status":"error","error":"{error}"}}"#);
            Reply::parse(status, body.as_bytes()).unwrap_err()
        };
        let too_many = "query processing would load too many samples into memory";
        assert_eq!(fault(422, too_many), Fault::TooLarge(too_many.into()));
        assert_eq!(fault(400, "parse error"), Fault::BadQuery("parse error".into()));
        assert!(fault(500, &"é".repeat(9000)).to_string().chars().count() < 400);
        assert!(matches!(Reply::parse(200, b"<html>"), Err(Fault::Other { status: 200, .. })));
    }
}
