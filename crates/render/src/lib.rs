//! Shows verdicts as terminal text, JSON, CSV, HTML or seff's lines.

pub mod chart;
pub mod html;
pub mod wording;
