//! Each of the list's criteria in two forms: a test of one run, and the stretches of an index that
//! hold the runs that pass.
//!
//! The table that a query starts from is called `r`. It has the columns that `marks` and `runs`
//! share; the others are written without a table.

use jiff::Timestamp;
use jobgauge_model::Text;

use super::{Bounds, Criteria, SortKey};
use crate::catalogue::columns::{FOREVER, HOUR, NEVER, PROBLEMS, REACHES, UNBOUNDED};
use crate::catalogue::marks::{self, Kind};
use crate::catalogue::names::Pattern;
use crate::catalogue::query::Arguments;
use crate::catalogue::sql::Sql;
use crate::catalogue::values::Param;
use crate::catalogue::waste::causes::kin_mark;
use crate::{Error, Result, Sight};

const MOST_VALUES: usize = 1000;
const MOST_NAMES: usize = 200;
const MOST_NAME_BYTES: usize = 4096;
/// Beyond this many values, merging a stretch for each costs more than it saves.
const MOST_MERGED: usize = 16;

#[derive(Default)]
pub(super) struct Condition {
    pub test: String,
    pub stretches: Vec<Stretch>,
    /// The orders in which each stretch can be read.
    pub orders: Vec<SortKey>,
    /// A run may be in several of the stretches.
    pub overlaps: bool,
    /// What its test needs.
    pub reads: Reads,
    /// Its stretches hold all the columns that any test needs.
    pub has_row: bool,
    /// How many runs it lets through, where that is known.
    pub size: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Reads {
    /// Which every stretch holds.
    Owner,
    #[default]
    Row,
    Marks,
}

#[derive(Default)]
pub(super) struct Stretch {
    pub tables: String,
    pub terms: Vec<String>,
    /// Bounds on the column that it is ordered by, which a cursor takes the place of.
    pub lower: Option<String>,
    pub upper: Option<String>,
}

impl Condition {
    fn by_owner(self, test: String) -> Self {
        Self { test, reads: Reads::Owner, ..self }
    }
}

impl Stretch {
    /// All of a column's index.
    pub fn of(column: &str) -> Self {
        Self { tables: format!("runs r INDEXED BY runs_by_{column}"), ..Self::default() }
    }

