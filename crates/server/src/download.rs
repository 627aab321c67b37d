//! An answer that the browser saves as a file.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};

/// `name` is made of our own words, so it needs no quoting.
pub fn csv_file(name: &str, body: impl IntoResponse) -> Response {
    let disposition = format!("attachment; filename=\"{name}.csv\"");
    let kind = String::from("text/csv; charset=utf-8");
    ([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, disposition)], body).into_response()
}
