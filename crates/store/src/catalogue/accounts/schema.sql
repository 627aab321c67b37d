-- `projects` is a JSON array. `digest` is the SHA-256 of a secret.

CREATE TABLE accounts (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    projects TEXT NOT NULL,
    created BIGINT NOT NULL,
    -- Who checks the password: `local`, `ldap` or `oidc`.
    source TEXT NOT NULL,
    -- A local account's, in the PHC string format.
    password TEXT,
    -- The provider's own, lasting name for the person.
    subject TEXT UNIQUE,
    -- What the person's groups give, beside `role`.
    group_role TEXT NOT NULL DEFAULT 'user',
    -- When the source last vouched for the person. NULL once it has stopped.
    confirmed BIGINT,
    is_disabled INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE sessions (
    digest BLOB PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    projects TEXT NOT NULL,
    expires BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE login_links (
    digest BLOB PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    projects TEXT NOT NULL,
    expires BIGINT NOT NULL,
    is_reusable INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE tokens (
    -- Never given twice, so that revoking by number cannot hit a later token.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    projects TEXT NOT NULL,
    host TEXT,
    label TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT
);

CREATE TABLE preferences (
    name TEXT NOT NULL,
    subject TEXT NOT NULL,
    choice TEXT NOT NULL,
    PRIMARY KEY (name, subject)
) WITHOUT ROWID;

CREATE TABLE addresses (
    name TEXT PRIMARY KEY,
    address TEXT NOT NULL
) WITHOUT ROWID;

-- `source` is `config`, `ldap`, `oidc`, or `cluster ` and a cluster's name.
CREATE TABLE members (
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    project TEXT NOT NULL,
    is_lead INTEGER NOT NULL,
    PRIMARY KEY (name, source, project)
) WITHOUT ROWID;

CREATE INDEX members_by_project ON members (project);

-- Who may submit jobs: only those in `roster_names` or, where it is open, all but them.
CREATE TABLE rosters (
    cluster TEXT PRIMARY KEY,
    is_open INTEGER NOT NULL,
    heard BIGINT NOT NULL
) WITHOUT ROWID;

CREATE TABLE roster_names (
    cluster TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (cluster, name)
) WITHOUT ROWID;

-- Has one row at most.
CREATE TABLE site_notice (
    words TEXT NOT NULL,
    is_warning INTEGER NOT NULL,
    expires BIGINT
);
