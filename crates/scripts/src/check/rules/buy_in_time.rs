use jobgauge_model::percent;

use super::over_limit::hours;
use super::{Case, Problem, Rule};

pub const RULE: Rule = Rule {
    id: "buy-in-time",
    title: "Its time limit shuts it out of the buy-in nodes",
    manual: "\
Where groups have bought nodes, others' jobs may run on them only for a short time. A job with a \
longer limit has fewer nodes to choose from, and waits longer.

It is only a note if an earlier run did take longer. The site sets buy_in_time in [submit].",
    check,
};

fn check(case: &Case) -> Vec<Problem> {
    Vec::from_iter(find(case))
}

fn find(case: &Case) -> Option<Problem> {
    let (asked, most) = (case.request.time.as_ref()?, case.site.buy_in_time?);
    let project = case.request.project.as_ref();
    let is_owner =
        project.is_some_and(|project| case.site.buy_in_projects.contains(&project.value));
    let is_refused = case.site.longest_time(&case.request).is_some_and(|limit| asked.value > limit);
    if asked.value <= most || is_owner || is_refused {
        return None;
    }
    let history = case.surroundings.history.as_ref();
    let could_fit = history.and_then(|past| past.longest()).is_none_or(|longest| longest < most);
    let nodes = case.site.buy_in_share.map(|share| format!(", about {} of all", percent(share)));
    let summary =
        format!("a limit over {} loses the buy-in nodes{}", hours(most), nodes.unwrap_or_default());
    let problem = Problem::warning_if(could_fit, &asked.span, summary)
        .why("others' jobs may run on them only that long, so this one would wait longer");
    Some(match could_fit {
        true => problem
            .advise(format!("ask for {} if that is enough", hours(most)))
            .write(most.for_directive()),
        false => problem.advise("an earlier run took longer, so it would have to be split up"),
    })
}

#[test]
fn owners_are_not_warned() {
    crate::check::testing::expect(
        "buy_in_time = '12h'\nbuy_in_projects = ['ours']",
        &[
            ("#$ -l h_rt=13:00:00", "warning buy-in-time 2"),
            ("#$ -l h_rt=100:00:00", "warning buy-in-time 2"),
            ("#$ -l h_rt=12:00:00", ""),
            ("#$ -l h_rt=13:00:00 -P ours", ""),
        ],
    );
}
