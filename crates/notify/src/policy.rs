//! Which findings are worth a digest.

use jobgauge_model::{Finding, Job, Report, Seconds, Severity, Waste};
use serde::Deserialize;
use toml::Spanned;

use crate::Fault;
use crate::lists::{fits, lists_cover};

/// One `[[notify.policy]]`. An empty list of rules, clusters or partitions means all.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Policy {
    pub name: Option<String>,
    rules: Vec<Spanned<String>>,
    notes: bool,
    min_core_hours: Option<Hours>,
    min_gpu_hours: Option<Hours>,
    min_gib_hours: Option<Hours>,
    min_jobs: usize,
    #[serde(deserialize_with = "crate::duration::some")]
    min_runtime: Option<Seconds>,
    clusters: Vec<String>,
    partitions: Vec<String>,
    interactive: bool,
    exempt_users: Vec<String>,
    exempt_projects: Vec<String>,
    exempt_partitions: Vec<String>,
    exempt_job_names: Vec<String>,
    #[serde(deserialize_with = "crate::duration::some")]
    pub cool_down: Option<Seconds>,
    /// The site's own paragraph for the digest.
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Hours(f64);

impl TryFrom<f64> for Hours {
    type Error = String;
    fn try_from(hours: f64) -> Result<Self, String> {
        let is_amount = hours.is_finite() && hours >= 0.0;
        is_amount.then_some(Self(hours)).ok_or_else(|| format!("{hours} is not a number of hours"))
    }
}

impl Policy {
    pub fn check(&self, is_rule: &dyn Fn(&str) -> bool) -> Result<(), Fault> {
        self.rules.iter().try_for_each(|rule| {
            let id = rule.get_ref();
            let cause = format_args!("there is no rule {id:?}; `jobgauge explain` lists them");
            Fault::unless(is_rule(id), rule, cause)
        })
    }

    pub fn findings<'a>(&self, report: &'a Report) -> impl Iterator<Item = &'a Finding> {
        let is_covered = self.covers(&report.evidence.job);
        report.verdict.findings.iter().filter(move |finding| is_covered && self.wants(finding))
    }

    /// Whether one user's runs add up to enough. Any one kind of waste will do.
    pub fn is_reached(&self, reports: &[&Report]) -> bool {
        let concerned = reports.iter().filter(|report| self.findings(report).next().is_some());
        let (jobs, waste) = concerned.fold((0, Waste::default()), |(jobs, waste), report| {
            (jobs + 1, waste + waste_of(self.findings(report)))
        });
        let kinds = [
            (self.min_core_hours, waste.core_hours),
            (self.min_gpu_hours, waste.gpu_hours),
            (self.min_gib_hours, waste.gib_hours),
        ];
        let reached = kinds.map(|(least, wasted)| Some(wasted.unwrap_or(0.0) >= least?.0));
        jobs >= self.min_jobs.max(1) && (reached == [None; 3] || reached.contains(&Some(true)))
    }

    fn covers(&self, job: &Job) -> bool {
        !job.state.is_active()
            && (self.interactive || !job.request.interactive)
            && self.min_runtime.is_none_or(|least| job.elapsed >= Some(least))
            && lists_cover!(self, job)
    }

    fn wants(&self, finding: &Finding) -> bool {
        let is_named = self.rules.iter().any(|rule| fits(rule.get_ref(), finding.rule));
        match finding.severity {
            // Users know that their job died, so that is only told where a site asks for it.
            Severity::Error => is_named,
            Severity::Warning => is_named || self.rules.is_empty(),
            Severity::Note => self.notes && (is_named || self.rules.is_empty()),
        }
    }
}

/// One run's, counted once however many findings share it.
pub(crate) fn waste_of<'a>(findings: impl Iterator<Item = &'a Finding>) -> Waste {
    findings.fold(Waste::default(), |most, finding| most.combine(finding.waste, f64::max))
}

#[cfg(test)]
mod tests {
    use jobgauge_model::State;

    use super::*;
    use crate::sample::{report, run};

    /// Each run wastes 310 core-hours.
    fn is_reached(policy: &str, runs: usize) -> bool {
        let run = run("1");
        let report = report(&run);
        toml::from_str::<Policy>(policy).unwrap().is_reached(&vec![&report; runs])
    }

    #[test]
    fn waste_adds_up_over_runs_and_any_kind_will_do() {
        assert!(!is_reached("min_core_hours = 500", 1));
        assert!(is_reached("min_core_hours = 500", 2));
        assert!(!is_reached("min_gpu_hours = 1", 2));
        assert!(is_reached("min_gpu_hours = 1\nmin_core_hours = 1", 1));
        assert!(!is_reached("min_jobs = 3", 2));
        assert!(!is_reached("", 0));
    }

    #[test]
    fn each_key_narrows_it() {
        for (key, fitting, other) in [
            ("rules", "['idle-cores']", "['idle-gpu']"),
            ("rules", "['idle-*']", "['*-gpu']"),
            ("clusters", "['alpha']", "['beta']"),
            ("partitions", "['gpu', 'b*']", "['gpu']"),
            ("min_runtime", "'10h'", "'11h'"),
            ("exempt_users", "['al']", "['a*i*e']"),
            ("exempt_projects", "['bio']", "['chem']"),
            ("exempt_partitions", "['*gpu']", "['*']"),
            ("exempt_job_names", "['md_run*n']", "['md_*']"),
        ] {
            assert!(is_reached(&format!("{key} = {fitting}"), 1), "{key}");
            assert!(!is_reached(&format!("{key} = {other}"), 1), "{key}");
        }
    }

    #[test]
    fn failures_notes_and_sessions_are_told_only_on_request() {
        let count = |policy: &str, report: &Report| {
            toml::from_str::<Policy>(policy).unwrap().findings(report).count()
        };
        let mut run = run("1");
        for (severity, asking) in
            [(Severity::Error, "rules = ['idle-cores']"), (Severity::Note, "notes = true")]
        {
            let mut report = report(&run);
            report.verdict.findings[0].severity = severity;
            assert_eq!([count("", &report), count(asking, &report)], [0, 1]);
        }
        run.job.request.interactive = true;
        assert_eq!(["", "interactive = true"].map(|policy| count(policy, &report(&run))), [0, 1]);
        run.job.state = State::Running;
        assert_eq!(count("interactive = true", &report(&run)), 0);
    }
}
