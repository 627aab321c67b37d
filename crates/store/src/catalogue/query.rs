//! Queries whose text is put together at run time. Values never become part of that text.

use jobgauge_model::Text;

use super::tally::EVERYBODY;
use super::values::{Param, Value};
use crate::Sight;

/// The values for the `?n` of one or several queries.
#[derive(Clone, Default)]
pub(super) struct Arguments(Vec<Value>);

impl Arguments {
    /// Returns the value's `?n`.
    pub fn add(&mut self, value: impl Param) -> String {
        self.0.push(Value::of(&value));
        format!("?{}", self.0.len())
    }

    pub fn add_each(&mut self, values: &[impl Param]) -> Vec<String> {
        values.iter().map(|value| self.add(value)).collect()
    }

    pub fn params(&self) -> Vec<&dyn Param> {
        self.0.iter().map(|value| value as &dyn Param).collect()
    }

    /// Holds for the rows of table `r` that are in sight.
    pub fn in_sight(&mut self, sight: &Sight) -> String {
        match sight {
            Sight::Everything => "TRUE".into(),
            Sight::Own { user, projects } => self.owned_by(std::slice::from_ref(user), projects),
            Sight::Nothing => "FALSE".into(),
        }
    }

    /// Holds for the rows of roll-up `r` that add up to the sight.
    pub fn rolled_up(&mut self, sight: &Sight) -> String {
        match sight {
            Sight::Everything => format!("r.owner = {EVERYBODY}"),
            _ => self.in_sight(sight),
        }
    }

    /// Holds for the rows of table `r` that belong to any of these users or projects.
    pub fn owned_by(&mut self, users: &[Text], projects: &[Text]) -> String {
        let lists = [("user_name", users), ("project", projects)];
        let tests: Vec<_> = (lists.iter().filter(|(_, names)| !names.is_empty()))
            .map(|(column, names)| format!("o.{column} IN ({})", self.add_each(names).join(", ")))
            .collect();
        format!("r.owner IN (SELECT o.id FROM owners o WHERE {})", tests.join(" OR "))
    }
}
