-- The tables of package previews. Times are Unix milliseconds.

-- +goose Up
CREATE TABLE previews (
    -- A version 7 UUID, so ids are in order of submission.
    id           TEXT PRIMARY KEY,
    namespace    TEXT NOT NULL,
    -- The client that started it, or '' without authentication.
    owner        TEXT NOT NULL,
    program      TEXT NOT NULL,
    state        TEXT NOT NULL,
    failure      TEXT NOT NULL,
    submitted_at BIGINT NOT NULL,
    -- While RUNNING, when its replica counts as dead unless it has moved this on.
    ended_at     BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL,
    bytes        BIGINT NOT NULL
);
CREATE INDEX previews_by_namespace ON previews (namespace, id);

-- JSON: 'request', 'report' (a trace without records), and 'logger/<stage>'.
CREATE TABLE preview_parts (
    preview_id TEXT NOT NULL,
    name       TEXT NOT NULL,
    body       BYTEA NOT NULL,
    PRIMARY KEY (preview_id, name)
);
