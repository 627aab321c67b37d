//! One connection to the directory, and the questions that it is asked.

use std::collections::BTreeSet;

use jobgauge_model::Text;
use ldap3::{LdapConn, LdapError, Scope, SearchEntry, SearchResult, ldap_escape};

use super::{Directory, filled};
use crate::dn::{first_value, is_below, is_same};
use crate::{Fault, Group, Person};

const SIZE_LIMIT_EXCEEDED: u32 = 4;
const NO_SUCH_OBJECT: u32 = 32;
/// What directories say of a wrong password or name, or of an account that is locked.
const REFUSALS: [u32; 7] = [19, NO_SUCH_OBJECT, 34, 48, 49, 50, 53];
const ANY: &str = "(objectClass=*)";

pub struct Inquiry<'a> {
    directory: &'a Directory,
    url: &'a str,
    connection: LdapConn,
}

impl<'a> Inquiry<'a> {
    pub(super) fn open(
        directory: &'a Directory,
        url: &'a str,
        connection: LdapConn,
    ) -> Result<Self, Fault> {
        let mut inquiry = Self { directory, url, connection };
        inquiry.bind_reader()?;
        Ok(inquiry)
    }

    pub(super) fn log_in(&mut self, name: &str, password: &str) -> Result<Option<Person>, Fault> {
        let filter = filled(&self.directory.config.user_filter, name, "");
        let dn = match self.directory.dn_of(name) {
            Some(dn) => Some(dn),
            None => self.find(name, &filter)?.map(|entry| entry.dn),
        };
        let Some(dn) = dn.filter(|dn| !dn.is_empty()) else { return Ok(None) };
        if !self.bind(&dn, password)? {
            return Ok(None);
        }
        // The same eyes as in a later look-up, or groups would come and go.
        self.bind_reader()?;
        // The entry must be the one whose password was checked. Active Directory also takes
        // `ann@example.org` for a DN, and then only the filter tells.
        let entry =
            self.find(name, &filter)?.filter(|it| !dn.contains('=') || is_same(&it.dn, &dn));
        entry.map_or(Ok(None), |entry| self.describe(&entry))
    }

    /// By the name that the directory itself gives, which need not be the one that people type.
    pub fn look_up(&mut self, name: &str) -> Result<Option<Person>, Fault> {
        let config = &self.directory.config;
        let anybody = config.user_filter.replace("{user}", "*");
        let filter = format!("(&({}={}){anybody})", config.name_attribute, ldap_escape(name));
        let Some(entry) = self.find(name, &filter)? else { return Ok(None) };
        Ok(self.describe(&entry)?.filter(|person| person.name == name))
    }

    /// Of the groups that match, as far as the directory's size limit allows.
    pub fn members(&mut self, filter: &str) -> Result<BTreeSet<Text>, Fault> {
        let config = &self.directory.config;
        let Some(base) = &config.group_base else { return Ok(BTreeSet::new()) };
        let wanted = ["memberUid", "member", "uniqueMember"];
        let groups = self.search(base, Scope::Subtree, filter, &wanted, &[SIZE_LIMIT_EXCEEDED])?;
        let all = |attribute| groups.iter().flat_map(move |group| values(group, attribute));
        let mut names: BTreeSet<Text> = all("memberUid").map(Text::from).collect();
        for dn in all("member").chain(all("uniqueMember")).collect::<BTreeSet<_>>() {
            let found = self.search(dn, Scope::Base, ANY, &[&config.name_attribute], &REFUSALS)?;
            names.extend(found.first().and_then(|entry| self.name_in(entry)));
        }
        Ok(names)
    }

    /// Whether the entries that the configuration names can be seen.
    pub fn check_bases(&mut self) -> Result<(), Fault> {
        let config = &self.directory.config;
        for base in [&config.user_base, &config.group_base].into_iter().flatten() {
            self.search(base, Scope::Base, ANY, &["1.1"], &[])?;
        }
        Ok(())
    }

