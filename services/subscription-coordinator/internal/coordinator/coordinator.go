// Package coordinator acts on what package subscription decides: it gathers a
// step's input from Kafka, the inventory and the clock, and stores the result.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/internal/outbox"
	"example.com/ncmp/internal/transfer"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/store"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// lookupTimeout bounds a call to the inventory or the broker.
const lookupTimeout = 5 * time.Second

// Settings say how subscriptions are handled.
type Settings struct {
	Gateways          []string      `envconfig:"NCMP_GATEWAY_ADDR" default:"localhost:9180"`
	Timeout           time.Duration `envconfig:"NCMP_SUBSCRIPTION_TIMEOUT" default:"30s"`
	MaxResendDelay    time.Duration `envconfig:"NCMP_SUBSCRIPTION_MAX_RESEND_DELAY" default:"2m"`
	ReconcileInterval time.Duration `envconfig:"NCMP_SUBSCRIPTION_RECONCILE_INTERVAL" default:"5m"`
	Mode              string        `envconfig:"NCMP_SUBSCRIPTION_RESPONSE_MODE" default:"one-step" oneof:"one-step two-step"`
	MaxSubscriptions  int           `envconfig:"NCMP_MAX_SUBSCRIPTIONS" default:"10000"`
	ClientTopics      string        `envconfig:"NCMP_CLIENT_TOPICS" default:"existing" oneof:"existing create"`
}

// Config holds a Coordinator's collaborators.
type Config struct {
	Settings    Settings
	Limits      request.Limits
	Topics      kafka.Topics
	Store       *store.Store
	Leases      lease.Settings
	Cluster     *kafka.Cluster
	Inventory   ncmpv1.InventoryClient
	Forms       *Forms
	Health      *Health
	Catalog     *kafka.Catalog
	DeadLetters *kafka.DeadLetters
	Metrics     promauto.Factory
}

// Coordinator is safe for concurrent use, and for any number of replicas.
type Coordinator struct {
	Config
	relays                         map[string]*outbox.Relay
	policy                         subscription.Policy
	outcomes, requests, reconciled *prometheus.CounterVec
}

// New returns a Coordinator.
func New(config Config) *Coordinator {
	s := config.Settings
	c := &Coordinator{
		Config: config,
		policy: subscription.Policy{
			Timeout: s.Timeout, MaxResendDelay: s.MaxResendDelay, Mode: s.Mode, MaxSubscriptions: s.MaxSubscriptions, NewID: uuid.NewString,
		},
		outcomes: config.Metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "ncmp_subscription_outcomes_total",
			Help: "Outcomes for clients, by kind: ack, complete, or partial where targets are pending.",
		}, []string{"kind"}),
		requests: config.Metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "ncmp_subscription_plugin_requests_total",
			Help: "Subscription requests for plugins, by attempt: first or resend.",
		}, []string{"attempt"}),
		reconciled: config.Metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "ncmp_subscription_reconciled_watches_total",
			Help: "Watches in which a plugin was found to differ from the subscriptions, by kind: missing or surplus.",
		}, []string{"kind"}),
	}
	c.reconciled.WithLabelValues("missing")
	c.reconciled.WithLabelValues("surplus")
	c.policy.MaxRecordBytes = func(plugin string) int { return c.maxRecordBytes(c.Topics.ForPlugin(plugin)) }
	c.relays = c.newRelays()
	return c
}

// Create returns once a subscription is stored. A *problem.Problem means that nothing was.
func (c *Coordinator) Create(ctx context.Context, r request.Request) (s *subscription.Subscription, repeated bool, err error) {
	if err := request.Validate(r, c.Limits); err != nil {
		return nil, false, err
	}
	if err := c.checkTopic(ctx, r, c.Catalog.Ensure); err != nil {
		return nil, false, err
	}
	found, err := c.find(ctx, r)
	if err != nil {
		return nil, false, err
	}
	resolved := c.resolve(ctx, found)
	err = c.decide(ctx, func(d *subscription.Draft) (err error) {
		s, repeated, err = d.Create(resolved)
		return err
	})
	return s, repeated, err
}

// Delete is the counterpart of Create.
func (c *Coordinator) Delete(ctx context.Context, r request.Request) (s *subscription.Subscription, err error) {
	if err := request.Validate(r, c.Limits); err != nil {
		return nil, err
	}
	err = c.decide(ctx, func(d *subscription.Draft) (err error) {
		s, err = d.Delete(r)
		return err
	})
	return s, err
}

// TakeOver adopts a data job of ONAP's, or with dryRun only says what would become of it.
func (c *Coordinator) TakeOver(ctx context.Context, job subscription.Job, dryRun bool) (outcome transfer.Outcome, err error) {
	r := job.Request()
	if err := request.Validate(r, c.Limits); err != nil {
		return "", err
	}
	resolved := subscription.Resolved{Request: r}
	if !r.Delete {
		found, err := c.find(ctx, r)
		if err != nil {
			return "", err
		}
		resolved = c.resolve(ctx, found)
	}
	err = c.commit(ctx, func(source subscription.Source) (subscription.Effects, error) {
		d := subscription.NewDraft(source, c.policy, time.Now())
		var refusal error
		outcome, refusal = d.TakeOver(job, resolved)
		effects, err := d.Finish()
		if dryRun {
			effects = subscription.Effects{}
		}
		return effects, cmp.Or(err, refusal)
	})
	return outcome, err
}

