-- `seq` is the value of the counter at a row's last change that a viewer should see.
-- `realm` is the agent token through which a row came, and empty for this machine.
CREATE TABLE meta (migrations INTEGER NOT NULL, seq INTEGER NOT NULL);
INSERT INTO meta VALUES (0, 0);

CREATE TABLE machines (id TEXT PRIMARY KEY, hostname TEXT NOT NULL, display_name TEXT);

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    display_name TEXT,
    description TEXT,
    icon_id TEXT,
    root TEXT,
    seq INTEGER NOT NULL
);

CREATE TABLE sessions (
    n INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    realm TEXT NOT NULL,
    harness TEXT NOT NULL,
    owner_id TEXT NOT NULL,
    machine_id TEXT NOT NULL,
    project_id TEXT NOT NULL,
    worktree TEXT NOT NULL,
    feature TEXT NOT NULL,
    branch TEXT,
    title TEXT,
    state TEXT NOT NULL,
    has_ended INTEGER NOT NULL,
    -- When it last reported its end, by its own clock.
    left_at INTEGER,
    last_seen_at INTEGER NOT NULL,
    -- As viewers were last told, or 'hidden'.
    presence TEXT NOT NULL,
    seq INTEGER NOT NULL
);
CREATE INDEX sessions_by_owner ON sessions (owner_id);
CREATE INDEX sessions_by_seq ON sessions (seq);
CREATE INDEX sessions_by_presence ON sessions (presence, last_seen_at);

-- `body` is the whole question as JSON. The columns before it repeat what queries need.
CREATE TABLE questions (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    creator_session TEXT NOT NULL,
    request_id TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    machine_id TEXT NOT NULL,
    project_id TEXT NOT NULL,
    worktree TEXT NOT NULL,
    feature TEXT NOT NULL,
    task_id TEXT,
    expires_at INTEGER,
    realm TEXT NOT NULL,
    session_id TEXT NOT NULL,
    parent_id TEXT,
    status TEXT NOT NULL,
    resolved_seq INTEGER,
    -- Resolved by someone else, and the owner has not been told.
    is_news INTEGER NOT NULL DEFAULT 0,
    first_read TEXT,
    seq INTEGER NOT NULL,
    summary TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (creator_session, request_id)
);
CREATE INDEX questions_by_session ON questions (session_id, status);
CREATE INDEX questions_by_status ON questions (status);
CREATE INDEX questions_by_seq ON questions (seq);
CREATE INDEX questions_by_task ON questions (project_id, task_id) WHERE task_id IS NOT NULL;
CREATE INDEX questions_by_parent ON questions (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX questions_resolved ON questions (resolved_seq) WHERE resolved_seq IS NOT NULL;
CREATE INDEX questions_expiring ON questions (expires_at) WHERE status = 'pending' AND expires_at IS NOT NULL;

CREATE TABLE history (n INTEGER PRIMARY KEY, question_id TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX history_by_question ON history (question_id);
CREATE TRIGGER history_is_immutable BEFORE UPDATE ON history
BEGIN SELECT RAISE(ABORT, 'history is immutable'); END;

-- An image is staged until something refers to it.
CREATE TABLE images (id TEXT PRIMARY KEY, staged_at INTEGER, body TEXT NOT NULL);
CREATE INDEX images_staged ON images (staged_at) WHERE staged_at IS NOT NULL;

-- Replies to remote calls, for when a call comes twice.
CREATE TABLE receipts (id TEXT PRIMARY KEY, at INTEGER NOT NULL, reply TEXT NOT NULL);
CREATE INDEX receipts_by_age ON receipts (at);

CREATE TABLE settings (name TEXT PRIMARY KEY, body TEXT NOT NULL);
