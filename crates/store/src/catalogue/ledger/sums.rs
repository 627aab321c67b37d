//! Statements and balances, from the sums alone. They outlive the runs.

use jiff::Timestamp;
use jiff::civil::Date;
use jobgauge_ledger::{Balance, By, Entry, Figures, Ownership, Period, Question, Statement, Tally};
use jobgauge_model::Text;

use super::{PARTS_OF_ONE, SUMS, Tariff, UNKNOWN_DAY, date_of, day_number};
use crate::catalogue::query::Arguments;
use crate::catalogue::sql::{Cells, Sql};
use crate::catalogue::{Catalogue, Slice};
use crate::{Result, Sight};

const NAMED: [(By, &str); 5] = [
    (By::User, "whose.user_name"),
    (By::Project, "whose.project"),
    (By::Cluster, "r.cluster"),
    (By::Partition, "r.queue"),
    (By::Class, "r.node_class"),
];

impl Catalogue {
    /// Of the whole days that the period touches. It has no balances yet.
    pub fn statement(
        &self,
        sight: &Sight,
        question: &Question,
        now: Timestamp,
    ) -> Result<Statement> {
        let Tariff { accounting, zone } = &self.tariff;
        let question = Question { period: question.period.in_whole_days(zone), ..question.clone() };
        let mut tally = Tally::new(&question, zone);
        let entries = self.database.read(|sql| self.entries(sql, sight, &question))?;
        entries.iter().for_each(|entry| tally.add(entry));
        Ok(tally.finish(accounting, Vec::new(), now))
    }

    /// Of the configured and the stored grants of these projects, or of all. They count
    /// everybody's jobs, so the caller decides who may see which.
    pub fn balances(&self, projects: Option<&[Text]>, now: Timestamp) -> Result<Vec<Balance>> {
        let Tariff { accounting, zone } = &self.tariff;
        let stored = self.grants()?.into_iter().map(|(_, grant)| grant);
        let mut grants: Vec<_> = accounting.grants.iter().cloned().chain(stored).collect();
        grants.retain(|grant| projects.is_none_or(|projects| projects.contains(&grant.project)));
        grants.sort_by(|a, b| (&a.project, a.from).cmp(&(&b.project, b.from)));
        self.database.read(|sql| {
            let mut balances = Vec::new();
            for own in grants.chunk_by(|a, b| a.project == b.project) {
                let last = own.iter().fold(own[0].to, |last, grant| last.max(grant.to));
                let question = Question {
                    by: vec![By::Project, By::Cluster, By::Day],
                    period: Period::of_days(own[0].from, last, zone),
                    projects: vec![own[0].project.clone()],
                    ..Question::default()
                };
                let entries = self.entries(sql, &Sight::Everything, &question)?;
                balances.extend(accounting.balances(own.to_vec(), entries, now, zone));
            }
            Ok(balances)
        })
    }

    /// The first day for which one of the slice's runs was charged, whatever its own days.
    pub fn first_day_charged(&self, sight: &Sight, slice: &Slice) -> Result<Option<Date>> {
        let mut arguments = Arguments::default();
        let query = format!(
            "SELECT coalesce(min(r.day), {UNKNOWN_DAY}) FROM ledger r
             WHERE {} AND r.day > {UNKNOWN_DAY}",
            slice.on_any_day(sight, &mut arguments)
        );
        let day = self.database.read(|sql| sql.value::<i64>(&query, &arguments.params()))?;
        Ok(day.and_then(date_of))
    }

    /// Those that the user's jobs in sight have ever been charged to.
    pub(super) fn projects_charged_by(&self, sight: &Sight, user: &str) -> Result<Vec<Text>> {
        let mut arguments = Arguments::default();
        let (user, in_sight) = (arguments.add(user), arguments.in_sight(sight));
        let query = format!(
            "SELECT project FROM owners whose WHERE user_name = {user} AND project IS NOT NULL
               AND EXISTS (SELECT 1 FROM ledger r WHERE r.owner = whose.id AND {in_sight})"
        );
        self.database.read(|sql| sql.values(&query, &arguments.params()))
    }

    /// They name only what the question tells apart.
    fn entries(&self, sql: &Sql, sight: &Sight, question: &Question) -> Result<Vec<Entry>> {
        let mut arguments = Arguments::default();
        let mut tests = vec![arguments.in_sight(sight)];
        for (column, names) in [
            ("whose.user_name", &question.users),
            ("whose.project", &question.projects),
            ("r.cluster", &question.clusters),
        ] {
            let places = arguments.add_each(names);
            tests.extend(
                (!places.is_empty()).then(|| format!("{column} IN ({})", places.join(", "))),
            );
        }
        let (first, last) = question.period.days(&self.tariff.zone);
        let [first, last] = [first, last].map(|day| day.map(day_number));
        if first.or(last).is_some() {
            let first = arguments.add(first.unwrap_or(0).max(UNKNOWN_DAY + 1));
            tests.push(format!(
                "r.day BETWEEN {first} AND {}",
                arguments.add(last.unwrap_or(i64::MAX))
            ));
        }
        // The first day stays apart, for the runs that were carried over into it.
        let day = match question.by.iter().any(|by| by.is_time()) {
            true => Some("r.day".into()),
            false => first.map(|first| format!("CASE WHEN r.day = {first} THEN r.day END")),
        };
        let named = NAMED.map(|(by, column)| question.by.contains(&by).then_some(column));
        let keys: Vec<_> = named.into_iter().chain([day.as_deref(), Some("r.is_buy_in")]).collect();
        let query = format!(
            "SELECT {}, {} FROM ledger r JOIN owners whose ON whose.id = r.owner
             WHERE {} GROUP BY {}",
            Vec::from_iter(keys.iter().map(|key| key.unwrap_or("NULL"))).join(", "),
            SUMS.map(|column| format!("sum(r.{column})")).join(", "),
            tests.join(" AND "),
            Vec::from_iter(keys.iter().flatten().copied()).join(", "),
        );
        sql.rows(&query, &arguments.params(), entry)
    }
}

fn entry(cells: &Cells) -> Result<Entry> {
    let sum = |position: usize| cells.get::<f64>(NAMED.len() + 2 + position);
    let mut figures = Figures::default();
    for (figure, position) in figures.0.iter_mut().zip((5..).step_by(2)) {
        *figure = (sum(position + 1)? > 0.0).then_some(sum(position)? / PARTS_OF_ONE);
    }
    Ok(Entry {
        user: cells.get(0)?,
        project: cells.get(1)?,
        cluster: cells.get(2)?,
        partition: cells.get::<Option<Text>>(3)?.filter(|name| !name.is_empty()),
        class: cells.get(4)?,
        day: cells.get::<Option<i64>>(5)?.and_then(date_of),
        ownership: Ownership::of(cells.get(6)?),
        began: sum(1)? as u64,
        carried_over: sum(2)? as u64,
        undercharged: [sum(3)? as u64, sum(4)? as u64],
        figures,
    })
}
