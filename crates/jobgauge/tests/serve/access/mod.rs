//! Walks every route in every role, and shows that one user gets nothing of another's.

mod jobs;
mod routes;

use crate::{Reply, Site, Visitor};
use jobs::{COLLEAGUE, JOB, OWNER, PRIVATE, PROJECT};
use routes::{ROUTES, filled};

/// What scripts and bookmarks may name. Only our own pages send forms.
pub fn routes_but_forms() -> impl Iterator<Item = String> {
    let kept = ROUTES.iter().filter(|(verb, path, _)| *verb == "GET" || path.starts_with("/api/"));
    kept.map(|(verb, path, _)| format!("{verb} {path}"))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Caller {
    Owner,
    /// Another user of the same project, on the same node.
    Colleague,
    Lead,
    OtherLead,
    Support,
    Admin,
    Scheduler,
    Node,
    Anonymous,
}

impl Caller {
    const ALL: [Self; 9] = {
        use Caller::*;
        [Owner, Colleague, Lead, OtherLead, Support, Admin, Scheduler, Node, Anonymous]
    };

    fn arrive(self, site: &Site) -> Visitor {
        let lead_of = |project| site.bearer(&site.token("lea", "lead", &["--project", project]));
        match self {
            Self::Owner => site.visitor(OWNER, "user"),
            Self::Colleague => {
                site.add_user(COLLEAGUE, "user", &["--project", PROJECT]);
                site.log_in(COLLEAGUE)
            }
            Self::Lead => lead_of(PROJECT),
            Self::OtherLead => lead_of("bio"),
            Self::Support => site.visitor("sue", "support"),
            Self::Admin => {
                site.add_user("root", "admin", &[]);
                site.log_in("root")
            }
            // A machine gains nothing by bearing the owner's name.
            Self::Scheduler => site.visitor(OWNER, "scheduler"),
            Self::Node => site.visitor(OWNER, "node"),
            Self::Anonymous => site.anonymous(),
        }
    }

    /// What no reply to this caller may hold.
    fn secrets(self) -> &'static [&'static str] {
        match self {
            Self::Owner => &["ann-", "ann_", "-trouble"],
            Self::Support | Self::Admin => &[],
            Self::Lead => &[PRIVATE, "-trouble"],
            Self::Scheduler => &[PRIVATE],
            Self::Node => &["hush-", "hush_", "90417"],
            Self::Colleague | Self::OtherLead | Self::Anonymous => &[OWNER, "90417"],
        }
    }

    #[track_caller]
    fn assert_told_nothing(self, path: &str, reply: &Reply) {
        let told = format!("{:?}{}", reply.headers, reply.text);
        for secret in self.secrets().iter().filter(|secret| !path.contains(**secret)) {
            assert!(!told.contains(secret), "{path} tells {self:?} of {secret}: {told}");
        }
    }
}

/// Fields that every form of ours takes, though they change no password.
fn ask(visitor: &Visitor, method: &str, path: &str) -> Reply {
    let fields = if path.ends_with("/tags") { "add=new" } else { "password=a&repeated=b" };
    let visitor = visitor.with("Content-Type", "application/x-www-form-urlencoded");
    visitor.send(method, path, fields.as_bytes()).unwrap()
}

fn with_jobs() -> Site {
    let mut site = Site::new();
    jobs::add_colleagues(&site);
    jobs::add_owners(&site);
    jobs::add_trouble(&site);
    jobs::add_letter(&site);
    site.start(&[]);
    site
}

#[test]
fn each_route_admits_whom_it_is_for_and_tells_them_no_more_than_is_theirs() {
    let site = with_jobs();
    let visitors = Caller::ALL.map(|caller| (caller, caller.arrive(&site)));
    let mut told_to_owner = String::new();
    for (method, route, admitted) in ROUTES {
        let path = filled(route, JOB);
        for (caller, visitor) in &visitors {
            let reply = ask(visitor, method, &path);
            let is_sent_away = reply.header("location").starts_with("/login")
                && *caller == Caller::Anonymous
                && !route.starts_with("/login/");
            let is_refused = is_sent_away || matches!(reply.status, 401 | 403 | 404);
            let said = format!("{method} {path} as {caller:?}: {} {}", reply.status, reply.text);
            assert!(reply.status < 500 && is_refused != admitted.contains(caller), "{said}");
            caller.assert_told_nothing(&path, &reply);
            if *caller == Caller::Owner {
                told_to_owner += &reply.text;
            }
        }
    }
    for mark in ["-name", "-partition", "-tag", "-private", "-program", "_metric"] {
        assert!(told_to_owner.contains(&format!("{OWNER}{mark}")), "nobody could have seen {mark}");
    }
}

