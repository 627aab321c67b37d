//! Requests and replies. No redirect is followed, and no cookie kept.

use std::time::Duration;

use serde_json::Value;
use ureq::http::{HeaderMap, Request};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

const FORM: &str = "application/x-www-form-urlencoded";

#[derive(Clone)]
pub struct Visitor {
    url: String,
    headers: Vec<(&'static str, String)>,
    tls: TlsConfig,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    asked: String,
}

impl Visitor {
    pub fn new(url: &str) -> Self {
        Self { url: url.into(), headers: Vec::new(), tls: TlsConfig::default() }
    }

    /// The same visitor, with this header added or replaced.
    pub fn with(&self, header: &'static str, value: &str) -> Self {
        let mut visitor = self.without(header);
        visitor.headers.push((header, value.into()));
        visitor
    }

    pub fn without(&self, header: &str) -> Self {
        let mut visitor = self.clone();
        visitor.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(header));
        visitor
    }

    pub fn trusting(self, pem: &[u8]) -> Self {
        let roots = RootCerts::new_with_certs(&[Certificate::from_pem(pem).unwrap()]);
        Self { tls: TlsConfig::builder().root_certs(roots).build(), ..self }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, b"").unwrap()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.send("POST", path, body.as_ref()).unwrap()
    }

    #[track_caller]
    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let encoded = |text: &str| text.bytes().map(|b| format!("%{b:02X}")).collect::<String>();
        let fields = fields.iter().map(|(name, value)| format!("{name}={}", encoded(value)));
        self.with("Content-Type", FORM).post(path, fields.collect::<Vec<_>>().join("&"))
    }

    /// Fetches the login form and fills it in.
    #[track_caller]
    pub fn log_in(&self, name: &str, password: &str) -> Reply {
        let form = self.get("/login").expect(200);
        let fields = [("username", name), ("password", password), ("csrf", &form.field("csrf"))];
        self.with("Cookie", &form.cookie()).submit("/login", &fields)
    }

    /// An error where the server is gone.
    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> Result<Reply, ureq::Error> {
        let config = ureq::Agent::config_builder().proxy(None).tls_config(self.tls.clone());
        let config = config.max_redirects(0).http_status_as_error(false);
        let agent = config.timeout_global(Some(Duration::from_secs(120))).build().new_agent();
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = self.headers.iter().fold(request, |all, (name, is)| all.header(*name, is));
        let response = match method {
            "POST" | "PUT" | "PATCH" => agent.run(request.body(body)?),
            _ => agent.run(request.body(())?),
        };
        let (head, body) = response?.into_parts();
        let text = String::from_utf8_lossy(&body.into_with_config().read_to_vec()?).into();
        let asked = format!("{method} {path}");
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, text, asked })
    }
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}: {}", self.asked, self.text);
        self
    }

    /// Of a reply that must be a 200.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.expect(200).text).unwrap()
    }

    /// The cause that a failure of the API names.
    #[track_caller]
    pub fn error(self, status: u16) -> String {
        let failure: Value = serde_json::from_str(&self.expect(status).text).unwrap();
        failure["error"].as_str().unwrap().into()
    }

    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The one that it sets, as a browser would send it back.
    pub fn cookie(&self) -> String {
        self.header("set-cookie").split(';').next().unwrap().into()
    }

    /// The value of the page's first form field of this name.
    #[track_caller]
    pub fn field(&self, name: &str) -> String {
        self.between(&format!("name=\"{name}\" value=\""), "\"").next().unwrap().into()
    }

    pub fn between<'a>(&'a self, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
        self.text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
    }
}
