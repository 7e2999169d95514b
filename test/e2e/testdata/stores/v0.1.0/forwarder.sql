-- Written by make freeze.
CREATE TABLE forwarder_oldest_version (version BIGINT PRIMARY KEY);
CREATE TABLE forwarder_migrations (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
CREATE TABLE requests (
    id              TEXT PRIMARY KEY,
    -- The authenticated client, if there was one.
    owner           TEXT NOT NULL DEFAULT '',
    topic           TEXT NOT NULL,
    correlation_id  TEXT NOT NULL,
    keep            BOOLEAN NOT NULL,
    completion      BOOLEAN NOT NULL,
    idempotency_key TEXT,
    fingerprint     TEXT,
    accepted_at     BIGINT NOT NULL,
    deadline        BIGINT NOT NULL,
    open_chunks     INTEGER NOT NULL,
    -- request.Tally.
    total           INTEGER NOT NULL,
    succeeded       INTEGER NOT NULL DEFAULT 0,
    failed          INTEGER NOT NULL DEFAULT 0,
    cancelled       INTEGER NOT NULL DEFAULT 0,
    unknown         INTEGER NOT NULL DEFAULT 0,
    undeliverable   INTEGER NOT NULL DEFAULT 0,
    -- With maxFailures: how many more may fail, and how many more writes may be sent before one succeeds.
    failures_left   INTEGER,
    write_credit    INTEGER,
    largest_body    INTEGER NOT NULL,
    body_bytes      BIGINT NOT NULL,
    result_bytes    BIGINT NOT NULL DEFAULT 0,
    -- When what is unsent must be ended: the deadline of a request with writes, or 0 once it is cancelled.
    close_at        BIGINT,
    cancelled_at    BIGINT,
    cancelled_by    TEXT NOT NULL DEFAULT '',
    finished_at     BIGINT,
    -- When the completion event is to be sent, or sent again.
    announce_at     BIGINT
);
CREATE INDEX requests_accepted ON requests (accepted_at, id);
CREATE INDEX requests_owned ON requests (owner, accepted_at, id) WHERE owner <> '';
CREATE INDEX requests_running ON requests (accepted_at, id) WHERE finished_at IS NULL;
CREATE INDEX requests_cancelled ON requests (accepted_at, id) WHERE cancelled_at IS NOT NULL;
CREATE INDEX requests_correlated ON requests (correlation_id) WHERE correlation_id <> '';
CREATE UNIQUE INDEX requests_keyed ON requests (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX requests_closing ON requests (close_at) WHERE close_at IS NOT NULL;
CREATE INDEX requests_announcing ON requests (announce_at) WHERE announce_at IS NOT NULL;
CREATE INDEX requests_finished ON requests (finished_at) WHERE finished_at IS NOT NULL;
CREATE TABLE request_plans (
    request_id TEXT PRIMARY KEY,
    plan       BYTEA NOT NULL
);
CREATE TABLE chunks (
    id         TEXT PRIMARY KEY,
    request_id TEXT NOT NULL,
    number     INTEGER NOT NULL,
    plugin     TEXT NOT NULL,
    size       INTEGER NOT NULL,
    state      TEXT NOT NULL,
    -- The chunk's place in its plugin's line. Only a request's next chunk has one.
    turn       BIGINT,
    -- When the state runs out; see the package comment.
    due_at     BIGINT,
    -- The replica that is calling the plugin.
    owner      TEXT,
    -- The code that NCMP gives to the targets that are still open.
    verdict    TEXT NOT NULL DEFAULT '',
    -- The plugin could not publish a result, so the open targets are fetched by plain calls.
    refetch    BOOLEAN NOT NULL DEFAULT FALSE,
    unanswered INTEGER NOT NULL,
    -- request.Outcomes; NULL until the first result.
    outcomes   BYTEA
);
CREATE INDEX chunks_request ON chunks (request_id);
CREATE INDEX chunks_line ON chunks (plugin, turn) WHERE turn IS NOT NULL;
CREATE INDEX chunks_due ON chunks (state, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX chunks_in_flight ON chunks (plugin) WHERE state = 'calling' OR state = 'awaiting';
CREATE TABLE chunk_inputs (
    chunk_id TEXT PRIMARY KEY,
    input    BYTEA NOT NULL
);
CREATE TABLE result_marks (
    topic_partition INTEGER PRIMARY KEY,
    marked_at       BIGINT NOT NULL
);
CREATE TABLE writes (
    id         TEXT PRIMARY KEY,
    -- The order of acceptance.
    seq        BIGINT NOT NULL,
    request_id TEXT NOT NULL,
    position   INTEGER NOT NULL,
    handle_id  TEXT NOT NULL,
    plugin     TEXT NOT NULL,
    -- A dmi.v1.Handle, private properties included, until the write ends.
    input      BYTEA,
    state      TEXT NOT NULL,
    -- Names the one claim that may call the plugin.
    claim      TEXT,
    due_at     BIGINT,
    code       TEXT,
    -- A request.Result as JSON, where the code does not say it all.
    result     BYTEA
);
CREATE INDEX writes_behind ON writes (handle_id, seq) WHERE state = 'behind';
CREATE INDEX writes_heads ON writes (handle_id) WHERE code IS NULL AND state <> 'behind';
CREATE INDEX writes_line ON writes (plugin, request_id, seq) WHERE state = 'ready';
CREATE INDEX writes_unsent ON writes (request_id) WHERE claim IS NULL AND due_at IS NULL;
CREATE INDEX writes_claimed ON writes (claim) WHERE claim IS NOT NULL;
CREATE INDEX writes_due ON writes (state, due_at, seq) WHERE due_at IS NOT NULL;
CREATE TABLE write_bodies (
    request_id TEXT NOT NULL,
    operation  INTEGER NOT NULL,
    body       BYTEA NOT NULL,
    PRIMARY KEY (request_id, operation)
);
CREATE TABLE kept_results (
    request_id  TEXT NOT NULL,
    last_number INTEGER NOT NULL,
    -- The targets' positions, as a JSON array.
    positions   BYTEA NOT NULL,
    code        TEXT NOT NULL,
    message     BYTEA NOT NULL,
    size        INTEGER NOT NULL,
    result      BYTEA,
    PRIMARY KEY (request_id, last_number)
);
CREATE TABLE large_results (
    request_id   TEXT NOT NULL,
    sha256       TEXT NOT NULL,
    size         BIGINT NOT NULL,
    content_type BYTEA NOT NULL,
    PRIMARY KEY (request_id, sha256)
);
CREATE TABLE large_result_pieces (
    request_id TEXT NOT NULL,
    sha256     TEXT NOT NULL,
    first_byte BIGINT NOT NULL,
    data       BYTEA NOT NULL,
    PRIMARY KEY (request_id, sha256, first_byte)
);
CREATE TABLE ledger_counters (
    name  TEXT PRIMARY KEY,
    value BIGINT NOT NULL
);
INSERT INTO forwarder_oldest_version VALUES (1);
INSERT INTO forwarder_migrations VALUES (1, 0, 1, '2026-12-25 21:27:49');
INSERT INTO forwarder_migrations VALUES (2, 1, 1, '2026-12-25 21:27:49');
INSERT INTO requests VALUES ('cb2107e5-8e75-4515-828b-703f9b475b06', '', '', '', 1, 0, 'eb1455a807e1c28dfdfbeda6aaa7f97deed0769a79fc490a604b134c0188c205', '66d73ca15a64a10db0c34298b992b8857f83a25c093035b2e723f0b5f4d437da', 1798234070853, 1798237670853, 0, 2, 1, 1, 0, 0, 0, NULL, NULL, 0, 0, 74, NULL, NULL, '', 1798234071131, NULL);
INSERT INTO requests VALUES ('b6c7b018-b124-4501-9504-1b0c70002f38', '', '', '', 1, 0, 'ecec4f24065b2c738cc433e257210c9ebf92000559fc138b79aca4f55bd30a68', 'aa260bdb62e5d2f1fde06fb247d964d8c74ba2c348b0af3057e83b001f652539', 1798234071222, 1798234076222, 1, 1, 0, 0, 0, 0, 0, NULL, NULL, 0, 0, 0, NULL, NULL, '', NULL, NULL);
INSERT INTO request_plans VALUES ('cb2107e5-8e75-4515-828b-703f9b475b06', x'7b226964223a2263623231303765352d386537352d343531352d383238622d373033663962343735623036222c22746f706963223a22222c226b656570223a747275652c226761746577617955726c223a22687474703a2f2f3132372e302e302e313a3136393635222c226163636570746564223a22323032362d31322d32355432313a32373a35302e3835333332303834375a222c22646561646c696e65223a22323032362d31322d32355432323a32373a35302e3835333332303834375a222c226d61785265636f72644279746573223a313034383537362c226578706563746564223a322c226f7065726174696f6e73223a5b7b226964223a2231222c22776972654964223a2231222c226461746173746f7265223a226e636d702d6461746173746f72653a706173737468726f7567682d72756e6e696e67222c226964656e746966696572223a226e6f7465227d5d2c2274617267657473223a5b7b226e223a226e6f626f6479222c2278223a22313030227d2c7b226e223a226465766963652d31227d5d2c226368756e6b537461727473223a5b302c315d7d');
INSERT INTO request_plans VALUES ('b6c7b018-b124-4501-9504-1b0c70002f38', x'7b226964223a2262366337623031382d623132342d343530312d393530342d316230633730303032663338222c22746f706963223a22222c226b656570223a747275652c226761746577617955726c223a22687474703a2f2f3132372e302e302e313a3136393635222c226163636570746564223a22323032362d31322d32355432313a32373a35312e3232323839333738355a222c22646561646c696e65223a22323032362d31322d32355432313a32373a35362e3232323839333738355a222c226d61785265636f72644279746573223a313034383537362c226578706563746564223a312c226f7065726174696f6e73223a5b7b226964223a2231222c22776972654964223a2231222c226461746173746f7265223a226e636d702d6461746173746f72653a706173737468726f7567682d72756e6e696e67222c226964656e746966696572223a226e6f7465227d5d2c2274617267657473223a5b7b226e223a2273696c656e74227d5d2c226368756e6b537461727473223a5b305d7d');
INSERT INTO chunks VALUES ('cb2107e5-8e75-4515-828b-703f9b475b06/0000000', 'cb2107e5-8e75-4515-828b-703f9b475b06', 0, '', 1, 'done', NULL, NULL, NULL, '', 0, 0, x'02000064b62d5146bf5cb4c4000001a2af1a6011');
INSERT INTO chunks VALUES ('cb2107e5-8e75-4515-828b-703f9b475b06/0000001', 'cb2107e5-8e75-4515-828b-703f9b475b06', 1, 'grpc://127.0.0.1:5892', 1, 'done', NULL, NULL, NULL, '', 0, 0, x'0200000000de4261930b01e9000001a2af1a605b');
INSERT INTO chunks VALUES ('b6c7b018-b124-4501-9504-1b0c70002f38/0000000', 'b6c7b018-b124-4501-9504-1b0c70002f38', 0, 'grpc://127.0.0.1:5892', 1, 'awaiting', NULL, 1798234076222, NULL, '', 0, 1, NULL);
INSERT INTO chunk_inputs VALUES ('b6c7b018-b124-4501-9504-1b0c70002f38/0000000', x'0a1b0a0673696c656e74120b0a04706f727412033833301a0473747562');
INSERT INTO kept_results VALUES ('cb2107e5-8e75-4515-828b-703f9b475b06', 1, x'5b305d', '100', x'636d2068616e646c65207265666572656e6365287329206e6f7420666f756e64', 32, NULL);
INSERT INTO kept_results VALUES ('cb2107e5-8e75-4515-828b-703f9b475b06', 2, x'5b315d', '0', x'5375636365737366756c6c79206170706c696564206368616e676573', 42, x'7b226e6f7465223a226f6c64227d');
INSERT INTO ledger_counters VALUES ('writes', 0);
INSERT INTO ledger_counters VALUES ('stored bytes', 74);
