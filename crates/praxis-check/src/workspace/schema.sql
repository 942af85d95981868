-- Each content once, whichever files and projects have it.
CREATE TABLE contents (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;

-- JSON that belongs to a baseline, an agent's task or a project. A row whose name starts with
-- `tree:` is a snapshot, and keeps its contents alive.
CREATE TABLE documents (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    expires INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (owner, name)
) STRICT;

PRAGMA user_version = 1;
