//! Requests past the limits of docs/limits.md, sent to a server that has little memory and time.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use crate::cap::{OPEN_FILES, capped};
use crate::frame::{connect, rest_of};
use crate::writing::gzipped;
use crate::{Ran, Site, eventually};

const MEMORY_MIB: u32 = 1024;
const MIB: usize = 1 << 20;

fn capped_site() -> Site {
    let mut site = Site::new();
    let mut serve = site.command(&["serve", "--listen", "0"]);
    // Each thread's stack and heap count too, so their number must not follow the machine.
    site.start_with(capped(serve.env("TOKIO_WORKER_THREADS", "2"), MEMORY_MIB));
    site
}

/// A request whose body has yet to come.
fn begin(site: &Site, token: &str, path: &str, length: usize, more: &str) -> TcpStream {
    let mut stream = connect(site).unwrap();
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nX-Auth-Token: {token}\r\n\
         Content-Length: {length}\r\n{more}\r\n"
    );
    stream.write_all(head.as_bytes()).unwrap();
    stream
}

#[test]
fn each_route_names_the_size_of_its_bodies_before_one_is_sent() {
    let site = capped_site();
    let token = site.token("root", "admin", &[]);
    for (path, mib) in [
        ("/api/write", 64),
        ("/api/v1/samples", 64),
        ("/api/v1/updates", 256),
        ("/api/v1/rosters", 64),
        ("/api/jobs/start_job", 16),
        ("/api/jobs/stop_job", 16),
        ("/api/nodestate", 16),
    ] {
        let reply = rest_of(begin(&site, &token, path, mib * MIB + 1, "Expect: 100-continue\r\n"));
        assert!(reply.contains(" 413 ") && reply.contains(&format!("than {mib} MiB")), "{reply}");
    }
    let form = site.anonymous().submit("/login", &[("username", &"a".repeat(22_000))]).expect(413);
    assert!(form.text.contains("larger than 64 KiB"));
}

