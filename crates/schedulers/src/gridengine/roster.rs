//! Projects and access lists. Grid Engine knows no leads.

use std::collections::BTreeMap;

use super::command::{run, setting};
use crate::roster::UnixGroups;
use crate::{AskError, Host, People, Roster, Team};

pub fn ask(host: &Host) -> Result<Roster, AskError> {
    let mut sets = UserSets { host, groups: UnixGroups::new(host), known: BTreeMap::new() };
    let mut of_queues = People::default();
    for queue in names("-sql", host)? {
        let queue = qconf(&["-sq", &queue], host)?;
        let [allowed, denied] = ["user_lists", "xuser_lists"].map(|key| by_host(&queue, key));
        for place in allowed.keys().chain(denied.keys()) {
            let [allowed, denied] = [&allowed, &denied].map(|all| all.get(place).or(all.get("")));
            of_queues = of_queues.or(sets.admitted(allowed.copied(), denied.copied())?);
        }
    }
    let cell = qconf(&["-sconf"], host)?;
    let of_cell = sets.admitted(setting(&cell, "user_lists"), setting(&cell, "xuser_lists"))?;
    let mut roster = Roster { submitters: of_cell.and(of_queues), ..Roster::default() };
    for name in names("-sprjl", host)? {
        let project = qconf(&["-sprj", &name], host)?;
        let people = sets.admitted(setting(&project, "acl"), setting(&project, "xacl"))?;
        // That everybody may use a project makes nobody its member.
        if !people.is_open {
            roster.projects.insert(name.into(), Team { members: people.names, ..Team::default() });
        }
    }
    Ok(roster)
}

struct UserSets<'a> {
    host: &'a Host,
    groups: UnixGroups<'a>,
    known: BTreeMap<String, People>,
}

impl UserSets<'_> {
    /// With no set to allow, all are who are not denied.
    fn admitted(
        &mut self,
        allowed: Option<&str>,
        denied: Option<&str>,
    ) -> Result<People, AskError> {
        let allowed = self.in_any(allowed)?.unwrap_or(People::EVERYBODY);
        Ok(allowed.without(self.in_any(denied)?.unwrap_or_default()))
    }

    fn in_any(&mut self, sets: Option<&str>) -> Result<Option<People>, AskError> {
        let mut all: Option<People> = None;
        for set in items(sets) {
            all = Some(all.unwrap_or_default().or(self.members(set)?));
        }
        Ok(all)
    }

    fn members(&mut self, set: &str) -> Result<People, AskError> {
        if let Some(known) = self.known.get(set) {
            return Ok(known.clone());
        }
        let text = qconf(&["-su", set], self.host)?;
        let entries = || items(setting(&text, "entries"));
        let mut members = People::only(entries().filter(|entry| !entry.starts_with('@')));
        for group in entries().filter_map(|entry| entry.strip_prefix('@')) {
            members = members.or(self.groups.members(group)?);
        }
        self.known.insert(set.into(), members.clone());
        Ok(members)
    }
}

/// `a b,[node02=c]` is `a b` under the empty name, and `c` under `node02`.
fn by_host<'a>(queue: &'a str, key: &str) -> BTreeMap<&'a str, &'a str> {
    let mut parts = setting(queue, key).unwrap_or_default().split('[');
    let usual = parts.next().map(|sets| ("", sets));
    parts.filter_map(|part| part.split(']').next()?.split_once('=')).chain(usual).collect()
}

fn items(list: Option<&str>) -> impl Iterator<Item = &str> {
    let items = list.unwrap_or_default().split([',', ' ']);
    items.filter(|item| !item.is_empty() && !item.eq_ignore_ascii_case("none"))
}

/// `qconf` fails for a list that is empty.
fn names(option: &str, host: &Host) -> Result<Vec<String>, AskError> {
    match qconf(&[option], host) {
        Err(AskError::Refused { message, .. }) if message.ends_with("defined") => Ok(Vec::new()),
        other => Ok(other?.split_whitespace().map(Into::into).collect()),
    }
}

/// With its folded lines joined.
fn qconf(args: &[&str], host: &Host) -> Result<String, AskError> {
    Ok(run("qconf", args, host)?.replace("\\\n", " "))
}

#[test]
fn sets_groups_and_exceptions_for_hosts_add_up() {
    let qconf = r#"case "$*" in
        -sql) echo all.q ;;
        -sq*) printf 'user_lists   chemists,[node02=guests]\nxuser_lists  NONE\n' ;;
        -sconf) printf 'user_lists   none\nxuser_lists  barred\n' ;;
        -sprjl) printf 'chem\nopen\n' ;;
        '-sprj chem') printf 'acl chemists\nxacl NONE\n' ;;
        '-sprj open') printf 'acl NONE\nxacl barred\n' ;;
        '-su chemists') printf 'entries alice, \\\n        @lab\n' ;;
        '-su guests') echo entries gus ;;
        '-su barred') echo entries bob ;;
    esac"#;
    let getent = r#"[ "$1" = group ] && echo lab:x:7:bob || echo cy:x:1:7::/:/bin/sh"#;
    let fake = crate::testing::FakeHost::new().command("qconf", qconf).command("getent", getent);
    let roster = ask(&fake.host).unwrap();
    assert_eq!(roster.submitters, People::only(["alice", "cy", "gus"]));
    assert_eq!(Vec::from_iter(roster.projects.keys()), ["chem"]);
    assert_eq!(Vec::from_iter(&roster.projects["chem"].members), ["alice", "bob", "cy"]);
}
