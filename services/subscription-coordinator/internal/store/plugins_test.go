package store

import (
	"slices"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/selector"
)

// A plugin is one of a world's.
type plugin struct {
	inbox []kafka.Record
	holds map[string]bool
	// perDevice plugins give a verdict for each device. rejects has the verdicts given, by ce_id and for them by device.
	perDevice bool
	rejects   map[string]bool
}

// publish may crash before it has noted what it sent, which is then sent again.
func (w *world) publish(name string) {
	messages, err := w.Messages(w.t.Context(), name)
	require.NoError(w.t, err)
	for _, message := range messages {
		require.LessOrEqual(w.t, message.Record.Size(), w.policy.MaxRecordBytes(name))
		w.plugins[name].inbox = append(w.plugins[name].inbox, message.Record)
	}
	if len(messages) > 0 && !w.fault(5) {
		require.NoError(w.t, w.Delete(w.t.Context(), messages))
	}
}

// serve may drop a request, reject it, or apply it and lose or repeat the reply. A plugin that
// gives verdicts does so for each device, in one reply or in several, and may say that it cannot reach one.
func (w *world) serve(name string) {
	p := w.plugins[name]
	if len(p.inbox) == 0 {
		return
	}
	record, attributes := p.inbox[0], events.ReadCloudEvent(p.inbox[0])
	if p.inbox = p.inbox[1:]; w.fault(6) {
		return
	}
	body, err := events.DecodePluginSubscription(record.Value)
	require.NoError(w.t, err)
	var verdicts events.Verdicts
	for _, h := range body.Handles {
		if len(h.Private) > 0 || !w.diverges {
			require.Equal(w.t, map[string]string{"for": name}, h.Private)
		}
		verdict := w.judge(p, attributes.ID, h.ID)
		// What became of a device that is unreachable is not known.
		if verdict.Status == events.VerdictAccepted || verdict.Status == events.VerdictUnreachable && w.fault(2) {
			for _, unit := range slices.DeleteFunc(unitsIn(name, body), func(unit string) bool { return deviceOf(unit) != h.ID }) {
				if delete(p.holds, unit); attributes.Type == events.SubscriptionCreateRequest {
					p.holds[unit] = true
				}
			}
		}
		verdicts = append(verdicts, verdict)
	}
	replies := []kafka.Record{events.NewSubscriptionReply(verdicts[0].Status == events.VerdictAccepted).Record("", attributes, "reply", w.now)}
	if p.perDevice {
		replies = nil
		for some := range slices.Chunk(verdicts, 1+w.random.IntN(3)) {
			replies = append(replies, some.Records("", attributes, func() string { return "reply" }, w.now)...)
		}
	}
	for _, reply := range replies {
		for again := !w.fault(6); again; again = w.fault(4) {
			w.replies = append(w.replies, reply)
		}
	}
}

func (w *world) judge(p *plugin, requestID, device string) events.Verdict {
	verdict := events.Verdict{Status: events.VerdictAccepted, Handles: []string{device}}
	if p.perDevice {
		requestID += device
	}
	if _, seen := p.rejects[requestID]; !seen {
		p.rejects[requestID] = w.fault(5)
	}
	if p.rejects[requestID] {
		verdict.Status, verdict.Reason = events.VerdictRejected, device+" refuses"
		w.refusals[device] = w.refusals[device] || p.perDevice
	} else if p.perDevice && w.fault(4) {
		verdict.Status, verdict.Reason = events.VerdictUnreachable, device+" is down"
	}
	return verdict
}

func unitsIn(plugin string, body events.PluginSubscription) (units []string) {
	for _, p := range body.Predicates {
		for _, handle := range p.Targets {
			for _, path := range p.Scope.Paths {
				units = append(units, unitName(plugin, handle, p.Scope.Datastore, path))
			}
		}
	}
	if body.Job != nil {
		for _, text := range selector.Split(body.Job.Target.Selectors) {
			units = append(units, unitName(plugin, "", "", text))
		}
	}
	return units
}
