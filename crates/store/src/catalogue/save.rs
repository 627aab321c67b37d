//! Writing and removing runs, with all that is derived from them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::HashMap;
use jobgauge_model::Text;

use super::body::Packer;
use super::columns::{Columns, FOREVER, NEVER};
use super::ledger::{Books, Tariff};
use super::marks::{self, Marks};
use super::sql::Sql;
use super::stored::{Stored, packing_failed};
use super::tally::Tally;
use super::values::Param;
use super::waste::{dismissals, notes};
use super::{Catalogue, Run, RunId, Saved, cockpit, fetches, means, names, scripts};
use crate::Result;

impl Catalogue {
    /// In one transaction: removes, then inserts or updates, and keeps the roll-ups in step.
    /// Returns the positions of the runs that were left out because somebody else was quicker:
    /// their revision has changed, they are gone, or their key is taken.
    pub fn save(&self, runs: &[Run], remove: &[RunId]) -> Result<Vec<usize>> {
        if runs.is_empty() && remove.is_empty() {
            return Ok(Vec::new());
        }
        // Before the transaction, so that other writers do not wait for it.
        let mut packer = Packer::new().map_err(packing_failed)?;
        let drafts = runs.iter().map(|run| {
            let body = packer.run(run).map_err(packing_failed)?;
            Ok(Draft {
                columns: Columns::of(run, &self.tariff.zone),
                marks: Marks::of(run),
                means: means::of(run),
                body,
            })
        });
        let drafts = drafts.collect::<Result<Vec<_>>>()?;
        self.database.write(|sql| {
            let mut batch = Batch::new(sql, &self.tariff);
            for id in remove {
                if let Some(gone) = batch.delete(*id)? {
                    batch.tally.subtract(&gone);
                    batch.books.refund(*id, &gone)?;
                }
            }
            let mut left_out = Vec::new();
            for (position, (run, draft)) in runs.iter().zip(drafts).enumerate() {
                let is_saved = match run.saved {
                    Some(saved) => batch.update(saved, run, draft)?,
                    None => batch.insert(run, draft)?,
                };
                left_out.extend((!is_saved).then_some(position));
            }
            batch.finish()?;
            Ok(left_out)
        })
    }

    /// Removes runs with their scripts, tags and notes. Unlike `save`, it leaves them in the daily
    /// sums, where they do not count again if they come back.
    pub fn expire(&self, runs: &[RunId]) -> Result<()> {
        self.database.write(|sql| {
            let (mut batch, mut latest) = (Batch::new(sql, &self.tariff), NEVER);
            for id in runs {
                let Some(gone) = batch.delete(*id)? else { continue };
                batch.tally.count(&gone, -1);
                batch.books.close(*id)?;
                if gone.last_seen < FOREVER {
                    latest = latest.max(gone.last_seen);
                    sql.execute(
                        "INSERT INTO expired VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                        &[&gone.key_second, &gone.job_hash()],
                    )?;
                }
            }
            batch.finish()?;
            scripts::drop_orphans(sql, latest)
        })
    }
}

struct Draft {
    columns: Columns,
    marks: Marks,
    means: Vec<(i64, f64)>,
    body: Vec<u8>,
}

struct Batch<'a> {
    sql: &'a Sql<'a>,
    tally: Tally,
    books: Books<'a>,
    owners: HashMap<[Option<Text>; 2], i64>,
    names_added: BTreeSet<Text>,
    names_dropped: BTreeSet<Text>,
}

impl<'a> Batch<'a> {
    fn new(sql: &'a Sql, tariff: &'a Tariff) -> Self {
        let (tally, owners, names_added, names_dropped) = Default::default();
        Self { sql, tally, books: Books::new(sql, tariff), owners, names_added, names_dropped }
    }

    fn insert(
        &mut self,
        run: &Run,
        Draft { mut columns, marks, means, body }: Draft,
    ) -> Result<bool> {
        static INSERT: LazyLock<String> = LazyLock::new(|| {
            let places: Vec<_> = (1..=Columns::NAMES.len()).map(|n| format!("?{n}")).collect();
            let (names, places) = (Columns::NAMES.join(", "), places.join(", "));
            format!("INSERT INTO runs ({names}) VALUES ({places})")
        });
        if self.holder_of_key(&columns)?.is_some() {
            return Ok(false);
        }
        columns.owner = self.owner(&columns)?;
        columns.was_expired = self.sql.exists(
            "SELECT 1 FROM expired WHERE key_second = ?1 AND job = ?2",
            &[&columns.key_second, &columns.job_hash()],
        )?;
        dismissals::apply(self.sql, None, &mut columns)?;
        let id = self.sql.insert(&INSERT, &columns.params())?;
        self.sql
            .execute("INSERT INTO bodies VALUES (?1, ?2, ?3)", &[&id, &marks.to_json(), &body])?;
        marks::rewrite(self.sql, RunId(id), None, Some((&marks, &columns)))?;
        means::add(self.sql, RunId(id), &means, &columns)?;
        self.tally.add(&columns);
        self.books.charge(id, run, &columns, None)?;
        self.names_added.extend(columns.name);
        Ok(true)
    }

