package plugin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/selector"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// Key names a watch, and is the same in the request that deletes it.
func (w DeviceWatch) Key() string {
	// A selector's device is only inferred, and a delete may come with other handles than its create.
	if w.Selector != "" {
		w = DeviceWatch{Watch: Watch{Selector: w.Selector}}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "{%q %q %q %q}", w.DeviceID, w.Datastore, w.Path, w.Selector))
	return hex.EncodeToString(sum[:16])
}

// subscriptionRequests reads those that are addressed to the plugin, and replies.
type subscriptionRequests struct {
	kit    *Kit
	driver BulkSubscriber
}

// groups has a consumer group's purpose for each topic with requests for the plugin.
// Plugins that shared a group would each get only some of their own requests.
func (s *subscriptionRequests) groups() map[string]string {
	groups, urls := map[string]string{}, s.kit.config.Plugin.URLs
	for _, url := range urls {
		topic := s.kit.config.Topics.ForPlugin(url)
		groups[topic] = "dmi-" + events.StableID(topic + strings.Join(urls, ","))[:8]
	}
	return groups
}

func (s *subscriptionRequests) handle(ctx context.Context, records []kafka.Record) error {
	settings := s.kit.config.Plugin
	for _, record := range records {
		record, _ := events.InBinaryModeWrapped(record) // one that cannot be read names no plugin
		attributes := events.ReadCloudEvent(record)
		isDelete := attributes.Type == events.SubscriptionDeleteRequest
		if !isDelete && attributes.Type != events.SubscriptionCreateRequest || !settings.isOwnURL(events.AddresseeOf(attributes.CorrelationID)) {
			continue
		}
		request, err := events.DecodePluginSubscription(record.Value)
		if err != nil || !slices.Contains(settings.forms(), formOf(request)) {
			zerolog.Ctx(ctx).Warn().Err(err).Int64("offset", record.Offset).Msg("cannot read a subscription request in this form")
			continue
		}
		subscription := subscriptionOf(request, &s.kit.names)
		subscription.Delete, subscription.Sent = isDelete, record.Time
		subscription.PerDevice = record.Header(events.HeaderVerdicts) == "true"
		if err := s.answer(ctx, attributes, subscription, record.Header(events.HeaderResumed) == "true"); err != nil {
			return err
		}
	}
	return nil
}

func (s *subscriptionRequests) answer(ctx context.Context, request events.CloudEvent, subscription Subscription, resumed bool) error {
	replies, producer := s.kit.config.Topics.PluginReplies, s.kit.producer
	noteResults := func(results map[string]error) {
		for id, failure := range results {
			if resumed && failure == nil {
				s.kit.status.miss(id, "the plugin had lost the watch")
			}
		}
	}
	subscription.replyLater = func(ctx context.Context, results map[string]error) error {
		noteResults(results)
		return producer.Publish(ctx, verdictsOf(ctx, results).Records(replies, request, uuid.NewString, time.Now())...)
	}
	err := contain(ctx, func() error { return s.driver.ApplySubscription(ctx, subscription) })
	failures, inPart := errors.AsType[DeviceErrors](err)
	_, rejected := errors.AsType[*Error](err)
	switch {
	case errors.Is(err, ErrNoReply):
		return nil
	case len(failures) > 0 && subscription.PerDevice:
		return subscription.replyLater(ctx, subscription.results(failures))
	case rejected || len(failures) > 0:
		rejected = true
		zerolog.Ctx(ctx).Warn().Err(err).Str("correlation", request.CorrelationID).Msg("rejected a subscription request")
	case err != nil && !inPart:
		return err
	default:
		noteResults(subscription.results(nil))
	}
	return producer.Publish(ctx, events.NewSubscriptionReply(!rejected).Record(replies, request, uuid.NewString(), time.Now()))
}

// results has each device's error, or nil. It leaves out a device to which no selector could be attributed, unless that has failed.
func (s Subscription) results(failures DeviceErrors) map[string]error {
	results := map[string]error{}
	for _, w := range s.Watches {
		results[w.DeviceID] = nil
	}
	maps.Copy(results, failures)
	delete(results, "")
	return results
}

func formOf(request events.PluginSubscription) dmiv1.SubscriptionForm {
	if request.Job != nil {
		return dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_DATA_JOB
	}
	return dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_MERGING
}

func subscriptionOf(request events.PluginSubscription, names *deviceNames) (s Subscription) {
	named := map[string]bool{}
	for _, h := range request.Handles {
		s.Devices, named[h.ID] = append(s.Devices, Device{ID: h.ID, Properties: h.Private}), true
	}
	for _, p := range request.Predicates {
		for _, device := range p.Targets {
			for _, path := range p.Scope.Paths {
				s.Watches = append(s.Watches, DeviceWatch{device, Watch{Datastore: p.Scope.Datastore, Path: path}})
			}
		}
	}
	if request.Job == nil {
		return s
	}
	// A request has no alternate ids, so a selector's device is the innermost that the kit can recognise.
	for _, text := range selector.Split(request.Job.Target.Selectors) {
		w := DeviceWatch{Watch: Watch{Selector: text}}
		if len(s.Devices) == 1 {
			w.DeviceID, w.Path = s.Devices[0].ID, "/"
		}
		for _, object := range selector.Objects(text) {
			for _, id := range []string{object.ID, names.idOf(object.Name)} {
				if named[id] {
					w.DeviceID, w.Path = id, object.Below
				}
			}
		}
		s.Watches = append(s.Watches, w)
	}
	return s
}
