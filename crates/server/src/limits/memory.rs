//! The memory of all the large bodies that are under way.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::http::StatusCode;
use jobgauge_model::Bytes;

use crate::Failure;

/// The largest body, packed and unpacked.
const MOST_BYTES: usize = 512 << 20;

static CLAIMED: AtomicUsize = AtomicUsize::new(0);

/// One request's part, until it is dropped.
#[derive(Default)]
pub struct Claim(AtomicUsize);

impl Claim {
    /// It never waits, since requests that each hold a part would wait for each other.
    pub fn add(&self, bytes: usize) -> Result<(), Failure> {
        let grown = |claimed| Some(claimed + bytes).filter(|all| *all <= MOST_BYTES);
        CLAIMED.try_update(Relaxed, Relaxed, grown).map_err(|_| {
            let most = Bytes(MOST_BYTES as u64);
            let cause = format!("the server holds {most} of bodies already; send it again later");
            Failure::new(StatusCode::SERVICE_UNAVAILABLE, cause)
        })?;
        self.0.fetch_add(bytes, Relaxed);
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.fetch_sub(*self.0.get_mut(), Relaxed);
    }
}
