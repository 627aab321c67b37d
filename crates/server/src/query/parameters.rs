//! The parameters, and how each is read.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jobgauge_model::{Seconds, State, Text};
use jobgauge_site::parse_time;
use jobgauge_store::{Criteria, Listing};

use super::sort;

const MOST_ROWS: usize = 1000;

pub struct Parameter {
    pub name: &'static str,
    pub takes: Takes,
    pub about: &'static str,
    pub read: Read,
}

type Read = fn(&mut Draft, &str) -> Result<(), String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    One,
    /// It may be repeated.
    Several,
    /// It may be repeated, or have commas between its values.
    List,
}

/// A listing that is being read.
pub struct Draft {
    pub listing: Listing,
    pub now: Timestamp,
    pub zone: TimeZone,
}

#[rustfmt::skip]
pub const PARAMETERS: &[Parameter] = &[
    list("id", "Job ids. An array's number names all of its tasks.", |d, v| add(&mut d.listing.criteria.ids, v)),
    list("cluster", "Clusters.", |d, v| add(&mut d.listing.criteria.clusters, v)),
    list("user", "The jobs' owners.", |d, v| add(&mut d.listing.criteria.users, v)),
    list("project", "Projects (accounts).", |d, v| add(&mut d.listing.criteria.projects, v)),
    list("without", "user or project, for the jobs whose record names none.", |d, v| without(&mut d.listing.criteria, v)),
    list("partition", "Partitions (queues).", |d, v| add(&mut d.listing.criteria.partitions, v)),
    Parameter { name: "name", takes: Takes::Several, about: "Job names, in which * stands for any text.", read: |d, v| add(&mut d.listing.criteria.names, v) },
    list("state", "States, such as running or out-of-memory.", |d, v| state(v).map(|state| d.listing.criteria.states.push(state))),
    list("node", "Nodes that the job ran on.", |d, v| add(&mut d.listing.criteria.hosts, jobgauge_model::short_host(v))),
    list("rule", "Rules that fired, such as idle-cores.", |d, v| add(&mut d.listing.criteria.rules, v)),
    list("cause", "As in the ranking: rules whose error or warning is not dismissed, any for all that are ranked, or dismissed.", |d, v| add(&mut d.listing.criteria.causes, v)),
    one("kin", "One recurring job's runs with a ranked finding, by the number in a link of a user's page.", |d, v| v.parse().map(|kin| d.listing.criteria.kin = Some(kin)).map_err(|_| format!("{v:?} is not a whole number"))),
    list("tag", "Tags.", |d, v| add(&mut d.listing.criteria.tags, v)),
    one("problem", "true for only the jobs with an error or a warning.", |d, v| flag(&mut d.listing.criteria.has_problem, v)),
    one("short", "true to include the jobs that ended within the least run time.", |d, v| flag(&mut d.listing.criteria.includes_short, v)),
    one("since", "It ran at or after this time: 2026-03-01, RFC 3339, today, or 7d for 7 days ago.", |d, v| d.time(v).map(|at| d.listing.criteria.since = Some(at))),
    one("until", "It started before this time.", |d, v| d.time(v).map(|at| d.listing.criteria.until = Some(at))),
    one("ended_since", "It ended at or after this time.", |d, v| d.time(v).map(|at| d.listing.criteria.ended_since = Some(at))),
    one("ended_before", "It ended before this time.", |d, v| d.time(v).map(|at| d.listing.criteria.ended_before = Some(at))),
    one("min_duration", "The least run time: 90s, 2h or 1-12:00:00.", |d, v| duration(&mut d.listing.criteria.elapsed_s.least, v)),
    one("max_duration", "The longest run time.", |d, v| duration(&mut d.listing.criteria.elapsed_s.most, v)),
    one("min_nodes", "The fewest nodes.", |d, v| number(&mut d.listing.criteria.nodes.least, v)),
    one("max_nodes", "The most nodes.", |d, v| number(&mut d.listing.criteria.nodes.most, v)),
    one("min_cpus", "The fewest CPUs.", |d, v| number(&mut d.listing.criteria.cpus.least, v)),
    one("max_cpus", "The most CPUs.", |d, v| number(&mut d.listing.criteria.cpus.most, v)),
    one("min_gpus", "The fewest GPUs.", |d, v| number(&mut d.listing.criteria.gpus.least, v)),
    one("max_gpus", "The most GPUs.", |d, v| number(&mut d.listing.criteria.gpus.most, v)),
    one("min_cpu_efficiency", "The lowest CPU efficiency: 0.5 or 50%.", |d, v| share(&mut d.listing.criteria.cpu_efficiency.least, v)),
    one("max_cpu_efficiency", "The highest CPU efficiency.", |d, v| share(&mut d.listing.criteria.cpu_efficiency.most, v)),
    one("min_mem_efficiency", "The lowest memory efficiency.", |d, v| share(&mut d.listing.criteria.mem_efficiency.least, v)),
    one("max_mem_efficiency", "The highest memory efficiency.", |d, v| share(&mut d.listing.criteria.mem_efficiency.most, v)),
    one("min_gpu_efficiency", "The lowest GPU efficiency.", |d, v| share(&mut d.listing.criteria.gpu_efficiency.least, v)),
    one("max_gpu_efficiency", "The highest GPU efficiency.", |d, v| share(&mut d.listing.criteria.gpu_efficiency.most, v)),
    one("sort", "A field such as elapsed_s or efficiency.cpu; with - before it, the largest first. The default is -start.", |d, v| sort::read(v).map(|sort| d.listing.sort = sort)),
    one("limit", "Jobs on a page, from 1 to 1000. The default is 100.", |d, v| rows(v).map(|rows| d.listing.limit = rows)),
    one("after", "The next of the page before.", |d, v| { d.listing.after = Some(v.into()); Ok(()) }),
];

