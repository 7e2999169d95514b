-- +goose Up
-- Device ids and keys are percent-encoded, since a text column refuses some bytes.

-- Each device's last write that had an idempotency key.
CREATE TABLE dmi_writes (
    device     TEXT PRIMARY KEY,
    write_key  TEXT NOT NULL,
    -- The process that began it, and when, in Unix milliseconds.
    writer     TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    -- A plugin.outcome as JSON. NULL until the write has ended.
    outcome    BYTEA
);

-- What NCMP has asked for. Each id is a DeviceWatch's Key.
CREATE TABLE dmi_watches (
    id     TEXT PRIMARY KEY,
    device TEXT NOT NULL,
    -- A plugin.Watch as JSON.
    watch  BYTEA NOT NULL
);
CREATE INDEX dmi_watches_device ON dmi_watches (device);

-- The private properties, as JSON, of each device that has a watch.
CREATE TABLE dmi_watched_devices (
    device     TEXT PRIMARY KEY,
    properties BYTEA NOT NULL
);
