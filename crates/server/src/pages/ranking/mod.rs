//! The staff's page of who wastes most, and why.

mod rows;

use askama::Template;
use axum::Router;
use axum::extract::{Form, RawQuery, State};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use jobgauge_model::{count, decimal};
use jobgauge_monitor::Monitor;
use jobgauge_store::{CauseWaste, NO_FINDING, Principal};

use super::board::causes::{Causes, table_over_time};
use super::board::{self, Choice, Controls, Here, Menu, Panel, Tile, no_such_table};
use super::dismissals::{self, DismissalForm, DismissalList};
use super::figures::figure;
use super::{Section, Shell};
use crate::download::csv_file;
use crate::query::Terms;
use crate::ranking::{Measure, PARAMETERS, Ranked, Ranking};
use crate::{App, Failure, Visitor};
use rows::RowView;

const USUAL_ROWS: usize = 50;
const TABLES: [&str; 4] = ["ranking", "causes", "days", "dismissals"];

pub fn routes() -> Router<App> {
    Router::new().route("/ranking", get(show)).route("/ranking/dismissals", post(undo))
}

#[derive(Template)]
#[template(path = "ranking/page.html")]
struct RankingPage<'a> {
    shell: &'a Shell,
    here: &'a Here,
    ranking: &'a Ranking,
    has_simulated: bool,
    tabs: Vec<Choice>,
    controls: Controls,
    tiles: Vec<Tile>,
    panels: Vec<Panel>,
    rows: Vec<RowView>,
    dismissals: Option<DismissalList>,
}

async fn show(
    State(app): State<App>,
    visitor: Visitor,
    RawQuery(query): RawQuery,
) -> Result<Response, Failure> {
    let here = Here { path: format!("{}/ranking", app.base), terms: terms_of(query)? };
    let draw = move |monitor: &Monitor, principal: &Principal, shell| {
        page(monitor, principal, &shell, &here)
    };
    Shell::around(&app, visitor, Section::Ranking, "Ranking", draw).await
}

/// The query is that of the ranking to go back to.
async fn undo(
    State(app): State<App>,
    Visitor { principal, .. }: Visitor,
    RawQuery(query): RawQuery,
    Form(form): Form<DismissalForm>,
) -> Result<Redirect, Failure> {
    let back = format!("{}/ranking{}#dismissed", app.base, terms_of(query)?);
    app.blocking(move |monitor| form.carry_out(monitor, &principal, None)).await?;
    Ok(Redirect::to(&back))
}

fn terms_of(query: Option<String>) -> Result<Terms, Failure> {
    let names = [&PARAMETERS[..], &["csv"]].concat();
    Terms::of_page(&query.unwrap_or_default(), &names).map_err(Failure::bad_request)
}

fn page(
    monitor: &Monitor,
    principal: &Principal,
    shell: &Shell,
    here: &Here,
) -> Result<Response, Failure> {
    let ranking = Ranking::read(monitor, principal, &here.terms)?;
    let (catalogue, sight, slice) = (&monitor.store.catalogue, principal.sight(), &ranking.slice);
    let causes = Causes::new(&monitor.config.policy, ranking.causes.clone(), Some(ranking.by));
    let period = Some(ranking.period).filter(|_| ranking.of != Ranked::Running);
    let over_time = period.map(|period| catalogue.waste_over_time(&sight, slice, period.step()));
    let over_time = over_time.transpose()?.unwrap_or_default();
    let over_time: Vec<_> = over_time.iter().filter(|step| ranking.counts(&step.1)).collect();
    if let Some(name) = here.terms.get("csv") {
        let table = match name {
            "ranking" => rows::table(&ranking),
            "causes" => causes.table(),
            "days" => table_over_time(ranking.period, &over_time),
            "dismissals" => dismissals::table(&catalogue.dismissals(&sight, slice, usize::MAX)?),
            _ => return Err(no_such_table(name, TABLES)),
        };
        return Ok(csv_file(&format!("waste-{name}"), table.into_text()));
    }
    let undo = format!("{}/dismissals{}", here.path, here.terms);
    let page = RankingPage {
        has_simulated: board::has_simulated(catalogue, shell, &sight, slice)?,
        tabs: tabs(&ranking, here),
        controls: Controls::new(here, shell, period, vec![cause_menu(&ranking, &causes, here)]),
        tiles: tiles(&ranking, here, shell),
        panels: panels(&ranking, &causes, &over_time, here),
        rows: rows::views(monitor, shell, &ranking, ranking.shown(USUAL_ROWS), &causes)?,
        dismissals: DismissalList::latest(monitor, shell, (&sight, slice), undo)?,
        ranking: &ranking,
        shell,
        here,
    };
    Ok(Html(page.render()?).into_response())
}

