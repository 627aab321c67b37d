//! A request that cannot be met, and how that is said.

use std::fmt::Display;

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::header::{ALLOW, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use jobgauge_store::Error;

use crate::limits::MOST_FORM_BYTES;
use crate::{App, Visitor, api, pages};

const MOST_REJECTION_BYTES: usize = 128 << 10;

/// The API answers with `{"error": message}`, and a page with a page.
#[derive(Clone, Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// The cause goes to the log alone, since it may name files or other people's jobs.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(cause = cause.to_string(), "a request failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; its log says why")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(cause) => Self::bad_request(cause),
            Error::File { .. } | Error::Database(_) => {
                tracing::error!(cause = error.to_string(), "the storage failed");
                let message = "the server cannot use its storage just now; its log says why";
                Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
            }
            Error::Engine { ref engine, .. } => {
                tracing::error!(cause = error.to_string(), "the storage failed");
                // Its product's name, without its address.
                let product = engine.split(' ').next().unwrap_or_default();
                let message = format!("the server cannot use {product} just now; its log says why");
                Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
            }
            other => Self::internal(other),
        }
    }
}

impl From<askama::Error> for Failure {
    fn from(error: askama::Error) -> Self {
        Self::internal(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let json = axum::Json(serde_json::json!({ "error": self.message }));
        let mut response = (self.status, json).into_response();
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => {
                Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            StatusCode::TOO_MANY_REQUESTS => Some((RETRY_AFTER, HeaderValue::from(1))),
            _ => None,
        };
        response.headers_mut().extend(advice);
        response.extensions_mut().insert(self);
        response
    }
}

/// The layer that gives every failure its form, also those that axum's extractors raise.
pub async fn explain(State(app): State<App>, request: Request, next: Next) -> Response {
    let (method, is_api) = (request.method().clone(), api::owns(request.uri().path()));
    let response = next.run(request).await;
    let failure = response.extensions().get::<Failure>().cloned();
    if failure.is_none() && !is_rejection(&response) {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let failure = match failure {
        Some(failure) => failure,
        None => {
            let text = to_bytes(body, MOST_REJECTION_BYTES).await.unwrap_or_default();
            let allowed = head.headers.get(ALLOW).and_then(|allowed| allowed.to_str().ok());
            rejection(head.status, &String::from_utf8_lossy(&text), &method, allowed)
        }
    };
    let (form, body) = if is_api {
        failure.into_response().into_parts()
    } else {
        pages::failure(&app, head.extensions.get::<Visitor>(), &failure).await.into_parts()
    };
    head.headers.remove(CONTENT_LENGTH);
    head.headers.extend(form.headers);
    Response::from_parts(head, body)
}

/// axum refuses in plain text, or with no body at all.
fn is_rejection(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    response.status().is_client_error()
        && kind.is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"))
}

fn rejection(status: StatusCode, text: &str, method: &Method, allowed: Option<&str>) -> Failure {
    let message = match (status, text) {
        (StatusCode::METHOD_NOT_ALLOWED, _) => match allowed {
            Some(allowed) => format!("this address takes {allowed}, not {method}"),
            None => format!("this address does not take {method}"),
        },
        (StatusCode::NOT_FOUND, "") => "there is nothing at this address".into(),
        (StatusCode::PAYLOAD_TOO_LARGE, _) => {
            format!("the form is larger than {} KiB", MOST_FORM_BYTES >> 10)
        }
        (_, "") => status.to_string(),
        (_, text) => text.into(),
    };
    Failure::new(status, message)
}
