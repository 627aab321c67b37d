//! The ranking, dismissals and notes, the pages of users and projects, and the analysis.

use serde_json::Value;

use crate::{Site, Visitor};

const HEADER: &str = "JobID|JobName|User|Account|Cluster|State|ExitCode|Submit|Start|End|Elapsed|\
    AllocCPUS|NNodes|NodeList|TotalCPU\n";
/// Noon on 1 March 2026, in UTC.
const NOON: i64 = 1_772_366_400;
const ODD_NAME: &str = "=<b>fit";

/// Ten hours on so many cores, after half an hour in the queue.
fn record(id: u32, whose: &str, day: i64, cores: u32, busy: u32, ending: &str) -> String {
    let end = NOON + day * 86_400;
    let (submit, start, cpu) = (end - 37_800, end - 36_000, busy * 10);
    format!(
        "{id}|{whose}|alpha|{ending}|{submit}|{start}|{end}|10:00:00|{cores}|1|n1|{cpu}:00:00\n"
    )
}

/// Ann wastes 150 core-hours in each of two runs, bob 80 in one, and cy nothing.
fn with_waste() -> (Site, Visitor) {
    let mut site = Site::new();
    let records = [
        record(1, "md_1|ann|chem", 0, 16, 1, "COMPLETED|0:0"),
        record(2, "md_2|ann|chem", 1, 16, 1, "COMPLETED|0:0"),
        record(3, &format!("{ODD_NAME}|bob|bio"), 1, 8, 1, "TIMEOUT|0:0"),
        record(4, "good|cy|bio", 1, 64, 63, "COMPLETED|0:0"),
        record(5, "fine|ann|bio", 1, 4, 4, "COMPLETED|0:0"),
    ];
    site.import(&[HEADER.into(), records.concat()].concat());
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    (site, staff)
}

