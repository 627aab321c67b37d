//! Remembers a server's addresses.
//!
//! ureq starts a thread and asks the name server for each request, even over an open connection.
//! A cluster's agents would do so hundreds of times a second.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::http::uri::Authority;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

const KEPT_FOR: Duration = Duration::from_secs(300);

/// Clones share what they know.
#[derive(Clone, Debug, Default)]
pub struct Addresses(Arc<Mutex<Option<Answer>>>);

#[derive(Clone, Debug)]
struct Answer {
    host: Option<Authority>,
    at: Instant,
    addresses: ResolvedSocketAddrs,
}

impl Addresses {
    pub fn forget(&self) {
        *self.answer() = None;
    }

    fn answer(&self) -> MutexGuard<'_, Option<Answer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Resolver for Addresses {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let (host, known) = (uri.authority().cloned(), self.answer().clone());
        if let Some(known) = known.filter(|it| it.host == host && it.at.elapsed() < KEPT_FOR) {
            return Ok(known.addresses);
        }
        let addresses = DefaultResolver::default().resolve(uri, config, timeout)?;
        *self.answer() = Some(Answer { host, at: Instant::now(), addresses: addresses.clone() });
        Ok(addresses)
    }
}
