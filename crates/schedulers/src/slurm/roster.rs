//! Associations and coordinators. Slurm itself hands both down to sub-accounts.

use super::Slurm;
use crate::{AskError, BatchSystem, Host, Roster};

pub fn ask(host: &Host) -> Result<Roster, AskError> {
    let show =
        |what: &[&str]| host.run("sacctmgr", &[&["-nP", "show"], what].concat())?.into_text();
    // One database may serve several clusters.
    let cluster = Slurm.watch().cluster_name(host)?;
    let cluster = cluster.map(|name| format!("cluster={name}"));
    let mut associations = vec!["associations", "format=account,user,maxsubmitjobs"];
    associations.extend(cluster.as_deref());
    let coordinators = ["accounts", "withcoord", "format=account,coordinators"];
    let roster = parse(&show(&associations)?, &show(&coordinators)?);
    if roster.projects.is_empty() {
        return Err(AskError::unreadable("the associations", "sacctmgr lists none"));
    }
    Ok(roster)
}

fn parse(associations: &str, coordinators: &str) -> Roster {
    let mut roster = Roster::default();
    for line in associations.lines() {
        let [account, user, most_jobs] = line.split('|').collect::<Vec<_>>()[..] else { continue };
        let team = roster.projects.entry(account.into()).or_default();
        if !user.is_empty() {
            team.members.insert(user.into());
            // The usual way to bar somebody and keep their history.
            if most_jobs != "0" {
                roster.submitters.names.insert(user.into());
            }
        }
    }
    for (account, names) in coordinators.lines().filter_map(|line| line.split_once('|')) {
        if let Some(team) = roster.projects.get_mut(account) {
            team.leads.extend(names.split(',').filter(|name| !name.is_empty()).map(Into::into));
        }
    }
    roster
}

#[test]
fn a_barred_user_stays_a_member_and_another_clusters_account_is_left_out() {
    let associations = "biology||0\nbiology|bob|0\nphysics||\nphysics|alice|\noptics||\n";
    let roster = parse(associations, "biology|\noptics|alice,bob\nphysics|alice\nelsewhere|eve\n");
    assert_eq!(roster.submitters, crate::People::only(["alice"]));
    assert_eq!(Vec::from_iter(roster.projects.keys()), ["biology", "optics", "physics"]);
    assert_eq!(Vec::from_iter(&roster.projects["biology"].members), ["bob"]);
    assert_eq!(Vec::from_iter(&roster.projects["optics"].leads), ["alice", "bob"]);
}
