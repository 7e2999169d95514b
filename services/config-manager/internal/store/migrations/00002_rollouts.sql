-- +goose Up
CREATE TABLE config_rollouts (
    id          TEXT PRIMARY KEY,
    owner       TEXT NOT NULL,
    state       TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    updated_at  BIGINT NOT NULL,
    -- A rollout.Rollout, as JSON.
    rollout     BYTEA NOT NULL,
    -- A rollout.Spec, as JSON, and a digest of the request that it came in.
    spec        BYTEA NOT NULL,
    fingerprint TEXT NOT NULL
);
CREATE INDEX config_rollouts_state ON config_rollouts (state, updated_at);
CREATE INDEX config_rollouts_created ON config_rollouts (created_at, id);

CREATE TABLE config_rollout_devices (
    rollout_id TEXT NOT NULL,
    position   INTEGER NOT NULL,
    handle_id  TEXT NOT NULL,
    -- RESTCONF paths, with a space between them.
    claims     TEXT NOT NULL,
    wave       INTEGER NOT NULL,
    state      TEXT NOT NULL,
    touched    BOOLEAN NOT NULL,
    -- The rest of a rollout.Device, as JSON.
    device     BYTEA NOT NULL,
    PRIMARY KEY (rollout_id, position)
);
CREATE INDEX config_rollout_devices_next ON config_rollout_devices (rollout_id, state, wave, position);
