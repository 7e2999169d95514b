package chaos

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

const (
	// largeResource is answered with largeBytes, which is more than a topic or a socket's buffers take.
	largeResource = "large"
	largeBytes    = 6 << 20
)

func (p *plugin) largeData(handle string) []byte {
	return fmt.Appendf(nil, `{"radio:name":%q,"answer":%d,"filler":"%s"}`, handle, p.answers.Add(1), bytes.Repeat([]byte("x"), largeBytes))
}

// readLarge is an async read whose result must be stored, and fetched by its URL.
func (c *client) readLarge() {
	handle := pick(c.dice, c.steady.handles)
	c.submit(history.Request{Targets: []history.Target{{Operation: c.newName("read"), Handle: handle}}, Single: true},
		call{method: http.MethodGet, path: stack.DataPath(handle, largeResource) + "&topic=" + clientTopic})
}

// readSlowly takes a large answer in sips, and sometimes stops reading for a long while.
func (c *client) readSlowly() {
	handle, pause := pick(c.dice, c.steady.handles), 20*time.Millisecond
	if c.oneIn(4) {
		pause = time.Second
	}
	c.do(call{route: history.SlowReadRoute, method: http.MethodGet, path: stack.DataPath(handle, largeResource), pause: pause, flaw: isOf(handle)})
}

// slowReader pauses before each read of up to 64 KiB.
type slowReader struct {
	io.Reader
	ctx   context.Context
	pause time.Duration
}

func (s slowReader) Read(into []byte) (int, error) {
	if !backoff.Sleep(s.ctx, s.pause) {
		return 0, s.ctx.Err()
	}
	n, err := io.ReadFull(s.Reader, into[:min(len(into), 64<<10)])
	if n > 0 {
		return n, nil // the next read meets the error again
	}
	return 0, err
}

// storedDevice fetches a large result, and returns whose data it is. That is nobody's if it is not whole.
func (c *client) storedDevice(link deviceData) string {
	location, err := url.Parse(link.URL)
	if err != nil {
		return ""
	}
	a, _ := c.exchange(c.ctx, call{method: http.MethodGet, path: location.Path})
	var data deviceData
	if digest := sha256.Sum256(a.body); hex.EncodeToString(digest[:]) != link.SHA256 || !a.into(&data) {
		return ""
	}
	return data.Name
}
