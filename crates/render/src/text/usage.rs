//! Service units, energy and balances.

use std::io::{self, Write};

use jobgauge_ledger::quota::{Line, Quotas};
use jobgauge_ledger::{Balance, Statement};

use super::Terminal;
use super::bar::bar;
use super::page::{BOLD, DIM, GREEN, PLAIN, Page, YELLOW};
use super::table::{self, Column};
use crate::wording::usage::{self as words, Table};

/// `source` says whose usage it is and where it is from.
pub fn write(
    out: &mut dyn Write,
    source: &str,
    statement: &Statement,
    terminal: Terminal,
) -> io::Result<()> {
    let page = &mut Page::new(out, terminal);
    let heading = page.dotted(&[&words::title(statement), &statement.period, source]);
    page.paragraph((PLAIN, ""), (BOLD, &heading))?;
    if statement.rows.is_empty() {
        page.blank()?;
        page.line(&[(PLAIN, "No job ran.")])?;
    }
    write_table(page, &words::units_table(statement))?;
    page.paragraph((DIM, ""), (DIM, &words::units_note(statement)))?;
    write_table(page, &words::energy_table(statement))?;
    page.paragraph((DIM, ""), (DIM, &words::energy_gap(statement).unwrap_or_default()))?;
    statement.balances.iter().try_for_each(|balance| write_balance(page, balance))?;
    write_quotas(page, &statement.quotas)
}

fn write_quotas(page: &mut Page, quotas: &Quotas) -> io::Result<()> {
    if quotas.is_empty() {
        return Ok(());
    }
    page.blank()?;
    page.line(&[(BOLD, "Disk quotas today")])?;
    let column = |(title, narrowest)| Column { title, is_number: false, narrowest, importance: 1 };
    let columns =
        [("Of", Some(12)), ("File system", Some(12)), ("Used", None), ("", Some(20))].map(column);
    let row = |line: Line| {
        let cells = [line.holder.to_string(), line.filesystem.into(), line.usage()];
        cells.map(|cell| (PLAIN, cell)).into_iter().chain([(YELLOW, line.remark())]).collect()
    };
    let rows: Vec<Vec<_>> = quotas.lines().map(row).collect();
    if !rows.is_empty() {
        table::write(page, &columns, &rows)?;
    }
    quotas.problems.iter().try_for_each(|why| page.paragraph((DIM, "Not known: "), (DIM, why)))
}

fn write_table(page: &mut Page, table: &Table) -> io::Result<()> {
    if table.rows.is_empty() {
        return Ok(());
    }
    let column = |(position, title): (usize, &&'static str)| Column {
        title,
        is_number: position >= table.keys,
        narrowest: (position < table.keys).then_some(12),
        importance: u8::MAX - position as u8,
    };
    let columns: Vec<_> = table.headings.iter().enumerate().map(column).collect();
    let row = |(position, cells): (usize, &Vec<String>)| {
        let style = if table.is_total(position) { BOLD } else { PLAIN };
        cells.iter().map(|cell| (style, cell.clone())).collect()
    };
    page.blank()?;
    table::write(page, &columns, &Vec::from_iter(table.rows.iter().enumerate().map(row)))
}

fn write_balance(page: &mut Page, balance: &Balance) -> io::Result<()> {
    let note = balance.grant.note.as_deref().unwrap_or_default();
    let name = format!("Grant for {}", words::grant_name(balance));
    page.blank()?;
    page.paragraph(
        (PLAIN, ""),
        (BOLD, &page.dotted(&[&name, &words::grant_period(balance), note])),
    )?;
    let colour = if words::is_at_risk(balance) { YELLOW } else { GREEN };
    let bar = format!("  {}  ", bar(balance.share_used(), page.terminal.unicode));
    let parts = [words::share_used(balance), words::remainder(balance), balance.outlook()];
    page.paragraph((colour, &bar), (PLAIN, &page.dotted(&parts.each_ref().map(String::as_str))))
}
