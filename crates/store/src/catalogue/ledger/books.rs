//! What one transaction changes in the bills and their sums.

use foldhash::HashMap;
use jiff::Timestamp;
use jobgauge_ledger::Period;
use jobgauge_model::Text;

use super::bill::StoredBill;
use super::{SUMS, Tariff};
use crate::catalogue::columns::{Columns, FOREVER, NEVER};
use crate::catalogue::sql::Sql;
use crate::catalogue::stored::{Stored, load};
use crate::catalogue::tally::Rollup;
use crate::catalogue::{Catalogue, Run, RunId};
use crate::{Result, damage};

const KEY: [&str; 6] = ["owner", "day", "cluster", "queue", "node_class", "is_buy_in"];
/// Keeps each transaction short enough not to hold up a server.
const RUNS_AT_ONCE: usize = 1000;

/// The owner, cluster and partition, and the line's own key.
type Key = (i64, Text, Text, (i64, Text, bool));

pub(in crate::catalogue) struct Books<'a> {
    sql: &'a Sql<'a>,
    tariff: &'a Tariff,
    changes: HashMap<Key, [f64; SUMS.len()]>,
}

impl<'a> Books<'a> {
    pub fn new(sql: &'a Sql<'a>, tariff: &'a Tariff) -> Self {
        Self { sql, tariff, changes: HashMap::default() }
    }

    /// `before` is the row of a run that was saved before.
    pub fn charge(
        &mut self,
        id: i64,
        run: &Run,
        row: &Columns,
        before: Option<&Columns>,
    ) -> Result<()> {
        if row.was_expired {
            return Ok(());
        }
        let json = before.map_or(Ok(None), |_| self.json_of(id))?;
        let earlier = json.as_deref().and_then(StoredBill::from_json);
        if json.is_some() && earlier.is_none() {
            let job = run.record.key();
            damage::report(format_args!("the bill of job {job}, whose charge stays as it is"));
            return Ok(());
        }
        let (job, Tariff { accounting, zone }) = (&run.evidence.job, self.tariff);
        let (terms, has_moved) = earlier.as_ref().map(|bill| bill.terms(job)).unwrap_or_default();
        let bill =
            accounting.bill_again(job, run.verdict.waste.core_hours, zone, (&terms, has_moved));
        let bill = StoredBill::new(bill, job);
        if let Some((earlier, before)) = earlier.as_ref().zip(before) {
            self.add(earlier, before, -1.0);
        }
        self.add(&bill, row, 1.0);
        if earlier.map_or(!bill.lines().is_empty(), |earlier| earlier != bill) {
            self.sql.execute(
                "INSERT INTO bills VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET bill = ?2",
                &[&id, &bill.to_json()],
            )?;
        }
        Ok(())
    }

    /// Takes a run off the sums. Says whether its bill could be read.
    pub fn refund(&mut self, id: RunId, row: &Columns) -> Result<bool> {
        let bill = self.json_of(id.0)?.map(|json| StoredBill::from_json(&json));
        if let Some(Some(bill)) = &bill {
            self.add(bill, row, -1.0);
            self.close(id)?;
        }
        Ok(!matches!(bill, Some(None)))
    }

    /// Leaves a run in the sums for good.
    pub fn close(&self, id: RunId) -> Result<()> {
        self.sql.execute("DELETE FROM bills WHERE id = ?1", &[&id.0]).map(drop)
    }

    pub fn write(self) -> Result<()> {
        let ledger = Rollup::new("ledger", &KEY, &SUMS);
        for ((owner, cluster, queue, (day, class, is_buy_in)), change) in &self.changes {
            ledger.change(self.sql, &[owner, day, cluster, queue, class, is_buy_in], change)?;
        }
        Ok(())
    }

    fn json_of(&self, id: i64) -> Result<Option<String>> {
        self.sql.value("SELECT bill FROM bills WHERE id = ?1", &[&id])
    }

    fn add(&mut self, bill: &StoredBill, row: &Columns, times: f64) {
        for line in bill.lines() {
            let key =
                (row.owner, row.cluster.clone(), row.queue.clone().unwrap_or_default(), line.key());
            let sums = self.changes.entry(key).or_default();
            sums.iter_mut().zip(line.sums()).for_each(|(sum, more)| *sum += more * times);
        }
    }
}

impl Catalogue {
    /// Charges the runs that were under way in the period anew, whole, by today's classes and list
    /// of rates. Those that have expired stay as they are. Returns how many there were.
    pub fn recharge(&self, period: Period) -> Result<u64> {
        let since = period.since.map_or(NEVER, Timestamp::as_millisecond);
        let until = period.until.map_or(FOREVER, Timestamp::as_millisecond);
        let (mut after, mut count) = (0, 0);
        loop {
            let ids: Vec<i64> = self.database.write(|sql| {
                let ids = sql.values(
                    "SELECT id FROM runs WHERE id > ?1 AND last_seen >= ?2 AND at < ?3
                     ORDER BY id LIMIT ?4",
                    &[&after, &since, &until, &RUNS_AT_ONCE],
                )?;
                let mut books = Books::new(sql, &self.tariff);
                for run in load(sql, ids.iter().copied())? {
                    let Some(id) = run.saved.map(|saved| saved.id) else { continue };
                    let Some(Stored { columns, .. }) = Stored::find(sql, id)? else { continue };
                    if !columns.was_expired && run.record.has_run() && books.refund(id, &columns)? {
                        books.charge(id.0, &run, &columns, None)?;
                        count += 1;
                    }
                }
                books.write().map(|()| ids)
            })?;
            let Some(last) = ids.last() else { return Ok(count) };
            after = *last;
        }
    }
}
