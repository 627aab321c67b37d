//! Usage, added up by whatever was asked.

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jobgauge_model::{DEFAULT_CLUSTER, Energy, Job, Text, text};
use serde::{Deserialize, Serialize};

use crate::figures::add;
use crate::period::{monday_of, months_around};
use crate::quota::Quotas;
use crate::{
    Accounting, Balance, Bill, Counted, Figure, Figures, Grant, Line, Ownership, Period, Rate,
};

/// An empty list lets everything through.
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub by: Vec<By>,
    pub period: Period,
    pub users: Vec<Text>,
    pub projects: Vec<Text>,
    pub clusters: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum By {
    User,
    Project,
    Cluster,
    Partition,
    Class,
    Ownership,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub by: Vec<By>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// In the site's time zone.
    pub period: String,
    /// In the order of time if it is by time, and otherwise the largest first.
    pub rows: Vec<Row>,
    pub total: Row,
    /// Today's.
    pub rates: Vec<ClassRate>,
    pub balances: Vec<Balance>,
    /// Today's. Whoever can run the commands adds them.
    #[serde(default)]
    pub quotas: Quotas,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// One for each of [`Statement::by`].
    pub keys: Vec<Option<Text>>,
    /// Those that ran in its time, for however short a part of it.
    pub jobs: u64,
    /// Those of them whose record lacks something that has a price.
    pub undercharged_jobs: u64,
    pub figures: Figures,
    /// The part of its service units that is for buy-in nodes.
    pub buy_in_units: Option<f64>,
    pub measured: Option<Energy>,
    pub estimated: Option<Energy>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassRate {
    pub class: Text,
    pub ownership: Ownership,
    pub rate: Rate,
}

/// A line of a bill with whose it is, or a sum of such lines.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub user: Option<Text>,
    pub project: Option<Text>,
    pub cluster: Option<Text>,
    pub partition: Option<Text>,
    pub class: Option<Text>,
    pub ownership: Ownership,
    pub day: Option<Date>,
    /// Runs, as in [`Counted`].
    pub began: u64,
    pub carried_over: u64,
    /// Those of either kind that are [`Line::is_undercharged`].
    pub undercharged: [u64; 2],
    pub figures: Figures,
}

/// A statement in the making.
pub struct Tally<'a> {
    question: &'a Question,
    zone: &'a TimeZone,
    first_day: Option<Date>,
    rows: HashMap<Vec<Option<Text>>, Row>,
    total: Row,
}

impl<'a> Tally<'a> {
    pub fn new(question: &'a Question, zone: &'a TimeZone) -> Self {
        let first_day = question.period.days(zone).0;
        Self { question, zone, first_day, rows: HashMap::new(), total: Row::default() }
    }

    /// The caller sees to it that the entry is one that was asked about.
    pub fn add(&mut self, entry: &Entry) {
        let by = &self.question.by;
        let opens_period = entry.day.is_some() && entry.day == self.first_day;
        let opens_row = by.iter().any(|by| entry.day.is_some_and(|day| by.opens_with(day)));
        self.total.add(entry, opens_period);
        let keys = by.iter().map(|by| by.key(entry)).collect();
        self.rows.entry(keys).or_default().add(entry, opens_period || opens_row);
    }

    pub fn finish(
        self,
        accounting: &Accounting,
        balances: Vec<Balance>,
        now: Timestamp,
    ) -> Statement {
        let Question { by, period, .. } = self.question.clone();
        let priced = |keys, row: Row| Row {
            keys,
            measured: row.figures[Figure::MeasuredKwh].map(|kwh| accounting.priced(kwh, false)),
            estimated: row.figures[Figure::EstimatedKwh].map(|kwh| accounting.priced(kwh, true)),
            ..row
        };
        let mut rows: Vec<_> = self.rows.into_iter().map(|(keys, row)| priced(keys, row)).collect();
        rows.sort_by(|a, b| a.keys.cmp(&b.keys));
        if !by.iter().any(|by| by.is_time()) {
            let size = |row: &Row| row.figures[Figure::ServiceUnits].unwrap_or(0.0);
            rows.sort_by(|a, b| size(b).total_cmp(&size(a)));
        }
        Statement {
            quotas: Quotas::default(),
            by,
            since: period.since,
            until: period.until,
            period: period.words(self.zone),
            rows,
            total: priced(Vec::new(), self.total),
            rates: accounting.rates_on(self.zone.to_datetime(now).date()),
            balances,
        }
    }
}

impl Question {
    /// Each once. With none, by project, unless projects are named, and then by user.
    pub fn by(mut self, wanted: &[By]) -> Self {
        let usual = [if self.projects.is_empty() { By::Project } else { By::User }];
        for by in if wanted.is_empty() { &usual } else { wanted } {
            if !self.by.contains(by) {
                self.by.push(*by);
            }
        }
        self
    }

    /// Whether the grant is for any of its days and clusters.
    pub fn takes_in(&self, grant: &Grant, zone: &TimeZone) -> bool {
        let (first, last) = self.period.days(zone);
        first.is_none_or(|first| first <= grant.to)
            && last.is_none_or(|last| grant.from <= last)
            && (self.clusters.is_empty()
                || grant.cluster.iter().all(|own| self.clusters.contains(own)))
    }

