-- A roll-up of waste by its cause, for the days on which runs ended; its keys are as in `usage`.
-- `runs` counts those with this cause, and `firsts` those for which it is the first to be ranked.
-- Then come whole core-, GPU- or GiB-milliseconds.
CREATE TABLE waste (
    span BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    day BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    cause TEXT NOT NULL,
    runs DOUBLE PRECISION NOT NULL,
    firsts DOUBLE PRECISION NOT NULL,
    cores DOUBLE PRECISION NOT NULL,
    gpus DOUBLE PRECISION NOT NULL,
    memory DOUBLE PRECISION NOT NULL,
    -- The runs that added to each of those three.
    with_cores DOUBLE PRECISION NOT NULL,
    with_gpus DOUBLE PRECISION NOT NULL,
    with_memory DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (span, owner, day, cluster, cause)
) WITHOUT ROWID;

-- The same for each day and recurring job. `kin` is 0 for runs that have none, and for causes that
-- are no rule. An expired run keeps its cause here, so that a dismissal can be undone for it.
CREATE TABLE kin_waste (
    owner BIGINT NOT NULL,
    day BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    cause TEXT NOT NULL,
    kin BIGINT NOT NULL,
    runs DOUBLE PRECISION NOT NULL,
    firsts DOUBLE PRECISION NOT NULL,
    cores DOUBLE PRECISION NOT NULL,
    gpus DOUBLE PRECISION NOT NULL,
    memory DOUBLE PRECISION NOT NULL,
    with_cores DOUBLE PRECISION NOT NULL,
    with_gpus DOUBLE PRECISION NOT NULL,
    with_memory DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (owner, day, cluster, cause, kin)
) WITHOUT ROWID;

-- Each has a `run` or a `kin`. The columns from `owner` to `job_name` describe the run that it was
-- made on, which a dismissal for a kin outlives.
CREATE TABLE dismissals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run BIGINT,
    kin BIGINT,
    cause TEXT NOT NULL,
    owner BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    job_id TEXT NOT NULL,
    key_second BIGINT NOT NULL,
    job_name TEXT,
    author TEXT NOT NULL,
    reason TEXT NOT NULL,
    at BIGINT NOT NULL
);
CREATE UNIQUE INDEX dismissals_by_run ON dismissals (run, cause);
CREATE UNIQUE INDEX dismissals_by_kin ON dismissals (kin, cause);

-- `about` is 'job', 'user' or 'project'. A job's `subject` is its run's id.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    about TEXT NOT NULL,
    subject TEXT NOT NULL,
    author TEXT NOT NULL,
    words TEXT NOT NULL,
    at BIGINT NOT NULL
);
CREATE INDEX notes_by_subject ON notes (about, subject, id);
