//! Objects in an S3 bucket.

use std::time::Duration;

use rusty_s3::{Credentials, S3Action, UrlStyle};
use ureq::http::{Request, Response, StatusCode};
use url::Url;

use crate::engines::Http;
use crate::{Address, Error, Result};

const KEY: &str = "storage.archives";
/// Also how far our clock may be behind the server's.
const SIGNED_FOR: Duration = Duration::from_secs(900);
const MOST_OBJECT_BYTES: u64 = 1 << 30;

pub struct Bucket {
    pub http: Http,
    bucket: rusty_s3::Bucket,
    /// Empty, or with a slash at the end.
    prefix: String,
    credentials: Credentials,
}

impl Bucket {
    pub fn new(address: &Address) -> Result<Self> {
        Self::given(address, |name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    }

    /// Credentials come from the address or these variables, and never from a metadata service.
    fn given(address: &Address, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let wrong = |cause: &str| Error::engine(KEY, cause);
        let (url, user, password) = address.split(KEY)?;
        let (mut region, mut endpoint) = (variable("AWS_REGION"), variable("AWS_ENDPOINT_URL"));
        for (name, value) in url.query_pairs() {
            match &*name {
                "region" => region = Some(value.into()),
                "endpoint" => endpoint = Some(value.into()),
                _ => return Err(wrong("its URL takes the parameters region and endpoint only")),
            }
        }
        let region = region.unwrap_or_else(|| "us-east-1".into());
        let mut steps = url.path().split('/').filter(|step| !step.is_empty());
        let (name, endpoint) = match url.scheme() {
            "s3" => (url.host_str(), endpoint),
            _ => (steps.next(), Some(url.origin().ascii_serialization())),
        };
        let name = name.ok_or_else(|| wrong("its URL names no bucket"))?.to_owned();
        let style = if endpoint.is_some() { UrlStyle::Path } else { UrlStyle::VirtualHost };
        let endpoint = endpoint.unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        let endpoint = Url::parse(&endpoint).map_err(|_| wrong("its endpoint is no URL"))?;
        let bucket = rusty_s3::Bucket::new(endpoint, style, name, region);
        let bucket = bucket.map_err(|_| wrong("its endpoint is no http or https URL"))?;

        let token = variable("AWS_SESSION_TOKEN").filter(|_| user.is_none());
        let id = user.or_else(|| variable("AWS_ACCESS_KEY_ID"));
        let credentials = match (id, password.or_else(|| variable("AWS_SECRET_ACCESS_KEY")), token)
        {
            (Some(id), Some(secret), None) => Credentials::new(id, secret),
            (Some(id), Some(secret), Some(token)) => Credentials::new_with_token(id, secret, token),
            _ => {
                return Err(wrong(
                    "it needs a key; put its id before an @ in the URL and its secret into \
                     archives_password_file, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
                ));
            }
        };
        let (base, prefix) = (bucket.base_url(), steps.flat_map(|step| [step, "/"]).collect());
        Ok(Self { http: Http::new(format!("S3 at {base}"), base), bucket, prefix, credentials })
    }

    pub fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let key = self.key(name);
        let url = self.bucket.put_object(Some(&self.credentials), &key).sign(SIGNED_FOR);
        self.http
            .successful(retried(|| self.http.send(Request::put(url.as_str()), bytes))?)
            .map(drop)
    }

    pub fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let key = self.key(name);
        let url = self.bucket.get_object(Some(&self.credentials), &key).sign(SIGNED_FOR);
        let response = retried(|| self.http.send(Request::get(url.as_str()), ()))?;
        // A wrong bucket or a proxy's page must not pass for an archive that is gone.
        if response.status() == StatusCode::NOT_FOUND {
            return match Http::complaint(response.into_body()) {
                said if said.contains("NoSuchKey") => Ok(None),
                said => Err(self.http.error(format!("it answered 404 {said}"))),
            };
        }
        let mut body = self.http.successful(response)?;
        let bytes = body.with_config().limit(MOST_OBJECT_BYTES).read_to_vec();
        bytes.map(Some).map_err(|cause| self.http.error(cause))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let key = self.key(name);
        let url = self.bucket.delete_object(Some(&self.credentials), &key).sign(SIGNED_FOR);
        self.http
            .successful(retried(|| self.http.send(Request::delete(url.as_str()), ()))?)
            .map(drop)
    }

    pub fn check(&self) -> Result<()> {
        let url = self.bucket.head_bucket(Some(&self.credentials)).sign(SIGNED_FOR);
        let response = self.http.probe(Request::head(url.as_str()), ())?;
        match response.status() {
            StatusCode::NOT_FOUND => Err(self.http.error("there is no such bucket; create it")),
            _ => self.http.successful(response).map(drop),
        }
    }

    pub fn place(&self) -> String {
        format!("S3 under {}/{}", self.bucket.name(), self.prefix)
    }

    fn key(&self, name: &str) -> String {
        [&self.prefix, name].concat()
    }
}

/// A sound S3 answers 500 or 503 now and then, and expects to be asked again.
fn retried<Body>(mut ask: impl FnMut() -> Result<Response<Body>>) -> Result<Response<Body>> {
    for pause in [50, 500].map(Duration::from_millis) {
        match ask()? {
            response if response.status().is_server_error() => std::thread::sleep(pause),
            response => return Ok(response),
        }
    }
    ask()
}

#[test]
fn a_passing_fault_is_not_passed_on() {
    for (statuses, last) in [([500, 503, 200], 200), ([404, 200, 200], 404), ([500; 3], 500)] {
        let mut answers = statuses.into_iter().map(|it| Response::builder().status(it).body(()));
        assert_eq!(retried(|| Ok(answers.next().unwrap().unwrap())).unwrap().status(), last);
    }
}

#[test]
fn a_bucket_is_named_in_either_form_and_needs_a_key() {
    let place = |url: &str| {
        let address = Address { url: url.into(), password: Some("secret".into()) };
        let bucket = Bucket::given(&address, |_| None).map_err(|error| error.to_string())?;
        Ok::<_, String>(bucket.bucket.object_url(&bucket.key("x")).to_string())
    };
    for url in ["http://id@127.0.0.1:9/b/a/", "s3://id@b/a?endpoint=http://127.0.0.1:9"] {
        assert_eq!(place(url).unwrap(), "http://127.0.0.1:9/b/a/x");
    }
    assert_eq!(place("s3://id@b?region=r").unwrap(), "https://b.s3.r.amazonaws.com/x");
    assert!(place("http://127.0.0.1:9/b").unwrap_err().contains("it needs a key"));
    assert!(place("http://id@127.0.0.1:9").unwrap_err().contains("names no bucket"));
}
