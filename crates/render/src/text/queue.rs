//! The queue in three parts: running, waiting and blocked.

use std::io::{self, Write};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::{Efficiency, Job, Queued, Seconds, Standing, State, count, percent};

use super::Terminal;
use super::page::{BOLD, DIM, PLAIN, Page, RED};
use super::table::{self, Cell, Column, cell};
use crate::wording;

const COLUMNS: [Column; 13] = [
    Column { title: "JOB", is_number: false, narrowest: None, importance: 13 },
    Column { title: "USER", is_number: false, narrowest: Some(8), importance: 7 },
    Column { title: "NAME", is_number: false, narrowest: Some(10), importance: 12 },
    Column { title: "QUEUE", is_number: false, narrowest: Some(6), importance: 2 },
    Column { title: "CORES", is_number: true, narrowest: None, importance: 6 },
    Column { title: "GPUS", is_number: true, narrowest: None, importance: 3 },
    Column { title: "TIME", is_number: true, narrowest: None, importance: 8 },
    Column { title: "WAITED", is_number: true, narrowest: None, importance: 5 },
    Column { title: "LIMIT", is_number: true, narrowest: None, importance: 4 },
    Column { title: "CPU", is_number: true, narrowest: None, importance: 11 },
    Column { title: "MEM", is_number: true, narrowest: None, importance: 9 },
    Column { title: "EXPECTED START", is_number: false, narrowest: None, importance: 10 },
    Column { title: "NODES", is_number: false, narrowest: Some(10), importance: 1 },
];

type Entry = (Queued, Efficiency);

pub fn write(
    out: &mut dyn Write,
    entries: &[Entry],
    now: Timestamp,
    zone: &TimeZone,
    terminal: Terminal,
) -> io::Result<()> {
    let page = &mut Page::new(out, terminal);
    for (position, title) in ["Running", "Waiting", "Blocked"].into_iter().enumerate() {
        let is_its = |entry: &&Entry| title.eq_ignore_ascii_case(wording::standing(&entry.0));
        let part: Vec<_> = entries.iter().filter(is_its).collect();
        if position > 0 {
            page.blank()?;
        }
        let size = if part.is_empty() { "none".into() } else { part.len().to_string() };
        page.line(&[(BOLD, title), (DIM, ": "), (PLAIN, &size)])?;
        if part.is_empty() {
            continue;
        }
        let alike: Vec<_> = part.chunk_by(|a, b| wait_together(&a.0, &b.0)).collect();
        let rows: Vec<_> =
            alike.iter().map(|tasks| row(tasks[0], tasks.len(), now, zone)).collect();
        table::write(page, &COLUMNS, &rows)?;
        let reasons = alike.iter().filter_map(|tasks| {
            let job = &tasks[0].0.job;
            Some((wording::why_it_waits(job)?.into(), job.id.clone()))
        });
        page.notes(reasons, wording::some_ids)?;
    }
    Ok(())
}

/// PBS lists each waiting task of an array.
fn wait_together(a: &Queued, b: &Queued) -> bool {
    let array = |it: &Queued| it.job.array.filter(|task| task.index.is_some()).map(|it| it.parent);
    a.job.state == State::Pending
        && array(a).is_some()
        && (array(a), &a.job.ending.remark) == (array(b), &b.job.ending.remark)
}

fn row((queued, efficiency): &Entry, tasks: usize, now: Timestamp, zone: &TimeZone) -> Vec<Cell> {
    let (job, is_running) = (&queued.job, queued.standing == Standing::Running);
    let Job { id, allocated, .. } = job;
    let id = match tasks as u64 - 1 {
        0 => id.to_string(),
        more => format!("{id} and {}", count(more, "task")),
    };
    let waited = job.submit.and_then(|submit| Seconds::between(submit, now));
    let whole = |span: Seconds| Seconds(span.0.floor());
    let start = queued.expected_start.map(|at| {
        let local = zone.to_datetime(at).strftime("%b %-d %H:%M").to_string();
        match Seconds::between(now, at) {
            Some(delay) => format!("{local}, in {}", whole(delay)),
            None => local,
        }
    });
    let share = |share: Option<f64>| match share {
        Some(share) => cell(Some(percent(share))),
        None => cell(is_running.then_some("-")),
    };
    vec![
        (if queued.standing == Standing::Stuck { RED } else { PLAIN }, id),
        cell(job.user.as_ref()),
        cell(job.name.as_ref()),
        cell(job.partition.as_ref()),
        cell(allocated.cpus),
        cell(allocated.gpus.filter(|gpus| *gpus > 0)),
        cell(job.elapsed.filter(|_| is_running).map(whole)),
        cell(waited.filter(|_| !is_running).map(whole)),
        cell(allocated.time_limit),
        share(efficiency.cpu.filter(|_| is_running)),
        share(efficiency.mem.filter(|_| is_running)),
        cell(start),
        cell(job.hosts.as_ref().filter(|_| is_running)),
    ]
}
