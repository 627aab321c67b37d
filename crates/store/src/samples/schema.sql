-- One day of samples. Times are milliseconds since the epoch; a period is such a time over PERIOD.
-- Comments stand outside the statements, which SQLite keeps in every file.

-- The job is empty for a node or a cluster, and the host for a cluster. A subject has no more
-- series than most_series, and may have fewer.
CREATE TABLE subjects (
    id INTEGER PRIMARY KEY,
    cluster TEXT NOT NULL,
    job TEXT NOT NULL,
    host TEXT NOT NULL,
    most_series INTEGER NOT NULL DEFAULT 0,
    UNIQUE (cluster, job, host)
);

-- The checksum is a CRC-32 of the packed channels, which a write can check without unpacking them.
CREATE TABLE layouts (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    channels BLOB NOT NULL,
    checksum INTEGER NOT NULL
);

CREATE TABLE subject_layouts (
    subject INTEGER NOT NULL,
    layout INTEGER NOT NULL,
    latest INTEGER NOT NULL,
    PRIMARY KEY (subject, layout)
) WITHOUT ROWID;

-- Ids are never used again, so that a compaction can tell the rows that it read from later ones.
-- The numbers are little-endian doubles. The checksum is a CRC-32 of subject, at, layout and numbers.
CREATE TABLE frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subject INTEGER NOT NULL,
    period INTEGER NOT NULL,
    at INTEGER NOT NULL,
    layout INTEGER NOT NULL,
    numbers BLOB NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE INDEX frames_by_subject ON frames (subject, period);

-- Who has frames in which period, and when the last of them came.
CREATE TABLE waiting (
    period INTEGER NOT NULL,
    subject INTEGER NOT NULL,
    written INTEGER NOT NULL,
    PRIMARY KEY (period, subject)
) WITHOUT ROWID;

CREATE TABLE blocks (
    id INTEGER PRIMARY KEY,
    series BLOB NOT NULL
);

CREATE TABLE subject_blocks (
    subject INTEGER NOT NULL,
    period INTEGER NOT NULL,
    block INTEGER NOT NULL,
    PRIMARY KEY (subject, period, block)
) WITHOUT ROWID;

-- The snapshot is without its hardware threads.
CREATE TABLE node_snapshots (
    cluster TEXT NOT NULL,
    host TEXT NOT NULL,
    at INTEGER NOT NULL,
    snapshot TEXT NOT NULL,
    hwthreads BLOB NOT NULL,
    PRIMARY KEY (cluster, host)
);

CREATE TABLE job_snapshots (
    cluster TEXT NOT NULL,
    job TEXT NOT NULL,
    host TEXT NOT NULL,
    since INTEGER NOT NULL,
    at INTEGER NOT NULL,
    snapshot BLOB NOT NULL,
    PRIMARY KEY (cluster, job, host, since)
);
