//! One subject's series, put together from its blocks and rows in the order of writing.

use std::collections::hash_map::Entry;
use std::path::Path;

use foldhash::HashMap;
use jobgauge_model::{Channel, Millis, Points, Text};
use rusqlite::Connection;

use super::PERIOD;
use super::checksums::{report_row, sound_frame};
use super::layout::Layouts;
use crate::{Result, Selection};

#[derive(Default)]
pub struct Gathered {
    positions: HashMap<Channel, usize>,
    series: Vec<Vec<(Millis, f64)>>,
    /// Of all series, repeats included.
    pub samples: usize,
}

/// The rows that [`Gathered::add_rows`] has read.
#[derive(Default)]
pub struct RowsRead {
    pub count: usize,
    pub last_id: i64,
}

impl Gathered {
    pub fn add(&mut self, channel: Channel, points: impl Iterator<Item = (Millis, f64)>) {
        let position = self.position(channel);
        let series = &mut self.series[position];
        let before = series.len();
        series.extend(points);
        self.samples += series.len() - before;
    }

    /// Adds a subject's rows, and stops once it has more than `most_samples`.
    pub fn add_rows(
        &mut self,
        day: &Connection,
        layouts: &mut Layouts,
        subject: i64,
        selection: &Selection,
        most_samples: usize,
    ) -> Result<RowsRead> {
        let (from, to) = selection.times().into_inner();
        let mut find = day.prepare_cached(
            "SELECT id, at, layout, numbers, checksum FROM frames
             WHERE subject = ? AND period BETWEEN ? AND ? AND at BETWEEN ? AND ?
             ORDER BY period, id",
        )?;
        let mut rows = find.query((subject, from / PERIOD, to / PERIOD, from, to))?;
        // For each layout, which value goes to which series.
        let mut routes = HashMap::<i64, Vec<(usize, usize)>>::default();
        let mut read = RowsRead::default();
        while self.samples <= most_samples
            && let Some(row) = rows.next()?
        {
            read = RowsRead { count: read.count + 1, last_id: row.get(0)? };
            let Some((at, layout, numbers)) = sound_frame(row, subject) else {
                report_row(Path::new(day.path().unwrap_or_default()));
                continue;
            };
            let routes = match routes.entry(layout) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(entry) => {
                    let channels = layouts.get(layout)?.iter().enumerate();
                    let selected = channels.filter(|(_, channel)| selection.includes(channel));
                    entry.insert(selected.map(|(n, it)| (n, self.position(it.clone()))).collect())
                }
            };
            let (numbers, _) = numbers.as_chunks();
            for &(column, position) in routes.iter() {
                if let Some(bytes) = numbers.get(column) {
                    self.series[position].push((at, f64::from_le_bytes(*bytes)));
                }
            }
            self.samples += routes.len();
        }
        Ok(read)
    }

    /// By name and scope, with core 2 before core 10.
    pub fn into_points(mut self) -> Vec<Points> {
        let mut all = Vec::with_capacity(self.series.len());
        for (channel, position) in self.positions {
            let mut points = std::mem::take(&mut self.series[position]);
            points.sort_by_key(|(at, _)| *at);
            points.dedup_by(|later, kept| {
                let is_repeat = later.0 == kept.0;
                if is_repeat {
                    kept.1 = later.1;
                }
                is_repeat
            });
            if !points.is_empty() {
                all.push(Points { channel, points });
            }
        }
        all.sort_unstable_by(|a, b| rank(&a.channel).cmp(&rank(&b.channel)));
        all
    }

    fn position(&mut self, channel: Channel) -> usize {
        *self.positions.entry(channel).or_insert_with(|| {
            self.series.push(Vec::new());
            self.series.len() - 1
        })
    }
}

fn rank(Channel { name, unit, scope, id, part }: &Channel) -> impl Ord {
    (name, scope, unit, id.as_ref().map(Text::len), id, part)
}
