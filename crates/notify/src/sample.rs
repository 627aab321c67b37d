//! Made-up letters, on which a site's templates are tried at start-up.

use jiff::Timestamp;
use jobgauge_model::{
    Edit, Efficiency, Evidence, Finding, Fix, Job, Report, Resources, Safety, Seconds, Severity,
    SiteLink, SiteWords, State, Verdict, Waste,
};

use crate::item::Told;
use crate::{GrantAlert, Kind, Letter};

/// A sparse one and a full one, so that most branches are taken.
pub fn letters(kind: Kind) -> [Letter; 2] {
    let some = |text: &str| Some(text.to_owned());
    let grant = (kind == Kind::Grant).then(GrantAlert::default);
    let sparse = Letter { kind, user: "alice".into(), grant, ..Letter::default() };
    let full = Letter {
        reply_to: some("help@example.org"),
        url: some("https://gauge.example.org"),
        policies: vec!["waste".into()],
        texts: vec!["Ask us.".into()],
        note: some("Hello."),
        cancel_at: some("14:00"),
        cancel_ids: vec!["4711".into(), "4712".into()],
        grant: sparse.grant.clone().map(|grant| GrantAlert {
            ends: some("2026-12-31"),
            runs_out: some("2026-11-30"),
            url: some("https://gauge.example.org/projects/chem"),
            ..grant
        }),
        ..sparse.clone()
    };
    let names = ["a", "a", "a", "a", "a", "a", "b", "c", "d", "e", "f"];
    let runs = names.map(|name| Evidence::from(Job { name: Some(name.into()), ..run("1").job }));
    let mut reports = runs.each_ref().map(report);
    reports[0].verdict.findings[0].quote = some("Killed");
    reports[0].verdict.findings[0].fix.safety = Safety::Review;
    let links = vec![SiteLink { title: "Guide".into(), url: "https://example.org".into() }];
    reports[0].verdict.findings[0].fix.site = Some(SiteWords { text: "Ask.".into(), links }.into());
    let told = |range: std::ops::Range<usize>| {
        let reports = reports[range].iter().filter(|_| kind != Kind::Grant);
        reports
            .map(|report| Told { report, findings: report.verdict.problems().collect() })
            .collect()
    };
    let most = if kind == Kind::Digest { names.len() } else { 1 };
    [sparse.with_runs(told(1..2)), full.with_runs(told(0..most))]
}

pub fn run(id: &str) -> Evidence {
    let mut job = Job {
        id: id.into(),
        cluster: Some("alpha".into()),
        name: Some("md_run".into()),
        user: Some("alice".into()),
        project: Some("chem".into()),
        partition: Some("batch".into()),
        state: State::Completed,
        start: Some(Timestamp::UNIX_EPOCH),
        elapsed: Some(Seconds::HOUR * 10.0),
        allocated: Resources { cpus: Some(32), ..Resources::default() },
        ..Job::default()
    };
    job.used.cpu = job.elapsed;
    job.into()
}

pub fn report(evidence: &Evidence) -> Report<'_> {
    let waste = Waste { core_hours: Some(310.0), ..Waste::default() };
    let [old, new] = [32, 1].map(|cores| Some(format!("#SBATCH --cpus-per-task={cores}")));
    let finding = Finding {
        rule: "idle-cores",
        severity: Severity::Warning,
        summary: "only 1 of 32 cores was busy".into(),
        why: "The program runs on one core.".into(),
        quote: None,
        facts: Vec::new(),
        waste,
        other_cost: "",
        fix: Fix {
            safety: Safety::Safe,
            advice: "Request 1 core.".into(),
            edits: vec![Edit { old, new }],
            ..Fix::default()
        },
        place: None,
    };
    let efficiency = Efficiency { cpu: Some(1.0 / 32.0), ..Efficiency::default() };
    let verdict = Verdict { efficiency, waste, findings: vec![finding], ..Verdict::default() };
    Report { evidence, verdict }
}

#[cfg(test)]
pub fn config(table: &str) -> crate::NotifyConfig {
    toml::from_str(table).unwrap()
}

#[cfg(test)]
pub fn day(number: i64) -> Timestamp {
    Timestamp::from_second(number * 86_400).unwrap()
}
