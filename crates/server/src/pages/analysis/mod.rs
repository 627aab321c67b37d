//! Any filtered set of jobs as histograms, a scatter plot and a roofline heat map.

mod figure;
mod plots;

use askama::Template;
use axum::Router;
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use jobgauge_model::{count, decimal};
use jobgauge_monitor::Monitor;
use jobgauge_render::wording::quantity;
use jobgauge_store::{Principal, RunFigures, Sample};

use super::board::{Choice, Here, Panel, no_such_table};
use super::clock::Clock;
use super::figures::matching_jobs;
use super::list::filters::{self, Chip, FilterForm};
use super::{Section, Shell};
use crate::download::csv_file;
use crate::query::{ListQuery, Terms, none_of};
use crate::{App, Failure, Visitor};
use figure::Figure;
use plots::Scatter;

/// Where more match, the page is drawn from the newest.
const MOST_RUNS: usize = 5000;
const OWN_PARAMETERS: [&str; 3] = ["x", "y", "csv"];

pub fn routes() -> Router<App> {
    Router::new().route("/analysis", get(show))
}

#[derive(Template)]
#[template(path = "analysis.html")]
struct AnalysisPage<'a> {
    shell: &'a Shell,
    here: &'a Here,
    /// Those of the terms that the list takes.
    filters: Terms,
    form: FilterForm,
    chips: Vec<Chip>,
    /// Why the filters could not be read.
    mistake: Option<String>,
    sample: &'a Sample,
    /// Each side's parameter, label and options.
    sides: Vec<(&'static str, &'static str, Vec<Choice>)>,
    scatter: Panel,
    roofline: Panel,
    histograms: Vec<Panel>,
}

async fn show(
    State(app): State<App>,
    visitor: Visitor,
    RawQuery(query): RawQuery,
) -> Result<Response, Failure> {
    let terms = Terms::of_list_and(&query.unwrap_or_default(), &OWN_PARAMETERS);
    let here = Here {
        path: format!("{}/analysis", app.base),
        terms: terms.map_err(Failure::bad_request)?,
    };
    let draw = move |monitor: &Monitor, principal: &Principal, shell| {
        page(monitor, principal, &shell, &here)
    };
    Shell::around(&app, visitor, Section::Analysis, "Analysis", draw).await
}

fn page(
    monitor: &Monitor,
    principal: &Principal,
    shell: &Shell,
    here: &Here,
) -> Result<Response, Failure> {
    let (catalogue, sight, clock) =
        (&monitor.store.catalogue, principal.sight(), Clock::of(monitor));
    let filters = here.terms.keeping(|name, _| !OWN_PARAMETERS.contains(&name));
    let query = ListQuery::read(filters.clone(), clock.now, &clock.zone, &shell.rules);
    let (sample, mistake) = match query {
        Ok(query) => (catalogue.sample(&sight, &query.listing.criteria, MOST_RUNS)?, None),
        Err(mistake) if here.terms.get("csv").is_some() => {
            return Err(Failure::bad_request(mistake));
        }
        Err(mistake) => (Sample::default(), Some(mistake)),
    };
    let (runs, figures) = (&sample.runs[..], Figure::all());
    let x = side(&figures, runs, &here.terms, "x", ["core_hours", "elapsed_s"])?;
    let y = side(&figures, runs, &here.terms, "y", ["efficiency_cpu", "cpus"])?;
    let scatter = Scatter::new(runs, [x, y]);
    let roofline = plots::roofline(runs, &monitor.config.policy);
    if let Some(name) = here.terms.get("csv") {
        let table = match (name, figures.iter().find(|figure| figure.id == name)) {
            ("scatter", _) => scatter.table(),
            ("roofline", _) => plots::roofline_table(roofline),
            (_, Some(figure)) => plots::histogram_table(plots::histogram(runs, figure)),
            _ => {
                return Err(no_such_table(
                    name,
                    ["scatter", "roofline"].into_iter().chain(ids(&figures)),
                ));
            }
        };
        return Ok(csv_file(&format!("analysis-{name}"), table.into_text()));
    }

    let is_chosen = |figure: &Figure| figure.id == x.id || figure.id == y.id;
    let known: Vec<_> = figures.iter().filter(|it| is_chosen(it) || is_known(it, runs)).collect();
    let options = |chosen: &Figure| -> Vec<Choice> {
        let option = |it: &&Figure| Choice {
            label: it.title.clone(),
            target: it.id.clone(),
            is_current: it.id == chosen.id,
        };
        known.iter().map(option).collect()
    };
    let drawn = known.iter().filter(|figure| figure.is_of_record() || is_chosen(figure));
    let (partitions, tags) = catalogue.suggestions(&sight)?;
    let clusters = shell.clusters.iter().map(|cluster| cluster.name.clone()).collect();
    let (terms, action) = (here.terms.clone(), here.path.clone());
    let status = if mistake.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let page = AnalysisPage {
        form: FilterForm { terms, action, clusters, partitions, tags, rules: shell.rules.clone() },
        chips: filters::chips(&here.terms, &shell.rules),
        sides: vec![("x", "Across", options(x)), ("y", "Up", options(y))],
        scatter: scatter_panel(&scatter, shell, here),
        roofline: roofline_panel(roofline.map(|chart| chart.to_string()), runs, here),
        histograms: drawn.filter_map(|figure| histogram_panel(figure, runs, here)).collect(),
        sample: &sample,
        shell,
        here,
        filters,
        mistake,
    };
    Ok((status, Html(page.render()?)).into_response())
}

