//! Many runs: a table, the totals, the groups, and the changes that would save most.

use std::io::{self, Write};

use jobgauge_model::{
    Group, GroupKind, Overview, Report, Safety, Saving, Seconds, Severity, Totals, count, decimal,
    percent,
};

use super::Terminal;
use super::page::{BOLD, DIM, PLAIN, Page, RED, YELLOW, colour_of};
use super::table::{self, Cell, Column, cell};
use crate::wording;

const MOST_ROWS: usize = 100;
const MOST_GROUPS: usize = 8;
/// A group with more runs than this takes one row of the table.
const MOST_ROWS_A_GROUP: usize = 10;

const COLUMNS: [Column; 9] = [
    Column { title: "JOB", is_number: false, narrowest: None, importance: 9 },
    Column { title: "USER", is_number: false, narrowest: Some(8), importance: 2 },
    Column { title: "NAME", is_number: false, narrowest: Some(10), importance: 4 },
    Column { title: "STATE", is_number: false, narrowest: Some(9), importance: 7 },
    Column { title: "TIME", is_number: true, narrowest: None, importance: 3 },
    Column { title: "CORES", is_number: true, narrowest: None, importance: 1 },
    Column { title: "CPU", is_number: true, narrowest: None, importance: 6 },
    Column { title: "MEM", is_number: true, narrowest: None, importance: 5 },
    Column { title: "FINDINGS", is_number: false, narrowest: Some(18), importance: 8 },
];

/// `report` gives the run at a position, and is called only for those that are shown.
pub fn write<'a>(
    out: &mut dyn Write,
    report: impl Fn(usize) -> Report<'a>,
    overview: &Overview,
    terminal: Terminal,
) -> io::Result<()> {
    let page = &mut Page::new(out, terminal);
    write_table(page, &report, overview)?;
    let is_notable = |group: &&Group| {
        // A few jobs with one name are hardly a pattern.
        let is_pattern = group.kind != GroupKind::Recurring || group.members.len() >= 5;
        is_pattern && (group.elapsed.is_some() || !group.failures.is_empty())
    };
    let mut groups: Vec<_> = overview.groups.iter().filter(is_notable).collect();
    let idle = |group: &Group| group.totals.waste.core_hours.unwrap_or(0.0);
    groups.sort_by(|a, b| idle(b).total_cmp(&idle(a)));
    if groups.iter().all(|group| group.totals.jobs < overview.totals.jobs) {
        page.blank()?;
        write_totals(page, &count(overview.totals.jobs, "job").to_string(), &overview.totals)?;
    }
    for group in groups.iter().take(MOST_GROUPS) {
        page.blank()?;
        write_group(page, group, &report(group.members[0]))?;
    }
    if let more @ 1.. = groups.len().saturating_sub(MOST_GROUPS) {
        page.blank()?;
        page.line(&[(DIM, &format!("--format json has {}.", count(more as u64, "more group")))])?;
    }

    if !overview.savings.is_empty() {
        page.blank()?;
        page.line(&[(BOLD, "Changes that would save most")])?;
    }
    for (number, saving) in (1..).zip(&overview.savings) {
        write_saving(page, number, saving, overview, &report(saving.example))?;
    }
    page.blank()?;
    page.line(&[(DIM, "Add a job's id for its verdict in full.")])
}

fn write_table<'a>(
    page: &mut Page,
    report: impl Fn(usize) -> Report<'a>,
    overview: &Overview,
) -> io::Result<()> {
    let mut folded_into = vec![None; overview.totals.jobs as usize];
    for group in overview.groups.iter().filter(|group| group.members.len() > MOST_ROWS_A_GROUP) {
        group.members.iter().for_each(|member| folded_into[*member] = Some(group));
    }
    let has_row =
        |position: &usize| folded_into[*position].is_none_or(|g| g.members[0] == *position);
    let positions: Vec<_> = (0..folded_into.len()).filter(has_row).collect();
    let (hidden, shown) = positions.split_at(positions.len().saturating_sub(MOST_ROWS));
    let row = |position: &usize| match folded_into[*position] {
        Some(group) => group_row(group, &report(*position)),
        None => job_row(&report(*position)),
    };
    let mut rows: Vec<_> = shown.iter().map(row).collect();
    if rows.iter().all(|row| row[1] == rows[0][1]) {
        rows.iter_mut().for_each(|row| row[1].1.clear());
    }
    table::write(page, &COLUMNS, &rows)?;
    if hidden.is_empty() {
        return Ok(());
    }
    let rows = count(hidden.len() as u64, "earlier row");
    page.paragraph((PLAIN, ""), (DIM, &format!("{rows} left out: filter, or use --format csv.")))
}

fn job_row(Report { evidence, verdict }: &Report) -> Vec<Cell> {
    let job = &evidence.job;
    let rules: Vec<_> = verdict.findings.iter().map(|finding| finding.rule).collect();
    let gravest = verdict.findings.first().map_or(Severity::Note, |finding| finding.severity);
    vec![
        cell(Some(&job.id)),
        cell(job.user.as_ref()),
        cell(job.name.as_ref()),
        (if job.state.is_failure() { RED } else { PLAIN }, job.state.id().into()),
        cell(job.elapsed.filter(|_| job.has_run())),
        cell(job.allocated.cpus),
        cell(verdict.efficiency.cpu.map(percent)),
        cell(verdict.efficiency.mem.map(percent)),
        (colour_of(gravest), rules.join(", ")),
    ]
}

