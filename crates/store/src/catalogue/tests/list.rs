use std::cmp::Ordering;
use std::collections::HashSet;

use fastrand::Rng;
use jobgauge_model::{Severity, short_host};

use super::random::{TAGS, any_listing, any_run, any_sight};
use super::*;
use crate::{Bounds, Error, Sort, SortKey};

#[test]
fn paging_gives_what_filtering_and_sorting_in_memory_does() {
    let (catalogue, _folder) = catalogue();
    let mut rng = Rng::with_seed(1);
    let runs = churned(&catalogue, &mut rng);
    for _ in 0..if catalogue.is_shared() { 250 } else { 1000 } {
        let (sight, mut listing) = (any_sight(&mut rng), any_listing(&mut rng));
        let Listing { criteria, sort, .. } = &listing;
        let mut expected: Vec<_> =
            runs.iter().filter(|run| sees(&sight, run) && passes(criteria, run)).collect();
        let total = expected.len() as u64;
        if criteria.includes_short {
            let short = expected.iter().filter(|run| run.is_short).count() as u64;
            assert_eq!(catalogue.count_short(&sight, criteria).unwrap(), Some(short));
        }
        expected.sort_by(|a, b| compare(*sort, a, b));
        if listing.folds_arrays && criteria.ids.is_empty() {
            let mut shown = HashSet::new();
            expected.retain(|run| run.record.array.is_none_or(|task| shown.insert(task.parent)));
        }
        // Where pages are small, their number must be too.
        listing.limit = listing.limit.max(expected.len() / 8);
        let mut pages = expected.chunks(listing.limit).peekable();
        loop {
            let page = catalogue.list(&sight, &listing).unwrap();
            let found: Vec<_> = page.rows.iter().map(|row| &row.run.record.id).collect();
            let wanted: Vec<_> = pages.next().unwrap_or(&[]).iter().map(|r| &r.record.id).collect();
            assert_eq!(
                (found, page.total, page.is_total_exact, page.next.is_some()),
                (wanted, total, true, pages.peek().is_some()),
                "{sight:?} {listing:?}"
            );
            let Some(next) = page.next else { break };
            listing.after = Some(next);
        }
    }
}

/// Saves runs, and then changes, tags and removes some, so that stale rows would show.
pub fn churned(catalogue: &Catalogue, rng: &mut Rng) -> Vec<Run> {
    let everything =
        || matching(catalogue, Criteria { includes_short: true, ..Criteria::default() });
    add(catalogue, (0..160).map(|number| any_run(rng, number)));
    let first = everything();
    for run in first.iter().step_by(4) {
        catalogue.tag(id_of(run), TAGS[rng.usize(..2)], true).unwrap();
    }
    let changed = first.iter().step_by(3).zip(200..);
    let changed = changed.map(|(old, number)| Run { saved: old.saved, ..any_run(rng, number) });
    let removed: Vec<_> = first.iter().skip(1).step_by(9).map(id_of).collect();
    assert!(catalogue.save(&Vec::from_iter(changed), &removed).unwrap().is_empty());
    let runs = everything();
    assert_eq!(runs.len(), 160 - removed.len());
    runs
}

pub fn sees(sight: &Sight, Run { record: job, .. }: &Run) -> bool {
    let Sight::Own { user, projects } = sight else { return true };
    job.user.as_ref() == Some(user) || job.project.as_ref().is_some_and(|p| projects.contains(p))
}

