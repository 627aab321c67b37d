//! What `notify` remembers between runs where there is no server.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::outbox::{Outbox, Parcel, save};
use crate::{Channel, Letter, Message, SetupError};

const VERSION: u64 = 1;
/// How long a run is remembered after it was last seen in the accounting.
const MEMORY: SignedDuration = SignedDuration::from_hours(90 * 24);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Journal {
    version: u64,
    /// By user.
    last_digest: BTreeMap<String, Timestamp>,
    /// The runs that their users were told of, and when each was last seen.
    told: BTreeMap<String, Timestamp>,
    /// Saved in one step with `told` and then moved to the outbox, so a crash parts them nowhere.
    queued: Vec<Parcel>,
}

/// Whoever holds it may change the journal. The system frees it when the process ends.
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// `None` while another process has it.
    pub fn take(journal: &Path) -> Result<Option<Self>, SetupError> {
        let path = journal.with_added_extension("lock");
        let fail = |error: io::Error| SetupError::new(&path, None, error);
        path.parent().map(fs::create_dir_all).transpose().map_err(fail)?;
        let file = File::options().create(true).append(true).open(&path).map_err(fail)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { path: journal.into(), _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(fail(error)),
        }
    }
}

impl Journal {
    /// A damaged file is refused, because starting afresh would tell everybody everything again.
    pub fn read(path: &Path) -> Result<Self, SetupError> {
        let value: serde_json::Value = match File::open(path) {
            Ok(file) if file.metadata().is_ok_and(|file| file.len() == 0) => {
                return Ok(Self::default());
            }
            Ok(file) => serde_json::from_reader(BufReader::new(file))
                .map_err(|error| SetupError::new(path, Some(error.line()), error))?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(SetupError::new(path, None, error)),
        };
        if value["version"] != VERSION {
            let cause = format_args!("it is not a state file of version {VERSION}");
            return Err(SetupError::new(path, None, cause));
        }
        serde_json::from_value(value).map_err(|error| SetupError::new(path, None, error))
    }

    pub fn last_digest(&self, user: &str) -> Option<Timestamp> {
        self.last_digest.get(user).copied()
    }

    /// A run that was told is remembered anew each time that it is asked about.
    pub fn has_told(&mut self, key: &str, now: Timestamp) -> bool {
        self.told.get_mut(key).map(|seen| *seen = now).is_some()
    }

    pub fn queue(&mut self, letter: &Letter, message: &Message, channels: &[Channel]) {
        self.last_digest.insert(letter.user.clone(), message.created);
        self.told.extend(letter.keys.iter().map(|key| (key.clone(), message.created)));
        let parcel = |&channel| Parcel { channel, message: message.clone() };
        self.queued.extend(channels.iter().map(parcel));
    }

    /// Writes it down, and hands what was queued to the outbox.
    pub fn save(mut self, lock: &Lock, now: Timestamp) -> Result<(), SetupError> {
        self.version = VERSION;
        self.told.retain(|_, seen| now.duration_since(*seen) < MEMORY);
        save(&lock.path, &self)?;
        if self.queued.is_empty() {
            return Ok(());
        }
        let outbox = Outbox::beside(&lock.path);
        self.queued.drain(..).try_for_each(|parcel| outbox.put(&parcel))?;
        save(&lock.path, &self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;
    use crate::sample::day;

    fn with_a_digest() -> Journal {
        let keys = ["seen", "gone"].map(String::from).into();
        let mut journal = Journal { version: VERSION, ..Journal::default() };
        let message = Message::new(Kind::Digest, "al", "Jobs", String::new(), day(0));
        journal.queue(&Letter { keys, ..Letter::default() }, &message, &[Channel::Mail]);
        journal
    }

    #[test]
    fn a_run_is_remembered_while_it_is_seen() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/state");
        let (lock, mut journal) = (Lock::take(&path).unwrap().unwrap(), with_a_digest());
        assert!(Lock::take(&path).unwrap().is_none());
        assert!(journal.has_told("seen", day(80)));
        journal.save(&lock, day(100)).unwrap();
        let mut journal = Journal::read(&path).unwrap();
        assert_eq!(["seen", "gone"].map(|key| journal.has_told(key, day(100))), [true, false]);
    }

    #[test]
    fn a_crash_between_journal_and_outbox_neither_loses_nor_doubles() {
        let folder = tempfile::tempdir().unwrap();
        let (path, journal) = (folder.path().join("state"), with_a_digest());
        let (lock, outbox) = (Lock::take(&path).unwrap().unwrap(), Outbox::beside(&path));
        for has_moved in [false, true] {
            save(&path, &journal).unwrap();
            if has_moved {
                outbox.put(&journal.queued[0]).unwrap();
            }
            Journal::read(&path).unwrap().save(&lock, day(1)).unwrap();
            assert_eq!(outbox.empty(day(1), &mut |_| Ok(String::new())).sent.len(), 1);
        }
    }
}