fn ranked(staff: &Visitor, query: &str) -> String {
    let ranking = staff.get(&format!("/api/v1/ranking?{query}")).json();
    let line = |row: &Value| {
        format!("{} {}", row["key"].as_str().unwrap(), row["waste"]["core_hours"].as_f64().unwrap())
    };
    ranking["rows"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join(", ")
}

fn ids(visitor: &Visitor, link: &str) -> Vec<String> {
    let list = visitor.get(&format!("/api/v1{link}")).json();
    let jobs = list["jobs"].as_array().unwrap().iter();
    let mut ids: Vec<_> = jobs.map(|job| job["id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    ids
}

#[test]
fn users_and_projects_are_ranked_over_any_days_and_each_row_leads_to_just_its_jobs() {
    let (_site, staff) = with_waste();
    assert_eq!(ranked(&staff, ""), "ann 300, bob 80");
    assert_eq!(ranked(&staff, "of=projects&days=all"), "chem 300, bio 80");
    assert_eq!(ranked(&staff, "from=2026-03-01&to=2026-03-01"), "ann 150");
    assert_eq!(ranked(&staff, "cause=idle-cores&limit=5"), "ann 300, bob 70");
    assert_eq!(ranked(&staff, "cause=time-limit"), "bob 10");
    assert_eq!(ranked(&staff, "cause=idle-gpu"), "");

    let link = |query: &str| {
        let ranking = staff.get(&format!("/api/v1/ranking?{query}")).json();
        ranking["rows"][0]["link"].as_str().unwrap().to_owned()
    };
    assert_eq!(ids(&staff, &link("")), ["1", "2"]);
    assert_eq!(ids(&staff, &link("from=2026-03-02&to=2026-03-09")), ["2"]);
    assert!(staff.get(&link("")).expect(200).text.contains("ranked findings"));

    let causes = staff.get("/api/v1/ranking").json()["causes"].clone();
    let hours = causes.as_array().unwrap().iter().map(|it| it["waste"]["core_hours"].as_f64());
    let all = staff.get("/api/v1/jobs").json()["totals"]["waste"]["core_hours"].as_f64();
    assert_eq!((hours.sum::<Option<f64>>(), all), (Some(390.0), Some(390.0)));

    let file = staff.get("/ranking?csv=ranking").expect(200).text;
    assert_eq!(file.lines().nth(2), Some("bob,\"idle-cores;time-limit\",1,80,,,80,0"));
    for query in ["of=cats", "by=volume", "cause=sloth", "days=-1", "to=soon", "limit=0", "hue=1"] {
        let cause = staff.get(&format!("/api/v1/ranking?{query}")).error(400);
        assert!(cause.contains(query.split('=').next().unwrap()), "{cause}");
    }
}

#[test]
fn each_measure_has_its_own_order() {
    let mut site = Site::new();
    let header = "JobID|User|State|Start|End|Elapsed|AllocCPUS|NNodes|TotalCPU|ReqMem|MaxRSS\n";
    let span = format!("COMPLETED|{}|{NOON}|10:00:00", NOON - 36_000);
    let ann = format!("1|ann|{span}|16|1|10:00:00|2G|\n1.batch||{span}|16|1|10:00:00||1500M\n");
    let bob = format!("2|bob|{span}|1|1|10:00:00|100G|\n2.batch||{span}|1|1|10:00:00||1G\n");
    site.import(&[header, &ann, &bob].concat());
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    let rows = |by: &str| staff.get(&format!("/api/v1/ranking?by={by}")).json()["rows"].clone();
    let [cores, memory] = ["core_hours", "gib_hours"].map(rows);
    assert_eq!([&cores[0]["key"], &cores[1]["key"], &memory[0]["key"]], ["ann", "bob", "bob"]);
    assert_eq!(memory[0]["waste"]["gib_hours"], 990.0);
}

#[test]
fn a_dismissed_finding_leaves_the_ranking_and_its_page_says_by_whom_and_why() {
    let (site, staff) = with_waste();
    let ann = site.visitor("ann", "user");
    let dismiss = |extent, reason| {
        let fields = [("rule", "idle-cores"), ("extent", extent), ("reason", reason)];
        staff.submit("/jobs/alpha/1/dismissals", &fields)
    };
    let undo = |page: &str, action: &str| {
        staff.submit(action, &[("undo", &staff.get(page).field("undo"))]).expect(303);
    };
    dismiss("job", " ").expect(400);
    dismiss("job", "Needs the <node>").expect(303);
    assert_eq!(ranked(&staff, ""), "ann 150, bob 80");
    let page = ann.get("/jobs/alpha/1").expect(200).text;
    assert!(
        page.contains("by sue for job 1") && page.contains("Needs the &#60;node&#62;"),
        "{page}"
    );
    assert!(!page.contains("/dismissals"));
    assert!(page.contains("<code>jobgauge ") && !page.contains('`'), "{page}");
    let is_dismissed = |id: u32| {
        ann.get(&format!("/api/v1/jobs/alpha/{id}")).json()["jobs"][0]["findings"][0]["dismissed"]
            .clone()
    };
    assert_eq!([1, 2].map(is_dismissed), [Value::Bool(true), Value::Null]);
    undo("/jobs/alpha/1", "/jobs/alpha/1/dismissals");
    assert_eq!(ranked(&staff, ""), "ann 300, bob 80");

    dismiss("recurring", "Licensed for one core").expect(303);
    site.import(&[HEADER, &record(6, "md_3|ann|chem", 1, 16, 1, "COMPLETED|0:0")].concat());
    assert_eq!([ranked(&staff, ""), ranked(&staff, "cause=dismissed")], ["bob 80", "ann 450"]);
    assert!(ann.get("/jobs/alpha/6").text.contains("Licensed for one core"));
    assert!(ann.get("/").text.contains("Nothing needs attention"));
    undo("/ranking", "/ranking/dismissals");
    assert_eq!(ranked(&staff, ""), "ann 450, bob 80");
}

#[test]
fn notes_are_for_staff_alone() {
    let (site, staff) = with_waste();
    let ann = site.visitor("ann", "user");
    for page in ["/users/ann", "/projects/chem", "/jobs/alpha/1"] {
        let (action, words) = (format!("{page}/notes"), format!("Rang about {page}"));
        staff.submit(&action, &[("note", &words)]).expect(303);
        assert!(staff.get(page).text.contains(&words));
        assert!(!ann.get(page).expect(200).text.contains("Rang about"));
        staff.submit(&action, &[("note", &"x".repeat(2001))]).expect(400);
    }
    assert!(staff.get("/ranking").text.contains("Rang about /users/ann"));
    let id = staff.get("/users/ann").field("remove");
    staff.submit("/users/ann/notes", &[("remove", &id)]).expect(303);
    assert!(!staff.get("/ranking").text.contains("Rang about"));
}

#[test]
fn a_users_or_projects_page_sums_up_what_the_visitor_sees_of_it() {
    let (site, staff) = with_waste();
    let lead = site.bearer(&site.token("lea", "lead", &["--project", "bio"]));
    let rows = |visitor: &Visitor, path: &str| -> Vec<String> {
        visitor.get(path).expect(200).text.lines().skip(1).map(Into::into).collect()
    };
    let first_day = "2026-03-01,2026-03-01,1,0,160,0,150,0.0625,,,1800";
    assert_eq!(rows(&staff, "/users/ann?csv=usage")[0], first_day);
    assert_eq!(rows(&lead, "/users/ann?csv=projects"), ["bio,1,0,40,0,0,1,,,1800"]);
    assert_eq!(rows(&lead, "/projects/bio?csv=users").len(), 3);
    assert_eq!(rows(&site.visitor("cy", "user"), "/projects/bio?csv=users").len(), 1);
    lead.get("/projects/chem").expect(404);

    let savings = rows(&lead, "/projects/bio?csv=savings");
    assert!(savings[0].starts_with("idle-cores,bob,'=<b>fit,3,"), "{savings:?}");
    let page = staff.get("/users/ann").expect(200);
    assert!(
        page.text.contains("300 core-hours") && page.text.contains("--cpus-per-task"),
        "{}",
        page.text
    );
    let link = page.between("<p class=\"further\"><a href=\"", "\"").next().unwrap();
    assert_eq!(ids(&staff, &link.replace("&#38;", "&")), ["1", "2"]);
}

#[test]
fn the_analysis_takes_the_lists_filters() {
    let (_site, staff) = with_waste();
    let file = |query: &str| staff.get(&format!("/analysis?{query}")).expect(200).text;
    assert_eq!(file("user=ann&csv=cpus"), "from,to,jobs\n4,8,1\n8,16,0\n16,32,2\n");
    let scatter = "cluster,id,name,user,cpus,wait_s\nalpha,4,good,cy,64,1800\n";
    assert_eq!(file("min_cpus=32&x=cpus&y=wait_s&csv=scatter"), scatter);
    assert!(!file("").contains("This is a sample"));
    for query in ["x=colour", "csv=colour", "state=colour"] {
        assert!(staff.get(&format!("/analysis?{query}")).expect(400).text.contains("colour"));
    }
}

#[test]
fn the_analysis_says_when_it_shows_a_sample() {
    let (site, staff) = with_waste();
    let many = (10..5010).map(|id| record(id, "wrap|cy|bio", 2, 1, 1, "COMPLETED|0:0"));
    site.import(&[HEADER.to_owned(), many.collect()].concat());
    let page = staff.get("/analysis").expect(200).text;
    assert!(page.contains("5,005 jobs") && page.contains("the 5,000 newest"));
    assert_eq!(staff.get("/analysis?csv=cpus").text, "from,to,jobs\n1,2,5000\n");
}

#[test]
fn every_file_that_a_page_offers_is_csv_and_names_stay_text() {
    let (_site, staff) = with_waste();
    let pages =
        ["/ranking", "/ranking?of=projects", "/users/bob", "/projects/bio?days=all", "/analysis"];
    for path in pages {
        let page = staff.get(path).expect(200);
        assert!(!page.text.contains(ODD_NAME));
        let files: Vec<_> = page.between("<a class=\"csv\" href=\"", "\"").collect();
        assert!(files.len() >= 3, "{path}");
        for link in files {
            let file = staff.get(&link.replace("&#38;", "&")).expect(200);
            assert!(file.header("content-type").starts_with("text/csv"));
            assert!(file.text.lines().count() > 1 && !file.text.contains(",="), "{link}");
        }
    }
}

#[test]
fn rows_with_a_comma_or_without_a_name_lead_to_their_jobs() {
    let (site, staff) = with_waste();
    let records = [(6, "x|ann,bob|chem"), (7, "y|cy|"), (8, "z||bio")];
    let records = records.map(|(id, whose)| record(id, whose, 1, 16, 1, "COMPLETED|0:0"));
    site.import(&[HEADER.into(), records.concat()].concat());
    for (of, key, id) in [
        ("users", Value::from("ann,bob"), "6"),
        ("projects", Value::Null, "7"),
        ("users", Value::Null, "8"),
    ] {
        let ranking = staff.get(&format!("/api/v1/ranking?of={of}")).json();
        let row = ranking["rows"].as_array().unwrap().iter().find(|row| row["key"] == key).unwrap();
        assert_eq!(ids(&staff, row["link"].as_str().unwrap()), [id]);
        staff.get(row["link"].as_str().unwrap()).expect(200);
    }
    assert_eq!(staff.get("/api/v1/usage?user=ann%5C,bob").json()["total"]["core_hours"], 160);
}

#[test]
fn days_are_the_sites_and_a_new_time_zone_counts_no_job_twice() {
    // Noon in UTC is one in the morning there.
    let mut site = Site::new();
    site.configure("timezone = 'Pacific/Auckland'");
    let records = [HEADER, &record(1, "md|ann|chem", 0, 16, 1, "COMPLETED|0:0")].concat();
    site.import(&records);
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    assert_eq!(ranked(&staff, "from=2026-03-01&to=2026-03-01"), "");
    let ranking = staff.get("/api/v1/ranking?from=2026-03-02&to=2026-03-02").json();
    assert_eq!(ids(&staff, ranking["rows"][0]["link"].as_str().unwrap()), ["1"]);
    let page = staff.get("/projects/chem?days=all").expect(200);
    let query = page.between("/api/v1/usage?format=csv&#38;", "\"").next().unwrap();
    let charged = staff.get(&format!("/api/v1/usage?{}", query.replace("&#38;", "&"))).json();
    assert_eq!(charged["total"]["core_hours"], 160);

    site.stop();
    site.configure("timezone = 'UTC'");
    let catalogue = site.store().catalogue;
    let runs = catalogue.runs_of(&jobgauge_store::Sight::Everything, "alpha", "1").unwrap();
    assert!(catalogue.save(&runs, &[]).unwrap().is_empty());
    drop(catalogue);
    site.start(&[]);
    assert_eq!(["days=all", "to=2026-03-01"].map(|days| ranked(&staff, days)), ["ann 150"; 2]);
}

#[test]
fn hours_without_a_finding_name_the_jobs_that_they_come_from() {
    let mut site = Site::new();
    let header = "JobID|User|State|Start|End|Elapsed|AllocCPUS|NNodes|TotalCPU|ReqMem|MaxRSS\n";
    let span = format!("COMPLETED|{}|{NOON}|10:00:00|1|1", NOON - 36_000);
    let job = |(id, cpu): (u32, u32)| {
        format!("{id}|ann|{span}|{cpu}:00:00|2G|\n{id}.batch||{span}|{cpu}:00:00||1500M\n")
    };
    site.import(&[header.into(), [(1, 9), (2, 10), (3, 10)].map(job).concat()].concat());
    site.start(&[]);
    let staff = site.visitor("sue", "support");
    for (by, jobs) in [("core_hours", "1 job"), ("gib_hours", "3 jobs")] {
        let page = staff.get(&format!("/ranking?by={by}")).expect(200);
        assert_eq!(
            page.between("but no finding</span> <small>", "<").next(),
            Some(jobs),
            "{}",
            page.text
        );
    }
}
