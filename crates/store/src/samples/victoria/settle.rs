//! Finds the writes that VictoriaMetrics has lost, and sends them again.
//!
//! Each write ends with a receipt, a sample of its own. A crash loses the last few seconds, and so the
//! last receipts before it. All writes near a missing receipt are sent again, which is harmless.

use std::sync::atomic::Ordering;

use jiff::Timestamp;
use jobgauge_model::Millis;

use super::{Victoria, unpacked};
use crate::Result;
use crate::catalogue::Sending;

/// VictoriaMetrics has a write on disk after about 6 s, unless it is told otherwise.
const BUFFERED: Millis = 30_000;
const PAUSE: Millis = 10_000;
const SENDINGS_AT_ONCE: usize = 50_000;
/// Its de-duplication, where that is on, thins out the receipts however often they are sent.
const MOST_SENDINGS: u32 = 3;

impl Victoria {
    pub(super) fn send(&self, mut lines: Vec<u8>, now: Millis, count: u32) -> Result<Sending> {
        // Few enough digits to come back exactly.
        let receipt = getrandom::u32().map_or(now % 1_000_000_000, i64::from);
        self.api.add_receipt(&mut lines, receipt, now);
        self.api.import(&lines).map(|()| Sending { receipt, sent: now, count })
    }

    /// Says whether there is more to do.
    pub fn settle(&self, now: Millis) -> Result<bool> {
        // Any longer wait is that of a clock which has been set back since.
        let wait = self.next_settling.load(Ordering::Relaxed).saturating_sub(now);
        if (1..=PAUSE).contains(&wait) {
            return Ok(false);
        }
        self.next_settling.store(now + PAUSE, Ordering::Relaxed);
        let due = self.catalogue.sendings_until(now - BUFFERED, SENDINGS_AT_ONCE)?;
        let (Some(first), Some(last)) = (due.first(), due.last()) else { return Ok(false) };
        let found = self.api.receipts(&(first.sent..=last.sent))?;
        let lost = due.iter().filter(|sending| !found.contains(&sending.receipt));
        let losses: Vec<_> = lost.map(|sending| sending.sent).collect();
        let is_in_doubt = |sending: &Sending| {
            let next = losses.partition_point(|lost| *lost < sending.sent - BUFFERED);
            losses.get(next).is_some_and(|lost| *lost <= sending.sent + BUFFERED)
        };
        let (again, mut done): (Vec<_>, Vec<_>) =
            due.iter().copied().partition(|it| it.count < MOST_SENDINGS && is_in_doubt(it));
        if !losses.is_empty() {
            let (lost, sent_again) = (losses.len(), again.len());
            tracing::warn!(lost, sent_again, "VictoriaMetrics lacks writes that it had taken");
        }
        again.iter().try_for_each(|sending| self.send_again(sending))?;

        // A write stays until those after it have been looked for, as their loss casts doubt on it.
        let has_more = due.len() == SENDINGS_AT_ONCE;
        let looked_until = if has_more { last.sent } else { now - BUFFERED };
        let middle = due[due.len() / 2].sent;
        done.retain(|it| it.sent <= looked_until - BUFFERED || (has_more && it.sent <= middle));
        self.catalogue.drop_parcels(&done)?;
        if has_more {
            self.next_settling.store(now, Ordering::Relaxed);
        }
        Ok(has_more)
    }

    fn send_again(&self, old: &Sending) -> Result<()> {
        let mut lines = Vec::new();
        for parcel in self.catalogue.parcels_in(old)? {
            self.api.add_lines(&mut lines, &parcel.cluster, &parcel.host, &unpacked(&parcel));
        }
        let new = self.send(lines, Timestamp::now().as_millisecond(), old.count + 1)?;
        self.catalogue.note_sent_again(old, &new)
    }
}

#[cfg(test)]
impl Victoria {
    /// Waits for the receipts to show, and then lets the parcels go without waiting a minute.
    pub fn settle_at_once(&self) {
        let all = || self.catalogue.sendings_until(Millis::MAX, SENDINGS_AT_ONCE).unwrap();
        let now = Timestamp::now().as_millisecond();
        let shown = || self.api.receipts(&(now - 600_000..=now)).unwrap().len();
        let pause = |_: &u32| std::thread::sleep(std::time::Duration::from_millis(100));
        assert!((0..600).inspect(pause).any(|_| shown() == all().len()));
        self.settle(now + 2 * BUFFERED).unwrap();
        assert!(all().is_empty());
    }
}
