package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/ncmp/pkg/kafka"
)

// The types of subscription events, the same for clients and plugins.
const (
	SubscriptionCreateRequest  = "subscriptionCreateRequest"
	SubscriptionDeleteRequest  = "subscriptionDeleteRequest"
	SubscriptionCreateResponse = "subscriptionCreateResponse"
	SubscriptionDeleteResponse = "subscriptionDeleteResponse"
)

// The types of the events, among a device's changes, that say that some may be missed from now on, and that this has ended.
const (
	WatchLost     = "org.onap.ncmp.watch.lost"
	WatchRestored = "org.onap.ncmp.watch.restored"
)

// The values of ce_dataschema in what NCMP writes about subscriptions, and in plugins' replies.
const (
	SubscriptionSchema      = "urn:cps:org.onap.ncmp.events.subscription:1.0.0"
	SubscriptionReplySchema = "urn:cps:org.onap.ncmp.dmi.cm.subscription:1.0.0"
)

// PluginSubscription asks a plugin to watch something, or to stop. It has
// Predicates or a Job. ONAP's plugins drop one that has any other member.
type PluginSubscription struct {
	Handles    []SubscribedHandle `json:"cmHandles"`
	Predicates []Predicate        `json:"predicates,omitempty"`
	Job        *JobDefinition     `json:"productionJobDefinition,omitempty"`
}

// SubscribedHandle is a device that a PluginSubscription speaks of.
type SubscribedHandle struct {
	ID      string            `json:"cmhandleId"`
	Private map[string]string `json:"privateProperties"`
}

// Predicate names every path of Scope on every target.
type Predicate struct {
	Targets []string `json:"targetFilter"`
	Scope   Scope    `json:"scopeFilter"`
}

// Scope is some paths in a datastore.
type Scope struct {
	Datastore string   `json:"datastore"`
	Paths     []string `json:"xpathFilter"`
}

// JobDefinition is what a data job watches.
type JobDefinition struct {
	Target struct {
		// Selectors is a text for selector.Split.
		Selectors string `json:"dataNodeSelector"`
	} `json:"targetSelector"`
	Data DataSelector `json:"dataSelector"`
}

// DataSelector narrows a data job's notifications. NCMP passes it on.
type DataSelector struct {
	Types  []string `json:"notificationTypes,omitzero"`
	Filter *string  `json:"notificationFilter,omitempty"`
}

type subscriptionBody[T any] struct {
	Data T `json:"data"`
}

// Value is the record's value.
func (s PluginSubscription) Value() []byte {
	return asData(s)
}

// DecodePluginSubscription reads a record's value.
func DecodePluginSubscription(value []byte) (PluginSubscription, error) {
	var body subscriptionBody[PluginSubscription]
	err := json.Unmarshal(value, &body)
	if err == nil && (body.Data.Job == nil) == (len(body.Data.Predicates) == 0) {
		err = errors.New("data needs either predicates or productionJobDefinition")
	}
	return body.Data, err
}

// PluginCorrelation is the ce_correlationid of a request to a plugin, which tells plugins whom it is for.
func PluginCorrelation(subscriptionID, pluginURL string) string {
	return subscriptionID + "#" + pluginURL
}

// AddresseeOf returns the plugin in a PluginCorrelation. An id may hold a "#"; a plugin's URL may not.
func AddresseeOf(correlation string) string {
	return correlation[strings.LastIndexByte(correlation, '#')+1:]
}

// SubscriptionReply is a plugin's verdict on all of one PluginSubscription.
type SubscriptionReply struct {
	Code    Code   `json:"statusCode"`
	Message string `json:"statusMessage"`
}

// NewSubscriptionReply returns one of the two replies that every NCMP reads.
func NewSubscriptionReply(accepted bool) SubscriptionReply {
	if accepted {
		return SubscriptionReply{"1", "ACCEPTED"}
	}
	return SubscriptionReply{"104", "REJECTED"}
}

// Accepted tells whether the plugin did as it was asked.
func (r SubscriptionReply) Accepted() bool {
	return r.Code == "1" && !strings.EqualFold(r.Message, "REJECTED")
}

// Record answers a request. Its key is the request's ce_id, which alone tells two requests for one subscription apart.
func (r SubscriptionReply) Record(topic string, request CloudEvent, id string, now time.Time) kafka.Record {
	attributes := CloudEvent{
		ID: id, Source: SourceDMI, Type: SubscriptionCreateResponse, DataSchema: SubscriptionReplySchema,
		CorrelationID: request.CorrelationID, Time: now,
	}
	if request.Type == SubscriptionDeleteRequest {
		attributes.Type = SubscriptionDeleteResponse
	}
	return kafka.Record{Topic: topic, Key: []byte(request.ID), Headers: attributes.Headers(), Value: asData(r)}
}

// DecodeSubscriptionReply reads a record's value.
func DecodeSubscriptionReply(value []byte) (SubscriptionReply, error) {
	var body subscriptionBody[SubscriptionReply]
	if err := json.Unmarshal(value, &body); err != nil {
		return body.Data, fmt.Errorf("it is not a plugin's reply: %w", err)
	}
	if body.Data.Code == "" {
		return body.Data, errors.New("it has no data.statusCode")
	}
	return body.Data, nil
}
