-- +goose Up
ALTER TABLE previews ADD COLUMN summary TEXT NOT NULL DEFAULT '';
