CREATE TABLE clusters (
    name TEXT PRIMARY KEY,
    scheduler TEXT,
    is_simulated INTEGER NOT NULL DEFAULT 0,
    ended_before BIGINT,
    heard BIGINT,
    problem TEXT
) WITHOUT ROWID;

CREATE TABLE nodes (
    cluster TEXT NOT NULL,
    host TEXT NOT NULL,
    -- As JSON; NULL where no scheduler lists it.
    status TEXT,
    PRIMARY KEY (cluster, host)
) WITHOUT ROWID;

CREATE INDEX nodes_by_host ON nodes (host);

-- Each pair of user and project. A sight is a set of these. Id 0 stands for all of them.
CREATE TABLE owners (
    id INTEGER PRIMARY KEY,
    user_name TEXT,
    project TEXT
);
CREATE INDEX owners_by_user ON owners (user_name, project);
CREATE INDEX owners_by_project ON owners (project);

-- What runs are found and sorted by. columns.rs explains each column. Times are milliseconds.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    revision BIGINT NOT NULL DEFAULT 0,
    job_id TEXT NOT NULL,
    cluster TEXT NOT NULL,
    key_second BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    family BIGINT,
    is_short INTEGER NOT NULL,
    at BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    reach BIGINT NOT NULL,
    submitted BIGINT,
    ended BIGINT,
    end_day BIGINT,
    serial BIGINT,
    name TEXT,
    user_name TEXT,
    project TEXT,
    queue TEXT,
    state TEXT NOT NULL,
    gravity BIGINT NOT NULL,
    elapsed DOUBLE PRECISION,
    nodes BIGINT,
    cpus BIGINT,
    gpus BIGINT,
    cpu_efficiency DOUBLE PRECISION,
    mem_efficiency DOUBLE PRECISION,
    time_efficiency DOUBLE PRECISION,
    gpu_efficiency DOUBLE PRECISION,
    waste DOUBLE PRECISION,
    causes TEXT NOT NULL,
    waited DOUBLE PRECISION,
    kin BIGINT,
    due BIGINT,
    policy BIGINT NOT NULL,
    is_imported INTEGER NOT NULL,
    has_archive INTEGER NOT NULL,
    was_expired INTEGER NOT NULL
);
CREATE UNIQUE INDEX runs_by_key ON runs (job_id, cluster, key_second);
CREATE INDEX runs_by_kin ON runs (kin, at) WHERE kin IS NOT NULL;
CREATE INDEX runs_by_due ON runs (due) WHERE due IS NOT NULL;
CREATE INDEX runs_by_policy ON runs (policy, at);
CREATE INDEX runs_by_age ON runs (is_imported, has_archive, last_seen);

-- The list's indexes. Each holds the list's order, and enough to apply a sight and fold arrays
-- without reading the table.
CREATE INDEX runs_by_at ON runs (is_short, at, id, owner, family);
CREATE INDEX runs_by_reach ON runs (is_short, reach, at, id, owner, family, last_seen);
CREATE INDEX runs_by_family ON runs (family, is_short, at, id, owner) WHERE family IS NOT NULL;
CREATE INDEX runs_by_submitted ON runs (is_short, submitted, at, id, owner, family);
CREATE INDEX runs_by_ended ON runs (is_short, ended, at, id, owner, family);
CREATE INDEX runs_by_serial ON runs (is_short, serial, at, id, owner, family);
CREATE INDEX runs_by_name ON runs (is_short, name, at, id, owner, family);
CREATE INDEX runs_by_project ON runs (is_short, project, at, id, owner, family);
CREATE INDEX runs_by_cluster ON runs (is_short, cluster, at, id, owner, family);
CREATE INDEX runs_by_queue ON runs (is_short, queue, at, id, owner, family);
CREATE INDEX runs_by_state ON runs (is_short, state, at, id, owner, family);
CREATE INDEX runs_by_gravity ON runs (is_short, gravity, at, id, owner, family);
CREATE INDEX runs_by_elapsed ON runs (is_short, elapsed, at, id, owner, family);
CREATE INDEX runs_by_nodes ON runs (is_short, nodes, at, id, owner, family);
CREATE INDEX runs_by_cpus ON runs (is_short, cpus, at, id, owner, family);
CREATE INDEX runs_by_gpus ON runs (is_short, gpus, at, id, owner, family);
CREATE INDEX runs_by_cpu_efficiency ON runs (is_short, cpu_efficiency, at, id, owner, family);
CREATE INDEX runs_by_mem_efficiency ON runs (is_short, mem_efficiency, at, id, owner, family);
CREATE INDEX runs_by_time_efficiency ON runs (is_short, time_efficiency, at, id, owner, family);
CREATE INDEX runs_by_gpu_efficiency ON runs (is_short, gpu_efficiency, at, id, owner, family);
CREATE INDEX runs_by_waste ON runs (is_short, waste, at, id, owner, family);
-- Most lists are one user's. This serves them whatever their filter and order.
CREATE INDEX runs_by_user_name ON runs (
    is_short, user_name, at, id, owner, family, last_seen, submitted, ended, serial, name, project,
    cluster, queue, state, gravity, elapsed, nodes, cpus, gpus, cpu_efficiency, mem_efficiency,
    time_efficiency, gpu_efficiency, waste
);

