package yang

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/yang/datapath"
)

func TestCheckFilter(t *testing.T) {
	s := testSchema(t)
	check := func(text string) (map[string][]string, error) {
		filter, err := datapath.ParseFilter(text)
		require.NoError(t, err)
		return s.CheckFilter(filter[0])
	}
	rule := map[string][]string{"rule": {"name", "priority"}}
	for path, want := range map[string]map[string][]string{
		"/": {}, "/x:ports/*/speed": {}, "/extras/data/anything[k=1]/below": {},
		"/routes/rule[priority=1]/via[.='x']": rule, "//rule=a": rule,
	} {
		listKeys, err := check(path)
		assert.NoError(t, err, path)
		assert.Equal(t, want, listKeys, path)
	}
	for path, cause := range map[string]string{
		"/ports/prot/speed": "the device's modules have no /ports/prot", "//nothing": "the device's modules have no //nothing", "/ping": "the device's modules have no /ping",
		"/routes/rule[via='x']": "/routes/rule names its entries only by name and priority", "/ports/port=a,b": "/ports/port names its entries only by name",
		"/ports=1": "/ports has no keys",
	} {
		_, err := check(path)
		assert.EqualError(t, err, cause, path)
	}
}

func TestListsThatDifferInTheirKeysHaveNone(t *testing.T) {
	merged := map[string][]string{}
	for i, names := range [][]string{{"a", "b"}, {"a", "b"}, {"b", "a"}, {"a", "b"}} {
		assert.Equal(t, i%2 == 0, MergeListKeys(merged, map[string][]string{"list": names}))
	}
	assert.Equal(t, map[string][]string{"list": {}}, merged)
}