    fn with(mut self, term: String) -> Self {
        self.terms.push(term);
        self
    }
}

/// `None` if it lets everything through.
pub(super) fn of_sight(sight: &Sight, arguments: &mut Arguments) -> Option<Condition> {
    let Sight::Own { user, projects } = sight else { return None };
    let [own, led] = [(SortKey::User, std::slice::from_ref(user)), (SortKey::Project, projects)]
        .map(|(key, names)| one_of(key, names, arguments));
    let own = own?.by_owner(arguments.in_sight(sight));
    let Some(mut led) = led else { return Some(own) };
    led.orders.retain(|key| *key == SortKey::Start);
    led.stretches.extend(own.stretches);
    Some(Condition { overlaps: true, ..led }.by_owner(own.test))
}

/// The projects that have runs in sight, as a way past all others in their order. `None` unless
/// each of those runs has one.
pub(super) fn projects_in(
    sql: &Sql,
    sight: &Sight,
    arguments: &mut Arguments,
) -> Result<Option<Condition>> {
    let in_sight = arguments.in_sight(sight);
    let query = format!(
        "SELECT DISTINCT project FROM (SELECT id AS owner, project FROM owners) AS r
         WHERE {in_sight}"
    );
    let projects: Vec<Option<Text>> = sql.values(&query, &arguments.params())?;
    let projects: Option<Vec<_>> = projects.into_iter().collect();
    Ok(projects.and_then(|projects| one_of(SortKey::Project, &projects, arguments)))
}

pub(super) fn of_criteria(
    sql: &Sql,
    criteria: &Criteria,
    arguments: &mut Arguments,
) -> Result<Vec<Condition>> {
    check_limits(criteria)?;
    let Criteria { users, projects, .. } = criteria;
    let mut ids = Vec::new();
    for id in &criteria.ids {
        ids.extend(marks::named_by(sql, id)?);
    }
    let hosts = criteria.hosts.iter().flat_map(|host| marks::of_host(host)).collect();
    let marks = |kind: Kind, names: &[Text]| names.iter().map(|name| kind.mark(name)).collect();
    let problems = if criteria.has_problem { &PROBLEMS[..] } else { &[] };
    let conditions = [
        marked(ids, arguments),
        one_of(SortKey::User, users, arguments)
            .map(|by_user| by_user.by_owner(arguments.owned_by(users, &[]))),
        one_of(SortKey::Project, projects, arguments)
            .map(|by_project| by_project.by_owner(arguments.owned_by(&[], projects))),
        criteria.lacks_user.then(|| lacking(SortKey::User)),
        criteria.lacks_project.then(|| lacking(SortKey::Project)),
        marked(marks(Kind::Tag, &criteria.tags), arguments),
        marked(hosts, arguments).map(|it| Condition { overlaps: criteria.hosts.len() > 1, ..it }),
        marked(marks(Kind::Rule, &criteria.rules), arguments),
        marked(criteria.kin.map(kin_mark).into_iter().collect(), arguments),
        marked(marks(Kind::Cause, &criteria.causes), arguments),
        during(criteria.since, criteria.until, arguments),
        ended(criteria.ended_since, criteria.ended_before, arguments),
        named(sql, &criteria.names, arguments),
        one_of(SortKey::State, &criteria.states, arguments),
        one_of(SortKey::Verdict, problems, arguments),
        one_of(SortKey::Partition, &criteria.partitions, arguments),
        one_of(SortKey::Cluster, &criteria.clusters, arguments),
        within(SortKey::Elapsed, criteria.elapsed_s, arguments),
        within(SortKey::Nodes, criteria.nodes, arguments),
        within(SortKey::Cpus, criteria.cpus, arguments),
        within(SortKey::Gpus, criteria.gpus, arguments),
        within(SortKey::CpuEfficiency, criteria.cpu_efficiency, arguments),
        within(SortKey::MemEfficiency, criteria.mem_efficiency, arguments),
        within(SortKey::GpuEfficiency, criteria.gpu_efficiency, arguments),
    ];
    Ok(conditions.into_iter().flatten().collect())
}

fn check_limits(criteria: &Criteria) -> Result<()> {
    let Criteria { ids, clusters, users, projects, partitions, names, hosts, rules, tags, .. } =
        criteria;
    let lists = [ids, clusters, users, projects, partitions, hosts, rules, tags, &criteria.causes];
    let refusal = if lists.iter().any(|values| values.len() > MOST_VALUES) {
        format!("a filter has {MOST_VALUES} values at most")
    } else if names.len() > MOST_NAMES || names.iter().any(|name| name.len() > MOST_NAME_BYTES) {
        format!("parameter name: it has at most {MOST_NAMES} values of {MOST_NAME_BYTES} bytes")
    } else {
        return Ok(());
    };
    Err(Error::Refused(refusal))
}

fn one_of<T: Param + Ord>(
    key: SortKey,
    values: &[T],
    arguments: &mut Arguments,
) -> Option<Condition> {
    let mut condition = equal_to(key.column(), values, || Stretch::of(key.column()), arguments)?;
    condition.orders.push(key);
    condition.has_row = key == SortKey::User;
    Some(condition)
}

/// `key` is the user or the project.
fn lacking(key: SortKey) -> Condition {
    let column = key.column();
    Condition {
        test: format!("r.owner IN (SELECT o.id FROM owners o WHERE o.{column} IS NULL)"),
        stretches: vec![Stretch::of(column).with(format!("{column} IS NULL"))],
        orders: vec![SortKey::Start],
        reads: Reads::Owner,
        ..Condition::default()
    }
}

fn marked(marks: Vec<Text>, arguments: &mut Arguments) -> Option<Condition> {
    // The database leaves out the join where none of its columns is used.
    let tables = "marks r LEFT JOIN runs rest ON rest.id = r.id";
    let stretch = || Stretch { tables: tables.into(), ..Stretch::default() };
    let condition = equal_to("mark", &marks, stretch, arguments)?;
    let test = format!(
        "EXISTS (SELECT 1 FROM marks m
                 WHERE m.{} AND m.is_short = r.is_short AND m.at = r.at AND m.id = r.id)",
        condition.test
    );
    Some(Condition { test, overlaps: marks.len() > 1, reads: Reads::Marks, ..condition })
}

