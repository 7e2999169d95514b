package conformance

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

const noWatch = skip("give --watch or --selector to allow a subscription")

// A subscription is one that a check makes.
type subscription struct {
	*session
	id      string
	body    events.PluginSubscription
	replies *inbox
	// perDevice asks for a verdict on each device.
	perDevice bool
}

// forms are the requests that the flags ask for.
func (s *session) forms() (forms []events.PluginSubscription) {
	handles := []events.SubscribedHandle{{ID: s.Device, Private: map[string]string{}}}
	maps.Copy(handles[0].Private, s.Private)
	if s.Watch != "" {
		predicate := events.Predicate{Targets: []string{s.Device}, Scope: events.Scope{Datastore: dmi.Running, Paths: []string{s.Watch}}}
		forms = append(forms, events.PluginSubscription{Handles: handles, Predicates: []events.Predicate{predicate}})
	}
	if s.Selector != "" {
		job := &events.JobDefinition{}
		job.Target.Selectors = s.Selector
		forms = append(forms, events.PluginSubscription{Handles: handles, Job: job})
	}
	return forms
}

// with runs a check on a new subscription, and after a failure or an interrupt asks for its end.
func (s *session) with(ctx context.Context, form events.PluginSubscription, run func(*session, context.Context, subscription) error) error {
	replies, err := s.open(ctx, s.kafka.Topics.PluginReplies)
	if err != nil {
		return err
	}
	sub := subscription{s, "conformance-" + uuid.NewString(), form, replies, false}
	if err = run(s, ctx, sub); err != nil && !isSkip(err) {
		_ = sub.publish(context.WithoutCancel(ctx), sub.request(events.SubscriptionDeleteRequest, s.addressee())) // the check's failure is the news
	}
	return err
}

func eachForm(run func(*session, context.Context, subscription) error) func(*session, context.Context) error {
	return func(s *session, ctx context.Context) error {
		var err error = noWatch
		for _, form := range s.forms() {
			if err = s.with(ctx, form, run); err != nil {
				break
			}
		}
		return err
	}
}

func (s *session) addressee() string {
	return cmp.Or(s.RegisteredAs, s.URL)
}

// request is keyed by the subscription, so that those of one check are read in order.
func (sub subscription) request(kind, addressee string) kafka.Record {
	attributes := events.CloudEvent{
		ID: uuid.NewString(), Source: events.SourceNCMP, Type: kind, DataSchema: events.SubscriptionSchema,
		CorrelationID: events.PluginCorrelation(sub.id, addressee), Time: time.Now(),
	}
	if sub.perDevice {
		attributes.Extensions = []kafka.Header{{Key: events.HeaderVerdicts, Value: "true"}}
	}
	return kafka.Record{Topic: sub.kafka.Topics.ForPlugin(sub.addressee()), Key: []byte(sub.id), Headers: attributes.Headers(), Value: sub.body.Value()}
}

func (sub subscription) publish(ctx context.Context, request kafka.Record) error {
	ctx, cancel := context.WithTimeout(ctx, sub.Timeout)
	defer cancel()
	return sub.producer.Publish(ctx, request)
}

// ask sends a request, and expects it to be accepted.
func (sub subscription) ask(ctx context.Context, kind string) error {
	request := sub.request(kind, sub.addressee())
	noteSent(ctx, headOf(request), request.Value)
	if err := sub.publish(ctx, request); err != nil {
		return err
	}
	record, err := sub.replies.next("a reply", sub.id, request.Header(events.HeaderID))
	if err != nil {
		return err
	}
	if err := requireCloudEvent(record); err != nil {
		return err
	}
	asked, got := events.ReadCloudEvent(request), events.ReadCloudEvent(record)
	wantedType := strings.TrimSuffix(kind, "Request") + "Response"
	switch reply, err := events.DecodeSubscriptionReply(record.Value); {
	case got.CorrelationID != asked.CorrelationID:
		return wrong(record, "only a reply with the ce_correlationid %s", asked.CorrelationID)
	case got.Type != wantedType:
		return wrong(record, "the ce_type %s", wantedType)
	case string(record.Key) != asked.ID:
		return wrong(record, "the request's ce_id %s as the key", asked.ID)
	case err != nil || !reply.Accepted():
		return wrong(record, `{"data":{"statusCode":"1","statusMessage":"ACCEPTED"}}`)
	}
	return nil
}

// createAndDelete repeats each, as NCMP does after a fault.
func (*session) createAndDelete(ctx context.Context, sub subscription) error {
	for _, kind := range []string{events.SubscriptionCreateRequest, events.SubscriptionDeleteRequest} {
		for range 2 {
			if err := sub.ask(ctx, kind); err != nil {
				return err
			}
		}
	}
	return nil
}

// ignoreOthers needs no wait: a reply to the first request would come before that to the second.
func (s *session) ignoreOthers(ctx context.Context, sub subscription) error {
	foreign := sub.request(events.SubscriptionDeleteRequest, "http://another-plugin.invalid")
	if err := sub.publish(ctx, foreign); err != nil {
		return err
	}
	// Replies can be in different partitions, so a second round gives a wrong one time to arrive.
	for range 2 {
		if err := sub.ask(ctx, events.SubscriptionDeleteRequest); err != nil {
			noteSent(ctx, "before the plugin's own request, "+headOf(foreign), foreign.Value)
			return err
		}
	}
	return nil
}

// watchEventPrefix starts the type of the events that say that a watch is lost or restored. They have no edits.
const watchEventPrefix = "org.onap.ncmp.watch."

func (s *session) changeEvent(ctx context.Context) error {
	switch {
	case len(s.forms()) == 0:
		return noWatch
	case s.body == nil:
		return noWrites
	}
	return s.with(ctx, s.forms()[0], func(s *session, ctx context.Context, sub subscription) error {
		changes, err := s.open(ctx, s.kafka.Topics.ChangesIn)
		if err != nil {
			return err
		}
		if err := sub.ask(ctx, events.SubscriptionCreateRequest); err != nil {
			return err
		}
		if _, err := s.plugin.Write(ctx, s.update("")); err != nil {
			return succeeded("a success", err)
		}
		var record kafka.Record
		for first := true; first || strings.HasPrefix(record.Header(events.HeaderType), watchEventPrefix); first = false {
			if record, err = changes.next("a change event with the key "+s.Device+", if the write changed a value under the watched path,", s.Device); err != nil {
				return err
			}
		}
		if err := s.requireChange(record); err != nil {
			return err
		}
		return sub.ask(ctx, events.SubscriptionDeleteRequest)
	})
}

func (s *session) requireChange(record kafka.Record) error {
	const edits = "data.push-change-update.datastore-changes.ietf-yang-patch:yang-patch.edit"
	binary, err := events.InBinaryMode(record)
	if err != nil {
		return wrong(record, "a CloudEvent, but it is %v", err)
	}
	switch {
	case string(record.Key) != s.Device:
		err = wrong(record, "the device's id as the key, by which NCMP finds its subscribers")
	case gjson.GetBytes(binary.Value, edits+".0.target").String() == "":
		err = wrong(record, "a target in each entry of %s", edits)
	}
	return errors.Join(requireCloudEvent(binary), err)
}
