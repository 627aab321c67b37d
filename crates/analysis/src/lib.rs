//! Turns evidence into a verdict, with pure functions.

mod footprint;
mod roofline;

pub use footprint::footprint;
pub use roofline::roofline;
