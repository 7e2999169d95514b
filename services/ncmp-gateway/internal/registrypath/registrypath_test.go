package registrypath

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/cpspath"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

var fleet = []*inventory.Handle{
	{
		ID: "a", AlternateID: `/ME="a"`, ModuleSetTag: "v7", State: inventory.Ready, ModuleSet: "set", DataSync: true,
		Plugins: inventory.Plugins{Common: "c", Data: "d", Model: "m", DataJobsRead: "r", DataJobsWrite: "w"},
		Public:  `{"floor":"7","site":"O'Brien's"}`, Private: `{"port":"830"}`, StateChanged: time.Date(2026, 3, 1, 10, 15, 30, 0, time.UTC),
	},
	{ID: "b", DataProducer: "é", State: inventory.Ready, ModuleSet: "set", Public: `{"floor":"12","site":"7"}`, Private: "{}"},
	{ID: "c", State: inventory.Locked, LockReason: "MODULE_SYNC_FAILED", LockDetails: " Attempt #2 failed", Public: `{"floor":"-1"}`, Private: "{}"},
	{ID: "10", State: inventory.Advised, Public: "{}", Private: "{}"},
}

var selections = map[string]string{
	"//cm-handles":                      "a b c 10",
	"/dmi-registry/cm-handles/state":    "a b c 10",
	"//dmi-registry/cm-handles[@id=10]": "10",
	"//public-properties":               "a b c",
	"//lock-reason":                     "c",
	"//state/datastores":                "a b",

	"//state[@cm-handle-state='READY']":                          "a b",
	" // state [ @cm-handle-state = \"LOCKED\" ] \r\n":           "c",
	"//cm-handles[@cm-handle-state='ADVISED']":                   "10",
	"//state[@data-sync-enabled='false']":                        "b",
	"//state[@last-update-time='2026-03-01T10:15:30.000+0000']":  "a",
	"//operational[@sync-state='UNSYNCHRONIZED']":                "a",
	"//operational[@last-sync-time='']":                          "",
	`//cm-handles[@alternate-id="/ME=""a"""]`:                    "a",
	"//cm-handles[@alternate-id='']":                             "b c 10",
	"//cm-handles[@data-producer-identifier='é']":                "b",
	`//lock-reason[@reason="A" or @reason="MODULE_SYNC_FAILED"]`: "c",
	"//lock-reason[@reason='']":                                  "",
	"/dmi-registry/cm-handles[@dmi-service-name='c' and @dmi-data-service-name='d' and @dmi-model-service-name='m' " +
		"and @dmi-datajobs-read-service='r' and @dmi-datajobs-write-service='w']": "a",

	"//cm-handles[@id='c' or @id='a' and @module-set-tag='none']": "c",
	"//cm-handles[@id='a' and @module-set-tag='none' or @id='c']": "c",
	"//public-properties[@name='site' and @value='O''Brien''s']":  "a",
	"//public-properties[@name='site' and @value='7']":            "b",
	"//public-properties[@value=007]":                             "a b",
	"//public-properties[@name='floor' and @value>7]":             "b",
	"//public-properties[@name='floor' and @value>=7]":            "a b",
	"//public-properties[@name='floor' and @value=-1]":            "c",
	"//public-properties[@name='floor' and @value<7]":             "c",
	"//public-properties[@name='floor' and @value<=7]":            "a c",
	"//cm-handles[@id='b']/public-properties[@value=7]":           "b",

	"//state/cm-handle-state[text()='LOCKED']":                            "c",
	"//public-properties[@name='floor']/value[text()='7']":                "a",
	"//lock-reason[contains(@details,'#2')]":                              "c",
	"//public-properties[@name='floor'][contains(@value,'1')]":            "b c",
	"//public-properties/name[text()='site'][contains(@value,'B')]":       "a",
	"//lock-reason/ancestor::cm-handles":                                  "c",
	"//cm-handles[@id='a']/ancestor::cm-handles":                          "a",
	"//operational/ancestor::cm-handles[@id='b']":                         "b",
	"//operational/ancestor::cm-handles/state[@data-sync-enabled='true']": "a",

	"//additional-properties": "",
	"//cm-handles/additional-properties[@name='port' and @value=830]": "",
	"//additional-properties/ancestor::cm-handles":                    "",
	"//cm-handles[contains(@dmi-properties,'')]":                      "",
}

