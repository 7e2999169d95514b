-- Times are Unix milliseconds.

-- +goose Up
-- A copies.Copy, with its latest version.
CREATE TABLE config_copies (
    datastore     TEXT NOT NULL,
    handle_id     TEXT NOT NULL,
    registration  BIGINT NOT NULL,
    plugin        TEXT NOT NULL,
    device_set    TEXT NOT NULL,
    on_demand     BOOLEAN NOT NULL,
    retired_at    BIGINT NOT NULL,
    number        INTEGER NOT NULL,
    first_read_at BIGINT NOT NULL,
    read_at       BIGINT NOT NULL,
    module_set    TEXT NOT NULL,
    manifest      TEXT NOT NULL,
    bytes         BIGINT NOT NULL,
    tried_at      BIGINT NOT NULL,
    failure       TEXT NOT NULL,
    failures      INTEGER NOT NULL,
    marks         BIGINT NOT NULL,
    marks_tried   BIGINT NOT NULL,
    marks_read    BIGINT NOT NULL,
    changed_at    BIGINT NOT NULL,
    recheck_at    BIGINT NOT NULL,
    due_at        BIGINT NOT NULL,
    priority      TEXT NOT NULL,
    -- The id leads, since PostgreSQL may use a list of values for the first column only.
    PRIMARY KEY (handle_id, datastore)
);
CREATE INDEX config_copies_due ON config_copies ((priority || ' ' || plugin), due_at) WHERE retired_at = 0;
CREATE INDEX config_copies_retired ON config_copies (retired_at) WHERE retired_at > 0;

-- The versions before the latest.
CREATE TABLE config_versions (
    datastore     TEXT NOT NULL,
    handle_id     TEXT NOT NULL,
    number        INTEGER NOT NULL,
    first_read_at BIGINT NOT NULL,
    read_at       BIGINT NOT NULL,
    module_set    TEXT NOT NULL,
    manifest      TEXT NOT NULL,
    bytes         BIGINT NOT NULL,
    -- The first_read_at of the next.
    ended_at      BIGINT NOT NULL,
    PRIMARY KEY (datastore, handle_id, number)
);
CREATE INDEX config_versions_ended ON config_versions (datastore, ended_at, handle_id);

-- A top-level node's canonical JSON, compressed with zstd.
CREATE TABLE config_parts (
    digest TEXT PRIMARY KEY,
    -- One for each unbroken run of a copy's versions that has it, so that a change touches only the parts that changed.
    uses   INTEGER NOT NULL,
    data   BYTEA NOT NULL
);

-- A copies.Cause, as JSON.
CREATE TABLE config_causes (
    handle_id   TEXT NOT NULL,
    started_at  BIGINT NOT NULL,
    finished_at BIGINT NOT NULL,
    cause       BYTEA NOT NULL
);
CREATE INDEX config_causes_of_handle ON config_causes (handle_id, finished_at);
CREATE INDEX config_causes_finished ON config_causes (finished_at);

CREATE TABLE config_definitions (
    kind       TEXT NOT NULL,
    name       TEXT NOT NULL,
    query      BYTEA NOT NULL,
    checks     BYTEA NOT NULL,
    owner      TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (kind, name)
);

-- The devices that were last announced as deviating from a baseline.
CREATE TABLE config_deviating (
    baseline  TEXT NOT NULL,
    handle_id TEXT NOT NULL,
    PRIMARY KEY (baseline, handle_id)
);

-- A store.Event as JSON, until it is published.
CREATE TABLE config_outbox (
    number BIGINT PRIMARY KEY,
    event  BYTEA NOT NULL
);

-- See package outbox.
CREATE TABLE config_fences (
    lane        TEXT PRIMARY KEY,
    producer_id BIGINT NOT NULL,
    turn        INTEGER NOT NULL
);

-- See package readhistory.
CREATE TABLE config_read_history (
    consumer_group  TEXT NOT NULL,
    topic           TEXT NOT NULL,
    topic_partition INTEGER NOT NULL,
    topic_id        TEXT NOT NULL,
    PRIMARY KEY (consumer_group, topic, topic_partition)
);

CREATE TABLE config_leader (
    holder     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
INSERT INTO config_leader (holder, expires_at) VALUES ('', 0);

CREATE TABLE config_counters (
    name  TEXT PRIMARY KEY,
    value BIGINT NOT NULL
);
INSERT INTO config_counters (name, value) VALUES ('write cursor', -1), ('definitions', 0), ('events', 0);
