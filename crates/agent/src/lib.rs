//! Runs a command and samples its process tree.