-- The wide part of each run.
CREATE TABLE bodies (
    id INTEGER PRIMARY KEY,
    -- The run's rows in `marks`, as JSON.
    marks TEXT NOT NULL,
    body BLOB NOT NULL
);

-- What a run has several of: ids, hosts, rules, causes and tags. The other columns repeat the run's.
CREATE TABLE marks (
    mark TEXT NOT NULL,
    is_short INTEGER NOT NULL,
    at BIGINT NOT NULL,
    id BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    family BIGINT,
    last_seen BIGINT NOT NULL,
    PRIMARY KEY (mark, is_short, at, id)
) WITHOUT ROWID;

-- The mean of each of a run's small plots. The columns after it repeat the run's.
CREATE TABLE means (
    id BIGINT NOT NULL,
    metric BIGINT NOT NULL,
    mean DOUBLE PRECISION NOT NULL,
    is_short INTEGER NOT NULL,
    at BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    family BIGINT,
    last_seen BIGINT NOT NULL,
    PRIMARY KEY (id, metric)
) WITHOUT ROWID;
CREATE INDEX means_by_size ON means (metric, is_short, mean, at, id, owner, family, last_seen);

-- Each job name once, with an index for patterns that begin with a star.
CREATE TABLE names (
    id INTEGER PRIMARY KEY,
    spelling TEXT NOT NULL UNIQUE
);
CREATE VIRTUAL TABLE name_trigrams USING fts5 (
    spelling, content = 'names', content_rowid = 'id', tokenize = 'trigram case_sensitive 1',
    detail = none, columnsize = 0
);

-- The roll-ups. An unknown partition is ''.
CREATE TABLE counts (
    owner BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    queue TEXT NOT NULL,
    state TEXT NOT NULL,
    runs BIGINT NOT NULL,
    short BIGINT NOT NULL,
    with_problem BIGINT NOT NULL,
    PRIMARY KEY (owner, cluster, queue, state)
) WITHOUT ROWID;

CREATE TABLE array_counts (
    family BIGINT NOT NULL,
    state TEXT NOT NULL,
    runs BIGINT NOT NULL,
    short BIGINT NOT NULL,
    with_problem BIGINT NOT NULL,
    PRIMARY KEY (family, state)
) WITHOUT ROWID;

-- A row is for `span` days from `day` on; see blocks.rs. Owner 0 has single days only.
-- From `cores` on, whole core-milliseconds or GPU-milliseconds. `_known` is the part for which an
-- efficiency is known, and `_used` that part times the efficiency. `waits` counts the runs whose
-- time in the queue is known, and `waited` is its sum in milliseconds.
CREATE TABLE usage (
    span BIGINT NOT NULL,
    owner BIGINT NOT NULL,
    day BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    jobs DOUBLE PRECISION NOT NULL,
    failures DOUBLE PRECISION NOT NULL,
    jobs_with_waste DOUBLE PRECISION NOT NULL,
    cores DOUBLE PRECISION NOT NULL,
    gpus DOUBLE PRECISION NOT NULL,
    wasted DOUBLE PRECISION NOT NULL,
    cpu_known DOUBLE PRECISION NOT NULL,
    cpu_used DOUBLE PRECISION NOT NULL,
    mem_known DOUBLE PRECISION NOT NULL,
    mem_used DOUBLE PRECISION NOT NULL,
    gpu_known DOUBLE PRECISION NOT NULL,
    gpu_used DOUBLE PRECISION NOT NULL,
    waits DOUBLE PRECISION NOT NULL,
    waited DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (span, owner, day, cluster)
) WITHOUT ROWID;

-- The same for each day and partition, and for all owners together.
CREATE TABLE partition_usage (
    day BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    queue TEXT NOT NULL,
    jobs DOUBLE PRECISION NOT NULL,
    failures DOUBLE PRECISION NOT NULL,
    jobs_with_waste DOUBLE PRECISION NOT NULL,
    cores DOUBLE PRECISION NOT NULL,
    gpus DOUBLE PRECISION NOT NULL,
    wasted DOUBLE PRECISION NOT NULL,
    cpu_known DOUBLE PRECISION NOT NULL,
    cpu_used DOUBLE PRECISION NOT NULL,
    mem_known DOUBLE PRECISION NOT NULL,
    mem_used DOUBLE PRECISION NOT NULL,
    gpu_known DOUBLE PRECISION NOT NULL,
    gpu_used DOUBLE PRECISION NOT NULL,
    waits DOUBLE PRECISION NOT NULL,
    waited DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, cluster, queue)
) WITHOUT ROWID;

-- Runs that are gone but still count in `usage`, by their key's time and a hash of its rest.
CREATE TABLE expired (
    key_second BIGINT NOT NULL,
    job BIGINT NOT NULL,
    PRIMARY KEY (key_second, job)
) WITHOUT ROWID;

CREATE TABLE scripts (
    digest BLOB PRIMARY KEY,
    packed BLOB NOT NULL
);

CREATE TABLE submissions (
    cluster TEXT NOT NULL,
    -- For an array, its parent's.
    job_id TEXT NOT NULL,
    user_name TEXT NOT NULL,
    submit BIGINT NOT NULL,
    script BLOB NOT NULL,
    PRIMARY KEY (cluster, job_id, user_name, submit)
) WITHOUT ROWID;
CREATE INDEX submissions_by_time ON submissions (submit);
CREATE INDEX submissions_by_script ON submissions (script);
