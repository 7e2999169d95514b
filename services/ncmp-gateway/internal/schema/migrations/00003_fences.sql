-- +goose Up
-- The Kafka producer id and latest epoch of each stream of inventory_outbox; see outbox.Fence.
CREATE TABLE inventory_fences (
    lane        TEXT PRIMARY KEY,
    producer_id BIGINT NOT NULL,
    turn        INTEGER NOT NULL
);
