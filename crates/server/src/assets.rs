//! The static files, which are part of the binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::Router;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

macro_rules! asset {
    ($name:literal) => {
        ($name, include_str!(concat!("../assets/", $name)))
    };
}

const FILES: &[(&str, &str)] = &[
    ("report.css", jobgauge_render::chart::STYLESHEET),
    asset!("board.css"),
    asset!("admin.css"),
    asset!("charts.js"),
    asset!("cluster.css"),
    asset!("copy.js"),
    asset!("crosshair.js"),
    asset!("desk.css"),
    asset!("home.css"),
    asset!("icon.svg"),
    asset!("in-place.js"),
    asset!("job.css"),
    asset!("list.css"),
    asset!("list.js"),
    asset!("morph.js"),
    asset!("pointing.css"),
    asset!("readings.js"),
    asset!("site.css"),
    asset!("site.js"),
    asset!("theme.js"),
    asset!("units.js"),
];

/// Stands for the contents of all the files. It is a folder in their URLs, so that one script's
/// import of another carries it too.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    format!("{:x}", hasher.finish())
});

/// They need no login.
pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new().route("/static/{version}/{name}", get(serve))
}

pub fn path(name: &str) -> String {
    format!("/static/{}/{name}", *VERSION)
}

async fn serve(Path((version, name)): Path<(String, String)>) -> Response {
    let Some((_, contents)) = FILES.iter().find(|file| file.0 == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    // A page that was opened before an upgrade still gets its files.
    let keep = if version == *VERSION { "public, max-age=31536000, immutable" } else { "no-cache" };
    ([(CONTENT_TYPE, kind), (CACHE_CONTROL, keep)], *contents).into_response()
}