const fn one(name: &'static str, about: &'static str, read: Read) -> Parameter {
    Parameter { name, takes: Takes::One, about, read }
}

const fn list(name: &'static str, about: &'static str, read: Read) -> Parameter {
    Parameter { name, takes: Takes::List, about, read }
}

impl Parameter {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let known = PARAMETERS.iter().find(|parameter| parameter.name == name);
        known.ok_or_else(|| none_of(name, "parameter", PARAMETERS.iter().map(|known| known.name)))
    }
}

impl Draft {
    fn time(&self, text: &str) -> Result<Timestamp, String> {
        let read = |text: &str| parse_time(text, self.now, &self.zone);
        // The + of an offset arrives as a space, unless the caller thought of encoding it.
        read(text).or_else(|error| read(&text.replace(' ', "+")).map_err(|_| error))
    }
}

pub fn none_of<'a>(text: &str, what: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    format!("{text:?} is not a {what}; use one of {}", known.join(", "))
}

fn add(values: &mut Vec<Text>, value: &str) -> Result<(), String> {
    values.push(value.into());
    Ok(())
}

fn without(criteria: &mut Criteria, text: &str) -> Result<(), String> {
    match text {
        "user" => criteria.lacks_user = true,
        "project" => criteria.lacks_project = true,
        _ => return Err(none_of(text, "choice", ["user", "project"])),
    }
    Ok(())
}

fn state(text: &str) -> Result<State, String> {
    let state = State::from_id(&text.to_ascii_lowercase());
    state.ok_or_else(|| none_of(text, "state", State::ALL.map(State::id)))
}

fn flag(flag: &mut bool, text: &str) -> Result<(), String> {
    *flag = match text {
        "true" | "1" => true,
        "false" | "0" => false,
        _ => return Err(format!("{text:?} is neither true nor false")),
    };
    Ok(())
}

fn duration(bound: &mut Option<f64>, text: &str) -> Result<(), String> {
    *bound = Some(text.parse::<Seconds>().map_err(|error| error.to_string())?.0);
    Ok(())
}

fn number(bound: &mut Option<f64>, text: &str) -> Result<(), String> {
    let number: u32 = text.parse().map_err(|_| format!("{text:?} is not a count, such as 16"))?;
    *bound = Some(number.into());
    Ok(())
}

fn share(bound: &mut Option<f64>, text: &str) -> Result<(), String> {
    let (digits, whole) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
    let share = digits.trim_end().parse::<f64>().ok().filter(|n| n.is_finite() && *n >= 0.0);
    let share =
        share.ok_or_else(|| format!("{text:?} is not a share; write it like 0.5 or 50%"))?;
    *bound = Some(share / whole);
    Ok(())
}

fn rows(text: &str) -> Result<usize, String> {
    let rows = text.parse::<usize>().ok().filter(|rows| *rows > 0).map(|rows| rows.min(MOST_ROWS));
    rows.ok_or_else(|| format!("{text:?} is not a number from 1 to {MOST_ROWS}"))
}

#[test]
fn the_manual_names_every_parameter() {
    let manual = include_str!("../../../../docs/api.md");
    for Parameter { name, .. } in PARAMETERS {
        let name = name.replace("max_", "min_");
        assert!(manual.contains(&format!("`{name}")), "{name}");
    }
}