/// The figure that a parameter names, or else the first of the usual ones that any job has.
fn side<'a>(
    figures: &'a [Figure],
    runs: &[RunFigures],
    terms: &Terms,
    name: &str,
    [usual, fallback]: [&str; 2],
) -> Result<&'a Figure, Failure> {
    let find = |id: &str| figures.iter().find(|figure| figure.id == id);
    let has_usual = find(usual).is_some_and(|figure| is_known(figure, runs));
    let id = terms.get(name).unwrap_or(if has_usual { usual } else { fallback });
    find(id).ok_or_else(|| {
        Failure::bad_request(format!("parameter {name}: {}", none_of(id, "figure", ids(figures))))
    })
}

fn ids(figures: &[Figure]) -> impl Iterator<Item = &str> {
    figures.iter().map(|figure| figure.id.as_str())
}

fn is_known(figure: &Figure, runs: &[RunFigures]) -> bool {
    runs.iter().any(|run| figure.of(run).is_some())
}

fn scatter_panel(scatter: &Scatter, shell: &Shell, here: &Here) -> Panel {
    let title = "One figure against another";
    if scatter.points.is_empty() {
        return here.panel("scatter", title, "None of these jobs has both figures.", "");
    }
    let jobs = count(scatter.points.len() as u64, "job");
    let about = format!("{jobs} with both. A dot leads to its job, and may cover others.");
    here.panel("scatter", title, &about, scatter.chart(&shell.links))
}

fn roofline_panel(chart: Option<String>, runs: &[RunFigures], here: &Here) -> Panel {
    let about = match runs.iter().filter(|run| run.roofline.is_some()).count() {
        0 => {
            "It takes each job's own FLOP/s and memory bandwidth, and none of these jobs has both."
                .into()
        }
        jobs => format!(
            "{} with hardware counters, each by the means of one node.",
            count(jobs as u64, "job")
        ),
    };
    here.panel("roofline", "Roofline", &about, chart.unwrap_or_default())
}

fn histogram_panel(figure: &Figure, runs: &[RunFigures], here: &Here) -> Option<Panel> {
    let mut values: Vec<_> = runs.iter().filter_map(|run| figure.of(run)).collect();
    values.sort_unstable_by(f64::total_cmp);
    let median = (values.get(values.len() / 2)? + values.get((values.len() - 1) / 2)?) / 2.0;
    let about = format!(
        "{}, with a median of {}.",
        count(values.len() as u64, "job"),
        quantity(median, figure.unit)
    );
    let chart = plots::histogram(runs, figure)?.chart(&figure.title, figure.tone());
    Some(here.panel(&figure.id, &figure.title, &about, chart))
}

impl AnalysisPage<'_> {
    fn total(&self) -> String {
        matching_jobs(self.sample.total, self.sample.is_total_exact)
    }

    /// How many jobs are drawn, if that is not all.
    fn sampled(&self) -> Option<String> {
        let drawn = self.sample.runs.len();
        ((drawn as u64) < self.sample.total).then(|| decimal(drawn as f64).to_string())
    }

    fn has_simulated(&self) -> bool {
        self.sample.runs.iter().any(|run| self.shell.is_simulated(&run.cluster))
    }
}
