//! Lets Prometheus scrape the latest sample.

mod page;

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use jobgauge_model::{Delivery, lock};

/// Each serves one client at a time, so that no number of clients can load the node.
const THREADS: usize = 4;
/// For a client to send its request, and again to take the answer.
const PATIENCE: Duration = Duration::from_secs(5);
const MOST_REQUEST_BYTES: usize = 16 << 10;
/// After this many intervals without a sample, a scrape fails rather than repeat the last.
const STALE_AFTER_INTERVALS: u32 = 4;

#[derive(Clone)]
pub struct Endpoint {
    latest: Arc<Mutex<(Arc<str>, Instant)>>,
    stale_after: Duration,
}

impl Endpoint {
    pub fn start(address: &str, interval: Duration) -> io::Result<Self> {
        // As exporters take it.
        let listener = match address.strip_prefix(':').and_then(|port| port.parse::<u16>().ok()) {
            Some(port) => TcpListener::bind(("0.0.0.0", port))?,
            None => TcpListener::bind(address)?,
        };
        let endpoint = Self {
            latest: Arc::new(Mutex::new(("".into(), Instant::now()))),
            stale_after: (interval * STALE_AFTER_INTERVALS).max(Duration::from_secs(60)),
        };
        for _ in 0..THREADS {
            let (listener, endpoint) = (listener.try_clone()?, endpoint.clone());
            thread::Builder::new().name("scrape".into()).spawn(move || {
                for client in listener.incoming() {
                    match client {
                        Ok(client) => _ = endpoint.answer(client),
                        Err(_) => thread::sleep(PATIENCE),
                    }
                }
            })?;
        }
        tracing::info!(address = %listener.local_addr()?, "serving /metrics");
        Ok(endpoint)
    }

    pub fn show(&self, sample: &Delivery) {
        let latest = (page::page(sample).into(), Instant::now());
        *lock(&self.latest) = latest;
    }

    fn answer(&self, mut client: TcpStream) -> io::Result<()> {
        let request = read_head(&mut client)?;
        let mut words = request.split([' ', '?']);
        let (method, path) = (words.next(), words.next());
        let (page, sampled) = lock(&self.latest).clone();
        let (status, body) = match (method, path) {
            (Some("GET" | "HEAD"), Some("/metrics")) if sampled.elapsed() < self.stale_after => {
                ("200 OK", &*page)
            }
            (Some("GET" | "HEAD"), Some("/metrics")) => {
                ("503 Service Unavailable", "The node cannot be sampled; see the agent's log.\n")
            }
            _ => ("404 Not Found", "There is only GET /metrics.\n"),
        };
        let (length, body) = (body.len(), if method == Some("HEAD") { "" } else { body });
        let reply = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
             Content-Length: {length}\r\nConnection: close\r\n\r\n{body}"
        );
        client.set_write_timeout(Some(PATIENCE))?;
        client.write_all(reply.as_bytes())
    }
}

/// All of it, since closing a connection with unread bytes resets it.
fn read_head(client: &mut TcpStream) -> io::Result<String> {
    let (mut head, mut piece, began) = (String::new(), [0; 2048], Instant::now());
    while !(head.contains("\n\r\n") || head.contains("\n\n")) {
        // No time left is an error too.
        client.set_read_timeout(Some(PATIENCE.saturating_sub(began.elapsed())))?;
        let count = client.read(&mut piece)?;
        head += &String::from_utf8_lossy(&piece[..count]);
        if count == 0 || head.len() > MOST_REQUEST_BYTES {
            return Err(io::ErrorKind::InvalidData.into());
        }
    }
    Ok(head)
}
