use super::*;

const POLICY: &str = "[[notify.policy]]\nrules = ['idle-cores']\n";

/// Once this user, who sorts last, has a digest, a round has passed over all that came before.
fn await_round(site: &Site, staff: &Visitor, user: &str) {
    record(site, vec![wasteful(user, &format!("9{}", user.len()), this_second())]);
    await_messages(staff, &format!("user={user}&state=sent"), 1);
}

#[test]
fn one_digest_outlives_a_mail_server_that_is_down_and_a_restart() {
    let mut site = mailing_site(POLICY);
    set_mail_down(&site, true);
    site.start(&[]);
    let (staff, now) = (site.visitor("sue", "support"), this_second());
    record(&site, vec![wasteful("ann", "1", now), wasteful("ann", "2", now)]);
    let waiting = eventually("a failed attempt", || {
        outbox(&staff, "").pop().filter(|row| !row["problem"].is_null())
    });
    assert!(staff.get("/metrics").text.contains("jobgauge_outbox_waiting 1\n"));
    assert!(staff.get("/desk").expect(200).text.contains("try again later"));
    assert!(site.run(&["doctor"], "").stdout.contains("1 message cannot be sent"));

    site.stop();
    set_mail_down(&site, false);
    site.start(&[]);
    let [digest] = &await_messages(&staff, "state=sent", 1)[..] else { panic!() };
    assert_eq!(ids_in(digest), ["1", "2"]);
    assert!(says(digest, &format!("{}/jobs/alpha/2?start=", site.url)), "{digest}");

    // Neither a restart nor a new job within the cool-down brings another.
    site.kill();
    site.start(&[]);
    record(&site, vec![wasteful("ann", "3", this_second())]);
    await_round(&site, &staff, "zoe");
    let [mail] = &mails_to(&site, "ann")[..] else { panic!("{:?}", outbox(&staff, "")) };
    let header = format!("Message-ID: <{}@", waiting["message_id"].as_str().unwrap());
    assert!(mail.contains(&header), "{mail}");
    assert!(fs::read_to_string(site.path("put-off")).unwrap().contains(&header));
}

#[test]
fn after_its_cool_down_a_digest_has_only_the_new_jobs() {
    let mut site = mailing_site(&format!("cool_down = '1s'\n{POLICY}"));
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    for (sent, id) in (1..).zip(["1", "2"]) {
        record(&site, vec![wasteful("ann", id, this_second())]);
        let digest = await_messages(&staff, "state=sent", sent).pop().unwrap();
        assert!(ids_in(&digest) == [id] && says(&digest, "run1x") == (id == "1"), "{digest}");
    }
}

#[test]
fn old_dismissed_exempt_and_simulated_jobs_are_not_mailed() {
    let mut site = mailing_site(&format!("exempt_users = ['eve']\n{POLICY}"));
    let later = this_second() + SignedDuration::from_mins(2);
    record(&site, vec![wasteful("old", "1", this_second() - HOUR), wasteful("dan", "2", later)]);
    dismiss(&site, "alpha", "2", "idle-cores");
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    let end = (this_second() - HOUR).as_second();
    site.import(&format!(
        "JobID|User|State|Start|End|Elapsed|AllocCPUS|TotalCPU\n7|imp|COMPLETED|{}|{end}|10:00:00|16|10:00:00\n",
        end - 36_000
    ));
    record(&site, vec![wasteful("eve", "3", this_second())]);
    record(
        &site,
        vec![Job { cluster: Some("simulated".into()), ..wasteful("sim", "4", this_second()) }],
    );
    await_round(&site, &staff, "zoe");
    assert_eq!(outbox(&staff, "").len(), 1);
    let jobs = staff.get("/api/v1/jobs?rule=idle-cores&user=old,imp,eve,sim").json();
    assert_eq!(jobs["total"], 4, "each of them was wasteful");
}