    /// Whatever its time.
    pub fn is_about(&self, job: &Job) -> bool {
        let has = |names: &[Text], own: Option<&str>| {
            names.is_empty() || names.iter().any(|name| Some(name.as_str()) == own)
        };
        has(&self.users, job.user.as_deref())
            && has(&self.projects, job.project.as_deref())
            && has(&self.clusters, job.cluster.as_deref().or(Some(DEFAULT_CLUSTER)))
    }
}

impl Bill {
    pub fn entries(self, job: &Job) -> impl Iterator<Item = Entry> {
        self.lines.into_iter().map(
            |Line { day, class, ownership, counted, figures, is_undercharged, .. }| Entry {
                user: job.user.clone(),
                project: job.project.clone(),
                cluster: job.cluster.clone().or(Some(DEFAULT_CLUSTER.into())),
                partition: job.partition.clone(),
                class: Some(class),
                ownership,
                day,
                began: (counted == Counted::Began).into(),
                carried_over: (counted == Counted::CarriedOver).into(),
                undercharged: [Counted::Began, Counted::CarriedOver]
                    .map(|way| (is_undercharged && counted == way).into()),
                figures,
            },
        )
    }
}

impl Row {
    /// Its keys as one: `ann/2026-03`. `None` if none of them is known.
    pub fn key(&self) -> Option<String> {
        let keys: Vec<_> = self.keys.iter().map(|key| key.as_deref().unwrap_or_default()).collect();
        self.keys.iter().any(Option::is_some).then(|| keys.join("/"))
    }

    pub fn units_on(&self, ownership: Ownership) -> Option<f64> {
        let (all, buy_in) = (self.figures[Figure::ServiceUnits]?, self.buy_in_units.unwrap_or(0.0));
        Some(if ownership == Ownership::BuyIn { buy_in } else { (all - buy_in).max(0.0) })
    }

    fn add(&mut self, entry: &Entry, is_first_day: bool) {
        let jobs =
            |[began, carried_over]: [u64; 2]| began + if is_first_day { carried_over } else { 0 };
        self.jobs += jobs([entry.began, entry.carried_over]);
        self.undercharged_jobs += jobs(entry.undercharged);
        self.figures += entry.figures;
        if entry.ownership == Ownership::BuyIn {
            add(&mut self.buy_in_units, entry.figures[Figure::ServiceUnits]);
        }
    }
}

impl By {
    #[rustfmt::skip]
    pub const ALL: [Self; 11] = [
        Self::User, Self::Project, Self::Cluster, Self::Partition, Self::Class, Self::Ownership,
        Self::Day, Self::Week, Self::Month, Self::Quarter, Self::Year,
    ];

    pub fn id(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
            Self::Cluster => "cluster",
            Self::Partition => "partition",
            Self::Class => "class",
            Self::Ownership => "ownership",
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::Quarter => "quarter",
            Self::Year => "year",
        }
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|by| by.id() == id)
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Day | Self::Week | Self::Month | Self::Quarter | Self::Year)
    }

    fn key(self, entry: &Entry) -> Option<Text> {
        let written = |format: &str| entry.day.map(|day| text!("{}", day.strftime(format)));
        match self {
            Self::User => entry.user.clone(),
            Self::Project => entry.project.clone(),
            Self::Cluster => entry.cluster.clone(),
            Self::Partition => entry.partition.clone(),
            Self::Class => entry.class.clone(),
            Self::Ownership => Some(entry.ownership.id().into()),
            Self::Day => written("%F"),
            Self::Week => written("%G-W%V"),
            Self::Month => written("%Y-%m"),
            Self::Quarter => written("%Y-Q%q"),
            Self::Year => written("%Y"),
        }
    }

    fn opens_with(self, day: Date) -> bool {
        let opens = |months| months_around(day, months).is_some_and(|(first, _)| first == day);
        match self {
            Self::Day => true,
            Self::Week => monday_of(day) == Some(day),
            Self::Month => opens(1),
            Self::Quarter => opens(3),
            Self::Year => opens(12),
            _ => false,
        }
    }
}

#[test]
fn a_job_counts_in_each_row_that_it_ran_in_and_once_in_the_total() {
    use crate::testing::{accounting, berlin, job};

    let site = accounting("class = [{ name = 'ours', hosts = 'n1', ownership = 'buy-in' }]");
    let mut job = job("2026-03-30T00:00+02", 96.0);
    job.hosts = jobgauge_model::HostList::parse("n[1-4]").ok();
    let rows = |by: &[By]| {
        let (question, zone) = (Question { by: by.into(), ..Question::default() }, berlin());
        let mut tally = Tally::new(&question, &zone);
        site.bill(&job, None, question.period, &zone).entries(&job).for_each(|e| tally.add(&e));
        let Statement { rows, total, .. } = tally.finish(&site, Vec::new(), Timestamp::UNIX_EPOCH);
        let words = |row: &Row| {
            let keys: Vec<_> = row.keys.iter().flatten().cloned().collect();
            let [shared, bought] = [false, true].map(|is| row.units_on(Ownership::of(is)).unwrap());
            format!("{} {} {shared} {bought}", keys.join("/"), row.jobs)
        };
        rows.iter().chain([&total]).map(words).collect::<Vec<_>>()
    };
    assert_eq!(
        rows(&[By::User, By::Quarter]),
        ["ann/2026-Q1 1 144 48", "ann/2026-Q2 1 144 48", " 1 288 96"]
    );
    assert_eq!(rows(&[By::Week]), ["2026-W14 1 288 96", " 1 288 96"]);
    assert_eq!(rows(&[By::Class]), ["default 1 288 0", "ours 0 0 96", " 1 288 96"]);
}
