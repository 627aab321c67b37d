mod people;

use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::LinkUse;
use crate::{Catalogue, Principal, Role};

const NOW: Timestamp = Timestamp::constant(1_750_000_000, 0);
const HOUR: SignedDuration = SignedDuration::from_hours(1);

fn who(name: &str, role: Role, projects: &[&str]) -> Principal {
    let projects = projects.iter().map(|project| (*project).into()).collect();
    Principal { name: name.into(), role, projects, host: None }
}

fn with_lead() -> (TempDir, Catalogue, Principal) {
    let folder = tempfile::tempdir().unwrap();
    let catalogue = Catalogue::open(&folder.path().join("db")).unwrap();
    let lead = who("lea", Role::Lead, &["chem"]);
    catalogue.add_account(&lead, "right horse", NOW).unwrap();
    (folder, catalogue, lead)
}

#[test]
fn only_the_right_password_opens_a_session_and_it_expires() {
    let (_folder, catalogue, lead) = with_lead();
    for (name, password) in [("lea", "wrong horse"), ("lea", ""), ("nobody", "right horse")] {
        assert_eq!(catalogue.log_in(name, password, NOW).unwrap(), None);
    }
    let session = catalogue.log_in("lea", "right horse", NOW).unwrap().unwrap();
    let end = NOW + Catalogue::SESSION_LIFETIME;
    assert_eq!(catalogue.authenticate_session(&session, end - HOUR).unwrap(), Some(lead));
    assert_eq!(catalogue.authenticate_session(&session, end).unwrap(), None);
    assert_eq!(catalogue.authenticate_token(&session, NOW).unwrap(), None);
}

#[test]
fn every_change_to_an_account_ends_its_sessions() {
    let changes: [fn(&Catalogue, &str) -> crate::Result<()>; 4] = [
        |catalogue, session| catalogue.log_out(session),
        |catalogue, _| catalogue.set_password("lea", "another"),
        |catalogue, _| catalogue.change_account(&who("lea", Role::Lead, &[])),
        |catalogue, _| catalogue.remove_account("lea"),
    ];
    for change in changes {
        let (_folder, catalogue, _) = with_lead();
        let session = catalogue.log_in("lea", "right horse", NOW).unwrap().unwrap();
        change(&catalogue, &session).unwrap();
        assert_eq!(catalogue.authenticate_session(&session, NOW).unwrap(), None);
    }
}

#[test]
fn a_link_works_as_often_and_as_long_as_it_was_made_to() {
    let (_folder, catalogue, lead) = with_lead();
    for (link_use, works_twice) in [(LinkUse::Once, false), (LinkUse::UntilExpiry, true)] {
        let code = catalogue.create_login_link(&lead, link_use, NOW + HOUR).unwrap();
        let works = |at| catalogue.log_in_by_link(&code, at).unwrap().is_some();
        assert_eq!([NOW + HOUR, NOW, NOW].map(works), [false, true, works_twice]);
    }
}

#[test]
fn a_leads_token_follows_the_account_unless_it_names_projects() {
    let (_folder, catalogue, _) = with_lead();
    let tokens = [&[][..], &["bio"]]
        .map(|projects| catalogue.create_token(&who("lea", Role::Lead, projects), "", None, NOW))
        .map(Result::unwrap);
    let projects =
        |token: &String| Some(catalogue.authenticate_token(token, NOW).unwrap()?.projects);
    catalogue.change_account(&who("lea", Role::Lead, &["astro"])).unwrap();
    assert_eq!(
        tokens.each_ref().map(projects),
        [Some(vec!["astro".into()]), Some(vec!["bio".into()])]
    );
    catalogue.change_account(&who("lea", Role::User, &[])).unwrap();
    assert_eq!(tokens.each_ref().map(projects), [None, None]);
}

#[test]
fn a_token_ends_with_its_time_or_its_revocation() {
    let (_folder, catalogue, _) = with_lead();
    let node = Principal { host: Some("n1".into()), ..who("agent", Role::Node, &[]) };
    let token = catalogue.create_token(&node, "", Some(NOW + HOUR), NOW).unwrap();
    assert_eq!(catalogue.authenticate_token(&token, NOW).unwrap(), Some(node));
    assert_eq!(catalogue.authenticate_token(&token, NOW + HOUR).unwrap(), None);
    catalogue.revoke_token(catalogue.token_id(&token).unwrap().unwrap()).unwrap();
    assert_eq!(catalogue.authenticate_token(&token, NOW).unwrap(), None);
}

#[test]
fn no_secret_is_on_disk() {
    let (folder, lead) = (tempfile::tempdir().unwrap(), who("lea", Role::Lead, &[]));
    let catalogue = Catalogue::open_file(&folder.path().join("db"));
    catalogue.add_account(&lead, "right horse", NOW).unwrap();
    let secrets = [
        catalogue.log_in("lea", "right horse", NOW).unwrap().unwrap(),
        catalogue.create_token(&lead, "", None, NOW).unwrap(),
        catalogue.create_login_link(&lead, LinkUse::Once, NOW).unwrap(),
        "right horse".into(),
    ];
    let files = folder.path().read_dir().unwrap();
    let bytes: Vec<u8> =
        files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    let text = String::from_utf8_lossy(&bytes);
    assert!(text.contains("$argon2id$"));
    assert!(secrets.iter().all(|secret| !text.contains(secret)));
}

#[test]
fn a_taken_or_unprintable_name_and_an_empty_password_are_refused() {
    let (_folder, catalogue, _) = with_lead();
    for (name, password, cause) in [
        ("lea", "x", "has an account already"),
        ("", "x", "cannot be a name"),
        ("a\x1b[2J", "x", "cannot be a name"),
        ("bob", "", "empty"),
    ] {
        let error = catalogue.add_account(&who(name, Role::User, &[]), password, NOW).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_preference_is_each_users_own() {
    let (_folder, catalogue, _) = with_lead();
    for value in ["cpu", "mem"] {
        catalogue.set_preference("lea", "metrics", value).unwrap();
    }
    assert_eq!(catalogue.preference("lea", "metrics").unwrap().as_deref(), Some("mem"));
    assert_eq!(catalogue.preference("bob", "metrics").unwrap(), None);
}
