//! What is added up.

use std::ops::{AddAssign, Index};

use serde::{Deserialize, Serialize};

/// The order is that of stored bills: add at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    CoreHours,
    GpuHours,
    ServiceUnits,
    WastedCoreHours,
    MeasuredKwh,
    EstimatedKwh,
    /// Of the runs whose energy is neither.
    CoreHoursWithoutEnergy,
}

/// One of each [`Figure`]. A sum is unknown only if all of its parts are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures(pub [Option<f64>; 7]);

impl Index<Figure> for Figures {
    type Output = Option<f64>;

    fn index(&self, figure: Figure) -> &Option<f64> {
        &self.0[figure as usize]
    }
}

impl AddAssign for Figures {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, more)| add(sum, more));
    }
}

pub(crate) fn add(sum: &mut Option<f64>, more: Option<f64>) {
    *sum = sum.iter().copied().chain(more).reduce(|a, b| a + b);
}