#[test]
fn a_small_body_cannot_stand_for_a_huge_one() {
    let site = capped_site();
    let admin = site.visitor("root", "admin");
    let swelling = gzipped(&vec![b' '; MIB]).repeat(2000);
    assert!(admin.post("/api/nodestate", swelling).error(413).contains("unpacked"));

    let empty = |count: usize| "{},".repeat(count) + "{}";
    let deep = "[".repeat(50_000) + &"]".repeat(50_000);
    let fields: String = (0..=200_000).map(|n| format!("f{n}=1,")).collect();
    let node = r#"{"snapshot":{"host":"n1"},"hwthreads":"0-4000000000","cores":"","sockets":""}"#;
    let hosts = |count| (0..count).map(|n| format!("m,host=h{n} value=1\n")).collect::<String>();
    let long_names: Vec<_> = (0..900).map(|n| format!("f{n:0100}=1")).collect();
    let unlike = |first| format!("m,host=h{first} {}\n", long_names[first..].join(","));
    for (path, body, cause) in [
        ("/api/write", hosts(50_001), "50000 hosts"),
        ("/api/write", hosts(200_001), "200000 pairs of host and time"),
        ("/api/write", (0..700).map(unlike).collect(), "sets of series take over 64 MiB"),
        (
            "/api/v1/updates",
            format!(r#"{{"version":1,"update":{{"jobs":[{}]}}}}"#, empty(1_000_000)),
            "1000000 jobs",
        ),
        (
            "/api/v1/updates",
            r#"{"version":1,"update":{"jobs":[{"hosts":"n[0-1000000]"}]}}"#.into(),
            "1000000 hosts",
        ),
        (
            "/api/v1/samples",
            format!(r#"{{"version":1,"jobs":[{}]}}"#, empty(2_000_000)),
            "2000000 objects",
        ),
        ("/api/v1/samples", format!(r#"{{"version":1,"nodes":[{node}]}}"#), "too long"),
        ("/api/jobs/start_job", format!(r#"{{"metaData":{{"a":{deep}}}}}"#), "metaData"),
        ("/api/write", format!("m,hostname=n1 {fields}g=1"), "200000"),
        ("/api/write", format!("{},hostname=n1 value=1", "m".repeat(1025)), "1024"),
    ] {
        let refusal = admin.post(path, body).error(400);
        assert!(refusal.contains(cause), "{path}: {refusal}");
    }
}

#[test]
fn heads_and_queries() {
    let site = capped_site();
    let admin = site.visitor("root", "admin");
    let ids: Vec<_> = (0..=200).map(|id| id.to_string()).collect();
    assert!(admin.get(&format!("/api/v1/jobs?id={}", ids.join(","))).error(400).contains("200"));
    let long = format!("/api/v1/jobs?name={}", "a".repeat(33 << 10));
    assert!(admin.get(&long).error(400).contains("32768 bytes"));
    for (rest, status) in [
        (format!("?{} HTTP/1.1\r\n\r\n", "a".repeat(64 << 10)), "414"),
        (format!(" HTTP/1.1\r\n{}\r\n", "A: b\r\n".repeat(101)), "431"),
        // With no end, so that the server has read all that was sent when it hangs up.
        (format!(" HTTP/1.1\r\nA: {}", "b".repeat(128 << 10)), "431"),
    ] {
        let mut stream = connect(&site).unwrap();
        _ = write!(stream, "GET /healthz{rest}");
        assert_eq!(rest_of(stream).split(' ').nth(1), Some(status));
    }
}

#[test]
fn a_crowd_of_silent_connections_leaves_the_store_its_files() {
    let site = capped_site();
    let token = site.token("nodes", "node", &[]);
    let line = "load,hostname=n1 value=1";
    let mut writer = begin(&site, &token, "/api/write", line.len(), "");
    let mut crowd: Vec<_> = (0..OPEN_FILES).map(|_| connect(&site).unwrap()).collect();
    assert_eq!(rest_of(crowd.pop().unwrap()), "");
    writer.write_all(line.as_bytes()).unwrap();
    assert!(rest_of(writer).starts_with("HTTP/1.1 200"));
    assert_eq!(site.log().matches("too many connections").count(), 1);
    drop(crowd);
    eventually("room", || site.anonymous().send("GET", "/healthz", b"").ok()).expect(200);
}

#[test]
fn one_persons_requests_leave_room_for_the_others() {
    let site = capped_site();
    let token = site.token("root", "admin", &[]);
    let (root, ann) = (site.bearer(&token), site.visitor("ann", "user"));
    let under_way = |_| {
        let stream = begin(&site, &token, "/api/nodestate", 1, "Expect: 100-continue\r\n");
        stream.peek(&mut [0]).unwrap();
        stream
    };
    let held: Vec<_> = (0..64).map(under_way).collect();
    assert!(root.get("/api/v1/jobs").error(429).contains("64 of your requests"));
    ann.get("/api/v1/jobs").expect(200);
    root.post("/api/write", "load,hostname=n1 value=1").expect(200);
    drop(held);
    eventually("a turn", || (root.get("/api/v1/jobs").status == 200).then_some(()));
}

#[test]
fn all_bodies_together_have_a_limit_too() {
    let site = capped_site();
    let token = site.token("root", "admin", &[]);
    let blank = vec![b'\n'; MIB];
    let write = || site.bearer(&token).post("/api/nodestate", gzipped(&blank).repeat(15));
    let nearly_sent = |_| {
        let mut stream = begin(&site, &token, "/api/v1/updates", 256 * MIB, "");
        _ = (0..255).try_for_each(|_| stream.write_all(&blank));
        stream
    };
    // Any of the three may be the one that finds no room.
    let refusal = eventually("a refusal", || {
        let _held = [1, 2].map(nearly_sent);
        Some(write()).filter(|reply| reply.status == 503)
    });
    assert!(refusal.error(503).contains("512 MiB of bodies"));
    eventually("room", || (write().status == 400).then_some(()));
}

#[test]
fn no_file_that_the_server_is_given_is_read_without_end() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let peer = listener.local_addr().unwrap().to_string();
    for (config, flags) in [
        ("", &["--tls-cert", "/dev/zero", "--tls-key", "/dev/zero"][..]),
        ("[clustercockpit.nats]\nurl = 'nats://PEER'\npassword_file = '/dev/zero'", &[]),
        ("[storage]\nsamples = 'http://PEER'\nsamples_password_file = '/dev/zero'", &[]),
        (
            "[login.ldap]\nurl = 'ldap://PEER'\nuser_base = 'o=a'\nbind_dn = 'o=a'\nbind_password_file = '/dev/zero'",
            &[],
        ),
    ] {
        let site = Site::new();
        std::fs::write(site.path("config.toml"), config.replace("PEER", &peer)).unwrap();
        let serve = site.command(&[&["serve", "--listen", "0"], flags].concat());
        let complaint = Ran::of(&mut capped(&serve, MEMORY_MIB), "").complaint();
        assert!(complaint.contains("over the limit of 16 MiB"), "{config}: {complaint}");
    }
}