fn equal_to<T: Param + Ord>(
    column: &str,
    values: &[T],
    stretch: impl Fn() -> Stretch,
    arguments: &mut Arguments,
) -> Option<Condition> {
    let mut values: Vec<_> = values.iter().collect();
    values.sort();
    values.dedup();
    let places = arguments.add_each(&values);
    let test = format!("{column} IN ({})", places.join(", "));
    let (stretches, orders) = match places.len() {
        0 => return None,
        1..=MOST_MERGED => {
            let each = places.iter().map(|place| stretch().with(format!("{column} = {place}")));
            (each.collect(), vec![SortKey::Start])
        }
        _ => (vec![stretch().with(test.clone())], Vec::new()),
    };
    Some(Condition { test, stretches, orders, ..Condition::default() })
}

fn within(key: SortKey, bounds: Bounds, arguments: &mut Arguments) -> Option<Condition> {
    let column = key.column();
    bounds.least.or(bounds.most)?;
    // With no lower bound, the stretch would begin with the unknown figures.
    let lower = format!("{column} >= {}", arguments.add(bounds.least.unwrap_or(f64::MIN)));
    let upper = format!("{column} <= {}", arguments.add(bounds.most.unwrap_or(f64::MAX)));
    let test = format!("{lower} AND {upper}");
    let stretch = Stretch { lower: Some(lower), upper: Some(upper), ..Stretch::of(column) };
    Some(Condition { test, stretches: vec![stretch], orders: vec![key], ..Condition::default() })
}

fn during(
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    arguments: &mut Arguments,
) -> Option<Condition> {
    since.or(until)?;
    let upper = until.map(|until| format!("r.at < {}", arguments.add(until)));
    let has_begun = until.map(|_| format!("r.at > {NEVER}"));
    let since = since.map(|since| arguments.add(since));
    let was_seen = since.as_ref().map(|since| format!("r.last_seen >= {since}"));
    let stretch = |reach: i64| {
        let earliest = since.as_ref().filter(|_| reach != UNBOUNDED);
        let earliest = earliest.map(|since| format!("r.at >= {since} - {}", reach * HOUR));
        let terms = was_seen.iter().cloned().chain([format!("reach = {reach}")]).collect();
        let lower = earliest.or(has_begun.clone());
        Stretch { terms, lower, upper: upper.clone(), ..Stretch::of("reach") }
    };
    let stretches = REACHES.map(stretch).into();
    let tests: Vec<_> = [was_seen, has_begun, upper].into_iter().flatten().collect();
    let orders = vec![SortKey::Start];
    Some(Condition { test: tests.join(" AND "), stretches, orders, ..Condition::default() })
}

/// Those that ended in a span are among those that ran in it.
fn ended(
    since: Option<Timestamp>,
    before: Option<Timestamp>,
    arguments: &mut Arguments,
) -> Option<Condition> {
    let Condition { test, stretches, orders, .. } = during(since, before, arguments)?;
    let before = arguments.add(before.map_or(FOREVER, Timestamp::as_millisecond));
    let has_ended = format!("r.last_seen < {before}");
    let stretches = stretches.into_iter().map(|stretch| stretch.with(has_ended.clone())).collect();
    Some(Condition {
        test: format!("{test} AND {has_ended}"),
        stretches,
        orders,
        ..Condition::default()
    })
}

fn named(sql: &Sql, patterns: &[Text], arguments: &mut Arguments) -> Option<Condition> {
    if !patterns.iter().any(|pattern| pattern.contains('*')) {
        return one_of(SortKey::Name, patterns, arguments);
    }
    let mut condition = Condition { overlaps: patterns.len() > 1, ..Condition::default() };
    let mut tests = Vec::new();
    for pattern in patterns {
        let Pattern { test, names: (names, fits) } = Pattern::new(sql, pattern, arguments);
        let (head, rest) = pattern.split_once('*').unwrap_or((pattern, ""));
        let has_trigram = rest.split('*').any(|piece| piece.chars().count() >= 3);
        let mut stretch = Stretch::of("name");
        if has_trigram || (head.is_empty() && !rest.is_empty()) {
            stretch.tables = format!("{names} CROSS JOIN {} ON name = spelling", stretch.tables);
            stretch.terms = vec![fits];
        } else {
            let [first, last] = ["", "\u{10FFFF}"].map(|end| arguments.add([head, end].concat()));
            stretch.terms.push(format!("name BETWEEN {first} AND {last}"));
            if pattern.strip_suffix('*') != Some(head) {
                stretch.terms.push(test.clone());
            }
        }
        condition.stretches.push(stretch);
        tests.push(test);
    }
    condition.test = format!("({})", tests.join(" OR "));
    Some(condition)
}
