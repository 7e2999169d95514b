-- +goose Up
-- Its targets follow a targetQuery.
ALTER TABLE subscriptions ADD COLUMN queried BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX subscriptions_queried ON subscriptions (id) WHERE queried;

-- The feed's version when its route last changed, whether or not it has a topic.
ALTER TABLE subscriptions ADD COLUMN route_version BIGINT NOT NULL DEFAULT 0;

-- It is deleted at idle_at, which a reader of its changes keeps idle_timeout ahead. Most have neither.
ALTER TABLE subscriptions ADD COLUMN idle_timeout BIGINT NOT NULL DEFAULT 0;
ALTER TABLE subscriptions ADD COLUMN idle_at BIGINT;
CREATE INDEX subscriptions_idle ON subscriptions (idle_at) WHERE idle_at IS NOT NULL;
