-- The sums of the runs' bills. A day is written 20260301, in the site's time zone; an unknown one
-- is 0, and an unknown partition ''. Amounts are whole 3,600,000ths of an hour, a service unit or a
-- kWh, and each is followed by the number of lines that know it.
CREATE TABLE ledger (
    owner BIGINT NOT NULL,
    day BIGINT NOT NULL,
    cluster TEXT NOT NULL,
    queue TEXT NOT NULL,
    node_class TEXT NOT NULL,
    is_buy_in INTEGER NOT NULL,
    lines DOUBLE PRECISION NOT NULL,
    began DOUBLE PRECISION NOT NULL,
    carried_over DOUBLE PRECISION NOT NULL,
    undercharged_began DOUBLE PRECISION NOT NULL,
    undercharged_carried_over DOUBLE PRECISION NOT NULL,
    cores DOUBLE PRECISION NOT NULL,
    with_cores DOUBLE PRECISION NOT NULL,
    gpus DOUBLE PRECISION NOT NULL,
    with_gpus DOUBLE PRECISION NOT NULL,
    units DOUBLE PRECISION NOT NULL,
    with_units DOUBLE PRECISION NOT NULL,
    wasted DOUBLE PRECISION NOT NULL,
    with_wasted DOUBLE PRECISION NOT NULL,
    measured DOUBLE PRECISION NOT NULL,
    with_measured DOUBLE PRECISION NOT NULL,
    estimated DOUBLE PRECISION NOT NULL,
    with_estimated DOUBLE PRECISION NOT NULL,
    unmetered DOUBLE PRECISION NOT NULL,
    with_unmetered DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (owner, day, cluster, queue, node_class, is_buy_in)
) WITHOUT ROWID;
CREATE INDEX ledger_by_day ON ledger (day);

-- What each run has added to `ledger`, and at which rates, as JSON.
CREATE TABLE bills (
    id INTEGER PRIMARY KEY,
    bill TEXT NOT NULL
);

CREATE TABLE grants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    service_units DOUBLE PRECISION NOT NULL,
    first_day BIGINT NOT NULL,
    last_day BIGINT NOT NULL,
    cluster TEXT,
    covers TEXT NOT NULL,
    note TEXT
);
