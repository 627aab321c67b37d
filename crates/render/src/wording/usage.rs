//! Statements and balances, in words and cells.

use jobgauge_ledger::{Balance, By, ClassRate, Covers, Figure, Ownership, Rate, Row, Statement};
use jobgauge_model::{Energy, count, decimal, percent};

use super::joined;
use super::quantities::{energy, hours, three_digits};

/// The first columns say what a row is about, and the others are figures.
pub struct Table {
    pub headings: Vec<&'static str>,
    pub keys: usize,
    pub rows: Vec<Vec<String>>,
    /// How many of the last rows are totals.
    pub totals: usize,
}

/// `Usage by user and month`
pub fn title(statement: &Statement) -> String {
    let by: Vec<_> = statement.by.iter().map(|by| heading(*by).to_lowercase()).collect();
    format!("Usage by {}", by.join(" and "))
}

pub fn units_table(statement: &Statement) -> Table {
    let has_buy_in = statement.total.buy_in_units.is_some();
    let has_gpus = statement.total.figures[Figure::GpuHours] > Some(0.0);
    let cells = |row: &Row| {
        let on = |ownership| row.units_on(ownership).filter(|_| has_buy_in);
        let figures = [
            Some(row.jobs as f64),
            row.figures[Figure::ServiceUnits],
            on(Ownership::Shared),
            on(Ownership::BuyIn),
            row.figures[Figure::CoreHours],
            row.figures[Figure::GpuHours].filter(|_| has_gpus),
            row.figures[Figure::WastedCoreHours],
        ];
        vec![figures.map(|figure| figure.map(amount).unwrap_or_default()).to_vec()]
    };
    #[rustfmt::skip]
    let headings =
        ["Jobs", "Service units", "Shared", "Buy-in", "Core-hours", "GPU-hours", "Wasted core-hours"];
    Table::new(statement, &headings, 0, cells)
}

/// What was measured and what was estimated have rows of their own.
pub fn energy_table(statement: &Statement) -> Table {
    let digits = |figure| if figure < 0.005 { amount(figure) } else { three_digits(figure) };
    let cells = |energy: &Energy| {
        let [cost, co2e] = [cost(energy), energy.co2e_kg.map(digits)];
        let known = [Some(kind(energy).into()), Some(digits(energy.kwh)), cost, co2e];
        known.map(Option::unwrap_or_default).to_vec()
    };
    let rows = |row: &Row| row.measured.iter().chain(&row.estimated).map(cells).collect();
    Table::new(statement, &["Energy", "kWh", "Cost", "kg CO2e"], 1, rows)
}

/// How much the figures on energy leave out, if there are any.
pub fn energy_gap(Statement { total, .. }: &Statement) -> Option<String> {
    total.measured.as_ref().or(total.estimated.as_ref())?;
    let gap = total.figures[Figure::CoreHoursWithoutEnergy].filter(|gap| *gap > 0.0)?;
    Some(format!("The energy of another {} is not known.", hours(gap, "core")))
}

/// What a service unit is, and how many jobs the sums fall short for.
pub fn units_note(statement: &Statement) -> String {
    match statement.total.undercharged_jobs {
        0 => rates(statement),
        jobs => format!(
            "{} could not be fully charged: the records lack cores, GPUs, memory or run time. {}",
            count(jobs, "job"),
            rates(statement)
        ),
    }
}

fn rates(statement: &Statement) -> String {
    if statement.rates.iter().all(|class| class.rate == Rate::default()) {
        let [units, cores] = [Figure::ServiceUnits, Figure::CoreHours]
            .map(|figure| statement.total.figures[figure].unwrap_or(0.0));
        return match (units - cores).abs() <= cores * 1e-6 {
            true => "A service unit is one allocated core-hour; GPUs and memory add nothing.",
            false => {
                "Today a service unit is one allocated core-hour, but other rates were charged."
            }
        }
        .into();
    }
    let words = |ClassRate { class, ownership, rate }: &ClassRate| {
        let each = [(rate.core, "core"), (rate.gpu, "GPU"), (rate.gib, "GiB")];
        let each = joined(each.map(|(units, of)| (units > 0.0).then(|| format!("{units} a {of}"))));
        let each = if each.is_empty() { "nothing" } else { &each };
        let is_named = *ownership == Ownership::Shared || class.contains("buy-in");
        match statement.rates.len() {
            1 => each.into(),
            _ => format!("{each} on {class} nodes{}", if is_named { "" } else { " (buy-in)" }),
        }
    };
    let classes: Vec<_> = statement.rates.iter().map(words).collect();
    format!("Service units an hour, today: {}.", classes.join("; "))
}

