package load

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/IBM/sarama"
)

const datastore = "ncmp-datastore:passthrough-operational"

// Fleet describes the devices. In each text, {n} stands for a device's number, from 1.
type Fleet struct {
	Handles int
	// Step is 2 to use only the even numbers.
	Step          int
	ID, Reference string
	// Resource and Options are read, and the answer must contain Expect.
	Resource, Options, Expect string
}

// StubFleet is the stub's own devices, by their alternate ids, with answers of about 1 KB.
func StubFleet(handles int) Fleet {
	return Fleet{
		Handles: handles, Step: 1, ID: "device-{n}", Reference: "/SubNetwork=Lab/ManagedElement=device-{n}",
		Resource: "/", Options: "(fields=radio:node;ietf-netconf-monitoring:netconf-state)", Expect: `"name":"device-{n}"`,
	}
}

func (f *Fleet) text(pattern string, turn int) string {
	return strings.ReplaceAll(pattern, "{n}", strconv.Itoa((turn%(f.Handles/f.Step)+1)*f.Step))
}

func (f *Fleet) check(turn int, answer []byte) error {
	if !bytes.Contains(answer, []byte(f.text(f.Expect, turn))) {
		return fmt.Errorf("the answer of %s lacks %s: %.300s", f.text(f.ID, turn), f.text(f.Expect, turn), answer)
	}
	return nil
}

// Reader sends requests, and reads their results.
type Reader struct {
	Fleet
	Gateway string
	// Upstream keeps to the 200 targets that ONAP's NCMP allows in an operation.
	Upstream bool

	topic   string
	http    *http.Client
	inboxes sync.Map // request id to *inbox
}

// An inbox gathers a request's results, which can arrive before its id does.
type inbox struct {
	mu      sync.Mutex
	results []result
	arrived chan struct{}
}

type result struct {
	IDs        []string        `json:"ids"`
	StatusCode string          `json:"statusCode"`
	Result     json.RawMessage `json:"result"`
}

// NewReader follows the client's topic until ctx ends.
func NewReader(ctx context.Context, gateway string, brokers []string, topic string, fleet Fleet) (*Reader, error) {
	r := &Reader{Fleet: fleet, Gateway: gateway, topic: topic, http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4096}}}
	context.AfterFunc(ctx, r.http.CloseIdleConnections)
	return r, follow(ctx, brokers, topic, r.receive)
}

func (r *Reader) inbox(requestID string) *inbox {
	box, found := r.inboxes.Load(requestID)
	if !found {
		box, _ = r.inboxes.LoadOrStore(requestID, &inbox{arrived: make(chan struct{}, 1)})
	}
	return box.(*inbox)
}

func (r *Reader) receive(message *sarama.ConsumerMessage) {
	var event struct {
		Data struct {
			Responses []result `json:"responses"`
		} `json:"data"`
		RequestID string `json:"eventCorrelationId"`
		Forwarded struct {
			Code string          `json:"response-code"`
			Data json.RawMessage `json:"response-data"`
		} `json:"forwardedEvent"`
	}
	_ = json.Unmarshal(message.Value, &event) // its request then misses a result, and fails
	results := event.Data.Responses
	if event.RequestID != "" {
		results = []result{{StatusCode: event.Forwarded.Code, Result: event.Forwarded.Data}}
	} else {
		event.RequestID = Header(message, "ce_correlationid")
	}
	box := r.inbox(event.RequestID)
	box.mu.Lock()
	defer box.mu.Unlock()
	box.results = append(box.results, results...)
	select {
	case box.arrived <- struct{}{}:
	default:
	}
}

func (r *Reader) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.Gateway+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := r.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch response.StatusCode {
	case http.StatusOK:
		return answer, err
	case http.StatusTooManyRequests:
		return nil, ErrShed
	default:
		return nil, fmt.Errorf("%s %s answered %s: %.300s", method, path, response.Status, answer)
	}
}

// async sends a request, and shows its results to take until that has had enough.
func (r *Reader) async(ctx context.Context, method, path string, body []byte, take func(result) (enough bool, err error)) error {
	answer, err := r.call(ctx, method, path, body)
	var accepted struct{ RequestID string }
	if err == nil {
		err = json.Unmarshal(answer, &accepted)
	}
	if err != nil {
		return err
	}
	box := r.inbox(accepted.RequestID)
	defer r.inboxes.Delete(accepted.RequestID)
	for {
		select {
		case <-box.arrived:
		case <-ctx.Done():
			return fmt.Errorf("request %s lacks results: %w", accepted.RequestID, ctx.Err())
		}
		box.mu.Lock()
		results := box.results
		box.results = nil
		box.mu.Unlock()
		for _, next := range results {
			if enough, err := take(next); enough || err != nil {
				return err
			}
		}
	}
}

func (r *Reader) readPath(turn int) string {
	query := url.Values{"resourceIdentifier": {r.Resource}, "options": {r.Options}}
	return "/ncmp/v1/ch/" + url.PathEscape(r.text(r.Reference, turn)) + "/data/ds/" + datastore + "?" + query.Encode()
}

// Sync is a synchronous read.
func (r *Reader) Sync(ctx context.Context, turn int) (int, error) {
	answer, err := r.call(ctx, http.MethodGet, r.readPath(turn), nil)
	if err != nil {
		return 0, err
	}
	return 1, r.check(turn, answer)
}

// Single is an async read, until its result.
func (r *Reader) Single(ctx context.Context, turn int) (int, error) {
	return 1, r.async(ctx, http.MethodGet, r.readPath(turn)+"&topic="+r.topic, nil, func(got result) (bool, error) {
		if got.StatusCode != "200" {
			return true, fmt.Errorf("%s gave %s: %.300s", r.text(r.ID, turn), got.StatusCode, got.Result)
		}
		return true, r.check(turn, got.Result)
	})
}

// Object is a ProvMnS read of a device with all that it contains. The Reference must be a distinguished name.
func (r *Reader) Object(ctx context.Context, turn int) (int, error) {
	answer, err := r.call(ctx, http.MethodGet, "/ProvMnS/v1"+r.text(r.Reference, turn)+"?scopeType=BASE_ALL", nil)
	if err != nil {
		return 0, err
	}
	return 1, r.check(turn, answer)
}
