//! What a scheduler knows of people: who may submit jobs, and who belongs to which project.

mod unix_groups;

use std::collections::{BTreeMap, BTreeSet};

use jobgauge_model::Text;
use serde::{Deserialize, Serialize};

pub(crate) use unix_groups::UnixGroups;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    pub submitters: People,
    pub projects: BTreeMap<Text, Team>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Team {
    pub members: BTreeSet<Text>,
    pub leads: BTreeSet<Text>,
}

/// Only those named or, where it is open, all but them. The default is nobody.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct People {
    pub is_open: bool,
    pub names: BTreeSet<Text>,
}

impl People {
    pub(crate) const EVERYBODY: Self = Self { is_open: true, names: BTreeSet::new() };

    pub(crate) fn only(names: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        Self { is_open: false, names: names.into_iter().map(Into::into).collect() }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.is_open != self.names.contains(name)
    }

    /// Puts some in or takes them out, in a time that does not grow with those who stay.
    pub(crate) fn set(&mut self, some: Self, are_in: bool) {
        if some.is_open {
            let all = std::mem::take(self);
            *self = if are_in { all.or(some) } else { all.without(some) };
        } else if are_in == self.is_open {
            some.names.iter().for_each(|name| _ = self.names.remove(name));
        } else {
            self.names.extend(some.names);
        }
    }

    pub(crate) fn or(self, other: Self) -> Self {
        self.combine(&other, |one, other| one || other)
    }

    pub(crate) fn and(self, other: Self) -> Self {
        self.combine(&other, |one, other| one && other)
    }

    pub(crate) fn without(self, other: Self) -> Self {
        self.combine(&other, |one, other| one && !other)
    }

    fn combine(&self, other: &Self, rule: fn(bool, bool) -> bool) -> Self {
        let is_open = rule(self.is_open, other.is_open);
        let is_exception =
            |name: &&Text| rule(self.contains(name), other.contains(name)) != is_open;
        Self {
            is_open,
            names: self.names.union(&other.names).filter(is_exception).cloned().collect(),
        }
    }
}
