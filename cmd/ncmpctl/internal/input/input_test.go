package input

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func read[T any](text string, parse func(File) (T, error)) (none T, err error) {
	file, err := decode("f", strings.NewReader(text))
	if err != nil {
		return none, err
	}
	return parse(file)
}

func handlesOf(f File) ([]Handle, error) { return f.HandlesToRegister("grpc://p:1") }

func targetsOf(f File) ([]string, error) {
	targets, err := f.Targets("")
	return targets.Devices, err
}

func TestSpreadsheetsGiveTheSameHandles(t *testing.T) {
	const clean = "cmHandle,alternateId,public.Site,private.port\n007,\"SN=1,ME=å\",-1,830\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("cmHandle\talternateId\tpublic.Site\tprivate.port\r\n007\tSN=1,ME=å\t-1\t830\r\n")
	require.NoError(t, err)
	for _, text := range []string{
		clean, "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), utf16, clean + clean[:strings.Index(clean, "\n")],
		"```csv\n" + clean + "```\n",
		"sep=;\nDevices in Cork;;;\n\n CM Handle ;Alternate_ID;Public.Site;private.port;;\n;;;\n007 ;SN=1,ME=å;'-1;830;;\n# the end",
		"# say \"hi, all\n#note,,,\n#,cmHandle,alternateId,public.Site,private.port\n#1,007,\"SN=1,ME=å\",-1,830\n",
	} {
		handles, err := read(text, handlesOf)
		require.NoError(t, err, text)
		assert.Equal(t, []Handle{{
			ID: "007", AlternateID: "SN=1,ME=å", Plugin: "grpc://p:1", Public: map[string]string{"Site": "-1"}, Private: map[string]string{"port": "830"},
		}}, handles, text)
	}
}

func TestFaultsInASpreadsheetNameTheirLine(t *testing.T) {
	for text, cause := range map[string]string{
		"id,password\nn1,x":                           `line 1: the column "password" is unknown`,
		"id,handle\nn1,n2":                            `line 1: the column "handle" repeats`,
		"id,alternateId\n\nn1,SN=1,ME":                `line 3: "ME" is in a column`,
		"id\nn1\nn1":                                  "line 3: n1 is on line 2 too",
		"id,trustLevel\nn1,full":                      `line 2: the trustLevel "FULL"`,
		"id,alternateId\nn1,\"open":                   "line 2: extraneous or missing",
		"id\nn1\nG\xf6teborg":                         "line 3: it is not text in UTF-8",
		"id,public.a\nn1,x\n#n2,y":                    `line 3: "#n2" could be a device or a comment`,
		"id,public.a\ntotal-1,4\nTotal,4":             `line 3: "Total" looks like a sum`,
		"id,alternateId,public.site\nn1,SN=East,ME=9": `line 2: "SN=East" may go on with "ME=9"`,
		"id\nn1\u200b":                                "line 2: \"n1\\u200b\" has the invisible character U+200B",
		"id\nn1\n\uFEFFn2":                            "U+FEFF",
		"|id|\n|---|\n|n1|":                           "line 2: it is a table's rule",
		"n1\nn2":                                      "needs a header",
		" \n":                                         "is empty",
	} {
		_, err := read(text, handlesOf)
		assert.ErrorContains(t, err, cause)
	}
}

