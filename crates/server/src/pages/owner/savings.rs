//! The changes that would have saved most. The roll-ups name them, and the latest run of each
//! gives the words.

use jobgauge_analysis::weight;
use jobgauge_model::{Text, count};
use jobgauge_render::csv::Table;
use jobgauge_render::html::{FixView, without_flags};
use jobgauge_render::wording;
use jobgauge_store::{Catalogue, CauseWaste, Criteria, Listing, Recurring, Run};

use super::subject::Subject;
use crate::Failure;
use crate::pages::board::causes::{Causes, WASTE_COLUMNS, numbers};
use crate::pages::links::Links;

const MOST_SAVINGS: usize = 3;

pub struct Saving {
    sum: CauseWaste,
    pub user: Option<Text>,
    pub title: String,
    pub tone: &'static str,
    pub saves: String,
    pub jobs: String,
    pub jobs_link: String,
    /// `None` once the runs have expired.
    pub example: Option<Example>,
}

pub struct Example {
    pub name: Text,
    pub id: Text,
    pub link: String,
    pub summary: String,
    /// Markup.
    pub fix: String,
    request: String,
    advice: String,
}

pub fn largest(
    catalogue: &Catalogue,
    subject: &Subject,
    causes: &Causes,
    links: &Links,
) -> Result<Vec<Saving>, Failure> {
    let mut sums = catalogue.waste_by_recurring_job(&subject.sight, &subject.slice)?;
    sums.retain(|(_, sum)| sum.is_ranked() && weight(sum.waste) > 0.0);
    sums.sort_by(|a, b| weight(b.1.waste).total_cmp(&weight(a.1.waste)));
    let saving = |(job, sum): (Recurring, CauseWaste)| -> Result<Saving, Failure> {
        let run = latest_run(catalogue, subject, &job, &sum.cause)?;
        let filters = subject.filters().with("cause", &sum.cause).with("kin", &job.kin.to_string());
        let filters = filters.owned_by("user", job.user.as_deref());
        Ok(Saving {
            title: causes.title(&sum.cause).into(),
            tone: causes.tone(&sum.cause),
            saves: wording::waste(&sum.waste),
            jobs: count(sum.findings, "job").to_string(),
            jobs_link: links.jobs(&filters),
            example: run.and_then(|run| Example::new(&run, &sum.cause, links)),
            user: job.user,
            sum,
        })
    };
    sums.into_iter().take(MOST_SAVINGS).map(saving).collect()
}

fn latest_run(
    catalogue: &Catalogue,
    Subject { sight, slice, span, .. }: &Subject,
    job: &Recurring,
    cause: &Text,
) -> Result<Option<Run>, Failure> {
    let criteria = Criteria {
        users: Vec::from_iter(job.user.clone()),
        lacks_user: job.user.is_none(),
        projects: Vec::from_iter(slice.project.clone()),
        clusters: Vec::from_iter(slice.cluster.clone()),
        causes: vec![cause.clone()],
        kin: Some(job.kin),
        ended_since: span.since,
        ended_before: span.until,
        includes_short: true,
        ..Criteria::default()
    };
    let listing = Listing { criteria, limit: 1, ..Listing::default() };
    Ok(catalogue.list(sight, &listing)?.rows.pop().map(|row| row.run))
}

impl Example {
    fn new(run: &Run, rule: &str, links: &Links) -> Option<Self> {
        let finding = run.verdict.findings.iter().find(|finding| finding.rule == rule)?;
        let (job, fix, advice) = (&run.record, &finding.fix, without_flags(&finding.fix.advice));
        Some(Self {
            name: job.name.clone().unwrap_or_else(|| "Unnamed jobs".into()),
            id: job.id.clone(),
            link: links.job(job),
            summary: without_flags(&finding.summary).into_owned(),
            request: wording::resources(&fix.request),
            advice: advice.to_string(),
            fix: FixView::new(&fix.edits, &fix.request, advice).to_string(),
        })
    }
}

pub fn table(savings: &[Saving]) -> Table {
    let mut table =
        Table::new(&format!("cause,user,name,latest_id,request,advice,jobs,{WASTE_COLUMNS}"));
    for Saving { sum, user, example, .. } in savings {
        let words = example.as_ref().map(|it| [it.name.as_str(), &it.id, &it.request, &it.advice]);
        let words = words.map_or([None; 4], |words| words.map(Some));
        let names = [Some(sum.cause.as_str()), user.as_deref()];
        table.add(&[&names[..], &words[..]].concat(), &numbers(sum));
    }
    table
}