fn passes(criteria: &Criteria, run: &Run) -> bool {
    let (job, share) = (&run.record, run.verdict.efficiency);
    let any = |wanted: &[Text], fits: &dyn Fn(&Text) -> bool| {
        wanted.is_empty() || wanted.iter().any(fits)
    };
    let is = |wanted: &[Text], own: &Option<Text>| any(wanted, &|one| own.as_ref() == Some(one));
    let within = |Bounds { least, most }: Bounds, figure: Option<f64>| {
        least.is_none_or(|least| figure.is_some_and(|figure| figure >= least))
            && most.is_none_or(|most| figure.is_some_and(|figure| figure <= most))
    };
    let hosts: Vec<_> = job.hosts.iter().flat_map(HostList::names).collect();
    let began = job.start.or(job.submit);
    any(&criteria.ids, &|id| job.id == id || job.id.starts_with(&format!("{id}_")))
        && is(&criteria.clusters, &job.cluster)
        && is(&criteria.users, &job.user)
        && is(&criteria.projects, &job.project)
        && is(&criteria.partitions, &job.partition)
        && any(&criteria.names, &|pattern| {
            job.name.as_ref().is_some_and(|name| fits(pattern, name))
        })
        && any(&criteria.hosts, &|wanted| hosts.iter().any(|host| short_host(host) == wanted))
        && any(&criteria.rules, &|rule| run.verdict.findings.iter().any(|f| f.rule == rule))
        && any(&criteria.tags, &|tag| run.tags.contains(tag))
        && (criteria.states.is_empty() || criteria.states.contains(&job.state))
        && (!criteria.has_problem || run.verdict.problems().next().is_some())
        && (criteria.since.is_none()
            || job.state.is_active()
            || job.end.or(began) >= criteria.since)
        && criteria.until.is_none_or(|until| began.or(job.end).is_some_and(|at| at < until))
        && within(criteria.elapsed_s, job.elapsed.map(|elapsed| elapsed.0))
        && within(criteria.nodes, job.allocated.nodes.map(f64::from))
        && within(criteria.cpus, job.allocated.cpus.map(f64::from))
        && within(criteria.gpus, job.allocated.gpus.map(f64::from))
        && within(criteria.cpu_efficiency, share.cpu)
        && within(criteria.mem_efficiency, share.mem)
        && within(criteria.gpu_efficiency, share.gpu)
        && (criteria.includes_short || !criteria.ids.is_empty() || !run.is_short)
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == name };
    let Some(rest) = name.strip_prefix(head) else { return false };
    (0..=rest.len()).filter_map(|skipped| rest.get(skipped..)).any(|rest| fits(tail, rest))
}

fn compare(sort: Sort, a: &Run, b: &Run) -> Ordering {
    let began = |job: &Job| job.start.or(job.submit).or(job.end);
    let key = |run: &Run| {
        let (job, share) = (&run.record, run.verdict.efficiency);
        let number = |figure: Option<f64>| figure.map(|figure| (figure, None));
        let count = |count: Option<u32>| number(count.map(f64::from));
        let time = |at: Option<Timestamp>| number(at.map(|at| at.as_second() as f64));
        let word = |word: Option<&str>| word.map(|word| (0.0, Some(word.to_owned())));
        let gravity = |severity| {
            [Severity::Note, Severity::Warning].iter().take_while(|s| **s != severity).count()
                as u32
                + 1
        };
        match sort.key {
            SortKey::Start => time(began(job)),
            SortKey::Submit => time(job.submit),
            SortKey::End => time(job.end.filter(|_| !job.state.is_active())),
            SortKey::Id => number(match job.array {
                Some(task) => Some(task.parent as f64 + f64::from(task.index.unwrap()) / 1e3),
                None => job.id.parse().ok(),
            }),
            SortKey::Name => word(job.name.as_deref()),
            SortKey::User => word(job.user.as_deref()),
            SortKey::Project => word(job.project.as_deref()),
            SortKey::Cluster => word(job.cluster.as_deref()),
            SortKey::Partition => word(job.partition.as_deref()),
            SortKey::State => word(Some(job.state.id())),
            SortKey::Elapsed => number(job.elapsed.map(|elapsed| elapsed.0)),
            SortKey::Nodes => count(job.allocated.nodes),
            SortKey::Cpus => count(job.allocated.cpus),
            SortKey::Gpus => count(job.allocated.gpus),
            SortKey::CpuEfficiency => number(share.cpu),
            SortKey::MemEfficiency => number(share.mem),
            SortKey::TimeEfficiency => number(share.time),
            SortKey::GpuEfficiency => number(share.gpu),
            SortKey::Waste => number(run.verdict.waste.core_hours),
            SortKey::Mean(_) => {
                let mut sparks = run.sparks.iter();
                let spark = sparks.find(|spark| SortKey::mean_of(spark.metric.id()) == sort.key);
                number(spark.map(|spark| spark.mean.into()))
            }
            SortKey::Verdict => {
                count(run.verdict.findings.iter().map(|f| gravity(f.severity)).max().or(Some(0)))
            }
        }
    };
    let [a, b] = [a, b].map(|run| (key(run), began(&run.record), id_of(run)));
    let rising = a.partial_cmp(&b).unwrap();
    (b.0.is_some().cmp(&a.0.is_some())).then(if sort.is_ascending {
        rising
    } else {
        rising.reverse()
    })
}

