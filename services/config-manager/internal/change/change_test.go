package change

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/placeholder"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/config-manager/internal/audit"
	"example.com/ncmp/services/config-manager/internal/yangtest"
)

type device struct {
	t      *testing.T
	schema *yang.Schema
	data   *yang.Tree
}

func newDevice(t *testing.T) *device {
	d := &device{t: t, schema: yangtest.Schema()}
	var err error
	d.data, err = d.schema.Root().DecodeJSON([]byte(yangtest.Configuration))
	require.NoError(t, err)
	return d
}

func (d *device) answer(answers Answers, reads []Read) Answers {
	for _, read := range reads {
		answers[read] = yangtest.Read(d.schema, d.data, read.Resource)
	}
	return answers
}

func (d *device) plan(intent *Intent, err error) (*Plan, error) {
	if err != nil {
		return nil, err
	}
	answers := d.answer(Answers{}, intent.Reads(nil))
	return intent.Plan(d.answer(answers, intent.Reads(answers)))
}

func (d *device) write(writes []Write, err error) {
	d.t.Helper()
	require.NoError(d.t, err)
	for _, w := range writes {
		d.data, err = yangtest.Write(d.schema, d.data, w.Operation, w.Resource, w.Data)
		require.NoError(d.t, err, w)
	}
}

// writes reads lines such as `patch system {"system":{}}`.
func writes(lines ...string) (all []Write) {
	for _, line := range lines {
		parts := append(strings.SplitN(line, " ", 3), "")
		all = append(all, Write{Operation: parts[0], Resource: parts[1], Data: parts[2]})
	}
	return all
}

func leaves(p *Plan) string {
	var lines []string
	for _, leaf := range p.Leaves {
		lines = append(lines, fmt.Sprintf("%s %s>%s", path.Base(leaf.Path), leaf.Old, leaf.New))
	}
	return strings.Join(lines, ", ")
}

func taking(patches bool) TakesPatch {
	return func() (bool, error) { return patches, nil }
}

func TestAChangeIsPlannedWrittenAndUndoneExactly(t *testing.T) {
	ofWrites := func(lines ...string) func(*yang.Schema) (*Intent, error) {
		return func(schema *yang.Schema) (*Intent, error) { return OfWrites(schema, writes(lines...), false) }
	}
	ofConfiguration := func(text string) func(*yang.Schema) (*Intent, error) {
		return func(schema *yang.Schema) (*Intent, error) {
			return OfConfiguration(schema, func() (string, error) { return text, nil }), nil
		}
	}
	for want, intent := range map[string]func(*yang.Schema) (*Intent, error){
		`mtu 1500>9000, description >"x"`: ofWrites(`patch ports/port=eth0 {"port":[{"mtu":9000,"description":"x"}]}`),
		`dhcp true>, address >"a"`:        ofWrites(`update ports/port=eth0/address {"address":"a"}`),
		`name >"a/b", mtu >1`:             ofWrites(`create ports {"port":[{"name":"a/b"}]}`, `patch ports/port=a%2Fb {"port":[{"mtu":1}]}`),
		`id 2>, action "drop">`:           ofWrites(`delete rule=2`),
		`dns=z "z">, telnet >{}`:          ofWrites(`delete system/dns=z`, `create system {"telnet":{}}`),
		`zone "UTC">, description "up">"down"`: ofWrites(`patch / {"yang-patch":{"patch-id":"p","edit":[{"edit-id":"1","operation":"remove","target":"/system/clock"},` +
			`{"edit-id":"2","operation":"merge","target":"/ports/port=eth1/description","value":{"description":"down"}}]}}`),
		`name "a">"b", zone "UTC">`: ofConfiguration(strings.NewReplacer(`"a"`, `"b"`, `,"clock":{"zone":"UTC"}`, "").Replace(yangtest.Configuration)),
		`mtu >1500, name >"eth2", mtu >1500, dns=y "y">`: func(schema *yang.Schema) (*Intent, error) {
			checks, _ := audit.Parse([]byte(`{"rules":[{"resource":"ports/port","mustHave":{"mtu":1500}},{"resource":"ports/port=eth2","mustHave":{"name":"eth2","mtu":1500}},
				{"resource":"system","mustNotHave":{"dns":["y"]}}]}`))
			rules, _ := checks.Plan(schema, nil)
			return OfRules(schema, rules)
		},
	} {
		for _, patches := range []bool{true, false} {
			d := newDevice(t)
			first := d.data
			plan, err := d.plan(intent(d.schema))
			require.NoError(t, err, want)
			assert.ElementsMatch(t, strings.Split(want, ", "), strings.Split(leaves(plan), ", "))
			sent, err := plan.Writes(taking(patches))
			assert.True(t, len(sent) == 1 || !patches, want)
			d.write(sent, err)
			effect, err := plan.Record.Verify(d.schema, d.answer(Answers{}, plan.Record.Reads()), true)
			require.NoError(t, err)
			assert.Empty(t, effect.Missed+effect.Altered, want)

			d.write(plan.Record.Undo(d.schema, d.answer(Answers{}, plan.Record.Reads()), false, taking(patches)))
			assert.Empty(t, yang.Diff(d.schema.Root(), first, d.data).Changes, want)
		}
	}
}