/// `chem`, or `chem, buy-in nodes of alpha`
pub fn grant_name(Balance { grant, .. }: &Balance) -> String {
    let nodes = match grant.covers {
        Covers::Shared => "",
        Covers::BuyIn => ", buy-in nodes",
        Covers::All => ", all nodes",
    };
    let cluster = grant.cluster.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
    format!("{}{nodes}{cluster}", grant.project)
}

pub fn grant_period(Balance { grant, .. }: &Balance) -> String {
    format!("{} to {}", grant.from, grant.to)
}

/// `1,200 of 5,000 service units left`
pub fn remainder(balance: &Balance) -> String {
    let (left, granted) = (amount(balance.left().abs()), amount(balance.grant.service_units));
    match balance.left() {
        ..0.0 => format!("{granted} service units, overdrawn by {left}"),
        _ => format!("{left} of {granted} service units left"),
    }
}

/// It has reached an alert, or will not last.
pub fn is_at_risk(balance: &Balance) -> bool {
    balance.pace.is_some() && (balance.alert.is_some() || balance.runs_out.is_some())
}

pub fn share_used(balance: &Balance) -> String {
    format!("{} used", percent(balance.share_used()))
}

/// `1.2 kWh measured, 0.31 EUR, 0.48 kg CO2e`
pub fn priced_energy(figures: &Energy) -> String {
    joined([
        Some(format!("{} {}", energy(figures.kwh * Energy::JOULES_A_KWH), kind(figures))),
        cost(figures)
            .map(|cost| if figures.currency.is_some() { cost } else { format!("cost {cost}") }),
        figures.co2e_kg.map(|kg| match kg {
            ..1.0 => format!("{} g CO2e", decimal(kg * 1000.0)),
            _ => format!("{} kg CO2e", decimal(kg)),
        }),
    ])
}

pub fn kind(energy: &Energy) -> &'static str {
    if energy.is_estimated { "estimated" } else { "measured" }
}

/// A little is not shown as nothing.
pub fn amount(amount: f64) -> String {
    if amount > 0.0 && amount < 0.005 { "<0.01".into() } else { decimal(amount).to_string() }
}

fn cost(energy: &Energy) -> Option<String> {
    let cost = match energy.cost? {
        cost @ 0.005..100.0 => format!("{cost:.2}"),
        cost => amount(cost),
    };
    Some(energy.currency.iter().fold(cost, |cost, currency| format!("{cost} {currency}")))
}

fn heading(by: By) -> &'static str {
    match by {
        By::User => "User",
        By::Project => "Project",
        By::Cluster => "Cluster",
        By::Partition => "Partition",
        By::Class => "Node class",
        By::Ownership => "Ownership",
        By::Day => "Day",
        By::Week => "Week",
        By::Month => "Month",
        By::Quarter => "Quarter",
        By::Year => "Year",
    }
}

impl Table {
    /// `words` of the headings are not figures. Columns that nothing fills are left out.
    fn new(
        statement: &Statement,
        headings: &[&'static str],
        words: usize,
        cells: impl Fn(&Row) -> Vec<Vec<String>>,
    ) -> Self {
        let Statement { by, rows, total, .. } = statement;
        let named = |keys: Vec<String>, row| {
            cells(row).into_iter().map(move |cells| [keys.clone(), cells].concat())
        };
        let keys = |row: &Row| {
            row.keys.iter().map(|key| key.as_deref().unwrap_or("(none)").into()).collect()
        };
        let mut body: Vec<_> = rows.iter().flat_map(|row| named(keys(row), row)).collect();
        let own = body.len();
        if rows.len() > 1 {
            let label = (0..by.len()).map(|column| if column == 0 { "Total" } else { "" }.into());
            body.extend(named(label.collect(), total));
        }
        let headings: Vec<_> =
            by.iter().map(|by| heading(*by)).chain(headings.iter().copied()).collect();
        let is_filled = |column: &usize| body.iter().any(|row| !row[*column].is_empty());
        let columns: Vec<_> = (0..headings.len()).filter(is_filled).collect();
        Self {
            headings: columns.iter().map(|column| headings[*column]).collect(),
            keys: by.len() + words,
            rows: body
                .iter()
                .map(|row| columns.iter().map(|at| row[*at].clone()).collect())
                .collect(),
            totals: body.len() - own,
        }
    }

    pub fn is_total(&self, row: usize) -> bool {
        row + self.totals >= self.rows.len()
    }
}
