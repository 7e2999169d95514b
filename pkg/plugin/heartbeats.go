package plugin

import (
	"context"
	"maps"
	"sync"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
)

// repeatAfter lets a repeat through now and then, since another replica or a new registration can change the level.
const repeatAfter = time.Minute

// Heartbeat sets a device's trust level in NCMP, to COMPLETE or NONE. It returns at once, and
// the kit publishes the latest level. It drops repeats for a minute, so call it at each contact.
func (k *Kit) Heartbeat(_ context.Context, deviceID string, reachable bool) error {
	if deviceID == "" {
		return errNoDeviceID
	}
	k.heartbeats.set(deviceID, reachable, time.Now())
	return nil
}

type heartbeats struct {
	send  sendFunc
	topic string
	wake  service.Signal

	mu      sync.Mutex
	latest  map[string]heartbeat
	pending map[string]bool // whether each device is reachable
}

type heartbeat struct {
	reachable bool
	at        time.Time
}

func newHeartbeats(send sendFunc, topic string) *heartbeats {
	return &heartbeats{send: send, topic: topic, wake: service.NewSignal(), latest: map[string]heartbeat{}, pending: map[string]bool{}}
}

func (h *heartbeats) set(device string, reachable bool, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if last, known := h.latest[device]; !known || last.reachable != reachable || now.Sub(last.at) >= repeatAfter {
		h.latest[device], h.pending[device] = heartbeat{reachable, now}, reachable
		h.wake.Wake()
	}
}

// forget has the next heartbeat sent, whatever the last was.
func (h *heartbeats) forget(device string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.latest, device)
}

func (h *heartbeats) run(ctx context.Context) {
	flushing(ctx, repeatAfter, h.wake, h.publish)
}

func (h *heartbeats) publish(ctx context.Context) (failure error) {
	h.mu.Lock()
	levels := h.pending
	h.pending = map[string]bool{}
	h.mu.Unlock()
	var records []kafka.Record
	for device, reachable := range levels {
		level := "NONE"
		if reachable {
			level = "COMPLETE"
		}
		attributes := events.CloudEvent{ID: device, Source: events.SourceDMI, Type: "heartbeat", Time: time.Now()}
		records = append(records, kafka.Record{
			Topic: h.topic, Key: []byte(device), Headers: attributes.Headers(), Value: []byte(`{"data":{"trustLevel":"` + level + `"}}`),
		})
	}
	for i, err := range h.send(ctx, records...) {
		if err == nil {
			delete(levels, string(records[i].Key))
		} else {
			failure = err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.Copy(levels, h.pending) // a newer level replaces one that failed
	h.pending = levels
	return failure
}
