//! The rows of the ranking, on its page and in its file.

use jobgauge_model::{count, percent, text};
use jobgauge_monitor::Monitor;
use jobgauge_render::csv::Table;
use jobgauge_render::html::or_dash;
use jobgauge_render::wording;
use jobgauge_store::{CauseWaste, Note, NoteOn};

use crate::Failure;
use crate::pages::Shell;
use crate::pages::board::causes::{Causes, WASTE_COLUMNS, hours};
use crate::pages::figures::figure;
use crate::ranking::{Measure, Ranked, Ranking, Row};

const MOST_NAMED_CAUSES: usize = 2;

pub struct RowView {
    pub name: String,
    /// The user's, the project's or the job's own.
    pub page: Option<String>,
    pub detail: String,
    pub parts: Vec<Part>,
    /// For each measure, and whether the ranking is by it.
    pub figures: [(String, bool); 3],
    /// Of what it was given.
    pub share: String,
    pub jobs: String,
    pub jobs_link: Option<String>,
    /// The latest.
    pub note: Option<Note>,
}

/// One cause's stretch of a row's bar.
pub struct Part {
    pub title: String,
    pub tone: &'static str,
    /// In percent of the longest bar. `None` if it cost none of the measure.
    pub length: Option<String>,
    pub figure: String,
    pub link: Option<String>,
}

impl RowView {
    pub fn named_parts(&self) -> &[Part] {
        &self.parts[..self.parts.len().min(MOST_NAMED_CAUSES)]
    }
}

pub fn views(
    monitor: &Monitor,
    shell: &Shell,
    ranking: &Ranking,
    rows: &[Row],
    causes: &Causes,
) -> Result<Vec<RowView>, Failure> {
    let (links, by) = (&shell.links, ranking.by);
    let longest = rows.first().map_or(1.0, |row| by.size(&row.waste));
    let view = |row: &Row| -> Result<RowView, Failure> {
        let (topic, page) = match (&row.running, &row.name) {
            (Some(job), _) => {
                Some((NoteOn::Run(job.run), links.run(&job.cluster, &job.job_id, job.key_second)))
            }
            (None, Some(name)) if ranking.of == Ranked::Users => {
                Some((NoteOn::User(name.clone()), links.user(name)))
            }
            (None, Some(name)) => Some((NoteOn::Project(name.clone()), links.project(name))),
            (None, None) => None,
        }
        .unzip();
        let notes = topic.map(|topic| monitor.store.catalogue.notes(&topic)).transpose()?;
        let jobs_of = |cause: Option<&str>| match row.running {
            Some(_) => page.clone(),
            None => ranking.filters_of(row, cause).map(|terms| links.jobs(&terms)),
        };
        let part = |sum: &CauseWaste| Part {
            title: causes.title(&sum.cause).into(),
            tone: causes.tone(&sum.cause),
            length: by.of(&sum.waste).map(|hours| format!("{:.2}", 100.0 * hours / longest)),
            figure: wording::waste(&sum.waste),
            link: jobs_of(Some(sum.cause.as_str())),
        };
        let (name, detail, jobs) = labels(row);
        Ok(RowView {
            parts: row.causes.iter().map(part).collect(),
            figures: Measure::ALL.map(|measure| (figure(measure.of(&row.waste)), measure == by)),
            share: or_dash(share(row, by).map(percent)),
            jobs_link: jobs_of(None),
            note: notes.into_iter().flatten().next(),
            page,
            name,
            detail,
            jobs,
        })
    };
    rows.iter().map(view).collect()
}

/// Its name, the line under that, and its jobs or its run time.
fn labels(row: &Row) -> (String, String, String) {
    let name = row.name.as_deref();
    let Some(job) = &row.running else {
        let all = count(row.usage.as_ref().map_or(0, |usage| usage.jobs), "job");
        let jobs = count(row.jobs, "job").to_string();
        return (name.unwrap_or("None recorded").into(), format!("{all} in all"), jobs);
    };
    let user = job.user.as_ref().map(|user| format!(" · {user}")).unwrap_or_default();
    let ran = or_dash(job.elapsed);
    (name.unwrap_or(job.job_id.as_str()).into(), format!("{}{user}", job.job_id), ran)
}

/// Allocated memory is not summed up, so a ranking by memory has the cores' share.
fn share(row: &Row, by: Measure) -> Option<f64> {
    let [cores, gpus] = row.allocated();
    let (wasted, given) = if by == Measure::Gpus {
        (row.waste.gpu_hours, gpus)
    } else {
        (row.waste.core_hours, cores)
    };
    Some(wasted? / given.filter(|given| *given > 0.0)?)
}

/// All of the rows, unless a limit was asked for.
pub fn table(ranking: &Ranking) -> Table {
    let names = match ranking.of {
        Ranked::Users => "user",
        Ranked::Projects => "project",
        Ranked::Running => "key,name,user,project",
    };
    let mut table =
        Table::new(&format!("{names},causes,jobs,{WASTE_COLUMNS},core_hours,gpu_hours"));
    for row in ranking.shown(usize::MAX) {
        let names = match &row.running {
            Some(job) => {
                let key = text!("{}/{}/{}", job.cluster, job.job_id, job.key_second);
                vec![Some(key), job.name.clone(), job.user.clone(), job.project.clone()]
            }
            None => vec![row.name.clone()],
        };
        let causes = Vec::from_iter(row.causes.iter().map(|sum| sum.cause.as_str())).join(";");
        let texts = names.iter().map(Option::as_deref).chain([Some(causes.as_str())]);
        let numbers = [Some(row.jobs as f64)].into_iter().chain(hours(&row.waste));
        table.add(&Vec::from_iter(texts), &Vec::from_iter(numbers.chain(row.allocated())));
    }
    table
}