func TestAPlanFailsWhereTheDeviceWould(t *testing.T) {
	for line, want := range map[string]string{
		`delete ports/port=eth7`:                       "/net:ports/port=eth7: does not exist",
		`patch ports/port=eth7 {"port":[{"mtu":1}]}`:   "/net:ports/port=eth7: does not exist",
		`update ports/port=eth7/mtu {"mtu":1}`:         "/net:ports/port=eth7: does not exist",
		`create ports {"port":[{"name":"eth0"}]}`:      "exists already",
		`patch ports/port=eth0 {"port":[{"speed":1}]}`: `its modules refuse the write: /net:ports/port=eth0: unknown node "speed"`,
		`update ports/port=eth0/mtu {"mtu":70000}`:     "outside the range",
		`create restart {}`:                            ErrNotData.Error(),
	} {
		d := newDevice(t)
		_, err := d.plan(OfWrites(d.schema, writes(line), false))
		assert.ErrorContains(t, err, want, line)
	}

	schema := yangtest.Schema()
	intent, err := OfWrites(schema, writes(`delete ports/port=eth0`), false)
	require.NoError(t, err)
	_, err = intent.Plan(Answers{intent.Reads(nil)[0]: `{"port":[{"name":"eth0","vendor:secret":1}]}`})
	assert.ErrorContains(t, err, `it holds "vendor:secret", which none of its modules describes`)
}

func TestManyEditsShareOneScope(t *testing.T) {
	var lines []string
	for i := range 40 {
		lines = append(lines, fmt.Sprintf(`update ports/port=eth0/route=r%d,1 {"route":[{"via":"x"}]}`, i))
	}
	intent, err := OfWrites(yangtest.Schema(), writes(lines...), false)
	require.NoError(t, err)
	assert.Equal(t, []string{"net:ports/port=eth0"}, intent.Scopes())
}

