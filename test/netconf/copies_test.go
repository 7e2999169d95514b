package netconf

import (
	"os/user"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func TestHistoryTellsAChangeOnTheDeviceFromOneThroughNCMP(t *testing.T) {
	r := startRigWith(t, stack.Options{ConfigManagers: true})
	me, err := user.Current()
	require.NoError(t, err)
	const baseline, location = stack.Configurations + "/baselines/site", "/" + system + "/location"
	r.editDirectly(t, locationConfig("Cork"))
	r.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "s", "predicates": []object{stack.Predicate([]string{"router"}, "/")}}).Expect(201)
	r.AwaitSubscription(t, "s", "ACCEPTED")
	r.Do(t, put, baseline, object{
		"targetQuery": stack.SearchBody(stack.Condition("hasAllModules", "moduleName", "ietf-system")),
		"rules":       []object{{"resource": system, "mustHave": object{"location": "Cork"}}},
	}).Expect(201)
	r.AwaitVersion(t, "router", 1)
	assert.Equal(t, 1, r.Do(t, get, baseline+"/report", nil).Report().Count("compliant"))

	r.editDirectly(t, locationConfig("Galway"))
	r.AwaitVersion(t, "router", 2)
	outside := stack.ChangedLeaf{Path: location, Old: []byte(`"Cork"`), New: []byte(`"Galway"`)}
	outside.Cause.Source, outside.Cause.User = "outside NCMP", me.Username
	assert.Equal(t, []stack.ChangedLeaf{outside}, r.Diff(t, "router", ""))
	assert.Equal(t, []string{"router " + location + " Cork Galway"}, r.Do(t, get, baseline+"/report", nil).Report().Rows("deviation", "cmHandleId", "path", "expected", "actual"))

	written := r.Do(t, patch, stack.DataPath("router", system), `{"ietf-system:system":{"location":"Cork"}}`).Expect(200)
	r.AwaitVersion(t, "router", 3)
	changes := r.Diff(t, "router", "")
	require.Len(t, changes, 1)
	assert.Equal(t, "NCMP "+written.Header.Get("X-Request-Id"), changes[0].Cause.Source+" "+changes[0].Cause.RequestID)

	r.Do(t, put, "/ncmp/v1/ch/router/data-sync?dataSyncEnabled=true", nil).Expect(200)
	stack.AwaitValue(t, "the cache", func() (string, bool) {
		body := r.Do(t, get, "/ncmp/v1/ch/router/data/ds/ncmp-datastore:operational?resourceIdentifier=/system", nil).Body
		return body, body == `{"sys:system":{"hostname":"router","location":"Cork"}}`
	})
}
