-- The runs whose series are, or were, to be fetched from Prometheus.
CREATE TABLE fetches (
    run BIGINT PRIMARY KEY,
    -- It had ended long before it was entered here, so others go first.
    is_history INTEGER NOT NULL,
    -- NULL once there is nothing more to fetch.
    due BIGINT,
    tried BIGINT,
    has_series INTEGER NOT NULL,
    problem TEXT
);
CREATE INDEX fetches_by_due ON fetches (is_history, due) WHERE due IS NOT NULL;
