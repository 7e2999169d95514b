package conformance

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// verdictForEach subscribes to a device that works and one that is down.
func (s *session) verdictForEach(ctx context.Context) error {
	switch {
	case s.Watch == "":
		return skip("give --watch")
	case s.DownDevice == "" && len(s.DownPrivate) == 0:
		return skip("give --down-device or --down-private")
	}
	form, down := s.forms()[0], cmp.Or(s.DownDevice, s.Device+"-down")
	form.Handles = append(form.Handles, events.SubscribedHandle{ID: down, Private: s.downProperties()})
	form.Predicates[0].Targets = []string{s.Device, down}
	return s.with(ctx, form, func(_ *session, ctx context.Context, sub subscription) error {
		sub.perDevice = true
		verdict := sub.awaitVerdicts(ctx, map[string]string{s.Device: events.VerdictAccepted, down: events.VerdictUnreachable})
		if verdict != nil && !isSkip(verdict) {
			return verdict
		}
		// Its reply is awaited, since the next check's requests may be in another partition. It may be about some devices only.
		end := sub.request(events.SubscriptionDeleteRequest, s.addressee())
		err := sub.publish(ctx, end)
		for ended := err != nil; !ended; {
			var reply kafka.Record
			reply, err = sub.replies.next("a reply to the delete", sub.id)
			ended = err != nil || reply.Header(events.HeaderType) == events.SubscriptionDeleteResponse
		}
		return cmp.Or(err, verdict)
	})
}

// awaitVerdicts sends a create, and reads replies until each device has had its wanted status.
func (sub subscription) awaitVerdicts(ctx context.Context, wanted map[string]string) error {
	request := sub.request(events.SubscriptionCreateRequest, sub.addressee())
	noteSent(ctx, headOf(request), request.Value)
	if err := sub.publish(ctx, request); err != nil {
		return err
	}
	for len(wanted) > 0 {
		record, err := sub.replies.next("a verdict for each device", sub.id)
		if err != nil {
			return err
		}
		verdicts, err := events.DecodeVerdicts(record.Value)
		whole, _ := events.DecodeSubscriptionReply(record.Value)
		switch id := request.Header(events.HeaderID); {
		case err != nil:
			return wrong(record, "verdicts, but %v", err)
		case len(verdicts) == 0:
			return skip("the plugin gives one verdict for all devices")
		case string(record.Key) != id:
			return wrong(record, "the request's ce_id %s as the key", id)
		case whole.Code == "" || whole.Accepted():
			return wrong(record, `the statusCode "104" beside verdicts`)
		}
		for _, verdict := range verdicts {
			for _, device := range verdict.Handles {
				if status := wanted[device]; verdict.Status == status {
					delete(wanted, device)
				} else if status != "" && verdict.Status != events.VerdictUnreachable { // a slow device may get its own later
					return wrong(record, "the status %s for %s", status, device)
				}
			}
			if verdict.Status != events.VerdictAccepted && verdict.Reason == "" {
				return wrong(record, "a reason beside the status %s", verdict.Status)
			}
		}
	}
	return nil
}

// listed holds ListWatches against a create and a delete, since NCMP puts right whatever it takes to differ.
func (s *session) listed(ctx context.Context, sub subscription) error {
	if _, err := s.lists(ctx, sub); errors.Is(err, dmi.ErrNoWatchList) {
		return skip("the plugin has no ListWatches that names this URL")
	}
	for _, kind := range []string{events.SubscriptionCreateRequest, events.SubscriptionDeleteRequest} {
		if err := sub.ask(ctx, kind); err != nil {
			return err
		}
		switch listed, err := s.lists(ctx, sub); {
		case err != nil:
			return succeeded("a list of watches", err)
		case listed != (kind == events.SubscriptionCreateRequest):
			return expected("ListWatches to have the watch just while it is accepted", "the opposite after the %s", kind)
		}
	}
	return nil
}

func (s *session) lists(ctx context.Context, sub subscription) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	for call := (&dmiv1.ListWatchesRequest{}); ; {
		page, err := s.plugins.ListWatches(ctx, s.URL, call)
		found := slices.ContainsFunc(page.GetWatches(), func(w *dmiv1.Watch) bool {
			if sub.body.Job != nil {
				return w.GetSelector() == s.Selector
			}
			return w.GetSelector() == "" && w.GetHandleId() == s.Device && w.GetDatastore() == dmi.Running && w.GetPath() == s.Watch
		})
		if call.Cursor = page.GetNext(); found || call.GetCursor() == "" {
			return found, err
		}
	}
}
