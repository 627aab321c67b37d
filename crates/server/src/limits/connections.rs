//! How many connections are open, and for how long one may stand still.

use std::future::{Ready, ready};
use std::io::{self, IoSlice};
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum_server::accept::Accept;
use jobgauge_model::lock;
use rustix::process::{Resource, getrlimit};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

use super::LONGEST_STANDSTILL;
use super::turns::{Turn, Turns};
use crate::complaint::Complaint;

const MOST_CONNECTIONS: u64 = 50_000;
const REPEAT_COMPLAINT_AFTER: Duration = Duration::from_secs(60);

/// Lets connections in while there is room, and closes the others at once.
#[derive(Clone)]
pub struct Door {
    most: usize,
    proxies: Arc<[IpAddr]>,
    open: Turns<IpAddr>,
    complaint: Arc<Mutex<Complaint>>,
}

pub struct Connection {
    stream: TcpStream,
    patience: Duration,
    moved: Instant,
    alarm: Pin<Box<Sleep>>,
    _turn: Turn<IpAddr>,
}

impl Door {
    /// A quarter of the files that the process may open is left for the store.
    pub fn new(proxies: &[IpAddr]) -> Self {
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self {
            most: (files / 4 * 3).min(MOST_CONNECTIONS) as usize,
            proxies: proxies.iter().map(IpAddr::to_canonical).collect(),
            open: Turns::default(),
            complaint: Arc::new(Mutex::new(Complaint::repeated_after(REPEAT_COMPLAINT_AFTER))),
        }
    }

    /// One address gets half, which is enough for a cluster behind one gateway.
    fn turn_of(&self, peer: IpAddr) -> Option<Turn<IpAddr>> {
        let is_proxy = peer.is_loopback() || self.proxies.contains(&peer);
        self.open.take(&peer, if is_proxy { self.most } else { self.most / 2 }, self.most)
    }

    fn admit(&self, stream: TcpStream, patience: Duration) -> io::Result<Connection> {
        let peer = stream.peer_addr()?.ip().to_canonical();
        let Some(_turn) = self.turn_of(peer) else {
            self.complain(peer);
            return Err(io::ErrorKind::ConnectionRefused.into());
        };
        // Otherwise the end of a compressed answer waits for the client's delayed acknowledgement.
        stream.set_nodelay(true)?;
        let (moved, alarm) = (Instant::now(), Box::pin(sleep(patience)));
        Ok(Connection { stream, patience, moved, alarm, _turn })
    }

    fn complain(&self, client: IpAddr) {
        let mut complaint = lock(&self.complaint);
        if complaint.take_turn() {
            tracing::warn!(%client, most = self.most, "too many connections; new ones are closed");
        }
    }
}

impl<Service> Accept<TcpStream, Service> for Door {
    type Stream = Connection;
    type Service = Service;
    type Future = Ready<io::Result<(Connection, Service)>>;

    fn accept(&self, stream: TcpStream, service: Service) -> Self::Future {
        ready(self.admit(stream, LONGEST_STANDSTILL).map(|connection| (connection, service)))
    }
}

impl Connection {
    /// The alarm is set anew only when it rings, which keeps timers out of each read and write.
    fn watch<T>(
        &mut self,
        context: &mut Context,
        step: impl FnOnce(Pin<&mut TcpStream>, &mut Context) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if let done @ Poll::Ready(_) = step(Pin::new(&mut self.stream), context) {
            self.moved = Instant::now();
            return done;
        }
        loop {
            ready!(self.alarm.as_mut().poll(context));
            if self.moved.elapsed() >= self.patience {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
            self.alarm.as_mut().reset(self.moved + self.patience);
        }
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        self.get_mut().watch(context, |stream, context| stream.poll_read(context, buffer))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().watch(context, |stream, context| stream.poll_write(context, bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        self.get_mut().watch(context, |stream, context| stream.poll_write_vectored(context, parts))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use tokio::net::TcpListener;

    use super::*;

    #[test]
    fn a_stranger_gets_half_of_the_connections_and_a_proxy_all() {
        let [proxy, stranger] = [[192, 0, 2, 1], [192, 0, 2, 2]].map(IpAddr::from);
        let door = Door { most: 10, ..Door::new(&[proxy]) };
        let held = |peer| std::iter::from_fn(|| door.turn_of(peer)).collect::<Vec<_>>().len();
        assert_eq!([stranger, proxy].map(held), [5, 10]);
    }

    #[tokio::test]
    async fn a_client_that_neither_sends_nor_reads_is_given_up() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let _client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (stream, _) = listener.accept().await.unwrap();
        let mut connection = Door::new(&[]).admit(stream, Duration::from_millis(50)).unwrap();

        let mut bytes = vec![0; 1 << 16];
        let stopped = loop {
            let write = poll_fn(|context| Pin::new(&mut connection).poll_write(context, &bytes));
            if let Err(error) = write.await {
                break error;
            }
        };
        assert_eq!(stopped.kind(), io::ErrorKind::TimedOut);
        let mut buffer = ReadBuf::new(&mut bytes);
        let read = poll_fn(|context| Pin::new(&mut connection).poll_read(context, &mut buffer));
        assert_eq!(read.await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
