package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/services/config-manager/internal/document"
	"example.com/ncmp/services/config-manager/internal/yangtest"
)

var schema = yangtest.Schema()

const (
	device = `{
		"system":{"name":"r1","serial":"7","dns":["a","b"],"vlan":[1,2],"telnet":{"port":23}},
		"ports":{"port":[{"name":"ge-0/0/1","mtu":1500,"mac":"aa:bb","description":"up","route":[{"to":"x","metric":1,"via":"v"}]},{"name":"b","mtu":9000}]},
		"other:top":{"n":1}}`
	properties = `{"host":"r1","mtu":"9000","port":"ge-0/0/1","odd.name":"\",\"x\":\""}`
)

// audited returns each deviation as path, expected and actual; or the warnings; or an error's text.
func audited(t testing.TB, body string) string {
	checks, err := Parse([]byte(body))
	if err != nil {
		return err.Error()
	}
	values, err := checks.ValuesOf(properties)
	if err != nil {
		return err.Error()
	}
	plan, err := checks.Plan(schema, values)
	if err != nil {
		return err.Error()
	}
	parts, err := document.Split(schema, []byte(device))
	require.NoError(t, err)
	var names []string
	held, lines := map[string]string{}, plan.Warnings
	for _, part := range parts {
		names, held[part.Name] = append(names, part.Name), part.JSON
	}
	for _, name := range plan.PartsAmong(names) {
		plan.Check(document.Part{Name: name, JSON: held[name]}.In(schema), func(d Deviation) bool {
			lines = append(lines, fmt.Sprintf("%s %s|%s", d.Path, d.Expected, d.Actual))
			return true
		})
	}
	return strings.Join(lines, "; ")
}

const first = "/net:ports/port=ge-0%2F0%2F1"

var deviations = map[string]string{
	`"system","mustHave":{"net:system":{"serial":7,"vlan":[2]}}`:                  "",
	`"net:system","mustHave":{"name":"r2","vlan":[3],"clock":{"zone":"UTC"}}`:     `/net:system/clock/zone "UTC"|; /net:system/name "r2"|"r1"; /net:system/vlan=3 3|`,
	`"system/name","mustHave":"r1"`:                                               "",
	`"system/name","mustHave":{"net:name":"r2"}`:                                  `/net:system/name "r2"|"r1"`,
	`"/","mustHave":{"system":{"name":"r2"},"rule":[{"id":1}]}`:                   `/net:system/name "r2"|"r1"; /net:rule=1 {"id":1}|`,
	`"ports/port=ge-0%2F0%2F1","mustHave":{"port":[{"name":"ge-0/0/1","mtu":1}]}`: first + "/mtu 1|1500",
	`"ports/port=c","mustHave":{"mtu":1}`:                                         "/net:ports/port=c/mtu 1|",
	`"ports/port","mustHave":{"mtu":9000}`:                                        first + "/mtu 9000|1500",
	`"ports/port=*/mtu","mustHave":1500`:                                          "/net:ports/port=b/mtu 1500|9000",
	`"ports/port/route","mustHave":[{"to":"x","via":"w"}]`:                        first + `/route=x,1/via "w"|"v"`,
	`"ports","mustHave":{"port":[{"name":"ge-0/0/1","mac":"AA:BB"}]}`:             "",

	`"system/dns","mustBe":["b","a"]`:        `/net:system/dns [["b"],["a"]]|[["a"],["b"]]`,
	`"system/vlan","mustBe":[2,1]`:           "",
	`"system/vlan","mustBe":[]`:              "/net:system/vlan=1 |1; /net:system/vlan=2 |2",
	`"ports/port=b","mustBe":{"mtu":9000}`:   "",
	`"system/telnet","mustBe":{"telnet":{}}`: "/net:system/telnet/port |23",

	`"ports/port","mustNotHave":{"mtu":1500}`:                 first + "/mtu |1500",
	`"ports","mustNotHave":{"port":[{"name":"b"}]}`:           `/net:ports/port=b |{"name":"b","mtu":9000}`,
	`"system","mustNotHave":{"vlan":[2,3],"name":"r2"}`:       "/net:system/vlan=2 |2",
	`"system/telnet","mustNotExist":true`:                     `/net:system/telnet |{"port":23}`,
	`"ports/port/route=y","mustNotExist":true`:                "",
	`"system/vlan=01","mustNotExist":true`:                    "/net:system/vlan=1 |1",
	`"system","mustHave":{"name":"{{host}}"}`:                 "",
	`"ports/port={{ port }}","mustHave":{"mtu":"{{mtu}}"}`:    first + "/mtu 9000|1500",
	`"system","mustHave":{"name":"{{host}}-{{odd.name}}"}`:    `/net:system/name "r1-\",\"x\":\""|"r1"`,
	`"system","mustHave":{"name":"{{site}}"}`:                 `it lacks the public property "site"`,
	`"system/telent","mustNotExist":true`:                     `no module describes "telent", so it is compared as JSON`,
	`"top","mustHave":{"n":"2"}`:                              `no module describes "top", so it is compared as JSON; /other:top/n "2"|1`,
	`"system=1","mustNotExist":true`:                          "the rule for system=1 cannot be checked: system has 0 keys in the device's modules, not 1",
	`"system","mustHave":{}`:                                  "the rule for system cannot be checked: it names no leaf",
	`"ports/port=b","mustHave":[{"mtu":9000},{"mtu":1}]`:      "the rule for ports/port=b cannot be checked: it is for one entry, and its data has several",
	`"ports/port=b","mustHave":[{"name":"ge-0/0/1","mtu":1}]`: `the rule for ports/port=b cannot be checked: its data is for the entry "ge-0/0/1"`,
}

