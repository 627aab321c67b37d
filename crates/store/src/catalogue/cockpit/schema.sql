-- Each imported cluster.json, as it was written.
CREATE TABLE cluster_descriptions (
    cluster TEXT PRIMARY KEY,
    description TEXT NOT NULL
);

-- The hardware threads and GPUs that start_job named, as JSON. Like samples, they meet a run by
-- its number and time, so either may come first.
CREATE TABLE placements (
    cluster TEXT NOT NULL,
    job_number BIGINT NOT NULL,
    started BIGINT NOT NULL,
    placement TEXT NOT NULL,
    PRIMARY KEY (cluster, job_number, started)
);
CREATE INDEX placements_by_age ON placements (started);

-- The numbers in ClusterCockpit's links to jobs.
CREATE TABLE old_ids (
    old_id BIGINT PRIMARY KEY,
    cluster TEXT NOT NULL,
    job_number BIGINT NOT NULL,
    started BIGINT NOT NULL
);

-- The runs whose job folder has been imported, so that a repeat need not read it.
CREATE TABLE imported_folders (
    run_id BIGINT PRIMARY KEY,
    fingerprint BIGINT NOT NULL,
    -- A JSON list of the names whose series have become metrics of ours.
    converted TEXT NOT NULL
);
