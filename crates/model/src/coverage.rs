//! Whether a node was seen for enough of a run. The verdict and its wording must agree on that.

use crate::{Job, Seconds, Series, Timeline};

/// A node that is unseen for more of the run may have done its work then.
const MOST_UNSEEN: f64 = 0.2;
/// At a run's start and end, and between them now and then.
const STEPS_ALWAYS_LOST: f64 = 3.0;

pub struct Coverage {
    /// What each series should cover.
    pub span: Seconds,
    step: Seconds,
}

impl Coverage {
    /// `None` if the run time is not known.
    pub fn new(job: &Job, timeline: &Timeline) -> Option<Self> {
        let (elapsed, step) = (job.elapsed?, timeline.step);
        // A running job's series trail it.
        let so_far = step * timeline.steps() as f64;
        Some(Self { span: if job.state.is_active() { so_far.min(elapsed) } else { elapsed }, step })
    }

    pub fn seen(&self, series: &Series) -> Seconds {
        self.step * series.known().count() as f64
    }

    pub fn is_too_little(&self, seen: Seconds) -> bool {
        let allowed = (self.span * MOST_UNSEEN).max(self.step * STEPS_ALWAYS_LOST);
        self.span.saturating_sub(seen) > allowed
    }
}
