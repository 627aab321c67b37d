//! Reads a job's series from Prometheus or VictoriaMetrics.
