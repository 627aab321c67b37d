//! Membership from the configuration and the scheduler, and sources of logins that are down.
//! tests/system/login has the real directory and provider.

use std::net::TcpListener;

use serde_json::json;

use crate::site::PASSWORD;
use crate::{Site, Visitor};

const JOBS: &str = "JobID|JobName|User|Account|Cluster|State|Start|End|Elapsed|AllocCPUS
1|md|bob|chem|alpha|COMPLETED|2026-01-05T10:00:00|2026-01-05T11:00:00|01:00:00|1
2|md|bob|bio|alpha|COMPLETED|2026-01-05T10:00:00|2026-01-05T11:00:00|01:00:00|1
";

fn serving(config: &str) -> Site {
    let mut site = Site::new();
    site.configure(config);
    site.import(JOBS);
    site.add_user("ann", "user", &[]);
    site.start(&[]);
    site
}

fn seen_by(visitor: &Visitor) -> [bool; 2] {
    [1, 2].map(|id| visitor.get(&format!("/api/v1/jobs/alpha/{id}")).status == 200)
}

fn enrol(site: &Site, submitters: &[&str], leads: &[&str]) {
    let roster = json!({
        "submitters": { "is_open": false, "names": submitters },
        "projects": { "chem": { "members": submitters, "leads": leads } },
    });
    let body = json!({ "version": 1, "cluster": "alpha", "roster": roster });
    site.visitor("head", "scheduler").post("/api/v1/rosters", body.to_string()).expect(200);
}

#[test]
fn the_configuration_makes_a_lead_but_a_member_sees_no_others_jobs() {
    let mut site = serving("[login.projects]\nchem.leads = ['ann']\nbio.members = ['ann']");
    let (session, token) = (site.log_in("ann"), site.visitor("ann", "user"));
    assert_eq!([&session, &token].map(seen_by), [[true, false]; 2]);
    site.stop();
    site.configure("");
    site.start(&[]);
    assert_eq!([&session, &token].map(seen_by), [[false, false]; 2]);
}

#[test]
fn a_token_that_a_coordinator_has_made_leads_only_while_they_do() {
    let site = serving("login.scheduler_projects = true");
    let session = site.log_in("ann");
    enrol(&site, &["ann"], &["ann"]);
    let page = session.submit("/account/tokens", &[("label", "laptop")]).expect(200);
    let token = site.bearer(page.between(r#"id="token">"#, "<").next().unwrap());
    assert_eq!([&session, &token].map(seen_by), [[true, false]; 2]);
    enrol(&site, &["ann"], &[]);
    assert_eq!([&session, &token].map(seen_by), [[false, false]; 2]);
    assert!(session.get("/account").text.contains("laptop"));
}

#[test]
fn only_staff_and_those_who_may_submit_get_in() {
    let site = serving("login.only_submitters = true");
    let refusal = || site.anonymous().log_in("ann", PASSWORD).expect(403).text;
    assert!(refusal().contains("has not yet said"));
    site.add_user("sue", "support", &[]);
    site.log_in("sue");

    enrol(&site, &["ann"], &["ann"]);
    let (session, token) = (site.log_in("ann"), site.visitor("ann", "user"));
    assert_eq!(seen_by(&token), [false, false], "the scheduler's projects were not asked for");
    enrol(&site, &["bob"], &[]);
    session.get("/jobs").expect(303);
    assert!(token.get("/api/v1/jobs").error(403).contains("may submit jobs"));
    assert!(refusal().contains("takes none of ann"));
}

#[test]
fn a_directory_that_hangs_and_a_provider_that_is_gone_keep_no_local_account_out() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let rude = TcpListener::bind("127.0.0.1:0").unwrap();
    let [directory, provider] = [&silent, &rude].map(|it| it.local_addr().unwrap());
    std::thread::spawn(move || rude.incoming().for_each(drop));
    let site = serving(&format!(
        "login.ldap = {{ url = 'ldap://{directory}', start_tls = false, user_base = 'dc=a', timeout = '200ms' }}
        login.oidc = {{ issuer = 'http://{provider}', client_id = 'gauge' }}"
    ));
    let apology = site.anonymous().log_in("bob", "typed secret").expect(503).text;
    assert!(apology.contains("directory cannot be asked") && !apology.contains("127.0.0.1"));
    assert!(site.anonymous().get("/login/oidc").expect(503).text.contains("cannot be reached"));
    site.anonymous().get("/login/oidc/callback?code=a&state=a.9999999999.a./").expect(403);
    site.log_in("ann");
    assert!(site.log().contains("no answer in time") && !site.log().contains("typed secret"));

    let report = site.run(&["doctor"], "").stdout;
    assert!(report.contains("FAILURE  ldap") && report.contains("FAILURE  oidc"), "{report}");
}

#[test]
fn a_secret_that_cannot_be_read_stops_the_start() {
    let site = Site::new();
    site.configure("[login.oidc]\nissuer = 'https://id.example'\nclient_id = 'a'\nclient_secret_file = 'absent'");
    let complaint = site.run(&["serve", "--listen", "127.0.0.1:0"], "").complaint();
    assert!(complaint.contains("login.oidc.client_secret_file: absent"), "{complaint}");
}