func TestPathsSelectHandles(t *testing.T) {
	for path, expected := range selections {
		selects, err := Compile(path)
		require.NoError(t, err, path)
		var ids []string
		for _, h := range fleet {
			if selects(h) {
				ids = append(ids, h.ID)
			}
		}
		assert.Equal(t, expected, strings.Join(ids, " "), path)
	}
}

// In each path, ^ stands before the place that the error must point at.
var faults = map[string]string{
	"^state":                                  `expected "/"`,
	"/^state":                                 "one of the nodes dmi-registry",
	"//^":                                     "expected a name",
	"//^*":                                    "expected a name",
	"//state/^":                               "expected a name",
	"//^status":                               "one of the nodes dmi-registry, cm-handles",
	"//cm-handles/^lock-reason":               "one of the nodes public-properties, additional-properties, state",
	"//lock-reason/^reason":                   "no node can follow",
	"//dmi-registry^":                         "no part of a cm handle",
	"//state/ancestor::dmi-registry^":         "no part of a cm handle",
	"//state/ancestor::^lock-reason":          "one of the nodes cm-handles, dmi-registry",
	"//state[@^colour='red']":                 "state has the leaves cm-handle-state, data-sync-enabled",
	"//datastores[@^a='b']":                   "datastores has no leaves",
	"//state/^colour[text()='red']":           "state has the leaves",
	"//state[^]":                              `expected "@"`,
	"//state[^(@cm-handle-state='READY')]":    `expected "@"`,
	"//state[@data-sync-enabled=^true]":       "text in quotes",
	"//state[@cm-handle-state=^‘READY’]":      "text in quotes",
	"//state[@cm-handle-state=^'READY]":       "not closed",
	"//state[@cm-handle-state^!='READY']":     "expected =",
	"//cm-handles[@id>^'a']":                  "> takes a whole number",
	"//cm-handles[@id=^99999999999999999999]": "18 digits",
	"//cm-handles[@id=1^.5]":                  `"and", "or" or "]"`,
	"//cm-handles[@id='é' ^AND @id='b']":      `"and", "or" or "]"`,
	"//cm-handles[@id='a'^":                   `"and", "or" or "]"`,
	"//cm-handles[@id='a'][^@id='b']":         `expected "contains"`,
	"//cm-handles[contains(@id,^7)]":          "text in quotes",
	"//cm-handles[contains(@id,'a')]^/state":  "should end here",
	"//cm-handles/^@id":                       "expected a name",
	"//state" + strings.Repeat(" ", cpspath.MaxBytes-7) + "^ ": "at most",
}

func TestErrorsPointAtThePlace(t *testing.T) {
	for marked, reason := range faults {
		before, after, _ := strings.Cut(marked, "^")
		_, err := Compile(before + after)
		var fault *cpspath.Error
		require.ErrorAs(t, err, &fault, "%.80s", marked)
		assert.Equal(t, utf8.RuneCountInString(before)+1, fault.Position, "%.80s: %v", marked, err)
		assert.Contains(t, fault.Reason, reason, "%.80s", marked)
	}
}

func FuzzCompile(f *testing.F) {
	for path := range selections {
		f.Add(path)
	}
	for marked := range faults {
		f.Add(strings.Replace(marked, "^", "", 1))
	}
	f.Fuzz(func(t *testing.T, path string) {
		selects, err := Compile(path)
		if err != nil {
			var fault *cpspath.Error
			require.ErrorAs(t, err, &fault)
			require.True(t, fault.Position >= 1 && fault.Position <= len(path)+1, err)
			return
		}
		for _, h := range fleet {
			other := *h
			other.Private = `{"other":"secret"}`
			require.Equal(t, selects(h), selects(&other), "the path sees private properties")
		}
	})
}

func FuzzAnyTextCanBeQuoted(f *testing.F) {
	for _, text := range []string{"", "'", `"`, "''", "a' or @id='b", "]/ancestor::x"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = text[:min(len(text), cpspath.MaxBytes/4)]
		for _, quote := range []string{"'", `"`} {
			selects, err := Compile("//cm-handles[@id=" + quote + strings.ReplaceAll(text, quote, quote+quote) + quote + "]")
			require.NoError(t, err)
			require.True(t, selects(&inventory.Handle{ID: text}))
			require.False(t, selects(&inventory.Handle{ID: text + "x"}))
		}
	})
}
