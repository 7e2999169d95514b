-- +goose Up
CREATE TABLE dead_letter_replays (
    -- The letter's id and time, since a topic that is created again uses its offsets again.
    letter      TEXT NOT NULL,
    number      INTEGER NOT NULL,
    replayed_at BIGINT NOT NULL,
    client      TEXT NOT NULL,
    PRIMARY KEY (letter, number)
);
CREATE INDEX dead_letter_replays_age ON dead_letter_replays (replayed_at);
