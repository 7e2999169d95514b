-- +goose Up
-- What NCMP has asked the stub to watch. Each id is a digest of its row's unit.
CREATE TABLE stub_watches (
    id     TEXT PRIMARY KEY,
    device TEXT NOT NULL,
    -- A watch.Watch as JSON.
    watch  BYTEA NOT NULL
);
CREATE INDEX stub_watches_device ON stub_watches (device);