#[test]
fn on_each_route_a_lead_by_membership_is_a_lead_and_a_member_is_not() {
    let mut site = with_jobs();
    site.stop();
    site.configure(&format!("login.projects.{PROJECT} = {{ leads = ['liz'], members = ['max'] }}"));
    site.start(&[]);
    let [lead, member] = ["liz", "max"].map(|name| site.visitor(name, "user"));
    for (method, route, admitted) in ROUTES.iter().filter(|route| !route.1.starts_with("/account/"))
    {
        let path = filled(route, JOB);
        let reply = ask(&lead, method, &path);
        let is_refused = matches!(reply.status, 401 | 403 | 404);
        assert!(
            is_refused != admitted.contains(&Caller::Lead),
            "{method} {path}: {}",
            reply.status
        );
        Caller::Lead.assert_told_nothing(&path, &reply);
        Caller::Colleague.assert_told_nothing(&path, &ask(&member, method, &path));
    }
}

#[test]
fn anothers_job_looks_like_none_at_all() {
    let site = with_jobs();
    let colleague = Caller::Colleague.arrive(&site);
    for (method, route, _) in ROUTES.iter().filter(|(_, route, _)| route.contains("{id}")) {
        let answer =
            |id| ask(&colleague, method, &filled(route, id)).expect(404).text.replace(id, "");
        for id in [JOB, "90417002", "90417002_1", "90417003", "90417004"] {
            assert_eq!(answer(id), answer("55555555"), "{method} {route}");
        }
    }
}

#[test]
fn ones_own_job_tells_nothing_of_its_neighbours_or_of_a_later_job_with_its_number() {
    let site = with_jobs();
    let colleague = Caller::Colleague.arrive(&site);
    let of_a_job =
        ROUTES.iter().filter(|(method, route, _)| *method == "GET" && route.contains("{id}"));
    for path in of_a_job.flat_map(|(_, route, _)| ["11", "12"].map(|id| filled(route, id))) {
        Caller::Colleague.assert_told_nothing(&path, &colleague.get(&path).expect(200));
    }
}

#[test]
fn a_comparison_needs_the_sight_of_each_of_its_jobs() {
    let site = with_jobs();
    let [colleague, lead] = [Caller::Colleague, Caller::Lead].map(|caller| caller.arrive(&site));
    for route in ["/compare", "/api/v1/compare"] {
        for sides in ["baseline=11&change=ID", "baseline=11,alpha/ID&change=12"] {
            let path = |id| format!("{route}?{}", sides.replace("ID", id));
            let answer = |id| colleague.get(&path(id)).expect(404).text.replace(id, "");
            assert_eq!(answer(JOB), answer("55555555"), "{route}?{sides}");
            Caller::Lead.assert_told_nothing(&path(JOB), &lead.get(&path(JOB)).expect(200));
        }
        let own = format!("{route}?baseline=11&change=12");
        Caller::Colleague.assert_told_nothing(&own, &colleague.get(&own).expect(200));
    }
}

/// Not a count, a total, a suggestion or a chart may move.
#[test]
fn nothing_that_one_user_sees_changes_when_anothers_jobs_arrive() {
    let mut site = Site::new();
    jobs::add_colleagues(&site);
    site.start(&[]);
    let colleague = Caller::Colleague.arrive(&site);
    let filters = [
        "",
        "short=true",
        "user=hush",
        "project=chem",
        "name=hush*",
        "partition=hush-partition",
        "tag=hush-tag",
        "node=n1",
        "state=running",
        "id=12",
        "id=90417002",
        "limit=1&sort=id",
    ];
    let lists = ["/jobs", "/jobs.csv", "/api/v1/jobs", "/api/v1/evidence", "/analysis"];
    let lists = lists.iter().flat_map(|list| filters.map(|filter| format!("{list}?{filter}")));
    let others = [
        "/",
        "/search?q=90417001",
        "/search?q=hush-name",
        "/search?q=12",
        "/jobs/alpha/12",
        "/compare?change=12",
        "/users/ann",
        "/projects/chem",
        "/projects/chem?csv=users",
        "/analysis?csv=scatter",
        "/api/v1/usage?by=user,project,partition&project=chem",
    ];
    let paths: Vec<_> = lists.chain(others.map(String::from)).collect();
    let look = |path: &String| {
        let reply = colleague.get(path);
        assert!(reply.status < 400, "{path}: {}", reply.text);
        format!("{}\n{}", reply.header("location"), reply.text)
    };
    let before: Vec<_> = paths.iter().map(look).collect();
    jobs::add_owners(&site);
    for (path, before) in paths.iter().zip(before) {
        let after = look(path);
        let change = before.lines().zip(after.lines()).find(|(before, after)| before != after);
        assert!(before == after, "{path}: {change:#?}");
    }
}
