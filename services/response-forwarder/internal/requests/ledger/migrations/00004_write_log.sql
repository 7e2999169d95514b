-- +goose Up
-- An ncmp.v1.WriteLogEntry for each transaction that ended writes. Numbers have no gaps, and commit in order.
CREATE TABLE write_log (
    number    BIGINT PRIMARY KEY,
    logged_at BIGINT NOT NULL,
    entry     BYTEA NOT NULL
);
INSERT INTO ledger_counters (name, value) VALUES ('write log', 0);
