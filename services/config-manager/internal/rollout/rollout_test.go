package rollout

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/placeholder"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/services/config-manager/internal/change"
	"example.com/ncmp/services/config-manager/internal/yangtest"
)

const deletion = `"targetQuery":{},"operations":[{"operation":"delete","resourceIdentifier":"a"}]`

func parse(t *testing.T, members string) *Request {
	r, err := ParseRequest([]byte("{" + deletion + members + "}"))
	require.NoError(t, err)
	return r
}

func TestRequestsThatAreRefused(t *testing.T) {
	for body, want := range map[string]string{
		deletion + `,"maxFailure":3`:                                                    `It has "maxFailure"`,
		deletion + `,"maxFailures":-1`:                                                  "maxFailures cannot be a JSON number",
		deletion + `,"waves":["50%","10%"]`:                                             "each must be larger",
		deletion + `,"waves":[0]`:                                                       `"0" is neither`,
		deletion + `,"waves":["101%"]`:                                                  `"101%" is neither`,
		deletion + `,"waves":["NaN%"]`:                                                  `"NaN%" is neither`,
		deletion + `,"soak":"5"`:                                                        "soak must be a duration",
		deletion + `,"startAt":"tonight"`:                                               "must be times",
		deletion + `,"onFailure":"undo"`:                                                "pause or rollback",
		deletion + `,"window":"22:00-04:00"`:                                            "a time zone",
		deletion + `,"window":"Mon 22:00-04:00 Cork"`:                                   `"Cork" is not the name of a time zone`,
		deletion + `,"window":"Mo-Fr 22:00-04:00 UTC"`:                                  `"Mo-Fr" is neither a day`,
		deletion + `,"window":"22:00-25:00 UTC"`:                                        "two different times",
		deletion + `,"checks":[{"mustMatch":"/a["}]`:                                    "cps-path of a check is wrong",
		deletion + `,"checks":[{}]`:                                                     "exactly one of mustMatch",
		deletion + `,"placeholders":true`:                                               "no operation has one",
		deletion + `,"values":{"a":{"b":1}}`:                                            "needs placeholders",
		deletion + `,"restore":{"version":1}`:                                           "exactly one of operations",
		deletion + `,"targetIds":["a"]`:                                                 "not both",
		`"restore":{"version":1}`:                                                       "Give targetIds",
		`"targetQuery":{},"restore":{}`:                                                 "either a version",
		`"targetQuery":{},"operations":[{"options":1}]`:                                 `It has "options"`,
		`"targetQuery":{},"operations":[{"operation":"read","resourceIdentifier":"a"}]`: "must be create",
		`"targetQuery":{},"operations":[{"operation":"delete","resourceIdentifier":"a/{{b}}"}]`:     "no RESTCONF path",
		`"targetQuery":{},"operations":[{"operation":"patch","resourceIdentifier":"a","data":"<"}]`: "not JSON",
	} {
		_, err := ParseRequest([]byte("{" + body + "}"))
		require.ErrorContains(t, err, want, body)
		assert.Equal(t, 400, problem.Of(err).Status)
	}
}

func FuzzParseRequest(f *testing.F) {
	f.Add("{" + deletion + `,"waves":[1,"10%"],"window":"Sat,Mon-Wed 23:00-01:30 Australia/Lord_Howe","soak":"1m","checks":[{"mustMatch":"//a"}]}`)
	f.Add(`{"targetIds":["a"],"placeholders":true,"values":{"a":{"b":1}},"operations":[{"operation":"patch","resourceIdentifier":"/","data":{"yang-patch":{"edit":[{"target":"/a={{b}}"}]}}}]}`)
	schema := yangtest.Schema()
	f.Fuzz(func(t *testing.T, body string) {
		r, err := ParseRequest([]byte(body))
		if err != nil {
			require.NotNil(t, problem.Of(err))
			return
		}
		var stored Spec
		require.NoError(t, json.Unmarshal(r.Encode(), &stored))
		now := time.Now()
		_, closes := stored.Window.Next(now)
		assert.True(t, closes.IsZero() || closes.After(now))
		if intents, err := NewIntents(stored); err == nil {
			_, _ = intents.Of(&Device{Values: placeholder.Values{"b": `"/`}}, schema, nil)
		}
	})
}

func TestWaves(t *testing.T) {
	sizes := func(members string, total int, values ...string) (sizes []int) {
		devices := make([]*Device, total)
		for i := range devices {
			devices[i] = &Device{}
		}
		waves, err := parse(t, members).AssignWaves(devices, values)
		require.NoError(t, err)
		sizes = make([]int, waves)
		for _, d := range devices {
			sizes[d.Wave-1]++
		}
		return sizes
	}
	assert.Equal(t, []int{1, 4999, 45000}, sizes("", 50_000))
	assert.Equal(t, []int{1, 9}, sizes("", 10))
	assert.Equal(t, []int{7, 5, 5, 83}, sizes(`,"waves":["7%",5,"5"]`, 100))
	assert.Equal(t, []int{1, 2}, sizes(`,"waves":["0.01%",9,"100%"]`, 3))
	assert.Equal(t, []int{1, 3, 2}, sizes(`,"wavesBy":"site","waves":["Lund"]`, 6, "Cork", "Graz", "Cork", "Lund", "Graz", "Cork"))
	_, err := parse(t, `,"wavesBy":"site","waves":["Lnud"]`).AssignWaves([]*Device{{}}, []string{"Lund"})
	assert.ErrorContains(t, err, `waves names "Lnud"`)
}

