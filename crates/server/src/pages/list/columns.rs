//! The headings that sort the list, and each user's choice of metrics.

use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::response::Redirect;
use jobgauge_model::{Metric, Text};
use jobgauge_store::{Catalogue, Principal, Row, Sort, SortKey};
use serde::Deserialize;

use crate::query::{Terms, spell_sort};
use crate::{App, Failure, Visitor};

const PREFERENCE: &str = "list.metrics";
const MOST_METRICS: usize = 64;

/// A heading that sorts the list by its figure.
pub struct Sorter {
    pub terms: Terms,
    /// `ascending` or `descending`, if the list is in this order now.
    pub order: Option<&'static str>,
}

impl Sorter {
    pub fn new(key: SortKey, metric: &str, now: Sort, terms: &Terms) -> Self {
        use SortKey::*;
        // A first click shows A before Z, the least used first, and otherwise the largest.
        let begins_low = matches!(key, Name | User | Project | Cluster | Partition | State)
            || matches!(key, CpuEfficiency | MemEfficiency | GpuEfficiency | TimeEfficiency);
        let is_ascending = if key == now.key { !now.is_ascending } else { begins_low };
        let order = if now.is_ascending { "ascending" } else { "descending" };
        Self {
            terms: terms.with("sort", &spell_sort(Sort { key, is_ascending }, metric)),
            order: (key == now.key).then_some(order),
        }
    }
}

/// The metrics that this user has chosen, or else the usual ones.
pub fn chosen(
    catalogue: &Catalogue,
    principal: &Principal,
    rows: &[Row],
) -> jobgauge_store::Result<Vec<Metric>> {
    let saved = catalogue.preference(&principal.name, PREFERENCE)?;
    if let Some(ids) = saved.and_then(|ids| serde_json::from_str::<Vec<Text>>(&ids).ok()) {
        return Ok(ids.into_iter().map(with_id).collect());
    }
    // The roll-ups answer at once, but know only the jobs that have ended.
    let uses_gpus = catalogue.has_used_gpus(&principal.sight())?
        || rows.iter().any(|row| row.run.evidence.job.allocated.gpus > Some(0));
    let gpu = uses_gpus.then_some(Metric::GpuBusy);
    Ok([Metric::CpuBusy, Metric::MemUsed].into_iter().chain(gpu).collect())
}

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    metric: Vec<Text>,
    /// Forgets the choice.
    reset: Option<String>,
}

/// The query is that of the list to go back to.
pub async fn choose(
    State(app): State<App>,
    visitor: Visitor,
    RawQuery(query): RawQuery,
    form: Bytes,
) -> Result<Redirect, Failure> {
    let terms = Terms::parse(&query.unwrap_or_default()).map_err(Failure::bad_request)?;
    let choice: Choice = serde_html_form::from_bytes(&form)
        .map_err(|error| Failure::bad_request(format!("the form: {error}")))?;
    if choice.metric.len() > MOST_METRICS {
        return Err(Failure::bad_request(format!("choose {MOST_METRICS} metrics at most")));
    }
    let ids = choice.reset.is_none().then_some(choice.metric);
    let ids = serde_json::to_string(&ids).map_err(Failure::internal)?;
    let user = visitor.principal.name;
    app.blocking(move |monitor| {
        Ok(monitor.store.catalogue.set_preference(&user, PREFERENCE, &ids)?)
    })
    .await?;
    Ok(Redirect::to(&format!("{}/jobs{terms}", app.base)))
}

fn with_id(id: Text) -> Metric {
    let known = Metric::KNOWN.into_iter().find(|known| known.id() == id);
    known.unwrap_or(Metric::Other { name: id, unit: Text::default() })
}

pub struct Offer {
    pub metric: Metric,
    pub is_chosen: bool,
}

/// Those that these rows have figures for, and then the rest of the catalogue.
pub fn offers(chosen: &[Metric], rows: &[Row]) -> [Vec<Offer>; 2] {
    let measured = rows.iter().flat_map(|row| &row.run.sparks).map(|spark| spark.metric.id());
    let mut at_hand: Vec<_> = measured.map(|id| with_id(id.into())).collect();
    at_hand.extend(chosen.iter().cloned().chain([Metric::CpuBusy, Metric::MemUsed]));
    at_hand.sort_by_key(|metric| (efficiency(metric).is_none(), metric.clone()));
    at_hand.dedup();
    let of_clusters = [Metric::CpuAllocated, Metric::CpuTotal, Metric::JobsPending];
    let mut others = Vec::from(Metric::KNOWN);
    others.retain(|metric| !at_hand.contains(metric) && !of_clusters.contains(metric));
    let offer = |metric| Offer { is_chosen: chosen.contains(&metric), metric };
    [at_hand, others].map(|metrics| metrics.into_iter().map(offer).collect())
}

/// The heading and the order of a metric that is shown as a share of what the job was given.
pub fn efficiency(metric: &Metric) -> Option<(&'static str, SortKey)> {
    match metric {
        Metric::CpuBusy => Some(("CPU used", SortKey::CpuEfficiency)),
        Metric::MemUsed => Some(("Memory used", SortKey::MemEfficiency)),
        Metric::GpuBusy => Some(("GPU used", SortKey::GpuEfficiency)),
        _ => None,
    }
}

pub fn heading(metric: &Metric) -> &str {
    efficiency(metric).map_or(metric.title(), |(heading, _)| heading)
}