#[test]
fn ids_as_people_type_them() {
    let (catalogue, _folder) = catalogue();
    let task = |id: &str, scheduler, parent| Job {
        array: Some(ArrayTask { parent, index: Some(3) }),
        scheduler: Some(scheduler),
        ..job(id, 0)
    };
    let jobs = [
        Job { raw_id: Some(50), ..job("47_3", 0) },
        job("47_[5,9-5000%8]", 1),
        task("60[3]", Scheduler::Pbs, 60),
        task("70.3", Scheduler::GridEngine, 70),
        job("80+1", 0),
    ];
    add(&catalogue, jobs.map(|job| Run { is_short: true, ..run(job) }));
    for (typed, meant) in [
        (&["47", "047"][..], &["47_[5,9-5000%8]", "47_3"][..]),
        (&["47_3", "47_3.batch", "50"], &["47_3"]),
        (&["47_5", "47_10", "47_[5,9-5000%8]"], &["47_[5,9-5000%8]"]),
        (&["60", "60[]", "60[3].head.org", "60.head"], &["60[3]"]),
        (&["70", "70.3"], &["70.3"]),
        (&["80", "80+1"], &["80+1"]),
        (&["4", "47_4", "47_5001", "60[4]", "70.4", "70.30", "80+0", ""], &[]),
    ] {
        for id in typed {
            let found = matching(&catalogue, Criteria { ids: texts(&[id]), ..Criteria::default() });
            assert_eq!(ids(&found), meant, "{id}");
        }
    }
}

#[test]
fn a_folded_row_counts_all_of_its_tasks_and_none_of_another_users() {
    let (catalogue, _folder) = catalogue();
    let failed = Job { state: State::Failed, ..job("7_2", 20) };
    let reused = Job { user: Some("bob".into()), ..job("7_1", 0) };
    add(&catalogue, [job("7_1", 10), failed, job("7_3", 30), reused].map(run));
    let criteria = Criteria { states: vec![State::Completed], ..Criteria::default() };
    let listing = Listing { criteria, limit: 9, folds_arrays: true, ..Listing::default() };
    let page = catalogue.list(ALL, &listing).unwrap();
    let rows: Vec<_> = page
        .rows
        .into_iter()
        .map(|row| (row.run.record.id, row.array.map(|a| a.by_state)))
        .collect();
    let tasks = vec![(State::Completed, 2), (State::Failed, 1)];
    assert_eq!((rows, page.total), (vec![("7_3".into(), Some(tasks)), ("7_1".into(), None)], 3));
}

#[test]
fn counting_stops_at_ten_thousand_unless_the_rollups_know() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, (0..10_001).map(|n| run(Job { hosts: None, ..job(&n.to_string(), n) })));
    let total = |criteria| {
        let page =
            catalogue.list(ALL, &Listing { criteria, limit: 1, ..Listing::default() }).unwrap();
        (page.total, page.is_total_exact, page.rows[0].run.record.id.to_string())
    };
    let cpus = Bounds { least: Some(2.0), most: None };
    assert_eq!(total(Criteria::default()), (10_001, true, "10000".into()));
    assert_eq!(total(Criteria { cpus, ..Criteria::default() }), (10_000, false, "10000".into()));
    let (users, states) = (texts(&["ann"]), vec![State::Completed]);
    assert_eq!(
        total(Criteria { users, states, ..Criteria::default() }),
        (10_001, true, "10000".into())
    );
    let until = Some(at(10_000));
    assert_eq!(total(Criteria { until, ..Criteria::default() }), (10_000, true, "9999".into()));
    // Both are too wide to be counted, and are compared on a sample.
    assert_eq!(
        total(Criteria { until, cpus, ..Criteria::default() }),
        (10_000, true, "9999".into())
    );
}

#[test]
fn a_cursor_that_is_made_up_or_from_another_order_is_refused() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, [job("1", 0), job("2", 1)].map(run));
    let first = Listing { limit: 1, ..Listing::default() };
    let next = catalogue.list(ALL, &first).unwrap().next.unwrap();
    let by_name = Sort { key: SortKey::Name, is_ascending: false };
    for (after, sort) in
        [("", first.sort), ("é", first.sort), (&next[4..], first.sort), (&next, by_name)]
    {
        let listing = Listing { after: Some(after.into()), sort, ..first.clone() };
        assert!(matches!(catalogue.list(ALL, &listing), Err(Error::Refused(_))), "{after}");
    }
}

#[test]
fn long_lists_of_values_work_up_to_their_limit() {
    let (catalogue, _folder) = catalogue();
    add(&catalogue, [run(Job { name: Some("7".into()), ..job("7", 0) })]);
    let numbers = |count, end| (0..count).map(|n| jobgauge_model::text!("{n}{end}")).collect();
    let criteria =
        Criteria { ids: numbers(1000, ""), names: numbers(200, "*"), ..Criteria::default() };
    assert_eq!(ids(&matching(&catalogue, criteria)), ["7"]);
    let criteria = Criteria { users: numbers(1001, ""), ..Criteria::default() };
    let refusal = catalogue.list(ALL, &Listing { criteria, ..Listing::default() });
    assert!(matches!(refusal, Err(Error::Refused(_))));
}