func TestRules(t *testing.T) {
	for rule, expected := range deviations {
		assert.Equal(t, expected, audited(t, `{"rules":[{"resource":`+rule+`}]}`), rule)
	}
}

func TestIgnoredNodesDoNotDeviate(t *testing.T) {
	const rules = `"rules":[{"resource":"ports","mustBe":{"port":[{"name":"ge-0/0/1","mtu":1500}]}}]`
	assert.Equal(t, first+`/mac |"aa:bb"`, audited(t, `{`+rules+`,"ignore":["description","ports/port/route","/net:ports/port=b"]}`))
}

func TestRulesThatCannotBeMeantAreRefused(t *testing.T) {
	for body, reason := range map[string]string{
		`{}`: "needs rules", `{"rules":[{"resource":"a"}]}`: "exactly one", `{"rules":[{"resource":"a","mustHave":null}]}`: "exactly one",
		`{"rules":[{"resource":"a","mustHave":1,"mustBe":1}]}`: "exactly one", `{"rules":[{"resource":"a","mustHav":1}]}`: "mustHav",
		`{"rules":[{"mustHave":1}]}`: "needs a resource", `{"rules":[{"resource":"a[@b=1]","mustHave":1}]}`: "is wrong", `{"rules":[{"resource":"/","mustBe":1}]}`: "needs an object",
		`{"rules":[{"resource":"a","mustBe":1}],"ignore":["/"]}`: "ignore takes", strings.Repeat(" ", MaxBytes+1): "at most",
	} {
		_, err := Parse([]byte(body))
		assert.ErrorContains(t, err, reason, "%.80s", body)
	}
}

func FuzzParse(f *testing.F) {
	for rule := range deviations {
		f.Add(`{"rules":[{"resource":` + rule + `}],"ignore":["mac"]}`)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if _, err := Parse([]byte(body)); err != nil {
			require.NotNil(t, problem.Of(err), err)
		} else {
			require.Equal(t, audited(t, body), audited(t, " "+body+"\n"))
		}
	})
}
