//! Pins the exit statuses, the configuration's keys, the rules' ids, and what commands print for
//! scripts. `src/interface.rs` has the flags, and `serve/interface.rs` the routes.

#[path = "../common/pinned.rs"]
mod pinned;

use std::fs;

use jobgauge_site::Config;
use serde_json::Value;

use crate::cluster::{Cluster, pbs_job};
use crate::common::{Run, fixture};
use pinned::assert_kept;

fn cluster() -> Cluster {
    let usage =
        "resources_used.walltime = 01:00:00;resources_used.cput = 00:30:00;exec_host = n1/0-1";
    Cluster::torque()
        .file("queue", &pbs_job("1", "md", "alice", "R", usage))
        .command("pbsnodes", r"printf 'n1\n     state = free\n     np = 2\n\n'")
        .command("seven", "exit 7")
        .command("killed", "kill -TERM $$")
        .file("sacct", &(fixture("captured/slurm-22.05/sacct-all.txt") + "damaged\n"))
        .file("runs", &fixture("studies/jobs.txt"))
        .file("times", &fixture("studies/times.csv"))
        .file("sound.sh", "#!/bin/sh\n#PBS -l walltime=1:00:00\ntrue\n")
        .file("faulty.sh", "#!/bin/sh\n#SBATCH --mem=1.5G\ntrue\n")
        .file("faulty.toml", "no_such_key = 1")
        .file("site.toml", SITE)
}

const SITE: &str = "notify = { from = 'hpc@example.org', sendmail = 'seven', policy = [{}], \
    addresses.domain = 'example.org' }
    accounting.grant = [{ project = 'chem', service_units = 1, from = 2026-01-01, to = 2026-12-31 }]";

fn run(cluster: &Cluster, line: &str) -> crate::common::Ran {
    let words: Vec<_> = line.split(' ').collect();
    cluster.jobgauge(words[0], &words[1..]).ran()
}

#[test]
fn the_interface_keeps_its_exit_statuses() {
    let cluster = cluster();
    for (status, line) in [
        (0, "report --from sacct"),
        (0, "report --from sacct --user nobody"),
        (2, "report --from absent"),
        (2, "report --from sacct 1"),
        (2, "report --no-such-flag"),
        (2, "no-such-command"),
        (0, "check sound.sh"),
        (1, "check faulty.sh"),
        (2, "check absent"),
        (1, "submit --scheduler slurm --dry-run faulty.sh"),
        (1, "doctor --config faulty.toml"),
        (1, "notify --config site.toml --from runs --state state --since 2026-01-01"),
        (2, "notify --config faulty.toml"),
        (0, "compare --from runs 1,2 3,4"),
        (2, "explain no-such-rule"),
        (7, "run seven"),
        (128 + 15, "run killed"),
        (125, "run --no-such-flag"),
        (126, "run ./sacct"),
        (127, "run absent"),
    ] {
        let ran = run(&cluster, line);
        assert_eq!(ran.code, Some(status), "{line}: {}{}", ran.stdout, ran.stderr);
    }
}

const TABLES: [&str; 6] = [
    "report --from sacct --min-runtime 0",
    "usage --from sacct --config site.toml",
    "scale --from times",
    "compare --from runs 1,2 3,4",
    "queue",
    "nodes",
];

#[test]
fn the_interface_keeps_its_json_fields() {
    let others = [
        "check faulty.sh absent",
        "doctor --config faulty.toml",
        "notify --config site.toml --from runs --since 2026-01-01 --dry-run",
    ];
    let cluster = cluster();
    let fields = TABLES.into_iter().chain(others).flat_map(|line| {
        let ran = run(&cluster, &format!("{line} --format json"));
        let json = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
        fields(&format!("{} ", line.split(' ').next().unwrap()), &json)
    });
    assert_kept("json", fields);
}

fn fields(path: &str, value: &Value) -> Vec<String> {
    // The keys of these are data.
    let is_tally = path.ends_with(".states") || path.ends_with(".findings");
    match value {
        Value::Array(items) => {
            items.iter().flat_map(|item| fields(&format!("{path}[]"), item)).collect()
        }
        Value::Object(object) if !is_tally => {
            let inner = object.iter().map(|(key, value)| (format!("{path}.{key}"), value));
            inner.flat_map(|(path, value)| [fields(&path, value), vec![path]].concat()).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn the_interface_keeps_its_csv_columns() {
    let cluster = cluster();
    let columns = TABLES.into_iter().flat_map(|line| {
        let (verb, _) = line.split_once(' ').unwrap_or((line, ""));
        let csv = run(&cluster, &format!("{line} --format csv")).text();
        let header = csv.lines().next().unwrap().split(',');
        header.map(|column| format!("{verb} {column}")).collect::<Vec<_>>()
    });
    assert_kept("csv", columns);
}

#[test]
fn the_interface_keeps_its_rules() {
    let policy = Config::default().policy;
    let of_jobs = policy.rules().all().map(|rule| format!("report {}", rule.id));
    let of_scripts = jobgauge_scripts::check::RULES.iter().map(|rule| format!("check {}", rule.id));
    assert_kept("rules", of_jobs.chain(of_scripts));
}

#[test]
fn the_interface_keeps_its_configuration_keys() {
    assert_kept("configuration", keys_in("", "HERE"));
}

/// The refusal of an unknown key lists the known ones. `toml` is a file with `HERE` for the
/// content of the table at `path`.
fn keys_in(path: &str, toml: &str) -> Vec<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, toml.replace("HERE", "unheard_of = 1")).unwrap();
    let refusal = Config::load(Some(file.path())).err().map(|it| it.to_string());
    let known = refusal.as_deref().and_then(|it| it.split_once("unknown field `unheard_of`"));
    let keys = known.into_iter().flat_map(|(_, known)| known.split('`').skip(1).step_by(2));
    keys.flat_map(|key| {
        let kinds = [(".", "{ HERE }"), ("[].", "[{ HERE }]"), (".NAME.", "{ name = { HERE } }")];
        let below = kinds.into_iter().map(|(step, value)| {
            keys_in(
                &format!("{path}{key}{step}"),
                &toml.replace("HERE", &format!("{key} = {value}")),
            )
        });
        // Tables that repeat the site's for a cluster or a partition have its keys.
        let repeats = path.ends_with(".NAME.") && key != "partition";
        let below = below.take_while(|_| !repeats).find(|keys| !keys.is_empty());
        below.into_iter().flatten().chain([format!("{path}{key}")])
    })
    .collect()
}