func TestTargets(t *testing.T) {
	for _, text := range []string{
		"n1\r\n#n2\r\n\"a,b\"\r\n\r\n", "Target\nn1\n\"a,b\"", "site;cmHandle;alternateId\nCork;n1;x\nLund;;a,b",
		"id;cmHandle\n1;n1\n2;a,b", "reference;cmHandle\n/ME=1;n1\na,b;", "rack;device\n#12;n1\n#13;a,b",
		"Name;Status\nn1;Active\na,b;Active", "Name;plan\ncmHandle;Name;Site\nn1;x\na,b;y", "device;name\nn1;eth0\ndevice;name\na,b;eth1",
	} {
		targets, err := read(text, targetsOf)
		require.NoError(t, err)
		assert.Equal(t, []string{"n1", "a,b"}, targets)
	}
	for text, cause := range map[string]string{
		"n1,Cork\n":                                "line 1: it has several columns",
		"id,device\n1,n1":                          `line 1: both "id" and "device" could name the devices`,
		"Name,Status,ID\nsw1,Active,1":             `both "Name" and "ID" could name the devices; say which with --column`,
		"ID,Serial\n1,ABC":                         `"ID" holds only numbers`,
		"sw1\nsw2\ndevice\nsw3":                    `line 1: "sw1" could be a device or a title`,
		"a1,Cork\ncmHandle,site\nd4,Lund":          `line 1: "a1" could be a device or a title`,
		"cmHandle,alternateId,site\n,SN=West,ME=7": `"SN=West" may go on with "ME=7"`,
		"\"sw1\nsw2\"":                             "invisible character U+000A",
		"id,site\n#n1,Cork":                        `line 2: "#n1" could be a device or a comment`,
	} {
		_, err := read(text, targetsOf)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAColumnSettlesADoubtAndTheSummarySaysWhatWasRead(t *testing.T) {
	const export = "Devices of Cork\nName,ID,dn,role\nsw1,1,\"SN=1\",a=b\n# sw2,2\nsw3,3,SN=3,\n"
	for column, want := range map[string][]string{"name": {"sw1", "sw3"}, "ID": {"1", "3"}, "dn": {"SN=1", "SN=3"}} {
		targets, err := read(export, func(f File) (Targets, error) { return f.Targets(column) })
		require.NoError(t, err)
		assert.Equal(t, want, targets.Devices)
		assert.Regexp(t, `(?i)^2 devices from the column "`+column+`"; passed over 2 lines`, targets.Summary())
	}
	_, err := read(export, func(f File) (Targets, error) { return f.Targets("host") })
	assert.ErrorContains(t, err, `one column "host"`)
}

func TestARegistrationTakesNoUnknownMember(t *testing.T) {
	_, err := read("createdCmHandles:\n- {cmHandle: a, publicCmHandleProperties: {any: b}}", File.Registration)
	require.NoError(t, err)
	for _, text := range []string{"createdCmHandles:\n- {cmHandle: a, typo: {}}", "typo: []", "upgradedCmHandles: {typo: a}", `{"updatedCmHandles":[{"typo":1}]}`} {
		_, err := read(text, File.Registration)
		assert.ErrorContains(t, err, `"typo" is unknown`)
	}
}

func TestMergeKeysAndTheVersionDirective(t *testing.T) {
	body, err := read("%YAML 1.2\n---\na: &a {mtu: 1500, up: true}\nb: &b {up: false, x: 1}\nc:\n  <<: [*a, *b]\n  mtu: 9000\n", File.Body)
	require.NoError(t, err)
	assert.Contains(t, string(body), `"c":{"up":true,"x":1,"mtu":9000}`)
}

func TestAReadOfAnOpenPipeCanBeInterrupted(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	_, err := Read(ctx, pipe)
	assert.ErrorContains(t, err, "interrupted")
	require.NoError(t, os.WriteFile(pipe, nil, 0)) // ends the read that was left waiting
}

func TestBodies(t *testing.T) {
	const want = `{"z":18446744073709551616,"a":[1.10,"01",true,null,"no","2026-01-01"],"b":"<"}`
	for _, text := range []string{"\uFEFF " + want + "\r\n", "---\r\nz: 18446744073709551616\r\na: [1.10, '01', True, ~, 'no', 2026-01-01] # six\r\nb: <\r\n---\r\n"} {
		body, err := read(text, File.Body)
		require.NoError(t, err)
		assert.Equal(t, want, string(body))
	}
	for text, cause := range map[string]string{
		"{\n“a”: 1}":                "line 2: it is not JSON",
		"a: 1\ncode: 01":            "line 2: 01 could be a number or text",
		"a: 1\na: 2":                `line 2: "a" is given twice`,
		"a: 1\n---\nb:":             "a second YAML document",
		"a:\n\tb: 1":                "line 2",
		"a: &a [*a]":                "nests too deeply",
		"a: &a {<<: *a}":            "nests too deeply",
		"a: !vault |\n  secret":     "line 1: the tag !vault",
		"a: 1\npassword: !Winter24": "line 2: the tag !Winter24",
		"password: &Winter24":       "&Winter24 is an anchor",
		"a: 1\npassword: *Winter24": "line 2: it is not YAML",
		"colour: #ff0000\nb: 1":     `the value of "colour" starts with #`,
		"shutdown: no":              "no could be a boolean or text",
		"cell:\n\u00a0\u00a0id: 1":  "line 2: \"\\u00a0\\u00a0id\" has a space",
		"cell:\n  id:\u00a01":       "line 2",
		"a:\u00a01\nb: 2":           `see ":\u00a0" on line 1`,
		"cell:\n\tid: 1":            `see "\t" on line 2`,
		"```yaml\na: 1\n```":        "see \"`\" on line 1",
		"list:\n- a\n  - b":         "line 3: it is indented too far",
		"next-hop: 2001:db8::":      "line 1: it is not YAML",
		"{\"a\":1,\n\"a\":2}":       `line 2: "a" is given twice`,
		"just words":                "no JSON or YAML object",
	} {
		_, err := read(text, File.Body)
		assert.ErrorContains(t, err, cause)
	}
}

func FuzzFiles(f *testing.F) {
	f.Add("id;public.a\nn1;\"x\"\n")
	f.Add("a: &x [1, {b: c}]\nd: *x\n")
	f.Fuzz(func(t *testing.T, text string) {
		var fault *Error
		if body, err := read(text, File.Body); err != nil {
			require.ErrorAs(t, err, &fault)
		} else {
			require.True(t, json.Valid(body), "%s", body)
		}
		if handles, err := read(text, handlesOf); err != nil {
			require.ErrorAs(t, err, &fault)
		} else if targets, err := read(text, targetsOf); err == nil {
			require.NotContains(t, targets, "")
			require.GreaterOrEqual(t, len(targets), len(handles))
		}
	})
}
