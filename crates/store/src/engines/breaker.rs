//! Fails at once while a server is known to be away. Otherwise each of a thousand callers would
//! wait for its own time-out.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::{Error, Result, lock};

const REST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Breaker(Mutex<Option<(Instant, String)>>);

impl Breaker {
    pub fn guard<T>(&self, engine: &str, reach: impl FnOnce() -> Result<T, String>) -> Result<T> {
        if let Some((_, cause)) = lock(&self.0).as_ref().filter(|(at, _)| at.elapsed() < REST) {
            return Err(Error::engine(engine, cause));
        }
        reach().map_err(|cause| {
            let error = Error::engine(engine, &cause);
            *lock(&self.0) = Some((Instant::now(), cause));
            error
        })
    }
}
