package service

import (
	"net/http"
	"time"
)

// pieceBytes is how much of an answer a client must take within the timeout.
const pieceBytes = 1 << 20

// cutSlowReaders frees what an answer holds when its client stops reading.
// http.Server's own WriteTimeout would also end long polls and streams.
func cutSlowReaders(next http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(&timedWriter{w, timeout}, r)
	})
}

type timedWriter struct {
	http.ResponseWriter
	timeout time.Duration
}

func (w *timedWriter) Write(data []byte) (written int, err error) {
	for {
		_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.timeout)) // the write reports a dead connection
		n, err := w.ResponseWriter.Write(data[written:min(len(data), written+pieceBytes)])
		if written += n; err != nil || written == len(data) {
			return written, err
		}
	}
}

// Unwrap serves http.ResponseController.
func (w *timedWriter) Unwrap() http.ResponseWriter {
	return w.ResponseWriter
}
