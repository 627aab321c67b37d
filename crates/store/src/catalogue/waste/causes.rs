//! Shares one run's waste out among its findings, so that no hour counts twice.

use jobgauge_model::{FAULTS_OF_NODES, Severity, Text, Verdict, Waste, text};
use serde::{Deserialize, Serialize};

use crate::catalogue::columns::{Columns, HOUR};
use crate::catalogue::marks::Kind;
use crate::catalogue::tally::whole;

/// In a filter, any cause that is ranked.
pub const ANY_CAUSE: &str = "any";
/// The cause of the hours that only dismissed findings explain.
pub const DISMISSED: &str = "dismissed";
/// The cause of what was left unused without an error or a warning.
pub const NO_FINDING: &str = "no-finding";

/// Whether waste of this cause is held against a user.
pub fn is_ranked(cause: &str) -> bool {
    ![DISMISSED, NO_FINDING].contains(&cause) && !FAULTS_OF_NODES.contains(&cause)
}

/// Core-, GPU- and GiB-milliseconds.
pub type WasteMillis = [u64; 3];

/// All of a run's waste, and its findings. It is a column of the run, as JSON, so that a dismissal
/// needs no body.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Causes(WasteMillis, Vec<Entry>);

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    #[serde(rename = "r")]
    rule: Text,
    /// `None` for a note, which only says what may have been wasted.
    #[serde(rename = "w", default, skip_serializing_if = "Option::is_none")]
    cost: Option<WasteMillis>,
    #[serde(rename = "d", default, skip_serializing_if = "std::ops::Not::not")]
    is_dismissed: bool,
}

#[derive(Debug, PartialEq)]
pub struct Share<'a> {
    pub cause: &'a str,
    /// One of a run's ranked shares is, so that runs can be counted over all causes.
    pub is_first: bool,
    pub millis: WasteMillis,
}

impl Share<'_> {
    /// 1 for each kind of waste that it has.
    pub fn kinds(&self) -> [u64; 3] {
        self.millis.map(|millis| millis.min(1))
    }
}

impl Causes {
    /// None of the findings is dismissed.
    pub fn of(verdict: &Verdict) -> Self {
        let mut findings: Vec<_> = verdict.findings.iter().collect();
        // An error costs the whole run, and would leave nothing to what was wrong before the end.
        findings.sort_by_key(|finding| finding.severity == Severity::Error);
        let entries = findings.into_iter().map(|finding| Entry {
            rule: finding.rule.into(),
            cost: (finding.severity != Severity::Note).then(|| waste_millis(finding.waste)),
            is_dismissed: false,
        });
        Self(waste_millis(verdict.waste), entries.collect())
    }

    pub fn read(column: &str) -> Self {
        serde_json::from_str(column).unwrap_or_default()
    }

    pub fn to_column(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn has_findings(&self) -> bool {
        !self.1.is_empty()
    }

    pub fn has(&self, rule: &str) -> bool {
        self.1.iter().any(|entry| entry.rule == rule)
    }

    pub fn dismiss_only(&mut self, rules: &[Text]) {
        self.1.iter_mut().for_each(|entry| entry.is_dismissed = rules.contains(&entry.rule));
    }

    pub fn dismissed(self) -> Vec<Text> {
        self.1.into_iter().filter(|entry| entry.is_dismissed).map(|entry| entry.rule).collect()
    }

    /// They add up to the run's waste. Findings overlap, so each gets what it costs beyond those
    /// before it.
    pub fn shares(&self) -> Vec<Share<'_>> {
        let mut explained = WasteMillis::default();
        let mut beyond = |cost: WasteMillis| -> WasteMillis {
            std::array::from_fn(|kind| {
                let more = cost[kind].saturating_sub(explained[kind]);
                explained[kind] += more;
                more
            })
        };
        let (mut shares, mut dismissed) = (Vec::<Share>::new(), None::<WasteMillis>);
        for Entry { rule, cost, is_dismissed } in &self.1 {
            match *cost {
                Some(cost) if *is_dismissed => {
                    let before = dismissed.unwrap_or_default();
                    dismissed = Some(std::array::from_fn(|kind| before[kind].max(cost[kind])));
                }
                Some(cost) => {
                    let is_first = is_ranked(rule) && !shares.iter().any(|share| share.is_first);
                    shares.push(Share { cause: rule, is_first, millis: beyond(cost) });
                }
                None => {}
            }
        }
        let dismissed = dismissed.map(|cost| (DISMISSED, beyond(cost)));
        let rest = Some((NO_FINDING, beyond(self.0))).filter(|rest| rest.1 != [0; 3]);
        let others = dismissed.into_iter().chain(rest);
        shares.extend(others.map(|(cause, millis)| Share { cause, is_first: false, millis }));
        shares
    }
}

/// What leads from a row of the roll-up to its runs.
pub fn marks(run: &Columns) -> Vec<Text> {
    let causes = Causes::read(&run.causes);
    let mut marks = Vec::new();
    for share in causes.shares().into_iter().filter(|share| share.cause != NO_FINDING) {
        marks.push(Kind::Cause.mark(share.cause));
        if share.is_first {
            marks.extend([Kind::Cause.mark(ANY_CAUSE), kin_mark(run.kin.unwrap_or(0))]);
        }
    }
    marks
}

pub fn kin_mark(kin: i64) -> Text {
    Kind::Kin.mark(&text!("{kin}"))
}

fn waste_millis(waste: Waste) -> WasteMillis {
    let hours = [waste.core_hours, waste.gpu_hours, waste.gib_hours];
    hours.map(|hours| whole(hours.unwrap_or(0.0) * HOUR as f64) as u64)
}

/// A kind of which none was found is `None`, since it may not have been measured.
pub fn hours(millis: [f64; 3]) -> Waste {
    let [core_hours, gpu_hours, gib_hours] =
        millis.map(|millis| (millis > 0.0).then(|| millis / HOUR as f64));
    Waste { core_hours, gpu_hours, gib_hours }
}
