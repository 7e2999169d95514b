-- +goose Up

-- Events that are yet to be published. A row's key is the size of all that were
-- stored before it, so the keys give both the order and the size of the backlog.
CREATE TABLE dmi_changes (
    first_byte BIGINT PRIMARY KEY,
    -- A plugin.changeEvent as JSON.
    event      BYTEA NOT NULL
);

-- These two have one row each.
CREATE TABLE dmi_changes_end (
    next_byte BIGINT PRIMARY KEY
);
INSERT INTO dmi_changes_end (next_byte) VALUES (0);

-- Of the replicas that share a database, the one that is publishing, until a time in Unix milliseconds.
CREATE TABLE dmi_changes_lease (
    holder     TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
INSERT INTO dmi_changes_lease (holder, expires_at) VALUES ('', 0);
