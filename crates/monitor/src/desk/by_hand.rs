//! The mail that staff send from a job's page.

use jiff::Timestamp;
use jobgauge_model::Text;
use jobgauge_notify::{Kind, Message};
use jobgauge_store::{Audit, Error, Posting, Run, Topic};

use super::{Desk, digests, report_of};
use crate::Result;
use crate::nodes::cluster_of;

pub const MOST_NOTE_CHARS: usize = 4000;
const MOST_ONCE_BYTES: usize = 100;

impl Desk {
    /// Policies, exemptions and cool-downs do not apply: a person has decided.
    pub fn draft_by_hand(&self, run: &Run, note: &str, now: Timestamp) -> Message {
        let user = run.record.user.as_deref().unwrap_or_default();
        let mut letter = self.notifier.about(Kind::Job, user, &report_of(run));
        letter.note = Some(note.trim().to_owned()).filter(|note| !note.is_empty());
        self.notifier.write(&letter, now)
    }

    /// Why no mail about this run can be sent.
    pub fn obstacle_to_writing(&self, run: &Run) -> Result<Option<&'static str>> {
        let cluster = self.catalogue().cluster(cluster_of(&run.record))?;
        Ok(if cluster.is_some_and(|cluster| cluster.is_simulated) {
            Some("this job is simulated")
        } else if run.record.user.is_none() {
            Some("this job's record names no user")
        } else if !self.config().is_on() {
            Some("the configuration names neither a mail server nor a webhook")
        } else {
            None
        })
    }

    /// Calls with the same `once` make one mail. No digest tells of an ended run after it.
    pub fn send_by_hand(
        &self,
        run: &Run,
        author: &Text,
        note: &str,
        once: &str,
        now: Timestamp,
    ) -> Result<()> {
        if let Some(obstacle) = self.obstacle_to_writing(run)? {
            return Err(Error::Refused(format!("the mail cannot be sent: {obstacle}")));
        }
        if once.len() > MOST_ONCE_BYTES {
            return Err(Error::Refused(format!("`once` has {MOST_ONCE_BYTES} bytes at most")));
        }
        let letter = self.sealed(&self.draft_by_hand(run, note, now), Some(author))?;
        let verdict = (!run.record.state.is_active()).then(|| Topic::of_run(run, digests::TOPIC));
        let (subject, detail) = (&run.record.key(), &format!("to {}", letter.user));
        let posting = Posting {
            topics: &[Topic::of_run(run, format!("by-hand/{once}"))],
            besides: verdict.as_slice(),
            letter: Some(&letter),
            audit: Some(Audit { actor: author, action: "mail-written", subject, detail }),
        };
        self.catalogue().post(&posting, now).map(drop)
    }
}
