//! What every handler has at hand.

use std::ops::Deref;
use std::sync::Arc;

use jobgauge_model::Text;
use jobgauge_monitor::Monitor;
use jobgauge_monitor::desk::Desk;

use crate::Failure;
use crate::auth::{Passwords, Sources, Writers};
use crate::intake::Intake;
use crate::limits::{Rates, Turns};
use crate::metrics::Metrics;
use crate::pages::links::Links;
use crate::place::Place;

/// Each layer clones it for each request.
#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub monitor: Arc<Monitor>,
    /// Empty, or like `/sub/path`. Routes leave it out, and links must begin with it.
    pub base: String,
    pub metrics: Arc<Metrics>,
    pub intake: Intake,
    pub writers: Writers,
    pub desk: Arc<Desk>,
    pub place: Arc<Place>,
    pub passwords: Arc<Passwords>,
    pub sources: Sources,
    pub requests: Turns<Text>,
    pub rates: Rates,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    /// Within a runtime.
    pub fn new(monitor: Arc<Monitor>, place: Place, desk: Arc<Desk>, sources: Sources) -> Self {
        let metrics = Arc::<Metrics>::default();
        Self(Arc::new(Shared {
            intake: Intake::start(Arc::clone(&monitor), Arc::clone(&metrics)),
            writers: Writers::default(),
            monitor,
            desk,
            base: place.base.clone(),
            metrics,
            place: place.into(),
            passwords: Arc::default(),
            sources,
            requests: Turns::default(),
            rates: Rates::default(),
        }))
    }

    pub fn links(&self) -> Links {
        Links { base: self.base.clone() }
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
