//! What every handler has at hand.

use std::sync::Arc;

use jobgauge_model::Text;
use jobgauge_monitor::Monitor;
use jobgauge_monitor::desk::Desk;

use crate::Failure;
use crate::auth::{Passwords, Sources};
use crate::limits::Turns;
use crate::metrics::Metrics;
use crate::place::Place;

#[derive(Clone)]
pub struct App {
    pub monitor: Arc<Monitor>,
    /// Empty, or like `/sub/path`. Routes leave it out, and links must begin with it.
    pub base: String,
    pub metrics: Arc<Metrics>,
    pub desk: Arc<Desk>,
    pub place: Arc<Place>,
    pub passwords: Arc<Passwords>,
    pub sources: Sources,
    pub requests: Turns<Text>,
}

impl App {
    pub fn new(monitor: Arc<Monitor>, place: Place, desk: Arc<Desk>) -> Self {
        Self {
            monitor,
            desk,
            base: place.base.clone(),
            metrics: Arc::default(),
            place: place.into(),
            passwords: Arc::default(),
            sources: Sources::default(),
            requests: Turns::default(),
        }
    }

    /// Runs `work` on a thread where it may wait for the disk.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Monitor) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let monitor = Arc::clone(&self.monitor);
        tokio::task::spawn_blocking(move || work(&monitor)).await.map_err(Failure::internal)?
    }
}
