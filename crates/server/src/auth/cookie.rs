//! The cookies. Their values are secrets that need no quoting.

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName};
use jiff::SignedDuration;
use jobgauge_store::Catalogue;

use crate::App;

pub struct Cookie {
    name: &'static str,
    pub lifetime: SignedDuration,
}

pub const SESSION: Cookie =
    Cookie { name: "jobgauge_session", lifetime: Catalogue::SESSION_LIFETIME };
/// Holds the login form's CSRF token, while there is no session to derive one from.
pub const LOGIN: Cookie =
    Cookie { name: "jobgauge_login", lifetime: SignedDuration::from_hours(24) };
/// Ties a login at the provider to the browser that began it.
pub const SIGN_ON: Cookie =
    Cookie { name: "jobgauge_sign_on", lifetime: SignedDuration::from_mins(30) };

pub type SetCookie = [(HeaderName, String); 1];

impl Cookie {
    /// Of several, browsers send the one with the longest path first.
    pub fn read<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        // As bytes, since another site's cookie on this host may hold anything.
        let lines = headers.get_all(COOKIE).iter();
        let pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let mut pairs = pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='));
        pairs.find(|(name, value)| *name == self.name && !value.is_empty()).map(|(_, value)| value)
    }

    /// An empty value removes it. Lax, so that a link to a job in an e-mail finds the session.
    pub fn set(&self, value: &str, app: &App, request: &HeaderMap) -> SetCookie {
        let path = if app.base.is_empty() { "/" } else { &app.base };
        let age = if value.is_empty() { 0 } else { self.lifetime.as_secs() };
        let secure = if app.place.is_https(request) { "; Secure" } else { "" };
        let rules = format!("Path={path}; Max-Age={age}; HttpOnly; SameSite=Lax{secure}");
        [(SET_COOKIE, format!("{}={value}; {rules}", self.name))]
    }
}
