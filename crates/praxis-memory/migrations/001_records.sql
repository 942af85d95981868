-- Times are microseconds since the Unix epoch. A project is named by its root folder.

CREATE TABLE records (
    -- Never reused, so that an index can name a record by it.
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL,
    kind TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'unverified',
    reason TEXT,
    evidence TEXT,
    -- A hash of all that makes two writes the same memory.
    identity BLOB NOT NULL,
    category TEXT,
    thread TEXT,
    confidence REAL,
    repeats INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    updated_at INTEGER,
    archived_at INTEGER,
    merged_into INTEGER REFERENCES records (seq) ON DELETE CASCADE,
    fact TEXT,
    -- A hash of a fact's project, subject and relation: facts that share it supersede each other.
    topic BLOB,
    superseded_at INTEGER,
    citations TEXT NOT NULL,
    metadata TEXT NOT NULL,
    content TEXT NOT NULL,
    detail TEXT NOT NULL,
    keys TEXT NOT NULL
);
CREATE INDEX records_by_identity ON records (identity);
CREATE INDEX records_by_project ON records (project, kind);
CREATE INDEX records_by_thread ON records (thread, project) WHERE thread IS NOT NULL;
CREATE INDEX records_by_topic ON records (topic) WHERE topic IS NOT NULL;
CREATE INDEX records_by_survivor ON records (merged_into) WHERE merged_into IS NOT NULL;

CREATE TABLE lookup_keys (
    seq INTEGER NOT NULL REFERENCES records (seq) ON DELETE CASCADE,
    key TEXT NOT NULL,
    PRIMARY KEY (seq, key)
) WITHOUT ROWID;
CREATE INDEX lookup_keys_by_key ON lookup_keys (key);

CREATE TABLE history (
    seq INTEGER NOT NULL REFERENCES records (seq) ON DELETE CASCADE,
    version TEXT NOT NULL
);
CREATE INDEX history_by_record ON history (seq);

CREATE TABLE usage (
    seq INTEGER PRIMARY KEY REFERENCES records (seq) ON DELETE CASCADE,
    recalls INTEGER NOT NULL,
    recalled_at INTEGER NOT NULL
);

-- Projects that neither give memories to others nor take from them.
CREATE TABLE private_projects (project TEXT PRIMARY KEY) WITHOUT ROWID;

-- A space names the model that made a vector. Vectors are compared within one space only.
CREATE TABLE spaces (
    space TEXT PRIMARY KEY,
    dimensions INTEGER,
    -- The cosine that the model gives to unrelated texts.
    baseline REAL
) WITHOUT ROWID;
CREATE TABLE vectors (
    seq INTEGER NOT NULL REFERENCES records (seq) ON DELETE CASCADE,
    space TEXT NOT NULL,
    passages BLOB NOT NULL,
    UNIQUE (seq, space)
);

CREATE TABLE contexts (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT,
    category TEXT,
    created_at INTEGER NOT NULL,
    UNIQUE (project, name)
);
CREATE TABLE context_members (
    context TEXT NOT NULL REFERENCES contexts (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL REFERENCES records (seq) ON DELETE CASCADE,
    PRIMARY KEY (context, seq)
) WITHOUT ROWID;
CREATE INDEX context_members_by_record ON context_members (seq);

CREATE TABLE snapshots (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    name TEXT,
    description TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);
CREATE TABLE snapshot_copies (
    snapshot TEXT NOT NULL REFERENCES snapshots (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL REFERENCES records (seq) ON DELETE CASCADE,
    tokens INTEGER NOT NULL,
    copy TEXT NOT NULL
);
CREATE INDEX snapshot_copies_by_snapshot ON snapshot_copies (snapshot);
CREATE INDEX snapshot_copies_by_record ON snapshot_copies (seq);

-- The log that indexes follow. An index remembers a revision with its random stamp, so it notices a
-- database that was replaced or restored from a backup.
CREATE TABLE changes (
    revision INTEGER PRIMARY KEY,
    seq INTEGER NOT NULL,
    stamp INTEGER NOT NULL DEFAULT (random())
);
-- An index block covers 2^14 consecutive records.
CREATE INDEX changes_by_block ON changes (seq >> 14);

CREATE TRIGGER record_added AFTER INSERT ON records
BEGIN INSERT INTO changes (seq) VALUES (new.seq); END;
CREATE TRIGGER record_changed
AFTER UPDATE OF identity, status, confidence, archived_at, superseded_at ON records
BEGIN INSERT INTO changes (seq) VALUES (new.seq); END;
CREATE TRIGGER record_deleted AFTER DELETE ON records
BEGIN INSERT INTO changes (seq) VALUES (old.seq); END;
CREATE TRIGGER vector_added AFTER INSERT ON vectors
BEGIN INSERT INTO changes (seq) VALUES (new.seq); END;
CREATE TRIGGER vector_deleted AFTER DELETE ON vectors
BEGIN INSERT INTO changes (seq) VALUES (old.seq); END;
