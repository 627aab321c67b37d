//! All the routes, and the layers that every request passes.

use std::any::Any;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::{DefaultBodyLimit, MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use tower::ServiceBuilder;
use tower_http::CompressionLevel;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;

use crate::limits::{LONGEST_PAUSE_IN_BODY, LONGEST_REQUEST, MOST_FORM_BYTES};
use crate::place::Place;
use crate::{App, Failure, Visitor, api, assets, auth, failure, pages};

/// A handler may set any of these otherwise.
const HEADERS: [(&str, &str); 6] = [
    // Charts are drawn without scripts, so their sizes are in style attributes. These can select
    // nothing and load nothing from elsewhere.
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; \
         img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; \
         frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("cross-origin-resource-policy", "same-origin"),
    // With no-referrer, browsers would hide the Origin of our own forms.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn router(app: &App) -> Router {
    let routes = api::described(&app.base)
        .merge(pages::routes())
        .merge(auth::routes())
        .merge(assets::routes());
    guarded(app, routes)
}

fn guarded(app: &App, routes: Router<App>) -> Router {
    let routes = routes.layer(from_fn(note_route)).with_state(app.clone());
    let place = Arc::clone(&app.place);
    // The first is the outermost.
    let layers = ServiceBuilder::new()
        .layer(CompressionLayer::new().quality(CompressionLevel::Precise(4)))
        .map_response(add_headers)
        .map_request(move |request| drop_blanks(strip_base(&place, request)))
        .layer(from_fn_with_state(app.clone(), observe))
        .layer(from_fn_with_state(app.clone(), failure::explain))
        .layer(from_fn(limit_time))
        .layer(CatchPanicLayer::custom(after_panic))
        .layer(RequestBodyTimeoutLayer::new(LONGEST_PAUSE_IN_BODY))
        .map_request(|request: axum::http::Request<_>| request.map(axum::body::Body::new))
        .layer(DefaultBodyLimit::max(MOST_FORM_BYTES))
        .layer(from_fn_with_state(app.clone(), auth::gate));
    // Around the routing, not inside it: so they may change the path, and miss no route.
    Router::new().fallback_service(layers.service(routes))
}

fn strip_base(place: &Place, mut request: Request) -> Request {
    if let Some(uri) = place.strip_base(request.uri()) {
        *request.uri_mut() = uri;
    }
    request
}

/// In the API, a parameter with an empty value counts as absent.
fn drop_blanks(mut request: Request) -> Request {
    let is_blank = |pair: &str| pair.split_once('=').is_some_and(|(_, value)| value.is_empty());
    let (path, pairs) = (request.uri().path(), request.uri().query().unwrap_or("").split('&'));
    if path.starts_with("/api/") && pairs.clone().any(is_blank) {
        let kept: Vec<_> = pairs.filter(|pair| !is_blank(pair)).collect();
        let mut parts = request.uri().clone().into_parts();
        parts.path_and_query = format!("{path}?{}", kept.join("&")).parse().ok();
        if let Ok(uri) = Uri::from_parts(parts) {
            *request.uri_mut() = uri;
        }
    }
    request
}

fn add_headers(mut response: Response) -> Response {
    response.headers_mut().reserve(HEADERS.len());
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn note_route(route: Option<MatchedPath>, request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    if let Some(route) = route {
        response.extensions_mut().insert(route);
    }
    response
}

/// The query stays out of the log, since a login link's is a secret.
async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    let (began, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let response = next.run(request).await;
    let (status, took) = (response.status().as_u16(), began.elapsed());
    let route = response.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    app.metrics.count_request(route, status, took);
    let user = response.extensions().get::<Visitor>().map(|visitor| &*visitor.principal.name);
    let (method, path, ms) = (method.as_str(), uri.path(), took.as_millis());
    tracing::debug!(method, path, status, user, ms, "request");
    response
}

async fn limit_time(request: Request, next: Next) -> Response {
    tokio::time::timeout(LONGEST_REQUEST, next.run(request)).await.unwrap_or_else(|_| {
        let cause = format!("the request took longer than {} s", LONGEST_REQUEST.as_secs());
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, cause).into_response()
    })
}

/// The panic's own message is in the log already.
fn after_panic(_: Box<dyn Any + Send>) -> Response {
    Failure::internal("a handler panicked").into_response()
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;
    use std::time::Duration;

    use axum::body::{Body, to_bytes};
    use axum::extract::ConnectInfo;
    use axum::routing::get;
    use jiff::Timestamp;
    use jobgauge_monitor::Monitor;
    use jobgauge_site::Config;
    use jobgauge_store::{Principal, Role, Store};
    use tempfile::TempDir;
    use tower::ServiceExt;

    use super::*;
    use crate::limits::Caller;

    const PEER: [u8; 4] = [192, 0, 2, 1];

    /// With the token of its administrator, ann.
    fn site() -> (TempDir, App, String) {
        let folder = tempfile::tempdir().unwrap();
        let monitor = Monitor::new(Store::open(folder.path()).unwrap(), Config::default());
        let ann = Principal { name: "ann".into(), role: Role::Admin, projects: vec![], host: None };
        let token = monitor.store.catalogue.create_token(&ann, "", None, Timestamp::now()).unwrap();
        let place = Place::new(&monitor.config.server).unwrap();
        let monitor = Arc::new(monitor);
        let desk = jobgauge_monitor::desk::Desk::open(monitor.clone(), None, Vec::new()).unwrap();
        (folder, App::new(monitor, place, desk.into(), Default::default()), token)
    }

    async fn ask(router: &Router, path: &str, token: &str) -> (Response<()>, String) {
        let peer = ConnectInfo(SocketAddr::from((PEER, 4711)));
        let request = Request::get(path).header("x-auth-token", token).extension(peer);
        let response = router.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap();
        let (head, body) = response.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        (Response::from_parts(head, ()), String::from_utf8(body.into()).unwrap())
    }

    #[tokio::test]
    async fn a_careless_route_is_closed_and_its_panic_costs_one_request() {
        async fn careless() -> &'static str {
            panic!("a secret")
        }
        let (_folder, app, token) = site();
        let router = guarded(&app, Router::new().route("/api/new", get(careless)));
        for (token, status) in [("", 401), (&token, 500)] {
            let (response, body) = ask(&router, "/api/new", token).await;
            assert_eq!(response.status(), status);
            assert!(body.starts_with(r#"{"error":"#) && !body.contains("secret"), "{body}");
        }
    }

    #[tokio::test]
    async fn each_request_counts_for_the_rate_of_one_caller() {
        let (_folder, app, token) = site();
        let router = router(&app);
        let asked = [
            ("/login", ""),
            ("/api/v1/jobs", "wrong"),
            ("/api/v1/jobs", &token),
            ("/api/write", &token),
            ("/healthz", ""),
        ];
        for (caller, statuses) in [
            (Caller::Stranger(PEER.into()), [429, 429, 200, 405, 200]),
            (Caller::Person("ann"), [429, 429, 429, 405, 200]),
            (Caller::Writer("ann"), [429, 429, 429, 429, 200]),
        ] {
            // Used up for an hour, however slowly this test runs.
            let later = Instant::now() + Duration::from_secs(3600);
            while app.rates.admit(caller, later).is_ok() {}
            for ((path, token), status) in asked.into_iter().zip(statuses) {
                let (response, body) = ask(&router, path, token).await;
                assert_eq!(response.status(), status, "{path}");
                assert_eq!(response.headers().contains_key("retry-after"), status == 429);
                assert_eq!(body.contains("requests a second"), status == 429);
            }
        }
    }
}
