-- Times are Unix milliseconds. Text that is unset is ''.

-- +goose Up
CREATE TABLE handles (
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
    -- JSON objects of strings.
    public_properties     TEXT NOT NULL,
    private_properties    TEXT NOT NULL,
    state                 TEXT NOT NULL,
    state_changed_at      BIGINT NOT NULL,
    lock_reason           TEXT NOT NULL,
    lock_details          TEXT NOT NULL,
    module_set            TEXT NOT NULL,
    -- The job that the handle waits for.
    sync_job              TEXT NOT NULL
);
CREATE UNIQUE INDEX handles_alternate_id ON handles (alternate_id) WHERE alternate_id <> '';
CREATE INDEX handles_synced_tag ON handles (module_set_tag) WHERE module_set <> '';
CREATE INDEX handles_sync_job ON handles (sync_job, id) WHERE sync_job <> '';

-- One job asks one plugin for the modules of a tag, or of a handle that has none.
CREATE TABLE sync_jobs (
    id          TEXT PRIMARY KEY,
    plugin      TEXT NOT NULL,
    tag         TEXT NOT NULL,
    -- The next attempt, or while one is under way, the end of its lease.
    due_at      BIGINT NOT NULL,
    lease       TEXT NOT NULL DEFAULT '',
    attempts    INTEGER NOT NULL DEFAULT 0,
    last_handle TEXT NOT NULL DEFAULT ''
);
CREATE INDEX sync_jobs_due ON sync_jobs (plugin, due_at);
CREATE INDEX sync_jobs_tag ON sync_jobs (tag) WHERE tag <> '';

-- id is a hash of the list, so all devices with the same modules share a row.
CREATE TABLE module_sets (
    id      TEXT PRIMARY KEY,
    -- A JSON list of inventory.Module.
    modules TEXT NOT NULL
);

-- id is name@revision.
CREATE TABLE module_sources (
    id   TEXT PRIMARY KEY,
    yang BYTEA NOT NULL
);
