//! The members of the Unix groups that access lists name.

use std::collections::BTreeMap;

use super::People;
use crate::{AskError, Host};

pub struct UnixGroups<'a> {
    host: &'a Host,
    /// `getent passwd`, for those whose primary group it is.
    users: Option<String>,
    known: BTreeMap<String, People>,
}

impl<'a> UnixGroups<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { host, users: None, known: BTreeMap::new() }
    }

    pub fn members(&mut self, group: &str) -> Result<People, AskError> {
        if let Some(known) = self.known.get(group) {
            return Ok(known.clone());
        }
        let entry = match self.host.run("getent", &["group", "--", group]) {
            Err(AskError::Refused { .. }) => return Ok(People::default()),
            other => other?.into_text()?,
        };
        let fields: Vec<_> = entry.trim().split(':').collect();
        let [_, _, id, listed] = fields[..] else { return Ok(People::default()) };
        if self.users.is_none() {
            self.users = Some(self.host.run("getent", &["passwd"])?.into_text()?);
        }
        let users = self.users.as_deref().unwrap_or_default().lines();
        let primary = users.filter(|user| user.split(':').nth(3) == Some(id));
        let names = primary.filter_map(|user| user.split(':').next()).chain(listed.split(','));
        let members = People::only(names.filter(|name| !name.is_empty()));
        self.known.insert(group.into(), members.clone());
        Ok(members)
    }
}