func at(text string) time.Time {
	t, _ := time.Parse("2006-01-02 15:04", text)
	return t
}

func TestWindows(t *testing.T) {
	for _, c := range [][4]string{
		{"Mon-Fri 22:00-04:00 Europe/Dublin", "2026-07-04 02:00", "2026-07-03 21:00", "2026-07-04 03:00"}, // Friday's runs into Saturday
		{"Mon-Fri 22:00-04:00 Europe/Dublin", "2026-07-04 03:00", "2026-07-06 21:00", "2026-07-07 03:00"},
		{"00:30-03:00 Europe/Dublin", "2026-03-29 00:00", "2026-03-29 00:30", "2026-03-29 02:00"}, // the clocks go forward
		{"00:30-03:00 Europe/Dublin", "2026-10-24 12:00", "2026-10-24 23:30", "2026-10-25 03:00"},
		{"saturday, Sun 0:00 - 24:00 Asia/Tokyo", "2026-07-01 00:00", "2026-07-03 15:00", "2026-07-04 15:00"},
		{"Fri-Mon 09:00-10:00 UTC", "2026-07-06 10:00", "2026-07-10 09:00", "2026-07-10 10:00"},
	} {
		opens, closes := parse(t, `,"window":"`+c[0]+`"`).Window.Next(at(c[1]))
		assert.Equal(t, []time.Time{at(c[2]), at(c[3])}, []time.Time{opens.UTC(), closes.UTC()}, c)
	}
}

func TestAWaveWaitsSoaksAndIsApproved(t *testing.T) {
	policy := parse(t, `,"startAt":"2026-07-02T00:00:00Z","window":"02:00-04:00 UTC","soak":"3h","approval":"first"`).Policy
	r := &Rollout{Policy: policy, State: Running, Phase: PhaseWaiting, Wave: 1, Waves: 2}
	turn := func(now string, wave Counts, action Action, phase Phase, until string) {
		t.Helper()
		assert.Equal(t, action, r.Advance(at(now), wave))
		assert.Equal(t, []any{phase, at(until)}, []any{r.Phase, r.Until.UTC()})
	}
	turn("2026-07-01 03:00", Counts{Pending: 1}, Rest, PhaseWaiting, "2026-07-02 02:00")
	turn("2026-07-02 02:00", Counts{Pending: 1}, WriteWave, PhaseWriting, "")
	turn("2026-07-02 02:01", Counts{Changed: 1}, Rest, PhaseSoaking, "2026-07-02 05:01")
	turn("2026-07-02 05:01", Counts{Changed: 1}, CheckWave, PhaseChecking, "")
	r.Checked()
	turn("2026-07-02 05:02", Counts{Changed: 1}, Again, PhaseApproval, "")
	require.NoError(t, r.Control(Command{Name: "approve"}))
	require.ErrorContains(t, r.Control(Command{Name: "approve"}), "not waiting for approval")
	turn("2026-07-02 05:03", Counts{Pending: 1}, Rest, PhaseWaiting, "2026-07-03 02:00")

	require.NoError(t, r.Control(Command{Name: "undo"}))
	r.Advance(at("2026-07-02 05:04"), nil)
	r.Counts = Counts{UndoPending: 1}
	turn("2026-07-02 05:04", nil, UndoDevices, PhaseUndoing, "")
}

func TestGroupsGiveUpDetailToStayFew(t *testing.T) {
	groups := func(devices int, leaf func(i int) (path, from, to any)) (lines []string) {
		var g Grouping
		for i := range devices {
			path, from, to := leaf(i)
			g.Add(&Device{HandleID: fmt.Sprint(i), State: WouldChange, Leaves: []change.Leaf{{Path: fmt.Sprint("/a=", path), Old: fmt.Append(nil, from), New: fmt.Append(nil, to)}}})
		}
		for _, group := range g.Groups() {
			lines = append(lines, fmt.Sprintf("%d %s %d %d", group.Count, group.Changes[0].Path, len(group.Changes[0].Old), len(group.Changes[0].New)))
		}
		return lines
	}
	assert.Equal(t, []string{"3 /a=1 1 1", "2 /a=1 1 1"}, groups(5, func(i int) (_, _, _ any) { return 1, i % 2, 9 }))
	assert.Equal(t, []string{"500 /a=1 20 1", "500 /a=1 20 1"}, groups(1000, func(i int) (_, _, _ any) { return 1, i, i % 2 }))
	assert.Equal(t, []string{"1000 /a=1 1 20"}, groups(1000, func(i int) (_, _, _ any) { return 1, 0, i }))
	assert.Equal(t, []string{"1000 /a=* 1 1"}, groups(1000, func(i int) (_, _, _ any) { return i, 0, 1 }))
}
