// Package changestream turns the topic of changes into a stream of server-sent events for each reader of a subscription.
//
// A gateway fetches the topic once for all its streams, and only while it has any. Each stream has a
// short queue of what matches. One that resumes, or lets its queue overflow, fetches by itself what lies
// between its position and the start of its queue. So the shared fetches never wait for a reader.
package changestream

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/internal/routing"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	// fetchInterval is the most that a change waits to be fetched. It lets changes share their fetches.
	fetchInterval    = 100 * time.Millisecond
	sharedFetchBytes = 8 << 20
	// fetchGarbageBytes spaces collections out. All that is fetched becomes garbage, and each collection marks the whole inventory.
	fetchGarbageBytes = 96 << 20
	// topicInterval is how soon a topic that has grown, or was created again, is noticed.
	topicInterval = 5 * time.Second
	// parallelCatchUps bounds what streams that are behind cost Kafka and the gateway.
	parallelCatchUps = 2
)

// Settings bound a gateway's streams.
type Settings struct {
	MaxStreams int `envconfig:"NCMP_MAX_CHANGE_STREAMS" default:"1000"`
}

// Config holds a Hub's collaborators.
type Config struct {
	Settings Settings
	Cluster  *kafka.Cluster
	Topic    string
	// Routes' errors must be fit for clients.
	Routes  ncmpv1.RoutesClient
	Memory  *budget.Memory
	Metrics promauto.Factory
}

// Hub is safe for concurrent use. Run and RunKeepAlive must be running.
type Hub struct {
	config    Config
	slots     *budget.Pool
	catchUps  *semaphore.Weighted
	overflows prometheus.Counter
	table     routing.Table
	wake      service.Signal

	// connecting is held while source is made, or one is taken for a new stream.
	connecting chan struct{}

	mu            sync.Mutex
	source        *source // nil without streams
	subscriptions map[string]*subscription
	// routesVersion is the coordinator's when it last confirmed all subscriptions. opened counts the streams ever opened.
	routesVersion, opened uint64
}

// A source is the topic, for as long as it keeps its id and partitions.
type source struct {
	// shared is Run's. Streams that catch up have a connection of their own, so that they cannot delay it.
	shared, catchUp *kafka.Browser
	// head is how far Run has passed records to the queues.
	head position
	// endGarbage takes fetchGarbageBytes back.
	endGarbage func()
}

// A subscription is one that has streams here.
type subscription struct {
	version *ncmpv1.RouteVersion
	streams map[*Stream]bool
}

// NewHub does not connect.
func NewHub(config Config) *Hub {
	h := &Hub{
		config: config, slots: budget.NewPool(int64(config.Settings.MaxStreams)), catchUps: semaphore.NewWeighted(parallelCatchUps),
		wake: service.NewSignal(), connecting: make(chan struct{}, 1), subscriptions: map[string]*subscription{},
		overflows: config.Metrics.NewCounter(prometheus.CounterOpts{
			Name: "ncmp_change_stream_overflows_total", Help: "Times that a reader of changes over HTTP fell behind, and had to catch up from Kafka.",
		}),
	}
	h.slots.Measure(config.Metrics, "change streams")
	return h
}

// Open starts a stream after an event's id, or without one from now. It fails with a *problem.Problem. The stream must be closed.
func (h *Hub) Open(ctx context.Context, id, lastEventID string) (_ *Stream, err error) {
	s := &Stream{hub: h, id: id, owner: budget.Owner{Client: service.ClientOf(ctx).Name(), Request: "change streams"}, wake: service.NewSignal()}
	if lastEventID != "" {
		if s.written, err = parsePosition(lastEventID); err != nil {
			return nil, err
		}
	}
	route, err := h.findRoute(ctx, id)
	if err != nil {
		return nil, err
	}
	var admitted bool
	if s.slot, admitted = h.slots.TryAcquire(budget.Owner{Client: s.owner.Client}, 1); !admitted {
		return nil, problem.Overloaded("Too many streams of changes are open", "The client's share of NCMP_MAX_CHANGE_STREAMS")
	}
	if err = h.attach(ctx, s, route); err != nil {
		s.slot.Release()
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot read the topic of changes")
		return nil, problem.New(http.StatusServiceUnavailable, "Kafka is unavailable", "The topic %s cannot be read. Send the request again later.", h.config.Topic)
	}
	h.wake.Wake()
	return s, nil
}

