//! Reads series back from the day files.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashMap;
use jobgauge_model::{Millis, Points};
use rusqlite::{Connection, OptionalExtension};

use super::gathered::Gathered;
use super::layout::{self, Layouts};
use super::limits::MOST_SAMPLES;
use super::{DayFiles, PERIOD, Subject, batch, block, limits};
use crate::{Result, Selection};

impl DayFiles {
    pub fn read_together(
        &self,
        subjects: &[Subject],
        selection: &Selection,
    ) -> Result<Vec<Vec<Points>>> {
        let mut gathered: Vec<_> = subjects.iter().map(|_| Gathered::default()).collect();
        for day in self.days.within(selection.times())? {
            let path = self.days.path(day);
            self.days.read(day, |day| gather(day, &path, subjects, selection, &mut gathered))?;
            let mut read = subjects.iter().zip(&gathered);
            read.try_for_each(|(subject, read)| limits::check_read(*subject, read.samples))?;
        }
        Ok(gathered.into_iter().map(Gathered::into_points).collect())
    }

    pub fn latest(&self, subject: Subject, selection: &Selection) -> Result<Option<Millis>> {
        let latest_in = |day: &Connection| {
            let Some(subject) = batch::find(day, subject)? else { return Ok(None) };
            let (mut used, mut layouts) = (layout::used_by(day, subject)?, Layouts::of(day));
            used.sort_unstable_by_key(|(_, latest)| *latest);
            for (layout, latest) in used.into_iter().rev() {
                if layouts.get(layout)?.iter().any(|channel| selection.includes(channel)) {
                    return Ok(Some(latest));
                }
            }
            Ok(None)
        };
        for day in self.days.within(Millis::MIN..=Millis::MAX)?.into_iter().rev() {
            if let Some(latest) = self.days.read(day, latest_in)?.flatten() {
                return Ok(Some(latest));
            }
        }
        Ok(None)
    }
}

fn gather(
    day: &Connection,
    path: &Path,
    subjects: &[Subject],
    selection: &Selection,
    gathered: &mut [Gathered],
) -> Result<()> {
    let times = selection.times();
    let mut find_blocks = day.prepare_cached(
        "SELECT block FROM subject_blocks WHERE subject = ? AND period BETWEEN ? AND ?",
    )?;
    let (mut positions, mut blocks) = (HashMap::default(), BTreeSet::<i64>::new());
    for (position, subject) in subjects.iter().enumerate() {
        let Some(id) = batch::find(day, *subject)? else { continue };
        positions.insert(id, position);
        let periods = (id, times.start() / PERIOD, times.end() / PERIOD);
        for block in find_blocks.query_map(periods, |row| row.get(0))? {
            blocks.insert(block?);
        }
    }

    let mut find_block = day.prepare_cached("SELECT series FROM blocks WHERE id = ?")?;
    for id in blocks {
        let bytes: Option<Vec<u8>> = find_block.query_row([id], |row| row.get(0)).optional()?;
        block::unpack(&bytes.unwrap_or_default(), path, selection, |clock, channel, values| {
            let wanted = positions.get(&clock.subject).map(|position| &mut gathered[*position]);
            if let Some(gathered) = wanted.filter(|gathered| gathered.samples <= MOST_SAMPLES) {
                let points = clock.times().zip(values.iter().copied());
                gathered.add(channel, points.filter(|(at, _)| times.contains(at)));
            }
        });
    }

    let mut layouts = Layouts::of(day);
    for (id, position) in positions {
        gathered[position].add_rows(day, &mut layouts, id, selection, MOST_SAMPLES)?;
    }
    Ok(())
}
