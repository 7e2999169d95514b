-- +goose Up
-- The one handle that the request names, or '' if it names several, or was recorded without this column.
ALTER TABLE requests ADD COLUMN handle_id TEXT NOT NULL DEFAULT '';
CREATE INDEX requests_of_handle ON requests (handle_id, accepted_at, id);

-- The time of a request's message, which a wrong clock can put after its end. Its key is kept from the later of the two.
ALTER TABLE requests ADD COLUMN sent_at BIGINT NOT NULL DEFAULT 0;

-- When its client deleted it. One that only read is then hidden, and stays for its key.
ALTER TABLE requests ADD COLUMN deleted_at BIGINT;
ALTER TABLE requests ADD COLUMN hidden BOOLEAN NOT NULL DEFAULT FALSE;
-- Its results no longer count as stored, and their rows have yet to go.
ALTER TABLE requests ADD COLUMN discarding BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX requests_discarding ON requests (deleted_at) WHERE discarding;

-- Until a request finishes, result_bytes includes its Request.HandleBytes.
CREATE INDEX requests_storing ON requests (owner, result_bytes) WHERE result_bytes > 0;

-- An ncmp.v1.RequestStatus with only what never changes, so that a list need not read the plans.
ALTER TABLE request_plans ADD COLUMN summary BYTEA;

-- The handles of a request with Request.SharedHandles, as pieces of an ncmp.v1.ChunkInput. Deleted when it finishes.
CREATE TABLE request_handles (
    request_id TEXT NOT NULL,
    piece      INTEGER NOT NULL,
    handles    BYTEA NOT NULL,
    PRIMARY KEY (request_id, piece)
);