#[test]
fn a_refusal_is_shown_and_tried_again_only_when_staff_say_so() {
    let mut site = mailing_site(POLICY);
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    record(&site, vec![wasteful("nobody", "1", this_second())]);
    await_messages(&staff, "state=refused", 1);
    site.stop();
    site.start(&[]);
    await_round(&site, &staff, "zoe");
    let refused = outbox(&staff, "state=refused").remove(0);
    assert_eq!(refused["attempts"], 1);
    assert!(staff.get("/desk?state=refused").text.contains("no such user"));
    assert!(staff.get("/desk?state=lost").expect(400).text.contains("waiting, sent or refused"));

    fs::write(site.path("nobody-exists"), "").unwrap();
    staff.submit(&format!("/desk/outbox/{}/retry", refused["id"]), &[]).expect(303);
    await_messages(&staff, "user=nobody&state=sent", 1);
    let log = staff.get("/api/v1/audit").json();
    assert_eq!(
        [&log["entries"][0]["actor"], &log["entries"][0]["action"]],
        ["sue", "message-retried"]
    );
}

#[test]
fn a_grant_alerts_its_leads_once_at_each_threshold() {
    let grant = "[[accounting.grant]]\nproject = 'chem'\nservice_units = 190\nfrom = 2000-01-01\nto = 2099-01-01";
    let mut site = mailing_site(grant);
    site.add_user("lea", "lead", &["--project", "chem"]);
    site.add_user("leo", "lead", &["--project", "bio"]);
    record(&site, vec![wasteful("ann", "1", this_second() - HOUR)]);
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    let first = await_messages(&staff, "state=sent", 1).remove(0);
    assert!(says(&first, "used 160 of 190 service units"), "{first}");
    site.stop();
    site.start(&[]);
    record(&site, vec![wasteful("ann", "2", this_second() - HOUR)]);
    let second = await_messages(&staff, "state=sent", 2).remove(1);
    assert!(says(&second, "used 320 of 190 service units"), "{second}");
    assert_eq!(mails_to(&site, "lea").len(), 2);
}

#[test]
fn the_command_and_the_server_share_the_outbox_and_what_was_told() {
    let mut site = mailing_site(POLICY);
    record(
        &site,
        vec![
            wasteful("ann", "1", this_second() - HOUR),
            wasteful("old", "2", this_second() - HOUR * 200),
        ],
    );
    let notify = |flags: &[&str]| site.run(&[&["notify", "--data", "data"], flags].concat(), "");
    let draft = notify(&["--dry-run"]).text();
    assert!(draft.starts_with("To: ann@example.org") && !draft.contains("old@"), "{draft}");
    assert!(notify(&["--dry-run", "--since", "30d", "-u", "old"]).text().starts_with("To: old@"));
    set_mail_down(&site, true);
    let failed = notify(&[]);
    assert!(
        failed.code == Some(1) && failed.stderr.contains("1 message kept"),
        "{}",
        failed.stderr
    );
    set_mail_down(&site, false);
    assert!(notify(&[]).text().starts_with("sent to ann@example.org"));
    assert_eq!([notify(&[]).text(), notify(&["--dry-run"]).text()], ["", ""]);
    assert_eq!(notify(&["--preview"]).text(), draft);

    site.start(&[]);
    await_round(&site, &site.visitor("sue", "support"), "zoe");
    assert_eq!(mails_to(&site, "ann").len(), 1);
}

#[test]
fn a_digest_waits_for_its_users_address() {
    let mut site = mailing_site(POLICY);
    let toml = fs::read_to_string(site.path("config.toml")).unwrap();
    fs::write(site.path("config.toml"), toml.replace("addresses.domain", "# domain")).unwrap();
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    record(&site, vec![wasteful("ann", "1", this_second())]);
    eventually("a failed attempt", || {
        outbox(&staff, "").pop().filter(|row| !row["problem"].is_null())
    });
    site.stop();
    configure(&site, POLICY);
    site.start(&[]);
    await_messages(&staff, "user=ann&state=sent", 1);
}
