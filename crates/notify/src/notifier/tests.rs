use jobgauge_model::{ArrayTask, Evidence};

use super::*;
use crate::sample::{config, day, report, run};

fn notifier(table: &str) -> Notifier {
    Notifier::open(&config(table), Some("https://gauge.example.org/hpc/")).unwrap()
}

fn digest(table: &str, runs: &[Evidence], last_digest: Option<Timestamp>) -> Option<Letter> {
    let reports: Vec<_> = runs.iter().map(report).collect();
    notifier(table).digest("alice", &reports, last_digest, day(30))
}

#[test]
fn a_cool_down_holds_and_a_policy_may_have_its_own() {
    let runs = [run("1")];
    assert!(digest("[[policy]]", &runs, Some(day(24))).is_none());
    assert!(digest("[[policy]]", &runs, Some(day(23))).is_some());
    let nearly_a_week_ago = day(23) + jiff::SignedDuration::from_mins(61);
    assert!(digest("[[policy]]", &runs, Some(nearly_a_week_ago)).is_some());
    assert!(digest("[[policy]]", &runs, Some(day(31))).is_none(), "the clock was set back");
    assert!(digest("exempt_users = ['alice']\n[[policy]]", &runs, None).is_none());
    let two = "[[policy]]\nname = 'slow'\n[[policy]]\nname = 'quick'\ncool_down = '1d'";
    let letter = digest(two, &runs, Some(day(29))).unwrap();
    assert_eq!(letter.policies, ["slow", "quick"]);
    assert_eq!((letter.job_count, letter.waste.core_hours), (1, Some(310.0)));
}

#[test]
fn arrays_and_recurring_jobs_are_folded() {
    let mut runs: Vec<_> = (1..=900).map(|task| run(&format!("7_{task}"))).collect();
    for task in &mut runs {
        (task.job.array, task.job.name) =
            (Some(ArrayTask { parent: 7, index: None }), Some("scan".into()));
    }
    for (id, name) in (10..).zip(["md_1", "md_22", "a", "b", "c", "d", "e"]) {
        runs.push(run(&id.to_string()));
        runs.last_mut().unwrap().job.name = Some(name.into());
    }
    let letter = digest("[[policy]]", &runs, None).unwrap();
    assert_eq!((letter.keys.len(), letter.items.len(), letter.more_jobs), (907, 5, 2));
    let text = notifier("").write(&letter, day(30)).text;
    for line in ["900 tasks of array 7 \"scan\"", "2 jobs named like \"md_1\"", "and 895 more"] {
        assert!(text.contains(line), "{line} is not in {text}");
    }
    assert!(text.contains("https://gauge.example.org/hpc/jobs/alpha/7_1?start="), "{text}");
}

#[test]
fn names_stay_text() {
    let mut run = run("4[1]");
    run.job.name = Some("<b>größe</b>\r\nBcc: eve@x.org, =?utf-8?q?=0A?=\n.\n{{ 7*7 }}".into());
    let table = "from = 'Süd <hpc@x.org>'\nreply_to = 'help@x.org'";
    let notifier = notifier(table);
    let message = notifier.write(&notifier.about(Kind::Job, "<i>\nal", &report(&run)), day(30));
    let html = message.html.as_deref().unwrap();
    assert!(html.contains("&lt;b&gt;größe") && html.contains("&lt;i&gt; al"), "{html}");
    assert!(html.contains("4%5B1%5D") && message.text.contains("{{ 7*7 }}"));
    let mail = Mail::new(&config(table), &message, "al@x.org".parse().unwrap()).unwrap();
    assert!(mail.bytes.is_ascii());
    let mail = String::from_utf8(mail.bytes).unwrap();
    let head = mail.split_once("\r\n\r\n").unwrap().0;
    let names = head.lines().filter(|line| !line.starts_with(' '));
    let mut names: Vec<_> = names.map(|line| line.split(':').next().unwrap()).collect();
    names.sort_unstable();
    let expected =
        "Auto-Submitted Content-Type Date From MIME-Version Message-ID Reply-To Subject To";
    assert_eq!(names.join(" "), expected);
    assert!(!head.contains("=?utf-8?q?"), "{head}");
}

#[test]
fn a_trial_reaches_staff_alone() {
    let config = config("from = 'hpc@x.org'\nredirect_to = 'staff@x.org'");
    let message = Message::new(Kind::Digest, "al", "Jobs", String::new(), day(30));
    let mail = Mail::new(&config, &message, "al@x.org".parse().unwrap()).unwrap();
    assert_eq!(mail.to.to_string(), "staff@x.org");
    assert!(String::from_utf8(mail.bytes).unwrap().contains("Subject: [for al@x.org] Jobs"));
}

#[test]
fn a_requeued_job_is_named_once() {
    let mut runs = [run("1"), run("7"), run("7")];
    runs[2].job.start = Some(day(1));
    let reports = runs.each_ref().map(report);
    let notifier = Notifier::open(&config("[[policy]]"), None).unwrap();
    let letter = notifier.digest("alice", &reports, None, day(30)).unwrap();
    let text = notifier.write(&letter, day(30)).text;
    assert!(text.contains("Jobs: 1, 7 (2 runs)\n"), "{text}");
}

#[test]
fn a_faulty_node_is_no_suggestion_and_no_saving() {
    let (runs, notifier) = ([run("1"), run("2")], notifier("[[policy]]"));
    let mut reports = runs.each_ref().map(report);
    reports[0].verdict.findings[0].rule = "node-failure";
    let [alone, both] = [1, 2].map(|number| {
        let letter = notifier.digest("alice", &reports[..number], None, day(30)).unwrap();
        notifier.write(&letter, day(30))
    });
    assert_eq!(alone.subject, "A faulty node affected one of your jobs");
    for words in [alone.text, alone.html.unwrap()] {
        assert!(!words.contains("save") && !words.contains("worth changing"), "{words}");
    }
    assert_eq!(both.subject, "Suggestions for 1 of your jobs (310 core-hours to save)");
}
