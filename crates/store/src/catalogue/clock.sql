-- At most one row: the time as the site last knew it.
CREATE TABLE clock (
    shown INTEGER NOT NULL,
    believed INTEGER NOT NULL,
    doubted_s INTEGER NOT NULL
);
