-- +goose Up
-- A device has a row only once it has been written to or given a behaviour.
CREATE TABLE stub_devices (
    id        TEXT PRIMARY KEY,
    running   BYTEA,
    behaviour BYTEA,
    -- The idempotency key of the last write that had one.
    write_key TEXT NOT NULL DEFAULT ''
);
