package api

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"example.com/ncmp/pkg/backoff"
)

const (
	// maxSilence is several of a gateway's heartbeats. After it, the connection is taken for dead.
	maxSilence    = 20 * time.Second
	maxEventBytes = 64 << 20
)

// Follower gets a stream of server-sent events.
type Follower struct {
	// Event takes an event's data. An error ends the following.
	Event func(json.RawMessage) error
	// Connected is told of each new connection, and with the cause of the first failure after one.
	Connected func(failure error)
}

// Follow reads a stream until ctx ends or the gateway refuses it. Through any outage it resumes after the last event.
func (c *Client) Follow(ctx context.Context, path string, f Follower) error {
	call := Get(path, nil)
	for failures := 0; ; failures++ {
		connection, hangUp := context.WithCancel(ctx)
		silence := time.AfterFunc(maxSilence, hangUp)
		body, err := c.open(connection, call)
		if err == nil {
			failures = 0
			f.Connected(nil)
			var refusal error
			err = readEvents(body, func(id string, data []byte) bool {
				// A full pipe on standard output is no silence of the gateway's.
				if silence.Stop(); len(data) > 0 {
					refusal = f.Event(data)
				}
				call.LastEventID = id
				silence.Reset(maxSilence)
				return refusal == nil
			})
			if _ = body.Close(); refusal != nil {
				hangUp()
				return refusal
			}
		}
		silence.Stop()
		hangUp()
		if answer, answered := errors.AsType[*Error](err); answered && answer.Status < 500 && answer.Status != http.StatusTooManyRequests {
			return err
		}
		if failures == 0 && ctx.Err() == nil {
			f.Connected(err)
		}
		if !(backoff.Policy{Min: 100 * time.Millisecond, Max: 2 * time.Second}).Wait(ctx, failures+1) {
			return ctx.Err()
		}
	}
}

// readEvents passes on only whole events, as NCMP writes them: with an id, and with one line of data or none.
func readEvents(body io.Reader, visit func(id string, data []byte) bool) error {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEventBytes)
	var id string
	var data []byte
	for lines.Scan() {
		if value, found := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); found {
			data = bytes.Clone(value)
		} else if value, found := bytes.CutPrefix(lines.Bytes(), []byte("id: ")); found {
			id = string(value)
		} else if len(lines.Bytes()) == 0 {
			if !visit(id, data) {
				return nil
			}
			data = nil
		}
	}
	return cmp.Or(lines.Err(), errors.New("the gateway ended the stream"))
}
