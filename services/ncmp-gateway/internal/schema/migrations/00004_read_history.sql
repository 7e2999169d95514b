-- +goose Up
-- The partitions that this service's consumer groups have read; see package readhistory.
CREATE TABLE gateway_read_history (
    consumer_group  TEXT NOT NULL,
    topic           TEXT NOT NULL,
    topic_partition INTEGER NOT NULL,
    topic_id        TEXT NOT NULL,
    PRIMARY KEY (consumer_group, topic, topic_partition)
);
