package driver

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf/netconftest"
)

func TestLargeAnswersPassThroughASmallBudget(t *testing.T) {
	names := make([]string, 100_000)
	for i := range names {
		names[i] = fmt.Sprint("port-", i)
	}
	answers := answering(map[string]string{"get-config": netconftest.Ports(names...)})
	for _, framing := range []string{netconf.Base10, netconf.Base11} {
		r := startRig(t, []string{framing}, answers)
		var readers sync.WaitGroup
		for range 3 {
			readers.Go(func() {
				body, err := r.read(t.Context(), "ports")
				assert.NoError(t, err)
				assert.Equal(t, len(names), strings.Count(body, `"speed":1`))
			})
		}
		readers.Wait()
		assert.LessOrEqual(t, r.OpenSessions(), 2)
		assert.Eventually(t, func() bool { return r.memory.Stats().Used == 0 }, time.Minute, time.Millisecond)
	}

	_, err := startRig(t, candidate, answers, func(s *Settings) { s.MaxMessageBytes = 1 << 20 }).read(t.Context(), "ports")
	assert.ErrorContains(t, err, "NCMP_NETCONF_MAX_MESSAGE_BYTES")
}

func TestASilentDeviceDelaysNoOther(t *testing.T) {
	asked := make(chan struct{}, 10)
	r := startRig(t, candidate, answering(nil))
	silent := netconftest.StartSwitch(t, candidate, func(c netconftest.Call) string {
		if c.Name() != "get-schema" {
			return ""
		}
		asked <- struct{}{}
		return netconftest.Silence
	})
	ctx, giveUp := context.WithCancel(t.Context())
	failure := make(chan error)
	go func() {
		_, err := r.Read(ctx, plugin.Device{ID: "silent", Properties: map[string]string{"address": silent.Address, "login": netconftest.Login}}, plugin.Read{})
		failure <- err
	}()
	<-asked
	body, err := r.read(t.Context(), "ports/port=a/speed")
	require.NoError(t, err)
	assert.JSONEq(t, `{"switch:speed":1}`, body)
	giveUp()
	assert.Equal(t, 504, shown(t, <-failure).Status)
}

func TestAFailureToConnectNamesItsCauseAndNoAddress(t *testing.T) {
	r := startRig(t, candidate, answering(nil))
	r.server.RefuseLogins.Store(true)
	for cause, properties := range map[string]map[string]string{
		"refused the login":      r.device.Properties,
		"the device's host:port": {"login": netconftest.Login},
		"logins file":            {"address": r.server.Address, "login": "other"},
	} {
		_, err := r.Read(t.Context(), plugin.Device{ID: cause, Properties: properties}, plugin.Read{})
		assert.Contains(t, shown(t, err).Message, cause)
		assert.NotContains(t, shown(t, err).Message, "127.0.0.1")
	}
}