    /// A name that fits two entries is nobody's.
    fn find(&mut self, name: &str, filter: &str) -> Result<Option<SearchEntry>, Fault> {
        let config = &self.directory.config;
        let wanted = [&*config.name_attribute, &*config.mail_attribute, "memberOf"];
        let mut found = match (&config.user_base, self.directory.dn_of(name)) {
            (Some(base), _) => self.search(base, Scope::Subtree, filter, &wanted, &[])?,
            (None, Some(dn)) => {
                self.search(&dn, Scope::Base, filter, &wanted, &[NO_SUCH_OBJECT])?
            }
            (None, None) => Vec::new(),
        };
        Ok(found.pop().filter(|_| found.is_empty()))
    }

    fn describe(&mut self, entry: &SearchEntry) -> Result<Option<Person>, Fault> {
        let config = &self.directory.config;
        let Some(name) = self.name_in(entry) else { return Ok(None) };
        let mut dns: BTreeSet<String> = values(entry, "memberOf").map(String::from).collect();
        if let Some(base) = &config.group_base {
            // Elsewhere, people may be able to make a group of the same name.
            dns.retain(|dn| is_below(dn, base));
            let filter = filled(&config.group_filter, &name, &entry.dn);
            let groups = self.search(base, Scope::Subtree, &filter, &["1.1"], &[])?;
            dns.extend(groups.into_iter().map(|group| group.dn));
        }
        let groups = dns.iter().filter_map(|dn| Group::at(dn)).collect();
        let address = values(entry, &config.mail_attribute).next().map(String::from);
        Ok(Some(Person { name, subject: None, groups, address }))
    }

    /// Of several, always the same one: that in the DN, or else the first in the alphabet.
    fn name_in(&self, entry: &SearchEntry) -> Option<Text> {
        let in_dn = first_value(&entry.dn).unwrap_or_default();
        let names = values(entry, &self.directory.config.name_attribute);
        names.min_by_key(|name| (!name.eq_ignore_ascii_case(&in_dn), *name)).map(Text::from)
    }

    fn bind_reader(&mut self) -> Result<(), Fault> {
        let directory = self.directory;
        match &directory.reader {
            Some((dn, password)) if !self.bind(dn, password)? => {
                Err(Fault(format!("{} refuses the password of {dn}", self.url)))
            }
            None if directory.can_look_up() => self.bind("", "").map(drop),
            _ => Ok(()),
        }
    }

    fn bind(&mut self, dn: &str, password: &str) -> Result<bool, Fault> {
        let connection = self.connection.with_timeout(self.directory.config.timeout);
        let outcome = connection.simple_bind(dn, password).and_then(|result| {
            if REFUSALS.contains(&result.rc) { Ok(false) } else { result.success().map(|_| true) }
        });
        outcome.map_err(|cause| fault(self.url, "cannot bind", cause))
    }

    fn search(
        &mut self,
        base: &str,
        scope: Scope,
        filter: &str,
        attributes: &[&str],
        harmless: &[u32],
    ) -> Result<Vec<SearchEntry>, Fault> {
        let connection = self.connection.with_timeout(self.directory.config.timeout);
        let found = connection.search(base, scope, filter, attributes.to_vec());
        let found = found.and_then(|SearchResult(entries, result)| {
            if harmless.contains(&result.rc) {
                Ok(entries)
            } else {
                result.success().map(|_| entries)
            }
        });
        // A direct bind's base holds what was typed, which may be a password.
        let place = if scope == Scope::Base && !harmless.is_empty() { "an entry" } else { base };
        let found =
            found.map_err(|cause| fault(self.url, &format!("cannot search {place}"), cause))?;
        Ok(found.into_iter().map(SearchEntry::construct).collect())
    }
}

impl Drop for Inquiry<'_> {
    /// Directories log a connection that just ends as lost.
    fn drop(&mut self) {
        let _ = self.connection.with_timeout(std::time::Duration::from_millis(200)).unbind();
    }
}

pub(super) fn fault(url: &str, what: &str, cause: LdapError) -> Fault {
    match cause {
        LdapError::Timeout { .. } => Fault(format!("{url}: {what}: no answer in time")),
        cause => Fault(format!("{url}: {what}: {cause}")),
    }
}

fn values<'a>(entry: &'a SearchEntry, attribute: &'a str) -> impl Iterator<Item = &'a str> {
    let found = entry.attrs.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(attribute));
    found.flat_map(|(_, values)| values).map(String::as_str)
}
