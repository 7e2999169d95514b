-- Times are Unix milliseconds.

-- +goose Up
CREATE TABLE requests (
    id          TEXT PRIMARY KEY,
    accepted_at BIGINT NOT NULL,
    open_chunks INTEGER NOT NULL,
    finished_at BIGINT
);
CREATE INDEX requests_finished ON requests (finished_at) WHERE finished_at IS NOT NULL;

-- A request.Request as JSON. It is large and fixed, so it is kept apart from what changes.
CREATE TABLE request_plans (
    request_id TEXT PRIMARY KEY,
    plan       BYTEA NOT NULL
);

CREATE TABLE chunks (
    id         TEXT PRIMARY KEY,
    request_id TEXT NOT NULL,
    number     INTEGER NOT NULL,
    plugin     TEXT NOT NULL,
    size       INTEGER NOT NULL,
    state      TEXT NOT NULL,
    -- The chunk's place in its plugin's line. Only a request's next chunk has one.
    turn       BIGINT,
    -- When the state runs out; see the package comment.
    due_at     BIGINT,
    -- The replica that is calling the plugin.
    owner      TEXT,
    -- The code that NCMP gives to the targets that are still open.
    verdict    TEXT NOT NULL DEFAULT '',
    unanswered INTEGER NOT NULL,
    -- request.Outcomes; NULL until the first result.
    outcomes   BYTEA
);
CREATE INDEX chunks_request ON chunks (request_id);
CREATE INDEX chunks_line ON chunks (plugin, turn) WHERE turn IS NOT NULL;
CREATE INDEX chunks_due ON chunks (state, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX chunks_in_flight ON chunks (plugin) WHERE state = 'calling' OR state = 'awaiting';

-- What a plugin must be told, private properties included. Deleted once the chunk is answered.
CREATE TABLE chunk_inputs (
    chunk_id TEXT PRIMARY KEY,
    input    BYTEA NOT NULL
);

-- Per partition of the result topic: all that was published before marked_at is settled.
CREATE TABLE result_marks (
    topic_partition INTEGER PRIMARY KEY,
    marked_at       BIGINT NOT NULL
);
