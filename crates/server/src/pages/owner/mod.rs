//! The page of a user or of a project: what its jobs used and wasted, and what to change.

mod accounting;
mod history;
mod savings;
mod subject;

use askama::Template;
use axum::Router;
use axum::extract::{Form, Path, RawQuery, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use jobgauge_model::{Text, count, percent};
use jobgauge_monitor::Monitor;
use jobgauge_render::csv::Table;
use jobgauge_render::html::or_dash;
use jobgauge_store::{DayUsage, Principal, Sight};

use super::board::causes::{Causes, table_over_time};
use super::board::{self, Controls, Here, Panel, Tile, no_such_table};
use super::desk::Effects;
use super::figures::figure;
use super::links::Links;
use super::notes::{NoteForm, Notes};
use super::{Section, Shell};
use crate::download::csv_file;
use crate::query::Terms;
use crate::ranking::by_cause;
use crate::{App, Failure, Visitor};
use accounting::AccountingSection;
use history::{History, USAGE_COLUMNS, usage_numbers};
use savings::Saving;
use subject::{Owner, Subject};

const PARAMETERS: [&str; 5] = ["cluster", "days", "from", "to", "csv"];
const MOST_PARTS: usize = 100;

pub fn routes() -> Router<App> {
    Router::new()
        .route(
            "/users/{user}",
            get(|app, who, name, query| show(Owner::User, app, who, name, query)),
        )
        .route(
            "/users/{user}/notes",
            post(|app, who, name, form| note(Owner::User, app, who, name, form)),
        )
        .route(
            "/projects/{project}",
            get(|app, who, name, query| show(Owner::Project, app, who, name, query)),
        )
        .route(
            "/projects/{project}/notes",
            post(|app, who, name, form| note(Owner::Project, app, who, name, form)),
        )
}

#[derive(Template)]
#[template(path = "owner/page.html")]
struct OwnerPage<'a> {
    shell: &'a Shell,
    here: &'a Here,
    subject: &'a Subject,
    /// Says which of the jobs the visitor sees, if not all.
    narrowed: Option<&'static str>,
    led: &'a [Text],
    has_simulated: bool,
    controls: Controls,
    tiles: Vec<Tile>,
    savings: Vec<Saving>,
    panels: Vec<Panel>,
    parts: Vec<PartView>,
    accounting: AccountingSection,
    effects: Option<Effects>,
    notes: Option<Notes>,
}

/// One of a user's projects, or one of a project's users.
struct PartView {
    name: String,
    link: Option<String>,
    figures: Vec<String>,
}

async fn show(
    owner: Owner,
    State(app): State<App>,
    visitor: Visitor,
    Path(name): Path<Text>,
    RawQuery(query): RawQuery,
) -> Result<Response, Failure> {
    let terms =
        Terms::of_page(&query.unwrap_or_default(), &PARAMETERS).map_err(Failure::bad_request)?;
    let section = match owner {
        Owner::User if name == visitor.principal.name => Section::Usage,
        Owner::Project if visitor.principal.projects.contains(&name) => Section::Projects,
        _ => Section::Other,
    };
    Shell::around(&app, visitor, section, name.clone(), move |monitor, principal, shell| {
        let here = Here { path: owner.link(&shell.links, &name), terms };
        let subject = Subject::find(monitor, principal, owner, name, &here.terms)?;
        page(monitor, principal, &shell, &here, &subject)
    })
    .await
}

async fn note(
    owner: Owner,
    State(app): State<App>,
    Visitor { principal, .. }: Visitor,
    Path(name): Path<Text>,
    Form(form): Form<NoteForm>,
) -> Result<Redirect, Failure> {
    let back = format!("{}#notes", owner.link(&app.links(), &name));
    app.blocking(move |monitor| form.carry_out(monitor, &principal, &owner.topic(name))).await?;
    Ok(Redirect::to(&back))
}

