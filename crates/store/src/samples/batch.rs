//! One write: checked and sorted into days before any file is locked, then inserted.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use jobgauge_model::{Delivery, Frame, Millis, Text};
use rusqlite::{Connection, OptionalExtension};

use super::checksums::checksum;
use super::days::Day;
use super::layout::{self, Digest, Digests, Layouts};
use super::limits::{self, MOST_DAYS_A_WRITE, MOST_SERIES};
use super::snapshots::{JobRow, NodeRow};
use super::{PERIOD, Subject};
use crate::{Error, Result};

pub struct Batch {
    pub days: BTreeMap<Day, DayBatch>,
}

#[derive(Default)]
pub struct DayBatch {
    written: Millis,
    /// Each subject's together, in the order of delivery.
    pub frames: Vec<FrameRow>,
    pub nodes: Vec<NodeRow>,
    pub jobs: Vec<JobRow>,
}

pub struct FrameRow {
    pub cluster: Text,
    digest: Digest,
    pub frame: Frame,
}

impl FrameRow {
    fn subject(&self) -> Subject<'_> {
        subject_of(&self.cluster, &self.frame)
    }
}

fn subject_of<'a>(cluster: &'a str, frame: &'a Frame) -> Subject<'a> {
    Subject { cluster, host: &frame.host, job: frame.job.as_deref() }
}

impl Batch {
    pub fn new(deliveries: Vec<Delivery>, digests: &Digests, now: Millis) -> Result<Self> {
        let mut batch = Self { days: BTreeMap::new() };
        for Delivery { cluster, frames, nodes, jobs } in deliveries {
            for frame in frames {
                let subject = subject_of(&cluster, &frame);
                limits::check_subject(subject, frame.at, now)?;
                limits::check_values(subject, &frame)?;
                if frame.values.is_empty() {
                    continue;
                }
                let digest = digests.of(subject, &frame.channels)?;
                let day = batch.day(frame.at)?;
                day.frames.push(FrameRow { cluster: cluster.clone(), digest, frame });
            }
            for node in nodes {
                batch.day(node.at)?.nodes.push(NodeRow::new(&cluster, node, now)?);
            }
            for job in jobs {
                batch.day(job.at)?.jobs.push(JobRow::new(&cluster, job, now)?);
            }
        }
        for day in batch.days.values_mut() {
            day.written = now;
            day.frames.sort_by(|a, b| a.subject().cmp(&b.subject()));
        }
        Ok(batch)
    }

    fn day(&mut self, at: Millis) -> Result<&mut DayBatch> {
        let day = Day::of(at);
        if self.days.len() == MOST_DAYS_A_WRITE && !self.days.contains_key(&day) {
            return Err(Error::Refused(format!(
                "one write has samples of more than {MOST_DAYS_A_WRITE} days; send it in parts"
            )));
        }
        Ok(self.days.entry(day).or_default())
    }
}

impl DayBatch {
    pub fn insert(&self, day: &Connection) -> Result<()> {
        let mut layouts = HashMap::default();
        for rows in self.frames.chunk_by(|a, b| a.subject() == b.subject()) {
            self.insert_frames(day, rows, &mut layouts)?;
        }
        self.nodes.iter().try_for_each(|node| node.insert(day))?;
        self.jobs.iter().try_for_each(|job| job.insert(day))
    }

    /// The rows are of one subject.
    fn insert_frames(
        &self,
        day: &Connection,
        rows: &[FrameRow],
        layouts: &mut HashMap<Digest, i64>,
    ) -> Result<()> {
        let subject = register(day, rows[0].subject())?;
        let mut add = day.prepare_cached(
            "INSERT INTO frames (subject, period, at, layout, numbers, checksum)
             VALUES (?, ?, ?, ?, ?, ?)",
        )?;
        let mut mark = day.prepare_cached(
            "INSERT INTO waiting VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET written = ?3",
        )?;
        let (mut uses, mut marked, mut numbers) = (BTreeMap::new(), None, Vec::new());
        for FrameRow { digest, frame: Frame { at, channels, values, .. }, .. } in rows {
            let layout = match layouts.entry(*digest) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(entry) => *entry.insert(layout::register(day, digest, channels)?),
            };
            let period = at / PERIOD;
            numbers.clear();
            numbers.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            let checksum = checksum([subject, *at, layout], &numbers);
            add.execute((subject, period, at, layout, &numbers, checksum))?;
            if marked.replace(period) != Some(period) {
                mark.execute((period, subject, self.written))?;
            }
            let (latest, _) = uses.entry(layout).or_insert((*at, channels.len()));
            *latest = (*at).max(*latest);
        }

        let mut renew = day.prepare_cached(
            "UPDATE subject_layouts SET latest = max(latest, ?3) WHERE subject = ?1 AND layout = ?2",
        )?;
        let mut added = 0;
        for (layout, (latest, width)) in uses {
            if renew.execute((subject, layout, latest))? == 0 {
                day.prepare_cached("INSERT INTO subject_layouts VALUES (?, ?, ?)")?
                    .execute((subject, layout, latest))?;
                added += width;
            }
        }
        if added > 0 && !admits_series(day, subject, added)? {
            return Err(limits::too_many_series(rows[0].subject()));
        }
        Ok(())
    }
}

/// The subject's id in this day, if it has one.
pub fn find(day: &Connection, subject: Subject) -> Result<Option<i64>> {
    let mut find =
        day.prepare_cached("SELECT id FROM subjects WHERE cluster = ? AND job = ? AND host = ?")?;
    Ok(find.query_row(subject.key(), |row| row.get(0)).optional()?)
}

fn register(day: &Connection, subject: Subject) -> Result<i64> {
    if let Some(id) = find(day, subject)? {
        return Ok(id);
    }
    let mut add =
        day.prepare_cached("INSERT INTO subjects (cluster, job, host) VALUES (?, ?, ?)")?;
    Ok(add.insert(subject.key())?)
}

/// Layouts overlap, so their widths add up to a bound. Only past the limit are series counted.
fn admits_series(day: &Connection, subject: i64, added: usize) -> Result<bool> {
    let mut find = day.prepare_cached("SELECT most_series FROM subjects WHERE id = ?")?;
    let mut most = find.query_row([subject], |row| row.get::<_, u32>(0))? as usize + added;
    if most > MOST_SERIES {
        let mut distinct = HashSet::default();
        for (layout, _) in layout::used_by(day, subject)? {
            distinct.extend(Layouts::of(day).get(layout)?.iter().cloned());
            if distinct.len() > MOST_SERIES {
                return Ok(false);
            }
        }
        most = distinct.len();
    }
    day.prepare_cached("UPDATE subjects SET most_series = ? WHERE id = ?")?
        .execute((most as i64, subject))?;
    Ok(true)
}
