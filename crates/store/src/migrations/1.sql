CREATE TABLE platforms (
    id TEXT PRIMARY KEY,
    facts TEXT NOT NULL,
    -- How many runs it has, which is also the number of the last one stored.
    runs BIGINT NOT NULL,
    series BYTEA NOT NULL
);

-- The one place that says in which order commits stand. Times are microseconds.
CREATE TABLE commits (
    hash TEXT COLLATE "C" PRIMARY KEY,
    time BIGINT NOT NULL,
    position BIGINT NOT NULL,
    -- The rest is what `position` follows from: see `Standing`.
    branch TEXT NOT NULL,
    measured BIGINT,
    landed BIGINT,
    stage BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX commits_in_order ON commits (position, hash);
CREATE INDEX commits_by_stage ON commits (stage);

-- Where commits stood before they moved, so that detection can go back there.
CREATE TABLE commit_moves (
    number BIGINT NOT NULL,
    hash TEXT COLLATE "C" NOT NULL,
    was BIGINT NOT NULL
);
CREATE INDEX commit_moves_in_order ON commit_moves (number);

-- One row a run: the values of all its series are packed into one column.
CREATE TABLE runs (
    platform TEXT NOT NULL,
    number BIGINT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    commit_hash TEXT COLLATE "C" NOT NULL,
    facts TEXT NOT NULL,
    packed BYTEA NOT NULL,
    PRIMARY KEY (platform, number)
);
CREATE INDEX runs_by_commit ON runs (platform, commit_hash, number);
-- Measured values do not compress, so PostgreSQL need not try.
ALTER TABLE runs ALTER COLUMN packed SET STORAGE EXTERNAL;

-- A run's samples, links or disassembly, which detection never reads. `time` is its commit's.
CREATE TABLE run_details (
    platform TEXT NOT NULL,
    number BIGINT NOT NULL,
    part TEXT NOT NULL,
    time BIGINT NOT NULL,
    body BYTEA NOT NULL,
    PRIMARY KEY (platform, number, part)
);
CREATE INDEX run_details_by_age ON run_details (part, time);
ALTER TABLE run_details ALTER COLUMN body SET STORAGE EXTERNAL;

-- Webhooks of the last few days. `received` is in seconds.
CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    event TEXT NOT NULL,
    received BIGINT NOT NULL
);
CREATE INDEX deliveries_by_age ON deliveries (received);

-- All that the bot has decided or must remember, as JSON.
CREATE TABLE records (
    kind TEXT NOT NULL,
    key TEXT COLLATE "C" NOT NULL,
    rank BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (kind, key)
);
CREATE INDEX records_by_rank ON records (kind, rank);