// Retry asks again for a subscription's targets that are not accepted: some, or with no names all.
func (c *Coordinator) Retry(ctx context.Context, id string, names []string, client *service.Client) (s *subscription.Subscription, err error) {
	if s, err = c.Store.Read(ctx).Subscription(id); err != nil || s == nil || !client.Sees(s.Owner) {
		return nil, cmp.Or(err, request.ErrUnknownID)
	}
	r, err := s.Retrying(names)
	if err != nil {
		return nil, err
	}
	handles, err := c.lookUp(ctx, subscription.References(r))
	if err != nil {
		return nil, err
	}
	r.Client = client
	resolved := c.resolve(ctx, choice{request: r, handles: handles})
	err = c.decide(ctx, func(d *subscription.Draft) (err error) {
		s, err = d.Retry(resolved)
		return err
	})
	return s, err
}

func (c *Coordinator) resolve(ctx context.Context, found choice) subscription.Resolved {
	resolved := subscription.Resolve(found.request, found.handles, c.Forms.Of(ctx, found.handles))
	resolved.ListKeys, resolved.Chosen = c.findListKeys(ctx, resolved.Paths(), resolved.Handles), found.digests
	return resolved
}

// checkTopic holds a subscription's topic to the rules for a client's result topic.
func (c *Coordinator) checkTopic(ctx context.Context, r request.Request, create func(context.Context, kafka.TopicSpec) (bool, error)) error {
	if r.Topic == "" {
		return nil
	}
	if invalid, ok := errors.AsType[*kafka.ClientTopicError](c.Topics.CheckClientTopic(r.Topic)); ok {
		return request.Invalid("the topic %.250q cannot be used: %s", r.Topic, invalid.Reason)
	}
	if slices.Contains([]string{c.Topics.SubscriptionOutcomes, c.Topics.ChangesOut, c.Topics.GraphOut}, r.Topic) {
		return request.Invalid("the topic %q cannot be used: all clients read it, and would get the changes too", r.Topic)
	}
	// A request that is redelivered gets its outcome again, even if its topic has gone since.
	if s, err := c.Store.Read(ctx).Subscription(r.ID); err != nil || s != nil && !s.Deleting && s.Topic == r.Topic {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	_, err := c.Catalog.Describe(ctx, r.Topic)
	if errors.Is(err, kafka.ErrUnknownTopic) && c.Settings.ClientTopics == "create" {
		_, err = create(ctx, kafka.TopicSpec{Name: r.Topic})
	}
	if err != nil && !errors.Is(err, kafka.ErrUnreachable) {
		return request.Invalid("the topic %q cannot be used: %v", r.Topic, err)
	}
	return err
}

// decide stores what operate and the rest of its Draft come to.
func (c *Coordinator) decide(ctx context.Context, operate func(*subscription.Draft) error) error {
	return c.commit(ctx, func(source subscription.Source) (subscription.Effects, error) {
		d := subscription.NewDraft(source, c.policy, time.Now())
		refusal := operate(d)
		effects, err := d.Finish()
		if err != nil { // a refusal may rest on the read that failed
			return effects, err
		}
		return effects, refusal
	})
}

func (c *Coordinator) commit(ctx context.Context, decide func(subscription.Source) (subscription.Effects, error)) error {
	var step store.Step
	err := c.Store.Update(ctx, func(source subscription.Source) (store.Step, error) {
		effects, err := decide(source)
		step = store.Step{Effects: effects, Messages: c.messagesOf(effects)}
		return step, err
	})
	if err == nil {
		for _, message := range step.Messages {
			c.relays[message.Queue].Wake.Wake()
		}
		c.count(step.Effects)
	}
	return err
}

func (c *Coordinator) messagesOf(effects subscription.Effects) (messages []store.Message) {
	for _, change := range effects.Sent {
		messages = append(messages, store.Message{Queue: c.Topics.ForPlugin(change.Plugin), Plugin: change.Plugin, Change: change.ID, Record: change.Record()})
	}
	for _, outcome := range effects.Outcomes {
		for _, record := range outcome.Records(c.maxRecordBytes(store.OutcomeQueue), c.policy.NewID) {
			messages = append(messages, store.Message{Queue: store.OutcomeQueue, Record: record})
		}
	}
	return messages
}

func (c *Coordinator) count(effects subscription.Effects) {
	for _, change := range effects.Sent {
		attempt := "first"
		if change.Attempt > 1 {
			attempt = "resend"
		}
		c.requests.WithLabelValues(attempt).Inc()
	}
	for _, outcome := range effects.Outcomes {
		kind := "complete"
		if outcome.Step == subscription.Ack {
			kind = "ack"
		} else if slices.ContainsFunc(outcome.Targets, func(t subscription.Standing) bool { return t.State == subscription.Pending }) {
			kind = "partial"
		}
		c.outcomes.WithLabelValues(kind).Inc()
	}
}
