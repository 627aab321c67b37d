//! Shows verdicts as terminal text, JSON, CSV, HTML or seff's lines.

pub mod wording;
