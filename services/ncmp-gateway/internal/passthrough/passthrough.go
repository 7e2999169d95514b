// Package passthrough makes the calls to plugins that a client waits for.
package passthrough

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// queuePatience lets a burst through, and turns callers away from a plugin that is stuck.
const queuePatience = 2 * time.Second

// Error is a plugin's failure of a read, create, update, patch or delete.
type Error struct {
	Operation string
	Failure   *dmi.Error
}

func (e *Error) Error() string {
	return e.Operation + ": " + e.Failure.Error()
}

// Caller caps the calls to each plugin, so that a slow one holds up no other.
type Caller struct {
	plugins  *dmi.Plugins
	maxCalls int64
	slots    sync.Map // plugin URL to *semaphore.Weighted
}

// NewCaller returns a Caller that makes up to maxCalls to each plugin at a time.
func NewCaller(plugins *dmi.Plugins, maxCalls int) *Caller {
	return &Caller{plugins: plugins, maxCalls: int64(maxCalls)}
}

// Call makes one call, and never repeats it.
func (c *Caller) Call(ctx context.Context, pluginURL, operation string, call func(dmi.Client) (dmi.Answer, error)) (dmi.Answer, error) {
	entry, _ := c.slots.LoadOrStore(pluginURL, semaphore.NewWeighted(c.maxCalls))
	slots := entry.(*semaphore.Weighted)
	queueing, cancel := context.WithTimeout(ctx, queuePatience)
	defer cancel()
	if slots.Acquire(queueing, 1) != nil {
		return dmi.Answer{}, problem.Overloaded("Too many calls are waiting for the dmi plugin", "NCMP_PLUGIN_MAX_CALLS")
	}
	defer slots.Release(1)

	var answer dmi.Answer
	client, err := c.plugins.At(pluginURL)
	if err == nil {
		answer, err = call(client)
	}
	if err != nil {
		return dmi.Answer{}, &Error{Operation: operation, Failure: dmi.AsError(err)}
	}
	return answer, nil
}
