//! Every route, and whom it is for.

use std::collections::BTreeSet;
use std::path::Path;

use super::Caller::{self, *};
use super::jobs::{OWNER, PROJECT};
use crate::Site;

const ANYBODY: &[Caller] = &Caller::ALL;
const KNOWN: &[Caller] = &[Owner, Colleague, Lead, OtherLead, Support, Admin, Scheduler, Node];
const READERS: &[Caller] = &[Owner, Colleague, Lead, OtherLead, Support, Admin, Scheduler];
const PEOPLE: &[Caller] = &[Owner, Colleague, Lead, OtherLead, Support, Admin];
const JOB_READERS: &[Caller] = &[Owner, Lead, Support, Admin, Scheduler];
const JOB_PEOPLE: &[Caller] = &[Owner, Lead, Support, Admin];
const OWNER_AND_STAFF: &[Caller] = &[Owner, Support, Admin];
const STAFF: &[Caller] = &[Support, Admin];
/// Only these come with a session; the others have tokens.
const IN_PERSON: &[Caller] = &[Colleague, Admin];

/// `{id}` is one of the owner's jobs. The logout is last, since it ends the sessions.
pub const ROUTES: &[(&str, &str, &[Caller])] = &[
    ("GET", "/healthz", ANYBODY),
    ("GET", "/login", ANYBODY),
    ("POST", "/login", ANYBODY),
    ("GET", "/login/oidc", ANYBODY),
    ("GET", "/login/oidc/callback", ANYBODY),
    ("GET", "/static/{version}/{name}", ANYBODY),
    ("GET", "/", PEOPLE),
    ("GET", "/search", PEOPLE),
    ("GET", "/jobs", PEOPLE),
    ("GET", "/jobs.csv", PEOPLE),
    ("POST", "/preferences/metrics", PEOPLE),
    ("GET", "/jobs/{cluster}/{id}", JOB_PEOPLE),
    ("GET", "/jobs/{cluster}/{id}/download", JOB_PEOPLE),
    ("POST", "/jobs/{cluster}/{id}/tags", OWNER_AND_STAFF),
    ("POST", "/jobs/{cluster}/{id}/notes", STAFF),
    ("POST", "/jobs/{cluster}/{id}/dismissals", STAFF),
    ("GET", "/compare", PEOPLE),
    ("GET", "/analysis", PEOPLE),
    ("GET", "/ranking", STAFF),
    ("POST", "/ranking/dismissals", STAFF),
    ("GET", "/users/{user}", JOB_PEOPLE),
    ("POST", "/users/{user}/notes", STAFF),
    // The colleague sees only their own jobs in it.
    ("GET", "/projects/{project}", &[Owner, Colleague, Lead, Support, Admin]),
    ("POST", "/projects/{project}/notes", STAFF),
    ("GET", "/clusters", PEOPLE),
    ("GET", "/clusters/{cluster}", PEOPLE),
    ("GET", "/login-nodes", PEOPLE),
    ("GET", "/api/v1/login-nodes", PEOPLE),
    ("GET", "/nodes/{cluster}/{host}", STAFF),
    ("GET", "/desk", STAFF),
    ("GET", "/desk/outbox/{message}", STAFF),
    ("POST", "/desk/outbox/{message}/retry", STAFF),
    ("GET", "/desk/effects", STAFF),
    ("GET", "/desk/audit", STAFF),
    ("GET", "/desk/mail", STAFF),
    ("POST", "/desk/mail", STAFF),
    ("GET", "/api/v1/outbox", STAFF),
    ("GET", "/api/v1/outbox/{message}", STAFF),
    ("GET", "/api/v1/effects", STAFF),
    ("GET", "/api/v1/audit", STAFF),
    ("GET", "/account", PEOPLE),
    ("POST", "/account/password", IN_PERSON),
    ("POST", "/account/tokens", IN_PERSON),
    ("POST", "/account/tokens/{token}/revoke", &[]),
    ("GET", "/admin", &[Admin]),
    ("POST", "/admin/users", &[Admin]),
    ("GET", "/admin/user", &[Admin]),
    ("POST", "/admin/user", &[Admin]),
    ("GET", "/admin/projects", &[Admin]),
    ("GET", "/admin/tokens", &[Admin]),
    ("POST", "/admin/tokens", &[Admin]),
    ("POST", "/admin/tokens/{number}/revoke", &[Admin]),
    ("GET", "/admin/grants", &[Admin]),
    ("POST", "/admin/grants", &[Admin]),
    ("POST", "/admin/grants/{number}/remove", &[Admin]),
    ("GET", "/admin/notice", &[Admin]),
    ("POST", "/admin/notice", &[Admin]),
    ("GET", "/metrics", STAFF),
    ("GET", "/api/openapi.json", READERS),
    ("GET", "/api/v1/jobs", READERS),
    ("GET", "/api/v1/evidence", READERS),
    ("GET", "/api/v1/compare", READERS),
    ("GET", "/api/v1/ranking", STAFF),
    ("GET", "/api/v1/usage", READERS),
    ("GET", "/api/v1/balances", READERS),
    ("GET", "/api/v1/jobs/{cluster}/{id}", JOB_READERS),
    ("GET", "/api/v1/jobs/{cluster}/{id}/series", JOB_READERS),
    ("GET", "/api/v1/jobs/{cluster}/{id}/script", OWNER_AND_STAFF),
    ("PUT", "/api/v1/jobs/{cluster}/{id}/tags/{tag}", OWNER_AND_STAFF),
    ("DELETE", "/api/v1/jobs/{cluster}/{id}/tags/{tag}", OWNER_AND_STAFF),
    ("GET", "/api/v1/nodes/{cluster}/{host}/series", STAFF),
    ("POST", "/api/write", &[Node, Admin]),
    ("POST", "/api/write/", &[Node, Admin]),
    ("POST", "/api/v1/samples", &[Node, Admin]),
    ("GET", "/api/v1/clusters", &[Support, Admin, Scheduler]),
    ("GET", "/api/v1/clusters/{cluster}", &[Support, Admin, Scheduler]),
    ("POST", "/api/v1/rosters", &[Admin, Scheduler]),
    ("POST", "/api/v1/updates", &[Admin, Scheduler]),
    ("GET", "/api/jobs", READERS),
    ("GET", "/api/jobs/", READERS),
    ("POST", "/api/jobs/start_job", &[Admin, Scheduler]),
    ("POST", "/api/jobs/start_job/", &[Admin, Scheduler]),
    ("POST", "/api/jobs/stop_job", &[Admin, Scheduler]),
    ("POST", "/api/jobs/stop_job/", &[Admin, Scheduler]),
    ("POST", "/api/nodestate", &[Admin, Scheduler]),
    ("POST", "/api/nodestate/", &[Admin, Scheduler]),
    ("PUT", "/api/jobs/start_job", &[Admin, Scheduler]),
    ("PUT", "/api/jobs/start_job/", &[Admin, Scheduler]),
    ("PUT", "/api/jobs/stop_job", &[Admin, Scheduler]),
    ("PUT", "/api/jobs/stop_job/", &[Admin, Scheduler]),
    ("PUT", "/api/nodestate", &[Admin, Scheduler]),
    ("PUT", "/api/nodestate/", &[Admin, Scheduler]),
    ("GET", "/monitoring/{*page}", PEOPLE),
    ("POST", "/logout", KNOWN),
];