func TestWhatADeviceMakesOfAWriteIsToldFromTheChangesOfOthers(t *testing.T) {
	for _, c := range []struct {
		then     string
		effect   Effect
		conflict string
	}{
		{then: `update ports/port=eth9/mtu {"mtu":1500}`}, // a default
		{then: `update ports/port=eth0/description {"description":"$6$hash"}`, effect: Effect{Altered: "/net:ports/port=eth0/description"}},
		{then: `delete ports/port=eth0/description`, effect: Effect{Missed: "/net:ports/port=eth0/description"}},
		{then: `update ports/port=eth1/mtu {"mtu":1}`, conflict: "/net:ports/port=eth1/mtu has been changed since"},
	} {
		d := newDevice(t)
		first := d.data
		plan, err := d.plan(OfWrites(d.schema, writes(`patch ports {"ports":{"port":[{"name":"eth0","description":"$0$clear"},{"name":"eth9"}]}}`), false))
		require.NoError(t, err)
		d.write(plan.Writes(nil))
		d.write(writes(c.then), nil)
		answers := d.answer(Answers{}, plan.Record.Reads())
		effect, err := plan.Record.Verify(d.schema, answers, true)
		require.NoError(t, err)
		effect.Changed = ""
		assert.Equal(t, c.effect, effect)

		if _, err := plan.Record.Undo(d.schema, answers, false, taking(true)); c.conflict != "" {
			require.EqualError(t, err, c.conflict)
		}
		d.write(plan.Record.Undo(d.schema, answers, c.conflict != "", taking(true)))
		assert.Empty(t, yang.Diff(d.schema.Root(), first, d.data).Changes, c.then)
	}
}

func TestAFingerprintIgnoresSpelling(t *testing.T) {
	intent, err := OfWrites(yangtest.Schema(), writes(`patch system {"system":{"name":"b"}}`), false)
	require.NoError(t, err)
	of := func(answer string) string {
		plan, err := intent.Plan(Answers{intent.Reads(nil)[0]: answer})
		require.NoError(t, err)
		return plan.Fingerprint()
	}
	assert.Equal(t, of(`{"system":{"vlan":[1,2],"serial":5}}`), of(`{"net:system":{"serial":"5","vlan":[2,1]}}`))
	assert.NotEqual(t, of(`{"system":{"dns":["a","b"]}}`), of(`{"system":{"dns":["b","a"]}}`))
}

func TestPlaceholdersAreTypedAndNeverSpliced(t *testing.T) {
	values := placeholder.Values{"port": `a/b,"c" {{mtu}}`, "mtu": "9000", "on": "true", "text": `x","mtu":"1`}
	const entry = `{"port":[{"mtu":"{{mtu}}","dhcp":"{{ on }}","description":"at {{text}}"}]}`
	const typed = `{"net:port":[{"name":"a/b,\"c\" {{mtu}}","mtu":9000,"description":"at x\",\"mtu\":\"1","dhcp":true}]}`
	for _, line := range []string{
		`update ports/port={{port}} ` + entry,
		`patch ports {"yang-patch":{"patch-id":"p","edit":[{"edit-id":"1","operation":"merge","target":"/port={{port}}","value":` + entry + `}]}}`,
	} {
		intent, err := OfWrites(yangtest.Schema(), []Write{writes(line)[0].Filled(values)}, true)
		require.NoError(t, err)
		assert.Equal(t, []string{"net:ports/port=a%2Fb%2C%22c%22%20%7B%7Bmtu%7D%7D"}, intent.Scopes())
		assert.Contains(t, intent.only[0].Data, typed)
	}
}

func TestChecks(t *testing.T) {
	d := newDevice(t)
	run := func(path string, mustMatch bool) (Read, error) {
		c, err := NewCheck(d.schema, "", path, mustMatch)
		if err != nil {
			return Read{}, err
		}
		return c.Read, c.Run(d.answer(Answers{}, []Read{c.Read}))
	}
	read, err := run("/ports/port[@mtu=1500]", true)
	require.NoError(t, err)
	assert.Equal(t, Read{Datastore: dmi.Operational, Resource: "net:ports"}, read)
	_, err = run("//port[@mtu>1500]", true)
	require.EqualError(t, err, "a check failed: nothing matches //port[@mtu>1500]")
	_, err = run("//rule[@action='drop']", false)
	require.EqualError(t, err, "a check failed: /rule[@id='2'] matches //rule[@action='drop']")
	_, err = run("//port[@mut>1]", false)
	require.ErrorContains(t, err, `its modules have no "mut"`)
}
