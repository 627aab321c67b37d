//! A run's place in the list, and cursors, which name a place.

use std::cmp::Ordering;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::conditions::Stretch;
use super::{Sort, SortKey};
use crate::catalogue::columns::NEVER;
use crate::catalogue::means;
use crate::catalogue::query::Arguments;
use crate::catalogue::sql::Cells;
use crate::catalogue::values::Value;
use crate::{Error, Result};

const CURSOR_VERSION: u8 = 1;

/// Runs are ordered by the key, then by time and id in the same direction.
#[derive(Clone, Debug)]
pub(super) struct Place {
    /// Null if it is unknown.
    pub key: Value,
    pub at: i64,
    pub id: i64,
    /// The array that it is folded into.
    pub family: Option<i64>,
}

impl Place {
    /// Reads the cells that [`Sort::columns`] names.
    pub fn read(cells: &Cells, folds_arrays: bool) -> Result<Self> {
        let (at, id) = (cells.get(0)?, cells.get(1)?);
        let family = if folds_arrays { cells.get(2)? } else { None };
        let key = Some(cells.get(3)?).filter(|key| *key != Value::Whole(NEVER));
        Ok(Self { key: key.unwrap_or(Value::Null), at, id, family })
    }

    pub fn is_known(&self) -> bool {
        self.key != Value::Null
    }

    pub fn to_cursor(&self, sort: Sort) -> String {
        let parts = (CURSOR_VERSION, sort.name(), &self.key, self.at, self.id);
        URL_SAFE_NO_PAD.encode(serde_json::to_vec(&parts).unwrap_or_default())
    }

    pub fn from_cursor(cursor: &str, sort: Sort) -> Result<Self> {
        let read = || {
            let json = URL_SAFE_NO_PAD.decode(cursor).ok()?;
            let (version, name, key, at, id): (u8, String, _, _, _) =
                serde_json::from_slice(&json).ok()?;
            let place = Self { key, at, id, family: None };
            let is_text = matches!(place.key, Value::Text(_));
            let fits = !place.is_known() || is_text == sort.key.is_text();
            (version == CURSOR_VERSION && name == sort.name() && fits).then_some(place)
        };
        read().ok_or_else(|| {
            Error::Refused("parameter after: it is not the `next` of a list in this order".into())
        })
    }
}

impl Sort {
    pub(super) fn compare(self, a: &Place, b: &Place) -> Ordering {
        let by_key = a.key.partial_cmp(&b.key).unwrap_or(Ordering::Equal);
        let rising = by_key.then((a.at, a.id).cmp(&(b.at, b.id)));
        b.is_known().cmp(&a.is_known()).then(if self.is_ascending {
            rising
        } else {
            rising.reverse()
        })
    }

    /// What a [`Place`] is read from.
    pub(super) fn columns(self, from: Source) -> String {
        format!("r.at, r.id, r.family, {}", self.key.term(from))
    }

    /// Orders [`Self::columns`], among the runs whose key is known or among the others.
    pub(super) fn order_by(self, are_known: bool) -> String {
        let way = if self.is_ascending { "ASC" } else { "DESC" };
        let key = if self.needs_key(are_known) { format!("4 {way}, ") } else { String::new() };
        format!("ORDER BY {key}1 {way}, 2 {way}")
    }

    /// Of the runs whose key is known if the place's is, holds for those after it, or for the rest.
    pub(super) fn beside(
        self,
        place: &Place,
        is_after: bool,
        from: Source,
        arguments: &mut Arguments,
    ) -> String {
        let sign = match (self.is_ascending, is_after) {
            (true, true) => ">",
            (true, false) => "<=",
            (false, true) => "<",
            (false, false) => ">=",
        };
        let (at, id) = (arguments.add(place.at), arguments.add(place.id));
        if self.needs_key(place.is_known()) {
            let (term, key) = (self.key.term(from), arguments.add(&place.key));
            format!("({term}, r.at, r.id) {sign} ({key}, {at}, {id})")
        } else {
            format!("(r.at, r.id) {sign} ({at}, {id})")
        }
    }

    fn needs_key(self, is_known: bool) -> bool {
        is_known && self.key != SortKey::Start
    }

    fn name(self) -> String {
        format!("{}{}", if self.is_ascending { '+' } else { '-' }, self.key.term(Source::Runs))
    }
}

/// What a query starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Runs,
    /// [`SortKey::stretch`], which for a mean is a table of its own.
    KnownKeys,
}

impl SortKey {
    /// By the mean of this metric on one of the run's nodes.
    pub fn mean_of(metric: &str) -> Self {
        Self::Mean(means::number_of(metric))
    }

    /// The runs in this order: those whose key is known, or the others.
    pub(super) fn stretch(self, from: Source) -> Stretch {
        let Self::Mean(metric) = self else { return Stretch::of(self.column()) };
        if from == Source::Runs {
            return Stretch::of(Self::Start.column());
        }
        let tables =
            "means r INDEXED BY means_by_size LEFT JOIN runs rest ON rest.id = r.id".into();
        Stretch { tables, terms: vec![format!("r.metric = {metric}")], ..Stretch::default() }
    }

    /// But for a mean, it has an index named after it.
    pub(super) fn column(self) -> &'static str {
        match self {
            Self::Start => "at",
            Self::Submit => "submitted",
            Self::End => "ended",
            Self::Id => "serial",
            Self::Name => "name",
            Self::User => "user_name",
            Self::Project => "project",
            Self::Cluster => "cluster",
            Self::Partition => "queue",
            Self::State => "state",
            Self::Elapsed => "elapsed",
            Self::Nodes => "nodes",
            Self::Cpus => "cpus",
            Self::Gpus => "gpus",
            Self::CpuEfficiency => "cpu_efficiency",
            Self::MemEfficiency => "mem_efficiency",
            Self::TimeEfficiency => "time_efficiency",
            Self::GpuEfficiency => "gpu_efficiency",
            Self::Waste => "waste",
            Self::Verdict => "gravity",
            Self::Mean(_) => "mean",
        }
    }

    /// Holds for the runs whose key is known, or for the others.
    pub(super) fn is_known(self, is_known: bool, from: Source) -> String {
        match (self, is_known) {
            // The sign keeps the database from starting here, in place of a closer bound.
            (Self::Start, true) => format!("+r.at > {NEVER}"),
            (Self::Start, false) => format!("r.at = {NEVER}"),
            (_, true) => format!("{} IS NOT NULL", self.term(from)),
            (_, false) => format!("{} IS NULL", self.term(from)),
        }
    }

    fn is_text(self) -> bool {
        use SortKey::{Cluster, Name, Partition, Project, State, User};
        matches!(self, Name | User | Project | Cluster | Partition | State)
    }

    fn term(self, from: Source) -> String {
        match self {
            Self::Start => "r.at".into(),
            Self::Mean(metric) if from == Source::Runs => {
                format!("(SELECT mean FROM means WHERE id = r.id AND metric = {metric})")
            }
            _ => self.column().into(),
        }
    }
}
