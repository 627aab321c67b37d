//! Keeps other sites from making a browser change something here. Two checks, either of which
//! would do: where the browser says the request comes from, and a secret that only our pages know.

use axum::body::{Body, to_bytes};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN};
use axum::http::request::Parts;
use jobgauge_store::secrets_match;
use serde::Deserialize;

use crate::limits::MOST_FORM_BYTES;
use crate::{App, Failure};

pub fn check_origin(app: &App, head: &Parts) -> Result<(), Failure> {
    let header =
        |name: &str| head.headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_ours = |origin: &str| {
        let asked = header(HOST.as_str()).or(head.uri.authority().map(|host| host.as_str()));
        let hosts = [asked, header("x-forwarded-host")];
        app.place.origin.as_deref().is_some_and(|ours| ours.eq_ignore_ascii_case(origin))
            || origin.split_once("://").is_some_and(|(_, host)| hosts.contains(&Some(host)))
    };
    // Browsers send Sec-Fetch-Site only over HTTPS and to their own machine.
    match (header("sec-fetch-site"), header(ORIGIN.as_str())) {
        (Some("same-origin" | "none"), _) | (None, None) => Ok(()),
        (None, Some(origin)) if is_ours(origin) => Ok(()),
        _ => Err(Failure::forbidden(
            "this request came from another site; behind a proxy, server.url must name this one",
        )),
    }
}

/// Looks in the header `X-CSRF-Token`, or else in a form's field `csrf`.
pub async fn check_token(expected: &str, head: &Parts, body: &mut Body) -> Result<(), Failure> {
    let is_form = |kind: &[u8]| kind.starts_with(b"application/x-www-form-urlencoded");
    let sent = if let Some(sent) = head.headers.get("x-csrf-token") {
        sent.to_str().unwrap_or_default().into()
    } else if head.headers.get(CONTENT_TYPE).is_some_and(|kind| is_form(kind.as_bytes())) {
        field_in(body).await?
    } else {
        String::new()
    };
    let cause = "the form is out of date or lacks its CSRF token; load the page again";
    secrets_match(&sent, expected).then_some(()).ok_or_else(|| Failure::forbidden(cause))
}

/// Leaves the body for the handler to read again.
async fn field_in(body: &mut Body) -> Result<String, Failure> {
    #[derive(Deserialize)]
    struct Form {
        csrf: String,
    }
    let bytes = to_bytes(std::mem::take(body), MOST_FORM_BYTES).await.map_err(|_| {
        let cause = format!("the form is cut off, or larger than {} KiB", MOST_FORM_BYTES >> 10);
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
    })?;
    let form = serde_html_form::from_bytes::<Form>(&bytes);
    *body = bytes.into();
    Ok(form.map(|form| form.csrf).unwrap_or_default())
}
