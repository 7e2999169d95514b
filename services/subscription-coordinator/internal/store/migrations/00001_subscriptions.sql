-- Times are Unix milliseconds. Each body is the JSON of the type in package subscription.

-- +goose Up
CREATE TABLE subscription_counters (
    id            INTEGER PRIMARY KEY,
    subscriptions BIGINT NOT NULL,
    outbox        BIGINT NOT NULL,
    -- Tells this database's route versions from those of another. Set by the first change.
    route_epoch   TEXT NOT NULL,
    route_version BIGINT NOT NULL,
    -- The latest version of a removal that has been purged.
    route_floor   BIGINT NOT NULL
);
INSERT INTO subscription_counters VALUES (1, 0, 0, '', 0, 0);

CREATE TABLE subscriptions (
    id       TEXT PRIMARY KEY,
    -- The authenticated client, if there was one.
    owner    TEXT NOT NULL DEFAULT '',
    deadline BIGINT,
    -- An ncmp.v1.Subscription without targets, so that a list need not read bodies.
    summary  BYTEA NOT NULL,
    body     BYTEA NOT NULL
);
CREATE INDEX subscriptions_owned ON subscriptions (owner, id) WHERE owner <> '';
CREATE INDEX subscriptions_deadline ON subscriptions (deadline) WHERE deadline IS NOT NULL;

-- A unit counts its subscribers and does not list them, so a further one costs the same as the first.
CREATE TABLE subscription_units (
    -- A digest; see unitKeys.
    id          TEXT PRIMARY KEY,
    subscribers INTEGER NOT NULL,
    held        INTEGER NOT NULL,
    change_id   TEXT NOT NULL,
    parked      BOOLEAN NOT NULL
);

CREATE TABLE subscription_changes (
    id          TEXT PRIMARY KEY,
    -- A digest of the kind and ce_correlationid.
    correlation TEXT NOT NULL,
    due_at      BIGINT NOT NULL,
    body        BYTEA NOT NULL
);
CREATE INDEX subscription_changes_correlation ON subscription_changes (correlation);
CREATE INDEX subscription_changes_due ON subscription_changes (due_at);

CREATE TABLE subscription_waits (
    change_id       TEXT NOT NULL,
    subscription_id TEXT NOT NULL,
    PRIMARY KEY (change_id, subscription_id)
);
CREATE INDEX subscription_waits_subscription ON subscription_waits (subscription_id);

-- Holds private properties. A row lasts as long as it has links.
CREATE TABLE subscription_handles (
    id   TEXT PRIMARY KEY,
    body BYTEA NOT NULL
);

CREATE TABLE subscription_links (
    handle_id       TEXT NOT NULL,
    subscription_id TEXT NOT NULL,
    PRIMARY KEY (handle_id, subscription_id)
);

CREATE TABLE subscription_routes (
    subscription_id TEXT PRIMARY KEY,
    version         BIGINT NOT NULL UNIQUE,
    removed_at      BIGINT,
    -- An ncmp.v1.Route.
    route           BYTEA NOT NULL
);
CREATE INDEX subscription_routes_removed ON subscription_routes (removed_at) WHERE removed_at IS NOT NULL;

-- Records that are decided and not yet published.
CREATE TABLE subscription_outbox (
    id         BIGINT PRIMARY KEY,
    lane       TEXT NOT NULL,
    plugin     TEXT NOT NULL,
    change_id  TEXT NOT NULL,
    record_key BYTEA NOT NULL,
    headers    BYTEA NOT NULL,
    payload    BYTEA NOT NULL
);
CREATE INDEX subscription_outbox_lane ON subscription_outbox (lane, id);
CREATE INDEX subscription_outbox_change ON subscription_outbox (change_id);

-- The replica that is publishing a lane.
CREATE TABLE subscription_lanes (
    lane       TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- The latest turn of a lane's publishers; see kafka.Fence.
CREATE TABLE subscription_fences (
    lane        TEXT PRIMARY KEY,
    producer_id BIGINT NOT NULL,
    turn        INTEGER NOT NULL
);

-- How far the clients' requests on Kafka have been handled.
CREATE TABLE subscription_offsets (
    topic           TEXT NOT NULL,
    topic_partition INTEGER NOT NULL,
    last_offset     BIGINT NOT NULL,
    latest_time     BIGINT NOT NULL,
    PRIMARY KEY (topic, topic_partition)
);
