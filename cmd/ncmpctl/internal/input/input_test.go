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

func handlesOf(f File) ([]Handle, error) { return f.Handles("grpc://p:1") }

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
		"id,password\nn1,x":               `line 1: the column "password" is unknown`,
		"id,handle\nn1,n2":                `line 1: the column "handle" repeats`,
		"id,alternateId\n\nn1,SN=1,ME":    `line 3: "ME" is in a column`,
		"id\nn1\nn1":                      "line 3: n1 is on line 2 too",
		"id,trustLevel\nn1,full":          `line 2: the trustLevel "FULL"`,
		"id,alternateId\nn1,\"open":       "line 2: extraneous or missing",
		"id\nn1\nG\xf6teborg":             "line 3: it is not text in UTF-8",
		"id,public.a\nn1,x\n#n2,y":        `line 3: "#n2" could be a device or a comment`,
		"id,public.a\ntotal-1,4\nTotal,4": `line 3: "Total" looks like a sum`,
		"n1\nn2":                          "needs a header",
		" \n":                             "is empty",
	} {
		_, err := read(text, handlesOf)
		assert.ErrorContains(t, err, cause)
	}
}

func TestTargets(t *testing.T) {
	for _, text := range []string{
		"n1\r\n#n2\r\n\"a,b\"\r\n\r\n", "Target\nn1\n\"a,b\"", "site;cmHandle;alternateId\nCork;n1;x\nLund;;a,b",
		"id;cmHandle\n1;n1\n2;a,b", "reference;cmHandle\n/ME=1;n1\na,b;", "rack;device\n#12;n1\n#13;a,b",
	} {
		targets, err := read(text, File.Targets)
		require.NoError(t, err)
		assert.Equal(t, []string{"n1", "a,b"}, targets)
	}
	for text, cause := range map[string]string{
		"n1,Cork\n":         "line 1: it has several columns",
		"id,device\n1,n1":   `line 1: both "id" and "device" could name the devices`,
		"id,site\n#n1,Cork": `line 2: "#n1" could be a device or a comment`,
	} {
		_, err := read(text, File.Targets)
		assert.ErrorContains(t, err, cause)
	}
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
	for _, text := range []string{"\uFEFF " + want + "\r\n", "---\r\nz: 18446744073709551616\r\na: [1.10, '01', True, ~, no, 2026-01-01] # six\r\nb: <\r\n---\r\n"} {
		body, err := read(text, File.Body)
		require.NoError(t, err)
		assert.Equal(t, want, string(body))
	}
	for text, cause := range map[string]string{
		"{\n“a”: 1}":     "line 2: it is not JSON",
		"a: 1\ncode: 01": "line 2: 01 could be a number or text",
		"a: 1\na: 2":     `line 2: "a" is given twice`,
		"a: 1\n---\nb:":  "a second YAML document",
		"a:\n\tb: 1":     "line 2",
		"a: &a [*a]":     "nests too deeply",
		"just words":     "no JSON or YAML object",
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
		} else if targets, err := read(text, File.Targets); err == nil {
			require.NotContains(t, targets, "")
			require.GreaterOrEqual(t, len(targets), len(handles))
		}
	})
}
