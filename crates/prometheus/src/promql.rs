//! Queries with placeholders. Whatever is put into one stays text.

use jobgauge_model::{Millis, Text, short_host};
use serde::Deserialize;

const MOST_BYTES: usize = 4000;
const PLACEHOLDERS: [(&str, Part); 7] = [
    ("$hosts", Part::Hosts),
    ("$host", Part::Host),
    ("$job", Part::Job),
    ("$job_regex", Part::JobRegex),
    ("$job_number", Part::JobNumber),
    ("$window", Part::Window),
    ("$whole_step", Part::WholeStep),
];

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template(Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Plain(String),
    Hosts,
    Host,
    Job,
    JobRegex,
    JobNumber,
    Window,
    WholeStep,
}

/// What the placeholders stand for.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub host_label: &'a Label,
    /// Without their domains. None at all stands for any.
    pub hosts: &'a [Text],
    pub cluster: Option<(&'a Label, &'a str)>,
    pub job: &'a str,
    pub window: Millis,
    pub whole_step: Millis,
}

impl Template {
    /// Whether its figures are the job's own, and not its nodes'.
    pub fn names_job(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Job | Part::JobRegex | Part::JobNumber))
    }

    /// `None` if it needs a job's id to be a number, and this one is not.
    pub fn fill(&self, values: &Values) -> Option<String> {
        let fill = |part: &Part| {
            Some(match part {
                Part::Plain(text) => text.clone(),
                Part::Hosts => matchers(values),
                Part::Host => values.host_label.0.to_string(),
                Part::Job => in_string(values.job),
                Part::JobRegex => in_regex(values.job),
                Part::JobNumber => values.job.parse::<u64>().ok()?.to_string(),
                Part::Window => format!("{}ms", values.window),
                Part::WholeStep => format!("{}ms", values.whole_step),
            })
        };
        self.0.iter().map(fill).collect()
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.len() > MOST_BYTES {
            return Err(format!("a query has at most {MOST_BYTES} bytes"));
        }
        let mut pieces = text.split('$');
        let mut parts = vec![Part::Plain(pieces.next().unwrap_or_default().into())];
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphabetic() && c != '_');
            let (name, rest) = piece.split_at(end.unwrap_or(piece.len()));
            parts.push(match PLACEHOLDERS.into_iter().find(|(known, _)| known[1..] == *name) {
                Some((_, part)) => part,
                // The end of a regular expression, or the `$1` or `${1}` of `label_replace`.
                None if name.is_empty() && braced_name(rest).is_none() => Part::Plain("$".into()),
                None => {
                    let known = PLACEHOLDERS.map(|(known, _)| known).join(", ");
                    return Err(format!(
                        "${} is none of {known}",
                        braced_name(rest).unwrap_or(name)
                    ));
                }
            });
            parts.push(Part::Plain(rest.into()));
        }
        match parts.contains(&Part::Hosts) {
            true => Ok(Self(parts)),
            false => Err("a query must have $hosts among its label matchers".into()),
        }
    }
}

/// The `{name}` that the text begins with, as Grafana and shells write a placeholder.
fn braced_name(text: &str) -> Option<&str> {
    let is_name = text.strip_prefix('{')?.starts_with(|c: char| !c.is_ascii_digit());
    text.split_inclusive('}').next().filter(|_| is_name)
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Text")]
pub struct Label(pub Text);

impl Label {
    pub fn instance() -> Self {
        Self("instance".into())
    }
}

impl TryFrom<Text> for Label {
    type Error = String;

    fn try_from(name: Text) -> Result<Self, String> {
        let is_fit = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_fit { Ok(Self(name)) } else { Err(format!("{name:?} is no label's name")) }
    }
}

/// The host in a label's value, without its domain and port.
pub fn host_in(value: &str) -> &str {
    short_host(value.split_once(':').map_or(value, |(host, _)| host))
}

fn matchers(Values { host_label, hosts, cluster, .. }: &Values) -> String {
    let names: Vec<_> = hosts.iter().map(|host| in_regex(host)).collect();
    let pattern = match names[..] {
        [] => ".+".into(),
        _ => format!("(?i)({})([.:].*)?", names.join("|")),
    };
    let cluster = cluster.map(|(label, name)| format!(", {}=\"{}\"", label.0, in_string(name)));
    format!("{}=~\"{pattern}\"{}", host_label.0, cluster.unwrap_or_default())
}

fn in_string(text: &str) -> String {
    escaped(text, r"\x")
}

pub fn in_regex(text: &str) -> String {
    escaped(text, r"\\x")
}

/// By number, which is right inside either kind of quotes and a syntax error outside them.
fn escaped(text: &str, prefix: &str) -> String {
    let is_plain = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "_-".contains(c);
    let spell = |c| if is_plain(c) { c.into() } else { format!("{prefix}{:02x}", u32::from(c)) };
    text.chars().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn fill(query: &str, hosts: &[Text], job: &str) -> Option<String> {
        let (host_label, cluster) = (&Label::instance(), None);
        let values = Values { host_label, hosts, cluster, job, window: 1500, whole_step: 9000 };
        Template::try_from(query.to_owned()).ok()?.fill(&values)
    }

    #[test]
    fn placeholders_are_filled_and_other_dollars_kept() {
        let query = r#"f(x{$hosts, a="$job", b=~"/$job_regex$"}[$window], "$1") by ($host)"#;
        assert_eq!(
            fill(query, &["n1".into(), "10.0.0.1".into()], "7[3]").unwrap(),
            r#"f(x{instance=~"(?i)(n1|10\\x2e0\\x2e0\\x2e1)([.:].*)?", a="7\x5b3\x5d", b=~"/7\\x5b3\\x5d$"}[1500ms], "$1") by (instance)"#
        );
        assert!(fill(r#"f(x{$hosts}, "${1}a")"#, &[], "7").unwrap().ends_with(r#""${1}a")"#));
        assert_eq!(fill("x{$hosts} == $job_number", &[], "1 or y"), None);
    }

    #[test]
    fn a_host_is_known_with_and_without_port_and_domain() {
        assert_eq!(["n1", "n1:9100", "n1.a.org", "n1.a.org:9100"].map(host_in), ["n1"; 4]);
        assert_eq!(host_in("10.0.0.1:9100"), "10.0.0.1");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn no_name_adds_to_the_syntax(name in "[ -~\n\0é]{0,12}") {
            let syntax = |name: &str| {
                let query = fill(r#"x{$hosts, a="$job", b=~'$job_regex'}"#, &[name.into()], name);
                query.unwrap().replace(|c: char| c.is_alphanumeric() || r"\_-".contains(c), "")
            };
            prop_assert_eq!(syntax(&name), syntax("a"));
        }

        #[test]
        fn any_template_is_filled_or_refused(query in r"(\$|\$hosts|\$job|é|[a-z_{}1]){0,12}") {
            let filled = fill(&query, &[], "7");
            prop_assert!(filled.is_none_or(|filled| filled.contains("instance=~")));
        }
    }
}
