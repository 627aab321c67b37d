use super::*;

const NOTE: &str = "Call me <b>today</b>";

fn send(staff: &Visitor, job: &Job) -> crate::Reply {
    let once = staff.get(&format!("/desk/mail?job={}", job.key())).expect(200).field("once");
    let fields = [("job", &job.key()[..]), ("once", &once), ("note", NOTE), ("send", "yes")];
    staff.submit("/desk/mail", &fields);
    staff.submit("/desk/mail", &fields)
}

#[test]
fn staff_preview_a_mail_and_a_double_click_sends_it_once() {
    let mut site = mailing_site("");
    let job = Job {
        name: Some("x\r\nBcc: eve@example.org".into()),
        ..wasteful("ann", "1", this_second() - HOUR)
    };
    record(&site, vec![job.clone()]);
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    assert!(staff.get("/jobs/alpha/1").text.contains("/desk/mail?job="));
    assert!(!site.visitor("ann", "user").get("/jobs/alpha/1").text.contains("/desk"));
    let preview =
        staff.submit("/desk/mail", &[("job", &job.key()), ("note", NOTE)]).expect(200).text;
    assert!(
        preview.contains("idle-cores") && preview.contains("Call me") && !preview.contains(NOTE)
    );
    assert_eq!(outbox(&staff, "").len(), 0);

    send(&staff, &job).expect(303);
    let mail = await_messages(&staff, "state=sent", 1).remove(0);
    assert!(says(&mail, NOTE) && !mail["html"].as_str().unwrap().contains(NOTE), "{mail}");
    assert_eq!(outbox(&staff, "").len(), 1);
    assert_eq!(mail["message"]["author"], "sue");
    assert!(!mails_to(&site, "ann")[0].contains("\nBcc:"));
    assert!(staff.get("/desk/audit").text.contains("mail-written"));
}

#[test]
fn nothing_is_sent_about_a_simulated_job_or_while_mail_is_off() {
    let simulated =
        Job { cluster: Some("simulated".into()), ..wasteful("ann", "1", this_second()) };
    for (mut site, job, cause) in [
        (mailing_site(""), simulated, "simulated"),
        (Site::new(), wasteful("ann", "1", this_second()), "neither a mail server"),
    ] {
        record(&site, vec![job.clone()]);
        site.start(&[]);
        let staff = site.visitor("sue", "support");
        assert!(send(&staff, &job).expect(400).text.contains(cause));
        assert_eq!(outbox(&staff, "").len(), 0);
    }
}

#[test]
fn waste_before_and_after_is_judged_only_on_enough_new_jobs() {
    let mut site = mailing_site("");
    let first = wasteful("ann", "1", this_second() - HOUR);
    record(&site, vec![first.clone(), wasteful("ann", "2", this_second() - HOUR * 24 * 15)]);
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    send(&staff, &first).expect(303);
    await_messages(&staff, "state=sent", 1);
    let effect = || staff.get("/api/v1/effects").json()["users"][0].clone();
    assert_eq!(effect()["before"]["cores_wasted"], 15.0 / 16.0);
    assert_eq!([&effect()["before"]["jobs"], &effect()["after"]["jobs"]], [1, 0]);
    assert!(staff.get("/desk/effects").text.contains("too early to tell"));

    // The tests cannot wait for these to run, so they lie ahead.
    let mended = |id| {
        let mut job = wasteful("ann", id, this_second() + HOUR * 11);
        job.allocated.cpus = Some(1);
        job
    };
    record(&site, vec![mended("3"), mended("4"), wasteful("ann", "5", this_second() + HOUR)]);
    assert_eq!(effect()["outcome"], "too-little", "the one that was under way does not count");
    record(&site, vec![mended("6")]);
    assert_eq!(effect()["outcome"], "better");
    assert_eq!(effect()["after"]["cores_wasted"], 0.0);

    let lead = site.bearer(&site.token("lea", "lead", &["--project", "chem"]));
    let sees =
        |who: &Visitor| who.get("/users/ann").expect(200).text.contains("Did the mail help?");
    assert_eq!([&staff, &site.visitor("ann", "user"), &lead].map(sees), [true, true, false]);
}
