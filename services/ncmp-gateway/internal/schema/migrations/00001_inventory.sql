-- Times are Unix milliseconds. Text that is unset is ''.

-- +goose Up
-- One row. Each change takes the next version, so a replica can ask for all that it has not seen.
CREATE TABLE inventory_head (
    version      BIGINT NOT NULL,
    last_serial  BIGINT NOT NULL,
    last_parcel  BIGINT NOT NULL,
    -- The versions of the latest removal, and of the latest that has left handle_removals.
    last_removal BIGINT NOT NULL,
    forgotten    BIGINT NOT NULL
);
INSERT INTO inventory_head VALUES (1, 0, 0, 0, 0);

CREATE TABLE handles (
    version               BIGINT NOT NULL,
    serial_number         BIGINT NOT NULL,
    id                    TEXT PRIMARY KEY,
    alternate_id          TEXT NOT NULL,
    module_set_tag        TEXT NOT NULL,
    data_producer         TEXT NOT NULL,
    trust_level           TEXT NOT NULL,
    plugin                TEXT NOT NULL,
    data_plugin           TEXT NOT NULL,
    model_plugin          TEXT NOT NULL,
    datajobs_read_plugin  TEXT NOT NULL,
    datajobs_write_plugin TEXT NOT NULL,
    -- Compact JSON objects of strings, sorted by name.
    public_properties     TEXT NOT NULL,
    private_properties    TEXT NOT NULL,
    state                 TEXT NOT NULL,
    state_changed_at      BIGINT NOT NULL,
    lock_reason           TEXT NOT NULL,
    lock_details          TEXT NOT NULL,
    data_sync             BOOLEAN NOT NULL,
    module_set            TEXT NOT NULL,
    -- module_set_tag, or during an upgrade the tag to come.
    wanted_tag            TEXT NOT NULL,
    -- The job that the handle waits for.
    sync_job              TEXT NOT NULL
);
CREATE UNIQUE INDEX handles_alternate_id ON handles (alternate_id) WHERE alternate_id <> '';
CREATE INDEX handles_version ON handles (version);

CREATE TABLE handle_removals (
    version    BIGINT PRIMARY KEY,
    removed_at BIGINT NOT NULL,
    -- A JSON list of serial numbers.
    serials    TEXT NOT NULL
);
CREATE INDEX handle_removals_age ON handle_removals (removed_at);

-- The plugins that failed their last health poll.
CREATE TABLE plugins_down (
    url TEXT PRIMARY KEY
);

-- One job asks one plugin for the modules of a tag, or of a handle that has none.
CREATE TABLE sync_jobs (
    id          TEXT PRIMARY KEY,
    plugin      TEXT NOT NULL,
    tag         TEXT NOT NULL,
    refresh     BOOLEAN NOT NULL,
    -- The next attempt, or while one is under way, the end of its lease.
    due_at      BIGINT NOT NULL,
    lease       TEXT NOT NULL DEFAULT '',
    attempts    INTEGER NOT NULL DEFAULT 0,
    last_handle TEXT NOT NULL DEFAULT ''
);
CREATE INDEX sync_jobs_due ON sync_jobs (plugin, due_at);
CREATE INDEX sync_jobs_tag ON sync_jobs (tag) WHERE tag <> '';

-- module_set is a hash of the list, so all devices with the same modules share their rows.
CREATE TABLE set_modules (
    module_set TEXT NOT NULL,
    name       TEXT NOT NULL,
    revision   TEXT NOT NULL,
    namespace  TEXT NOT NULL,
    PRIMARY KEY (module_set, name, revision)
);

-- id is name@revision.
CREATE TABLE module_sources (
    id   TEXT PRIMARY KEY,
    yang BYTEA NOT NULL
);

-- Events that are committed and not yet on Kafka. A row is a parcel of them.
CREATE TABLE inventory_outbox (
    stream     TEXT NOT NULL,
    parcel     BIGINT NOT NULL,
    -- The events' ids derive from this UUID.
    seed       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    bytes      BIGINT NOT NULL,
    -- inventory.Event as JSON, one a line.
    events     BYTEA NOT NULL,
    PRIMARY KEY (stream, parcel)
);

-- One row: the replica that publishes the outbox and polls the plugins.
CREATE TABLE inventory_leader (
    holder     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
INSERT INTO inventory_leader VALUES ('', 0);
