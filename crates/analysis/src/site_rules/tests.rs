use jobgauge_model::{State, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::testing::{Run, run};

fn rule(when: &str, more: &str) -> Result<OwnRule, String> {
    let summary = "{{ cpu_efficiency }} of {{ cpus }} cores, {{ mem_bytes }}, {{ cpus / 4 }}";
    let text = format!("id = 'ours'\nsummary = '{summary}'\nadvice = 'Ask.'\n{more}\nwhen = ");
    toml::from_str(&format!("{text}{}", toml::Value::from(when)))
        .map_err(|error: toml::de::Error| error.message().into())
}

fn judge(run: Run, when: &str, more: &str) -> Verdict {
    let rules = SiteRules { own: vec![rule(when, more).unwrap()], ..SiteRules::default() };
    let mut verdict = run.site(|site| site.site_rules = rules.into()).verdict();
    verdict.findings.retain(|finding| finding.rule == "ours");
    verdict.not_checked.retain(|unchecked| unchecked.rule == "ours");
    verdict
}

fn job() -> Run {
    run().cpus(8).busy(4.0).ran("2h").mem("16G").with(|job| job.name = Some("vasp_7".into()))
}

#[test]
fn a_finding_has_the_jobs_figures_in_their_units() {
    let when = "cpus in [4, 8] and elapsed_s > 90 * minutes and name[:4] == 'vasp'";
    let finding = judge(job(), when, "waste.core_hours = 'core_hours / 4'").findings.remove(0);
    assert_eq!(finding.summary, "50 % of 8 cores, 16 GiB, 2");
    assert_eq!((finding.severity, finding.waste.core_hours), (Severity::Warning, Some(4.0)));
    assert_eq!(finding.facts.iter().map(|fact| fact.value).collect::<Vec<_>>(), [8.0, 7200.0]);
    assert_eq!(judge(job(), "name is startingwith('md')", "").findings, []);
}

#[test]
fn an_unknown_figure_is_neither_zero_nor_false() {
    for when in ["gpu_efficiency < 0.1", "not (gpu_efficiency > 0.1)", "0 in [gpu_efficiency]"] {
        let verdict = judge(job(), when, "");
        assert_eq!(verdict.findings, []);
        assert_eq!(verdict.not_checked[0].reason, "its gpu_efficiency is not known");
    }
    assert_eq!(judge(job(), "cpus > 8 and gpu_efficiency < 0.1", "").not_checked, []);
    assert_eq!(judge(job(), "cpus == 8 or peak_cpu_busy > 1", "").findings.len(), 1);
    assert_eq!(judge(job(), "1 / (cpus - 8) > 0", "").not_checked.len(), 1);
}

#[test]
fn waste_stays_within_what_was_held() {
    let waste = "waste = { core_hours = '1e9', gib_hours = '-5' }";
    let waste = judge(job(), "true", waste).findings[0].waste;
    assert_eq!((waste.core_hours, waste.gib_hours), (Some(16.0), Some(0.0)));
}

#[test]
fn short_and_starting_jobs_are_spared() {
    assert_eq!(judge(job().ran("30s"), "true", "").findings, []);
    assert_eq!(judge(job().ran("30s"), "true", "severity = 'error'").findings.len(), 1);
    let starting = job().ran("5m").with(|job| job.state = State::Running);
    assert_eq!(judge(starting, "true", "").findings, []);
}

#[test]
fn a_slip_is_refused_wherever_it_stands() {
    for (when, cause) in [
        ("false and cpu_eficiency < 1", "no figure cpu_eficiency (is it cpu_efficiency?)"),
        ("nmae[:2] == 'md'", "no figure nmae"),
        ("cpus >", "unexpected end"),
        ("cpus", "must be true or false"),
        ("name + cpus > 1", "unsupported types"),
        ("elapsed_s > '2h'", "elapsed_s is a number"),
        ("project == 17", "project is text"),
        ("state in ['failed', 'FAILED']", "no state \"FAILED\""),
        ("cpu_efficiency < 50", "is a fraction"),
        ("false and gpus | default(0) == 0", "no filter default"),
        ("gpus is not defined", "no test defined"),
        ("name.startswith('a')", "no part .startswith"),
        (&"cpus + ".repeat(300), "longer than"),
    ] {
        let error = rule(when, "").unwrap_err();
        assert!(error.contains(cause), "{when}: {error}");
    }
    assert!(rule("true", "why = '{{ cpu }}'").unwrap_err().contains("no figure cpu"));
}

#[test]
fn the_manual_names_every_figure() {
    let manual = include_str!("../../../../docs/site-rules.md");
    for (name, _) in figures().filter(|(name, _)| !name.starts_with("mean_")) {
        assert!(name.starts_with("peak_") || manual.contains(&format!("`{name}`")), "{name}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_text_is_refused_or_judged(when in r#"(cpus|name|state| in | is |[-+*/<=|.'"\\é()\[\]0-9 ]){0,12}"#) {
        let _ = syntax::figures_in(&when);
        if rule(&when, "").is_ok() {
            let verdict = judge(job(), &when, "");
            prop_assert!(verdict.findings.len() + verdict.not_checked.len() <= 1);
        }
    }
}