func (h *Hub) attach(ctx context.Context, s *Stream, route *ncmpv1.VersionedRoute) (err error) {
	select {
	case h.connecting <- struct{}{}:
		defer func() { <-h.connecting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.source = h.currentSource(); s.source == nil {
		if s.source, err = h.connect(); err != nil {
			return err
		}
		h.mu.Lock()
		h.source = s.source
		h.mu.Unlock()
	}
	var held []kafka.Span
	if s.written.next != nil {
		if held, err = s.source.catchUp.Spans(); err != nil {
			return err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if head := s.source.head; held == nil {
		s.written = position{head.topic, slices.Clone(head.next)}
	} else if len(held) < len(head.next) {
		return errTopicChanged
	} else {
		s.written, s.gap = s.written.within(head.topic, held[:len(head.next)])
	}
	h.subscribe(s, route)
	return nil
}

func (h *Hub) currentSource() *source {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.source
}

func (h *Hub) connect() (s *source, err error) {
	s = &source{}
	if s.shared, err = h.config.Cluster.Browse(h.config.Topic); err != nil {
		return nil, err
	}
	if s.head, err = endOf(s.shared); err == nil {
		s.catchUp, err = h.config.Cluster.Browse(h.config.Topic)
	}
	if err != nil {
		return nil, errors.Join(err, s.shared.Close())
	}
	s.endGarbage = budget.AllowGarbage(fetchGarbageBytes)
	return s, nil
}

func endOf(topic *kafka.Browser) (end position, err error) {
	id, err := topic.TopicID()
	if err != nil {
		return end, err
	}
	spans, err := topic.Spans()
	for _, span := range spans {
		end.next = append(end.next, span.End)
	}
	end.topic = topicTag(id)
	return end, err
}

// disconnect ends all streams, if ifUnused allows that. Their readers resume on a new source.
func (h *Hub) disconnect(ifUnused bool) {
	h.connecting <- struct{}{}
	defer func() { <-h.connecting }()
	h.mu.Lock()
	old := h.source
	if old == nil || ifUnused && len(h.subscriptions) > 0 {
		h.mu.Unlock()
		return
	}
	for id := range h.subscriptions {
		h.drop(id, ErrInterrupted)
	}
	h.source = nil
	h.mu.Unlock()
	old.endGarbage()
	_ = errors.Join(old.shared.Close(), old.catchUp.Close()) // nothing was written
}

var errTopicChanged = errors.New("the topic has other partitions, or was created again")

// Run fetches for all streams until ctx ends.
func (h *Hub) Run(ctx context.Context) {
	defer h.disconnect(false)
	var checks checkTimes
	for failures := 0; ctx.Err() == nil; {
		h.disconnect(true)
		from := h.currentSource()
		if from == nil {
			select {
			case <-h.wake:
			case <-ctx.Done():
			}
			continue
		}
		started := time.Now()
		switch more, err := h.fetch(ctx, from, &checks); {
		case errors.Is(err, errTopicChanged), errors.Is(err, kafka.ErrOutOfRange):
			zerolog.Ctx(ctx).Warn().Err(err).Msg("ending the streams of changes, which their readers can resume")
			h.disconnect(false)
		case err != nil:
			if failures, checks.topic = failures+1, (time.Time{}); failures == 2 {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("the streams of changes wait for Kafka")
			}
			backoff.Outage().Wait(ctx, min(failures, 4))
		default:
			if failures = 0; !more {
				backoff.Sleep(ctx, fetchInterval-time.Since(started))
			}
		}
	}
}

// checkTimes are when Run last looked at the topic's shape, asked for the routes, and got no answer to that.
type checkTimes struct {
	topic, routes, routesFailed time.Time
}

// fetch also tells whether it has left records for lack of room.
func (h *Hub) fetch(ctx context.Context, from *source, checks *checkTimes) (more bool, err error) {
	if time.Since(checks.topic) > topicInterval {
		// A partition without a leader fails this, and must not stop the others.
		if end, err := endOf(from.shared); err == nil && (end.topic != from.head.topic || len(end.next) != len(from.head.next)) {
			return false, errTopicChanged
		}
		checks.topic = time.Now()
	}
	spans, _ := from.head.spansTo(slices.Repeat([]int64{math.MaxInt64}, len(from.head.next)))
	fetched, err := from.shared.Fetch(spans, sharedFetchBytes)
	// Asking after the fetch keeps a device that has just joined a subscription from losing its first change.
	if (!fetched.Empty() || time.Since(checks.routes) > routesInterval) && time.Since(checks.routesFailed) > routesInterval {
		if checks.routes = time.Now(); h.updateRoutes(ctx) != nil {
			checks.routesFailed = time.Now() // without a coordinator, routes do not change
		}
	}
	h.dispatch(from, fetched, spans)
	return fetched.Full(), err
}

func (h *Hub) dispatch(from *source, fetched kafka.Fetched, spans []kafka.Span) {
	h.mu.Lock()
	opened := h.opened
	h.mu.Unlock()
	matched := map[string][]item{}
	fetched.Each(h.table.Has, func(record kafka.Record) {
		match(&h.table, record, func(id string, i item) { matched[id] = append(matched[id], i) })
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	from.head.advance(spans)
	for id, sub := range h.subscriptions {
		for s := range sub.streams {
			if s.number > opened { // its route may have come too late for these
				s.detach()
			} else if len(matched[id]) > 0 {
				s.enqueue(matched[id])
			}
		}
	}
}
