-- +goose Up
-- A digest of what the last import from ONAP gave for the handle, or '' if it was registered here.
ALTER TABLE handles ADD COLUMN imported TEXT NOT NULL DEFAULT '';
