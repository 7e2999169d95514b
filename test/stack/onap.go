package stack

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// onapTables are the tables and columns of ONAP's database that an import reads.
const onapTables = `
	CREATE TABLE dataspace (id integer PRIMARY KEY, name text);
	CREATE TABLE anchor (id bigserial PRIMARY KEY, name text, schema_set_id integer, dataspace_id integer, UNIQUE (dataspace_id, name));
	CREATE TABLE fragment (id bigint PRIMARY KEY, xpath text, attributes jsonb, anchor_id bigint, parent_id bigint, UNIQUE (anchor_id, xpath));
	CREATE TABLE schema_set_yang_resources (schema_set_id integer, yang_resource_id integer);
	CREATE TABLE yang_resource (id integer PRIMARY KEY, content text, module_name text, revision text);
	INSERT INTO dataspace VALUES (2, 'NCMP-Admin'), (3, 'NFP-Operational');
	INSERT INTO anchor VALUES (-2, 'ncmp-dmi-registry', 0, 2), (-3, 'cm-data-job-subscriptions', 0, 2);
	INSERT INTO fragment VALUES (-2, '/dmi-registry', '{}', -2, NULL), (-3, '/dataJob', '{}', -3, NULL);
	INSERT INTO yang_resource VALUES (1, 'module lamp { namespace "urn:lamp"; prefix l; }', 'lamp', '2026-01-01');
	INSERT INTO schema_set_yang_resources VALUES (1, 1)`

// ONAPDatabase stands for that of ONAP's NCMP.
type ONAPDatabase struct {
	// URL allows no write.
	URL string

	t      testing.TB
	conn   *pgx.Conn
	lastID int
}

// NewONAPDatabase runs scripts in a new database, or without any makes ONAP's tables with no handle. It skips a test that has no PostgreSQL.
func NewONAPDatabase(t testing.TB, scripts ...string) *ONAPDatabase {
	if !Real() {
		t.Skip("make test-real runs this test")
	}
	address := newDatabase(t, "onap"+strings.ToLower(rand.Text()[:10]))
	conn, err := pgx.Connect(t.Context(), address.String())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, conn.Close(context.Background())) })
	query := address.Query()
	query.Set("default_transaction_read_only", "on")
	address.RawQuery = query.Encode()
	d := &ONAPDatabase{URL: address.String(), t: t, conn: conn}
	if scripts == nil {
		scripts = []string{onapTables}
	}
	for _, script := range scripts {
		d.Exec(script)
	}
	d.Exec("SET search_path = public")
	return d
}

// Exec changes the database, as ONAP would.
func (d *ONAPDatabase) Exec(statement string, args ...any) {
	d.t.Helper()
	_, err := d.conn.Exec(d.t.Context(), statement, args...)
	require.NoError(d.t, err)
}

// AddHandles stores READY handles with the module lamp, two public and two private properties,
// and the alternate id /SubNetwork=Old/ManagedElement=<id>. Each takes eight rows of fragment, as in ONAP.
func (d *ONAPDatabase) AddHandles(plugin string, ids ...string) {
	var fragments, anchors [][]any
	add := func(parent int, xpath string, leaves Object) int {
		d.lastID++
		fragments = append(fragments, []any{d.lastID, xpath, leaves, -2, parent})
		return d.lastID
	}
	for _, id := range ids {
		xpath := "/dmi-registry/cm-handles[@id='" + id + "']"
		handle := add(-2, xpath, Object{
			"id": id, "alternate-id": "/SubNetwork=Old/ManagedElement=" + id, "module-set-tag": "lamps", "data-producer-identifier": "p1",
			"dmi-service-name": plugin, "dmi-data-service-name": "", "dmi-model-service-name": "", "dmi-datajobs-read-service": "", "dmi-datajobs-write-service": "",
		})
		for _, p := range [][3]string{{"public", "site", "Cork"}, {"public", "a/b[1]", id}, {"additional", "secret", "s-" + id}, {"additional", "segment", "0"}} {
			add(handle, fmt.Sprintf("%s/%s-properties[@name='%s']", xpath, p[0], p[1]), Object{"name": p[1], "value": p[2]})
		}
		state := add(handle, xpath+"/state", Object{"cm-handle-state": "READY", "last-update-time": "2026-12-29T04:15:14.339+0000", "data-sync-enabled": false})
		add(add(state, xpath+"/state/datastores", Object{}), xpath+"/state/datastores/operational", Object{"sync-state": "NONE_REQUESTED"})
		anchors = append(anchors, []any{id, 1, 3})
	}
	_, err := d.conn.CopyFrom(d.t.Context(), pgx.Identifier{"fragment"}, []string{"id", "xpath", "attributes", "anchor_id", "parent_id"}, pgx.CopyFromRows(fragments))
	require.NoError(d.t, err)
	_, err = d.conn.CopyFrom(d.t.Context(), pgx.Identifier{"anchor"}, []string{"name", "schema_set_id", "dataspace_id"}, pgx.CopyFromRows(anchors))
	require.NoError(d.t, err)
	d.Exec("ANALYZE")
}

// RemoveHandle deletes one's rows.
func (d *ONAPDatabase) RemoveHandle(id string) {
	d.Exec(`DELETE FROM fragment WHERE starts_with(xpath, $1)`, "/dmi-registry/cm-handles[@id='"+id+"']")
}

// SetSelector stores the status of a selector, and its data jobs. With none, it removes the selector.
func (d *ONAPDatabase) SetSelector(selector, status string, jobs ...string) {
	xpath := "/dataJob/subscription[@dataNodeSelector='" + selector + "']"
	d.Exec(`DELETE FROM fragment WHERE xpath = $1`, xpath)
	if d.lastID++; len(jobs) > 0 {
		d.Exec(`INSERT INTO fragment VALUES ($1, $2, $3, -3, -3)`, d.lastID, xpath, Object{"dataNodeSelector": selector, "status": status, "dataJobId": jobs})
	}
}