/// `{token}` is the owner's, which was the first to be made.
pub fn filled(route: &str, id: &str) -> String {
    let fixed =
        [("cluster", "alpha"), ("host", "n1"), ("tag", "new"), ("token", "1"), ("*page", "job/1")];
    let blanks = fixed.into_iter().chain([("version", "0"), ("name", "site.css"), ("id", id)]);
    let blanks = blanks.chain([("user", OWNER), ("project", PROJECT), ("number", "999")]);
    let blanks = blanks.chain([("message", "1")]);
    blanks.fold(route.into(), |path, (blank, value)| path.replace(&format!("{{{blank}}}"), value))
}

/// axum cannot list its routes, so the paths come from the server's source, and the methods of
/// each from the `Allow` header of a refusal.
#[test]
fn no_route_is_left_out() {
    let site = Site::serving();
    let admin = site.visitor("root", "admin");
    let mut served = BTreeSet::new();
    for route in routes_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../server/src")) {
        let refusal = admin.send("TRACE", &filled(&route, "1"), b"").unwrap().expect(405);
        let methods = refusal.header("allow").split(',').filter(|method| *method != "HEAD");
        served.extend(methods.map(|method| format!("{method} {route}")));
    }
    let listed: BTreeSet<_> =
        ROUTES.iter().map(|(verb, route, _)| format!("{verb} {route}")).collect();
    let odd: Vec<_> = served.symmetric_difference(&listed).collect();
    assert!(odd.is_empty(), "ROUTES and the server differ in {odd:?}");

    let document = admin.get("/api/openapi.json").json();
    for (method, route, _) in ROUTES.iter().filter(|(_, route, _)| route.starts_with("/api/")) {
        let described = &document["paths"][route.trim_end_matches('/')][method.to_lowercase()];
        assert!(described.is_object(), "the OpenAPI document lacks {method} {route}");
    }
}

fn routes_in(path: &Path) -> Vec<String> {
    if let Ok(entries) = path.read_dir() {
        return entries.flat_map(|entry| routes_in(&entry.unwrap().path())).collect();
    }
    let source = std::fs::read_to_string(path).unwrap();
    let source: String = source.split("#[cfg(test)]").next().unwrap().split_whitespace().collect();
    assert!(!source.contains(".nest("), "{path:?} hides a part of its routes' paths");
    let [plain, described] = [".route(\"", "utoipa::path("].map(|mark| source.split(mark).skip(1));
    let described = described.map(|rest| rest.split_once("path=\"").unwrap().1);
    plain.chain(described).map(|rest| rest.split('"').next().unwrap().into()).collect()
}
