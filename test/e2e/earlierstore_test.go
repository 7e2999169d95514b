package e2e

import (
	"database/sql"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

var dumpStoreAs = flag.String("dump-store", "", "add the stores of this commit to testdata/stores, under this name")

// The stub's address is in every dump, and in digests there, so it is fixed. Other tests take no port this low.
const stubInStores = "127.0.0.1:5892"

// storesOf returns, by the name of its dump, a process that uses each store.
func storesOf(s *stack.Stack) map[string]*stack.Process {
	if stack.Real() {
		return map[string]*stack.Process{"postgres": s.Gateways[0]}
	}
	return map[string]*stack.Process{"gateway": s.Gateways[0], "forwarder": s.Forwarders[0], "coordinator": s.Coordinators[0], "stub": s.Stub}
}

func openStore(t *testing.T, name string, p *stack.Process) *sql.DB {
	driver, source := "pgx", storeOf(p).URL
	if source == "" {
		driver, source = "sqlite", filepath.Join(storeOf(p).DataDir, name+".db")
	}
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	return db
}

func sendKeptRead(t *testing.T, s *stack.Stack) string {
	return s.Do(t, post, "/ncmp/v1/data?keep=true", object{"operations": []object{stack.Read("1", "note", "device-1", "nobody")}}, "Idempotency-Key", "kept").RequestID()
}

func sendUnansweredRead(t *testing.T, s *stack.Stack) string {
	return s.Do(t, post, "/ncmp/v1/data?keep=true&timeout=5s", object{"operations": []object{stack.Read("1", "note", "silent")}}, "Idempotency-Key", "open").RequestID()
}

func newStackForStores(t *testing.T) *stack.Stack {
	s := stack.New(t, stack.Options{Env: []string{"NCMP_REQUEST_RETENTION=876000h"}})
	require.NoError(t, stack.Listen(t, stubInStores).Close())
	s.Stub.GRPC = stubInStores
	s.Stub.Env = append(s.Stub.Env, "NCMP_GRPC_ADDR="+stubInStores, "NCMP_STUB_URLS=grpc://"+stubInStores, "NCMP_STUB_GATEWAY_URL=")
	return s
}

func everyService(s *stack.Stack) stack.Replicas {
	return stack.Replicas{s.Stub, s.Forwarders[0], s.Coordinators[0], s.Gateways[0]}
}

func TestStoresOfEarlierCommitsOpenWhole(t *testing.T) {
	t.Parallel()
	fixtures, err := filepath.Glob("testdata/stores/*")
	require.NoError(t, err)
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			s := newStackForStores(t)
			for name, p := range storesOf(s) {
				restore(t, openStore(t, name, p), filepath.Join(fixture, name+".sql"))
			}
			everyService(s).Start()

			handle := s.Do(t, get, "/ncmp/v1/ch/first", nil).Expect(200).Body
			assert.Contains(t, handle, `"site":"Tromsø"`)
			assert.Contains(t, handle, `"cmHandleState":"READY"`)
			assert.Contains(t, s.Do(t, get, "/ncmp/v1/ch/device-1/modules", nil).Expect(200).Body, "stores")

			s.Gateways[:1].AwaitOK(stack.DataPath("device-1", "note"))
			s.Do(t, put, stack.DataPath("device-1", "note"), `{"note":"new"}`).Expect(200)
			kept := s.Kept(t, sendKeptRead(t, s), "")
			require.Len(t, kept, 2)
			assert.Contains(t, string(kept[0].Result)+string(kept[1].Result), `"old"`, "the key still leads to the stored request")
			assert.Equal(t, stack.Counts{Total: 1, Failed: 1}, s.AwaitEnd(t, sendUnansweredRead(t, s)).Counts)

			assert.Contains(t, s.AwaitSubscription(t, "watching", "ACCEPTED").Body, "/note")
			s.Do(t, del, stack.SubscriptionPath("watching"), nil)
			stack.Await(t, "the stored watch to end", func() bool { return len(s.Stub.Watches(t, "device-1")) == 0 })
			assert.Contains(t, string(readAsync(t, s, s.Kafka.NewTopic(t), "first", "note", "").Data), `"new"`)
		})
	}
}

func restore(t *testing.T, db *sql.DB, path string) {
	defer db.Close()
	dump, err := os.ReadFile(path)
	require.NoError(t, err)
	_, err = db.Exec(string(dump))
	require.NoError(t, err)
}

func TestDumpStores(t *testing.T) {
	if *dumpStoreAs == "" {
		t.Skip("make freeze runs this")
	}
	s := newStackForStores(t)
	everyService(s).Start()
	s.Register(t, object{"dmiPlugin": "grpc://" + s.Stub.GRPC, "createdCmHandles": []object{
		{"cmHandle": "device-1", "alternateId": "first", "moduleSetTag": "stub", "publicCmHandleProperties": object{"site": "Tromsø"}},
		{"cmHandle": "silent", "moduleSetTag": "stub", "cmHandleProperties": object{"port": "830"}},
	}}).Expect(200)
	s.AwaitState(t, "READY", "device-1", "silent")
	s.Do(t, post, stack.DataPath("device-1", "/"), `{"note":"old"}`).Expect(201)
	s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "watching", "predicates": []object{stack.Predicate([]string{"device-1"}, "/note")}})
	s.AwaitSubscription(t, "watching", "ACCEPTED")
	s.AwaitEnd(t, sendKeptRead(t, s))
	s.Stub.Behave(t, "silent", object{"silent": true})
	sendUnansweredRead(t, s)
	everyService(s).Stop()

	dir := filepath.Join("testdata", "stores", *dumpStoreAs)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	const header = "-- Written by make freeze.\n"
	for name, p := range storesOf(s) {
		var dump string
		if stack.Real() {
			dump = dumpPostgres(t, storeOf(p).URL)
		} else {
			dump = dumpSQLite(t, openStore(t, name, p))
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".sql"), []byte(header+dump), 0o644))
	}
}

func dumpPostgres(t *testing.T, url string) string {
	dump, err := exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", url).Output()
	require.NoError(t, err)
	// Comments, psql's own commands, and settings that only some servers know.
	return regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|SET .*;|)\n`).ReplaceAllString(string(dump), "")
}

func dumpSQLite(t *testing.T, db *sql.DB) string {
	defer db.Close()
	column := func(query string) (values []string) {
		rows, err := db.Query(query)
		require.NoError(t, err)
		defer rows.Close()
		for rows.Next() {
			values = append(values, "")
			require.NoError(t, rows.Scan(&values[len(values)-1]))
		}
		require.NoError(t, rows.Err())
		return values
	}
	statements := column(`SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%' ORDER BY rowid`)
	for _, table := range column(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid`) {
		values := column(`SELECT format('iif(typeof("%w") = ''blob'', lower(quote("%w")), quote("%w"))', name, name, name) FROM pragma_table_info('` + table + `')`)
		statements = append(statements, column(`SELECT 'INSERT INTO `+table+` VALUES (' || concat_ws(', ', `+strings.Join(values, ", ")+`) || ')' FROM `+table)...)
	}
	return strings.Join(statements, ";\n") + ";\n"
}
