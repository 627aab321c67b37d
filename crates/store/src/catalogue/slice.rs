//! A part of the daily roll-ups.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::Text;

use super::query::Arguments;
use super::tally::EVERYBODY;
use crate::Sight;

/// The runs that ended on some days, narrowed to a user, a project or a cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slice {
    pub user: Option<Text>,
    pub project: Option<Text>,
    pub cluster: Option<Text>,
    /// As [`day_of`] counts.
    pub first_day: i64,
    /// Included.
    pub last_day: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    User,
    Project,
}

/// The day in the site's time zone, counted from 1970.
pub fn day_of(at: Timestamp, zone: &TimeZone) -> i64 {
    (at.as_second() + i64::from(zone.to_offset(at).seconds())).div_euclid(86_400)
}

impl Slice {
    /// Holds for the rows of roll-up `r` that are in the slice and in sight.
    pub(super) fn test(&self, sight: &Sight, arguments: &mut Arguments) -> String {
        format!("{} AND {}", self.on_any_day(sight, arguments), self.days(arguments))
    }

    pub(super) fn days(&self, arguments: &mut Arguments) -> String {
        let (first, last) = (arguments.add(self.first_day), arguments.add(self.last_day));
        format!("r.day BETWEEN {first} AND {last}")
    }

    /// As [`Self::on_any_day`], for the single days of `usage` or `waste`, if no owner is told apart.
    pub(super) fn summed_up(&self, sight: &Sight, arguments: &mut Arguments) -> String {
        if *sight != Sight::Everything || self.user.is_some() || self.project.is_some() {
            return format!("r.span = 1 AND {}", self.on_any_day(sight, arguments));
        }
        format!("r.span = 1 AND r.owner = {EVERYBODY}{}", self.on_cluster(arguments))
    }

    /// It always lists the owners. That leaves out the rows which sum up everybody's, and lets the
    /// database look up each owner's days.
    pub(super) fn on_any_day(&self, sight: &Sight, arguments: &mut Arguments) -> String {
        let mut owners = String::from("SELECT s.id FROM owners s WHERE TRUE");
        for (column, name) in [("user_name", &self.user), ("project", &self.project)] {
            if let Some(name) = name {
                owners += &format!(" AND s.{column} = {}", arguments.add(name));
            }
        }
        let in_sight = arguments.in_sight(sight);
        format!("r.owner IN ({owners}) AND {in_sight}{}", self.on_cluster(arguments))
    }

    /// A further term, if it has a cluster.
    pub(super) fn on_cluster(&self, arguments: &mut Arguments) -> String {
        let term = |cluster| format!(" AND r.cluster = {}", arguments.add(cluster));
        self.cluster.as_ref().map(term).unwrap_or_default()
    }

    /// Which stretch of `step` days a row of roll-up `r` is in.
    pub(super) fn step_number(&self, step: i64, arguments: &mut Arguments) -> String {
        format!("(r.day - {}) / {}", arguments.add(self.first_day), arguments.add(step.max(1)))
    }
}

impl Grouping {
    /// Of the table of owners, `o`.
    pub(super) fn column(self) -> &'static str {
        match self {
            Self::User => "o.user_name",
            Self::Project => "o.project",
        }
    }
}