/// Its median time, and its efficiency as a whole.
fn group_row(group: &Group, first: &Report) -> Vec<Cell> {
    let (job, totals) = (&first.evidence.job, &group.totals);
    let (id, name) = match group.kind {
        GroupKind::Array => (group.label.to_string(), job.name.as_ref()),
        _ => (format!("{}...", job.id), Some(&group.label)),
    };
    let mut rules: Vec<_> = totals.findings.iter().collect();
    rules.sort_by_key(|(_, jobs)| std::cmp::Reverse(**jobs));
    let rules: Vec<_> = rules.into_iter().map(|(rule, _)| *rule).collect();
    vec![
        (BOLD, id),
        cell(job.user.as_ref()),
        cell(name),
        (BOLD, count(totals.jobs, "run").to_string()),
        cell(group.elapsed.map(|times| Seconds(times.p50))),
        cell(job.allocated.cpus),
        cell(totals.cpu_efficiency.map(percent)),
        cell(totals.mem_efficiency.map(percent)),
        (if group.failures.is_empty() { YELLOW } else { RED }, rules.join(", ")),
    ]
}

fn write_totals(page: &mut Page, title: &str, totals: &Totals) -> io::Result<()> {
    page.paragraph((PLAIN, ""), (BOLD, &page.dotted(&[title, &wording::states(totals)])))?;

    let shares =
        [(totals.cpu_efficiency, "of the cores"), (totals.mem_efficiency, "of the memory")];
    let used: Vec<_> = shares
        .iter()
        .filter_map(|(share, of)| Some(format!("{} {of}", percent((*share)?))))
        .collect();
    page.paragraph((DIM, "  held      "), (PLAIN, &wording::waste(&totals.held())))?;
    page.paragraph((DIM, "  used      "), (PLAIN, &used.join(", ")))?;
    page.paragraph((DIM, "  wasted    "), (PLAIN, &wording::waste(&totals.waste)))
}

fn write_group(page: &mut Page, group: &Group, first: &Report) -> io::Result<()> {
    let user = first.evidence.job.user.as_deref().unwrap_or_default();
    write_totals(page, &page.dotted(&[&wording::group_title(group), user]), &group.totals)?;
    let columns =
        |cells: &[String]| cells.iter().map(|cell| format!("{cell:<10}")).collect::<String>();
    let rows = wording::percentile_rows(group);
    if !rows.is_empty() {
        let names = columns(&wording::PERCENTILE_NAMES.map(String::from));
        page.line(&[(DIM, "            "), (DIM, &names)])?;
    }
    for (label, cells) in rows {
        page.line(&[(DIM, &format!("  {label:<10}")), (PLAIN, &columns(&cells))])?;
    }
    for failure in &group.failures {
        let (runs, ids) = (count(failure.ids.len() as u64, "run"), wording::some_ids(&failure.ids));
        page.paragraph((DIM, "  died      "), (RED, &format!("{}, {runs}: {ids}", failure.rule)))?;
    }
    let outliers: Vec<_> = (group.outliers.iter().take(3))
        .map(|o| format!("{} ({} times the median {})", o.id, decimal(o.times_median), o.measure))
        .collect();
    page.paragraph((DIM, "  outliers  "), (PLAIN, &outliers.join(", ")))?;
    let in_words =
        if group.edits.is_empty() { wording::resources(&group.request) } else { String::new() };
    page.fix("  request   ", &group.edits, &in_words)?;
    page.paragraph((DIM, "  rerun     "), (PLAIN, &group.rerun.join("; ")))?;
    let has_fix = !group.edits.is_empty() && group.safety == Safety::Safe;
    let id = if group.kind == GroupKind::Array { &group.label } else { &first.evidence.job.id };
    let command = if has_fix { format!("jobgauge fix {id}") } else { String::new() };
    page.paragraph((DIM, "  next      "), (PLAIN, &command))
}

fn write_saving(
    page: &mut Page,
    number: usize,
    saving: &Saving,
    overview: &Overview,
    example: &Report,
) -> io::Result<()> {
    let job = &example.evidence.job;
    let what = match saving.group.map(|group| &overview.groups[group]).filter(|_| saving.jobs > 1) {
        Some(group) => format!("{}, {}", wording::group_title(group), count(saving.jobs, "run")),
        None => wording::title(job),
    };
    let heading = page.dotted(&[saving.rule, &what, &wording::waste(&saving.waste)]);
    page.paragraph((DIM, &format!("  {number}. ")), (YELLOW, &heading))?;
    let of_example = if saving.jobs > 1 { format!("{}: ", job.id) } else { String::new() };
    page.paragraph((PLAIN, "     "), (PLAIN, &(of_example + &saving.summary)))?;
    page.fix("     ", &saving.edits, &saving.advice)?;
    let mut findings = example.verdict.findings.iter().filter(|it| it.rule == saving.rule);
    findings.try_for_each(|finding| page.site_words("     ", &finding.fix))
}
