//! The channels of a frame, kept once a day for all the frames that have them.

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use jobgauge_model::{Channel, Millis};
use rusqlite::{Connection, OptionalExtension, Row};
use sha2::{Digest as _, Sha256};

use super::Subject;
use super::limits::{self, MOST_LAYOUTS_A_DAY};
use crate::pack::json;
use crate::{Error, Result, damage, lock};

pub type Digest = [u8; 32];

/// Of the channels that [`Digests`] holds on to.
const MOST_REMEMBERED: usize = 200_000;

/// Those of the lists of channels that were seen lately, which the reader of line protocol hands
/// out again and again.
#[derive(Default)]
pub struct Digests(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    /// By address, which stays taken because the list is kept.
    lists: HashMap<usize, (Arc<[Channel]>, Digest)>,
    channels: usize,
}

impl Digests {
    /// Refuses channels that are past a limit.
    pub fn of(&self, subject: Subject, channels: &Arc<[Channel]>) -> Result<Digest> {
        let address = Arc::as_ptr(channels).addr();
        if let Some((_, digest)) = lock(&self.0).lists.get(&address) {
            return Ok(*digest);
        }
        limits::check_channels(subject, channels)?;
        let digest = digest(channels);
        let mut remembered = lock(&self.0);
        if remembered.channels > MOST_REMEMBERED {
            *remembered = Remembered::default();
        }
        remembered.channels += channels.len();
        remembered.lists.insert(address, (channels.clone(), digest));
        Ok(digest)
    }
}

fn digest(channels: &[Channel]) -> Digest {
    // Neither byte occurs in UTF-8.
    const END: &[u8] = &[0xff];
    const ABSENT: &[u8] = &[0xfe];
    let mut bytes = Vec::with_capacity(channels.len() * 40);
    for Channel { name, unit, scope, id, part } in channels {
        for field in
            [Some(name.as_str()), Some(unit), Some(scope.id()), id.as_deref(), part.as_deref()]
        {
            bytes.extend_from_slice(field.map_or(ABSENT, str::as_bytes));
            bytes.extend_from_slice(END);
        }
    }
    Sha256::digest(bytes).into()
}

/// The layout's id in this day, which is given one if need be. A damaged one is mended, or the
/// frames that are about to be acknowledged could never be read.
pub fn register(day: &Connection, digest: &Digest, channels: &[Channel]) -> Result<i64> {
    let mut find =
        day.prepare_cached("SELECT id, channels, checksum FROM layouts WHERE digest = ?")?;
    let is_sound = |row: &Row| {
        Some(crc32fast::hash(row.get_ref(1).ok()?.as_blob().ok()?) == row.get::<_, u32>(2).ok()?)
    };
    let found = find.query_row([digest], |row| Ok((row.get(0)?, is_sound(row)))).optional()?;
    if let Some((id, Some(true))) = found {
        return Ok(id);
    }
    let channels = json::compress(&channels).map_err(|cause| Error::Refused(cause.to_string()))?;
    let checksum = crc32fast::hash(&channels);
    if let Some((id, _)) = found {
        tracing::warn!(path = day.path(), id, "a damaged layout is written anew");
        let mend = "UPDATE layouts SET channels = ?, checksum = ? WHERE id = ?";
        day.execute(mend, (channels, checksum, id))?;
        return Ok(id);
    }
    let mut add =
        day.prepare_cached("INSERT INTO layouts (digest, channels, checksum) VALUES (?, ?, ?)")?;
    match add.insert((digest, channels, checksum))? {
        id @ ..=MOST_LAYOUTS_A_DAY => Ok(id),
        _ => Err(Error::Refused(format!(
            "more than {MOST_LAYOUTS_A_DAY} different sets of series in one day"
        ))),
    }
}

/// The layouts of one day that have been read so far.
pub struct Layouts<'a> {
    day: &'a Connection,
    read: HashMap<i64, Vec<Channel>>,
}

impl<'a> Layouts<'a> {
    pub fn of(day: &'a Connection) -> Self {
        Self { day, read: HashMap::default() }
    }

    /// A damaged layout is logged, and has no channels.
    pub fn get(&mut self, id: i64) -> Result<&[Channel]> {
        let entry = match self.read.entry(id) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(entry) => entry,
        };
        let mut find = self.day.prepare_cached("SELECT channels FROM layouts WHERE id = ?")?;
        let bytes: Vec<u8> = find.query_row([id], |row| row.get(0)).optional()?.unwrap_or_default();
        let path = self.day.path().unwrap_or_default();
        let channels: Option<Vec<Channel>> = damage::unless_damaged(
            format_args!("{path}: the frames of layout {id}"),
            json::decompress(&bytes),
        );
        Ok(entry.insert(channels.unwrap_or_default()))
    }
}

/// The layouts that a subject has used, each with the time of its latest frame.
pub fn used_by(day: &Connection, subject: i64) -> Result<Vec<(i64, Millis)>> {
    let mut find =
        day.prepare_cached("SELECT layout, latest FROM subject_layouts WHERE subject = ?")?;
    Ok(find.query_map([subject], |row| row.try_into())?.collect::<Result<_, _>>()?)
}
