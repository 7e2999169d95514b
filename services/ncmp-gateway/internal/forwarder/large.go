package forwarder

import (
	"context"
	"io"
	"sync"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// Large reads a stored result, holding one piece of it at a time.
type Large struct {
	Size        int64
	ContentType string

	fetch func(offset int64) (*ncmpv1.ReadLargeResultResponse, error)

	mu     sync.Mutex
	offset int64
	piece  []byte
}

// OpenLarge returns a reader that works until ctx ends.
func (c *Client) OpenLarge(ctx context.Context, requestID, sha256 string) (*Large, error) {
	fetch := func(offset int64) (*ncmpv1.ReadLargeResultResponse, error) {
		return Ask(ctx, c.ReadLargeResult, &ncmpv1.ReadLargeResultRequest{RequestId: requestID, Sha256: sha256, Offset: offset})
	}
	first, err := fetch(0)
	return &Large{Size: first.GetSize(), ContentType: first.GetContentType(), fetch: fetch, piece: first.GetData()}, err
}

// ReadAt implements io.ReaderAt.
func (l *Large) ReadAt(into []byte, offset int64) (n int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for n < len(into) {
		at := offset + int64(n)
		if at < l.offset || at >= l.offset+int64(len(l.piece)) {
			next, err := l.fetch(at)
			if err != nil {
				return n, err
			}
			if l.offset, l.piece = at, next.GetData(); len(l.piece) == 0 {
				return n, io.EOF
			}
		}
		n += copy(into[n:], l.piece[at-l.offset:])
	}
	return n, nil
}
