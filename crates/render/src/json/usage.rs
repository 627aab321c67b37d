//! Service units, energy and balances.

use std::collections::BTreeMap;
use std::io::{self, Write};

use jobgauge_ledger::{self as ledger, Figure, Ownership, Standing, Statement};
use jobgauge_model as model;
use serde::Serialize;

use super::summary::Skipped;
use super::{Number, SCHEMA, Time, write_document};
use crate::wording::usage::kind;

pub fn write(out: &mut dyn Write, usage: &Usage) -> io::Result<()> {
    write_document(out, usage)
}

/// What `usage --format json` prints. Unknown values are null.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Usage<'a> {
    schema: u32,
    by: Vec<&'static str>,
    /// Null where the period has no beginning.
    since: Option<Time>,
    /// The first moment after the period.
    until: Option<Time>,
    rows: Vec<UsageRow<'a>>,
    total: UsageRow<'a>,
    /// Today's.
    rates: Vec<Rate<'a>>,
    /// Of the grants whose days overlap the period.
    balances: Vec<Balance<'a>>,
    /// Today's disk quotas, each with `user` or `project`, `filesystem`, `bytes`, `files` and `standing`.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<Object>))]
    quotas: serde_json::Value,
    /// Why some quotas may be missing.
    quota_problems: Vec<String>,
    skipped: Vec<Skipped<'a>>,
}

impl<'a> Usage<'a> {
    pub fn new(statement: &'a Statement, skipped: &'a [model::Skipped]) -> Self {
        let by: Vec<_> = statement.by.iter().map(|by| by.id()).collect();
        let rate = |ledger::ClassRate { class, ownership, rate }: &'a ledger::ClassRate| Rate {
            class,
            ownership: ownership.id(),
            core: Number(rate.core),
            gpu: Number(rate.gpu),
            gib: Number(rate.gib),
        };
        Self {
            schema: SCHEMA,
            since: statement.since.map(Time),
            until: statement.until.map(Time),
            rows: statement.rows.iter().map(|row| UsageRow::new(&by, row)).collect(),
            total: UsageRow::new(&by, &statement.total),
            rates: statement.rates.iter().map(rate).collect(),
            balances: statement.balances.iter().map(Balance::from).collect(),
            quotas: statement.quotas.json(),
            quota_problems: statement.quotas.problems.clone(),
            skipped: skipped.iter().map(Skipped::from).collect(),
            by,
        }
    }
}

/// Grants, and what is left of them.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Balances<'a> {
    schema: u32,
    balances: Vec<Balance<'a>>,
}

impl<'a> Balances<'a> {
    pub fn new(balances: &'a [ledger::Balance]) -> Self {
        Self { schema: SCHEMA, balances: balances.iter().map(Balance::from).collect() }
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct UsageRow<'a> {
    /// The values of `keys` in the order of `by`, joined by `/`. Null if none is known.
    key: Option<String>,
    keys: BTreeMap<&'static str, Option<&'a str>>,
    /// Those that ran in its time, for however short a part of it.
    jobs: u64,
    core_hours: Option<Number>,
    gpu_hours: Option<Number>,
    service_units: Option<Number>,
    wasted_core_hours: Option<Number>,
    shared_service_units: Option<Number>,
    buy_in_service_units: Option<Number>,
    measured_energy: Option<Energy<'a>>,
    /// Of other jobs than the measured.
    estimated_energy: Option<Energy<'a>>,
    core_hours_without_energy: Option<Number>,
    /// Those whose record lacks something that has a price.
    jobs_not_fully_charged: u64,
}

impl<'a> UsageRow<'a> {
    fn new(by: &[&'static str], row: &'a ledger::Row) -> Self {
        let figure = |figure| row.figures[figure].map(Number);
        Self {
            key: row.key(),
            keys: by.iter().copied().zip(row.keys.iter().map(Option::as_deref)).collect(),
            jobs: row.jobs,
            core_hours: figure(Figure::CoreHours),
            gpu_hours: figure(Figure::GpuHours),
            service_units: figure(Figure::ServiceUnits),
            wasted_core_hours: figure(Figure::WastedCoreHours),
            shared_service_units: row.units_on(Ownership::Shared).map(Number),
            buy_in_service_units: row.units_on(Ownership::BuyIn).map(Number),
            measured_energy: row.measured.as_ref().map(Energy::from),
            estimated_energy: row.estimated.as_ref().map(Energy::from),
            core_hours_without_energy: figure(Figure::CoreHoursWithoutEnergy),
            jobs_not_fully_charged: row.undercharged_jobs,
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub(super) struct Energy<'a> {
    /// `measured` or `estimated`.
    kind: &'static str,
    /// At the nodes. `cost` and `co2e_kg` also cover the building's overhead.
    kwh: Number,
    cost: Option<Number>,
    currency: Option<&'a str>,
    co2e_kg: Option<Number>,
}

impl<'a> From<&'a model::Energy> for Energy<'a> {
    fn from(energy: &'a model::Energy) -> Self {
        Self {
            kind: kind(energy),
            kwh: Number(energy.kwh),
            cost: energy.cost.map(Number),
            currency: energy.currency.as_deref(),
            co2e_kg: energy.co2e_kg.map(Number),
        }
    }
}

/// Service units for an hour of one allocated core, GPU and GiB on a node class.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct Rate<'a> {
    class: &'a str,
    /// `shared` or `buy-in`.
    ownership: &'static str,
    core: Number,
    gpu: Number,
    gib: Number,
}

/// One grant with its top-ups, in service units. Days are the site's, written 2026-03-01.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
struct Balance<'a> {
    project: &'a str,
    /// Null for all of them.
    cluster: Option<&'a str>,
    /// The nodes whose use is drawn from it: `shared`, `buy-in` or `all`.
    covers: &'static str,
    from: String,
    /// Its last day.
    to: String,
    note: Option<&'a str>,
    /// `upcoming`, `current` or `ended`.
    standing: &'static str,
    granted: Number,
    used: Number,
    /// Negative if it is overdrawn.
    left: Number,
    /// Over the last 30 days.
    used_per_day: Option<Number>,
    /// The day on which it was used up or, at that pace, will be. Null if it lasts.
    runs_out: Option<String>,
    /// The highest of the site's alerts that it has reached, while it is current.
    alert: Option<Number>,
}

impl<'a> From<&'a ledger::Balance> for Balance<'a> {
    fn from(balance @ ledger::Balance { grant, .. }: &'a ledger::Balance) -> Self {
        Self {
            project: &grant.project,
            cluster: grant.cluster.as_deref(),
            covers: grant.covers.id(),
            from: grant.from.to_string(),
            to: grant.to.to_string(),
            note: grant.note.as_deref(),
            standing: match balance.standing {
                Standing::Upcoming => "upcoming",
                Standing::Current => "current",
                Standing::Ended => "ended",
            },
            granted: Number(grant.service_units),
            used: Number(balance.used),
            left: Number(balance.left()),
            used_per_day: balance.pace.map(Number),
            runs_out: balance.runs_out.map(|day| day.to_string()),
            alert: balance.alert.map(Number),
        }
    }
}
