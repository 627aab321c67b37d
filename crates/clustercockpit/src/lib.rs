//! Reads ClusterCockpit job archives.
