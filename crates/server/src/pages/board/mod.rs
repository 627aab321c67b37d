//! What the ranking, the analysis and the pages of users and projects are put together from.

pub mod causes;

use askama::Template;
use jobgauge_render::chart::Column;
use jobgauge_store::{Catalogue, Sight, Slice};

use super::Shell;
use crate::Failure;
use crate::period::{Period, calendar};
use crate::query::{Terms, none_of};

const PRESETS: [(&str, &str); 6] = [
    ("Today", "1"),
    ("7 days", "7"),
    ("30 days", "30"),
    ("90 days", "90"),
    ("Year", "365"),
    ("All", "all"),
];

/// The address of the page that is being drawn.
#[derive(Clone)]
pub struct Here {
    pub path: String,
    pub terms: Terms,
}

/// One of a few links or options.
pub struct Choice {
    pub label: String,
    /// Its address or its value.
    pub target: String,
    pub is_current: bool,
}

/// A headline figure.
pub struct Tile {
    pub label: String,
    pub figure: String,
    pub detail: String,
    pub link: Option<String>,
    pub is_current: bool,
}

/// A card with a chart or a list, and the same as a file.
#[derive(Template)]
#[template(path = "board/panel.html")]
pub struct Panel {
    pub title: String,
    pub about: String,
    pub csv: String,
    /// Markup.
    pub body: String,
}

/// Chooses the period, and whatever has a menu.
#[derive(Template)]
#[template(path = "board/controls.html")]
pub struct Controls {
    action: String,
    carried: Vec<(&'static str, String)>,
    /// With the dates, empty where the period does not matter.
    presets: Vec<Choice>,
    dates: Vec<(&'static str, &'static str, String)>,
    menus: Vec<Menu>,
}

pub struct Menu {
    pub name: &'static str,
    pub label: &'static str,
    /// Begins with the one whose value is empty.
    pub options: Vec<Choice>,
}

impl Here {
    pub fn with(&self, name: &'static str, value: &str) -> String {
        format!("{}{}", self.path, self.terms.with(name, value))
    }

    pub fn without(&self, name: &str) -> String {
        format!("{}{}", self.path, self.terms.keeping(|other, _| other != name))
    }

    pub fn panel(&self, table: &str, title: &str, about: &str, body: impl ToString) -> Panel {
        let csv = self.with("csv", table);
        Panel { title: title.into(), about: about.into(), csv, body: body.to_string() }
    }
}

impl Tile {
    pub fn new(label: &str, figure: String, detail: String) -> Self {
        Self { label: label.into(), figure, detail, link: None, is_current: false }
    }
}

impl Controls {
    pub fn new(here: &Here, shell: &Shell, period: Option<Period>, mut menus: Vec<Menu>) -> Self {
        let clusters = shell.clusters.iter().map(|it| (it.name.as_str(), it.name.as_str()));
        if shell.clusters.len() > 1 {
            menus.push(Menu::new(&here.terms, "cluster", "Cluster", "All clusters", clusters));
        }
        let terms = here.terms.keeping(|name, _| !matches!(name, "days" | "from" | "to"));
        let (mut presets, mut dates) = (Vec::new(), Vec::new());
        if let Some(period) = period {
            let days = period.ends_today().then(|| period.days().to_string());
            let current = here.terms.get("days").filter(|days| *days == "all").or(days.as_deref());
            presets.extend(PRESETS.map(|(label, days)| Choice {
                label: label.into(),
                target: format!("{}{}", here.path, terms.with("days", days)),
                is_current: current == Some(days),
            }));
            let [from, to] = period.dates();
            dates.extend([("from", "First day", from), ("to", "Last day", to)]);
        }
        let mut carried = terms.spelled();
        carried.retain(|term| menus.iter().all(|menu| menu.name != term.0));
        Self { action: here.path.clone(), carried, presets, dates, menus }
    }
}

impl Menu {
    /// Each of the `options` is a value with its label.
    pub fn new<'a>(
        terms: &Terms,
        name: &'static str,
        label: &'static str,
        unset: &'a str,
        options: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let option = |(value, label): (&str, &str)| Choice {
            label: label.into(),
            target: value.into(),
            is_current: terms.get(name).unwrap_or_default() == value,
        };
        Self {
            name,
            label,
            options: [("", unset)].into_iter().chain(options).map(option).collect(),
        }
    }
}

/// A column for one step of a period. `figures` is for its tooltip.
pub fn column(whole: Period, step: Period, figures: &str, values: Vec<f64>) -> Column {
    let format = if whole.days() > 366 { "%b %Y" } else { "%-d %b" };
    let label = calendar(step.first).strftime(format).to_string();
    Column { label, hint: format!("{}\n{figures}", step.in_words()), values }
}

/// If so, the page must say so.
pub fn has_simulated(
    catalogue: &Catalogue,
    shell: &Shell,
    sight: &Sight,
    slice: &Slice,
) -> Result<bool, Failure> {
    for cluster in shell.clusters.iter().filter(|cluster| cluster.is_simulated) {
        let there = Slice { cluster: Some(cluster.name.clone()), ..slice.clone() };
        let is_chosen = slice.cluster.is_none() || slice.cluster == there.cluster;
        if is_chosen && catalogue.has_seen(sight, &there)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn no_such_table<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Failure {
    Failure::bad_request(format!("parameter csv: {}", none_of(name, "table of this page", known)))
}