fn page(
    monitor: &Monitor,
    principal: &Principal,
    shell: &Shell,
    here: &Here,
    subject: &Subject,
) -> Result<Response, Failure> {
    let Subject { owner, sight, slice, period, .. } = subject;
    let (catalogue, links) = (&monitor.store.catalogue, &shell.links);
    let history = History::read(catalogue, subject)?;
    let sums = by_cause(history.waste.iter().map(|step| &step.1));
    let causes = Causes::new(&monitor.config.policy, sums, None);
    let savings = savings::largest(catalogue, subject, &causes, links)?;
    let mut parts = catalogue.usage_of_each(sight, slice, owner.other().grouping())?;
    parts.sort_by(|a, b| b.1.core_hours.total_cmp(&a.1.core_hours));
    if let Some(name) = here.terms.get("csv") {
        let of_parts = format!("{}s", owner.other().noun());
        let table = match name {
            "usage" => history.table(),
            "findings" => table_over_time(*period, &history.findings()),
            "causes" => causes.table(),
            "savings" => savings::table(&savings),
            _ if name == of_parts => parts_table(owner.other(), &parts),
            _ => {
                let known = ["usage", "findings", "causes", "savings", of_parts.as_str()];
                return Err(no_such_table(name, known));
            }
        };
        return Ok(csv_file(&format!("{}-{name}", owner.noun()), table.into_text()));
    }
    let mut panels = history.panels(here, &causes);
    if !causes.sums().is_empty() {
        let jobs = |cause: &str| links.jobs(&subject.filters().with("cause", cause));
        let about = "Each hour is counted under one cause only.";
        panels.push(here.panel(
            "causes",
            "Findings and their cost",
            about,
            causes.list(None, jobs),
        ));
    }
    let (topic, action) = (owner.topic(subject.name.clone()), format!("{}/notes", here.path));
    let parts = parts.iter().take(MOST_PARTS);
    let effects = (*owner == Owner::User)
        .then(|| Effects::new(monitor, principal, links, Some(&subject.name), 1));
    let page = OwnerPage {
        narrowed: (!owner.is_wholly_seen(&subject.name, sight)).then_some(match owner {
            Owner::User => "Only the jobs in the projects that you lead are counted here.",
            Owner::Project => "Only your own jobs in this project are counted here.",
        }),
        led: match sight {
            Sight::Own { projects, .. } if shell.section != Section::Other => &projects[..],
            _ => &[],
        },
        has_simulated: board::has_simulated(catalogue, shell, sight, slice)?,
        controls: Controls::new(here, shell, Some(*period), Vec::new()),
        tiles: history.tiles(&causes),
        parts: parts.map(|part| PartView::new(owner.other(), part, links, here)).collect(),
        accounting: AccountingSection::read(monitor, principal, subject, links)?,
        effects: effects.transpose()?.filter(|effects| !effects.rows.is_empty()),
        notes: Notes::read(monitor, principal, shell, &topic, action)?,
        savings,
        panels,
        shell,
        here,
        subject,
    };
    Ok(Html(page.render()?).into_response())
}

fn parts_table(of: Owner, parts: &[(Option<Text>, DayUsage)]) -> Table {
    let mut table = Table::new(&format!("{},{USAGE_COLUMNS}", of.noun()));
    parts.iter().for_each(|(name, usage)| table.add(&[name.as_deref()], &usage_numbers(usage)));
    table
}

impl OwnerPage<'_> {
    fn parts_title(&self) -> String {
        count(self.parts.len() as u64, self.subject.owner.other().noun()).to_string()
    }

    fn parts_csv(&self) -> String {
        self.here.with("csv", &format!("{}s", self.subject.owner.other().noun()))
    }
}

impl PartView {
    fn new(
        of: Owner,
        (name, usage): &(Option<Text>, DayUsage),
        links: &Links,
        here: &Here,
    ) -> Self {
        let gpu_hours = Some(usage.gpu_hours).filter(|hours| *hours > 0.0);
        let amounts =
            [Some(usage.jobs as f64), Some(usage.core_hours), gpu_hours, usage.wasted_core_hours];
        let shares = [usage.cpu_efficiency, usage.mem_efficiency, usage.gpu_efficiency];
        let shares = shares.map(|share| or_dash(share.map(percent)));
        let wait = or_dash(usage.mean_wait);
        Self {
            name: name.as_deref().unwrap_or("None recorded").into(),
            link: name.as_ref().map(|name| format!("{}{}", of.link(links, name), here.terms)),
            figures: amounts.map(figure).into_iter().chain(shares).chain([wait]).collect(),
        }
    }
}
