//! Turns evidence into a verdict, with pure functions.
