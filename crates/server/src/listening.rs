//! The socket, its TLS, and HTTP on it.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::Path;

use axum::Router;
use axum_server::Handle;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use jobgauge_model::{MOST_SETTINGS, read_at_most};
use jobgauge_site::ServerConfig;
use tokio::net::TcpSocket;

use crate::StartError;
use crate::limits::{Door, LONGEST_WAIT_FOR_HEAD, MOST_HEAD_BYTES, MOST_STREAMS};

/// All the agents may connect in the same instant.
const BACKLOG: u32 = 4096;

/// A port alone is one on loopback.
pub async fn bind(address: &str) -> Result<TcpListener, StartError> {
    let bind = || {
        let address = match address.parse() {
            Ok(port) => SocketAddr::new(Ipv4Addr::LOCALHOST.into(), port),
            Err(_) => address.to_socket_addrs()?.min().ok_or(io::ErrorKind::AddrNotAvailable)?,
        };
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)?.into_std()
    };
    bind().map_err(|cause| StartError::Listen { address: address.into(), cause })
}

pub async fn serve(
    listener: TcpListener,
    door: Door,
    tls: Option<RustlsConfig>,
    router: Router,
    handle: Handle<SocketAddr>,
) -> io::Result<()> {
    let service = router.into_make_service_with_connect_info::<SocketAddr>();
    let server = axum_server::from_tcp(listener)?.handle(handle);
    let mut server = server.first_request_timeout(LONGEST_WAIT_FOR_HEAD);
    let http = server.http_builder();
    http.http1().header_read_timeout(LONGEST_WAIT_FOR_HEAD).max_buf_size(MOST_HEAD_BYTES as usize);
    http.http2().max_concurrent_streams(MOST_STREAMS).max_header_list_size(MOST_HEAD_BYTES);
    match tls {
        Some(tls) => server.acceptor(RustlsAcceptor::new(tls).acceptor(door)).serve(service).await,
        None => server.acceptor(door).serve(service).await,
    }
}

pub async fn tls(config: &ServerConfig) -> Result<Option<RustlsConfig>, StartError> {
    match (config.tls_cert.clone(), config.tls_key.clone()) {
        (Some(cert), Some(key)) => match from_files(&cert, &key).await {
            Ok(tls) => Ok(Some(tls)),
            Err(cause) => Err(StartError::Tls { cert, key, cause }),
        },
        (None, None) => Ok(None),
        _ => Err(StartError::Config("TLS takes both a certificate and its key".into())),
    }
}

async fn from_files(cert: &Path, key: &Path) -> io::Result<RustlsConfig> {
    let read = |path| read_at_most(File::open(path)?, MOST_SETTINGS);
    RustlsConfig::from_pem(read(cert)?, read(key)?).await
}
