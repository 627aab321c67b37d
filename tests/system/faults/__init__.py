"""Each fault under load, against the real binary. The jobs and samples are simulated."""
