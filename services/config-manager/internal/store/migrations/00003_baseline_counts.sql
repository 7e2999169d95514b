-- +goose Up
-- A baseline's devices by verdict: the last counts of each minute in which they changed.
CREATE TABLE config_baseline_counts (
    baseline  TEXT NOT NULL,
    minute    BIGINT NOT NULL,
    compliant INTEGER NOT NULL,
    deviating INTEGER NOT NULL,
    unchecked INTEGER NOT NULL,
    PRIMARY KEY (baseline, minute)
);
