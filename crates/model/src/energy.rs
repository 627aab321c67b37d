//! Electricity, with what it cost.

use serde::{Deserialize, Serialize};

use crate::Text;

/// Measured or estimated, and never a mixture.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Energy {
    /// At the nodes. The cost and the emissions also cover the building's overhead.
    pub kwh: f64,
    pub is_estimated: bool,
    pub cost: Option<f64>,
    pub currency: Option<Text>,
    pub co2e_kg: Option<f64>,
}

impl Energy {
    pub const JOULES_A_KWH: f64 = 3.6e6;
}
