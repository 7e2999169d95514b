package chaos

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

// enrol registers the devices that stay, and the subscription whose changes are routed.
func (r *run) enrol() {
	c := r.newClient()
	devices := map[string][]string{}
	for _, p := range r.plugins {
		devices[p.url()] = p.handles
	}
	for _, one := range r.services[stub] {
		devices["grpc://"+one.grpc] = stack.IDs(one.name, 60)
		r.stubHandles = append(r.stubHandles, devices["grpc://"+one.grpc]...)
		copied := stack.IDs(copiedPrefix+one.name, copiedPerReplica)
		devices["grpc://"+one.grpc], r.copied = append(devices["grpc://"+one.grpc], copied...), append(r.copied, copied...)
		rolled := stack.IDs(rolledPrefix+one.name, r.RolledOut/replicaCount)
		devices["grpc://"+one.grpc], r.rolled = append(devices["grpc://"+one.grpc], rolled...), append(r.rolled, rolled...)
	}
	count := 0
	for url, handles := range devices {
		c.register(stack.Object{"dmiPlugin": url, "createdCmHandles": creations(handles[0], handles)})
		count += len(handles)
	}
	ready := stack.Object{"cmHandleQueryParameters": []stack.Object{{
		"conditionName": "cmHandleWithCpsPath", "conditionParameters": []stack.Object{{"cpsPath": "//state[@cm-handle-state='READY']"}},
	}}}
	require.True(r.t, r.await(func() bool { return len(c.search(ready)) == count }), "the devices are not READY")

	c.selectCopies()
	first := c.readRolled()

	routed := r.changingHandles()[:len(r.changingHandles())/2]
	s := c.newSubscription(routed, "/node")
	c.persist(call{route: history.SubscriptionRoute, method: http.MethodPost, path: stack.SubscriptionsPath,
		body: stack.Object{"subscriptionId": s.ID, "predicates": s.predicates, "topic": routedTopic}})
	require.True(r.t, r.await(func() bool { return c.subscriptions()[s.ID] == "ACCEPTED" }), "the first subscription is not accepted")
	r.record(func(h *history.History) {
		h.Rollout.First = first
		h.RoutedHandles, h.Subscriptions = routed, append(h.Subscriptions, s.Subscription)
	})
}

func creations(tag string, handles []string) (created []stack.Object) {
	for _, handle := range handles {
		created = append(created, stack.Object{"cmHandle": handle, "moduleSetTag": tag})
	}
	return created
}

// register takes a refusal that an earlier attempt can explain as a success.
func (c *client) register(body stack.Object) (once bool) {
	_, once = c.persist(call{route: history.RegistrationRoute, method: http.MethodPost, path: "/ncmpInventory/v1/ch", body: body, flaw: func(a answer) string {
		done := bytes.Contains(a.body, []byte(`"errorCode":"109"`)) || bytes.Contains(a.body, []byte(`"errorCode":"100"`))
		if a.status == http.StatusInternalServerError && !done {
			return string(a.body)
		}
		return ""
	}})
	return once
}

func (c *client) search(query stack.Object) (ids []string) {
	a, _ := c.persist(call{route: history.StatusRoute, method: http.MethodPost, path: "/ncmp/v1/ch/id-searches", body: query})
	a.into(&ids)
	return ids
}

// A registrar adds and removes devices of its own.
type registrar struct {
	// removable took one attempt. Any other may yet be registered again by a gateway that was frozen.
	removable []string
}

func (reg *registrar) step(c *client) {
	if len(reg.removable) > 0 && c.oneIn(2) {
		handle := takeOne(c.dice, &reg.removable)
		c.register(stack.Object{"dmiPlugin": c.steady.url(), "removedCmHandles": []string{handle}})
		c.record(func(h *history.History) {
			h.Registrations[slices.Index(h.Registrations, history.Registration{Handle: handle})].Removed = true
		})
		return
	}
	handle := c.newName("passing")
	if c.register(stack.Object{"dmiPlugin": c.steady.url(), "createdCmHandles": creations("", []string{handle})}) {
		reg.removable = append(reg.removable, handle)
	}
	c.record(func(h *history.History) {
		h.Registrations = append(h.Registrations, history.Registration{Handle: handle})
	})
}
