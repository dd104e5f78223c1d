-- A platform's runs up to `placed_runs` are where the aliases with the digest `placed_under` put them.
ALTER TABLE platforms ADD COLUMN placed_runs BIGINT NOT NULL DEFAULT 0;
ALTER TABLE platforms ADD COLUMN placed_under TEXT NOT NULL DEFAULT '';

-- What a run was like before aliases or a pool of hosts moved it. `digest` is the run's.
CREATE TABLE run_origins (
    digest TEXT PRIMARY KEY,
    aliases TEXT NOT NULL,
    -- For a run of a throw-away host: the id of its platform without a machine, and the host's name.
    pool TEXT,
    host TEXT,
    body BYTEA NOT NULL,
    CHECK ((pool IS NULL) = (host IS NULL))
);
CREATE INDEX run_origins_by_pool ON run_origins (pool);

-- Runs whose measurement is in `runs` under another name, kept in case the aliases change.
CREATE TABLE duplicate_runs (
    digest TEXT PRIMARY KEY,
    aliases TEXT NOT NULL,
    body BYTEA NOT NULL
);

-- Where runs went after detection had seen them, so that incidents can follow.
CREATE TABLE run_moves (
    number BIGINT PRIMARY KEY,
    body BYTEA NOT NULL
);

-- Schema 1 holds no host name that looked generated. Reading the sources again brings those back.
DELETE FROM records WHERE kind IN ('source', 'source-file') AND EXISTS (
    SELECT 1 FROM platforms JOIN runs ON runs.platform = platforms.id
    WHERE platforms.facts LIKE '%"machine":null%'
    AND (runs.facts LIKE '%"harness":"pytest-benchmark"%' OR runs.facts LIKE '%"harness":"google-benchmark"%')
);

-- The runs that are in no series. A tick works this out from the journal.
CREATE TABLE excluded_runs (
    digest TEXT PRIMARY KEY,
    reason TEXT NOT NULL CHECK (reason IN ('discarded', 'replaced', 'dropped'))
);

-- The file in which a run was last found, with the platform that it had there: see `SourceFile`.
CREATE TABLE run_files (
    digest TEXT PRIMARY KEY,
    file TEXT NOT NULL,
    platform TEXT NOT NULL,
    commit_hash TEXT COLLATE "C" NOT NULL,
    read_at BIGINT NOT NULL,
    is_first_hand BIGINT NOT NULL CHECK (is_first_hand IN (0, 1))
);
CREATE INDEX run_files_by_commit ON run_files (file, commit_hash, platform);
CREATE INDEX run_files_by_age ON run_files (read_at);
