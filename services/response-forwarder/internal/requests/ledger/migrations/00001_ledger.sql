-- Times are Unix milliseconds.

-- +goose Up
CREATE TABLE requests (
    id              TEXT PRIMARY KEY,
    -- The authenticated client, if there was one.
    owner           TEXT NOT NULL DEFAULT '',
    topic           TEXT NOT NULL,
    correlation_id  TEXT NOT NULL,
    keep            BOOLEAN NOT NULL,
    completion      BOOLEAN NOT NULL,
    idempotency_key TEXT,
    fingerprint     TEXT,
    accepted_at     BIGINT NOT NULL,
    deadline        BIGINT NOT NULL,
    open_chunks     INTEGER NOT NULL,
    -- request.Tally.
    total           INTEGER NOT NULL,
    succeeded       INTEGER NOT NULL DEFAULT 0,
    failed          INTEGER NOT NULL DEFAULT 0,
    cancelled       INTEGER NOT NULL DEFAULT 0,
    unknown         INTEGER NOT NULL DEFAULT 0,
    undeliverable   INTEGER NOT NULL DEFAULT 0,
    -- With maxFailures: how many more may fail, and how many more writes may be sent before one succeeds.
    failures_left   INTEGER,
    write_credit    INTEGER,
    largest_body    INTEGER NOT NULL,
    body_bytes      BIGINT NOT NULL,
    result_bytes    BIGINT NOT NULL DEFAULT 0,
    -- When what is unsent must be ended: the deadline of a request with writes, or 0 once it is cancelled.
    close_at        BIGINT,
    cancelled_at    BIGINT,
    cancelled_by    TEXT NOT NULL DEFAULT '',
    finished_at     BIGINT,
    -- When the completion event is to be sent, or sent again.
    announce_at     BIGINT
);
CREATE INDEX requests_accepted ON requests (accepted_at, id);
CREATE INDEX requests_owned ON requests (owner, accepted_at, id) WHERE owner <> '';
CREATE INDEX requests_running ON requests (accepted_at, id) WHERE finished_at IS NULL;
CREATE INDEX requests_cancelled ON requests (accepted_at, id) WHERE cancelled_at IS NOT NULL;
CREATE INDEX requests_correlated ON requests (correlation_id) WHERE correlation_id <> '';
CREATE UNIQUE INDEX requests_keyed ON requests (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX requests_closing ON requests (close_at) WHERE close_at IS NOT NULL;
CREATE INDEX requests_announcing ON requests (announce_at) WHERE announce_at IS NOT NULL;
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
    -- The plugin could not publish a result, so the open targets are fetched by plain calls.
    refetch    BOOLEAN NOT NULL DEFAULT FALSE,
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

-- A row per write, until its result is settled. Its outcome is in its chunk, like a read's.
CREATE TABLE writes (
    id         TEXT PRIMARY KEY,
    -- The order of acceptance.
    seq        BIGINT NOT NULL,
    request_id TEXT NOT NULL,
    position   INTEGER NOT NULL,
    handle_id  TEXT NOT NULL,
    plugin     TEXT NOT NULL,
    -- A dmi.v1.Handle, private properties included, until the write ends.
    input      BYTEA,
    state      TEXT NOT NULL,
    -- Names the one claim that may call the plugin.
    claim      TEXT,
    due_at     BIGINT,
    code       TEXT,
    -- A request.Result as JSON, where the code does not say it all.
    result     BYTEA
);
-- No query implies the condition of an index that is not meant for it: the planner could take
-- that index for empty, and read all of it.
CREATE INDEX writes_behind ON writes (handle_id, seq) WHERE state = 'behind';
CREATE INDEX writes_heads ON writes (handle_id) WHERE code IS NULL AND state <> 'behind';
CREATE INDEX writes_line ON writes (plugin, request_id, seq) WHERE state = 'ready';
CREATE INDEX writes_unsent ON writes (request_id) WHERE claim IS NULL AND due_at IS NULL;
CREATE INDEX writes_claimed ON writes (claim) WHERE claim IS NOT NULL;
CREATE INDEX writes_due ON writes (state, due_at, seq) WHERE due_at IS NOT NULL;

-- Deleted when the request finishes.
CREATE TABLE write_bodies (
    request_id TEXT NOT NULL,
    operation  INTEGER NOT NULL,
    body       BYTEA NOT NULL,
    PRIMARY KEY (request_id, operation)
);

-- One result, shared by some targets. Each mention of a target has a number, from 1 within the request.
CREATE TABLE kept_results (
    request_id  TEXT NOT NULL,
    last_number INTEGER NOT NULL,
    -- The targets' positions, as a JSON array.
    positions   BYTEA NOT NULL,
    code        TEXT NOT NULL,
    message     BYTEA NOT NULL,
    size        INTEGER NOT NULL,
    result      BYTEA,
    PRIMARY KEY (request_id, last_number)
);

CREATE TABLE large_results (
    request_id   TEXT NOT NULL,
    sha256       TEXT NOT NULL,
    size         BIGINT NOT NULL,
    content_type BYTEA NOT NULL,
    PRIMARY KEY (request_id, sha256)
);

CREATE TABLE large_result_pieces (
    request_id TEXT NOT NULL,
    sha256     TEXT NOT NULL,
    first_byte BIGINT NOT NULL,
    data       BYTEA NOT NULL,
    PRIMARY KEY (request_id, sha256, first_byte)
);

CREATE TABLE ledger_counters (
    name  TEXT PRIMARY KEY,
    value BIGINT NOT NULL
);
INSERT INTO ledger_counters (name, value) VALUES ('writes', 0), ('stored bytes', 0);
