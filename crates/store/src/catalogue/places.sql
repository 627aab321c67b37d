-- The parts of the store that are on an engine. A place names no host, since hosts get replaced.
CREATE TABLE places (
    part TEXT PRIMARY KEY,
    place TEXT NOT NULL
) WITHOUT ROWID;
