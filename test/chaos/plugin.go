package chaos

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/dmi/restapi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

// A mood is how a plugin misbehaves.
type mood int32

const (
	well mood = iota
	slow
	silent
	twice
	rubbish
)

const (
	handlesPerPlugin = 500
	// unanswerable is a resource about which a plugin publishes nothing.
	unanswerable = "unanswerable"
)

// A plugin speaks ONAP's REST API, and records the writes that reach it. No two
// of its answers are alike, so a second one that gets through is a conflict.
type plugin struct {
	*run
	link    link
	handles []string
	// plain makes it refuse async reads.
	plain bool
	mood  atomic.Int32
	// answers counts them, and varies them.
	answers atomic.Int64
	// hold keeps back the answers about heldResource.
	hold sync.RWMutex
}

func (r *run) newPlugin(name string, plain bool) *plugin {
	p := &plugin{run: r, handles: stack.IDs(name, handlesPerPlugin), plain: plain}
	saying := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, []byte(body)) }
	}
	routes := http.NewServeMux()
	routes.Handle("/actuator/health", saying(`{"status":"UP"}`))
	routes.Handle("/dmi/v1/ch/{id}/modules", saying(`{"schemas":[{"moduleName":"m","revision":"2026-01-01"}]}`))
	routes.Handle("/dmi/v1/ch/{id}/moduleResources", saying(`[{"moduleName":"m","revision":"2026-01-01","yangSource":"module m {}"}]`))
	routes.HandleFunc("/dmi/v1/ch/{id}/data/ds/{datastore}", p.serveOne)
	routes.HandleFunc("/dmi/v1/data", p.serveBatch)
	server := httptest.NewServer(routes)
	r.t.Cleanup(server.Close)
	p.link = r.newLink("NCMP to the plugin "+name, server.Listener.Addr().String())
	return p
}

func (p *plugin) url() string {
	return "http://" + p.link.Address
}

func reply(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// decode reads a call to its end, after which the server notices a caller that leaves.
func decode(call *http.Request, into any) {
	if body, err := io.ReadAll(call.Body); err != nil || json.Unmarshal(body, into) != nil {
		panic(http.ErrAbortHandler)
	}
}

func (p *plugin) data(handle string) []byte {
	return fmt.Appendf(nil, `{"radio:name":%q,"answer":%d}`, handle, p.answers.Add(1))
}

// delay is past the plugin timeout for one answer in seven.
func (p *plugin) delay() time.Duration {
	return time.Duration(p.answers.Add(1)%7+1) * pluginTimeout * 2 / 13
}

func (p *plugin) serveOne(w http.ResponseWriter, call *http.Request) {
	var body restapi.DataRequest
	decode(call, &body)
	handle, query := call.PathValue("id"), call.URL.Query()
	switch {
	case body.Operation != restapi.Read:
		p.write(w, call, history.Target{Operation: query.Get("resourceIdentifier"), Handle: handle})
	case query.Get("resourceIdentifier") == largeResource:
		reply(w, http.StatusOK, p.largeData(handle))
	case !query.Has("topic"):
		p.dawdle(call)
		p.answer(w, http.StatusOK, p.data(handle))
	case p.plain:
		w.WriteHeader(http.StatusNotImplemented)
	default:
		p.answerLater(func() []kafka.Record {
			envelope := events.Envelope{ID: uuid.NewString(), CorrelationID: body.RequestID, Time: events.Timestamp(time.Now()), Target: query.Get("topic")}
			return []kafka.Record{events.NewSingle(envelope, http.StatusOK, p.data(handle)).Record(p.topics.Results)}
		})
		w.WriteHeader(http.StatusNoContent)
	}
}

// write records its end before it answers, so that the handle's next write cannot seem to overlap it.
func (p *plugin) write(w http.ResponseWriter, call *http.Request, target history.Target) {
	arrival := history.Arrival{Target: target, Began: p.ticks.Add(1), Applied: p.answers.Add(1)%20 != 0}
	backoff.Sleep(p.ctx, 5*time.Millisecond) // a second write at once would show
	p.dawdle(call)
	arrival.Ended = p.ticks.Add(1)
	p.record(func(h *history.History) { h.Arrivals = append(h.Arrivals, arrival) })
	if arrival.Applied {
		p.answer(w, http.StatusOK, p.data(target.Handle))
	} else {
		p.answer(w, http.StatusConflict, []byte(`{"message":"the device refuses"}`))
	}
}

func (p *plugin) dawdle(call *http.Request) {
	switch mood(p.mood.Load()) {
	case slow:
		backoff.Sleep(call.Context(), p.delay())
	case silent:
		<-call.Context().Done()
	}
}

func (p *plugin) answer(w http.ResponseWriter, status int, body []byte) {
	if mood(p.mood.Load()) != rubbish {
		reply(w, status, body)
	} else if p.answers.Add(1)%2 == 0 {
		reply(w, http.StatusInternalServerError, []byte("<html>\xff"))
	} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_, _ = conn.Write([]byte("\x00\x01 this is not HTTP\r\n\r\n"))
		_ = conn.Close()
	}
}

func (p *plugin) serveBatch(w http.ResponseWriter, call *http.Request) {
	var body restapi.BatchRequest
	decode(call, &body)
	if p.plain {
		w.WriteHeader(http.StatusNotImplemented)
		return
	}
	query := call.URL.Query()
	p.answerLater(func() (records []kafka.Record) {
		for _, operation := range body.Operations {
			if operation.ResourceIdentifier == unanswerable {
				continue
			}
			if operation.ResourceIdentifier == heldResource {
				p.hold.RLock()
				defer p.hold.RUnlock()
			}
			// A second answer groups the targets in another way.
			for handles := range slices.Chunk(operation.Handles, 1+int(p.answers.Add(1)%100)) {
				batch := events.Batch{CloudEvent: events.CloudEvent{
					ID: uuid.NewString(), Source: events.SourceDMI, CorrelationID: query.Get("requestId"), Destination: query.Get("topic"),
				}}
				for _, handle := range handles {
					batch.Responses = append(batch.Responses, events.Response{
						OperationID: operation.OperationID, IDs: []string{handle.ID}, StatusCode: events.Success, Result: p.data(handle.ID),
					})
				}
				records = append(records, batch.Record(p.topics.Results))
			}
		}
		return records
	})
	w.WriteHeader(http.StatusAccepted)
}

// answerLater publishes an answer, as the plugin's mood allows.
func (p *plugin) answerLater(answer func() []kafka.Record) {
	current := mood(p.mood.Load())
	p.background(func() {
		records := answer()
		switch current {
		case silent:
			return
		case slow:
			backoff.Sleep(p.ctx, p.delay())
		case twice:
			records = append(records, answer()...)
		case rubbish:
			if len(records) > 0 {
				spoiled := records[0]
				spoiled.Value, records = spoiled.Value[:len(spoiled.Value)/2], records[1:]
				p.poison(spoiled)
			}
		}
		p.publish(records...)
	})
}
