-- What VictoriaMetrics cannot hold. With samples in the data folder, these stay empty.
-- Times are milliseconds, and a day is the first of its own.

CREATE TABLE sampled_hosts (
    day BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    host TEXT NOT NULL,
    latest BIGINT NOT NULL,
    written BIGINT NOT NULL,
    PRIMARY KEY (cluster, host, day)
) WITHOUT ROWID;
CREATE INDEX sampled_hosts_by_day ON sampled_hosts (day);

CREATE TABLE node_snapshots (
    day BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    host TEXT NOT NULL,
    at BIGINT NOT NULL,
    snapshot TEXT NOT NULL,
    hwthreads BLOB NOT NULL,
    PRIMARY KEY (day, cluster, host)
);

CREATE TABLE job_snapshots (
    day BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    job TEXT NOT NULL,
    host TEXT NOT NULL,
    since BIGINT NOT NULL,
    at BIGINT NOT NULL,
    snapshot BLOB NOT NULL,
    PRIMARY KEY (cluster, job, host, since, day)
);
CREATE INDEX job_snapshots_by_day ON job_snapshots (day);

-- One host's samples of one write, until VictoriaMetrics has shown that it kept the write.
CREATE TABLE parcels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    receipt BIGINT NOT NULL,
    sent BIGINT NOT NULL,
    sendings BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    host TEXT NOT NULL,
    series BLOB NOT NULL
);
CREATE INDEX parcels_by_host ON parcels (cluster, host);
CREATE INDEX parcels_by_sending ON parcels (sent, receipt);
