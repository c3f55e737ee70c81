-- Who may use the server. Tokens and codes are stored only as digests; times are milliseconds.
CREATE TABLE devices (
  id TEXT PRIMARY KEY,
  token_digest TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  -- `browser` (let in by `open` or `serve`), `paired` or `agent`.
  kind TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  last_seen_at INTEGER,
  revoked_at INTEGER
) STRICT;

CREATE TABLE invitations (
  code_digest TEXT PRIMARY KEY,
  -- What the device that redeems it becomes.
  kind TEXT NOT NULL,
  name TEXT,
  expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE push_subscriptions (
  device_id TEXT PRIMARY KEY REFERENCES devices (id),
  endpoint TEXT NOT NULL UNIQUE,
  p256dh TEXT NOT NULL,
  auth TEXT NOT NULL
) STRICT;

CREATE TABLE push_key (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  secret BLOB NOT NULL
) STRICT;

-- Pending questions that people have been told of, so that a restart repeats nothing.
CREATE TABLE announcements (
  question_id TEXT PRIMARY KEY,
  project_id TEXT NOT NULL
) STRICT;
CREATE INDEX announcements_by_project ON announcements (project_id);
