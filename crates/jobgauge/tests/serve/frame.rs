//! Starting and stopping, malformed requests, and what the server says of itself.

use std::io::{Read, Write};
use std::net::TcpStream;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::{Site, eventually};

pub fn connect(site: &Site) -> std::io::Result<TcpStream> {
    TcpStream::connect(site.url.trim_start_matches("http://"))
}

pub fn rest_of(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    // A refusal may end in a reset.
    let _ = stream.read_to_end(&mut bytes);
    String::from_utf8_lossy(&bytes).into()
}

#[test]
fn what_keeps_it_from_starting_is_named() {
    let site = Site::serving();
    let taken = site.url.trim_start_matches("http://");
    assert!(site.run(&["serve", "--listen", "0"], "").complaint().contains("is serving"));
    for (flags, cause) in [
        (&["--listen", taken][..], "cannot listen on"),
        (&["--listen", "127.0.0.1"], "cannot listen on 127.0.0.1"),
        (&["--base-path", "/a b"], "sub-path"),
        (&["--tls-cert", "config.toml"], "both"),
        (&["--tls-cert", "absent.pem", "--tls-key", "absent.pem"], "absent.pem"),
        (&["--tls-cert", "config.toml", "--tls-key", "config.toml"], "for TLS"),
    ] {
        let complaint = site.run(&[&["serve", "--data", "other"], flags].concat(), "").complaint();
        assert!(complaint.contains(cause), "{complaint}");
    }
    site.anonymous().get("/healthz").expect(200);
}

#[test]
fn a_signal_lets_a_request_finish_and_does_not_wait_for_a_silent_client() {
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let mut site = Site::serving();
        let (_silent, mut busy) = (connect(&site).unwrap(), connect(&site).unwrap());
        let head = "POST /login HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 3\r\n\
                    Content-Type: application/x-www-form-urlencoded\r\n\r\n";
        busy.write_all(head.as_bytes()).unwrap();
        busy.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
        site.signal(signal);
        eventually("the port to close", || connect(&site).err());
        busy.write_all(b"a=b").unwrap();
        assert!(rest_of(busy).contains("missing field"));
        assert_eq!(site.wait().code(), Some(0));
    }
}

#[test]
fn a_malformed_request_gets_its_cause_as_json_or_as_a_page() {
    let site = Site::serving();
    let admin = site.visitor("root", "admin");
    assert!(admin.get("/api/v2/jobs").error(404).contains("nothing at this address"));
    assert!(admin.post("/api/openapi.json", "").error(405).contains("takes GET,HEAD, not POST"));
    assert!(admin.get("/api/v1/jobs/%FF/1/series").error(400).contains("UTF-8"));
    assert!(
        site.bearer("jg1_guess").post("/api/write", vec![0; 4 << 20]).error(401).contains("wrong")
    );
    for (reply, status, cause) in [
        (admin.get("/nowhere"), 404, "nothing at this address"),
        (admin.get("/login?next=a&next=b"), 400, "duplicate field"),
        (admin.post("/login", "{}"), 415, "x-www-form-urlencoded"),
        (admin.submit("/login", &[("username", "ann")]), 422, "password"),
        (admin.post("/account/tokens/%3Cb%3E/revoke", ""), 400, "Cannot parse"),
    ] {
        let page = reply.expect(status).text;
        assert!(page.starts_with("<!doctype html>") && page.contains(cause), "{page}");
        assert!(!page.contains("`<b>`"));
    }
}

#[test]
fn what_is_not_even_a_request_harms_nothing() {
    let site = Site::serving();
    let oversized = format!(
        "POST /login HTTP/1.1\r\nHost: x\r\nContent-Type: application/x-www-form-urlencoded\r\n\
         Connection: close\r\nContent-Length: 65537\r\n\r\n{}",
        "a".repeat(65_537)
    );
    for (request, status) in [
        (&b"\x16\x03\x01\x00\xff hello\r\n\r\n"[..], "400"),
        (b"GET /account HTTP/1.0\r\nCookie: \xff=\xfe;;=\r\nAuthorization: \xff\r\n\r\n", "303"),
        (b"OPTIONS * HTTP/1.0\r\n\r\n", "303"),
        (oversized.as_bytes(), "413"),
    ] {
        let mut stream = connect(&site).unwrap();
        stream.write_all(request).unwrap();
        assert_eq!(rest_of(stream).split(' ').nth(1), Some(status));
    }
    assert!(!site.log().contains("ERROR"));
}

#[test]
fn pages_and_failures_alike_are_guarded_and_packed() {
    let site = Site::serving();
    for path in ["/login", "/account", "/api/v1/jobs", "/healthz", "/static/absent"] {
        let reply = site.anonymous().get(path);
        let policy: Vec<_> = reply.header("content-security-policy").split("; ").collect();
        for strict in [
            "default-src 'none'",
            "script-src 'self'",
            "style-src 'self'",
            "form-action 'self'",
            "base-uri 'none'",
            "frame-ancestors 'none'",
        ] {
            assert!(policy.contains(&strict), "{policy:?}");
        }
        let lax: Vec<_> = policy.into_iter().filter(|part| part.contains("unsafe")).collect();
        assert_eq!(lax, ["style-src-attr 'unsafe-inline'"]);
        assert_eq!(reply.header("x-content-type-options"), "nosniff");
        assert_eq!(reply.header("cache-control"), "no-store");
    }
    let mut stream = connect(&site).unwrap();
    stream.write_all(b"GET /login HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n").unwrap();
    assert!(rest_of(stream).contains("content-encoding: gzip"));
}

#[test]
fn metrics_count_requests_samples_and_jobs() {
    let site = Site::serving();
    site.import(
        "JobID|Cluster|User|State|Start|End|AllocCPUS\n\
         7|alpha|ann|FAILED|2025-06-01T10:00:00|2025-06-01T11:00:00|4\n",
    );
    let lines = "cpu_load,hostname=n1,type=node value=1\nmem_used,hostname=n1,type=node value=2";
    site.visitor("nodes", "node").post("/api/write?cluster=alpha", lines).expect(200);
    let metrics = site.visitor("prometheus", "support").get("/metrics").expect(200).text;
    for line in [
        r#"http_requests_total{route="/api/write",status="200"} 1"#,
        r#"jobs{cluster="alpha",state="failed"} 1"#,
        r#"agents_reporting{cluster="alpha"} 0"#,
        "samples_ingested_total 2",
        "storage_problem 0",
    ] {
        assert!(metrics.contains(&format!("\njobgauge_{line}\n")), "{line} in {metrics}");
    }
    assert!(metrics.contains("# TYPE jobgauge_samples_ingested_total counter\n"));
    assert!(metrics.contains("\njobgauge_storage_free_bytes "));
    assert!(!metrics.contains("scheduler_up{"), "an import has no scheduler to be up");
}

#[test]
fn the_log_can_be_json() {
    let mut site = Site::new();
    site.start(&["--log-format", "json", "--log-level", "debug"]);
    site.visitor("ann", "user").get("/metrics?secret=1").expect(403);
    site.stop();
    let log = site.log();
    let mut lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let request = lines.find(|line| line["message"] == "request").unwrap();
    assert_eq!([&request["path"], &request["user"]], ["/metrics", "ann"]);
    assert_eq!(request["status"], 403);
}
