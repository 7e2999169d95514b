-- +goose Up
-- The partitions that this service's consumer groups have read; see package readhistory.
CREATE TABLE coordinator_read_history (
    consumer_group  TEXT NOT NULL,
    topic           TEXT NOT NULL,
    topic_partition INTEGER NOT NULL,
    topic_id        TEXT NOT NULL,
    PRIMARY KEY (consumer_group, topic, topic_partition)
);

-- The id of the topic that last_offset counts in, or '' if it is not known.
ALTER TABLE subscription_offsets ADD COLUMN topic_id TEXT NOT NULL DEFAULT '';
