//! What every handler has at hand.

use std::sync::Arc;

use jiff::Timestamp;
use jobgauge_model::{Delivery, Text};
use jobgauge_monitor::Monitor;
use jobgauge_monitor::desk::Desk;

use crate::Failure;
use crate::auth::{Passwords, Sources};
use crate::limits::Turns;
use crate::metrics::Metrics;
use crate::pages::links::Links;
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

    pub fn links(&self) -> Links {
        Links { base: self.base.clone() }
    }

    /// Stores samples and counts them. It blocks.
    pub fn ingest(&self, deliveries: Vec<Delivery>, now: Timestamp) -> jobgauge_store::Result<()> {
        let frames = deliveries.iter().flat_map(|delivery| &delivery.frames);
        let samples: u64 = frames.map(|frame| frame.values.len() as u64).sum();
        self.monitor.ingest(deliveries, now)?;
        self.metrics.samples_ingested.inc_by(samples);
        Ok(())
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
