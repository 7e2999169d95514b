package history

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/yangtest"
)

func TestEachLeafGetsTheLastCauseThatCoversIt(t *testing.T) {
	write := func(id, resource string, at copies.Time) copies.Cause {
		return copies.Cause{RequestID: id, Resource: resource, Started: at, Finished: at}
	}
	event := func(user, resource string, at copies.Time) copies.Cause {
		return copies.Cause{User: user, Resource: resource, Started: at, Finished: at}
	}
	const found = 100
	s := newSuspects([]copies.Cause{
		write("too late", "/", 110), event("after", "/net:system", 105), event("plugin", "/net:ports/port=a", 60), write("second", "net:ports/port=a/mtu", 50),
		event("ann", "/net:system/name", 40), write("first", "ports/port=A", 30),
	}, found, yangtest.Schema())
	for path, who := range map[string]string{
		"/net:ports/port=a/mtu": "NCMP second", "/net:ports/port=a/mac": "NCMP first", "/net:ports/port=b/mtu": "outside NCMP ",
		"/net:system/name": "outside NCMP ann", "/net:system/serial": "outside NCMP after",
	} {
		cause := s.of(path)
		assert.Equal(t, who, cause.Source+" "+cause.RequestID+cause.User, path)
	}

	for _, resource := range []string{"net:restart", "ManagedElement=1#/attributes"} {
		assert.Equal(t, "r", newSuspects([]copies.Cause{write("r", resource, 50)}, found, yangtest.Schema()).of("/net:system/name").RequestID, resource)
	}
}
