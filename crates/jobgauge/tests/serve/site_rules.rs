//! A site's own rules and words, from its configuration to each place that shows them.

use crate::{Site, eventually};

const CONFIG: &str = r#"
[[rule]]
id = "wide-test"
title = "A test on many cores"
when = "name is startingwith('test') and cpus >= 8"
summary = "{{ name }} took {{ cpus }} cores for {{ elapsed_s }}"
advice = "Use the partition debug."
waste.core_hours = "core_hours / 2"

[[rule]]
id = "cold-gpu"
when = "gpu_efficiency < 0.5"
summary = "cold"
advice = "Warm it."

[words.wide-test]
text = "Ask <us>."
links = [{ title = "Testing", url = "https://hpc.example.org/test?a=1&b=2" }]

[words.missing-ppn]
text = "Our nodes have two CPUs."

[partition.debug.rules]
disabled = ["wide-test"]
"#;

fn records() -> String {
    let end = jiff::Timestamp::now().as_second();
    let row = |(id, name, partition)| {
        format!(
            "{id}|{name}|{partition}|alice|COMPLETED|{}|{end}|02:00:00|8|16:00:00\n",
            end - 7200
        )
    };
    let rows = [(1, "test<b>", "batch"), (2, "md", "batch"), (3, "test", "debug")].map(row);
    format!(
        "JobID|JobName|Partition|User|State|Start|End|Elapsed|AllocCPUS|TotalCPU\n{}",
        rows.concat()
    )
}

#[test]
fn the_commands_know_a_sites_rules_and_words() {
    let site = Site::new();
    site.configure(CONFIG);
    let report =
        |flags: &[&str]| site.run(&[&["report", "--from", "-"], flags].concat(), &records());
    let text = report(&["--rule", "wide-test"]).text();
    for words in [
        "warning[wide-test]: test<b> took 8 cores for 2h",
        "cost  8 core-hours",
        "site  Ask <us>.",
        "cold-gpu (its gpu_efficiency is not known)",
    ] {
        assert!(text.contains(words), "{words}\n{text}");
    }
    let json: serde_json::Value =
        serde_json::from_str(&report(&["--rule", "wide-test", "--format", "json"]).text()).unwrap();
    assert_eq!(json["jobs"].as_array().unwrap().len(), 1);
    assert_eq!(json["jobs"][0]["findings"][0]["site"]["links"][0]["title"], "Testing");
    assert!(report(&[]).text().contains("Testing: https://hpc.example.org/test?a=1&b=2"));
    assert!(report(&["--rule", "wide"]).complaint().contains("no rule \"wide\""));

    assert!(site.run(&["explain"], "").text().contains("A test on many cores"));
    let page = site.run(&["explain", "wide-test"], "").text();
    assert!(page.contains("cpus >= 8") && page.contains("At this site: Ask <us>."), "{page}");
    let script = "#!/bin/sh\n#PBS -l nodes=2\ncd $PBS_O_WORKDIR\nmpirun ./md\n";
    site.configure(&format!("{CONFIG}[submit]\nrequires_ppn = true"));
    assert!(site.run(&["check", "--offline", "-"], script).stdout.contains("Our nodes have two"));
}

#[test]
fn a_slip_is_refused_with_its_line() {
    let site = Site::new();
    for (good, bad, complaint) in [
        ("cpus >= 8", "cpu >= 8", ":5: there is no figure cpu (is it cpus?)"),
        ("{{ cpus }}", "{{ cpus", ":6: a {{ lacks its }}"),
        ("core_hours / 2", "name", ":8: \"name\" must be a number"),
        ("\"cold-gpu\"", "\"idle-gpu\"", ":10: the id \"idle-gpu\" is taken"),
        ("\"cold-gpu\"", "\"a,b\"", ":11: an id is"),
        ("words.wide-test", "words.wide", ":16: there is no rule"),
        ("https:", "javascript:", ":18: a link begins with"),
        ("[\"wide-test\"]", "[\"wide\"]", ":24: there is no rule"),
    ] {
        site.configure(&CONFIG.replace(good, bad));
        let said = site.run(&["explain"], "").complaint();
        assert!(said.contains(complaint), "{said}");
    }
}

#[test]
fn stored_jobs_are_judged_by_a_new_rule_and_outlive_it() {
    let mut site = Site::new();
    site.import(&records());
    site.configure(CONFIG);
    site.start(&[]);
    let alice = site.visitor("alice", "user");
    let job = eventually("the new verdict", || {
        Some(alice.get("/api/v1/jobs?rule=wide-test").json()["jobs"].get(0)?.clone())
    });
    assert_eq!(job["findings"][0]["site"]["text"], "Ask <us>.");
    assert!(alice.get("/jobs?rule=wide-test").expect(200).text.contains("A test on many cores"));
    let address = format!("/jobs/{}/1", job["cluster"].as_str().unwrap());
    let page = alice.get(&address).expect(200).text;
    assert!(page.contains(">Testing</a>") && page.contains("a rule of this site"));
    assert!(!page.contains("<us>") && !page.contains("test<b>"));

    site.stop();
    site.configure("");
    site.start(&[]);
    let alice = site.visitor("alice", "user");
    assert!(alice.get("/api/v1/jobs?rule=wide-test").error(400).contains("not a rule"));
    eventually("the finding to go", || {
        (!alice.get(&address).expect(200).text.contains("wide-test")).then_some(())
    });
}
