//! What people write by hand: values, tables of run times and the configuration.

use std::io;
use std::path::Path;

use jiff::tz::TimeZone;
use jobgauge_ledger::{Period, quota};
use jobgauge_model::{Bytes, HostList, Seconds};
use jobgauge_render::{json, text};
use jobgauge_schedulers::{Array, JobRef};
use jobgauge_site::{Config, parse_time};
use jobgauge_study::scaling::{Question, Scaling};
use jobgauge_study::table::{self, Columns};

use super::files::{fixture, put};
use super::{NOW, TERMINAL, Target};

pub const WORDS: Target = Target { name: "words", read: words, seeds: values };
pub const TABLE: Target = Target { name: "table", read: run_times, seeds: tables };
pub const CONFIG: Target = Target { name: "config", read: config, seeds: examples };

fn words(bytes: &[u8]) -> bool {
    let (text, zone) = (&*String::from_utf8_lossy(bytes), &TimeZone::UTC);
    let understood = [
        HostList::parse(text).map(check_hosts).is_ok(),
        text.parse::<Array>().map(check_array).is_ok(),
        text.parse::<Bytes>().map(|size| size.to_string()).is_ok(),
        text.parse::<Seconds>().map(|time| (time.to_string(), time.hms())).is_ok(),
        JobRef::parse(text).is_some(),
        parse_time(text, NOW, zone).is_ok(),
        Period::named(text, NOW, zone).map(|it| it.in_whole_days(zone).words(zone)).is_ok(),
        quota::read(text, NOW).is_ok_and(|quotas| !quotas.is_empty()),
    ];
    understood.contains(&true)
}

fn check_hosts(hosts: HostList) {
    if hosts.count() < 1000 {
        assert_eq!(hosts.names().count(), hosts.count() as usize);
    }
}

fn check_array(array: Array) {
    let written = array.to_string();
    assert_eq!(written.parse().map(|again: Array| again.to_string()), Ok(written));
}

fn run_times(bytes: &[u8]) -> bool {
    let Ok(table) = table::read("table", &String::from_utf8_lossy(bytes), Columns::default())
    else {
        return false;
    };
    let runs: Vec<_> = table.runs.into_iter().map(|(_, run)| run).collect();
    let scaling = |is_weak| {
        let question = Question { is_weak, unit: table.unit, least_efficiency: 0.7 };
        Scaling::new(Vec::new(), &runs, question)
    };
    let (scalings, out) = ([false, true].into_iter().filter_map(scaling), &mut io::sink());
    let scalings: Vec<_> = scalings.collect();
    if scalings.is_empty() {
        return false;
    }
    text::write_scalings(out, "table", &scalings, TERMINAL).expect("they can be shown");
    json::write_scalings(out, &scalings, &table.skipped).expect("they can be shown");
    true
}

fn config(bytes: &[u8]) -> bool {
    Config::load(Some(&put("config.toml", bytes))).is_ok()
}

fn values(_: &Path) -> Vec<Vec<u8>> {
    let quota = "Disk quotas for grp chem (gid 2001):\n\
        Filesystem used quota limit grace files quota limit grace\n\
        /scratch 1.5T* 1T 2T 6d23h1m2s 900 [1000] 2k -\n";
    let values = "n[001-016,020]x[1-2],gpu1 1,5,7-99:2%2 1.5GiB 1-12:00:00 2h30m 200ms 4711_[1-3] \
        7[3].head 2026-03-01T08:00 30d 2026-Q1";
    values.split(' ').chain(["last month", quota]).map(Vec::from).collect()
}

fn tables(project: &Path) -> Vec<Vec<u8>> {
    let pasted =
        "Runs\n| nodes | time (min) |\n|---|---|\n| 1 | 1:00:00 |\n| 2 | 31,5 |\n| 4 | 17 |\n";
    vec![fixture(project, "studies/times.csv").into(), pasted.into()]
}

fn examples(project: &Path) -> Vec<Vec<u8>> {
    let example = |name| std::fs::read(project.join(format!("examples/{name}.toml"))).expect(name);
    ["slurm", "torque", "gridengine"].map(example).into()
}
