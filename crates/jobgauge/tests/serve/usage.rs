//! Service units, grants and energy: from files, from a data folder and from a server.

use serde_json::{Value, json};

use crate::{Site, eventually};

/// In Berlin's time. Job 1 spans the night on which the clocks go forward, and job 2 a month's end.
const RECORDS: &str = "\
JobID|User|Account|Partition|NodeList|State|Start|End|ElapsedRaw|AllocCPUS|TotalCPU|AllocTRES|ConsumedEnergyRaw
1|ann|chem|batch|n1|COMPLETED|2025-03-29T22:00:00|2025-03-30T05:00:00|21600|4|1-00:00:00|cpu=4,mem=8G,node=1|7200000
2|bob|chem|batch|n[1-2]|COMPLETED|2025-03-31T22:00:00|2025-04-01T03:00:00|18000|2|10:00:00|cpu=2,mem=8G,node=2|
3|=cy<b>|bio|gpu|g1|COMPLETED|2025-04-02T10:00:00|2025-04-02T12:00:00|7200|1|00:30:00|cpu=1,mem=8G,node=1,gres/gpu=2|
4|ann|chem|batch|None assigned|PENDING|Unknown|Unknown|0|4|00:00:00||
";

const SITE: &str = r#"timezone = "Europe/Berlin"
[accounting]
rates = [{ core = 1 }, { from = 2025-04-01, core = 2 }]
class = [
    { name = "gpu", partitions = ["gpu"], rates = [{ gpu = 10, gib = 0.25 }] },
    { name = "bought", hosts = "n2", ownership = "buy-in" },
]
grant = [
    { project = "chem", service_units = 25, from = 2025-01-01, to = 2025-03-31 },
    { project = "chem", service_units = 100, from = 2025-04-01, to = 2025-06-30 },
    { project = "bio", service_units = 100, from = 2025-01-01, to = 2025-12-31 },
]
energy = { price_per_kwh = 0.25, currency = "EUR", co2e_g_per_kwh = 400, pue = 2, core_watts = 10, gib_watts = 0.5 }
"#;

fn configured() -> Site {
    let site = Site::new();
    site.configure(SITE);
    site
}

fn usage(site: &Site, args: &[&str]) -> Value {
    let ran = site.run(&[&["usage", "--format", "json"], args].concat(), RECORDS);
    serde_json::from_str(&ran.text()).unwrap()
}

fn each(list: &Value, fields: &[&str]) -> Value {
    let chosen = |entry: &Value| Value::from_iter(fields.iter().map(|field| entry[*field].clone()));
    list.as_array().unwrap().iter().map(chosen).collect()
}

fn units(usage: &Value) -> Value {
    each(&usage["rows"], &["key", "jobs", "service_units"])
}

#[test]
fn with_no_configuration_a_service_unit_is_a_core_hour() {
    let site = Site::new();
    let rows = &usage(&site, &["--from", "-", "--by", "user"])["rows"];
    assert_eq!(
        each(rows, &["key", "jobs", "core_hours", "gpu_hours", "service_units"]),
        json!([["ann", 1, 24, 0, 24], ["bob", 1, 10, 0, 10], ["=cy<b>", 1, 2, 4, 2]])
    );
    assert_eq!(rows[1]["estimated_energy"], Value::Null);
    let shown =
        |format| site.run(&["usage", "--from=-", "--by=user", "--format", format], RECORDS).text();
    assert!(shown("text").contains("A service unit is one allocated core-hour"));
    assert!(shown("csv").contains("\n'=cy<b>,1,2,4,2,"));
    assert!(shown("html").contains("=cy&#60;b&#62;"));
}