fn tabs(ranking: &Ranking, here: &Here) -> Vec<Choice> {
    let labelled = Ranked::ALL.into_iter().zip(["Users", "Projects", "Running jobs"]);
    let tab = |(of, label): (Ranked, &str)| Choice {
        label: label.into(),
        target: here.with("of", of.id()),
        is_current: of == ranking.of,
    };
    labelled.map(tab).collect()
}

fn cause_menu(ranking: &Ranking, causes: &Causes, here: &Here) -> Menu {
    let found = causes.sums().iter().map(|sum| sum.cause.as_str());
    let mut ids: Vec<_> = found.filter(|id| *id != NO_FINDING).collect();
    ids.extend(ranking.cause.as_deref().filter(|chosen| !ids.contains(chosen)));
    let options = ids.into_iter().map(|id| (id, causes.title(id)));
    Menu::new(&here.terms, "cause", "Cause", "All causes", options)
}

/// The first three also choose what to rank by.
fn tiles(ranking: &Ranking, here: &Here, shell: &Shell) -> Vec<Tile> {
    let (jobs, waste) = ranking.sum(&ranking.causes);
    let tile = |measure: Measure| {
        let is_current = measure == ranking.by;
        let detail = if is_current { "Ranked by this" } else { "Rank by this" };
        let of_memory = if measure == Measure::Memory { " of memory" } else { "" };
        let label = format!("Wasted {}{of_memory}", measure.unit());
        let tile = Tile::new(&label, figure(measure.of(&waste)), detail.into());
        Tile { link: Some(here.with("by", measure.id())), is_current, ..tile }
    };
    let filters = match ranking.of {
        Ranked::Running => {
            let any_day = ranking.filters(None).keeping(|name, _| !name.starts_with("ended_"));
            any_day.with("state", "running,suspended")
        }
        _ => ranking.filters(None),
    };
    let all = Tile::new("Jobs with a finding", decimal(jobs as f64).to_string(), "See them".into());
    let all = Tile { link: Some(shell.links.jobs(&filters)), ..all };
    Measure::ALL.map(tile).into_iter().chain([all]).collect()
}

fn panels(
    ranking: &Ranking,
    causes: &Causes,
    over_time: &[&(i64, CauseWaste)],
    here: &Here,
) -> Vec<Panel> {
    let (unit, current) = (ranking.by.unit(), ranking.cause.as_deref());
    let mut panels = Vec::new();
    if ranking.of != Ranked::Running {
        let about =
            format!("In {unit}, by the {} on which the jobs ended.", ranking.period.step_name());
        let chart = causes.chart("Waste over time", ranking.period, over_time);
        panels.push(here.panel("days", "Waste over time", &about, chart));
    }
    let list = causes.list(current, |cause| {
        if current == Some(cause) { here.without("cause") } else { here.with("cause", cause) }
    });
    let about = format!("In {unit}. Choose one to rank by it alone.");
    panels.push(here.panel("causes", "Causes", &about, list));
    panels
}

impl RankingPage<'_> {
    fn is_of_running(&self) -> bool {
        self.ranking.of == Ranked::Running
    }

    fn noun(&self) -> &'static str {
        match self.ranking.of {
            Ranked::Users => "user",
            Ranked::Projects => "project",
            Ranked::Running => "running job",
        }
    }

    fn title(&self) -> String {
        let all = count(self.ranking.rows.len() as u64, self.noun());
        format!("{all} by wasted {}", self.ranking.by.unit())
    }

    fn share_of(&self) -> &'static str {
        if self.ranking.by == Measure::Gpus { "GPUs" } else { "Cores" }
    }

    fn headings(&self) -> Vec<Choice> {
        let heading = |measure: Measure| Choice {
            label: measure.unit().into(),
            target: self.here.with("by", measure.id()),
            is_current: measure == self.ranking.by,
        };
        Measure::ALL.map(heading).into()
    }

    /// The address of the whole ranking, if this is only its top.
    fn rest(&self) -> Option<String> {
        let all = self.ranking.rows.len();
        (self.rows.len() < all).then(|| self.here.with("limit", &all.to_string()))
    }
}
