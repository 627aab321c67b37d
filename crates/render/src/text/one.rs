//! The verdict on one run.

use std::io::{self, Write};

use jobgauge_model::{Describes, Finding, Report, Scope, percent};
use unicode_width::UnicodeWidthStr;

use super::Terminal;
use super::bar::{BAR_CELLS, bar};
use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, YELLOW, colour_of};
use crate::wording::{self, Gauge};

const WIDEST_SPARKLINE: usize = 24;

pub fn write(out: &mut dyn Write, report: &Report, terminal: Terminal) -> io::Result<()> {
    let (page, job) = (&mut Page::new(out, terminal), &report.evidence.job);
    let user = job.user.as_deref().unwrap_or_default();
    let heading = [&wording::title(job), user, &wording::allocation(job), &wording::outcome(job)];
    page.paragraph((PLAIN, ""), (BOLD, &page.dotted(&heading)))?;
    let diagnosis = report.verdict.diagnosis.clone().unwrap_or_default();
    page.paragraph((PLAIN, ""), (PLAIN, &diagnosis.summary))?;
    write_usage(page, report)?;
    if report.verdict.problems().next().is_none() {
        page.blank()?;
        page.line(&[(GREEN, wording::all_clear(report))])?;
    }
    for finding in &report.verdict.findings {
        page.blank()?;
        write_finding(page, finding)?;
    }
    super::map::write_if_called_for(page, report)?;
    let not_checked = wording::not_checked(&report.verdict.not_checked);
    if !not_checked.is_empty() {
        page.blank()?;
    }
    for (number, (rules, reason)) in not_checked.iter().enumerate() {
        let lead = if number == 0 { "Not checked: " } else { "             " };
        page.paragraph((DIM, lead), (DIM, &format!("{rules} ({reason})")))?;
    }
    if !diagnosis.next_step.is_empty() {
        page.blank()?;
    }
    page.paragraph((BOLD, "Next: "), (PLAIN, &diagnosis.next_step))
}

fn write_usage(page: &mut Page, report: &Report) -> io::Result<()> {
    let (gauges, others) = (wording::gauges(report), wording::other_usage(report));
    let labels = gauges.iter().map(|gauge| gauge.label).chain(others.iter().map(|other| other.0));
    let Some(label_width) = labels.map(str::len).max() else { return Ok(()) };
    let detail_width = gauges.iter().map(|gauge| gauge.detail.width()).max().unwrap_or(0);
    let (has_bars, unicode) = (gauges.iter().any(|g| g.share.is_some()), page.terminal.unicode);
    page.blank()?;
    for gauge in &gauges {
        let label = format!("  {:label_width$}  ", gauge.label);
        let (bar, share) = match gauge.share {
            Some(share) => (bar(share, unicode), format!(" {:>5}   ", percent(share).to_string())),
            None if has_bars => (" ".repeat(BAR_CELLS), " ".repeat(9)),
            None => Default::default(),
        };
        let detail = gauge.detail.clone() + &" ".repeat(detail_width - gauge.detail.width() + 3);
        let taken: usize = [&label, &bar, &share, &detail].iter().map(|text| text.width()).sum();
        let room = page.terminal.width.saturating_sub(taken).min(WIDEST_SPARKLINE);
        let course = sparkline(report, gauge, room, unicode).unwrap_or_default();
        let colour = if gauge.is_flagged { YELLOW } else { GREEN };
        page.line(&[
            (PLAIN, &label),
            (colour, &bar),
            (BOLD, &share),
            (PLAIN, &detail),
            (CYAN, &course),
        ])?;
    }
    for (label, figures) in others {
        page.paragraph((DIM, &format!("  {label:label_width$}  ")), (DIM, &figures))?;
    }
    Ok(())
}

fn write_finding(page: &mut Page, finding: &Finding) -> io::Result<()> {
    let lead = format!("{}[{}]: ", finding.severity.id(), finding.rule);
    page.paragraph((colour_of(finding.severity).bold(), &lead), (BOLD, &finding.summary))?;
    page.paragraph((DIM, "  said  "), (CYAN, finding.quote.as_deref().unwrap_or_default()))?;
    if let Some(place) = &finding.place {
        let (seen, chart) = (wording::when_and_where(place), place.metric.title());
        page.paragraph((DIM, "  when  "), (PLAIN, &format!("{seen} (chart: {chart})")))?;
    }
    page.paragraph((DIM, "  cost  "), (PLAIN, &wording::cost(finding)))?;
    page.paragraph((DIM, "  why   "), (PLAIN, &finding.why))?;
    page.fix("  fix   ", &finding.fix.edits, &finding.fix.advice)?;
    page.site_words("  site  ", &finding.fix)
}

/// The gauge's metric over the run, summed over the nodes. Full height is the allocation, or the
/// peak if that is more.
fn sparkline(report: &Report, gauge: &Gauge, room: usize, unicode: bool) -> Option<String> {
    let metric = gauge.metric.as_ref()?;
    let scopes = [Scope::Accelerator, Scope::Node];
    let timeline = scopes.into_iter().find_map(|scope| report.evidence.timeline(metric, scope))?;
    let steps = timeline.steps();
    if timeline.describes != Describes::Job || steps < 4 || room < 4 {
        return None;
    }
    // A sum without one of its nodes would look like a drop.
    let nodes = report.evidence.job.allocated.nodes.unwrap_or(1) as usize;
    let is_recorded = report.evidence.job.source == jobgauge_model::Source::Recording;
    if !is_recorded && timeline.scope == Scope::Node && timeline.series.len() < nodes {
        return None;
    }
    let total = |step: usize| {
        let values = timeline.series.iter().map(|it| (*it.values.get(step)?).map(f64::from));
        match is_recorded {
            true => values.flatten().reduce(|a, b| a + b),
            false => values.sum::<Option<f64>>(),
        }
    };
    let cells = room.min(steps);
    let mean = |cell: usize| {
        let known: Vec<_> =
            (cell * steps / cells..(cell + 1) * steps / cells).filter_map(total).collect();
        (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64)
    };
    let heights: Vec<_> = (0..cells).map(mean).collect();
    let allocated = &report.evidence.job.allocated;
    let limit = match metric {
        jobgauge_model::Metric::CpuBusy => allocated.cpus.map(f64::from),
        jobgauge_model::Metric::MemUsed => allocated.mem.map(|size| size.0 as f64),
        _ => (timeline.scope == Scope::Accelerator).then_some(timeline.series.len() as f64),
    };
    let top =
        heights.iter().flatten().copied().chain(limit).reduce(f64::max).filter(|top| *top > 0.0)?;
    let levels: Vec<char> = if unicode { "▁▂▃▄▅▆▇█" } else { "_.,-~=*#" }.chars().collect();
    let level = |height: f64| levels[((height / top * 7.0).round() as usize).min(7)];
    Some(heights.into_iter().map(|height| height.map_or(' ', level)).collect())
}
