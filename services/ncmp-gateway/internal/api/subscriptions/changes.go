package subscriptions

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
)

// admissionInterval is how long a stream can outlast its reader's token or role.
const admissionInterval = 15 * time.Second

// changes streams server-sent events. Whatever ends it, the reader can resume from the last id that it has.
func (a API) changes(c echo.Context, stillAdmitted func(echo.Context) bool) error {
	id, err := subscriptionID(c)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(c.Request().Context())
	defer cancel()
	// A browser's EventSource can set no header on its first request.
	stream, err := a.Changes.Open(ctx, id, cmp.Or(httpx.Header(c, "Last-Event-ID"), c.QueryParam("lastEventId")))
	if err != nil {
		return err
	}
	defer stream.Close()
	go func() {
		select {
		case <-a.Draining:
			cancel()
		case <-ctx.Done():
		}
	}()
	response := c.Response()
	response.Header().Set(echo.HeaderContentType, "text/event-stream")
	response.Header().Set(echo.HeaderCacheControl, "no-store")
	response.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	response.WriteHeader(http.StatusOK)
	for admitted := time.Now(); ctx.Err() == nil; {
		text, ended := stream.Next(ctx)
		if time.Since(admitted) > admissionInterval {
			if admitted = time.Now(); !stillAdmitted(c) {
				break
			}
		}
		if _, err := response.Write(text); err != nil || ended != nil {
			break
		}
		if http.NewResponseController(response.Writer).Flush() != nil {
			break
		}
	}
	return nil
}
