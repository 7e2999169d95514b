-- Written by make freeze.
CREATE TABLE coordinator_oldest_version (version BIGINT PRIMARY KEY);
CREATE TABLE coordinator_migrations (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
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
CREATE TABLE subscription_lanes (
    lane       TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE TABLE subscription_fences (
    lane        TEXT PRIMARY KEY,
    producer_id BIGINT NOT NULL,
    turn        INTEGER NOT NULL
);
CREATE TABLE subscription_offsets (
    topic           TEXT NOT NULL,
    topic_partition INTEGER NOT NULL,
    last_offset     BIGINT NOT NULL,
    latest_time     BIGINT NOT NULL,
    PRIMARY KEY (topic, topic_partition)
);
INSERT INTO coordinator_oldest_version VALUES (1);
INSERT INTO coordinator_migrations VALUES (1, 0, 1, '2026-12-25 21:27:49');
INSERT INTO coordinator_migrations VALUES (2, 1, 1, '2026-12-25 21:27:49');
INSERT INTO subscription_counters VALUES (1, 1, 2, 'e6d581e2-ee49-4e8c-b206-35940be70eae', 0, 0);
INSERT INTO subscriptions VALUES ('watching', '', NULL, x'0a087761746368696e6710012a0c08d6bfbbd90610b1bfcdaf0130014a290a15677270633a2f2f3132372e302e302e313a35383932100220012a0c08d6bfbbd906109fa69be402', x'7b226964223a227761746368696e67222c226e6f6e6365223a2231303062303263642d383536322d343635612d626334612d653732633230393630613262222c22646967657374223a2262393738316530306433383563623561613339316230333731323138306139373465396130613835633662623063663865346536303365616664316661333962222c22666f726d223a226d657267696e67222c2273636f706573223a5b7b226461746173746f7265223a226e636d702d6461746173746f72653a706173737468726f7567682d72756e6e696e67222c22787061746846696c746572223a5b222f6e6f7465225d7d5d2c2274617267657473223a5b7b226e616d65223a226465766963652d31222c2268616e646c65223a226465766963652d31222c22616c7465726e6174654964223a226669727374222c22706c7567696e223a22677270633a2f2f3132372e302e302e313a35383932222c2273636f706573223a5b305d2c227374617465223a226163636570746564222c227265706c696564223a22323032362d31322d32355432313a32373a35302e3734373033333337355a227d5d2c2263726561746564223a22323032362d31322d32355432313a32373a35302e3336383237313238315a222c2273746172746564223a22323032362d31322d32355432313a32373a35302e3336383237313238315a222c2261736b6564223a5b22677270633a2f2f3132372e302e302e313a35383932225d7d');
INSERT INTO subscription_units VALUES ('FFT5wwEbAgBBszwwCAkxzFy7I_cFRfsbqZEYHtUt', 1, 2, '', 0);
INSERT INTO subscription_handles VALUES ('device-1', x'7b226964223a226465766963652d31222c22616c7465726e6174654964223a226669727374222c22726567697374726174696f6e223a312c22706c7567696e223a22677270633a2f2f3132372e302e302e313a35383932227d');
INSERT INTO subscription_links VALUES ('device-1', 'watching');
INSERT INTO subscription_fences VALUES ('tat6ygsc5rk.ncmp-dmi-cm-avc-subscription', 3439323990886772385, 0);
INSERT INTO subscription_fences VALUES ('', 4897500850767003223, 0);
