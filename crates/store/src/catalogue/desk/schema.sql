-- Each message, once for each way that it goes. Times are milliseconds.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    -- Names the message, on every channel and in every attempt.
    letter TEXT NOT NULL,
    channel TEXT NOT NULL,
    user_name TEXT NOT NULL,
    kind TEXT NOT NULL,
    -- The member of staff who sent it by hand.
    author TEXT,
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    created BIGINT NOT NULL,
    state TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    next_try BIGINT NOT NULL,
    -- Until then no other sender takes it.
    held_until BIGINT NOT NULL,
    address TEXT,
    finished BIGINT,
    problem TEXT
);
CREATE UNIQUE INDEX outbox_by_letter ON outbox (letter, channel);
CREATE INDEX outbox_by_state ON outbox (state, channel, next_try);
CREATE INDEX outbox_by_user ON outbox (user_name, created);

-- What has been dealt with, and so never is again. Run 0 stands for what concerns no run.
CREATE TABLE told (
    run BIGINT NOT NULL,
    topic TEXT NOT NULL,
    job_key TEXT,
    letter TEXT,
    at BIGINT NOT NULL,
    PRIMARY KEY (run, topic)
) WITHOUT ROWID;
CREATE INDEX told_by_letter ON told (letter);