    fn update(&mut self, saved: Saved, run: &Run, draft: Draft) -> Result<bool> {
        let Draft { mut columns, mut marks, means, body } = draft;
        let id = saved.id.0;
        let Some(old) = Stored::find(self.sql, saved.id)? else { return Ok(false) };
        if old.saved != saved || self.holder_of_key(&columns)?.is_some_and(|holder| holder != id) {
            return Ok(false);
        }
        columns.owner = self.owner(&columns)?;
        columns.was_expired = old.columns.was_expired;
        dismissals::apply(self.sql, Some(saved.id), &mut columns)?;
        marks.tags = old.marks.tags.clone();

        // A column that is set has its indexes rewritten, even if its value stays the same.
        let mut update = String::from("UPDATE runs SET revision = revision + 1");
        let mut params: Vec<&dyn Param> = vec![&id];
        let pairs = old.columns.params().into_iter().zip(columns.params());
        for (name, (was, is)) in Columns::NAMES.iter().zip(pairs) {
            if was.cell() != is.cell() {
                params.push(is);
                update += &format!(", {name} = ?{}", params.len());
            }
        }
        self.sql.execute(&(update + " WHERE id = ?1"), &params)?;
        if (&marks, &body) != (&old.marks, &old.body) {
            self.sql.execute(
                "INSERT INTO bodies VALUES (?1, ?2, ?3)
                 ON CONFLICT (id) DO UPDATE SET marks = ?2, body = ?3",
                &[&id, &marks.to_json(), &body],
            )?;
        }
        let (before, after) = ((&old.marks, &old.columns), (&marks, &columns));
        marks::rewrite(self.sql, saved.id, Some(before), Some(after))?;
        means::remove(self.sql, saved.id)?;
        means::add(self.sql, saved.id, &means, &columns)?;
        self.tally.subtract(&old.columns);
        self.tally.add(&columns);
        self.books.charge(id, run, &columns, Some(&old.columns))?;
        if old.columns.name != columns.name {
            self.names_dropped.extend(old.columns.name);
            self.names_added.extend(columns.name);
        }
        Ok(true)
    }

    /// Leaves the roll-ups to the caller.
    fn delete(&mut self, id: RunId) -> Result<Option<Columns>> {
        let Some(old) = Stored::find(self.sql, id)? else { return Ok(None) };
        self.sql.execute("DELETE FROM runs WHERE id = ?1", &[&id.0])?;
        self.sql.execute("DELETE FROM bodies WHERE id = ?1", &[&id.0])?;
        marks::rewrite(self.sql, id, Some((&old.marks, &old.columns)), None)?;
        means::remove(self.sql, id)?;
        dismissals::forget(self.sql, id)?;
        notes::forget(self.sql, id)?;
        fetches::forget(self.sql, id)?;
        cockpit::forget(self.sql, id)?;
        self.names_dropped.extend(old.columns.name.clone());
        Ok(Some(old.columns))
    }

    fn holder_of_key(&self, row: &Columns) -> Result<Option<i64>> {
        self.sql.value(
            "SELECT id FROM runs WHERE job_id = ?1 AND cluster = ?2 AND key_second = ?3",
            &[&row.job_id, &row.cluster, &row.key_second],
        )
    }

    fn owner(&mut self, row: &Columns) -> Result<i64> {
        const FIND: &str = "SELECT id FROM owners
            WHERE user_name IS NOT DISTINCT FROM ?1 AND project IS NOT DISTINCT FROM ?2";
        const ADD: &str = "INSERT INTO owners (user_name, project) VALUES (?1, ?2)";
        let pair = [row.user_name.clone(), row.project.clone()];
        if let Some(id) = self.owners.get(&pair) {
            return Ok(*id);
        }
        let params: [&dyn Param; 2] = [&row.user_name, &row.project];
        let id =
            self.sql.value(FIND, &params)?.map_or_else(|| self.sql.insert(ADD, &params), Ok)?;
        self.owners.insert(pair, id);
        Ok(id)
    }

    fn finish(self) -> Result<()> {
        self.tally.write(self.sql)?;
        self.books.write()?;
        names::change(self.sql, &self.names_added, &self.names_dropped)
    }
}