#[test]
fn jobs_are_split_between_days_rates_classes_and_grants() {
    let site = configured();
    let of = |args: &[&str]| usage(&site, &[&["--from", "-"], args].concat());
    assert_eq!(
        units(&of(&["2025-03", "--by", "day"])),
        json!([["2025-03-29", 1, 8], ["2025-03-30", 1, 16], ["2025-03-31", 1, 4]])
    );
    let all = of(&["--by", "project,month"]);
    assert_eq!(
        each(&all["rows"], &["key", "jobs", "shared_service_units", "buy_in_service_units"]),
        json!([["bio/2025-04", 1, 48, 0], ["chem/2025-03", 2, 26, 2], ["chem/2025-04", 1, 6, 6]])
    );
    assert_eq!(all["total"]["jobs"], 3);
    assert_eq!(
        each(&all["balances"], &["project", "left", "runs_out"]),
        json!([["bio", 52, null], ["chem", -1, "2025-03-31"], ["chem", 94, null]])
    );
    let late = of(&["--user", "bob", "--since", "2025-04-01T02:00"]);
    assert_eq!(units(&late), json!([["chem", 1, 4]]));
    assert_eq!(each(&late["balances"], &["project", "used"]), json!([["chem", 6]]));
    insta::assert_snapshot!(site.run(&["usage", "--from", "-"], RECORDS).text());
}

#[test]
fn measured_and_estimated_energy_are_told_apart() {
    let mut site = configured();
    let energy = |kind, kwh: Value, cost: Value, co2e_kg| json!({"kind": kind, "kwh": kwh, "cost": cost, "currency": "EUR", "co2e_kg": co2e_kg});
    let measured = energy("measured", json!(2), json!(1), 1.6);
    let estimated = energy("estimated", json!(0.12), json!(0.06), 0.096);
    let total = &usage(&site, &["--from", "-"])["total"];
    assert_eq!([&total["measured_energy"], &total["estimated_energy"]], [&measured, &estimated]);
    assert_eq!(total["core_hours_without_energy"], 2);

    let report =
        |args: &[&str]| site.run(&[&["report", "--from=-"], args].concat(), RECORDS).text();
    let jobs: Value = serde_json::from_str(&report(&["1,2,3", "--format=json"])).unwrap();
    assert_eq!(each(&jobs["jobs"], &["energy"]), json!([[measured], [estimated], [null]]));
    assert!(report(&["1"]).contains("2 kWh measured, 1.00 EUR, 1.6 kg CO2e"));
    let words = "120 Wh estimated, 0.06 EUR, 96 g CO2e";
    assert!(report(&["2", "--format=html"]).contains(words));

    site.import(RECORDS);
    site.start(&[]);
    let bob = site.visitor("bob", "user");
    assert_eq!(bob.get("/api/v1/jobs/default/2").json()["jobs"][0]["energy"], estimated);
    assert!(bob.get("/jobs/default/2").expect(200).text.contains(words));
}

#[test]
fn the_server_and_its_folder_say_what_the_records_do() {
    let mut site = configured();
    site.import(RECORDS);
    site.start(&[]);
    std::fs::write(site.path("token"), site.token("sue", "support", &[])).unwrap();
    for question in [
        &["--by", "user,class"][..],
        &["2025-Q2", "--by", "cluster,ownership"],
        &["--by", "week", "--until", "2025-04-01"],
    ] {
        let from = |source: &[&str]| usage(&site, &[source, question].concat());
        let records = from(&["--from", "-"]);
        assert_eq!(from(&["--data", "data"]), records);
        assert_eq!(from(&["--server", &site.url, "--token-file", "token"]), records);
    }
}

#[test]
fn members_see_their_projects_balances_but_only_their_own_usage() {
    let mut site = configured();
    site.import(RECORDS);
    site.start(&[]);
    let ann = site.visitor("ann", "user");
    assert_eq!(units(&ann.get("/api/v1/usage?by=user").json()), json!([["ann", 1, 24]]));
    let left = |query: &str| {
        each(&ann.get(&format!("/api/v1/balances?{query}")).json()["balances"], &["left"])
    };
    assert_eq!(left(""), json!([[-1], [94]]));
    assert_eq!([left("project=bio"), left("user=bob")], [json!([]), json!([])]);
    let lead = site.bearer(&site.token("lea", "lead", &["--project", "chem"]));
    let csv = lead.get("/api/v1/usage?by=user&period=2025-04&format=csv").expect(200).text;
    assert!(csv.lines().nth(1).unwrap().starts_with("bob,1,6,0,12,") && csv.lines().count() == 2);
    for query in
        ["by=colour", "period=soon", "since=2026-01-02&until=2026-01-01", "format=xml", "usr=a"]
    {
        ann.get(&format!("/api/v1/usage?{query}")).expect(400);
    }
}

