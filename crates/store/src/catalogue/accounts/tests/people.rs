//! Membership, and accounts that others vouch for.

use jobgauge_model::Text;

use super::{HOUR, NOW, who, with_lead};
use crate::{AccountEdit, AccountSource, Catalogue, ClusterRoster, Member, Role, Vouched};

fn person(name: &str, role: Role, projects: &[(&str, bool)]) -> Vouched {
    let projects =
        projects.iter().map(|(project, is_lead)| ((*project).into(), *is_lead)).collect();
    let address = Some(format!("{name}@example.org"));
    Vouched {
        source: AccountSource::Ldap,
        name: name.into(),
        subject: None,
        role,
        projects,
        address,
    }
}

fn roster(names: &[&str], is_open: bool, members: &[(&str, &str, bool)]) -> ClusterRoster {
    let member = |&(name, project, is_lead): &(&str, &str, bool)| Member {
        name: name.into(),
        project: project.into(),
        is_lead,
    };
    let names = names.iter().copied().map(Text::from).collect();
    ClusterRoster { names, is_open, members: members.iter().map(member).collect() }
}

fn refresh(catalogue: &Catalogue, name: &str, answer: Option<Vouched>) {
    catalogue.update_from_directory(&[(name.into(), answer)], NOW).unwrap();
}

#[test]
fn a_coordinator_leads_in_sessions_and_tokens_for_as_long_as_the_scheduler_says() {
    let (_folder, catalogue, _) = with_lead();
    let ann = who("ann", Role::User, &["geo"]);
    catalogue.add_account(&ann, "secret", NOW).unwrap();
    let session = catalogue.log_in("ann", "secret", NOW).unwrap().unwrap();
    let token = catalogue.create_token(&ann, "", None, NOW).unwrap();
    let acting = || {
        [catalogue.authenticate_session(&session, NOW), catalogue.authenticate_token(&token, NOW)]
            .map(|found| found.unwrap().unwrap())
    };
    let rows = [("ann", "chem", false), ("ann", "chem", true), ("ann", "bio", false)];
    catalogue.set_roster("alpha", &roster(&[], true, &rows), NOW).unwrap();
    let lead = who("ann", Role::Lead, &["chem"]);
    assert_eq!(acting(), [lead.clone(), lead.clone()]);
    assert_eq!(catalogue.projects_of(&lead).unwrap(), ["bio", "chem", "geo"]);
    assert_eq!(catalogue.leads_of("chem").unwrap(), ["ann", "lea"]);

    catalogue.set_roster("alpha", &roster(&[], true, &rows[..1]), NOW).unwrap();
    assert_eq!(acting(), [ann.clone(), ann]);
    catalogue.disable_account("lea", true).unwrap();
    assert!(catalogue.leads_of("chem").unwrap().is_empty());
}

#[test]
fn one_cluster_that_takes_somebodys_jobs_is_enough_until_it_is_retired() {
    let (_folder, catalogue, _) = with_lead();
    let answers = || ["ann", "bob", "eve"].map(|name| catalogue.may_submit(name).unwrap());
    assert_eq!(answers(), [None; 3]);
    catalogue.set_roster("alpha", &roster(&["ann"], false, &[]), NOW).unwrap();
    assert_eq!(answers(), [true, false, false].map(Some));
    catalogue.set_roster("beta", &roster(&["ann", "eve"], true, &[]), NOW - HOUR * 800).unwrap();
    assert_eq!(answers(), [true, true, false].map(Some));
    catalogue.prune_rosters(true, NOW).unwrap();
    assert_eq!(answers(), [true, false, false].map(Some));
}

#[test]
fn a_name_stays_with_the_source_and_the_subject_that_had_it_first() {
    let (_folder, catalogue, lead) = with_lead();
    let log_in = |person: &Vouched| catalogue.log_in_vouched(person, NOW, HOUR);
    let namesake = person("lea", Role::Admin, &[("bio", true)]);
    assert!(log_in(&namesake).unwrap_err().to_string().contains("logs in through this server"));
    refresh(&catalogue, "lea", Some(namesake));
    assert_eq!(catalogue.projects_of(&lead).unwrap(), ["chem"]);

    let signed = |name, subject: &str| Vouched {
        source: AccountSource::Oidc,
        subject: Some(subject.into()),
        ..person(name, Role::User, &[])
    };
    log_in(&signed("ann", "1")).unwrap();
    for other in [signed("ann", "2"), signed("bob", "1"), person("ann", Role::User, &[])] {
        assert!(log_in(&other).is_err(), "{other:?}");
    }
    assert!(catalogue.set_password("ann", "mine now").is_err());
    assert_eq!(catalogue.log_in("ann", "", NOW).unwrap(), None);
}

#[test]
fn the_directorys_word_holds_without_a_new_login() {
    let (_folder, catalogue, _) = with_lead();
    let session = catalogue.log_in_vouched(&person("ann", Role::Admin, &[]), NOW, HOUR).unwrap();
    let tokens = [Role::Admin, Role::Support, Role::User]
        .map(|role| catalogue.create_token(&who("ann", role, &[]), "", None, NOW).unwrap());
    let work =
        |at| tokens.each_ref().map(|it| catalogue.authenticate_token(it, at).unwrap().is_some());
    let role = || catalogue.authenticate_session(&session, NOW).unwrap().map(|who| who.role);
    assert_eq!(catalogue.address_of("ann").unwrap().unwrap(), "ann@example.org");

    refresh(&catalogue, "ann", Some(person("ann", Role::Support, &[])));
    assert_eq!((role(), work(NOW)), (Some(Role::Support), [false, true, true]));
    refresh(&catalogue, "ann", Some(person("ann", Role::User, &[("bio", true)])));
    assert_eq!((role(), work(NOW)), (Some(Role::Lead), [false, false, true]));
    assert_eq!(work(NOW + HOUR * 800), [false; 3]);
    refresh(&catalogue, "ann", None);
    assert_eq!((role(), work(NOW)), (None, [false; 3]));
    refresh(&catalogue, "ann", Some(person("ann", Role::User, &[])));
    assert_eq!((role(), work(NOW)), (None, [false, false, true]));
}

#[test]
fn the_last_administrator_stays() {
    let (_folder, catalogue, _) = with_lead();
    catalogue.add_account(&who("root", Role::Admin, &[]), "secret", NOW).unwrap();
    let demotion = || AccountEdit::Rights { role: Role::Support, projects: vec![] };
    for edit in [demotion(), AccountEdit::Disable(true), AccountEdit::Remove] {
        let refusal = catalogue.edit_account("root", edit).unwrap_err();
        assert!(refusal.to_string().contains("last administrator"), "{refusal}");
    }
    catalogue.change_account(&who("lea", Role::Admin, &[])).unwrap();
    catalogue.edit_account("root", demotion()).unwrap();
}

#[test]
fn an_address_is_one_bare_address() {
    let (_folder, catalogue, _) = with_lead();
    for odd in ["lea", "@b", "a@b@c", "a@b\r\nBcc: c", "a@b,c", "Lea <a@b>"] {
        assert!(catalogue.set_address("lea", odd).is_err(), "{odd}");
    }
}
