//! Service units, energy and balances, as a page and as parts of the server's.

use std::io;

use askama::Template;
use jobgauge_ledger::{Balance, Standing, Statement};
use jobgauge_model::Skipped;

use super::{Body, Capped, MOST_SKIPPED, Page};
use crate::chart::BurnDown;
use crate::wording::usage::{self as words, Table};

/// `source` says whose usage it is and where it is from.
pub fn write(
    out: &mut dyn io::Write,
    source: &str,
    statement: &Statement,
    skipped: &[Skipped],
) -> io::Result<()> {
    let body = Body::Usage(UsageView::new(statement), format!("{} · {source}", statement.period));
    let skipped = Capped::new(skipped.iter(), MOST_SKIPPED);
    Page { title: words::title(statement), body, skipped }.write_into(out)
}

/// The balances, then the tables.
#[derive(Template)]
#[template(path = "usage/statement.html")]
pub struct UsageView<'a> {
    statement: &'a Statement,
    /// The same usage, told apart in another way.
    also: Option<&'a Statement>,
}

impl<'a> UsageView<'a> {
    pub fn new(statement: &'a Statement) -> Self {
        Self { statement, also: None }
    }

    pub fn with(self, also: &'a Statement) -> Self {
        Self { also: Some(also), ..self }
    }

    fn tables(&self) -> Vec<(Table, Option<String>)> {
        let also = self.also.filter(|also| also.rows.len() > 1);
        let mut tables = vec![(words::units_table(self.statement), None)];
        tables.extend(also.map(|also| (words::units_table(also), None)));
        if let Some((_, note)) = tables.last_mut() {
            *note = Some(words::units_note(self.statement));
        }
        tables.push((words::energy_table(self.statement), words::energy_gap(self.statement)));
        tables.retain(|(table, _)| !table.rows.is_empty());
        tables
    }
}

fn tone(balance: &Balance) -> &'static str {
    match balance.standing {
        Standing::Current if balance.is_used_up() => "error",
        Standing::Current if words::is_at_risk(balance) => "warning",
        Standing::Current => "good",
        _ => "plain",
    }
}