#[test]
fn the_pages_of_a_project_and_of_a_user_have_the_balance_and_the_units_in_sight() {
    let mut site = configured();
    site.import(RECORDS);
    site.add_user("new", "user", &["--project", "chem"]);
    site.start(&[]);
    let section = |visitor: &crate::Visitor, page: &str| {
        let page = visitor.get(&format!("{page}?from=2025-04-01&to=2025-04-30")).expect(200).text;
        page.split_once("id=\"accounting\"").unwrap().1.to_owned()
    };
    let lead = site.bearer(&site.token("lea", "lead", &["--project", "chem"]));
    for text in
        [section(&lead, "/projects/chem"), section(&site.visitor("bob", "user"), "/users/bob")]
    {
        assert!(text.contains("94 of 100 service units left") && text.contains("<td>bought</td>"));
        assert!(!text.contains("overdrawn") && !text.contains("Grant for bio"));
    }
    let newcomers = section(&site.log_in("new"), "/projects/chem");
    assert!(newcomers.contains("94 of 100 service units left") && !newcomers.contains("bob"));
}

#[test]
fn the_past_survives_an_edited_rate_a_new_verdict_and_the_jobs_expiry() {
    let mut site = configured();
    site.import(RECORDS);
    let total = |site: &Site, args: &[&str]| usage(site, args)["total"]["service_units"].clone();
    let edited = SITE.replace("{ core = 1 }", "{ core = 5 }") + "[rules]\nmin_runtime = \"1m\"\n";
    site.configure(&edited);
    site.import(&RECORDS.replace("|00:30:00|", "|00:40:00|"));
    assert_eq!(total(&site, &[]), 88);
    assert_eq!(total(&site, &["--recharge"]), 200);

    site.configure(&format!("{SITE}[server]\nkeep_jobs = \"1d\"\n"));
    site.start(&[]);
    let admin = site.visitor("root", "admin");
    eventually("the jobs to expire", || {
        (admin.get("/api/v1/jobs/default/3").status == 404).then_some(())
    });
    site.stop();
    assert_eq!(total(&site, &[]), 200);
    site.import(RECORDS);
    assert_eq!([total(&site, &[]), total(&site, &["--recharge"])], [200, 200]);
}

#[test]
fn mistakes_are_named() {
    let site = Site::new();
    let complaint = |args: &[&str]| site.run(&[&["usage"], args].concat(), "").complaint();
    assert!(complaint(&["next", "week"]).contains("\"next week\" is not a period"));
    assert!(complaint(&["--data", "absent"]).contains("absent: there is no such data folder"));
    assert!(complaint(&["--no-server"]).contains("jobgauge usage --from FILE"));
    site.configure("\n[[accounting.grant]]\nproject = 'p'\nservice_units = 0\nfrom = 2026-01-01\nto = 2026-01-02");
    assert!(complaint(&[]).contains("config.toml:2: a grant has more than 0"));
}

#[test]
fn jobs_whose_records_lack_what_has_a_price_are_counted() {
    let records = "JobID|User|Partition|State|Start|End|Elapsed|AllocCPUS
1|x|gpu|COMPLETED|2025-04-01T20:00:00|2025-04-02T06:00:00|10:00:00|8
2|x|batch|COMPLETED|2025-04-01T20:00:00|2025-04-02T06:00:00|10:00:00|8
";
    let site = configured();
    let shown = site.run(&["usage", "--from", "-"], records).text();
    assert!(shown.contains("1 job could not be fully charged"), "{shown}");
    site.import(records);
    for period in ["all", "2025-04-02"] {
        assert_eq!(usage(&site, &[period])["total"]["jobs_not_fully_charged"], 1);
    }
    assert_eq!(usage(&site, &["--from", "-"])["total"]["jobs_not_fully_charged"], 0);
}

#[test]
fn a_job_is_split_between_classes_by_its_cores_on_each_node() {
    let record = "03/01/2025 12:00:00;E;1.srv;user=pam queue=batch start=1740823200 end=1740826800 \
        exec_host=n1/0*4+n2/0*8+n2/1*4 Exit_status=0 resources_used.walltime=01:00:00\n";
    let site = configured();
    site.import(record);
    let expected = json!([["bought", 1, 12], ["default", 0, 4]]);
    assert_eq!(units(&usage(&site, &["--by", "class"])), expected);
}
