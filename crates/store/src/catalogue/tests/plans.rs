//! What keeps a page as quick among ten million runs as among one million.

use fastrand::Rng;

use super::random::{KINDS_OF_FILTER, any_run, keys, narrow};
use super::*;
use crate::catalogue::sql::STATEMENTS;
use crate::{Grouping, Slice, Sort, SortKey};

/// Each statement that `work` runs, with the steps of its plan.
fn plans(catalogue: &Catalogue, work: impl FnOnce()) -> Vec<(String, Vec<String>)> {
    STATEMENTS.take();
    work();
    let explain = |statement: String| {
        let query = format!("EXPLAIN QUERY PLAN {statement}");
        let steps = catalogue.database.read(|sql| sql.rows(&query, &[], |step| step.get(3)));
        (statement, steps.unwrap())
    };
    STATEMENTS.take().into_iter().map(explain).collect()
}

fn filled() -> (Catalogue, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let catalogue = Catalogue::open_file(&folder.path().join("db"));
    let mut rng = Rng::with_seed(2);
    add(&catalogue, (0..600).map(|number| any_run(&mut rng, number)));
    (catalogue, folder)
}

fn reads_a_whole_table(step: &str) -> bool {
    let table = step.strip_prefix("SCAN ").and_then(|rest| rest.split(' ').next());
    table.is_some_and(|table| {
        ["r", "m", "o", "b", "s", "rest", "runs", "marks", "means"].contains(&table)
    })
}

fn check_two_pages(catalogue: &Catalogue, sight: &Sight, criteria: Criteria, sort: Sort) {
    let listing = Listing { criteria, sort, limit: 2, after: None, folds_arrays: true };
    let plans = plans(catalogue, || {
        let after = catalogue.list(sight, &listing).unwrap().next;
        catalogue.list(sight, &Listing { after, ..listing.clone() }).unwrap();
    });
    for (statement, steps) in plans {
        let has = |words: &str| steps.iter().any(|step| step.contains(words));
        // For staff, a count reads one index and nothing else.
        let is_lone_count = statement.contains("count(*)") && *sight == Sight::Everything;
        let is_slow = steps.iter().any(|step| reads_a_whole_table(step))
            || (has("TEMP B-TREE") && has("ORDER BY"))
            || (is_lone_count && (has("USING INDEX") || has("SEARCH rest")));
        assert!(!is_slow, "{statement}\n{steps:#?}");
    }
}

#[test]
fn no_one_filter_or_order_reads_or_sorts_a_whole_table() {
    let (catalogue, _folder) = filled();
    let mut rng = Rng::with_seed(3);
    for sight in [Sight::Everything, own("ann", &[]), own("ann", &["bio"])] {
        for flag in [false, true] {
            for key in keys() {
                let sort = Sort { key, is_ascending: flag };
                check_two_pages(&catalogue, &sight, Criteria::default(), sort);
            }
            for kind in (0..KINDS_OF_FILTER).flat_map(|kind| [kind; 3]) {
                let mut criteria = Criteria { includes_short: flag, ..Criteria::default() };
                narrow(&mut rng, &mut criteria, kind);
                check_two_pages(&catalogue, &sight, criteria, Sort::default());
            }
        }
    }
}

#[test]
fn a_later_page_starts_at_its_cursor() {
    let (catalogue, _folder) = filled();
    for is_ascending in [false, true] {
        let sort = Sort { key: SortKey::Waste, is_ascending };
        let mut listing = Listing { sort, limit: 2, ..Listing::default() };
        listing.after = catalogue.list(ALL, &listing).unwrap().next;
        let plans = plans(&catalogue, || drop(catalogue.list(ALL, &listing)));
        let bound = if is_ascending { "(waste,at)>" } else { "waste>? AND (waste,at)<" };
        assert!(
            plans.iter().flat_map(|plan| &plan.1).any(|step| step.contains(bound)),
            "{plans:#?}"
        );
    }
}

#[test]
fn the_ranking_and_a_hosts_runs_read_only_their_own_days() {
    let (catalogue, _folder) = filled();
    let slice = Slice { first_day: 20_455, last_day: 20_456, ..Slice::default() };
    let reads_only = |bound: &str, work: &dyn Fn()| {
        let plans = plans(&catalogue, work);
        let steps = || plans.iter().flat_map(|plan| &plan.1);
        assert!(steps().any(|step| step.contains(bound)), "{plans:#?}");
        assert!(!steps().any(|step| step.starts_with("SCAN r")), "{plans:#?}");
    };
    let days = "(span=? AND owner=? AND day>? AND day<?)";
    reads_only(days, &|| _ = catalogue.waste_by(ALL, &slice, Grouping::User).unwrap());
    reads_only(days, &|| _ = catalogue.usage_of_each(ALL, &slice, Grouping::Project).unwrap());
    reads_only(days, &|| _ = catalogue.waste_over_time(ALL, &slice, 1).unwrap());
    let span = (at(0), at(9000));
    reads_only("at>? AND at<?", &|| _ = catalogue.runs_on(ALL, "alpha", "n1", span, 5).unwrap());
}

#[test]
fn the_background_work_reads_no_whole_table() {
    let (catalogue, _folder) = filled();
    let span = (at(0), at(9000));
    let plans = plans(&catalogue, || {
        let due = catalogue.judged_otherwise(1, 5).unwrap();
        catalogue.save(&due[1..], &[]).unwrap();
        catalogue.expire(&[id_of(&due[0])]).unwrap();
        catalogue.active("alpha").unwrap();
        catalogue.due(at(0), 5).unwrap();
        catalogue.kin(1, at(0), 5).unwrap();
        catalogue.mark_due_on("alpha", &[("n1", span)], at(0)).unwrap();
        catalogue.runs_on(ALL, "alpha", "n1", span, 5).unwrap();
        catalogue.ended_before(crate::Origin::Followed, at(0), false, 5).unwrap();
        catalogue.script(&due[1].record).unwrap();
        catalogue.suggestions(ALL).unwrap();
    });
    for (statement, steps) in plans {
        assert!(!steps.iter().any(|step| reads_a_whole_table(step)), "{statement}\n{steps:#?}");
    }
}
