//! The messages that wait where there is no server: a folder with one file for each.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Channel, Message, Retry, SendError, SetupError};

/// Older advice is stale.
const PATIENCE: SignedDuration = SignedDuration::from_hours(30 * 24);

pub struct Outbox(PathBuf);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parcel {
    pub channel: Channel,
    pub message: Message,
}

#[derive(Debug, Default)]
pub struct Round {
    /// Each with where it went.
    pub sent: Vec<(Parcel, String)>,
    pub failures: Vec<String>,
    pub waiting: u64,
}

impl Outbox {
    pub fn beside(journal: &Path) -> Self {
        Self(journal.with_added_extension("outbox"))
    }

    pub fn put(&self, parcel: &Parcel) -> Result<(), SetupError> {
        fs::create_dir_all(&self.0).map_err(|error| SetupError::new(&self.0, None, error))?;
        let id = parcel.message.id.replace('/', "");
        save(&self.0.join(format!("{id}.{}.json", parcel.channel.id())), parcel)
    }

    /// Tries each message once, the oldest first. One that cannot ever go is set aside, not deleted.
    pub fn empty(
        &self,
        now: Timestamp,
        send: &mut dyn FnMut(&Parcel) -> Result<String, SendError>,
    ) -> Round {
        let entries = self.0.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths: Vec<_> =
            entries.filter(|p| p.extension() == Some("json".as_ref())).collect();
        paths.sort_unstable();
        let (mut round, mut down) = (Round::default(), Vec::new());
        for path in paths {
            let mut attempt = || {
                let Some(file) = claim(&path)? else { return Ok(()) };
                let parcel: Parcel = serde_json::from_reader(BufReader::new(&file))?;
                if down.contains(&parcel.channel) {
                    round.waiting += 1;
                    return Ok(());
                }
                let error = match send(&parcel) {
                    Ok(place) => {
                        round.sent.push((parcel, place));
                        return fs::remove_file(&path);
                    }
                    Err(error) => error,
                };
                down.extend((error.retry == Retry::ChannelDown).then_some(parcel.channel));
                let failure = format!("not sent to {}: {error}", parcel.message.user);
                let is_stale = now.duration_since(parcel.message.created) > PATIENCE;
                if error.retry != Retry::Never && !is_stale {
                    round.waiting += 1;
                    round.failures.push(failure);
                    return Ok(());
                }
                let aside = path.with_extension("refused");
                round.failures.push(format!("{failure}; set aside as {}", aside.display()));
                fs::rename(&path, aside)
            };
            if let Err(error) = attempt() {
                round.failures.push(format!("{}: {error}", path.display()));
            }
        }
        round
    }
}

/// `None` if another process is sending it, or has just done so.
fn claim(path: &Path) -> io::Result<Option<File>> {
    // NFS locks only what is open for writing.
    let file = match File::options().read(true).write(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    let is_busy = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
    Ok((!is_busy && file.metadata()?.nlink() > 0).then_some(file))
}

/// Replaces the file in one step, readable by its owner alone, and on disk on return.
pub(crate) fn save(path: &Path, value: &impl Serialize) -> Result<(), SetupError> {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
    let write = || {
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        let mut out = BufWriter::new(draft.as_file());
        serde_json::to_writer(&mut out, value)?;
        out.flush()?;
        drop(out);
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().map_err(|error: io::Error| SetupError::new(path, None, error))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;
    use crate::sample::day;

    #[test]
    fn what_fails_waits_and_a_channel_that_is_down_is_tried_once() {
        let folder = tempfile::tempdir().unwrap();
        let outbox = Outbox::beside(&folder.path().join("state"));
        for (user, number) in ["never", "later", "fine", "down", "behind"].into_iter().zip(1..) {
            let message = Message::new(Kind::Digest, user, "", String::new(), day(number));
            outbox.put(&Parcel { channel: Channel::Mail, message }).unwrap();
        }
        let round = outbox.empty(day(9), &mut |parcel| match &*parcel.message.user {
            "fine" => Ok(String::new()),
            "never" => Err(Retry::Never.because("")),
            "later" => Err(Retry::Later.because("")),
            _ => Err(Retry::ChannelDown.because("")),
        });
        assert_eq!((round.sent.len(), round.failures.len(), round.waiting), (1, 3, 3));
        let mut users = Vec::new();
        outbox.empty(day(9), &mut |parcel| {
            users.push(parcel.message.user.clone());
            // As a second process would, at the same time.
            let again = outbox.empty(day(9), &mut |other| {
                assert_ne!(other.message.id, parcel.message.id);
                Err(Retry::Later.because(""))
            });
            Ok(again.waiting.to_string())
        });
        assert_eq!(users, ["later", "down", "behind"]);
    }
}
