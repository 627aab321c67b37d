//! Site configuration, and gathering the evidence for a report.
