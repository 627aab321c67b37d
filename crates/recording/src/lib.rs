//! The file format of a measured run.
