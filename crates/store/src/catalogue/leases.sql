-- Which of the servers that share the catalogue does what only one may do.
CREATE TABLE leases (
    duty TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    expires BIGINT NOT NULL
) WITHOUT ROWID;
