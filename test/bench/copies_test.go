package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"example.com/ncmp/test/bench/load"
	"example.com/ncmp/test/stack"
)

// BenchmarkCopies copies, queries and audits 5,000 and then 50,000 routers. See docs/performance.md.
func BenchmarkCopies(b *testing.B) {
	requireRealServers(b)
	small, large := measureCopies(b, handles/10), measureCopies(b, handles)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(large["batch read"]/large["first copy"], "x-copy-rate")
	for _, work := range []string{"query", "wide query", "audit", "wide audit"} {
		b.ReportMetric(large[work]/large["scan"], "x-scan-"+strings.ReplaceAll(work, " ", "-"))
	}
	for _, work := range []string{"first copy", "wide query", "wide audit"} {
		b.ReportMetric(large[work]/small[work], "x-growth-"+strings.ReplaceAll(work, " ", "-"))
	}
}

// measureCopies returns the seconds that each kind of work takes.
func measureCopies(b *testing.B, count int) map[string]float64 {
	plugin, rawBytes := routerPlugin(b, count)
	s := productWith(b, 10, stack.Options{ConfigManagers: true})
	defer append(s.services, s.Stub).Stop()
	routers := s.createRouters(b, plugin, count)
	database, err := pgx.Connect(b.Context(), s.DatabaseURL)
	require.NoError(b, err)
	defer database.Close(b.Context())

	seconds := map[string]float64{}
	timed := func(name string, rounds int, work func()) {
		var times []float64
		before := s.ConfigManagers.CPU()
		for range rounds {
			start := time.Now()
			work()
			times = append(times, time.Since(start).Seconds())
		}
		slices.Sort(times)
		seconds[name] = median(times)
		b.Logf("%d devices, %-12s %6.2f s; config-manager: CPU %v, peak %.0f MB", count, name+":", seconds[name], (s.ConfigManagers.CPU()-before)/time.Duration(rounds), s.ConfigManagers.PeakMB())
	}
	call := func(route string, body stack.Object, counted string, expected func(int64) bool) func() {
		body["targetQuery"] = routers
		return func() {
			summary := lastLine(b, s.Gateways[0].URL()+stack.Configurations+"/"+route, body)
			require.True(b, summary.Get("devices").Int() == int64(count) && summary.Get("unchecked").Int() == 0 && expected(summary.Get(counted).Int()), summary.Raw)
		}
	}
	all, some := func(n int64) bool { return n == int64(count) }, func(n int64) bool { return n > 0 }
	size := func() (parts int) {
		var tables int
		_, err := database.Exec(b.Context(), `VACUUM ANALYZE`)
		require.NoError(b, err)
		require.NoError(b, database.QueryRow(b.Context(), `
			SELECT (SELECT SUM(LENGTH(data)) FROM config_parts), SUM(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relkind = 'r' AND relname LIKE 'config\_%'`).Scan(&parts, &tables))
		b.Logf("%d devices: %.1f MB raw; parts %.1f MB = %.3f; tables and indexes %.1f MB = %.3f", count, float64(rawBytes)/1e6,
			float64(parts)/1e6, float64(parts)/float64(rawBytes), float64(tables)/1e6, float64(tables)/float64(rawBytes))
		return parts
	}

	s.fleet = load.Fleet{Handles: count, Step: 1, ID: "router-{n}", Reference: "router-{n}", Resource: "/", Expect: `"hostname":"router-{n}"`}
	batch := s.reader(b).Batch(count)
	timed("batch read", 1, func() {
		_, err := batch(b.Context(), 0)
		require.NoError(b, err)
	})
	timed("first copy", 1, call("sync", stack.Object{}, "copied", all))
	parts := size()
	timed("refresh", 1, call("sync", stack.Object{}, "changed", func(n int64) bool { return n == 0 }))
	require.Equal(b, parts, size())

	timed("scan", 3, func() { scanParts(b, database, 5*count) })
	timed("query", 3, call("query", stack.Object{"cpsPath": "/cells/cell[@power-dbm>44]"}, "matches", some))
	timed("wide query", 3, call("query", stack.Object{"cpsPath": "//interface[@mtu=9000 and @enabled='false']/ipv4/address", "leaves": []string{"ip"}}, "matches", some))
	rules := []stack.Object{
		{"resource": "router:system", "mustHave": stack.Object{"ntp": []string{"10.0.0.1"}}},
		{"resource": "router:cells/cell", "mustNotHave": stack.Object{"power-dbm": 45}},
		{"resource": "router:interfaces/interface", "mustHave": stack.Object{"ethernet": stack.Object{"auto-negotiate": true}}},
		{"resource": "router:routing/neighbor", "mustHave": stack.Object{"hold-time": 90}},
		{"resource": "router:acls/entry", "mustNotHave": stack.Object{"destination-port": 23}},
	}
	timed("audit", 3, call("audit", stack.Object{"rules": rules[:2]}, "deviations", some))
	timed("wide audit", 3, call("audit", stack.Object{"rules": rules}, "deviations", some))
	return seconds
}

func lastLine(b *testing.B, url string, body any) gjson.Result {
	encoded, err := json.Marshal(body)
	require.NoError(b, err)
	response, err := http.Post(url, "application/json", bytes.NewReader(encoded))
	require.NoError(b, err)
	defer response.Body.Close()
	var last []byte
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		last = append(last[:0], lines.Bytes()...)
	}
	return gjson.ParseBytes(last)
}

// scanParts is the baseline: one goroutine that fetches every part, decompresses it, and checks that it is JSON.
func scanParts(b *testing.B, database *pgx.Conn, expected int) {
	decoder, err := zstd.NewReader(nil)
	require.NoError(b, err)
	defer decoder.Close()
	rows, err := database.Query(b.Context(), `SELECT data FROM config_parts`)
	require.NoError(b, err)
	var text []byte
	valid := 0
	for rows.Next() {
		if text, err = decoder.DecodeAll(rows.RawValues()[0], text[:0]); err == nil && gjson.ValidBytes(text) {
			valid++
		}
	}
	require.NoError(b, rows.Err())
	require.Equal(b, expected, valid)
}
