//! Many series in one string of bytes: the format of a day's blocks and of a run's archive.
//!
//! A header, an index, and one chunk for each metric and scope. The index and each chunk carry
//! their own checksum, so that a damaged chunk costs one metric.

pub mod json;
mod numbers;

use std::hash::Hash;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use foldhash::HashMap;
use jobgauge_model::{Channel, Scope, Text};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Selection, damage};

const MAGIC: [u8; 4] = *b"jgpk";
const VERSION: u32 = 1;
/// The magic, the version and the length of the index.
const HEADER_LENGTH: u64 = 12;

/// One series. Its shape says whose it is and when its values were taken, and is kept once for
/// all the series that share it.
pub struct Column<Shape> {
    pub shape: Shape,
    pub channel: Channel,
    pub values: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
struct Index<Shape, Notes> {
    notes: Notes,
    /// Each with the number of values in a series of it.
    shapes: Vec<(Shape, usize)>,
    chunks: Vec<Chunk>,
}

#[derive(Serialize, Deserialize)]
struct Chunk {
    name: Text,
    unit: Text,
    scope: Scope,
    /// The distinct ids and parts.
    places: Vec<(Option<Text>, Option<Text>)>,
    /// For each series, its position in `places`, and in the index's `shapes`.
    place_of: Vec<usize>,
    shape_of: Vec<usize>,
    length: u64,
    checksum: u32,
}

pub fn pack<Shape: Eq + Hash + Serialize>(
    columns: impl IntoIterator<Item = Column<Shape>>,
    notes: impl Serialize,
) -> io::Result<Vec<u8>> {
    let (mut shapes, mut metrics) = (Numbering::new(), Numbering::new());
    let mut groups = Vec::new();
    for Column { shape, channel: Channel { name, unit, scope, id, part }, values } in columns {
        let metric = metrics.number((name, unit, scope));
        groups.resize_with(groups.len().max(metric + 1), Vec::new);
        groups[metric].push((shapes.number((shape, values.len())), (id, part), values));
    }

    let (mut chunks, mut body) = (Vec::new(), Vec::new());
    for ((name, unit, scope), series) in metrics.into_list().into_iter().zip(groups) {
        let mut places = Numbering::new();
        let (mut place_of, mut shape_of, mut joined) = (Vec::new(), Vec::new(), Vec::new());
        for (shape, place, values) in series {
            shape_of.push(shape);
            place_of.push(places.number(place));
            joined.extend(values);
        }
        let bytes = numbers::compress(&joined)?;
        let (length, checksum) = (bytes.len() as u64, crc32fast::hash(&bytes));
        let places = places.into_list();
        chunks.push(Chunk { name, unit, scope, places, place_of, shape_of, length, checksum });
        body.extend(bytes);
    }

    let index = json::compress(&Index { notes, shapes: shapes.into_list(), chunks })?;
    let length = u32::try_from(index.len()).map_err(io::Error::other)?;
    Ok([&MAGIC[..], &VERSION.to_le_bytes(), &length.to_le_bytes(), &index, &body].concat())
}

/// Hands each selected series to `take`, a metric at a time, and returns the notes. A damaged
/// chunk is logged and left out.
pub fn unpack<Shape: DeserializeOwned, Notes: DeserializeOwned>(
    mut source: impl Read + Seek,
    path: &Path,
    selection: &Selection,
    mut take: impl FnMut(&Shape, Channel, &[f64]),
) -> Result<Notes> {
    let damaged = |cause: String| Error::Damaged { what: path.display().to_string(), cause };
    let mut read = |from: u64, length: u64| {
        let mut bytes = Vec::new();
        source
            .seek(SeekFrom::Start(from))
            .and_then(|_| source.by_ref().take(length).read_to_end(&mut bytes))
            .map_err(Error::at(path))?;
        Ok::<_, Error>(bytes)
    };

    let header = read(0, HEADER_LENGTH)?;
    let &[MAGIC, version, length] = header.as_chunks::<4>().0 else {
        return Err(damaged("it does not begin as packed series do".into()));
    };
    let (found, length) = (u32::from_le_bytes(version), u64::from(u32::from_le_bytes(length)));
    if found > VERSION {
        return Err(Error::TooNew { path: path.into(), found, known: VERSION });
    }
    let index: Index<Shape, Notes> = json::decompress(&read(HEADER_LENGTH, length)?)
        .map_err(|cause| damaged(format!("its index: {cause}")))?;

    let mut from = HEADER_LENGTH + length;
    for chunk in &index.chunks {
        if selection.includes_metric(&chunk.name, chunk.scope)
            && let Err(cause) = chunk.split(&read(from, chunk.length)?, &index.shapes, &mut take)
        {
            let (path, metric) = (path.display(), chunk.name.as_str());
            damage::report(format_args!("{path}: the series of {metric}: {cause}"));
        }
        from = from.saturating_add(chunk.length);
    }
    Ok(index.notes)
}

/// Reads all of it, for no more than to report what is damaged.
pub fn verify(bytes: &[u8], path: &Path) {
    let (source, everything) = (Cursor::new(bytes), Selection::default());
    let unpacked: Result<IgnoredAny> = unpack(source, path, &everything, |_: &IgnoredAny, _, _| ());
    if let Err(error) = unpacked {
        damage::report(error);
    }
}

impl Chunk {
    fn split<Shape>(
        &self,
        bytes: &[u8],
        shapes: &[(Shape, usize)],
        take: &mut impl FnMut(&Shape, Channel, &[f64]),
    ) -> io::Result<()> {
        if crc32fast::hash(bytes) != self.checksum {
            return Err(io::Error::other("the checksum is wrong"));
        }
        let misfit = || io::Error::other("the values do not fit the index");
        let joined = numbers::decompress(bytes)?;
        let mut rest = joined.as_slice();
        for (&shape, &place) in self.shape_of.iter().zip(&self.place_of) {
            let (shape, count) = shapes.get(shape).ok_or_else(misfit)?;
            let (id, part) = self.places.get(place).ok_or_else(misfit)?.clone();
            let values = rest.split_off(..*count).ok_or_else(misfit)?;
            let (name, unit) = (self.name.clone(), self.unit.clone());
            take(shape, Channel { name, unit, scope: self.scope, id, part }, values);
        }
        Ok(())
    }
}

/// Numbers distinct items in the order of their first mention.
struct Numbering<T>(HashMap<T, usize>);

impl<T: Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Self(HashMap::default())
    }

    fn number(&mut self, item: T) -> usize {
        let next = self.0.len();
        *self.0.entry(item).or_insert(next)
    }

    fn into_list(self) -> Vec<T> {
        let mut numbered: Vec<_> = self.0.into_iter().collect();
        numbered.sort_unstable_by_key(|(_, number)| *number);
        numbered.into_iter().map(|(item, _)| item).collect()
    }
}
