//! The access lists of the server and its queues. A PBS project is only a label, with no members.

use super::attributes::Attributes;
use super::listing;
use crate::roster::UnixGroups;
use crate::{AskError, Host, People, Roster};

pub fn ask(host: &Host) -> Result<Roster, AskError> {
    // A tab begins the rest of a folded line.
    let list = |what| host.run("qstat", &[what, "-f"])?.into_text();
    let [server, queues] = [list("-B")?, list("-Q")?].map(|text| text.replace("\n\t", ""));
    let mut groups = UnixGroups::new(host);
    let mut in_any = |listed: &str| {
        listing::blocks(listed).iter().try_fold(People::default(), |all, (_, attributes)| {
            Ok::<_, AskError>(all.or(admitted(attributes, &mut groups)?))
        })
    };
    Ok(Roster { submitters: in_any(&server)?.and(in_any(&queues)?), ..Roster::default() })
}

fn admitted(place: &Attributes, groups: &mut UnixGroups) -> Result<People, AskError> {
    let list = |switch, name| place.is_true(switch).then(|| place.get(name).unwrap_or_default());
    let user = |entry: &str| match entry.split('@').next() {
        // Torque's.
        Some("*") => Ok(People::EVERYBODY),
        name => Ok(People::only(name)),
    };
    let users = list("acl_user_enable", "acl_users").map(|acl| allowed_by(acl, user));
    let members = list("acl_group_enable", "acl_groups");
    let members = members.map(|acl| allowed_by(acl, |group| groups.members(group)));
    Ok(match (users.transpose()?, members.transpose()?) {
        (Some(users), Some(members)) if place.is_true("acl_logic_or") => users.or(members),
        (Some(users), Some(members)) => users.and(members),
        (users, members) => users.or(members).unwrap_or(People::EVERYBODY),
    })
}

/// The first entry that matches decides. A sign alone says what holds where none does.
fn allowed_by(
    acl: &str,
    mut meant: impl FnMut(&str) -> Result<People, AskError>,
) -> Result<People, AskError> {
    let entries = || acl.split(',').map(str::trim);
    let is_open = entries().rfind(|entry| matches!(*entry, "+" | "-")) == Some("+");
    let mut allowed = People { is_open, ..People::default() };
    for entry in entries().rev().filter(|entry| !matches!(*entry, "" | "+" | "-")) {
        let people = meant(entry.trim_start_matches(['+', '-']))?;
        allowed.set(people, !entry.starts_with('-'));
    }
    Ok(allowed)
}

#[test]
fn a_submitter_passes_the_server_and_one_queue() {
    let invented = r#"case $1 in
        -B) printf 'Server: head\n    acl_user_enable = True\n    acl_users = +,-eve@*\n' ;;
        -Q) printf 'Queue: a\n    acl_user_enable = True\n    acl_users = alice@*,eve,b\n\tob\n'
            printf 'Queue: b\n    acl_group_enable = True\n    acl_groups = lab\n' ;;
    esac"#;
    let getent = r#"[ "$1" = passwd ] || echo lab:x:7:cy"#;
    let fake = crate::testing::FakeHost::new().command("qstat", invented).command("getent", getent);
    assert_eq!(ask(&fake.host).unwrap().submitters, People::only(["alice", "bob", "cy"]));
}
