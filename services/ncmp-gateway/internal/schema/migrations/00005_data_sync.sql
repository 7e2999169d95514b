-- +goose Up
-- When config-manager first held the handle's data after data_sync was switched on, or 0.
ALTER TABLE handles ADD COLUMN data_synced_at BIGINT NOT NULL DEFAULT 0;
